"""The model folder: `ensemble.json` and one safetensors file per member, fit to give away."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import Field, PositiveInt, ValidationError, model_validator

from evenscan.config import revisions
from evenscan.config.base import Settings
from evenscan.config.images import Slices, Volumes
from evenscan.config.labelling import SeriesChoice
from evenscan.errors import InputError
from evenscan.learning.familiarity import Familiar
from evenscan.learning.recipe import Architecture
from evenscan.learning.weights import Description, description_of
from evenscan.storage import checksum, replacing, write_text

FORMAT = "evenscan-ensemble/1"
MANIFEST = "ensemble.json"
COPY_AGAIN = "Copy the whole folder again from where it was trained."


class Member(Settings):
    fold: PositiveInt
    member: PositiveInt
    sha256: str

    @property
    def file(self) -> str:
        return f"fold-{self.fold}-member-{self.member}.safetensors"


class Ensemble(Settings):
    format: str = FORMAT
    target: str
    classes: tuple[str, ...]  # the first is the reference
    average: str  # "probabilities", or else log-odds are averaged
    preprocessing: Volumes | Slices
    series: SeriesChoice
    conversion_revision: int
    architecture: Architecture
    members: tuple[Member, ...] = Field(min_length=1)
    familiar: Familiar

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if not len(self.classes) == len(set(self.classes)) == self.architecture.classes:
            raise ValueError("the classes are not the network's")
        if self.preprocessing.shape != self.architecture.shape:
            raise ValueError("the preprocessing does not give the shape that the network takes")
        return self


def save_ensemble(
    folder: Path,
    weights: Mapping[tuple[int, int], Path],
    classes: Sequence[str],
    preprocessing: Volumes | Slices,
    training_samples: pd.DataFrame,
    *,
    target: str,
    average: str,
    series: SeriesChoice | None = None,
) -> None:
    """Write the model folder.

    Parameters
    ----------
    weights
        What `train_member` wrote, by fold and member.
    training_samples
        The rows of the samples table that any member trained on. Only a summary is stored.
    series
        The kinds of series that joined the cohort, which are the kinds that it will score.
    """
    architecture = description_of(next(iter(weights.values()))).architecture
    expected = Description(architecture=architecture, classes=tuple(classes))
    (folder / MANIFEST).unlink(missing_ok=True)  # written last, so that it vouches for the rest
    for earlier in folder.glob("fold-*-member-*.safetensors"):
        earlier.unlink()
    members = []
    for (fold, number), source in sorted(weights.items()):
        if description_of(source) != expected:
            raise InputError(f"{source} was trained with other classes or settings. Delete it.")
        members.append(Member(fold=fold, member=number, sha256=checksum(source)))
        with replacing(folder / members[-1].file) as temporary:
            shutil.copyfile(source, temporary)
    ensemble = Ensemble(
        target=target,
        classes=expected.classes,
        average=average,
        preprocessing=preprocessing,
        series=series or SeriesChoice(),
        conversion_revision=revisions.CONVERSION,
        architecture=architecture,
        members=tuple(members),
        familiar=Familiar.of(training_samples),
    )
    write_text(folder / MANIFEST, ensemble.model_dump_json(indent=1))


def load_ensemble(folder: Path) -> Ensemble:
    """Read what the folder says of itself, and refuse any other format."""
    manifest = folder / MANIFEST
    if not manifest.is_file():
        raise InputError(
            f"{folder} is not a model folder: it has no {MANIFEST}. Give the folder "
            "results/experiments/NAME/models of a finished run, or a whole copy of it."
        )
    try:
        stored = json.loads(manifest.read_bytes())
    except (ValueError, RecursionError):
        raise InputError(f"{manifest} is damaged: it is not JSON. {COPY_AGAIN}") from None
    if (found := stored.get("format") if isinstance(stored, dict) else None) != FORMAT:
        raise InputError(
            f"{folder} has the format {found!r}, but this release of evenscan reads {FORMAT!r}. "
            "Use the release that trained it, or train again with this one."
        )
    try:
        return Ensemble.model_validate(stored)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "the top"
        raise InputError(
            f"{manifest} is damaged at {where}: {fault['msg']}. {COPY_AGAIN}"
        ) from None


def checked_weights(folder: Path, member: Member) -> Path:
    """Return the path of a member's weights, which are byte for byte as they were trained."""
    path = folder / member.file
    if not path.is_file() or checksum(path) != member.sha256:
        fault = "damaged or replaced" if path.exists() else "missing"
        raise InputError(f"{path} is {fault}, so the ensemble cannot score. {COPY_AGAIN}")
    return path
