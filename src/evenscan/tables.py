"""The parquet tables through which the stages talk, checked on every read and write.

Units are millimetres, milliseconds and years. A table may hold more columns than it declares,
and its `attrs` (plain JSON values) are stored with it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from evenscan.errors import InputError
from evenscan.storage import replacing

TEXT = "str"
NUMBER = "float64"
COUNT = "int64"
DATE = "datetime64[us]"
FLAG = "bool"


@dataclass(frozen=True)
class Table:
    """A stored format: its columns and their types, the columns that name a row, its version."""

    name: str
    columns: Mapping[str, str]
    key: Sequence[str] = ()
    version: int = 1

    @property
    def stamp(self) -> str:
        return f"{self.name}/{self.version}"

    def empty(self) -> pd.DataFrame:
        return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in self.columns.items()})

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return `frame` with the declared types, refusing absent columns and repeated keys."""
        if absent := [name for name in self.columns if name not in frame]:
            raise InputError(f"The {self.name} table lacks the columns {', '.join(absent)}.")
        if self.key and (repeats := frame.duplicated(list(self.key)).sum()):
            raise InputError(f"The {self.name} table repeats {repeats} of {', '.join(self.key)}.")
        found = frame.dtypes.to_dict()  # converting a column to its own type is not free
        changes = {name: kind for name, kind in self.columns.items() if found[name] != kind}
        return frame.astype(changes) if changes else frame.copy(deep=False)

    def write(self, frame: pd.DataFrame, path: Path, **options: Any) -> None:
        frame = self.conform(frame)
        frame.attrs = {**frame.attrs, "format": self.stamp}
        with replacing(path) as temporary:
            frame.to_parquet(temporary, index=False, **options)

    def read(
        self, path: Path, columns: Sequence[str] | None = None, **options: Any
    ) -> pd.DataFrame:
        frame = pd.read_parquet(path, columns=None if columns is None else list(columns), **options)
        if (found := frame.attrs.pop("format", None)) != self.stamp:
            raise InputError(
                f"{path} has the format {found}, but this release of evenscan reads {self.stamp}. "
                "Use the release that wrote it, or delete it so that it is made again."
            )
        return frame if columns else self.conform(frame)


# The flag of a series whose `patient_id` is only a shortened path, and says nothing of who is who.
PROVISIONAL = "patient_from_path"

# One row per stack of slices. attrs: "files" (files found) and "skipped" (reason -> files).
SERIES = Table(
    "series",
    {
        "series_id": TEXT,
        "session_id": TEXT,
        "patient_id": TEXT,  # as in the header, or the BIDS subject ("sub-01")
        "array": TEXT,  # relative to this table; null when there is a problem
        "problem": TEXT,  # "kind: detail"; the kind comes from a fixed list and is safe to share
        "flags": TEXT,  # comma-separated repairs, such as "interpolated"
        "source": TEXT,  # the first file, relative to the archive
        "scan_date": DATE,
        "accession_number": TEXT,
        "header_sex": TEXT,
        "header_age": NUMBER,
        "series_description": TEXT,
        "protocol_name": TEXT,
        "study_description": TEXT,
        "image_type": TEXT,  # values joined by "_", such as "ORIGINAL_PRIMARY_M"
        "body_part": TEXT,
        "plane": TEXT,  # AX, COR or SAG, from the geometry
        "time_points": NUMBER,
        "stored_slices": NUMBER,  # how many 2D slices the array holds; null for a volume
        "institution": TEXT,
        "manufacturer": TEXT,  # Siemens, GE, Philips, ...
        "scanner_model": TEXT,
        "station_name": TEXT,
        "software_version": TEXT,
        "mr_acquisition_type": TEXT,
        "scanning_sequence": TEXT,
        "sequence_variant": TEXT,
        "contrast_agent": TEXT,  # "yes" or "no"
        "sar": NUMBER,
        "pixel_bandwidth": NUMBER,
        "repetition_time": NUMBER,
        "echo_time": NUMBER,
        "inversion_time": NUMBER,
        "flip_angle": NUMBER,
        "b_value": NUMBER,  # the highest in the series
        "slice_thickness": NUMBER,
        "imaging_frequency": NUMBER,
        "field_strength": NUMBER,
        "percent_sampling": NUMBER,
        "percent_phase_fov": NUMBER,
        "voxel_size": NUMBER,  # the cube root of a voxel's volume
        "field_of_view": NUMBER,  # the longest side
        "signal_to_noise": NUMBER,
        "sharpness": NUMBER,
        "head_coverage": NUMBER,
        "fingerprint": "object",  # float16 bytes; see `imaging.fingerprint`
    },
    key=["series_id"],
)

