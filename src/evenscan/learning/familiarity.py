"""What the training scans were like, so that a new scan can be flagged as unlike them.

Only aggregates over `FEWEST_PATIENTS` or more are kept, since the summary travels with the model.
"""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, PositiveFloat

from evenscan.config.base import Settings
from evenscan.config.sharing import FEWEST_PATIENTS, OLDEST_AGE
from evenscan.imaging.fingerprint import LENGTH

CATEGORIES = ("manufacturer", "modality", "mr_acquisition_type", "contrast_agent")
MEASURES = ("field_strength", "voxel_size", "field_of_view", "header_age")
_MARGIN = 0.15  # beyond the usual range of a measure


class Appearance(Settings):
    """The spread of the images' fingerprints, and how far from its middle is too far."""

    mean: tuple[float, ...] = Field(min_length=LENGTH, max_length=LENGTH)
    deviation: tuple[PositiveFloat, ...] = Field(min_length=LENGTH, max_length=LENGTH)
    limit: float

    @classmethod
    def of(cls, fingerprints: NDArray[np.float64]) -> Self:
        mean, deviation = fingerprints.mean(0).round(4), fingerprints.std(0).round(4) + 1e-3
        usual = np.quantile(_distances(fingerprints, mean, deviation), 0.95)
        return cls(mean=tuple(mean), deviation=tuple(deviation), limit=round(1.5 * usual, 2))


class Familiar(Settings):
    levels: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = Field(default_factory=dict)
    appearance: Appearance | None = None

    @classmethod
    def of(cls, samples: pd.DataFrame) -> Self:
        """Summarise the rows of the samples table that were trained on."""
        levels, ranges, appearance = {}, {}, None
        for column in CATEGORIES:
            if (known := _known(samples, column)) is not None:
                patients = known.groupby(column)["patient_id"].nunique()
                if common := sorted(map(str, patients.index[patients >= FEWEST_PATIENTS])):
                    levels[column] = tuple(common)
        for column in MEASURES:
            if (known := _known(samples, column)) is not None:
                low, high = _measure(known, column).quantile([0.025, 0.975])
                ranges[column] = _rough(low * (1 - _MARGIN)), _rough(high * (1 + _MARGIN))
        if (known := _known(samples, "fingerprint")) is not None:
            appearance = Appearance.of(_fingerprints(known))
        return cls(levels=levels, ranges=ranges, appearance=appearance)

    def differences(self, samples: pd.DataFrame) -> pd.Series:
        """Name, for each sample, what is unlike the training scans. Unknown values pass."""
        unlike = pd.DataFrame(index=samples.index)
        for column in samples.columns.intersection(list(self.levels)):
            unlike[column] = samples[column].notna() & ~samples[column].isin(self.levels[column])
        for column in samples.columns.intersection(list(self.ranges)):
            values, (low, high) = _measure(samples, column), self.ranges[column]
            unlike[column] = (values < low) | (values > high)
        if usual := self.appearance:
            known = samples.dropna(subset="fingerprint")
            far = _distances(_fingerprints(known), usual.mean, usual.deviation) > usual.limit
            unlike["appearance"] = samples.index.isin(known.index[far])
        names = unlike.columns.to_numpy(object)
        listed = [", ".join(names[row]) or None for row in unlike.to_numpy(bool)]
        return pd.Series(listed, samples.index, dtype="str")


def _known(samples: pd.DataFrame, column: str) -> pd.DataFrame | None:
    """Return the rows with a value in `column`, unless they are of too few patients."""
    if column not in samples:
        return None
    known = samples.dropna(subset=column)
    return known if known["patient_id"].nunique() >= FEWEST_PATIENTS else None


def _measure(samples: pd.DataFrame, column: str) -> pd.Series:
    values = pd.to_numeric(samples[column], errors="coerce").astype(float)
    return values.clip(upper=OLDEST_AGE) if column == "header_age" else values


def _rough(value: float) -> float:
    return float(f"{value:.2g}")


def _fingerprints(samples: pd.DataFrame) -> NDArray[np.float64]:
    joined = np.frombuffer(b"".join(samples["fingerprint"]), np.float16)
    return joined.reshape(-1, LENGTH).astype(np.float64)


def _distances(
    fingerprints: NDArray[np.float64], mean: ArrayLike, deviation: ArrayLike
) -> NDArray[np.float64]:
    """Return the root mean square of each fingerprint's standard scores."""
    scores = (fingerprints - np.asarray(mean)) / np.asarray(deviation)
    return np.asarray(np.sqrt(np.mean(scores**2, axis=1)))
