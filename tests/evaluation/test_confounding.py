"""Scores with a known truth. `benchmarks.evaluation_coverage` runs these at full size."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks import evaluation_truth as truth
from benchmarks.evaluation import HOSPITAL, without_signal
from benchmarks.evaluation_shortcuts import evaluated, patterned_clinic
from evenscan import evaluate
from evenscan.evaluation import check_overlap, compare
from evenscan.synthetic.covariates import hospital_table

FAST = {"subgroups": (), "replicates": 200}


def by_level(result, metric="adjusted_auroc"):
    return result.metrics.query("predictor == 'model' and metric == @metric").set_index("level")


def test_the_simulations_shortcut_gives_what_evaluate_gives():
    table = truth.clinic(300, truth.SIGNAL, folds=5)
    named = table.assign(patient=table["patient"] + 1000)  # identifiers sort as text
    public = by_level(evaluate(named, **truth.CLINIC, subgroups=(), replicates=400))
    quick = pd.DataFrame(truth.adjusted_aurocs(table)).T
    columns = ["value", "low", "high"]
    np.testing.assert_allclose(quick[columns].astype(float), public[columns], atol=1e-3)


def test_intervals_cover_the_truth_and_estimates_are_unbiased_over_the_cells():
    cells = []
    for signal, folds in product((0, truth.SIGNAL), (1, 5)):
        truths = truth.true_aurocs(signal, folds, patients=40_000)
        for patients, replicates in ((300, 30), (2000, 4)):
            found = truth.estimates(patients, signal, folds, replicates)
            cells.append(found.assign(truth=found["level"].map(truths)))
    found = pd.concat(cells)
    assert found["truth"].between(found["low"], found["high"]).mean() >= 0.92
    assert abs((found["value"] - found["truth"]).mean()) <= 0.01
    assert (found["high"] - found["low"]).mean() < 0.25


def test_the_adjusted_auroc_is_the_same_age_value_where_that_has_a_formula():
    rng = np.random.default_rng(0)
    age = rng.normal(size=20_000)
    label = (rng.random(len(age)) < expit(1.5 * age)).astype(int)
    table = pd.DataFrame({"age": age, "label": label, "score": label + rng.normal(size=len(age))})
    result = evaluate(table.reset_index(names="patient"), **truth.ROLES, continuous="age", **FAST)
    assert result.headline["value"] == pytest.approx(0.7602, abs=0.012)  # Φ(1 / √2)


def test_a_score_made_of_the_hospitals_covariates_ends_at_chance():
    table = without_signal(hospital_table(100_000), 4000).drop(columns="files")
    result = evaluate(table, score="covariates", **HOSPITAL, **FAST)
    assert (by_level(result, "raw_auroc")["value"] > 0.8).all()
    assert by_level(result)["value"].between(0.475, 0.525).all()
    assert result.figure("raw_auroc", predictor="covariates")["value"] > 0.8


@pytest.mark.parametrize("counted", ["patient", "session"])
def test_a_score_that_reflects_only_the_number_of_files_ends_at_chance(counted):
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=1500)
    patient = np.repeat(np.arange(len(label)), 1 + rng.poisson(0.5 + label))
    session = np.repeat(np.arange(len(patient)), 1 + rng.poisson(1 + 2 * label[patient]))
    table = pd.DataFrame({"patient": patient[session], "session": session})
    table["label"] = label[table["patient"]]
    table["score"] = table.groupby(counted)["label"].transform("size")
    result = evaluate(table, **truth.ROLES, session="session", **FAST)
    assert (by_level(result, "raw_auroc")["value"] > 0.75).all()
    assert by_level(result)["value"].between(0.475, 0.525).all()


def test_a_score_that_is_a_product_of_two_weak_covariates_ends_at_chance():
    def headlines(patients, replicates):
        clinics = [truth.product_clinic(patients, seed) for seed in range(replicates)]
        results = [evaluate(table, **options, **FAST) for table, options in clinics]
        assert all(result.figure("raw_auroc")["value"] > 0.6 for result in results)
        return pd.DataFrame([result.headline for result in results])

    assert headlines(2000, 3)["value"].mean() == pytest.approx(0.5, abs=0.01)
    assert headlines(300, 10).eval("low <= 0.5 <= high").mean() >= 0.9


def test_a_shortcut_through_three_covariates_at_once_is_found_by_the_trees():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3000, 3)), columns=list("abc"))
    corner = (table > -0.2).all(axis=1)
    table["label"] = (rng.random(len(table)) < expit(3 * corner - 1.5)).astype(int)
    table["score"] = 3 * corner + rng.normal(size=len(table))
    result = evaluate(
        table.reset_index(names="patient"), **truth.ROLES, continuous=[*"abc"], **FAST
    )
    assert result.figure("raw_auroc")["value"] > 0.7
    assert result.headline["value"] == pytest.approx(0.5, abs=0.025)


@pytest.mark.parametrize(
    ("pattern", "named"),
    [
        ("scanner by protocol", "scanner and protocol"),
        ("exact repetition time", "repetition_time"),
        ("rounding habit", "weight"),
        ("parity of three categories", "sex and field and contrast"),
        ("product of three measures", "x and y and z"),
    ],
)
def test_a_pattern_that_no_covariate_shows_alone_ends_at_chance_and_is_named(pattern, named):
    result = evaluated(patterned_clinic(pattern, 3000, seed=100))
    assert result.figure("raw_auroc")["value"] > 0.6
    assert result.headline["value"] == pytest.approx(0.5, abs=0.025)
    assert f"pattern in {named}," in result.headline["warning"]


def test_undoing_a_pattern_leaves_the_diseases_signal():
    table = patterned_clinic("scanner by protocol", 1500, seed=100, signal=1)
    told = evaluate(table, **truth.ROLES, continuous="effect", **FAST).headline["value"]
    assert told > 0.7
    assert evaluated(table).headline["value"] == pytest.approx(told, abs=0.015)


def test_ordinary_confounding_raises_no_warning_of_a_pattern():
    result = evaluate(truth.clinic(2000, truth.SIGNAL), **truth.CLINIC, **FAST)
    assert pd.isna(result.headline["warning"])


@pytest.fixture
def apart():
    rng = np.random.default_rng(0)
    label = np.arange(400) % 2
    columns = {"label": label, "score": label + rng.normal(size=400)}
    columns |= {"height": rng.normal(size=400), "site": np.where(label, "north", "south")}
    columns |= {"age": 30 + 30 * (label + rng.random(400)), "ward": np.arange(400) % 150}
    return pd.DataFrame(columns).reset_index(names="patient")


@pytest.mark.parametrize(
    ("covariates", "at_fault"),
    [
        ({"continuous": ["height", "age"]}, "age"),
        ({"continuous": ["height"], "categorical": ["site"]}, "site"),
        ({"categorical": ["ward"]}, "ward"),
    ],
)
def test_classes_that_do_not_overlap_get_a_reason_and_no_number(apart, covariates, at_fault):
    result = evaluate(apart, **truth.ROLES, **covariates, **FAST)
    adjusted = result.metrics[result.metrics["metric"].str.startswith("adjusted")]
    assert adjusted[["value", "low", "high"]].isna().all(axis=None)
    assert adjusted["warning"].str.contains(f"overlap, mostly because of {at_fault}(?:;|$)").all()
    assert "more folds" in result.headline["warning"]
    assert not result.metrics["warning"].str.contains("north|south").any()
    assert not result.guard["passed"].any()
    assert result.figure("raw_auroc")["value"] > 0.7
    assert np.isnan(compare(result, result)["value"]).tolist() == [True, False]

    early = check_overlap(apart, label="label", reference=0, patient="patient", **covariates)
    assert (early.passed, early.at_fault) == (False, [at_fault])
    assert at_fault in str(early)


@pytest.mark.parametrize(("shared", "says"), [(3, "under 5 effective"), (12, "under 20 effective")])
def test_few_patients_in_the_overlap_withhold_or_warn(apart, shared, says):
    apart.loc[: 2 * shared - 1, "site"] = "middle"
    headline = evaluate(apart, **truth.ROLES, categorical=["site"], **FAST).headline
    assert says in headline["warning"]
    assert np.isnan(headline["value"]) == (shared < 5)
    assert shared / 2 < headline["effective_patients"] < shared + 0.1
    early = check_overlap(apart, label="label", reference=0, patient="patient", categorical="site")
    assert early.passed == (shared >= 5)


def test_the_screen_names_the_confounders_that_were_not_listed_and_no_others():
    table, rng = truth.clinic(2000, truth.SIGNAL), np.random.default_rng(0)
    noise = rng.normal(size=(5, table["patient"].max() + 1))[:, table["patient"]]
    table["contrast_agent"] = np.where(noise[0] + 0.8 * table["label"] > 0.5, "yes", "no")
    table["sharpness"] = noise[1] - 0.7 * table["label"]
    table["label_only"] = noise[2] + table["label"]
    table["score_only"] = noise[3]
    table["like_age"] = table["age"] + 5 * noise[4]
    table["score"] += (table["contrast_agent"] == "yes") - 0.5 * table["sharpness"] + noise[3]
    result = evaluate(table, **truth.CLINIC, **FAST)
    assert sorted(result.suspects) == ["contrast_agent", "sharpness"]
    assert len(result.screen) == 5
    assert "sharpness" in result.headline["warning"]


def test_the_screen_names_a_column_that_is_the_label_in_disguise(apart):
    assert set(evaluate(apart, **truth.ROLES, **FAST).suspects) >= {"site"}


def test_the_screen_passes_over_a_models_other_outputs(apart):
    names = ["session_probability_1", "Logits", "p_1", "p_tau", "prednisone", "quality_score"]
    table = apart.assign(**dict.fromkeys(names, apart["score"]))
    result = evaluate(table, **truth.ROLES, **FAST)
    assert set(result.screen["covariate"]) & set(names) == set(names[3:])
    assert f"not screened: {', '.join(names[:3])}." in " ".join(result.notes)


def test_a_paired_interval_sees_a_gain_that_separate_intervals_hide():
    weak, strong = (truth.clinic(600, signal) for signal in (0.8, 0.95))
    first, second = (evaluate(table, **truth.CLINIC, **FAST) for table in (strong, weak))
    difference = compare(first, second).set_index("metric").loc["adjusted_auroc_difference"]
    assert difference["value"] == pytest.approx(first.headline["value"] - second.headline["value"])
    assert first.headline["low"] < second.headline["value"]
    assert 0 < difference["low"] < difference["value"] < difference["high"]

    strangers = evaluate(weak.assign(patient=weak["patient"] + 600), **truth.CLINIC, **FAST)
    assert compare(first, strangers)["warning"].str.contains("share no test patients").all()
