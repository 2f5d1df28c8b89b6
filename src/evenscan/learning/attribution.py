"""Where an ensemble looks: gradient × input (Shrikumar et al., 2016), averaged over patients."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from evenscan.config.sharing import FEWEST_PATIENTS
from evenscan.learning import devices
from evenscan.learning.arrays import Arrays, runs
from evenscan.learning.batches import streamed
from evenscan.learning.ensemble import load_ensemble
from evenscan.learning.network import log_odds
from evenscan.learning.prediction import load_member

_SMOOTHING = 1 / 32  # of each side, and at least the voxel that hides the strides' grid


def attribution(
    folder: Path, rows: pd.DataFrame, patients: int = 120, seed: int = 0
) -> NDArray[np.float32]:
    """Return the mean |gradient × input| of the log-odds against the reference class.

    It is taken over one test sample each of up to `patients` patients, by a member for which the
    sample is a test row. The map has the images' shape, is lightly smoothed and peaks at 1. It is
    empty (size 0) under `FEWEST_PATIENTS`, where it would show individuals' anatomy.
    """
    tests = rows[rows["role"] == "test"].sort_values(["fold", "member", "sample_id"])
    chosen = tests.sample(frac=1, random_state=seed).drop_duplicates("patient_id").head(patients)
    if len(chosen) < FEWEST_PATIENTS:
        return np.empty(0, np.float32)
    ensemble, device = load_ensemble(folder), devices.best_device()
    shape = ensemble.architecture.shape
    total = torch.zeros(shape, device=device)
    for _, own in chosen.groupby(["fold", "member"]):
        fold, member = own["fold"].iloc[0], own["member"].iloc[0]
        network = load_member(folder, ensemble, fold, member).folded().to(device)
        for stored in streamed(Arrays(own, shape), runs(len(own), 4), device):
            images = stored.float().requires_grad_()
            (gradient,) = torch.autograd.grad(log_odds(network(images), 0).sum(), images)
            total += (gradient * images.detach()).abs().sum(0)
    smooth = gaussian_filter(total.cpu().numpy(), [max(1, side * _SMOOTHING) for side in shape])
    return np.asarray(smooth / (smooth.max() or 1), np.float32)
