"""Finding a scan's row in a ready-made table: by file, session, nearest visit or patient."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from evenscan.cohort.export import among
from evenscan.cohort.linking import respell
from evenscan.cohort.paths import files_in, patients_in, session_key, sessions_in
from evenscan.errors import InputError

_STUDY_DAY = r"(?:^|[-_/])d(\d{4,5})(?:$|[-_/.])"  # OASIS-3 counts days from entry, as in d0129
_KEY_SETTINGS = "data.columns.patient, .session, .file or .date"
_LIST_FILES = "add a column 'file' with each scan's path"


class Found(NamedTuple):
    patient: pd.Series  # by scan; null if the table does not know the patient
    row: pd.Series  # by scan, the name of its group of rows; null if it has none
    groups: pd.Series  # by row, the name shared by the rows with the same key


def find_rows(scans: pd.DataFrame, keys: pd.DataFrame, values: pd.DataFrame, window: int) -> Found:
    """Match scans to a table's `keys` at the finest level that fits them."""
    patient = _patients(scans, keys["patient"])
    row = pd.Series(index=scans.index, dtype="str")
    groups = []
    for level, (of_scans, of_rows) in enumerate(_levels(scans, patient, keys, values, window)):
        of_scans, of_rows = f"{level} " + of_scans.astype("str"), f"{level} " + of_rows.dropna()
        row = row.fillna(of_scans.where(among(of_scans, of_rows)))
        groups.append(of_rows)
    if row.isna().all() and not _times(scans, keys):
        _refuse_undated_visits(keys["patient"], values)
        row, groups = patient, [keys["patient"].dropna()]
    if len(scans) and row.isna().all() and patient.isna().all():
        names = keys.attrs["names"]
        tried = [f"'{names[role]}'" for role in ("patient", "session", "file") if role in names]
        raise InputError(
            f"No row belongs to any scan (identifiers tried: {', '.join(tried) or 'none found'}). "
            f"Name the column that holds the scans' identifiers as {_KEY_SETTINGS}. If the paths "
            "of NIfTI files do not plainly hold them, or several sites or classes use the same "
            f"numbers, {_LIST_FILES}."
        )
    grouped = pd.concat(groups)
    owner = keys["patient"].reindex(grouped.index).groupby(grouped.array).first()
    patient = row.map(owner).astype("str").fillna(patient)
    patient = patient.fillna(scans["patient_id"].where(row.notna()))
    return Found(_without_visits(patient, scans), row, grouped)


def _levels(
    scans: pd.DataFrame, patient: pd.Series, keys: pd.DataFrame, values: pd.DataFrame, window: int
) -> Iterator[tuple[pd.Series, pd.Series]]:
    """Yield a key for the scans and the same key for the rows, finest first."""
    times = _times(scans, keys)
    if keys["file"].notna().any():
        yield scans["series_id"], keys["file"]
        yield files_in(scans["source"], keys["file"]), keys["file"]
    if (sessions := keys["session"]).notna().any():
        owner, person = keys["patient"], patient
        if owner.isna().all() or (patient.isna().all() and sessions.dropna().is_unique):
            owner, person = pd.Series("", keys.index), pd.Series("", scans.index)
        # The provisional session of 2.nii is a person's number, not a visit's.
        own = scans["session_id"].mask(scans["path"].notna() & scans["session_id"].str.isdigit())
        for names in (own, scans["accession_number"]):
            yield person + "/" + respell(names, sessions), owner + "/" + sessions
        named = sessions_in(scans["source"], sessions, by_word=not times)  # as post is in t1_post
        yield person + "/" + named, owner + "/" + sessions.map(session_key, na_action="ignore")
    if times:
        visits = pd.DataFrame({"patient": keys["patient"], "time": times[1]}).dropna()
        visits["visit"] = visits["patient"] + "/" + visits["time"].astype("str")
        dated = pd.DataFrame({"patient": patient, "time": times[0]}).dropna()
        if "diagnosis" in values:  # many visits record none
            diagnosed = visits[values["diagnosis"].notna().reindex(visits.index)]
            yield _nearest(dated, diagnosed, window).reindex(scans.index), visits["visit"]
        yield _nearest(dated, visits, window).reindex(scans.index), visits["visit"]


