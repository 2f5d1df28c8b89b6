"""Ready-made labels and covariates: reading the table, and giving each scan its row."""

import json
import re
from contextlib import suppress
from pathlib import Path

import pandas as pd

from evenscan import sheets
from evenscan.cohort.export import DATE_SETTING
from evenscan.cohort.people import DAYS_PER_YEAR, sexes
from evenscan.cohort.visits import find_rows
from evenscan.config.data import Data
from evenscan.tables import SAMPLES

ABSENT = "not in the table"
NO_VISIT = "no row of the table fits the session"
CONFLICT = "rows of the table disagree on the diagnosis"

# The usual names of the columns that have a role, as in BIDS, ADNI, OASIS and other public studies.
ROLES = {
    "patient": "patient_id participant_id ptid subject_id oasisid subject patient participant "
    "person_id empi mrn ixi_id patno naccid eid sub_id subj_id rid id",
    "session": "session_id session ses mri_id mr_id study_instance_uid accession_number accession "
    "oasis_session_label adrc_adrcclinicaldata_id",
    "file": "file filename path filepath series_id image_data_id image image_path",
    "date": "scan_date examdate visit_date visdate acq_date study_date mri_date date acq_time",
    "days": "days_to_visit",
    "diagnosis": "diagnosis dx research_group group dx1",
    "age": "age age_at_scan age_at_mri age_at_visit age_years age_yrs age_in_years",
    "sex": "sex gender ptgender m/f",
}
KEYS = ["patient", "session", "file", "date", "days"]
# ADNI's and OASIS's words, which are translated unless the column is itself called diagnosis.
STUDY_WORDS = {"Dementia": "AD", "Demented": "AD", "AD Dementia": "AD"}
STUDY_WORDS |= {"NL": "CN", "Nondemented": "CN", "Cognitively normal": "CN"}
# A table's column of one of these names gets the prefix table_.
RESERVED = {*SAMPLES.columns, "scan_date", "source", "problem", "flags", "reason", "labelled"}
RESERVED |= {"stored_slices", "time_points", "fingerprint", "header_patient_id"}
_PER_YEAR = {"month": 12, "week": DAYS_PER_YEAR / 7, "day": DAYS_PER_YEAR}
# An age in another unit, or at another time, is not the age.
_REMARK = re.compile(r"\s*[(\[](?!.*(mo|week|day|onset|diagnos|death)).*[)\]]$", re.IGNORECASE)


def attach_table(scans: pd.DataFrame, path: Path, data: Data) -> pd.DataFrame:
    """Return each scan's row of the table, with `patient_id`, `left_out` and `reason`.

    What BIDS's sessions files say replaces the participant's values, for those who have one.
    """
    sessions = _read_sessions(data.sessions_files())
    named = data.columns.model_dump(exclude_none=True).values()
    required = [name for name in named if not sheets.find_column(sessions.columns, name)]
    table = sheets.read_table(path, required, hints=" ".join(ROLES.values()).split())
    with sheets.naming(path):
        labels = _attach(scans, table, path.with_suffix(".json"), data)
    if len(sessions):
        with sheets.naming("The BIDS sessions files"):
            own = _attach(scans, sessions, path.with_name("sessions.json"), data)
        listed = own["patient_id"].notna() & labels["left_out"].isna()
        for name in own.columns.drop(["patient_id", "left_out", "reason"]):
            cells = own[name].astype(object).where(listed, labels.get(name)).infer_objects()
            labels[name] = cells.astype("str") if cells.dtype == object else cells
        if "diagnosis" in own:
            labels["reason"] = labels["reason"].mask(listed, own["reason"])
        labels.attrs = {
            "identifiers": labels.attrs["identifiers"] + own.attrs["identifiers"],
            "copies": labels.attrs["copies"] | own.attrs["copies"],
        }
    return labels


def _read_sessions(paths: list[Path]) -> pd.DataFrame:
    """Join BIDS's sessions files, of which a subject's own names the subject only in its name."""
    tables, spelled = [], dict[str, str]()
    for path in paths:
        subject = path.name.removesuffix("sessions.tsv").removesuffix("_")
        table = sheets.read_table(path, ["session_id"] + ["participant_id"] * (not subject))
        table = table.rename(columns=lambda name: spelled.setdefault(sheets.fold(name), name))
        tables.append(table.assign(participant_id=subject) if subject else table)
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _attach(scans: pd.DataFrame, table: pd.DataFrame, sidecar: Path, data: Data) -> pd.DataFrame:
    given = data.columns.model_dump(exclude_none=True)
    named = {role: sheets.find_column(table.columns, name) for role, name in given.items()}
    usual = {role: _usual_column(table, role) for role in ROLES if not named.get(role)}
    roles = {role: name for role, name in (named | usual).items() if name}
    if "patient" in usual and "file" in roles and _numbers_rows(table, roles.get("patient")):
        del roles["patient"]
    plain = _plain_names(table)
    rows = _values(table, plain, roles, data)
    if "age" in roles and "age" in rows and rows["age"].dtype == float:
        rows["age"] /= _per_year(sidecar, roles["age"])
    found = find_rows(scans, _keys(table, roles, data), rows, data.visit_window_days)

    rows, conflicts = _agreed(rows, found.groups)
    labels = rows.reindex(found.row).set_axis(scans.index)
    left_out = pd.Series(NO_VISIT, scans.index).mask(found.patient.isna(), ABSENT)
    left_out = left_out.where(found.row.isna()).mask(found.row.isin(conflicts), CONFLICT)
    reason = pd.Series("from the table", scans.index)
    if "diagnosis" in labels:
        reason = reason.mask(labels["diagnosis"].isna(), "no diagnosis in the table")
    links = {"patient_id": found.patient, "left_out": left_out, "reason": left_out.fillna(reason)}
    labels = pd.concat([pd.DataFrame(links), labels], axis="columns")
    labels.attrs = {
        "identifiers": [plain[roles[role]] for role in KEYS[:3] if role in roles],
        "copies": {
            plain[name]: role
            for role, name in roles.items()
            if role in rows and role not in (*KEYS, plain[name])
        },
    }
    return labels


