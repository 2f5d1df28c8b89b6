"""Training one member, once: an unfinished training resumes, and a finished one is reused."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from evenscan import tables
from evenscan.config import revisions
from evenscan.config.models import Model
from evenscan.errors import InputError
from evenscan.storage import checksum, digest, replacing


def train_member(
    rows: pd.DataFrame,
    classes: Sequence[str],
    model: Model,
    seed: int,
    checkpoints: Path,
    weights: Path,
) -> pd.DataFrame:
    """Train on one member's `rows`, write the best epoch to `weights`, and return the history.

    Parameters
    ----------
    rows
        The member's assignments, with each sample's `array` and `slice`. Test rows are ignored.
    checkpoints
        A folder of this member's own, which keeps the progress and then the result.
    """
    rows = rows.sort_values("sample_id")
    training, validation = (rows[rows["role"] == role] for role in ("train", "validation"))
    _require_classes(training, validation, classes)
    key = _key(training, validation, classes, model, seed)
    _remove_stale(checkpoints, key)
    result, history, progress = (
        checkpoints / key / name for name in ("weights.safetensors", "history.parquet", "progress")
    )
    if result.exists() and history.exists():
        print("This member was already trained on the same rows and settings.", flush=True)
    else:
        from evenscan.learning.fitting import fit  # torch takes seconds to import

        epochs = fit(training, validation, classes, model, seed, progress / "state.pt", result)
        tables.HISTORY.write(epochs, history)
    shutil.rmtree(progress, ignore_errors=True)
    with replacing(weights) as temporary:
        shutil.copyfile(result, temporary)
    return tables.HISTORY.read(history)


def _require_classes(
    training: pd.DataFrame, validation: pd.DataFrame, classes: Sequence[str]
) -> None:
    if absent := [name for name in classes if name not in set(training["label"])]:
        raise InputError(
            f"There are no training samples of {', '.join(absent)}, so the network cannot learn "
            "to tell the classes apart. Match on fewer covariates, or leave the class out."
        )
    if unknown := {*training["label"], *validation["label"]} - set(classes):
        raise InputError(
            f"Some samples are labelled {', '.join(sorted(map(str, unknown)))}, but the classes "
            f"are {', '.join(classes)}. Add those classes, or leave their samples out."
        )


def _key(
    training: pd.DataFrame,
    validation: pd.DataFrame,
    classes: Sequence[str],
    model: Model,
    seed: int,
) -> str:
    """Identify all that the weights depend on. An array's name stands for its content."""
    contents = [
        [
            [Path(array).name for array in part["array"]],
            part[["slice", "label", "draws"]].astype({"slice": "Int64"}).to_csv(index=False),
            pd.factorize(part["patient_id"])[0].tolist(),
        ]
        for part in (training, validation)
    ]
    settings = model.model_dump(), *map(checksum, model.pretrained_files)
    return digest(contents, list(classes), settings, int(seed), revisions.TRAINING)


def _remove_stale(checkpoints: Path, key: str) -> None:
    for folder in checkpoints.glob("*/"):
        if folder.name != key and re.fullmatch(f"[0-9a-f]{{{len(key)}}}", folder.name):
            shutil.rmtree(folder)
