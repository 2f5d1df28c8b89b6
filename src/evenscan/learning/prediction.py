"""Scoring samples with an ensemble's members, in one pass over the arrays."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from evenscan import tables
from evenscan.errors import EvenscanError, InputError
from evenscan.learning import devices
from evenscan.learning.arrays import Arrays, runs
from evenscan.learning.batches import on_device, streamed
from evenscan.learning.ensemble import COPY_AGAIN, Ensemble, checked_weights, load_ensemble
from evenscan.learning.network import ResNet
from evenscan.learning.recipe import BATCH_VOXELS
from evenscan.learning.winograd import use_winograd

_CPU_VOXELS = 4 * 96**3  # larger batches fall out of the processor's caches
_MEMBER = ["fold", "member"]


def predict(
    folder: Path,
    rows: pd.DataFrame,
    batch_size: int | None = None,
    advance: Callable[[int], object] = int,
) -> pd.DataFrame:
    """Return each row's `logit_CLASS` from the member that the row names, in the rows' order.

    `rows` has `fold`, `member`, `sample_id`, `array` and `slice`. A sample is read once, however
    many members score it, and only a few batches of images are in memory at a time. `advance` is
    told how many samples each batch finished.
    """
    ensemble, device = load_ensemble(folder), devices.best_device()
    shape = ensemble.architecture.shape
    room = BATCH_VOXELS if device.type == "cuda" else _CPU_VOXELS
    batch_size = batch_size or int(np.clip(room // math.prod(shape), 1, 256))
    sample_of, samples = pd.factorize(rows["sample_id"])
    member_of, members = pd.MultiIndex.from_frame(rows[_MEMBER]).factorize()
    row_at = np.full((len(samples), len(members)), -1)
    row_at[sample_of, member_of] = np.arange(len(rows))
    # Samples that the same members score go together, which keeps every member's batches full.
    order = np.unique(row_at < 0, axis=0, return_inverse=True)[1].argsort(kind="stable")
    batches = [order[run] for run in runs(len(samples), batch_size)]
    arrays = Arrays(rows.drop_duplicates("sample_id"), shape)

    logits = np.empty((len(rows), len(ensemble.classes)))
    remedy = f"Use a GPU with more memory, or `evenscan predict --batch-size` below {batch_size}."
    torch.backends.cudnn.benchmark = True
    with devices.explaining_memory(remedy), devices.reusing_memory(), torch.inference_mode():
        precision = devices.scoring_type(device)
        networks = [quickened(load_member(folder, ensemble, *key), device) for key in members]
        for batch, images in zip(batches, streamed(arrays, batches, device), strict=True):
            images, wanted = images.to(precision), row_at[batch].T
            chosen = on_device([np.flatnonzero(each >= 0) for each in wanted], device)
            scores = [
                network(images[some])
                for network, some in zip(networks, chosen, strict=True)
                if len(some)
            ]
            logits[wanted[wanted >= 0]] = torch.cat(scores).cpu().numpy()
            advance(len(batch))
    if broken := np.count_nonzero(~np.isfinite(logits).all(axis=1)):
        raise EvenscanError(
            f"{broken} of {len(rows)} scores are not finite, so none is given. "
            "Train again with a lower 'learning_rate'."
        )
    named = {f"logit_{name}": logits[:, column] for column, name in enumerate(ensemble.classes)}
    keys = rows[list(tables.PREDICTIONS.columns)].reset_index(drop=True)
    return tables.PREDICTIONS.conform(keys.assign(**named))


def quickened(network: ResNet, device: torch.device) -> ResNet:
    """Return `network` in the form that scores fastest on `device`."""
    network = network.folded(devices.scoring_type(device)).to(device)
    if device.type == "cpu":
        use_winograd(network)
    return network


def load_member(folder: Path, ensemble: Ensemble, fold: int, number: int) -> ResNet:
    """Return one member as it was trained, on the CPU."""
    found = [each for each in ensemble.members if (each.fold, each.member) == (fold, number)]
    if not found:
        raise InputError(f"{folder} has no member {number} of fold {fold}. Train it again.")
    path = checked_weights(folder, found[0])
    with torch.device("meta"):  # draws no weights only to overwrite them
        network = ResNet(ensemble.architecture)
    try:
        network.load_state_dict(load_file(path), assign=True)
    except (SafetensorError, RuntimeError) as error:
        raise InputError(f"{path} does not fit the folder's network. {COPY_AGAIN}") from error
    return network.eval()
