"""Linking scans to people by their identifiers and accession numbers."""

from collections.abc import Callable

import pandas as pd
import pyarrow as pa

from evenscan.cohort.export import among
from evenscan.sheets import identifiers
from evenscan.sheets.values import GROUPED

NOBODY = "not in the records"
TWO_PEOPLE = "linked to two people"
_PAIR = pa.schema({"patient": pa.string(), "mrn": pa.string()})


class Aliases:
    """The distinct pairs of patient and MRN in a stream of rows."""

    def __init__(self) -> None:
        self._parts = [pd.DataFrame({"patient": [], "mrn": []}, dtype="str")]

    def add(self, rows: pd.DataFrame) -> None:
        self._parts.append(rows[["patient"]].assign(mrn=rows.get("mrn", "")).astype("str"))
        if sum(map(len, self._parts[1:])) > max(1_000_000, len(self._parts[0])):
            self._compact()

    def pairs(self) -> pd.DataFrame:
        pairs = self._compact()
        # RPDR may list a person's MRNs in one cell.
        listed = pairs["mrn"].str.contains(",") & ~pairs["mrn"].str.fullmatch(GROUPED)
        lists = pairs[listed].assign(mrn=lambda rows: rows["mrn"].str.split(",")).explode("mrn")
        pairs = pd.concat([pairs[~listed], lists], ignore_index=True)
        return pairs.apply(identifiers).astype("str").dropna(subset="patient")

    def _compact(self) -> pd.DataFrame:
        rows = pa.Table.from_pandas(pd.concat(self._parts), preserve_index=False, nthreads=1)
        rows = rows.cast(_PAIR)  # which Arrow groups three times as fast as pandas' large strings
        distinct = rows.group_by(["patient", "mrn"], use_threads=False).aggregate([])
        self._parts = [distinct.to_pandas(use_threads=False)]
        return self._parts[0]


def respell(
    values: pd.Series, known: pd.Series, key: Callable[[pd.Series], pd.Series] | None = None
) -> pd.Series:
    """Give each unknown identifier the spelling of the one known identifier with the same `key`.

    By default the key ignores case. It ignores leading zeros only if one side has none at all,
    as after a trip through a spreadsheet. Nothing changes where two spellings share a key.
    """
    ours, theirs = values.dropna().drop_duplicates(), known.dropna().drop_duplicates()
    padded = all(side.str.startswith("0").any() for side in (ours, theirs))
    keyed = []
    for side in (ours, theirs):
        keys = key(side) if key else side.str.lower().str.lstrip("" if padded else "0")
        sole = keys.notna() & ~keys.duplicated(keep=False)
        keyed.append(pd.Series(side.array, keys)[sole.to_numpy()])
    pairs = pd.concat(keyed, axis="columns", join="inner")
    pairs = pairs[~among(pairs[0], theirs)]
    return values.map(pairs.set_index(0)[1]).astype("str").fillna(values) if len(pairs) else values


def link(scans: pd.DataFrame, names: pd.DataFrame, accessions: pd.DataFrame) -> pd.DataFrame:
    """Return each scan's `patient` in the records, or the reason why it is `left_out`.

    `names` and `accessions` pair each `patient` with a `key`. An accession number can choose
    between people who share an MRN, but where the two contradict each other neither is trusted.
    """
    by_name, by_accession = (
        pd.DataFrame({"scan": scans.index, "key": scans[column].array})
        .dropna()
        .merge(pairs[["key", "patient"]].dropna().drop_duplicates())[["scan", "patient"]]
        for column, pairs in (("patient_id", names), ("accession_number", accessions))
    )
    either = pd.concat([by_name, by_accession])
    agreed = either[either.duplicated()]
    candidates = pd.concat([agreed, either[~either["scan"].isin(agreed["scan"])]])
    sole = candidates.drop_duplicates("scan", keep=False).set_index("scan")["patient"]
    patient = sole.reindex(scans.index).astype("str")
    reason = pd.Series(NOBODY, scans.index).mask(scans.index.isin(either["scan"]), TWO_PEOPLE)
    return pd.DataFrame({"patient": patient, "left_out": reason.where(patient.isna())})
