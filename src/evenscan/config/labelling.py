"""The dated rules that turn health records into labels, and which series join the cohort."""

import re
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from evenscan.config.base import Settings

Modality = Literal["T1", "MPRAGE", "T2", "FLAIR", "PD", "DWI", "SWI", "BOLD", "LOCALIZER", "OTHER"]
Unwanted = Literal["localizer", "field map", "phase image", "other body part"]

_ICD9 = r"(\d{3}|V\d\d|E\d{3})(\.?\d\d?)?"
_ICD10 = r"[A-Z]\d[A-Z\d](\.?[A-Z\d]{1,4})?"
_FORMS = {
    "icd9": (rf"{_ICD9}(-{_ICD9})?", "'331.0' or '850-854', in quotes"),
    "icd10": (rf"{_ICD10}(-{_ICD10})?", "G31.84 or S00-S09"),
    "snomed": (r"\d{6,18}", "26929004"),
    "drugs": (r"(?=.*[A-Z]{3}).*", "memantine"),
}


class Evidence(Settings):
    """Diagnosis codes and drug names, any one of which shows a condition.

    An ICD code stands for every code below it too.
    """

    name: str = Field(min_length=1)
    icd10: tuple[str, ...] = ()
    icd9: tuple[str, ...] = ()
    snomed: tuple[str, ...] = ()
    drugs: tuple[str, ...] = ()

    @field_validator(*_FORMS, mode="before")
    @classmethod
    def _split_text(cls, given: Any) -> Any:
        return str(given).split(",") if isinstance(given, str | int | float) else given or ()

    @field_validator(*_FORMS)
    @classmethod
    def _check_form(cls, terms: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        form, example = _FORMS[str(info.field_name)]
        terms = tuple(re.sub(r"\s*[-–]\s*", "-", term.strip()) for term in terms)
        for term in terms:
            if not re.fullmatch(form, term, re.I):
                raise ValueError(f"'{term}' would match nothing. Write it like {example}.")
            first, _, last = term.upper().replace(".", "").partition("-")
            if info.field_name != "drugs" and last and first[: len(last)] > last:
                raise ValueError(f"the range '{term}' runs backwards.")
        return terms

    @model_validator(mode="after")
    def _refuse_empty(self) -> Self:
        if not (self.icd10 or self.icd9 or self.snomed or self.drugs):
            raise ValueError(f"'{self.name}' lists no icd10, icd9, snomed or drugs.")
        return self


def _evidence(name: str, **lists: str) -> Evidence:
    return Evidence.model_validate({"name": name, **lists})


CASES = (
    _evidence(
        "AD",
        icd10="G30, F00",
        icd9="331.0",
        snomed="26929004, 230265002, 230266001, 230267005, 230268000, 230269008, 416780008,"
        "416975007, 1581000119101, 142811000119104, 10532003, 26852004, 4817008, 54502004,"
        "55009008, 6475002, 65096006, 66108005, 698954005, 698955006, 230280008, 722600006,"
        "1156789004, 1156798001, 1156800008, 1259128002, 1263555006, 1263585001, 97751000119108,"
        "105421000119105, 141991000119109, 142001000119106, 142011000119109, 16219201000119101",
        drugs="memantine, Namenda, Ebixa, Axura, Namzaric",
    ),
    _evidence(
        "MCI",
        icd10="G31.84, F06.7",
        icd9="331.83",
        snomed="386805003",
        drugs="donepezil, Aricept, Adlarity, rivastigmine, Exelon, galantamine, Razadyne, Reminyl,"
        "Zunveyl, benzgalantamine",
    ),
)
EXCLUSIONS = (
    _evidence(
        "brain tumour",
        icd10="C71.1, C71.9, C79.31, D49.6, D32.0",
        icd9="191.1, 191.9, 198.3, 239.6, 225.2",
        snomed="428061005, 93727008, 363467004, 393563007, 94225005, 126952004, 92051001,189164002",
    ),
    _evidence(
        "stroke",
        icd10="I63.9",
        icd9="434.91",
        snomed="230690007, 432504007, 422504002, 371040005, 371041009, 230698000, 413758000",
    ),
    _evidence(
        "head injury",
        icd10="S00-S09",
        icd9="800-804, 850-854, 870-873, 910, 918, 920-921, 950-951, 959.0",
        snomed="110030002, 62106007, 62564004, 82271004, 127295002, 127296001, 275272006,"
        "34663006, 209987007, 71642004, 125593007, 370247008, 263172003",
    ),
)
CONTROL_EXCLUSIONS = (
    _evidence(
        "central nervous system drug",
        drugs="haloperidol, Haldol, risperidone, Risperdal, olanzapine, Zyprexa, quetiapine,"
        "Seroquel, clozapine, Clozaril, aripiprazole, Abilify, lithium, Lithobid, levetiracetam,"
        "Keppra, phenytoin, Dilantin, carbamazepine, Tegretol, lamotrigine, Lamictal, valproate,"
        "valproic acid, divalproex, Depakote, levodopa, Sinemet, Rytary, tacrine, Cognex,"
        "aducanumab, Aduhelm, lecanemab, Leqembi, donanemab, Kisunla",
    ),
    _evidence(
        "other dementia",
        icd10="F01-F03, G31.0, G31.83",
        icd9="290, 294.1, 294.2, 331.1, 331.82",
        snomed="52448006, 12348006, 15662003, 191449005, 191451009, 191452002, 191454001,"
        "191455000, 191458003, 191459006, 191461002, 371024007, 371026009, 191519005,"
        "1591000119103, 22381000119105, 79341000119107, 725898002,"  # unspecified or mixed
        "429998004, 56267009, 70936005, 10349009, 14070001, 25772007, 191463004, 191464005,"
        "191465006, 191466007, 230285003, 230286002, 230287006, 723123001, 833326008,"
        "288631000119104, 16276361000119109,"  # vascular
        "230270009, 13092008, 21921000119103, 230288001, 278857002, 716281000, 716994006,"  # FTD
        "80098002, 312991009, 135811000119107, 425390006, 101421000119107,"  # Lewy bodies
        "442344002, 429458009, 421529006, 230282000, 281004",  # of other diseases
    ),
)


class SeriesChoice(Settings):
    """Which series join the cohort. Null keeps every modality or plane."""

    leave_out: tuple[Unwanted, ...] = ("localizer", "field map", "phase image", "other body part")
    modalities: tuple[Modality, ...] | None = Field(None, min_length=1)
    planes: tuple[Literal["AX", "COR", "SAG"], ...] | None = Field(None, min_length=1)


class Labelling(Settings):
    exclusions: tuple[Evidence, ...] = Field(EXCLUSIONS, max_length=20)  # at any date
    cases: tuple[Evidence, ...] = Field(CASES, min_length=1, max_length=20)  # the first met wins
    horizon_days: int = Field(365, ge=-36_500, le=36_500)  # a case's evidence may follow the scan
    follow_up_years: float = Field(5, ge=0, le=100)  # a control has none for this long after it
    control_exclusions: tuple[Evidence, ...] = Field(CONTROL_EXCLUSIONS, max_length=20)
    control_exclusion_years: float = Field(5, ge=0, le=100)
    control: str = Field("CN", min_length=1)
    series: SeriesChoice = SeriesChoice()

    @model_validator(mode="after")
    def _refuse_repeated_names(self) -> Self:
        names = [self.control, *(evidence.name for evidence in self.evidence)]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the name '{repeated[0]}' is used twice. Give each its own.")
        return self

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return (*self.exclusions, *self.cases, *self.control_exclusions)
