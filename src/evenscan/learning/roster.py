"""Who an ensemble learnt from. The roster names patients, so it lies beside the model folder."""

from pathlib import Path

import pandas as pd

from evenscan.cohort.paths import patients_in
from evenscan.learning.ensemble import MANIFEST
from evenscan.storage import checksum
from evenscan.tables import PROVISIONAL, TEXT, Table

# attrs: "ensemble", the checksum of the manifest of the models that it is about.
ROSTER = Table("roster", {"identifier": TEXT})


def write_roster(models: Path, samples: pd.DataFrame, assignments: pd.DataFrame) -> None:
    """List every identifier in `samples` of the people whom a member trained or validated on."""
    seen = samples["sample_id"].isin(assignments.query("role != 'test'")["sample_id"])
    theirs = samples[samples["identity"].isin(samples.loc[seen, "identity"])]
    identifiers = pd.concat([theirs["patient_id"], theirs["header_patient_id"]])
    roster = pd.DataFrame({"identifier": identifiers.dropna().unique()})
    roster.attrs["ensemble"] = checksum(models / MANIFEST)
    ROSTER.write(roster, _beside(models))


def in_training(models: Path, samples: pd.DataFrame) -> pd.Series:
    """Tell whose patient is on these models' roster, or null where that cannot be known."""
    roster = ROSTER.read(_beside(models)) if _beside(models).exists() else None
    if roster is None or roster.attrs["ensemble"] != checksum(models / MANIFEST):
        return pd.Series(index=samples.index, dtype="boolean")
    names, known = samples["patient_id"], roster["identifier"]
    guessed = samples["flags"].str.contains(PROVISIONAL)
    in_path = patients_in(samples["source"].where(guessed), known).notna()
    found = _plain(names).isin(_plain(known)) | in_path
    return found.astype("boolean").mask(~found & (guessed | names.isna()))


def _beside(models: Path) -> Path:
    return models.resolve().with_name("roster.parquet")


def _plain(identifiers: pd.Series) -> pd.Series:
    """Drop the case and padding in which two systems write one identifier differently."""
    return identifiers.astype("str").str.strip().str.casefold().str.lstrip("0")
