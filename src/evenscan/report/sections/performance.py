"""How well the ensemble does: overall, in subgroups, against hidden confounders, in training."""

from collections.abc import Iterator

from evenscan import tables
from evenscan.evaluation.subgroups import AGE_BANDS
from evenscan.report import privacy
from evenscan.report.headline import LEVELS, decimal
from evenscan.report.outcome import Outcome
from evenscan.report.page import Section, render
from evenscan.report.plots.curves import calibration_curves, roc_curves, training_curves
from evenscan.report.plots.forest import Line, forest

RATES = ("sensitivity", "specificity", "balanced_accuracy")
TITLES = {"mr_acquisition_type": "2D or 3D", "station_name": "Scanner"}
MOST_SUBGROUPS = 10  # drawn per column
MOST_PAIRS = 6
MOST_SCREENED = 6


def overall(outcome: Outcome) -> Section:
    evaluation = outcome.evaluation
    curves, bins = (t[t["contrast"] == "any"] for t in (evaluation.curves, evaluation.calibration))
    bins = bins[bins["patients"] >= privacy.FEWEST_PATIENTS]
    members = outcome.metrics["predictor"][lambda names: names.str.startswith("member")].unique()
    one_each = outcome.samples("test")["identity"].is_unique
    body = render(
        "report/performance.html",
        one_each=one_each,
        forest=forest(list(_levels_and_pairs(outcome)), outcome.mark),
        roc=roc_curves(curves, outcome.mark) if len(curves) else "",
        calibration=calibration_curves(bins, outcome.mark) if len(bins) else "",
        rates=[
            [f"By {level}, {kind}", *(outcome.estimate(prefix + r, level=level) for r in RATES)]
            for level in (LEVELS[-1:] if one_each else LEVELS)
            for kind, prefix in (("adjusted", "adjusted_"), ("raw", ""))
        ],
        members=[
            [name.replace("member-", "Member "), *outcome.aurocs(predictor=name)[:2]]
            for name in members
        ],
        outcome=outcome,
    )
    withheld = [
        f"The adjusted AUROC by {level} is withheld: {'; '.join(estimate.cautions)}."
        for level in LEVELS
        if not (estimate := outcome.estimate(level=level)).given
    ]
    return Section("Performance", body, [*withheld, *evaluation.notes])


def subgroups(outcome: Outcome) -> Section:
    names = outcome.metrics["subgroup"][lambda names: names != "all"].unique()
    by_column: dict[str, list[Line]] = {}
    for name in names:
        column, _, value = name.partition("=")
        by_column.setdefault(column, []).append(line_of(outcome, value, subgroup=name))
    if len(by_column.get("modality", ())) > 1:
        by_column.pop("protocol", None)  # it is the modality and a plane
    lines = [line_of(outcome, "Everyone")]
    for column, own in by_column.items():
        if len(own) > 1:
            if not {line.label for line in own} <= {*AGE_BANDS, "n/a"}:
                own.sort(key=lambda line: -line.patients)
            title = TITLES.get(column, column.replace("_", " ").capitalize())
            if len(own) > MOST_SUBGROUPS:
                title += f" (the largest {MOST_SUBGROUPS})"
            lines += [Line(title), *own[:MOST_SUBGROUPS]]
    drawn = forest(lines, outcome.mark) if len(lines) > 1 else ""
    return Section("Subgroups", render("report/subgroups.html", forest=drawn))


def confounders(outcome: Outcome) -> Section:
    evaluation = outcome.evaluation
    shown = max(MOST_SCREENED, len(evaluation.suspects))
    weighted = evaluation.balance.query("level == 'patient' and contrast == 'any'")
    body = render(
        "report/confounders.html",
        screened=len(evaluation.screen),
        suspects=evaluation.suspects,
        lines=[
            [name, decimal(label), decimal(score), _p_value(p), "suspect" if suspect else ""]
            for name, label, score, _, p, suspect in evaluation.screen[:shown].to_numpy()
        ],
        weighted=[
            [name, decimal(before), decimal(after)]
            for *_, name, before, after in weighted.nlargest(MOST_SCREENED, "before").to_numpy()
        ],
        outcome=outcome,
    )
    return Section("Confounder screen", body)


def training(outcome: Outcome) -> Section:
    experiment = outcome.experiment
    folds = experiment.design.split.folds > 1
    files = zip(experiment.ensemble, experiment.member_tables("training"), strict=True)
    histories = {
        f"Fold {fold}, member {member}" if folds else f"Member {member}": tables.HISTORY.read(path)
        for (fold, member), path in files
    }
    curves = training_curves(histories, outcome.mark if experiment.leaky else "")
    return Section("Training", render("report/training.html", curves=curves))


def line_of(outcome: Outcome, label: str, **place: str) -> Line:
    estimates = outcome.aurocs(**place)
    patients = estimates[0].patients
    return Line(label, estimates, patients if patients > 0 else 0)


def _levels_and_pairs(outcome: Outcome) -> Iterator[Line]:
    yield Line(outcome.contrast())
    for level in LEVELS:
        yield line_of(outcome, f"by {level}", level=level)
    pairs = [name for name in outcome.metrics["contrast"].unique() if name != "any"]
    if pairs:
        yield Line("Pairs, by patient")
    for pair in pairs[:MOST_PAIRS]:
        yield line_of(outcome, pair, contrast=pair)


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
