import pytest
import torch
from monai.networks.nets import resnet50
from torch import nn

from evenscan.learning import devices
from evenscan.learning.network import parameter_count
from evenscan.learning.prediction import quickened
from evenscan.learning.recipe import Architecture
from evenscan.learning.winograd import Winograd


def test_the_papers_network_equals_monais_in_its_plain_and_its_fast_form(as_if_trained):
    architecture = Architecture(shape=(40, 33, 36), classes=3, depth=50, width=64, stem=7)
    network, images = as_if_trained(architecture)
    peer = resnet50(
        spatial_dims=3, n_input_channels=1, num_classes=3, conv1_t_stride=2, bias_downsample=False
    )
    peer.load_state_dict(network.state_dict())
    with torch.no_grad():
        expected = peer.eval()(images[:, None])
        torch.testing.assert_close(network(images), expected, atol=1e-5, rtol=0)
        fast = quickened(network, torch.device("cpu"))
        torch.testing.assert_close(fast(images), expected, atol=1e-4, rtol=0)
    assert expected.std(0).min() > 1e-3
    assert any(isinstance(layer, Winograd) for layer in fast.modules())
    assert round(parameter_count(architecture) / 1e6, 1) == 46.2


@pytest.mark.parametrize("depth", [1, 2, 5, 6, 7, 12])
def test_minimal_filtering_equals_the_convolution_at_any_depth(depth):
    torch.manual_seed(depth)
    convolution, features = nn.Conv3d(3, 5, 3, padding=1), torch.randn(2, 3, depth, 4, 5)
    torch.testing.assert_close(
        Winograd(convolution)(features), convolution(features), atol=3e-5, rtol=0
    )


@pytest.mark.parametrize(("shape", "imagenet"), [((12, 12, 12), False), ((32, 32), True)])
def test_a_gpus_half_precision_gives_nearly_the_logits_of_float32(as_if_trained, shape, imagenet):
    architecture = Architecture(
        shape=shape, classes=2, depth=10, width=8, stem=3, imagenet=imagenet
    )
    network, images = as_if_trained(architecture)
    with torch.no_grad():
        expected = network(images)
        torch.testing.assert_close(
            network.folded(torch.half)(images.half()), expected, atol=0.006, rtol=0
        )


@pytest.mark.parametrize(
    ("generation", "precision"), [(6, torch.float), (7, torch.half), (9, torch.bfloat16)]
)
def test_precision_follows_the_gpus_tensor_cores(monkeypatch, generation, precision):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (generation, 0))
    assert devices.working_type(torch.device("cuda")) == precision
    assert devices.scoring_type(torch.device("cuda")) == (
        torch.half if generation > 6 else precision
    )
    assert devices.working_type(torch.device("cpu")) == torch.float
