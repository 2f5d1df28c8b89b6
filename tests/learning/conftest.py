from itertools import count

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_post_hook

from evenscan.config.images import Volumes
from evenscan.config.models import Model
from evenscan.learning.ensemble import save_ensemble
from evenscan.learning.network import ResNet
from evenscan.learning.training import train_member


@pytest.fixture(scope="session")
def classes():
    return ["CN", "AD"]


@pytest.fixture(scope="session")
def spot():
    """Where the volumes of cases are darker."""
    return np.s_[2:5, 7:10, 4:7]


@pytest.fixture(scope="session")
def rows(tmp_path_factory, classes, spot):
    """One member's assignments of 12³ volumes: 48 to train on, 24 to validate and 24 to test."""
    folder, random = tmp_path_factory.mktemp("arrays"), np.random.default_rng(0)
    names = [f"{number:03}" for number in range(96)]
    labels = np.resize(classes, len(names))
    for name, label in zip(names, labels, strict=True):
        volume = random.normal(0.6, 0.05, (12, 12, 12))
        volume[spot] -= 0.3 * (label == "AD")
        np.save(folder / f"{name}.npy", volume.astype(np.float16))
    return pd.DataFrame(
        {
            "fold": 1,
            "member": 1,
            "sample_id": names,
            "patient_id": [f"P{name}" for name in names],
            "label": labels,
            "role": np.repeat(["train", "validation", "test"], [48, 24, 24]),
            "draws": 1,
            "array": [str(folder / f"{name}.npy") for name in names],
            "slice": pd.array([None] * len(names), "Int64"),
        }
    )


@pytest.fixture
def train(rows, classes, tmp_path):
    """Train a tiny network in a named folder, and return its history and its weights' bytes."""

    def run(rows=rows, name="member", seed=0, **settings):
        model = Model(**{"depth": 10, "width": 4, "epochs": 3} | settings)
        weights = tmp_path / f"{name}.safetensors"
        history = train_member(rows, classes, model, seed, tmp_path / name, weights)
        return history, weights.read_bytes()

    return run


@pytest.fixture
def failing_at():
    """Raise an error at one step of the optimiser, within a `with` block."""

    def arrange(step, error):
        steps = count(1)

        def fail(*_):
            if next(steps) == step:
                raise error

        return register_optimizer_step_post_hook(fail)

    return arrange


@pytest.fixture
def as_if_trained():
    """Make a network whose batch normalisation does something, and images that suit it."""

    def make(architecture):
        torch.manual_seed(0)
        network, images = ResNet(architecture), torch.rand(4, *architecture.shape)
        with torch.no_grad():
            for layer in network.modules():
                if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d):
                    layer.momentum = 1
                    layer.weight.uniform_(0.2, 0.6)
                    layer.bias.normal_(0, 0.2)
            network(images)
        return network.eval(), images

    return make


@pytest.fixture(scope="session")
def weights(tmp_path_factory, rows, classes):
    """Two members that have learnt the spot."""
    folder, model = tmp_path_factory.mktemp("members"), Model(depth=10, width=4, epochs=12)
    paths = {(1, member): folder / f"{member}.safetensors" for member in (1, 2)}
    for (_, member), path in paths.items():
        train_member(rows, classes, model, member, folder / str(member), path)
    return paths


@pytest.fixture
def models(tmp_path, weights, rows, classes):
    folder, volumes = tmp_path / "experiment/models", Volumes(shape=(12, 12, 12))
    save_ensemble(folder, weights, classes, volumes, rows, target="diagnosis", average="logits")
    return folder


@pytest.fixture(scope="session", autouse=True)
def on_the_cpu():
    """Hide any GPU, since only a CPU repeats a training bit for bit."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("torch.cuda.is_available", lambda: False)
        yield
