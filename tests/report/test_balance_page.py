import html
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.axes import Axes

from evenscan.matching import balance
from evenscan.matching.evidence import read_stages
from evenscan.report import privacy
from evenscan.report.balance import Section, section, write_page
from evenscan.report.balance_figures import distributions

HOSTILE = "<script>$\\x$&"


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame({
        "group": ["CN", "AD"] * 300,
        "person": [f"MRN{number // 2 * 2 + number % 2}x" for number in range(600)],
        "site": rng.choice(["north", "south"], 600),
        "age": rng.uniform(60, 104, 600),
    })  # fmt: skip


def page_of(table, matched, *design):
    evidence = balance(table, matched, *design, patient="person", trees=False)
    return section(table, matched, *design, patient="person", evidence=evidence)


def words(page):
    return [html.unescape(text).strip() for text in re.findall(r">([^<]+)<", page)]


def test_users_text_stays_text_in_tables_and_figures(table, tmp_path):
    table = table.replace({"north": HOSTILE, "AD": "_" + HOSTILE, "south": "南\x07"})
    table = table.rename(columns={"age": HOSTILE})
    body = page_of(table, table, "group", ["site"], [HOSTILE])
    write_page(path := tmp_path / "page.html", [Section(HOSTILE, body, [HOSTILE])], title=HOSTILE)
    page = path.read_text(encoding="utf-8")
    assert "<script" not in page
    assert not re.search(r'(src|href)="(?!#|data:)|url\((?!#)', page)
    figures = re.findall(r"<svg.*?</svg>", page, re.DOTALL)
    assert len(figures) == 3
    assert all(HOSTILE in "".join(ElementTree.fromstring(svg).itertext()) for svg in figures)
    assert "_" + HOSTILE in words(figures[1])


def test_rare_names_dates_identifiers_and_great_ages_are_absent(table):
    table.loc[:59, ["site", "person"]] = [["Rareville", f"MRN{n % 10}x"] for n in range(60)]
    table["visit"] = ["2019-03-04", "2019-03-04", "4 Mar 2021", "4 Mar 2021"] * 150
    table["seen"] = 20190304 + np.arange(600) % 20
    page = page_of(table, table, "group", ["site", "visit", "person"], ["age", "seen"])
    shown = " ".join(words(page))
    assert "site: north" in shown and "<11" in shown
    assert not re.search("Rareville|2019|2021|MRN", shown)
    curves = re.search(r'<svg class="distributions".*?</svg>', page, re.DOTALL)[0]
    assert 70 < max(float(word) for word in words(curves) if word.isdigit()) <= 89


def test_a_class_of_ten_patients_has_no_name_count_or_figure(table):
    table.loc[:69, ["group", "person"]] = [["Pick", f"P{n % 10}"] for n in range(70)]
    page = page_of(table, table, "group", ["site"], ["age"])
    assert "<svg" not in page and "Pick" not in page
    assert words(page).count("<11") == 6 and "70" not in words(page)


def test_empty_and_constant_covariates_can_be_drawn(table):
    table = table.assign(gap=np.nan, flat=1.5, blank=None)
    shown = words(section(table, table, "group", ["blank"], ["gap", "flat"]))
    assert "blank: missing" in shown and "1.5" in shown


def test_a_lone_small_cell_cannot_be_worked_out_from_the_others():
    assert privacy.hidden(np.array([50, 3, 20, 0])).tolist() == [False, True, True, True]
    assert privacy.hidden(np.array([50, 11, 0])).tolist() == [False, False, True]


def test_equal_distributions_are_drawn_alike_whatever_their_numbers_of_patients(table, monkeypatch):
    table["age"] = np.where(table.index % 6 < 2, 60.0, 70.0)
    table.loc[table["group"] == "AD", "person"] = [f"case {n // 3}" for n in range(300)]
    curves, plot = [], Axes.plot
    monkeypatch.setattr(Axes, "plot", lambda axes, *xy, **_: curves.append(xy) or plot(axes, *xy))
    stages = read_stages(table, table, "group", [], ["age"], "person")
    distributions(stages, ["AD", "CN"])
    assert len(curves[0][0]) > 5
    np.testing.assert_array_equal(curves[0], curves[1])


def test_a_patient_with_many_rows_does_not_show_at_the_end_of_a_curve():
    patients = np.r_[np.arange(100), np.full(100, 100)]
    points, _ = privacy.public_quantiles("weight", patients.astype(float), patients, 50)
    assert 10 <= points.min() < points.max() <= 90


@pytest.mark.parametrize("name", ["age", "header_age", "AgeAtScan", "PatientAge", "AGE (years)"])
def test_ages_are_known_by_name(name):
    assert privacy.public_names(name, ["89.5", "93"], np.array([20, 20])) == ["89.5", "other"]
    assert not privacy.is_age("head_coverage")
