"""Snakemake reruns a stage only when its number in `config/revisions.py` rises.

If one of these fails, a stage gives a new output. Raise its number, so that users' results are made
again, and record both here. The tolerances allow for rounding on other processors.
"""

import numpy as np
import pytest

from evenscan import tables
from evenscan.config import revisions
from evenscan.config.models import Model
from evenscan.learning.training import train_member
from evenscan.storage import digest


@pytest.fixture
def results(undisturbed):
    return undisturbed / "results"


def test_conversion(results):
    series = tables.SERIES.read(results / "series.parquet").dropna(subset="array")
    mean = np.mean([np.load(results / array) for array in series["array"]], axis=0, dtype=float)
    probe = (mean * np.random.default_rng(0).normal(size=mean.shape)).sum()
    covariates = series.select_dtypes("number").mean().abs().pipe(np.log1p).sum()
    found = (revisions.CONVERSION, len(series), probe, covariates)
    assert found == pytest.approx((3, 609, -34.5285, 62.2127), abs=0.002)


def test_labelling(results):
    columns = ["series_id", "identity", "diagnosis", "left_out", "protocol", "sex", "procedure"]
    samples = tables.SAMPLES.read(results / "samples.parquet", [*columns, "age"])
    assert (revisions.LABELLING, digest(samples.round(2).to_csv())) == (
        3,
        "a19dfa7f6840d91ffce6cbc0",
    )


def test_matching(results):
    rows = tables.ASSIGNMENTS.read(results / "experiments/main/assignments/fold-1_member-1.parquet")
    tested = digest(rows.query("role == 'test'")["sample_id"].tolist())
    trained = (rows["role"] == "train").sum()
    assert (revisions.MATCHING, tested) == (2, "fc816af0e0e747549907243c")
    assert trained == pytest.approx(192, abs=6)


def test_training(results, tmp_path):
    rows = tables.SAMPLES.read(results / "samples.parquet").query("left_out.isna()")[:32]
    rows = rows.assign(
        array=f"{results}/" + rows["array"], label=rows["sex"], role="train", draws=1
    )
    model = Model(depth=10, width=4, epochs=2)
    history = train_member(rows, ["F", "M"], model, 0, tmp_path, tmp_path / "weights.safetensors")
    assert (revisions.TRAINING, *history["loss"]) == pytest.approx((2, 0.4373, 0.1882), abs=0.003)


def test_evaluation(undisturbed):
    alone = undisturbed.metrics().query("predictor == 'covariates' and subgroup == 'all'")
    found = (revisions.EVALUATION, alone["value"].mean(), alone["low"].mean())
    assert found == pytest.approx((2, 0.4834, 0.2096), abs=0.002)