def _patients(scans: pd.DataFrame, known: pd.Series) -> pd.Series:
    """Return the table's spelling of each scan's patient, or null."""
    patient = pd.Series(index=scans.index, dtype="str")
    for column in scans.columns.intersection(["patient_id", "person_id"]):
        names = respell(respell(scans[column], known), known, _subject_key)
        if known.dropna().str.isdigit().all():
            names = respell(names, known, _subject_number)
        patient = patient.fillna(names.where(among(names, known)))
    patient = patient.fillna(patients_in(scans["path"], known))
    if patient.isna().all():  # folders may name the people whom anonymised headers do not
        worded = known[known.str.contains(r"\D")]  # a bare number could be any folder's
        return patients_in(scans["source"].where(scans["path"].isna()), worded)
    return patient


def _without_visits(patient: pd.Series, scans: pd.DataFrame) -> pd.Series:
    """Where a table calls a NIfTI file's patient OAS1_0001_MR2, keep the convention's OAS1_0001."""
    own = scans["patient_id"].where(scans["source"].str.contains(r"(?i)\.(?:nii|hdr)(?:\.gz)?$"))
    pairs = zip(patient.tolist(), own.tolist(), strict=True)
    longer = [str(theirs).lower().startswith(f"{ours}_".lower()) for theirs, ours in pairs]
    return patient.mask(own.notna() & pd.Series(longer, own.index, bool), own)


def _subject_key(names: pd.Series) -> pd.Series:
    """Make 002_S_0295 equal sub-ADNI002S0295, since BIDS allows only letters and digits."""
    return names.str.lower().str.replace(r"^sub-(adni)?|[\W_]", "", regex=True)


def _subject_number(names: pd.Series) -> pd.Series:
    """Return the number by which a study's sheets know sub-012, IXI012 or 002_S_0012."""
    form = r"(?i)^(?:sub-|(?:sub-)?(?:ixi|(?:adni)?\d{3}_?s_?))0*(\d+)$|^(0|[1-9]\d*)$"
    return names.str.extract(form).bfill(axis="columns")[0]


def _times(scans: pd.DataFrame, keys: pd.DataFrame) -> tuple[pd.Series, pd.Series] | None:
    """Return the days of the scans and of the visits, on one scale, if both have any."""
    if keys["date"].notna().any() and scans["scan_date"].notna().any():
        zero = pd.Timestamp(0)
        return (scans["scan_date"] - zero).dt.days, (keys["date"] - zero).dt.days
    visits = keys["days"].fillna(keys["session"].str.extract(_STUDY_DAY)[0].astype(float))
    if visits.notna().any():
        days = scans["source"].str.extract(_STUDY_DAY)[0].astype(float)
        return (days, visits) if days.notna().any() else None
    return None


def _nearest(scans: pd.DataFrame, visits: pd.DataFrame, window: int) -> pd.Series:
    """Return each scan's nearest visit within `window` days; of two as near, the earlier."""
    left, right = (
        side.astype({"patient": "str", "time": float}).sort_values("time")
        for side in (scans, visits)
    )
    merged = pd.merge_asof(
        left, right, on="time", by="patient", tolerance=window, direction="nearest"
    )
    return merged["visit"].set_axis(left.index)


def _refuse_undated_visits(patients: pd.Series, values: pd.DataFrame) -> None:
    versions = patients[~values.duplicated()].value_counts()
    if (versions > 1).mean() > 0.1:
        raise InputError(
            f"{(versions > 1).sum()} patients have several rows, and no file, session or date "
            "that the scans share tells which row is whose. Keep one row per patient, name the "
            f"column that tells them apart as {_KEY_SETTINGS}, or {_LIST_FILES}."
        )
