"""The result of an evaluation, and how it is stored."""

from dataclasses import dataclass
from pathlib import Path
from textwrap import fill

import pandas as pd

from evenscan.tables import COUNT, FLAG, METRICS, NUMBER, TEXT, Table

PATTERN = "score and class follow an intricate pattern"
PLACE = {"level": TEXT, "contrast": TEXT}
TABLES = {
    "metrics": METRICS,
    "curves": Table(
        "curves",
        {"predictor": TEXT, **PLACE, "metric": TEXT}
        | {"false_positive_rate": NUMBER, "true_positive_rate": NUMBER},
    ),
    "calibration": Table(
        "calibration",
        {**PLACE, "adjusted": FLAG, "predicted": NUMBER, "observed": NUMBER}
        | {"share": NUMBER, "patients": COUNT},
    ),
    "guard": Table("guard", {**PLACE, "passed": FLAG, "reason": TEXT, "at_fault": TEXT}),
    "balance": Table("balance", {**PLACE, "covariate": TEXT, "before": NUMBER, "after": NUMBER}),
    "screen": Table(
        "screen",
        {"covariate": TEXT, "with_label": NUMBER, "with_score": NUMBER, "strength": NUMBER}
        | {"p_value": NUMBER, "suspect": FLAG},
    ),
    "units": Table(
        "units",
        {"contrast": TEXT, "identity": TEXT, "fold": COUNT, "case": FLAG}
        | {"score": NUMBER, "weight": NUMBER},
    ),
}


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """Everything measured on one set of predictions. Only `units` holds identifiers.

    Attributes
    ----------
    metrics
        One figure a row, with its 95% interval, or an empty value with the reason in `warning`.
    curves
        ROC curves at 101 false positive rates, for each AUROC of the whole test set.
    calibration
        The predicted and observed share of cases by bin, with and without the weights.
    guard
        For each level and contrast, whether the adjusted figures could be given, and if not, why.
    balance
        Each covariate's largest standardised mean difference, before and after weighting.
    screen
        The other recorded covariates, ranked as confounders of the headline.
    units
        The patient-level scores and weights, for `compare`. Weights that failed the guard are null.
    notes
        Sentences on what was assumed or left out.
    """

    metrics: pd.DataFrame
    curves: pd.DataFrame
    calibration: pd.DataFrame
    guard: pd.DataFrame
    balance: pd.DataFrame
    screen: pd.DataFrame
    units: pd.DataFrame
    classes: list[str]
    notes: list[str]
    leaky: bool = False

    def figure(
        self,
        metric: str = "adjusted_auroc",
        *,
        level: str = "patient",
        contrast: str = "any",
        subgroup: str = "all",
        predictor: str = "model",
    ) -> pd.Series:
        """Return one row of `metrics`, or raise `KeyError` if there is none."""
        wanted = [predictor, level, contrast, subgroup, metric]
        found = self.metrics[(self.metrics[list(METRICS.key)] == wanted).all(axis=1)]
        if found.empty:
            raise KeyError(f"There is no figure for {', '.join(wanted)}.")
        return found.iloc[0]

    @property
    def headline(self) -> pd.Series:
        """The adjusted AUROC by patient, of all other classes against the reference."""
        return self.figure()

    @property
    def suspects(self) -> list[str]:
        """The unlisted covariates that may confound the headline, strongest first."""
        return list(self.screen["covariate"][self.screen["suspect"]])

    @property
    def patterned(self) -> bool:
        """Whether the headline warns of a pattern of covariates that may still raise it."""
        return PATTERN in str(self.headline["warning"])

    def write(self, folder: Path) -> None:
        for name, table in TABLES.items():
            frame = getattr(self, name).copy(deep=False)
            frame.attrs = {"classes": self.classes, "notes": self.notes, "leaky": self.leaky}
            table.write(frame, Path(folder, f"{name}.parquet"))

    @classmethod
    def read(cls, folder: Path) -> "Evaluation":
        frames = {name: t.read(Path(folder, f"{name}.parquet")) for name, t in TABLES.items()}
        about = frames["metrics"].attrs
        for frame in frames.values():
            frame.attrs = {}
        return cls(**frames, classes=about["classes"], notes=about["notes"], leaky=about["leaky"])

    def __repr__(self) -> str:
        headline = self.headline
        lines = [
            f"{' or '.join(self.classes[1:])} against {self.classes[0]}, "
            f"on {headline['patients']:,} test patients (95% intervals)",
            "",
            f"{'':<9}{'Adjusted AUROC':<24}{'Raw AUROC':<24}Covariates alone",
        ]
        for level in self.metrics["level"].unique()[::-1]:
            row = [
                self.figure(level=level),
                self.figure("raw_auroc", level=level),
                self.figure("raw_auroc", level=level, predictor="covariates"),
            ]
            lines.append(f"{level:<9}" + "".join(f"{_shown(cell):<24}" for cell in row).rstrip())
        remarks = list(self.notes)
        if pd.notna(headline["warning"]):
            remarks.insert(0, f"Adjusted AUROC by patient: {headline['warning']}.")
        return "\n".join([*lines, "", *(fill(remark, 100) for remark in remarks)]).rstrip()


def _shown(figure: pd.Series) -> str:
    if pd.isna(figure["value"]):
        return "none"
    interval = "" if pd.isna(figure["low"]) else f" ({figure['low']:.3f}-{figure['high']:.3f})"
    return f"{figure['value']:.3f}{interval}"
