"""What a finished run left in `results/`, read once for every section of the report."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from evenscan import sheets, tables
from evenscan.config.plan import Experiment, Plan
from evenscan.evaluation import Evaluation
from evenscan.report.headline import CONFOUNDED, LEAKY, Estimate
from evenscan.report.metrics import shareable
from evenscan.report.naming import HIDDEN, Names
from evenscan.splitting.members import read_members
from evenscan.splitting.selection import Applicable, Cohort, applicable, select


@dataclass(frozen=True, eq=False)
class Archive:
    """One dataset's tables."""

    root: Path
    study: str  # the first that uses it
    unit: str  # volume or slice
    samples: pd.DataFrame

    @cached_property
    def names(self) -> Names:
        return Names(self.samples)

    @cached_property
    def series(self) -> pd.DataFrame:
        return tables.SERIES.read(self.root / "series.parquet", ["problem", "flags"])

    @cached_property
    def cross_check(self) -> pd.DataFrame:
        return tables.CROSS_CHECK.read(self.root / "cross_check.parquet")


@dataclass(frozen=True, eq=False)
class Outcome:
    """One experiment's results. If it has a `problem`, it has no evaluation to read."""

    experiment: Experiment
    archive: Archive

    @property
    def name(self) -> str:
        return self.experiment.name

    @property
    def arm(self) -> str:
        """Its name within its study."""
        return ".".join(self.experiment.arms.values()) or self.name

    @property
    def folder(self) -> Path:
        return self.experiment.folder

    @cached_property
    def assignments(self) -> pd.DataFrame:
        return read_members(self.experiment.member_tables("assignments"))

    @cached_property
    def problem(self) -> str:
        """Why the experiment could not run, or nothing."""
        # A list of every column or class helps at the terminal, but not a reader.
        problem = self.assignments.attrs.get("problem", "").partition(" Choose from:")[0]
        return self.archive.names.scrubbed(problem, self.experiment)

    @property
    def target(self) -> str:
        return self.experiment.design.selection.target

    @property
    def about_disease(self) -> bool:
        return sheets.fold(self.target) == "diagnosis"

    @cached_property
    def classes(self) -> dict[str, str]:
        """Each class and the name that a page may give it, the reference first."""
        shown = {
            c: self.archive.names.shown(self.target, c) for c in self.assignments.attrs["classes"]
        }
        numbered = enumerate(shown.items(), start=1)
        return {
            name: f"class {n}" if public == HIDDEN else public for n, (name, public) in numbered
        }

    def contrast(self, word: str = "against") -> str:
        reference, *others = self.classes.values()
        return f"{listing(others, 'or')} {word} {reference}"

    @property
    def leftover(self) -> bool:
        """Whether it follows the paper's protocol, and tests on whoever matching left over."""
        return self.experiment.design.split.test == "leftover"

    @property
    def mark(self) -> str:
        """What must be written on every picture of its results."""
        if self.experiment.leaky:
            return f"{LEAKY}: the test patients were also trained on"
        return f"raw figures are {CONFOUNDED}" if self.leftover else ""

    @cached_property
    def evaluation(self) -> Evaluation:
        return Evaluation.read(self.folder / "evaluation")

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The evaluation's figures, fit to share."""
        metrics = shareable(
            self.evaluation.metrics,
            self.archive.names,
            leaky=self.experiment.leaky,
            leftover=self.leftover,
        )
        pairs = {
            f"{case} vs {control}": f"{self.classes[case]} vs {self.classes[control]}"
            for case in self.classes
            for control in self.classes
        }
        return metrics.assign(contrast=metrics["contrast"].replace(pairs))

    def estimate(
        self,
        metric: str = "adjusted_auroc",
        *,
        level: str = "patient",
        contrast: str = "any",
        subgroup: str = "all",
        predictor: str = "model",
    ) -> Estimate:
        """Return one figure; by default the headline."""
        return self._estimates.get((predictor, level, contrast, subgroup, metric), Estimate())

    def aurocs(self, **place: str) -> tuple[Estimate, Estimate, Estimate]:
        """Return the adjusted AUROC, the raw one and that of the covariates alone."""
        alone = self.estimate("raw_auroc", **place | {"predictor": "covariates"})
        return self.estimate(**place), self.estimate("raw_auroc", **place), alone

    @cached_property
    def _estimates(self) -> dict[tuple[str, ...], Estimate]:
        table = self.metrics.fillna({"warning": ""})
        keys, figures = (
            table[list(columns)].itertuples(index=False, name=None)
            for columns in (tables.METRICS.key, Estimate._fields)
        )
        return dict(zip(keys, map(Estimate._make, figures), strict=True))

    @cached_property
    def balance_notes(self) -> list[str]:
        return list(tables.BALANCE.read(self.folder / "balance.parquet").attrs["notes"])

    @cached_property
    def cohort(self) -> Cohort:
        return select(self.archive.samples, self.experiment.design.selection)

    @cached_property
    def adjusted_for(self) -> Applicable:
        return applicable(self.cohort, self.experiment.adjust, self.experiment.adjust)

    @cached_property
    def matched_on(self) -> Applicable:
        return applicable(self.cohort, self.experiment.design.match, self.experiment.adjust)

    def by_class(self, rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yield each class's public name and its part of some of the cohort's rows."""
        for label, name in self.classes.items():
            yield name, rows[rows[self.cohort.target] == label]

    def assigned(self, role: str) -> pd.DataFrame:
        """Return the first member's assignments in a role; for "test", those of any member."""
        rows = self.assignments[self.assignments["role"] == role]
        return rows if role == "test" else rows[(rows["fold"] == 1) & (rows["member"] == 1)]

    def samples(self, role: str) -> pd.DataFrame:
        """Return the cohort's rows that are `assigned` this role."""
        chosen = self.assigned(role)[["sample_id"]].drop_duplicates()
        return self.cohort.rows.merge(chosen, on="sample_id")


def read_outcomes(plan: Plan) -> list[Outcome]:
    """Return each experiment's outcome, from the project folder that is the working directory."""
    archives = {}
    for root, dataset in plan.datasets.items():
        study = next(one.study for one in plan.experiments.values() if one.root == root)
        samples = tables.SAMPLES.read(Path(root, "samples.parquet"))
        archives[root] = Archive(Path(root), study, dataset.sample, samples)
    return [Outcome(one, archives[one.root]) for one in plan.experiments.values()]


def listing(names: list[str], word: str = "and") -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)
