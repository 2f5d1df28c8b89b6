"""Setting a training up for its device, running it under Lightning, and saving what it kept."""

import logging
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment  # type: ignore[attr-defined]
from pytorch_lightning.utilities.exceptions import SIGTERMException
from safetensors.torch import save_file
from torch import Tensor

from evenscan.config.models import Model
from evenscan.errors import EvenscanError
from evenscan.learning import devices
from evenscan.learning.arrays import Arrays
from evenscan.learning.batches import Examples
from evenscan.learning.learner import Learner
from evenscan.learning.network import ResNet
from evenscan.learning.recipe import Recipe, recipe_for
from evenscan.learning.weights import Description
from evenscan.storage import replacing

_PRECISIONS: dict[torch.dtype, Literal["bf16-mixed", "16-mixed", "32-true"]] = {
    torch.bfloat16: "bf16-mixed",
    torch.half: "16-mixed",
    torch.float: "32-true",
}
_WORTH_COMPILING = 100_000 * 96**3  # voxels seen, beside which minutes of compiling are little


def fit(
    training: pd.DataFrame,
    validation: pd.DataFrame,
    classes: Sequence[str],
    model: Model,
    seed: int,
    checkpoint: Path,
    weights: Path,
) -> pd.DataFrame:
    """Train from `checkpoint` or the start, write `weights`, and return the history."""
    shape = Arrays(training).shape
    recipe = recipe_for(model, shape, len(classes), len(training))
    device = devices.best_device()
    remedy = f"Set the model's 'batch_size' below {recipe.batch_size}, and run again."
    with devices.cpu_threads(model.cpu_threads), devices.explaining_memory(remedy):
        print(f"Training on {devices.describe(device)}", flush=True)
        network = _first_network(recipe, model, seed).to(device).channels_last()
        trained = Examples(training, classes, shape, device)
        validated = Examples(validation, classes, shape, device)
        learner = Learner(network, recipe, trained, validated, seed, checkpoint)
        learner.resume()
        if not learner.finished:
            pays = device.type == "cuda" and recipe.passes * np.prod(shape) >= _WORTH_COMPILING
            _run(learner, device, bool(pays) if model.compile is None else model.compile)

    description = Description(architecture=recipe.architecture, classes=tuple(classes))
    with replacing(weights) as temporary:
        kept = {name: tensor.contiguous().cpu() for name, tensor in learner.best.items()}
        save_file(kept, temporary, description.as_metadata())
    history = pd.DataFrame(learner.history)
    early = " Later epochs did no better, so it stopped." * (len(history) < len(learner.epochs))
    print(f"Training kept epoch {learner.best_epoch}.{early}", flush=True)
    return history.assign(kept=history["epoch"] == learner.best_epoch)


def _first_network(recipe: Recipe, model: Model, seed: int) -> ResNet:
    torch.manual_seed(seed)
    network = ResNet(recipe.architecture)
    if model.pretrained:
        from evenscan.learning.pretrained import load_pretrained

        load_pretrained(network, model.pretrained)
    return network


def _run(learner: Learner, device: torch.device, compiling: bool) -> None:
    for chatty in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")  # tips
        trainer = Trainer(
            accelerator=device.type,
            devices=1,
            precision=_PRECISIONS[devices.working_type(device)],
            benchmark=True,
            max_epochs=len(learner.epochs) - len(learner.history),
            reload_dataloaders_every_n_epochs=1,
            barebones=True,
            default_root_dir=learner.checkpoint.parent,
            plugins=[LightningEnvironment()],  # or SLURM's variables would make it a cluster job
        )
        if compiling:
            learner.score = _compiled(learner, trainer)
        with suppress(SIGTERMException):  # which would exit with status 0
            trainer.fit(learner)
    if trainer.received_sigterm:
        raise EvenscanError("Training was told to stop. Run again, and it resumes.")


def _compiled(learner: Learner, trainer: Trainer) -> Callable[[Tensor], Tensor]:
    """Return the network compiled, if a trial step works. Many nodes lack a compiler."""
    network = learner.network
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    images, _ = next(iter(learner.train_dataloader()))
    try:
        compiled = torch.compile(network.forward, dynamic=False)
        with trainer.precision_plugin.forward_context():  # any other would be compiled anew
            logits = compiled(images)
        logits.sum().backward()  # type: ignore[no-untyped-call]
    except torch.OutOfMemoryError:
        raise
    except Exception as error:
        print(f"Compiling failed ({type(error).__name__}); training goes on without.", flush=True)
        compiled = network.forward
    network.zero_grad()
    network.load_state_dict(before)
    return compiled
