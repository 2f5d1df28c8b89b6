# From the archive and the records to a table of samples. `root` is a dataset's folder.

INDEX = "{root}/index/part-{part}.parquet"
SHARD = "{root}/shards/part-{part}.parquet"


rule scan:
    """List the archive's folders."""
    input:
        run.archive_changes("{root}"),
    output:
        "{root}/index/folders.json",
    log:
        "{root}/logs/scan.log",
    conda:
        ENVIRONMENT
    params:
        archive=archive,
    shell:
        "step scan --archive {params.archive:q} --folders {output} >{log} 2>&1"


rule index_part:
    """Read the headers of a share of the files, skipping those read before."""
    input:
        folders=rules.scan.output,
        changes=run.archive_changes("{root}"),
    output:
        INDEX,
    log:
        "{root}/logs/index_part/{part}.log",
    conda:
        ENVIRONMENT
    params:
        archive=archive,
        parts=plan.config.jobs.index,
        revision=revisions.CONVERSION,
    shell:
        "step index_part --archive {params.archive:q} --folders {input.folders} "
        "--changes {input.changes} --part {wildcards.part} --parts {params.parts} "
        "--index {output} 2>>{log} | tee -a {log}"


rule convert_shard:
    """Convert a share of the series. The arrays are a cache, and so no declared output."""
    input:
        parts(INDEX, plan.config.jobs.index),
    output:
        SHARD,
    log:
        "{root}/logs/convert_shard/{part}.log",
    conda:
        ENVIRONMENT
    params:
        archive=archive,
        settings=dataset_setting(lambda dataset: plan.preprocessing(dataset.root)),
        shards=plan.config.jobs.convert,
        revision=revisions.CONVERSION,
    shell:
        "step convert_shard --archive {params.archive:q} --indexes {input} "
        "--shard {wildcards.part} --shards {params.shards} --settings {params.settings:q} "
        "--root {wildcards.root} --table {output} 2>>{log} | tee -a {log}"


rule gather:
    input:
        parts(SHARD, plan.config.jobs.convert),
    output:
        "{root}/series.parquet",
    log:
        "{root}/logs/gather.log",
    conda:
        ENVIRONMENT
    shell:
        "step gather --shards {input} --series {output} >{log} 2>&1"


rule cross_check:
    """Convert a few series again with other libraries, and compare."""
    input:
        series=rules.gather.output,
        indexes=parts(INDEX, plan.config.jobs.index),
    output:
        "{root}/cross_check.parquet",
    log:
        "{root}/logs/cross_check.log",
    conda:
        ENVIRONMENT
    params:
        archive=archive,
        settings=dataset_setting(lambda dataset: plan.preprocessing(dataset.root)),
    shell:
        "step cross_check --archive {params.archive:q} --indexes {input.indexes} "
        "--series {input.series} --settings {params.settings:q} --out {output} >{log} 2>&1"


rule records:
    """Take the digest of every file that the labels come from."""
    input:
        run.record_changes("{root}"),
    output:
        "{root}/records.json",
    log:
        "{root}/logs/records.log",
    conda:
        ENVIRONMENT
    shell:
        "step records --changes {input} --digests {output} >{log} 2>&1"


rule label:
    input:
        series=rules.gather.output,
        records=rules.records.output,
    output:
        "{root}/labels.parquet",
    log:
        "{root}/logs/label.log",
    conda:
        ENVIRONMENT
    params:
        data=dataset_setting(lambda dataset: dataset.data),
        labelling=setting(plan.config.labelling),
        revision=revisions.LABELLING,
    shell:
        "step label --series {input.series} --data {params.data:q} "
        "--labelling {params.labelling:q} --labels {output} >{log} 2>&1"


rule samples:
    """Join series and labels, and find the patients who share a scan."""
    input:
        series="results/series.parquet",
        labels="results/labels.parquet",
    output:
        "results/samples.parquet",
    log:
        "results/logs/samples.log",
    conda:
        ENVIRONMENT
    params:
        labelling=setting(plan.config.labelling),
        revision=revisions.LABELLING,
    shell:
        "step samples --series {input.series} --labels {input.labels} "
        "--labelling {params.labelling:q} --samples {output} >{log} 2>&1"


# A target cannot have wildcards, so the datasets of other studies need a rule of their own.
use rule samples as study_samples with:
    input:
        series="results/datasets/{dataset}/series.parquet",
        labels="results/datasets/{dataset}/labels.parquet",
    output:
        "results/datasets/{dataset}/samples.parquet",
    log:
        "results/datasets/{dataset}/logs/samples.log",


rule convert:
    input:
        expand("{root}/{table}.parquet", root=plan.datasets, table=["series", "cross_check"]),
