"""Overlap weights (Li, Morgan and Zaslavsky, 2018), and the guard against poor overlap."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from evenscan.evaluation.arrays import Flags, Floats, gram, product, weighted_sum
from evenscan.evaluation.terms import EXPLAINED, FOLD, PRODUCT, Terms
from evenscan.evaluation.units import Units

PENALTY = 1e-3  # C = 1000: only a nearly unpenalised fit balances the means
LARGEST_SMD = 0.1
FEWEST_PATIENTS = 5
BEYOND_CHANCE = 18.4  # χ² on two degrees of freedom, at p = 0.0001
REMEDIES = "test more patients (with more folds), merge rare levels or leave a covariate out"


@dataclass(frozen=True)
class Weighting:
    """The units' weights, and the guard's verdict on them."""

    terms: Terms
    weights: Floats
    effective: float  # patients in the smaller class
    before: Floats  # each term's absolute standardised mean difference
    after: Floats
    problem: str  # why the weights must not be used; empty if they may
    at_fault: list[str]

    @property
    def reason(self) -> str:
        blame = f", mostly because of {', '.join(self.at_fault)}" if self.at_fault else ""
        return self.problem + blame

    def by_covariate(self) -> dict[str, list[str] | list[float]]:
        """Return each covariate's largest standardised difference, before and after weighting."""
        names = list(dict.fromkeys(self.terms.source[1:].tolist()))
        return {
            "covariate": names,
            "before": [self.before[self.terms.source == name].max() for name in names],
            "after": [self.after[self.terms.source == name].max() for name in names],
        }


def weigh(units: Units, file_terms: Terms) -> Weighting:
    """Weight cases by 1 − e and controls by e, where e is the propensity to be a case."""
    terms, case = file_terms.averaged(units), units.case
    _, log_odds = fit_logistic(terms.values, case)
    weights = expit(np.where(case, -log_odds, log_odds)).clip(1e-20)
    effective = min(units.effective(weights))

    difference, deviation = _contrast(terms.values, case, np.ones(len(units)))
    remaining, weighted_deviation = _contrast(terms.values, case, weights)
    # Where the classes only touch, a small gap between them is large for those who have weight.
    # The floor spares a term that only weightless outliers have.
    after = remaining / weighted_deviation.clip(deviation / 10, deviation)

    problem, at_fault = "", []
    if min(len(np.unique(units.identity[side])) for side in (case, ~case)) < FEWEST_PATIENTS:
        problem = f"a class has under {FEWEST_PATIENTS} patients"
    else:
        if log_odds[case].min() > log_odds[~case].max() + 1e-3:
            problem = "the classes do not overlap"
        elif effective < FEWEST_PATIENTS:
            problem = f"poor overlap leaves a class under {FEWEST_PATIENTS} effective patients"
        elif after.max() > LARGEST_SMD:
            problem = f"poor overlap leaves a standardised difference over {LARGEST_SMD}"
        at_fault = _most_telling(terms, case) if problem else []
    return Weighting(terms, weights, effective, difference / deviation, after, problem, at_fault)


def follows_explained(weighting: Weighting, case: Flags) -> bool:
    """Tell whether the explained score says more about who is a case than the other terms do."""
    terms = weighting.terms
    _, log_odds = fit_logistic(terms.values[:, terms.source != EXPLAINED], case)
    without = log_expit(np.where(case, log_odds, -log_odds)).sum()
    return bool(2 * (np.log1p(-weighting.weights).sum() - without) > BEYOND_CHANCE)


def fit_logistic(values: Floats, case: Flags) -> tuple[Floats, Floats]:
    """Return the slopes and fitted log-odds, by Newton's method. Column 0 is the intercept."""
    penalty = np.append(1e-12, np.full(values.shape[1] - 1, PENALTY))
    sign = np.where(case, 1.0, -1.0)

    def loss(coefficients: Floats, log_odds: Floats) -> float:
        return float(penalty @ coefficients**2 / 2 - log_expit(sign * log_odds).sum())

    coefficients, log_odds = np.zeros(values.shape[1]), np.zeros(len(case))
    for _ in range(100):
        miss = expit(-sign * log_odds).clip(1e-20)
        gradient = weighted_sum(values, sign * miss) - penalty * coefficients
        if np.abs(gradient).max() < 1e-5 * miss.sum():  # about half the largest remaining SMD
            break
        curvature = gram(values, (miss * (1 - miss)).clip(1e-12))
        damping = 1e-6 * curvature.diagonal()  # outweighs rounding where terms are collinear
        step = np.linalg.solve(curvature + np.diag(penalty + damping), gradient)
        change = product(values, step)
        size, least = 0.0, loss(coefficients, log_odds)
        for trial in 2.0 ** np.arange(1, -30, -1):  # a double step speeds up separated levels
            if (tried := loss(coefficients + trial * step, log_odds + trial * change)) < least:
                size, least = trial, tried
            elif size:
                break
        if not size:
            break
        coefficients, log_odds = coefficients + size * step, log_odds + size * change
    return coefficients, log_odds


def _contrast(values: Floats, case: Flags, weights: Floats) -> tuple[Floats, Floats]:
    """Return each term's absolute difference between the classes' means, and its pooled SD."""
    shares = np.array([weights * side / weights[side].sum() for side in (case, ~case)])
    means = weighted_sum(values, shares)
    variances = weighted_sum(values, shares, power=2) - means**2
    return np.abs(means[0] - means[1]), np.sqrt(variances.mean(axis=0).clip(1e-6))


def _most_telling(terms: Terms, case: Flags) -> list[str]:
    """Name up to three covariates that, each alone, explain most of who is a case."""
    centred = (case - case.mean()) / len(case)
    covariance = weighted_sum(terms.values, centred)
    moments = gram(terms.values, np.full(len(case), 1 / len(case)))
    explained = {}
    for name in dict.fromkeys(terms.source[1:].tolist()):
        own = terms.source == name
        slopes = np.linalg.lstsq(moments[np.ix_(own, own)], covariance[own], rcond=1e-5)[0]
        explained[name] = float(slopes @ covariance[own])
    # Terms that users cannot leave out are named only when nothing else is to blame.
    listed = [name for name in explained if name not in (EXPLAINED, FOLD, PRODUCT)]
    ranked = sorted(listed or explained, key=explained.__getitem__, reverse=True)
    return ranked[:1] + [name for name in ranked[1:3] if explained[name] > explained[ranked[0]] / 2]
