from pathlib import Path

from evenscan import tables
from evenscan.config.models import Model
from evenscan.learning.training import train_member
from evenscan.project.job import job


def main(assignments: Path, model: Model, alike: list[Path], weights: Path, history: Path) -> None:
    rows = tables.ASSIGNMENTS.read(assignments)
    if "problem" in rows.attrs:
        weights.touch()
        epochs = tables.HISTORY.empty()
    else:
        first = alike[0] if alike else weights
        checkpoints = first.parents[1] / "checkpoints" / first.stem
        classes, seed = rows.attrs["classes"], rows.attrs["seed"]
        epochs = train_member(rows, classes, model, seed, checkpoints, weights)
    tables.HISTORY.write(epochs, history)


job(main)
