"""A trained ensemble on scans from anywhere: converted as in training, scored, and flagged."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import log_softmax, logsumexp, softmax

from evenscan import tables
from evenscan.cohort import build_samples
from evenscan.config import revisions
from evenscan.config.labelling import Labelling
from evenscan.errors import InputError
from evenscan.imaging.conversion import convert
from evenscan.learning.ensemble import Ensemble, checked_weights, load_ensemble
from evenscan.learning.roster import in_training
from evenscan.terminal import progress_bar

_NAMES = ["patient_id", "session_id", "series_id", "sample_id", "source", "scan_date"]
_COVARIATES = ["age", "sex", "modality", "protocol", "manufacturer", "station_name"]


@dataclass(frozen=True)
class Scored:
    ensemble: Ensemble
    scores: pd.DataFrame  # one row per sample
    unscored: pd.DataFrame  # one row per series without a score, with the reason

    def __str__(self) -> str:
        scores, members = self.scores, len(self.ensemble.members)
        series = scores.drop_duplicates("series_id")
        lines = [
            f"Scored {len(series):,} of {len(series) + len(self.unscored):,} series for "
            f"{self.ensemble.target} ({', '.join(self.ensemble.classes)}), "
            f"with {members} member{'s' * (members > 1)}.",
            *_counted("Not scored", self.unscored["reason"]),
            *_counted(
                "Unlike the training scans, so doubt their scores",
                series["unlike_training"].str.split(", ").explode(),
            ),
        ]
        if seen := scores.loc[scores["in_training"], "patient_id"].nunique():
            lines.append(
                f"Patients with an identifier of the training data: {seen:,}. If they are the same "
                "people their scores flatter the model, so drop the rows marked in_training "
                "before any evaluation."
            )
        if unknown := series["in_training"].isna().sum():
            lines.append(
                f"In {unknown:,} series, a patient whom the model was trained on cannot be "
                "recognised. That takes a patient identifier, and the model's own roster.parquet "
                "beside its folder."
            )
        if self.ensemble.conversion_revision != revisions.CONVERSION:
            lines.append(
                "This release converts scans differently from the one that trained the model. "
                "Check the scores against that release, or train again."
            )
        lines.append("For research only. The probabilities assume equally common classes.")
        return "\n".join(lines)


def score_scans(
    models: Path,
    source: Path,
    scratch: Path | None = None,
    jobs: int | None = None,
    batch_size: int | None = None,
    progress: bool = False,
) -> Scored:
    """Score every usable series under `source` with every member of the folder `models`.

    The arrays are kept in a temporary folder inside `scratch` until they have been scored.
    """
    ensemble = load_ensemble(models)
    for member in ensemble.members:  # now, since converting may take hours
        checked_weights(models, member)
    with TemporaryDirectory(prefix=".evenscan-", dir=scratch) as arrays:
        series = convert(source, Path(arrays), ensemble.preprocessing, jobs, progress)
        samples, unscored = _usable(series, ensemble)
        if samples.empty:
            reasons = "\n".join(_counted("Not scored", unscored["reason"]))
            raise InputError(f"No series in {source} is fit for this model.\n{reasons}")
        paths = [str(Path(arrays, name)) for name in samples["array"]]
        logits = _logits(models, ensemble, samples.assign(array=paths), batch_size, progress)
    scores = pd.concat([samples[_NAMES], probabilities(samples, logits, ensemble)], axis="columns")
    scores["unlike_training"] = ensemble.familiar.differences(samples)
    scores["in_training"] = in_training(models, samples)
    return Scored(ensemble, scores.join(samples[_COVARIATES]), unscored)


def probabilities(
    samples: pd.DataFrame, logits: NDArray[np.float64], ensemble: Ensemble
) -> pd.DataFrame:
    """Average `logits`, by member, sample and class, into each level's probabilities.

    A modality that the ensemble never trained on counts only for those who have no other.
    """
    each = softmax(logits, axis=2)
    linear = ensemble.average == "probabilities"
    files = pd.DataFrame((each if linear else logits).mean(0), samples.index, ensemble.classes)
    # A scan that names no session or patient stands alone, and never joins the other nameless.
    session = samples["session_id"].fillna(samples["series_id"])
    patient = samples["patient_id"].fillna("session " + session)
    modalities = ensemble.familiar.levels.get("modality", ())
    familiar = files.where(samples["modality"].isin(modalities), axis="index")

    def mean_by(*keys: pd.Series) -> pd.DataFrame:
        preferred, every = (own.groupby(list(keys)).transform("mean") for own in (familiar, files))
        return preferred.fillna(every)

    levels = {"": files, "session_": mean_by(patient, session), "patient_": mean_by(patient)}
    logs = logsumexp(log_softmax(logits, axis=2), axis=0) if linear else files.to_numpy()
    columns = {"score": logsumexp(logs[:, 1:], axis=1) - logs[:, 0]}
    for level, mean in levels.items():
        shares = mean.to_numpy() if linear else softmax(mean.to_numpy(), axis=1)
        names = [f"{level}probability_{name}" for name in ensemble.classes]
        columns |= dict(zip(names, shares.T, strict=True))
    spread = each.std(axis=0, ddof=1).max(axis=1) if len(logits) > 1 else np.nan
    return pd.DataFrame(columns, samples.index).assign(disagreement=spread)


def _usable(series: pd.DataFrame, ensemble: Ensemble) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the samples to score, and the series that the cohort's own rules leave out."""
    # Each series poses as a patient, since neither a name nor being a patient's first is needed.
    labels = series[["series_id"]].assign(patient_id=series["series_id"], left_out=None)
    rows = build_samples(series, tables.LABELS.conform(labels), Labelling(series=ensemble.series))
    rows["patient_id"] = rows["header_patient_id"]
    rows = rows.sort_values(["patient_id", "scan_date", "session_id"])
    usable = rows["left_out"].isna()
    why = {"left_out": "reason", "problem": "detail"}
    unscored = rows.loc[~usable, ["patient_id", "session_id", "series_id", "source", *why]]
    unscored = unscored.rename(columns=why)
    return rows[usable].reset_index(drop=True), unscored.reset_index(drop=True)


def _logits(
    models: Path, ensemble: Ensemble, samples: pd.DataFrame, batch_size: int | None, progress: bool
) -> NDArray[np.float64]:
    from evenscan.learning.prediction import predict  # torch, once the input has proved usable

    members = pd.DataFrame([{"fold": m.fold, "member": m.member} for m in ensemble.members])
    rows = members.merge(samples[["sample_id", "array", "slice"]], how="cross")
    bar = progress_bar()
    with bar if progress else nullcontext():
        advance = partial(bar.advance, bar.add_task("Scoring", total=len(samples)))
        scores = predict(models, rows, batch_size, advance)
    logits = scores[[f"logit_{name}" for name in ensemble.classes]].to_numpy()
    return logits.reshape(len(members), len(samples), -1)


def _counted(title: str, reasons: pd.Series) -> list[str]:
    lines = [f"{count:>9,}  {why}" for why, count in Counter(reasons.dropna()).most_common()]
    return [f"{title}:", *lines] if lines else []
