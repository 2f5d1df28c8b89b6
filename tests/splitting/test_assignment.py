import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from evenscan.config.studies import Covariates, Design
from evenscan.errors import InputError
from evenscan.splitting.assignment import assign
from evenscan.splitting.selection import applicable, select

LISTED = Covariates(categorical=["sex", "station_name", "manufacturer"], continuous=["age"])


def design(match=LISTED, split=None, matching=None, **selection):
    selection = {"classes": ["CN", "AD"], **selection}
    return Design(selection=selection, match=match, split=split, matching=matching)


def of_role(rows, role):
    return rows[rows["role"] == role]


def age_auroc(rows):
    return roc_auc_score(rows["label"] == "AD", rows["age"], sample_weight=rows["draws"])


def test_training_and_validation_are_balanced_and_the_test_set_is_whole(samples):
    rows = assign(samples, design(split={"validation": 0.3}), LISTED, 1, 1)
    assert rows.groupby("patient_id")["role"].nunique().max() == 1
    assert age_auroc(of_role(rows, "train")) == pytest.approx(0.5, abs=0.02)
    assert age_auroc(of_role(rows, "validation")) == pytest.approx(0.5, abs=0.08)
    assert age_auroc(of_role(rows, "test")) > 0.72
    assert (of_role(rows, "test")["patient_id"].value_counts() == 3).all()
    assert len(rows) + sum(rows.attrs["left_out"].values()) == len(samples)


def test_members_and_arms_share_test_patients_and_nothing_else(samples):
    first, second = (assign(samples, design(), LISTED, 1, member) for member in (1, 2))
    unmatched = assign(samples, design(match=Covariates()), LISTED, 1, 1)
    tested = [set(of_role(rows, "test")["sample_id"]) for rows in (first, second, unmatched)]
    assert tested[0] == tested[1] == tested[2]
    validated = [set(of_role(rows, "validation")["patient_id"]) for rows in (first, second)]
    assert len(validated[0] & validated[1]) < len(validated[0]) / 3


def test_row_order_changes_nothing(samples):
    shuffled = samples.sample(frac=1, random_state=1)
    assert assign(shuffled, design(), LISTED, 1, 1).equals(assign(samples, design(), LISTED, 1, 1))


def test_patients_who_share_a_scan_stay_on_one_side(samples):
    samples["identity"] = samples["patient_id"].str[:-1]
    rows = assign(samples, design(), LISTED, 1, 1)
    assert rows.groupby("identity")["role"].nunique().max() == 1


def test_an_arm_cut_to_size_keeps_its_balance_and_its_other_confounding(samples):
    technical = design(match=Covariates(categorical=["station_name"]))
    train = of_role(assign(samples, technical, LISTED, 1, 1, size=600), "train")
    counts = train.groupby(["station_name", "label"]).size().unstack()
    assert len(train) == 600
    assert counts["AD"].equals(counts["CN"])
    assert age_auroc(train) > 0.7


def test_the_papers_protocol_tests_on_everyone_who_was_not_matched(samples):
    paper = design(split={"test": "leftover", "validation": 0.2}, matching={"method": "buckets"})
    rows = assign(samples, paper, LISTED, 1, 1)
    assert rows.groupby("patient_id")["role"].nunique().max() == 1
    assert set(rows["patient_id"]) == set(samples["patient_id"])
    matched = rows[rows["role"] != "test"]
    assert matched["label"].value_counts().nunique() == 1
    assert (matched["role"] == "validation").mean() == pytest.approx(0.2, abs=0.06)


def test_a_probe_leaves_out_what_determines_its_target(samples):
    samples["frequency"] = np.where(samples["manufacturer"] == "GE", 63.8, 123.2)
    listed = Covariates.union([LISTED, Covariates(continuous=["frequency", "left_out"])])
    cohort = select(samples, design(target="Manufacturer", classes=["siemens", "ge"]).selection)
    found = applicable(cohort, listed, listed)
    assert set(cohort.labels) == {"siemens", "ge"}
    assert (found.names, found.unrecorded) == (["sex", "age"], ["left_out"])
    assert found.determining == ["station_name", "frequency"]


def test_a_patients_many_slices_do_not_make_age_seem_to_determine_sex(samples):
    few = samples.iloc[:90:3]
    slices = few.loc[few.index.repeat(700)].assign(sample_id=[f"s{n}" for n in range(21_000)])
    cohort = select(slices, design(target="sex", classes=["F", "M"]).selection)
    assert "age" in applicable(cohort, LISTED, LISTED).continuous


def test_a_scanner_that_determines_the_diagnosis_is_never_dropped(samples):
    samples["station_name"] = samples["diagnosis"].map({"CN": "MR1", "AD": "MR2"})
    with pytest.raises(InputError, match="station_name"):
        assign(samples, design(), LISTED, 1, 1)


def test_include_and_patients_per_class_narrow_the_cohort(samples):
    include = {"manufacturer": ["ge"], "age": {"min": 60, "max": 80}}
    cohort = select(samples, design(include=include, patients_per_class=25).selection)
    assert cohort.rows.groupby("diagnosis")["patient_id"].nunique().tolist() == [25, 25]
    assert set(cohort.rows["manufacturer"]) == {"GE"}
    assert cohort.rows["age"].between(60, 80).all()
    assert len(cohort.rows) + sum(cohort.left_out.values()) == len(samples)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"diagnosis": "CN"}, {}, "one class only"),
        ({}, {"classes": ["CN", "MCI"]}, "No usable sample has 'MCI'"),
        ({}, {"target": "diagnoses"}, "Did you mean 'diagnosis'"),
        ({}, {"match": Covariates(continuous=["weight"])}, "no column 'weight'"),
        ({"left_out": "not converted"}, {}, "3600 not converted"),
        ({}, {"patients_per_class": 11}, "too few training patients"),
        ({}, {"patients_per_class": 600}, "fewer than 600 usable patients in AD"),
    ],
)
def test_an_experiment_that_cannot_run_says_why(samples, change, options, message):
    with pytest.raises(InputError, match=message):
        assign(samples.assign(**change), design(**options), LISTED, 1, 1)


def test_a_match_that_leaves_too_few_names_the_costly_covariate(samples):
    overlapping = samples["patient_id"] < "p0015"
    samples["coil"] = samples["diagnosis"].mask(overlapping, "shared")
    listed = Covariates(categorical=["coil", "sex"])
    with pytest.raises(InputError, match=r"After matching, too few .* out 'coil'"):
        assign(samples, design(match=listed), listed, 1, 1)
