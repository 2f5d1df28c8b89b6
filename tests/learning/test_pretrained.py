import numpy as np
import pytest
import torch
from safetensors.torch import load, save_file

from evenscan.errors import InputError
from evenscan.learning import pretrained
from evenscan.learning.network import ResNet
from evenscan.learning.recipe import Architecture

RESNET18 = {"depth": 18, "width": 64, "epochs": 1}


@pytest.fixture
def slices(rows, tmp_path):
    np.save(tmp_path / "stack.npy", np.random.default_rng(0).random((8, 32, 32)).astype(np.float16))
    return rows[:8].assign(array=str(tmp_path / "stack.npy"), slice=range(8))


def test_training_starts_from_the_file_and_moves_every_layer(train, slices, tmp_path):
    shaped = ResNet(
        Architecture(shape=(32, 32), classes=2, depth=18, width=64, stem=7, imagenet=True)
    )
    start = {name: w for name, w in shaped.state_dict().items() if not name.startswith("fc.")}
    file = tmp_path / "imagenet.safetensors"
    save_file(start | {"fc.weight": torch.zeros(1000, 512), "fc.bias": torch.zeros(1000)}, file)
    trained = load(train(slices, pretrained=str(file), **RESNET18)[1])
    moves = [(trained[name] - w).abs().max() for name, w in start.items() if w.ndim == 4]
    assert len(moves) == 20
    assert all(0 < move < 1e-4 for move in moves)


@pytest.mark.parametrize(
    ("write", "fault"),
    [
        (lambda file: None, "is missing"),
        (lambda file: torch.save({}, file), "does not hold"),
        (lambda file: save_file({"conv1.weight": torch.zeros(64, 3, 7, 7)}, file), "does not hold"),
    ],
)
def test_a_wrong_file_never_means_random_weights(train, slices, tmp_path, write, fault):
    write(file := tmp_path / "start.safetensors")
    with pytest.raises(InputError, match=f"{fault}.*Download https://huggingface.co/timm/resnet18"):
        train(slices, pretrained=str(file), **RESNET18)


def test_a_hub_out_of_reach_never_means_random_weights(train, slices, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(pretrained, "hf_hub_download", offline)
    with pytest.raises(InputError, match=r"could not be downloaded.*'pretrained'"):
        train(slices, pretrained="imagenet", **RESNET18)
