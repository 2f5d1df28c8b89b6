"""What a model's settings come to for a given input and training set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from evenscan.config.base import Settings
from evenscan.config.models import Model

LOAD = 500  # the paper loads this many volumes at a time,
FITS = 10  # and fits each load this often
BATCH_VOXELS = 16 * 96**3  # the most in a batch, unless the settings ask for more
_ROUNDING = 1e-6
_RAMP = 30  # sweeps of the training set, by the end of which every image is augmented
_WARM_UP = 0.15  # the share of the passes over which the learning rate rises


class Architecture(Settings):
    """All that is needed to build a network and load its weights."""

    shape: tuple[PositiveInt, ...] = Field(min_length=2, max_length=3)
    classes: int = Field(ge=2, le=10_000)
    depth: Literal[10, 18, 34, 50, 101]
    width: int = Field(ge=1, le=256)
    stem: Literal[3, 7]
    imagenet: bool = False


@dataclass(frozen=True)
class Recipe:
    """One member's training, with nothing left to decide."""

    architecture: Architecture
    samples: int
    passes: int
    epoch_passes: int  # between validations
    batch_size: int
    learning_rate: float
    patience: int | None
    in_loads: bool
    tuned: bool  # a schedule and weight decay, or else plain Adam
    augment: bool
    mirror: bool

    def epochs(self, seed: int) -> list[NDArray[np.int64]]:
        """Return the samples that each epoch visits, in order."""
        random = np.random.default_rng(seed)
        load, fits = (min(LOAD, self.samples), FITS) if self.in_loads else (self.samples, 1)
        count = math.ceil(self.passes / (load * fits))
        loads = [random.choice(self.samples, load, replace=False) for _ in range(count)]
        order = np.concatenate([random.permutation(each) for each in loads for _ in range(fits)])
        # A last epoch of one sample could not be batch-normalised, so it joins the one before.
        starts = range(self.epoch_passes, self.passes - 1, self.epoch_passes)
        return np.split(order[: self.passes], starts)

    def batches(self, epoch: NDArray[np.int64]) -> list[NDArray[np.int64]]:
        """Cut an epoch into nearly equal batches, none of a single sample."""
        return np.array_split(epoch, min(math.ceil(len(epoch) / self.batch_size), len(epoch) // 2))

    def learning_rate_at(self, seen: float) -> float:
        """Return the rate after `seen` passes: a linear rise, then half a cosine down to zero."""
        if not self.tuned:
            return self.learning_rate
        progress = seen / self.passes
        if progress < _WARM_UP:
            return self.learning_rate * progress / _WARM_UP
        fall = (progress - _WARM_UP) / (1 - _WARM_UP)
        return self.learning_rate * (1 + math.cos(math.pi * fall)) / 2

    def augmented_share(self, seen: float) -> float:
        """Return the share of images to vary. It starts at none, since variety slows learning."""
        return min(1, seen / self.samples / _RAMP) if self.augment else 0


def best_epoch(aurocs: Sequence[float], patients: float) -> int:
    """Return the last epoch, counted from 1, that ties with the highest validation AUROC.

    One patient of a class of `patients` can move an AUROC by up to 1 / `patients`, so a lesser gap
    is a tie. Otherwise a small validation set would often keep a lucky, barely trained epoch.
    Without AUROCs, the last epoch is the best.
    """
    worse = np.array(aurocs) < np.max(aurocs) - max(1 / patients - _ROUNDING, _ROUNDING)
    return int(np.flatnonzero(~worse)[-1]) + 1


def recipe_for(model: Model, shape: tuple[int, ...], classes: int, samples: int) -> Recipe:
    """Fill in what `model` leaves unset, for `samples` training images of `shape`."""
    pretrained, plain = model.pretrained is not None, model.recipe == "plain"
    if pretrained:
        batch_size, learning_rate = 256, 1e-5
    elif plain:
        batch_size, learning_rate = 32, 1e-3  # the defaults of Keras and of Adam
    else:
        batch_size = 8 if samples < 256 else 16 if samples < 2048 else 32
        batch_size = max(2, min(batch_size, BATCH_VOXELS // math.prod(shape)))
        learning_rate = 3e-3 if model.width < 32 else 1e-3
    passes = model.epochs * samples if model.epochs else model.passes
    if plain:
        epoch_passes = min(LOAD, samples) * FITS
    elif model.epochs:
        epoch_passes = samples
    else:  # the best of thousands of validations would be the luckiest
        epoch_passes = max(min(samples, LOAD * FITS), passes // 100)
    tuned = not (plain or pretrained)
    patience = max(10, passes // epoch_passes // 2) if tuned else None
    return Recipe(
        architecture=Architecture(
            shape=shape,
            classes=classes,
            depth=model.depth,
            width=model.width,
            stem=model.stem or (7 if pretrained or max(shape) >= 64 else 3),
            imagenet=pretrained,
        ),
        samples=samples,
        passes=passes,
        epoch_passes=epoch_passes,
        batch_size=model.batch_size or batch_size,
        learning_rate=model.learning_rate or learning_rate,
        patience=model.patience or patience,
        in_loads=plain,
        tuned=tuned,
        augment=tuned if model.augment is None else model.augment,
        mirror=model.mirror,
    )
