"""Each dated rule and each side of each window, in every format."""

from pathlib import Path

import pandas as pd
import pytest
from pydantic import ValidationError

from evenscan.config.labelling import Labelling
from evenscan.config.root import read_config

FIVE_YEARS = 1827  # from 20 June 2015, with two leap days
AD, MCI = ("ICD10", "G30.9"), ("ICD10", "G31.84")
MEMANTINE, DONEPEZIL = ("drug", "Memantine 10 mg"), ("drug", "donepezil HCl 5mg tab")
QUETIAPINE = ("drug", "QUEtiapine 25 MG Oral Tablet")
LATE, UNDATED = "evidence first appears within 5 years", "evidence without a readable date"
CNS = "not a control: central nervous system drug"
DEMENTIA = "not a control: other dementia"

# name -> (history, diagnosis or the reason for none)
PLANTED = {"healthy": ([], "CN")}
for name, event, diagnosis in [
    ("G30", AD, "AD"),
    ("memantine", MEMANTINE, "AD"),
    ("G31.84", MCI, "MCI"),
    ("donepezil", DONEPEZIL, "MCI"),
]:
    for days, outcome in [
        (-5000, diagnosis),
        (365, diagnosis),
        (366, f"{diagnosis} {LATE}"),
        (FIVE_YEARS, f"{diagnosis} {LATE}"),
        (FIVE_YEARS + 1, "CN"),
        ("", UNDATED),
        ("2015-02-30", UNDATED),
        ("9999-12-31", UNDATED),
    ]:
        PLANTED[f"{name} at {days}"] = ([(*event, days)], outcome)
for outcome, terms in {
    "AD": "ICD10:G30 ICD10:G300 ICD10:g30.1 ICD9:331.0 ICD9:3310 ICD9:331 SNOMED:26929004 "
    "SNOMED:230265002 drug:NAMENDA_XR drug:Ebixa drug:Axura drug:Namzaric drug:Memantin-ratiopharm "
    "drug:donepezil/memantine",
    "MCI": "ICD10:G3184 ICD9:331.83 ICD9:33183 SNOMED:386805003 drug:Aricept10mg drug:Adlarity "
    "drug:EXELON drug:rivastigmine drug:Galantamine drug:Razadyne drug:Reminyl drug:Zunveyl",
    "excluded: stroke": "ICD10:I63.9 ICD9:434.91 ICD9:43491 SNOMED:230690007 SNOMED:432504007",
    "excluded: brain tumour": "ICD10:C71.1 ICD10:C71.9 ICD10:C79.31 ICD10:D49.6 ICD10:D32.0 "
    "ICD9:191.1 ICD9:191.9 ICD9:198.3 ICD9:239.6 ICD9:225.2 SNOMED:428061005",
    "excluded: head injury": "ICD10:S00.01XA ICD10:S06.0X0A ICD10:S09.90 ICD9:800 ICD9:804.99 "
    "ICD9:850.0 ICD9:854.1 ICD9:873.8 ICD9:910.0 ICD9:921.9 ICD9:951.9 ICD9:959.01 SNOMED:62106007",
    DEMENTIA: "ICD10:F01.50 ICD10:F02.80 ICD10:F03 ICD10:G31.09 ICD10:G31.83 ICD9:290.40 "
    "ICD9:294.10 ICD9:294.21 ICD9:331.1 ICD9:331.82 SNOMED:52448006 SNOMED:429998004",
    "CN": "ICD10:F04 ICD10:G31.8 ICD10:S10.0 ICD10:R41.3 ICD10:C79.32 ICD9:294.0 ICD9:331.2 "
    "ICD9:805.0 ICD9:959.1 ICD9:85.0 ICD9:033.1 DRG:331 DRG:850 SNOMED:3310009 SNOMED:80090009 "
    "drug:amantadine drug:Exelonix",
}.items():
    PLANTED |= {term: ([(*term.split(":"), -10)], outcome) for term in terms.split()}
