"""The labels of every series, from health records, a ready-made table or both."""

from contextlib import suppress

import pandas as pd

from evenscan.cohort.readymade import attach_table
from evenscan.cohort.sessions import label_sessions
from evenscan.config.data import Data
from evenscan.config.labelling import Labelling
from evenscan.errors import InputError
from evenscan.tables import LABELS, PROVISIONAL


def label(series: pd.DataFrame, data: Data, labelling: Labelling) -> pd.DataFrame:
    """Return the `LABELS` table of the `SERIES` table."""
    scans = _scans(series)
    if data.records:
        if data.table and scans["path"].notna().any():
            with suppress(InputError):  # the table may know people only as the records do
                listed = attach_table(scans, data.table, data)["patient_id"]
                scans["patient_id"] = scans["patient_id"].fillna(listed)
        labels = label_sessions(scans, data.records, labelling, data.date_order)
        labels = labels.rename(columns={"person_id": "patient_id"})
        labels["left_out"] = labels["reason"].where(labels["diagnosis"].isna())
        if data.table:
            labels = _with_table(labels, scans, data, labelling)
    elif data.table:
        labels = attach_table(scans, data.table, data)
        _require_patients(labels[scans["path"].notna() & labels["left_out"].isna()], data)
    else:
        raise InputError("The scans have no labels. Set data.records or data.table.")
    labels.insert(0, "series_id", scans["series_id"])
    return LABELS.conform(labels)


def _scans(series: pd.DataFrame) -> pd.DataFrame:
    """Give all the series of a session its first date, and any accession number that they lack.

    A scan whose patient is provisional has no `patient_id` here, but a `path` to be known by.
    """
    columns = ["series_id", "session_id", "patient_id", "accession_number", "scan_date", "source"]
    scans = series[columns].reset_index(drop=True)
    scans.attrs = {}
    sessions = scans.groupby(["session_id", "patient_id"])
    provisional = series["flags"].str.contains(PROVISIONAL).to_numpy()
    return scans.assign(
        patient_id=scans["patient_id"].mask(provisional),
        path=scans["source"].where(provisional),
        scan_date=sessions["scan_date"].transform("min").fillna(scans["scan_date"]).dt.normalize(),
        accession_number=scans["accession_number"].fillna(
            sessions["accession_number"].transform("first")
        ),
    )


def _require_patients(labels: pd.DataFrame, data: Data) -> None:
    if len(labels) and labels["patient_id"].isna().all():
        raise InputError(
            f"{data.table} labels {len(labels):,} NIfTI files, but neither it nor BIDS names say "
            "whose they are, so one person could be both trained and tested on. Give it a row for "
            "each file or each person's folder, and a column 'patient_id'. If it has such a "
            "column under another name, set data.columns.patient to that; if there is exactly one "
            "row per person, that can be the column of files."
        )


def _with_table(
    labels: pd.DataFrame, scans: pd.DataFrame, data: Data, labelling: Labelling
) -> pd.DataFrame:
    """Add a table's columns to the records' labels. The records still link and exclude."""
    assert data.table
    table = attach_table(scans.assign(person_id=labels["patient_id"]), data.table, data)
    if "diagnosis" in table:
        excluded = labels["reason"].isin([f"excluded: {e.name}" for e in labelling.exclusions])
        stands = excluded | labels["patient_id"].isna()
        table["diagnosis"] = table["diagnosis"].mask(stands)
        for column in ("left_out", "reason"):
            table[column] = table[column].mask(stands, labels[column])
    else:
        table = table.drop(columns=["left_out", "reason"])
    for name in table.columns.drop("patient_id"):
        completed = name in ("age", "sex") and table[name].dtype == labels[name].dtype
        labels[name] = table[name].fillna(labels[name]) if completed else table[name]
    labels.attrs |= table.attrs
    return labels
