"""The adjusted AUROC where an intricate pattern of covariates drives both score and label.

The scores have no disease signal, so the truth is 0.5 throughout.
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.evaluation_truth import ROLES
from evenscan import evaluate
from evenscan.evaluation import Evaluation

Pattern = Callable[[pd.DataFrame, Callable[[int], np.ndarray]], pd.Series]
CATEGORICAL = {"sex": 2, "field": 2, "contrast": 2, "scanner": 12, "protocol": 10}
MEASURES = ["x", "y", "z", *(f"idle{number}" for number in range(7))]
CONTINUOUS = [*MEASURES, "weight", "repetition_time", "day"]

# Each takes the table, and a function that draws as many random effects as it is asked for.
PATTERNS: dict[str, Pattern] = {
    "parity of three measures": lambda t, _: np.sign(t.x * t.y * t.z),
    "the same, off centre": lambda t, _: np.sign((t.x - 0.3) * (t.y + 0.2) * (t.z - 0.4)),
    "parity of three categories": lambda t, _: (t.sex + t.field + t.contrast) % 2,
    "product of three measures": lambda t, _: t.x * t.y * t.z,
    "ring": lambda t, _: np.hypot(t.x, t.y).between(0.9, 1.4),
    "chequerboard": lambda t, _: np.sign(np.sin(2.5 * t.x) * np.sin(2.5 * t.y)),
    "rounding habit": lambda t, _: t.weight % 5 == 0,
    "exact repetition time": lambda t, draw: draw(60)[pd.factorize(t.repetition_time)[0]],
    "scanner by protocol": lambda t, draw: draw(120)[10 * t.scanner + t.protocol],
    "scanner by sex by field": lambda t, draw: draw(48)[4 * t.scanner + 2 * t.sex + t.field],
    "a slope for each scanner": lambda t, draw: draw(12)[t.scanner] * t.x,
    "an upgrade of each scanner": lambda t, draw: (
        draw(12)[t.scanner] * np.sign(t.day - 1800 - 600 * draw(12)[t.scanner])
    ),
    "seasons over ten years": lambda t, _: np.sin(2 * np.pi * t.day / 365),
    "a small neural network": lambda t, draw: (
        np.tanh(t[[*MEASURES[:5], "sex"]] @ draw(36).reshape(6, 6) + draw(6)) @ draw(6)
    ),
}


def patterned_clinic(pattern: str, patients: int, seed: int, signal: float = 0) -> pd.DataFrame:
    """Return a row per patient, with 18 covariates of which the pattern uses a few."""
    rng = np.random.default_rng([patients, seed])
    table = pd.DataFrame({name: rng.integers(n, size=patients) for name, n in CATEGORICAL.items()})
    table[MEASURES] = rng.normal(size=(patients, len(MEASURES)))
    step = np.where(rng.random(patients) < 0.4, 5, 0.125)
    table["weight"] = (rng.normal(75, 14, patients) / step).round() * step
    table["repetition_time"] = rng.choice(rng.uniform(400, 3000, 60).round(), patients)
    table["day"] = rng.integers(3650, size=patients)
    effect = np.asarray(PATTERNS[pattern](table, lambda n: rng.normal(size=n)), float)
    effect = (effect - effect.mean()) / effect.std()
    table["effect"], table["label"] = effect, (rng.random(patients) < expit(effect)).astype(int)
    table["score"] = effect + signal * table["label"] + rng.normal(0, 0.7, patients)
    return table.reset_index(names="patient")


def evaluated(table: pd.DataFrame) -> Evaluation:
    covariates = {"categorical": list(CATEGORICAL), "continuous": CONTINUOUS}
    return evaluate(
        table.drop(columns="effect"), **ROLES, **covariates, subgroups=(), replicates=200
    )


def figures(table: pd.DataFrame) -> dict[str, float]:
    result = evaluated(table)
    low, value, high = result.headline[["low", "value", "high"]]
    raw = result.figure("raw_auroc")["value"]
    covered = low <= 0.5 <= high
    return {"raw": raw, "adjusted": value, "covered": covered, "warned": result.patterned}


if __name__ == "__main__":
    replicates = int(sys.argv[1]) if sys.argv[1:] else 10
    cells = {
        (pattern, patients): pd.DataFrame(
            [figures(patterned_clinic(pattern, patients, seed)) for seed in range(replicates)]
        ).mean()
        for pattern in PATTERNS
        for patients in (300, 2000)
    }
    print(f"Means of {replicates} test sets. The adjusted AUROC should be 0.5.")
    print(pd.DataFrame(cells).T.unstack().loc[list(PATTERNS)].round(3).to_string())