PLANTED |= {
    "AD outranks MCI": ([(*DONEPEZIL, -900), (*AD, 365)], "AD"),
    "MCI with AD to come": ([(*MCI, -10), (*MEMANTINE, 366)], "MCI"),
    "the first evidence counts": ([(*AD, 900), (*AD, 100), (*AD, 4000)], "AD"),
    "stroke decades later": ([(*AD, 0), ("ICD9", "434.91", 9000)], "excluded: stroke"),
    "undated stroke": ([("ICD10", "I63.9", "")], "excluded: stroke"),
    "MCI with undated AD": ([(*MCI, -10), (*AD, "")], UNDATED),
    "AD with undated MCI": ([(*AD, -10), (*MCI, "")], "AD"),
    "AD coded as dementia too": ([("ICD10", "F02.80", -10), (*AD, -10)], "AD"),
    "dementia after five years": ([("ICD10", "F03.90", FIVE_YEARS + 1)], "CN"),
    "case on quetiapine": ([(*AD, 0), (*QUETIAPINE, 0)], "AD"),
    "quetiapine long before": ([(*QUETIAPINE, -5000)], CNS),
    "quetiapine on the last day": ([(*QUETIAPINE, FIVE_YEARS)], CNS),
    "quetiapine a day later": ([(*QUETIAPINE, FIVE_YEARS + 1)], "CN"),
    "undated quetiapine": ([(*QUETIAPINE, "")], UNDATED),
}
FORMATS = ["rpdr", "omop", "csv"]


def outcomes(labels):
    return labels.diagnosis.mask(labels.diagnosis == "", labels.reason)


@pytest.mark.parametrize("form", FORMATS)
def test_every_planted_history_gets_its_outcome(form, tmp_path, write_export, scanned):
    histories = {f"p{number}": history for number, (history, _) in enumerate(PLANTED.values())}
    labels = scanned(write_export(tmp_path, form, histories), histories)
    found = dict(zip(PLANTED, outcomes(labels), strict=True))
    assert found == {name: outcome for name, (_, outcome) in PLANTED.items()}
    assert labels.age.round(2).eq(70).all()
    assert labels.sex.eq("F").all()


@pytest.mark.parametrize("form", FORMATS)
def test_a_converter_has_a_label_for_each_session(form, tmp_path, write_export, scanned):
    records = write_export(tmp_path, form, {"a": [(*MCI, 0), (*MEMANTINE, 1000)]})
    days = pd.to_datetime(["2009-01-01", "2012-01-01", "2015-01-01", "2018-01-01", None])
    labels = scanned(records, "aaaaa", scan_date=days)
    assert list(outcomes(labels)) == ["CN", f"MCI {LATE}", "MCI", "AD", "no readable scan date"]


def test_the_time_of_day_does_not_move_a_window(tmp_path, write_export, scanned):
    records = write_export(tmp_path, "csv", {"a": [(*AD, "2016-06-19T23:59:00-08:00")]})
    assert scanned(records, "a").diagnosis.item() == "AD"


@pytest.mark.parametrize("form", FORMATS)
def test_the_example_labels_another_disease(form, tmp_path, write_export, scanned):
    config = read_config([Path(__file__).parents[2] / "examples/parkinsons.yaml"])
    histories = {
        "a": [("ICD10", "G20.A1", 180)],
        "b": [("drug", "Carbidopa-Levodopa 25-100", 181)],
        "c": [(*AD, 0)],
        "d": [("ICD9", "332", 0), ("ICD10", "I61.9", 0)],
        "e": [("drug", "ropinirole", 0)],
    }
    labels = scanned(write_export(tmp_path, form, histories), histories, config.labelling)
    assert list(labels.diagnosis) == ["PD", "", "control", "", ""]


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"name": "X", "icd10": ["331.0"]}, "would match nothing"),
        ({"name": "X", "icd9": [38.9]}, "in quotes"),
        ({"name": "X", "icd10": ["S09-S00"]}, "backwards"),
        ({"name": "X"}, "lists no"),
        ({"name": "CN", "icd10": ["G20"]}, "used twice"),
    ],
)
def test_lists_that_cannot_work_are_refused(case, message):
    with pytest.raises(ValidationError, match=message):
        Labelling(cases=[case])


def test_the_rules_survive_being_frozen_as_json():
    assert Labelling.model_validate_json(Labelling().model_dump_json()) == Labelling()


def test_every_default_snomed_code_has_its_check_digit():
    """Verhoeff's scheme, which catches any one wrong digit."""

    def remainder(code):
        total = 0
        for place, digit in enumerate(map(int, reversed(code))):
            for _ in range(place % 8):
                digit = int("1576283094"[digit])
            turn = (total + digit if total < 5 else total - digit) % 5
            total = turn + 5 * ((total < 5) != (digit < 5))
        return total

    assert remainder("26929005")
    assert not [
        code for listed in Labelling().evidence for code in listed.snomed if remainder(code)
    ]
