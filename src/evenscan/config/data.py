"""Where the scans and their labels come from."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from evenscan.config.base import Settings

Format = Literal["rpdr", "omop", "csv"]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]

# What each table of an export is called, less any prefix, part number and suffix.
FILE_NAMES: dict[Format, dict[str, str]] = {
    "rpdr": {
        "patients": "Dem",
        "diagnoses": "Dia|Dea",
        "prescriptions": "Med",
        "procedures": "Rdt",
        "identifiers": "Mrn",
    },
    "omop": {
        "patients": "person",
        "diagnoses": "condition_occurrence",
        "prescriptions": "drug_exposure",
        "procedures": "procedure_occurrence",
        "concepts": "concept",
        "ancestors": "concept_ancestor",
    },
    "csv": {
        "patients": "patients|patient|demographics|people|person",
        "diagnoses": "diagnoses|diagnosis|conditions",
        "prescriptions": "prescriptions|medications|medication|drugs|meds",
        "procedures": "procedures",
    },
}
_SUFFIX = r"\.((csv|tsv|txt)(\.gz)?|(\w+\.)?parquet|xls[xm]?|ods)"


class Source(Settings):
    """One table of an export. Each key but `file` names a column; the usual names need none."""

    file: str | None = None  # inside the folder; may hold wildcards
    patient: str | None = None
    mrn: str | None = None


class Patients(Source):
    birth_date: str | None = None
    birth_year: str | None = None
    sex: str | None = None
    ethnicity: str | None = None
    employment: str | None = None
    marital_status: str | None = None
    religion: str | None = None
    veteran: str | None = None


class Diagnoses(Source):
    date: str | None = None
    code: str | None = None
    system: str | None = None


class Prescriptions(Source):
    date: str | None = None
    drug: str | None = None


class Procedures(Source):
    date: str | None = None
    code: str | None = None
    accession: str | None = None
    patient_class: str | None = None


class Records(Settings):
    """A folder of exported health records. A table set to null is not read."""

    format: Format = "rpdr"
    folder: UserPath = Path("data/records")
    patients: Patients | None = Patients()
    diagnoses: Diagnoses = Diagnoses()
    prescriptions: Prescriptions | None = Prescriptions()
    procedures: Procedures | None = Procedures()
    link_by: tuple[Literal["patient", "mrn", "accession"], ...] = Field(
        ("patient", "mrn", "accession"), min_length=1
    )

    def source(self, table: str) -> Source | None:
        source: Source | None = getattr(self, table, Source())
        return source

    def find(self, table: str) -> list[Path]:
        """Return the files that hold one of the export's tables."""
        source, names = self.source(table), FILE_NAMES[self.format].get(table)
        if source is None or names is None:
            return []
        if source.file:
            named = self.folder / source.file
            paths = [named] if named.exists() else list(named.parent.glob(named.name))
        else:
            name = rf"(.*[-_. ])?({names.replace('_', '[-_ ]?')})([-_. ]?(part[-_ ]?)?\(?\d+\)?)*"
            whole, part = re.compile(name + _SUFFIX, re.I), re.compile(f"{name}/.*{_SUFFIX}", re.I)
            paths = [path for path in self.folder.glob("*") if whole.fullmatch(path.name)] or [
                path
                for path in self.folder.glob("*/*")
                if whole.fullmatch(path.name) or part.fullmatch(f"{path.parent.name}/{path.name}")
            ]
        return sorted(path for path in paths if path.is_file() and path.name[0] not in ".~")

    def files(self) -> list[Path]:
        return [path for table in FILE_NAMES[self.format] for path in self.find(table)]


class TableColumns(Settings):
    """The columns of a ready-made table, where their names are not the usual ones."""

    patient: str | None = None
    session: str | None = None
    file: str | None = None
    date: str | None = None
    diagnosis: str | None = None
    age: str | None = None
    sex: str | None = None


class Data(Settings):
    images: UserPath = Path("data/images")
    records: Records | None = Records()
    table: UserPath | None = None
    columns: TableColumns = TableColumns()
    rename_diagnoses: dict[str, str] = Field(default_factory=dict)  # the table's word -> class
    visit_window_days: int = Field(180, ge=0, le=36_500)
    date_order: Literal["dmy", "mdy"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _table_switches_default_records_off(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("table") is not None:
            return {"records": None, **given}
        return given

    def sessions_files(self) -> list[Path]:
        """Return the BIDS files that complete a table called participants, session by session."""
        if self.table and self.table.stem.lower() == "participants":
            for root in (self.table.parent, self.images):
                whole, by_subject = root.glob("sessions.tsv"), root.glob("sub-*/sub-*_sessions.tsv")
                if found := list(whole) or sorted(by_subject):
                    return found
        return []

    def files(self) -> list[Path]:
        """Return every existing file that labelling reads."""
        paths = self.records.files() if self.records else []
        if self.table:
            sidecars = [self.table.with_suffix(".json"), self.table.with_name("sessions.json")]
            paths = [*filter(Path.is_file, [self.table, *sidecars]), *self.sessions_files(), *paths]
        return paths
