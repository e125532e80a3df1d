"""Layers in any algebra. A module's state dict is what a weights file holds."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from .algebra import Parts, add, norm, part_count, product, split
from .geometry import Geometry, Sizes


def zeros(algebra: str, shape: Sizes) -> Tensor:
    """Numbers shaped as in files, but with each component contiguous in memory."""
    return torch.zeros(part_count(algebra), *shape).movedim(0, -1).squeeze(-1)


def per_channel(p: Parts, like: Parts) -> Parts:
    """Shapes (C,) to broadcast against (N, C, ...)."""
    return tuple(t.reshape(-1, *[1] * (like[0].dim() - 2)) for t in p)


def normalize(
    algebra: str, u: Parts, scale: Parts, shift: Parts, mean: Parts, variance: Tensor, eps: float
) -> Parts:
    gain = tuple(t * torch.rsqrt(variance + eps) for t in scale)
    centred = add(u, per_channel(tuple(-t for t in mean), u))
    return add(product(algebra, torch.mul, centred, per_channel(gain, u)), per_channel(shift, u))


class Layout:
    """How a network holds its activations: here, one tensor for each component.

    The peers substitute other layouts, and so reuse each network's `forward`.
    """

    def pack(self, u: Parts) -> Parts:
        return u

    def unpack(self, u: Parts) -> Parts:
        return u

    def each(self, op: Callable[[Tensor], Tensor], u: Parts) -> Parts:
        """Applies `op`, which treats all channels alike, to each component."""
        return tuple(op(t) for t in u)

    def relu(self, u: Parts) -> Parts:
        return self.each(torch.relu, u)

    def concat_parts(self, u: Parts) -> Tensor:
        return torch.cat(u, 1) if len(u) > 1 else u[0]


class Linear(nn.Module):
    """A convolution or a dense layer."""

    def __init__(self, algebra: str, geometry: Geometry, *, bias: bool = False):
        super().__init__()
        self.algebra, self.geometry = algebra, geometry
        bound = math.sqrt(3 / (math.prod(geometry.weight_shape[1:]) * part_count(algebra)))

        def uniform(shape: Sizes) -> nn.Parameter:
            return nn.Parameter(zeros(algebra, shape).uniform_(-bound, bound))

        self.weight = uniform(geometry.weight_shape)
        self.bias = uniform((geometry.outputs,)) if bias else None

    def forward(self, u: Parts) -> Parts:
        weight = split(self.algebra, self.weight)
        if self.algebra == "real":
            return (self.geometry.apply(u[0], weight[0], self.bias),)
        v = product(self.algebra, self.geometry.apply, u, weight)
        return v if self.bias is None else add(v, per_channel(split(self.algebra, self.bias), v))


class BatchNorm(nn.Module):
    """Normalises by the biased variance and tracks the unbiased one, as PyTorch does."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, algebra: str, channels: int, eps: float = 1e-5, momentum: float = 0.1):
        super().__init__()
        self.algebra, self.eps, self.momentum = algebra, eps, momentum
        one = zeros(algebra, (channels,))
        split(algebra, one)[0].fill_(1)
        self.weight = nn.Parameter(one)
        self.bias = nn.Parameter(zeros(algebra, (channels,)))
        self.register_buffer("running_mean", zeros(algebra, (channels,)))
        self.register_buffer("running_var", torch.ones(channels))

    def forward(self, u: Parts) -> Parts:
        mean, variance = split(self.algebra, self.running_mean), self.running_var
        if self.training:
            mean, variance = self.track(u)
        scale, shift = split(self.algebra, self.weight), split(self.algebra, self.bias)
        return normalize(self.algebra, u, scale, shift, mean, variance, self.eps)

    def track(self, u: Parts) -> tuple[Parts, Tensor]:
        """Returns the batch's statistics, and moves the running ones towards them."""
        axes = [0, *range(2, u[0].dim())]
        mean = tuple(t.mean(axes) for t in u)
        centred = add(u, per_channel(tuple(-t for t in mean), u))
        variance = norm(self.algebra, centred).square().mean(axes)
        self.move(mean, variance, u[0].numel() // variance.numel())
        return mean, variance

    def move(self, mean: Parts, variance: Tensor, count: int) -> None:
        with torch.no_grad():
            for running, now in zip(split(self.algebra, self.running_mean), mean, strict=True):
                running.lerp_(now, self.momentum)
            self.running_var.lerp_(variance * count / (count - 1), self.momentum)

    def unsettle(self) -> None:
        """Moves off the defaults, which would hide a wrong fold."""
        with torch.no_grad():
            for p in (self.weight, self.bias, self.running_mean):
                p.add_(0.2 * torch.randn_like(p))
            self.running_var.uniform_(0.5, 1.5)
