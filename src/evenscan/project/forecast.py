"""What training and prediction will take, before any of it is spent."""

from collections.abc import Iterator
from pathlib import Path

from evenscan import tables
from evenscan.config.plan import Experiment, Plan
from evenscan.learning.recipe import recipe_for

# Of four bytes a parameter: the cached result, the rule's output and the model folder stay, and a
# running training also holds its current and best weights and Adam's two moments.
BYTES_PER_PARAMETER = 4 * (3 + 4)


def forecast(plan: Plan, matched: bool) -> Iterator[str]:
    """Yield the work and disk space ahead: as assigned once `matched`, and upper bounds before."""
    from evenscan.learning.network import parameter_count  # torch, which other summaries spare

    trainings = passes = scores = parameters = 0
    for experiment in plan.experiments.values():
        shape = plan.preprocessing(experiment.root).shape
        for training, held_out in _assigned(experiment) if matched else _at_most(experiment):
            recipe = recipe_for(experiment.model, shape, 2, training)
            trainings += 1
            passes += recipe.passes
            scores += held_out
            parameters += parameter_count(recipe.architecture)
    yield (
        f"Ahead: {trainings} training{'s' * (trainings != 1)} with at most {passes:,} passes, "
        f"{'' if matched else 'at most '}{scores:,} predictions, "
        f"and up to {parameters * BYTES_PER_PARAMETER / 1e6:,.0f} MB of disk for the networks."
    )


def _assigned(experiment: Experiment) -> Iterator[tuple[int, int]]:
    """Yield each member's numbers of training and held-out samples."""
    for path in experiment.member_tables("assignments"):
        training = tables.ASSIGNMENTS.read(path, ["role"])["role"] == "train"
        if training.any():
            yield int(training.sum()), int((~training).sum())


def _at_most(experiment: Experiment) -> Iterator[tuple[int, int]]:
    path = Path(experiment.root, "samples.parquet")
    if path.exists():  # the target `samples` leaves out the datasets of other studies
        usable = int(tables.SAMPLES.read(path, ["left_out"])["left_out"].isna().sum())
        yield from [(usable, usable)] * len(experiment.ensemble) if usable else []
