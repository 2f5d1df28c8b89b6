"""A 3×3×3 convolution in four ninths of the multiplications, for prediction on a CPU.

This is the minimal filtering algorithm F(6, 3) of Lavin and Gray (2016) along the first axis:
six planes of output come from eight 2D convolutions instead of eighteen. cuDNN has its own.
"""

import math
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

_TILE = 6
_POINTS = (1.0, 0.0, -1.0, 2.0, -2.0, 0.5, -0.5)  # and infinity
_CHANNELS = range(64, 257)  # with fewer the transforms cost more, and with more the kernels do


def use_winograd(network: nn.Module) -> None:
    """Replace the convolutions of a trained network where that is faster."""
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            wide = isinstance(layer, nn.Conv3d) and layer.in_channels in _CHANNELS
            if wide and layer.kernel_size == (3, 3, 3) and layer.stride == (1, 1, 1):
                setattr(parent, name, Winograd(cast(nn.Conv3d, layer)))


class Winograd(nn.Module):
    def __init__(self, convolution: nn.Conv3d) -> None:
        super().__init__()
        kernels = torch.einsum("pd,oidhw->poihw", _powers(3), convolution.weight.detach())
        self.kernels = [kernel.contiguous(memory_format=torch.channels_last) for kernel in kernels]
        # Every power of the first point is 1, so what is added there reaches every plane once.
        self.biases = [convolution.bias, *[None] * len(_POINTS)]

    def forward(self, features: Tensor) -> Tensor:
        count, channels, depth, *plane = features.shape
        into, back = _transforms(depth)
        planes = features.movedim(1, -1).flatten(2)
        products = []
        for rows, kernel, bias in zip(into, self.kernels, self.biases, strict=True):
            mixed = torch.bmm(rows.expand(count, -1, -1), planes).view(-1, *plane, channels)
            product = functional.conv2d(mixed.movedim(-1, 1), kernel, bias, padding=1)
            products.append(product.movedim(1, -1).reshape(count, len(rows), -1))
        result = torch.bmm(back.expand(count, -1, -1), torch.cat(products, dim=1))
        return result.view(count, depth, *plane, -1).movedim(-1, 1)


def _transforms(depth: int) -> tuple[Tensor, Tensor]:
    """Return the matrices from planes to each point's tiles and back, with the padding in them."""
    tiles, span = math.ceil(depth / _TILE), len(_POINTS) + 1
    windows = functional.pad(torch.eye(depth), (1, _TILE + 1)).unfold(1, span, _TILE)[:, :tiles]
    into = torch.einsum("wp,dtw->ptd", _powers(span).double().inverse().float(), windows)
    back = torch.einsum("po,st->sopt", _powers(_TILE), torch.eye(tiles))
    return into, back.reshape(tiles * _TILE, -1)[:depth]


def _powers(terms: int) -> Tensor:
    """Return the matrix that evaluates a polynomial at each of the points."""
    finite = torch.vander(torch.tensor(_POINTS), terms, increasing=True)
    return torch.cat([finite, torch.eye(terms)[-1:]])
