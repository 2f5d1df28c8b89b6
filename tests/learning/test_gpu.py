"""The CUDA path, against float32 on the CPU and the planted spot."""

import copy

import pandas as pd
import pytest
import torch
from safetensors.torch import load
from sklearn.metrics import roc_auc_score
from torch import nn

from evenscan.learning import devices, learner
from evenscan.learning.arrays import Arrays
from evenscan.learning.attribution import attribution
from evenscan.learning.network import ResNet, log_odds
from evenscan.learning.prediction import predict, quickened
from evenscan.learning.recipe import Architecture

GPU, IS_AVAILABLE = torch.device("cuda", 0), torch.cuda.is_available
PAPERS = Architecture(shape=(96, 96, 96), classes=3, depth=50, width=64, stem=7)
SLICES = Architecture(shape=(224, 224), classes=2, depth=18, width=64, stem=7, imagenet=True)

pytestmark = pytest.mark.skipif(not IS_AVAILABLE(), reason="It needs a GPU.")


@pytest.fixture
def use_gpu(monkeypatch):
    """Return a function that shows the GPU, which the other tests hide."""
    return lambda: monkeypatch.setattr(torch.cuda, "is_available", IS_AVAILABLE)


def auroc_on_the_cpu(weights, rows):
    network = ResNet(Architecture(shape=(12, 12, 12), classes=2, depth=10, width=4, stem=3))
    network.load_state_dict(load(weights))
    tested = rows[rows["role"] == "test"]
    images = torch.from_numpy(Arrays(tested).read(range(len(tested)))).float()
    return roc_auc_score(tested["label"] == "AD", log_odds(network.eval()(images), 1).detach())


@pytest.mark.parametrize("architecture", [PAPERS, SLICES])
def test_a_full_size_network_tells_images_apart_as_on_the_cpu(use_gpu, as_if_trained, architecture):
    use_gpu()
    network, images = as_if_trained(architecture)
    with torch.no_grad():
        expected = network(images)
        found = quickened(network, GPU)(images.to(GPU, devices.scoring_type(GPU))).cpu()
    assert (found - expected).abs().max() < expected.std(0).max() / 4


def test_gradients_in_mixed_precision_point_as_on_the_cpu(use_gpu, as_if_trained):
    use_gpu()
    shallow = PAPERS.model_copy(update={"shape": (64, 64, 64), "depth": 10, "width": 16})
    network, images = as_if_trained(shallow)
    moved, precision = copy.deepcopy(network).to(GPU).channels_last(), devices.working_type(GPU)
    with torch.autocast(GPU.type, precision, enabled=precision != torch.float):
        logits = moved(images.to(GPU))
    for outputs in (logits, network(images)):
        (1000 * outputs[:, 0].sum()).backward()  # scaled, as float16 needs
    for found, expected in zip(moved.parameters(), network.parameters(), strict=True):
        pair = found.grad.cpu().flatten(), expected.grad.flatten()
        assert nn.functional.cosine_similarity(*pair, dim=0) > 0.9


@pytest.mark.parametrize("precision", [None, torch.half, torch.float])
@pytest.mark.parametrize("free_bytes", [0, 2**30], ids=["streamed", "held"])
def test_it_learns_the_spot(use_gpu, train, rows, monkeypatch, capsys, precision, free_bytes):
    use_gpu()
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_bytes, 2**30))
    if precision:
        monkeypatch.setattr(devices, "working_type", lambda device: precision)
    _, weights = train(epochs=12)
    assert auroc_on_the_cpu(weights, rows) > 0.95
    assert capsys.readouterr().out.startswith("Training on the GPU")


def test_a_compiled_training_resumes(use_gpu, train, rows, failing_at, monkeypatch, capsys):
    use_gpu()
    monkeypatch.setattr(learner, "_SAVING_SHARE", float("inf"))
    with failing_at(20, ConnectionError), pytest.raises(ConnectionError):
        train(epochs=12, compile=True)
    _, weights = train(epochs=12, compile=True)
    assert auroc_on_the_cpu(weights, rows) > 0.95
    printed = capsys.readouterr().out
    assert "Resuming after epoch 3" in printed
    assert "Compiling failed" not in printed


def test_each_row_scores_as_on_the_cpu(use_gpu, models, rows):
    wanted = pd.concat([rows[48:85], rows[60:].assign(member=2)]).sample(frac=1, random_state=0)
    expected = predict(models, wanted)
    use_gpu()
    pd.testing.assert_frame_equal(predict(models, wanted, batch_size=7), expected, atol=0.02)


def test_attribution_is_as_on_the_cpu(use_gpu, models, rows):
    expected = attribution(models, rows)
    use_gpu()
    assert attribution(models, rows) == pytest.approx(expected, abs=0.02)
