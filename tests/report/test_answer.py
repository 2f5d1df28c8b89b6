import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from evenscan import tables
from evenscan.evaluation.result import PATTERN, Evaluation
from evenscan.report import headline

MAIN = {"classes": ["CN", "AD"], "members": 1, "split": {"test": 0.5}}


def test_the_first_screen_gives_the_headline_and_what_the_covariates_explain(studied):
    adjusted, raw = studied.figure("adjusted_auroc"), studied.figure("raw_auroc")
    screen = studied.first_screen
    assert screen.startswith("Made-up data. Do the scans tell AD from CN? Yes,")
    assert f"{adjusted.value:.2f}, with a 95% interval of {adjusted.low:.2f} to" in screen
    assert raw.value > adjusted.value
    assert f"explain about {(raw.value - adjusted.value) / (raw.value - 0.5):.0%} of" in screen
    assert "no disease signal" not in studied.page.lower()


def test_a_score_made_of_age_is_reported_as_no_disease_signal(report_of, patients):
    report = report_of(patients(), {"main": MAIN}, effect=0)
    assert report.figure("raw_auroc").low > 0.6
    assert "No disease signal was found." in report.first_screen


def test_another_target_is_not_called_a_disease(report_of, patients):
    study = MAIN | {"target": "sex", "classes": ["F", "M"], "split": {"folds": 2}}
    report = report_of(patients(), {"first": study}, effect=0)
    assert "No signal of sex was found." in report.first_screen
    assert "disease" not in report.page.lower()
    assert "in 2 folds" in report.words(report.section("Methods"))


def test_a_withheld_headline_gives_its_reason_and_no_number(report_of, patients):
    table = patients()
    table["station_name"] = table["diagnosis"].map({"CN": "north", "AD": "south"})
    report = report_of(table, {"main": MAIN | {"match": []}})
    assert "Adjusted AUROC withheld" in report.first_screen
    assert "mostly because of station_name" in report.first_screen
    assert "signal was found" not in report.first_screen
    assert "a training set are not balanced" in report.first_screen
    assert "did not allow an adjusted AUROC" in report.words(report.section("Methods"))
    assert all("withheld: the classes do" in x for x in headline.lines(report.metrics, "main"))


def test_an_unlisted_confounder_and_a_failed_cross_check_reach_the_first_screen(
    report_of, patients
):
    def flip_one():
        checks = tables.CROSS_CHECK.read(path := Path("results/cross_check.parquet"))
        tables.CROSS_CHECK.write(checks.assign(correlation=[0.6, *np.ones(19)]), path)

    covariates = {"demographic": {"categorical": ["sex", "institution"]}}
    report = report_of(patients(), {"main": MAIN}, 0, flip_one, covariates=covariates)
    assert "Better than chance, but that may be the work of age." in report.first_screen
    assert "neither matched nor adjusted for: institution" in report.first_screen
    assert "convert 1 of 20 cross-checked series differently" in report.first_screen


def test_a_pattern_that_may_be_left_in_the_headline_takes_away_the_plain_yes(report_of, patients):
    def warn():
        evaluation = Evaluation.read(folder := Path("results/experiments/main/evaluation"))
        evaluation.metrics.loc[evaluation.headline.name, "warning"] = f"{PATTERN} in age and sex"
        evaluation.write(folder)

    screen = report_of(patients(), {"main": MAIN}, 2, warn).first_screen
    assert "may be the work of a pattern in the covariates." in screen
    assert "intricate pattern in age and sex" in screen


def test_a_run_in_which_nothing_could_train_still_has_a_report(report_of, patients):
    report = report_of(patients(), {"only": {"target": "manufacturer"}})
    assert "There is no answer" in report.first_screen
    assert "one class only" in report.first_screen
    assert report.metrics.empty
    assert "could not run" in headline.lines(report.metrics, "only")[0]


def test_the_methods_paragraph_has_this_runs_numbers(studied):
    methods, adjusted = studied.words(studied.section("Methods")), studied.figure("adjusted_auroc")
    assert "1,200 volumes of 600 patients, classed by diagnosis (300 CN, 300 AD)" in methods
    assert "matched across classes on sex, station_name and age" in methods
    assert f"Among {adjusted.patients:.0f} test patients" in methods
    assert f"was {adjusted.value:.2f} ({adjusted.low:.2f} to {adjusted.high:.2f})" in methods


def test_the_terminal_lines_give_each_level(studied):
    lines = headline.lines(pd.read_csv(studied.folder / "metrics.csv"), "arms.none")
    for line, level in zip(lines, ["file", "session", "patient"], strict=True):
        row = studied.figure("adjusted_auroc", "arms.none", level)
        assert level in line
        assert re.findall(r"\d\.\d+", line) == [f"{x:.2f}" for x in (row.value, row.low, row.high)]


def test_the_terminal_lines_need_no_matplotlib():
    code = "import sys, evenscan.report.headline; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