def _usual_column(table: pd.DataFrame, role: str) -> str | None:
    """Find a column by a usual name, or by one with a remark, such as "Sex (M/F)"."""
    bare = {_REMARK.sub("", name): name for name in reversed(table.columns)}
    names = ROLES[role].split()
    return sheets.find_column(table.columns, *names) or bare.get(
        sheets.find_column(bare, *names) or ""
    )


def _numbers_rows(table: pd.DataFrame, name: str | None) -> bool:
    """Tell whether a column called id only counts the rows, so that it names no patients."""
    if name is None or sheets.fold(name) != "id":
        return False
    return bool(pd.to_numeric(table[name], errors="coerce").diff()[1:].eq(1).all())


def _per_year(sidecar: Path, column: str) -> float:
    """Return how many of the age's units make a year, as a BIDS table's sidecar may state."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return _PER_YEAR[str(json.loads(sidecar.read_bytes())[column]["Units"]).removesuffix("s")]
    return 1


def _plain_names(table: pd.DataFrame) -> dict[str, str]:
    names: dict[str, str] = {}
    taken = set(RESERVED)
    for name in table.columns:
        plain = re.sub(r"[\W_]+", "_", name.lower()).strip("_") or "column"
        while plain in taken:
            plain = f"table_{plain}"
        names[name] = plain
        taken.add(plain)
    return names


def _keys(table: pd.DataFrame, roles: dict[str, str], data: Data) -> pd.DataFrame:
    keys = pd.DataFrame(index=table.index, columns=KEYS, dtype="str")
    for role in keys.columns.intersection(list(roles)):
        keys[role] = sheets.identifiers(table[roles[role]])
    # Typed as p01 in one row and P01 in another, one person would be two.
    keys["patient"] = keys["patient"].groupby(keys["patient"].str.lower()).transform("first")
    keys["date"] = sheets.days(
        keys["date"].rename(roles.get("date")), data.date_order, setting=DATE_SETTING
    )
    keys["days"] = sheets.numbers(keys["days"].rename(roles.get("days")))
    if sheets.find_column([roles.get("file", "")], "image_data_id"):  # some sheets lack the I
        keys["file"] = "I" + keys["file"].str.removeprefix("I")
    # A name that several patients share, such as T1.nii, picks out no file.
    shared = keys.groupby("file")["patient"].transform("nunique") > 1
    keys["file"] = keys["file"].mask(shared)
    keys.attrs = {"names": roles}
    return keys


def _values(
    table: pd.DataFrame, plain: dict[str, str], roles: dict[str, str], data: Data
) -> pd.DataFrame:
    """Return every column under a plain name, and the diagnosis, age and sex under ours."""
    keys = {roles.get(role) for role in KEYS}
    columns: dict[str, pd.Series] = {}
    for name, cells in table.items():
        if name in keys:
            cells = sheets.identifiers(cells)
        elif (cells := sheets.typed(cells)).dtype.kind in "iuf":
            cells = cells.astype("float64")
        else:
            cells = sheets.categories(cells)
        columns[plain[str(name)]] = cells

    if name := roles.get("diagnosis"):
        words = data.rename_diagnoses or ({} if sheets.fold(name) == "diagnosis" else STUDY_WORDS)
        spelled = sheets.categories(pd.Series(list(words), dtype="str")).str.lower()
        cells = sheets.categories(table[name])
        renamed = cells.str.lower().map(dict(zip(spelled, words.values(), strict=True)))
        columns["diagnosis"] = renamed.astype("str").fillna(cells)
    if name := roles.get("sex"):
        columns["sex"] = sexes(sheets.categories(table[name]))
    if name := roles.get("age"):
        cells = table[name].astype("str").str.replace(r"^>? ?(89|90)\+?$", r"\1", regex=True)
        if not cells.str.fullmatch(r"\d+ ?[-–] ?\d+").any():  # bands such as 20-25 are categories
            columns["age"] = sheets.numbers(cells)
            if "years_bl" in columns and "ptid" in columns:  # ADNIMERGE gives the age at baseline
                columns["age"] = columns["age"] + sheets.numbers(columns["years_bl"])
    return pd.DataFrame(columns)


def _agreed(rows: pd.DataFrame, groups: pd.Series) -> tuple[pd.DataFrame, pd.Index]:
    """Merge the rows that share a key into what they agree on. Also list disputed diagnoses."""
    grouped = rows.loc[groups.index].groupby(groups)
    disputed = grouped.nunique() > 1
    conflicts = disputed.index[disputed.get("diagnosis", slice(0))]
    return grouped.first().mask(disputed), conflicts
