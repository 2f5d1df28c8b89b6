"""The whole evaluation: every contrast, level, predictor and subgroup of one set of predictions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evenscan import sheets
from evenscan.evaluation import decisions
from evenscan.evaluation.arrays import Flags, Floats, Ints
from evenscan.evaluation.auroc import FALSE_POSITIVE_RATES, roc_curve
from evenscan.evaluation.baseline import covariate_score
from evenscan.evaluation.bootstrap import Resamples, affordable
from evenscan.evaluation.covariates import MOST_LEVELS, encode, is_categorical
from evenscan.evaluation.figures import Figures, Row, joined, withheld
from evenscan.evaluation.predictions import Predictions
from evenscan.evaluation.result import PATTERN, TABLES, Evaluation
from evenscan.evaluation.screening import screen
from evenscan.evaluation.shortcut import explained_score
from evenscan.evaluation.subgroups import subgroups_of
from evenscan.evaluation.terms import Terms
from evenscan.evaluation.units import Contrast, Files, Units, contrasts_of
from evenscan.evaluation.weighting import REMEDIES, Weighting, follows_explained, weigh

AUROCS = (("model", "adjusted_auroc"), ("model", "raw_auroc"), ("covariates", "raw_auroc"))


@dataclass(frozen=True)
class Plan:
    """What to measure. The names are columns of the table of covariates."""

    categorical: Sequence[str]
    continuous: Sequence[str]
    subgroups: Sequence[str]
    screened: Sequence[str]
    levels: Sequence[str]
    pairs: bool
    members: bool
    leaky: bool
    replicates: int
    seed: int
    scale: str = ""  # how the scores were read, where that was a choice


@dataclass(frozen=True)
class Level:
    """Some units, ready to give figures with and without their overlap weights."""

    units: Units
    weighting: Weighting
    raw: Figures
    adjusted: Figures


def assess(
    predictions: Predictions, recorded: pd.DataFrame, plan: Plan, notes: Sequence[str] = ()
) -> Evaluation:
    """Evaluate `predictions`, whose `source` is a row of the covariates in `recorded`."""
    recorded = recorded.iloc[predictions.test["source"]]
    files = Files.of(predictions.test, encode(recorded, plan.categorical, plan.continuous))
    people = len(predictions.people)
    resamples = Resamples.draw(people, affordable(plan.replicates, len(files)), plan.seed)
    found = Findings(
        [], defaultdict(list), [*notes, *_remarks(files, recorded, predictions.classes)]
    )
    for contrast in contrasts_of(predictions.classes, plan.pairs):
        Assessment(predictions, files, contrast, plan, found).run(recorded, resamples)
    return found.evaluation(predictions.classes, plan.leaky)


def _remarks(files: Files, recorded: pd.DataFrame, classes: Sequence[str]) -> Iterator[str]:
    if absent := [name for label, name in enumerate(classes) if label not in files.label]:
        yield f"No test patient is of class {' or '.join(absent)}."
    if not files.covariates:
        yield "No covariates are listed, so only the file count is adjusted for."
    for name, values in files.covariates.items():
        if is_categorical(values) and (values == MOST_LEVELS).any():
            yield f"The levels of {name} past its {MOST_LEVELS} commonest count as one."
        missing = sheets.categories(recorded[name]) if is_categorical(values) else values
        if len(values) and pd.isna(missing).all():
            yield f"No test file has a value for {name}, so it is not adjusted for."


@dataclass(frozen=True)
class Findings:
    """The parts of an `Evaluation`, as they accumulate."""

    rows: list[Row]
    frames: dict[str, list[pd.DataFrame]]
    notes: list[str]

    def evaluation(self, classes: list[str], leaky: bool) -> Evaluation:
        for row in self.rows:
            row["warning"] = joined("leaky" if leaky else "", row["warning"]) or None
        self.frames["metrics"] = [pd.DataFrame(self.rows, columns=list(TABLES["metrics"].columns))]
        frames = {}
        for name, table in TABLES.items():
            frame = pd.concat(self.frames[name] or [table.empty()], ignore_index=True)
            frames[name] = table.conform(frame[list(table.columns)])
        return Evaluation(**frames, classes=classes, notes=self.notes, leaky=leaky)


class Assessment:
    """The figures of one contrast."""

    def __init__(
        self,
        predictions: Predictions,
        files: Files,
        contrast: Contrast,
        plan: Plan,
        found: Findings,
    ):
        self.predictions, self.contrast, self.plan, self.found = predictions, contrast, plan, found
        self.files = files.of_contrast(contrast)
        self.score = predictions.ensemble(contrast)
        # Like the score, these are indexed by `Files.row`, so that any subset can look them up.
        self.explained: Floats = np.zeros(len(files))
        self.part: Ints = np.zeros(len(files), int)
        self.pattern: list[str] = []
        if len(self.files):
            rows = self.files.row
            self.part[rows] = part = self.files.parts(plan.seed)
            explained = explained_score(self.files, self.score[rows], part, plan.seed)
            self.explained[rows], self.pattern = explained.score, explained.pattern

    def run(self, recorded: pd.DataFrame, resamples: Resamples) -> None:
        members = {
            f"member-{member}": self.predictions.member(member, self.contrast)
            for member in (self.predictions.members if self.plan.members else ())
        }
        whole = {n: s for n, s in members.items() if not np.isnan(s[self.files.row]).any()}
        fewer = resamples.quarter()  # for the many figures of lesser rank
        for level in self._levels(self.files, "all", resamples):
            self._whole_test_set(level, recorded)
            for name, score in whole.items():
                self._member(name, score, self._resampled(level.units, level.weighting, fewer))
        for name in [name for name in members if name not in whole]:
            # The ensemble's weights do not balance a part of its test set.
            for level in self._levels(self._among(~np.isnan(members[name])), "all", fewer, name):
                self._member(name, members[name], level)
        if self.contrast.name == "any":
            for subgroup, inside in subgroups_of(recorded[list(self.plan.subgroups)]):
                for level in self._levels(self._among(inside), subgroup, fewer):
                    self._aurocs(level, subgroup)

    def _among(self, inside: Flags) -> Files:
        return self.files.take(inside[self.files.row])

    def _add(self, level: str, *rows: Row, predictor: str = "model", subgroup: str = "all") -> None:
        place = {"level": level, "contrast": self.contrast.name, "subgroup": subgroup}
        self.found.rows.extend({"predictor": predictor, **place, **row} for row in rows)

    def _keep(self, table: str, level: str, columns: Row) -> None:
        place: Row = {"level": level, "contrast": self.contrast.name}
        self.found.frames[table].append(pd.DataFrame(place | columns))

    def _levels(
        self, files: Files, subgroup: str, resamples: Resamples, member: str = ""
    ) -> Iterator[Level]:
        """Weight `files` at each level, or record why they have no figures and yield nothing."""
        paired = files.in_folds_with_pairs()
        if not len(paired):
            self._withhold(files, subgroup, member)
            return
        if subgroup == "all" and not member and len(paired) < len(files):
            self.found.notes.append(
                f"The contrast '{self.contrast.name}' leaves out {len(files) - len(paired):,} "
                "files of folds that test only one of its classes."
            )
        terms = Terms.of(paired, self.explained[paired.row])
        for level in self.plan.levels:
            units = Units(paired, level)
            yield self._resampled(units, weigh(units, terms), resamples)

    def _withhold(self, files: Files, subgroup: str, member: str) -> None:
        reason = _why_no_pairs(files, self.contrast, self.predictions.classes)
        patients = len(np.unique(files.identity))
        for level in self.plan.levels:
            for predictor, metric in AUROCS[:2] if member else AUROCS:
                row = withheld(metric, reason, patients)
                self._add(level, row, predictor=member or predictor, subgroup=subgroup)
            if subgroup == "all" and not member:
                self._add(level, *(withheld(name, reason, patients) for name in decisions.RATES))
                self._keep("guard", level, {"passed": [False], "reason": reason, "at_fault": ""})

    @staticmethod
    def _resampled(units: Units, weighting: Weighting, resamples: Resamples) -> Level:
        raw = Figures(units, np.ones(len(units)), resamples)
        return Level(
            units, weighting, raw, Figures(units, weighting.weights, resamples, weighting.reason)
        )

    def _member(self, name: str, log_odds: Floats, level: Level) -> None:
        score = level.units.score(log_odds, self.predictions.average)
        rows = level.adjusted.auroc("adjusted_auroc", score), level.raw.auroc("raw_auroc", score)
        self._add(level.units.level, *rows, predictor=name)

    def _aurocs(self, level: Level, subgroup: str, caution: str = "") -> None:
        """Add the adjusted and raw AUROC, and that of the covariates alone."""
        units = level.units
        score = units.score(self.score, self.predictions.average)
        part = self.part[units.files.row[units.first]]
        if len(np.intersect1d(part[units.case], part[~units.case])) < 2:
            alone, no_baseline = score, "too few patients to cross-validate"
        else:
            per_patient = len(units) / len(np.unique(units.identity))
            alone = covariate_score(level.weighting.terms, units.case, part, per_patient)
            no_baseline = ""
        covariates = level.raw.unless(no_baseline)
        for (predictor, metric), figures, values, fold in zip(
            AUROCS,
            (level.adjusted, level.raw, covariates),
            (score, score, alone),
            (units.fold, units.fold, part),
            strict=True,
        ):
            row = figures.auroc(metric, values, fold)
            if metric == "adjusted_auroc":
                row["warning"] = joined(row["warning"], caution)
            self._add(units.level, row, predictor=predictor, subgroup=subgroup)
            if subgroup == "all" and not figures.problem:
                curve = {"predictor": predictor, "metric": metric}
                true = roc_curve(values, units.case, figures.weights, fold)
                rates = {"false_positive_rate": FALSE_POSITIVE_RATES, "true_positive_rate": true}
                self._keep("curves", units.level, curve | rates)

    def _whole_test_set(self, level: Level, recorded: pd.DataFrame) -> None:
        units, weighting, name = level.units, level.weighting, level.units.level
        score = units.score(self.score, self.predictions.average)
        caution = REMEDIES if weighting.problem else ""
        if name == "patient":
            weights = np.nan if weighting.problem else weighting.weights
            identity = self.predictions.people[units.identity]
            columns = {"identity": identity, "fold": units.fold, "case": units.case}
            self._keep("units", name, columns | {"score": score, "weight": weights})
            if self.contrast.name == "any" and self.plan.screened and not weighting.problem:
                ranked = screen(recorded[list(self.plan.screened)], units, score, weighting)
                self.found.frames["screen"].append(ranked)
                if suspects := ", ".join(ranked["covariate"][ranked["suspect"].astype(bool)]):
                    caution = f"may be confounded by what is not adjusted for: {suspects}"
            if self.pattern and not weighting.problem and follows_explained(weighting, units.case):
                names = " and ".join(self.pattern)
                caution = joined(caution, f"{PATTERN} in {names}, which weights may not fully undo")
        self._aurocs(level, "all", caution)
        self._calls(level, score)

        verdict = {"reason": weighting.reason, "at_fault": ", ".join(weighting.at_fault)}
        self._keep("guard", name, {"passed": [not weighting.problem], **verdict})
        self._keep("balance", name, weighting.by_covariate())

    def _calls(self, level: Level, score: Floats) -> None:
        """Add the figures that depend on a threshold or on the score as a probability."""
        units, name = level.units, level.units.level
        thresholds, how = self.predictions.thresholds(self.contrast, name)
        threshold = units.score(thresholds, "logits")
        self._add(
            name,
            *level.raw.rates(score, threshold),
            *(
                row | {"metric": f"adjusted_{row['metric']}"}
                for row in level.adjusted.rates(score, threshold)
                if row["metric"] != "accuracy"  # the weights make it the balanced accuracy
            ),
            level.raw.row("threshold", float(threshold.mean()), joined(how, self.plan.scale)),
            level.raw.row("cases", float(units.case.sum())),
            level.raw.row("controls", float((~units.case).sum())),
        )
        for adjusted, figures in enumerate((level.raw, level.adjusted)):
            if figures.problem:
                continue
            bins = decisions.calibration_bins(score, units.case, figures.weights, units.identity)
            self._keep("calibration", name, {"adjusted": bool(adjusted), **dict(bins)})
            if not adjusted:
                for metric, value in decisions.calibration(score, units.case, bins).items():
                    why = "the classes' scores do not overlap" if np.isnan(value) else ""
                    self._add(name, figures.row(metric, value, why))


def _why_no_pairs(files: Files, contrast: Contrast, classes: Sequence[str]) -> str:
    if not files.case.any():
        return f"no test patients of class {' or '.join(classes[c] for c in contrast.cases)}"
    if files.case.all():
        return f"no test patients of class {classes[contrast.control]}"
    return "no fold has test patients of both classes, and scores compare only within a fold"
