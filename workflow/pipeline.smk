import shutil

from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake.settings.types import DeploymentMethod, RerunTrigger
from snakemake.utils import min_version

from evenscan.errors import InputError
from evenscan.project.run import Run
from evenscan.terminal import plain_errors

min_version("9.27")

# evenscan reads the config itself: `configfile:` would revive what a --configfile leaves out.
with plain_errors():
    if workflow.is_main_process:
        run = Run.begin(workflow.config_settings.configfiles, workflow.config_settings.config)
    else:
        run = Run.rejoin()
plan = run.plan

# Defines `step NAME`, which runs workflow/scripts/NAME.py. Unlike `script:` or a path among the
# params, it reruns nothing when evenscan is installed again.
in_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
shell.prefix(run.shell_prefix(in_conda))


@plain_errors()
def require_triggers():
    if not {RerunTrigger.MTIME, RerunTrigger.PARAMS, RerunTrigger.INPUT} <= workflow.rerun_triggers:
        raise InputError(
            "With these --rerun-triggers, old results would pass for those of an edited config. "
            "Leave that option out: unchanged arrays and networks are reused anyway."
        )


def succeed():
    run.succeed({job.rule.name for job in workflow.dag.jobs})


def worth_showing(record):
    """Hide the scheduler's asides, and stand in for `onsuccess`, which an idle run skips."""
    if record.msg == NOTHING_TO_BE_DONE_MSG and workflow.is_main_process:
        require_triggers()
        succeed()
    return not str(record.msg).startswith(("Select jobs", "Execute "))


logger.addFilter(worth_showing)

# Jobs on this machine all use its first GPU, so they take turns. The executor is not known yet,
# and a login node may have the driver too, so the scope keeps the limit off a cluster's jobs.
if shutil.which("nvidia-smi") and "gpu" not in workflow.resource_settings.resources:
    workflow.register_resource("gpu", 1)
    workflow.resourcescope(gpu="local")


wildcard_constraints:
    root=r"results(/datasets/[^/]+)?",
    experiment=r"[^/]+",
    fold=r"\d+",
    member=r"\d+",
    part=r"\d+",


localrules:
    records,
    match,


include: "rules/common.smk"
include: "rules/ingest.smk"
include: "rules/match.smk"
include: "rules/train.smk"
include: "rules/evaluate.smk"


onstart:
    require_triggers()
    with plain_errors():
        run.start()


onsuccess:
    succeed()


onerror:
    run.fail()
