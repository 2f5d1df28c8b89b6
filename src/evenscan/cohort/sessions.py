"""Labelling scanning sessions from an export of health records."""

from pathlib import Path

import pandas as pd

from evenscan import sheets
from evenscan.cohort import procedures
from evenscan.cohort.events import read_events
from evenscan.cohort.export import DATE_SETTING, Export
from evenscan.cohort.linking import Aliases, link, respell
from evenscan.cohort.paths import patients_in
from evenscan.cohort.people import TRAITS, ages, read_people
from evenscan.cohort.rules import SOURCES, apply_rules
from evenscan.cohort.vocabulary import Vocabulary
from evenscan.config.data import Records
from evenscan.config.labelling import Labelling

# Anonymisers write 1900, and BIDS shifts to 1925 or before. Any diagnosis would seem decades away.
_LAST_FALSE_YEAR = 1925


def read_scans(path: Path, order: sheets.DateOrder | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a user's table of scans as it is, and as `label_sessions` needs it."""
    table = sheets.read_table(path, ["patient_id", "scan_date"])
    with sheets.naming(path):
        days = sheets.days(table["scan_date"], order, setting=DATE_SETTING, lenient=True)
        keys = table[["patient_id"]].apply(sheets.identifiers).assign(scan_date=days)
        if accession := sheets.find_column(table.columns, "accession_number", "accession"):
            keys["accession_number"] = table[accession]
    return table, keys


def label_sessions(
    scans: pd.DataFrame,
    records: Records,
    labelling: Labelling,
    date_order: sheets.DateOrder | None = None,
) -> pd.DataFrame:
    """Label rows that have a `patient_id`, a `scan_date` and perhaps an `accession_number`.

    A row without a `patient_id` is known by any identifier in its `path`.
    Returns, on the same index, the linked `person_id`, the `diagnosis`, the `reason` for it or
    for its absence, and the covariates. `attrs["records"]` counts the rows that were read.
    """
    export = Export(records, date_order)
    for table in ("diagnoses", "prescriptions", "patients"):
        export.require(table)
    if records.procedures and records.procedures.file:
        export.require("procedures")
    keys = scans.reindex(columns=["patient_id", "accession_number"]).apply(sheets.identifiers)
    day = scans["scan_date"].dt.normalize()
    keys = keys.assign(path=scans.get("path")).astype("str")
    keys = keys.assign(day=day.where(day.dt.year > _LAST_FALSE_YEAR))
    places = keys.groupby(list(keys), sort=False, dropna=False).ngroup()
    sessions = keys.drop_duplicates(ignore_index=True)

    aliases, vocabulary = Aliases(), Vocabulary(labelling.evidence)
    people = read_people(export, aliases)
    vocabulary.learn_concepts(export)
    events, counts = [], {}
    for table in filter(records.source, SOURCES):
        rows, pairs, counts[table] = read_events(
            export, table, vocabulary, people.index.to_series()
        )
        events.append(rows)
        aliases.add(pairs)
    sessions = _linked(sessions, export, aliases)

    patients = people.reindex(sessions["patient"]).set_axis(sessions.index)
    labels = pd.concat(
        [
            sessions["patient"].rename("person_id"),
            apply_rules(sessions, pd.concat(events, ignore_index=True), labelling),
            ages(patients["born"], sessions["day"]).rename("age"),
            patients[TRAITS],
            procedures.describe_sessions(export, sessions),
        ],
        axis="columns",
    )
    labels = labels.iloc[places.to_numpy()].set_axis(scans.index)
    labels.attrs = {"records": counts}
    return labels


def _linked(sessions: pd.DataFrame, export: Export, aliases: Aliases) -> pd.DataFrame:
    """Add each session's `patient`, or why it is `left_out`."""
    records = export.records
    accessions = procedures.read_accessions(export, sessions["accession_number"], aliases)
    pairs = aliases.pairs()
    names = pd.concat(pairs.assign(key=pairs[kind], kind=kind) for kind in ("patient", "mrn"))
    names = names[names["kind"].isin(records.link_by)]
    # OMOP numbers its people from 1, so an MRN less its zeros could be anyone's number.
    spellings = names[(names["kind"] == "mrn") | (records.format != "omop")]
    mentioned = patients_in(sessions["path"], spellings["key"])
    sessions = sessions.assign(
        patient_id=respell(sessions["patient_id"], spellings["key"]).fillna(mentioned),
        accession_number=respell(sessions["accession_number"], accessions["key"]),
    )
    if "accession" not in records.link_by:
        accessions = accessions[:0]
    return sessions.join(link(sessions, names, accessions))
