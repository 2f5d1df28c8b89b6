"""What was ordered at each session: its procedure, its number of codes and the patient's class."""

from itertools import chain

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evenscan import sheets
from evenscan.cohort.export import Export, among
from evenscan.cohort.linking import Aliases

COLUMNS = {"patient": "str", "date": "datetime64[us]", "code": "str"}
COLUMNS |= {"accession": "str", "patient_class": "str"}
_BRAIN_MRI = r"7055\d"  # CPT codes; one of these names the procedure, whatever else was billed


def read_accessions(export: Export, wanted: pd.Series, aliases: Aliases) -> pd.DataFrame:
    """Pair the `wanted` accession numbers with their patients, and add MRNs to `aliases`."""
    parts = [pd.DataFrame({"key": [], "patient": []}, dtype="str")]
    for batch in export.batches("procedures"):
        if "accession" not in batch and "mrn" not in batch:
            break
        aliases.add(batch)
        if "accession" in batch:
            pairs = batch[["patient"]].assign(key=batch["accession"]).apply(sheets.identifiers)
            parts.append(pairs[among(_bare(pairs["key"]), _bare(wanted))].drop_duplicates())
    return pd.concat(parts, ignore_index=True)


def describe_sessions(export: Export, sessions: pd.DataFrame) -> pd.DataFrame:
    """Describe each session by the rows with its accession number, or else by its day's rows."""
    keys = sessions.rename(columns={"accession_number": "accession", "day": "date"})
    keys = keys.reset_index(names="session")
    scanned = _visits(keys, keys["patient"]).dropna()

    def of_sessions(batch: pd.DataFrame) -> pd.DataFrame:
        if "concept" in batch:
            batch["code"] = batch.get("code", batch["concept"]).fillna(batch["concept"])
        for name in batch.columns.intersection(["patient", "accession"]):
            batch[name] = sheets.identifiers(batch[name])
        if len(batch) and "accession" not in batch:  # far cheaper than merging every row
            batch = batch[_visits(batch, keys["patient"]).isin(scanned)]
        rows = batch.reindex(columns=list(COLUMNS))
        return pd.concat(
            keys[["session", *on]]
            .dropna()
            .merge(rows.dropna(subset=on).astype(COLUMNS), on=on)
            .assign(by_day="date" in on)
            for on in (["patient", "accession"], ["patient", "date"])
        )

    batches = chain([pd.DataFrame()], export.select("procedures", lambda batch: batch))
    rows = pd.concat(map(of_sessions, batches), ignore_index=True)
    rows = rows[rows["by_day"] == rows.groupby("session")["by_day"].transform("min")]
    rows["code"] = sheets.categories(rows["code"])
    rows["patient_class"] = sheets.categories(rows["patient_class"])
    rows["incidental"] = ~rows["code"].str.fullmatch(_BRAIN_MRI)
    ordered = rows.sort_values(["incidental", "code", "patient_class"]).groupby("session")
    described = ordered.agg(
        procedure=("code", "first"),
        cpt_code_count=("code", "nunique"),
        patient_class=("patient_class", "first"),
    )
    return described.reindex(sessions.index).astype({"cpt_code_count": "float64"})


def _visits(rows: pd.DataFrame, patients: pd.Series) -> pd.Series:
    """Number each pair of a day and one of `patients`."""
    places = pc.index_in(pa.array(rows["patient"]), pa.array(patients))
    days = (rows["date"] - pd.Timestamp(0)).dt.days
    return pd.Series(days * len(patients) + places.to_numpy(zero_copy_only=False))


def _bare(accessions: pd.Series) -> pd.Series:
    return accessions.str.lower().str.lstrip("0")
