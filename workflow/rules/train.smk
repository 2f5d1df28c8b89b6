# Training the ensembles, and scoring held-out patients.


rule train_member:
    """Train one network. Its checkpoints are undeclared, so that a rerun resumes from them."""
    input:
        assignments=ASSIGNMENTS,
        matched=ancient(rules.match.output[0]),
        pretrained=pretrained_files,
        alike=trained_alike,
    output:
        weights=WEIGHTS,
        history=HISTORY,
    log:
        f"{LOGS}/train_member/{MEMBER}.log",
    conda:
        ENVIRONMENT
    threads: cpu_threads
    resources:
        gpu=1,
    params:
        model=experiment_setting(lambda experiment: experiment.model),
        revision=revisions.TRAINING,
    shell:
        "step train_member --assignments {input.assignments} --model {params.model:q} "
        "--alike {input.alike} --weights {output.weights} --history {output.history} >{log} 2>&1"


rule save_models:
    """Bundle the members into a folder that is fit to copy to another site."""
    input:
        samples=in_dataset("samples.parquet"),
        assignments=of_every_member(ASSIGNMENTS),
        weights=of_every_member(WEIGHTS),
    output:
        directory(f"{EXPERIMENT}/models"),
    log:
        f"{LOGS}/save_models.log",
    conda:
        ENVIRONMENT
    params:
        preprocessing=experiment_setting(lambda experiment: plan.preprocessing(experiment.root)),
        series=setting(plan.config.labelling.series),
        average=experiment_setting(lambda experiment: experiment.average),
    shell:
        "step save_models --samples {input.samples} --assignments {input.assignments} "
        "--weights {input.weights} --preprocessing {params.preprocessing:q} "
        "--series {params.series:q} --average {params.average:q} --models {output} >{log} 2>&1"


rule predict:
    """Score a share of the validation and test samples, reading each once for all members."""
    input:
        models=rules.save_models.output,
        assignments=of_every_member(ASSIGNMENTS),
    output:
        PREDICTIONS,
    log:
        f"{LOGS}/predict/{{part}}.log",
    conda:
        ENVIRONMENT
    threads: cpu_threads
    resources:
        gpu=1,
    params:
        parts=plan.config.jobs.predict,
        revision=revisions.TRAINING,
    shell:
        "step predict --models {input.models} --assignments {input.assignments} "
        "--part {wildcards.part} --parts {params.parts} --predictions {output} >{log} 2>&1"


rule attribute:
    """Find where the ensemble looks, on average over test patients."""
    input:
        models=rules.save_models.output,
        assignments=of_every_member(ASSIGNMENTS),
    output:
        f"{EXPERIMENT}/attribution.npz",
    log:
        f"{LOGS}/attribute.log",
    conda:
        ENVIRONMENT
    threads: cpu_threads
    resources:
        gpu=1,
    params:
        revision=revisions.TRAINING,
    shell:
        "step attribute --models {input.models} --assignments {input.assignments} "
        "--out {output} >{log} 2>&1"
