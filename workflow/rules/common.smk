# Paths and input functions.

from pydantic_core import to_json

from evenscan.config import revisions
from evenscan.config.plan import EXPERIMENT, MEMBER

ASSIGNMENTS = f"{EXPERIMENT}/assignments/{MEMBER}.parquet"
WEIGHTS = f"{EXPERIMENT}/training/{MEMBER}.safetensors"
HISTORY = f"{EXPERIMENT}/training/{MEMBER}.parquet"
PREDICTIONS = f"{EXPERIMENT}/predictions/part-{{part}}.parquet"
LOGS = "results/logs/{experiment}"
ENVIRONMENT = "../../envs/evenscan.yaml"


def as_json(value):
    """Snakemake notices a change in a string param, but not always in an object."""
    return to_json(value).decode()


def setting(value):
    """A function, because Snakemake takes the braces in a plain string for wildcards."""
    return lambda wildcards: as_json(value)


def dataset_setting(pick):
    return lambda wildcards: as_json(pick(plan.datasets[wildcards.root]))


def experiment_setting(pick):
    return lambda wildcards: as_json(pick(plan.experiments[wildcards.experiment]))


def archive(wildcards):
    return str(plan.datasets[wildcards.root].data.images)


def in_dataset(name):
    """A file of the experiment's dataset."""
    return lambda wildcards: f"{plan.experiments[wildcards.experiment].root}/{name}"


def members_of(name, pattern):
    return [
        pattern.format(experiment=name, fold=fold, member=member)
        for fold, member in plan.experiments[name].ensemble
    ]


def of_every_member(pattern):
    return lambda wildcards: members_of(wildcards.experiment, pattern)


def of_every_experiment(name):
    return expand(f"{EXPERIMENT}/{name}", experiment=plan.experiments)


def parts(pattern, count):
    return expand(pattern, part=range(count), allow_missing=True)


def trained_alike(wildcards):
    """The weights of an earlier experiment's member that this one would only repeat, if any."""
    name = plan.first_to_train(wildcards.experiment, int(wildcards.member))
    weights = WEIGHTS.format(experiment=name, fold=wildcards.fold, member=wildcards.member)
    return [] if name == wildcards.experiment else weights


def pretrained_files(wildcards):
    return plan.experiments[wildcards.experiment].model.pretrained_files


def cpu_threads(wildcards):
    return plan.experiments[wildcards.experiment].model.cpu_threads


def size_to_equal(wildcards):
    """The assignments whose training set this member's must equal in size, if there are any."""
    if not (name := plan.experiments[wildcards.experiment].size):
        return []
    other = plan.experiments[name]
    fold = min(int(wildcards.fold), other.design.split.folds)
    member = min(int(wildcards.member), other.members)
    return ASSIGNMENTS.format(experiment=name, fold=fold, member=member)
