"""Simulated test sets whose true adjusted AUROC is known, for the benchmarks and the tests."""

import numpy as np
import pandas as pd
from scipy.special import expit

from evenscan.evaluation.bootstrap import Resamples
from evenscan.evaluation.figures import Figures, Row
from evenscan.evaluation.shortcut import explained_score
from evenscan.evaluation.terms import Terms
from evenscan.evaluation.units import LEVELS, Files, Units
from evenscan.evaluation.weighting import weigh
from evenscan.synthetic.covariates import draw

ROLES = {"label": "label", "reference": 0, "score": "score", "patient": "patient"}
CLINIC = {
    **ROLES,
    "session": "session",
    "fold": "fold",
    "categorical": ["scanner", "protocol"],
    "continuous": ["age"],
}
SIGNAL = 0.8
SCANNER_USE = np.array([[0.40, 0.30, 0.20, 0.10], [0.15, 0.20, 0.30, 0.35]])
PROTOCOL_USE = np.array([[0.55, 0.30, 0.15], [0.30, 0.30, 0.40]])
# Each fold's model has its own offset and scale, and leans on the covariates by its own amount.
OFFSETS = np.array([0.0, 0.8, -0.6, 0.3, -1.0])
SCALES = np.array([1.0, 1.3, 0.8, 1.1, 0.7])
LEANINGS = np.array([1.0, 0.8, 1.2, 0.9, 1.1])


def clinic(patients: int, signal: float, folds: int = 1, seed: int | list[int] = 0) -> pd.DataFrame:
    """Return files whose score and label both depend on age, scanner and protocol.

    Cases are 14 years older and return more often. Some were controls at their first visit.
    Noise is shared within a patient and a session, and `signal` is what the disease adds.
    """
    rng = np.random.default_rng(seed)
    ill = rng.random(patients) < 0.4
    visits = 1 + rng.poisson(0.4 + 0.3 * ill)
    person = np.repeat(np.arange(patients), visits)
    visit = np.arange(len(person)) - (visits.cumsum() - visits)[person]
    converts = ill & (visits > 1) & (rng.random(patients) < 0.15)
    label = (ill[person] & ~(converts[person] & (visit == 0))).astype(int)
    age = rng.normal(56 + 14 * ill, 13 - 3 * ill)[person] + 1.5 * visit
    home = draw(rng, SCANNER_USE[ill.astype(int)])[person]
    scanner = np.where(rng.random(len(person)) < 0.7, home, draw(rng, SCANNER_USE[label]))
    noise = rng.normal(0, 0.8, patients)[person] + rng.normal(0, 0.4, len(person))

    session = np.repeat(np.arange(len(person)), 1 + rng.poisson(1.0, len(person)))
    protocol = draw(rng, PROTOCOL_USE[label[session]])
    atrophy = 2.5 * expit((age - 65) / 8) + 0.02 * (age - 65)
    shortcut = (atrophy + 0.35 * scanner)[session] + 0.4 * protocol
    fold = (rng.permutation(patients) % folds)[person][session]
    seen = (signal * label + noise)[session] + rng.normal(0, 0.5, len(session))
    return pd.DataFrame({
        "patient": person[session],
        "session": session,
        "fold": fold,
        "label": label[session],
        "age": age[session],
        "scanner": scanner[session],
        "protocol": protocol,
        "score": OFFSETS[fold] + SCALES[fold] * (LEANINGS[fold] * (shortcut - 2) + seen),
    })  # fmt: skip


def adjusted_aurocs(table: pd.DataFrame, replicates: int = 400) -> dict[str, Row]:
    """Return a clinic's adjusted AUROC at each level as `evaluate` does, without all the rest."""
    table = table.assign(identity=table["patient"], sample=table.index)
    covariates = {name: table[name].to_numpy() for name in ("scanner", "protocol", "age")}
    files, score = Files.of(table, covariates), table["score"].to_numpy()
    terms = Terms.of(files, explained_score(files, score[files.row], files.parts(0), seed=0).score)
    resamples, found = Resamples.draw(table["patient"].nunique(), replicates), {}
    for level in LEVELS:
        weighting = weigh(units := Units(files, level), terms)
        figures = Figures(units, weighting.weights, resamples, weighting.reason)
        found[level] = figures.auroc("adjusted_auroc", units.score(score, "logits"))
    return found


def true_aurocs(signal: float, folds: int, patients: int = 1_000_000) -> dict[str, float]:
    """Return each level's adjusted AUROC in a clinic so large that it needs no interval."""
    found = adjusted_aurocs(clinic(patients, signal, folds, seed=2**31), replicates=2)
    return {level: row["value"] for level, row in found.items()}


def estimates(patients: int, signal: float, folds: int, replicates: int) -> pd.DataFrame:
    """Return the adjusted AUROC at each level, in each of `replicates` simulated clinics."""
    rows = []
    for replicate in range(replicates):
        table = clinic(patients, signal, folds, seed=[patients, int(signal > 0), folds, replicate])
        rows += [{"level": level, **row} for level, row in adjusted_aurocs(table).items()]
    return pd.DataFrame(rows)


def product_clinic(patients: int, seed: int = 0) -> tuple[pd.DataFrame, dict]:
    """Return patients whose score is only the product of two covariates, and `evaluate`'s options.

    That product drives the label, though each factor alone says next to nothing. Age and scanner
    differ more between the classes, so that they take the model's one fixed product.
    """
    rng = np.random.default_rng(seed)
    measures = [f"x{number}" for number in range(16)]
    table = pd.DataFrame(rng.normal(size=(patients, len(measures))), columns=measures)
    table["age"], table["scanner"] = rng.normal(65, 10, patients), rng.integers(3, size=patients)
    table["score"] = table["x0"] * table["x1"]
    usual = 0.06 * (table["age"] - 65) + 0.5 * (table["scanner"] - 1)
    risk = table["score"] + 0.1 * (table["x0"] + table["x1"]) + usual
    table["label"] = (rng.random(patients) < expit(risk)).astype(int)
    options = {**ROLES, "categorical": ["scanner"], "continuous": ["age", *measures]}
    return table.reset_index(names="patient"), options
