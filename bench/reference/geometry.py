"""The shape of a convolution over up to three axes. With no axes it is a dense layer."""

import math
from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

Sizes = tuple[int, ...]
Padding = tuple[tuple[int, int], ...]


def pad(x: Tensor, padding: Padding, value: float = 0.0) -> Tensor:
    """Pads the last axes by a (before, after) pair each."""
    return F.pad(x, [n for pair in reversed(padding) for n in pair], value=value)


def same_padding(size: int, taps: int, stride: int, dilation: int = 1) -> tuple[int, int]:
    """Gives ceil(size / stride) outputs, with an odd zero at the end."""
    total = max(0, (math.ceil(size / stride) - 1) * stride + (taps - 1) * dilation + 1 - size)
    return total // 2, total - total // 2


@dataclass(frozen=True)
class Geometry:
    inputs: int
    outputs: int
    taps: Sizes = ()
    stride: Sizes = ()
    dilation: Sizes = ()
    padding: Padding = ()
    groups: int = 1

    @property
    def rank(self) -> int:
        return len(self.taps)

    @property
    def weight_shape(self) -> Sizes:
        return self.outputs, self.inputs // self.groups, *self.taps

    def output_size(self, size: Sizes) -> Sizes:
        axes = zip(size, self.taps, self.stride, self.dilation, self.padding, strict=True)
        return tuple((n + sum(p) - (k - 1) * d - 1) // s + 1 for n, k, s, d, p in axes)

    def apply(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if self.rank == 0:
            return F.linear(x, weight, bias)
        margins = [before for before, _ in self.padding]
        if any(before != after for before, after in self.padding):
            x, margins = pad(x, self.padding), [0] * self.rank
        conv = (F.conv1d, F.conv2d, F.conv3d)[self.rank - 1]
        return conv(x, weight, bias, self.stride, margins, self.dilation, self.groups)


def cube(
    rank: int,
    inputs: int,
    outputs: int,
    taps: int,
    *,
    stride: int = 1,
    dilation: int = 1,
    padding: tuple[int, int] | None = None,
    groups: int = 1,
) -> Geometry:
    """A convolution that is alike on every axis, by default padded by half its reach."""
    padding = padding or (dilation * (taps // 2),) * 2
    return Geometry(
        inputs,
        outputs,
        (taps,) * rank,
        (stride,) * rank,
        (dilation,) * rank,
        (padding,) * rank,
        groups,
    )