# One row per series that was converted again by other tools. It holds no identifier.
CROSS_CHECK = Table(
    "cross-check",
    {
        "manufacturer": TEXT,
        "plane": TEXT,
        "mr_acquisition_type": TEXT,
        "correlation": NUMBER,  # null when there is a problem
        "problem": TEXT,  # why the other tools gave no volume
    },
)

# One row per series, with its session's label and what the records say of the patient.
LABELS = Table(
    "labels",
    {
        "series_id": TEXT,
        "patient_id": TEXT,  # the person in the records; null when the scan links to nobody
        "left_out": TEXT,  # why the records rule the scan out, from a fixed list
    },
    key=["series_id"],
)

# One row per model input, with every column of SERIES and LABELS.
SAMPLES = Table(
    "samples",
    {
        "sample_id": TEXT,
        "series_id": TEXT,
        "session_id": TEXT,
        "patient_id": TEXT,
        "identity": TEXT,  # one value for patients who share a scan, and so must share a side
        "array": TEXT,  # relative to this table
        "slice": "Int64",  # the index into an array of slices; null for a volume
        "left_out": TEXT,  # why no experiment uses the row, from a fixed list
    },
    key=["sample_id"],
)

# What one member trains, validates and tests on. attrs: "target", "classes", "seed" and
# "left_out" (reason -> samples), or only "problem" if the experiment cannot run.
ASSIGNMENTS = Table(
    "assignments",
    {
        "fold": COUNT,
        "member": COUNT,  # folds and members count from 1
        "sample_id": TEXT,
        "patient_id": TEXT,
        "array": TEXT,  # relative to the project folder
        "slice": "Int64",
        "label": TEXT,
        "role": TEXT,  # train, validation or test
        "draws": COUNT,  # how often a validation row counts; 1 for the other roles
    },
    key=["fold", "member", "sample_id"],
)

# Each member's balance before and after matching, by covariate and pair of classes, with the
# columns of `matching.Balance.covariates`. attrs: "notes" (sentences) and "unadjusted" (those
# of them about covariates that were left out), or only "problem".
BALANCE = Table("balance", {"fold": COUNT, "member": COUNT})

# One row per epoch of one member.
HISTORY = Table(
    "history",
    {
        "epoch": COUNT,
        "passes": COUNT,  # samples seen so far
        "loss": NUMBER,
        "validation_auroc": NUMBER,
        "kept": FLAG,  # true for the epoch whose weights were saved
    },
    key=["epoch"],
)

# Each member's scores for its validation and test rows, with a `logit_CLASS` column per class.
PREDICTIONS = Table(
    "predictions",
    {"fold": COUNT, "member": COUNT, "sample_id": TEXT},
    key=["fold", "member", "sample_id"],
)

METRICS = Table(
    "metrics",
    {
        "predictor": TEXT,
        "level": TEXT,
        "contrast": TEXT,
        "subgroup": TEXT,
        "metric": TEXT,
        "value": NUMBER,
        "low": NUMBER,
        "high": NUMBER,
        "patients": COUNT,
        "effective_patients": NUMBER,
        "warning": TEXT,
    },
    key=["predictor", "level", "contrast", "subgroup", "metric"],
)
