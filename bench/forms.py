"""Rewrites a reference network as an expert would by hand, with batch norm folded.

| Form    | Each layer is                                                                  |
|---------|--------------------------------------------------------------------------------|
| block   | one real layer over both components                                            |
| lean    | the fewest real layers that the algebra allows                                 |
| stacked | lean, but a dense layer reads each weight once, for both components as a batch |
| native  | one layer of torch.complex64                                                   |

The engines' fastest kernels are 2-D, so a 1-D convolution becomes one of height 1.
"""

import copy
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor, nn

from .reference.algebra import SIGMA, Parts, product, split
from .reference.geometry import Geometry
from .reference.layers import BatchNorm, Layout, Linear
from .reference.networks import Cell, Network


class BlockLayout(Layout):
    """One tensor, in which each group's channels are all x and then all y."""

    def __init__(self, groups: int):
        self.groups = groups

    def pack(self, u: Parts) -> Parts:
        if self.groups == 1:
            return (torch.cat(u, 1),)
        return (torch.cat([t.unflatten(1, (self.groups, -1)) for t in u], 2).flatten(1, 2),)

    def unpack(self, u: Parts) -> Parts:
        if self.groups == 1:
            return u[0].chunk(2, 1)
        return tuple(t.flatten(1, 2) for t in u[0].unflatten(1, (self.groups, 2, -1)).unbind(2))


class NativeLayout(Layout):
    def pack(self, u: Parts) -> Parts:
        return (torch.complex(*u),)

    def unpack(self, u: Parts) -> Parts:
        return u[0].real, u[0].imag

    def each(self, op: Callable[[Tensor], Tensor], u: Parts) -> Parts:
        return self.pack(super().each(op, self.unpack(u)))

    def relu(self, u: Parts) -> Parts:
        return (torch.view_as_complex(torch.view_as_real(u[0]).relu()),)

    def concat_parts(self, u: Parts) -> Tensor:
        return super().concat_parts(self.unpack(u))


def in_two_axes(geometry: Geometry) -> Geometry:
    if geometry.rank != 1:
        return geometry
    return replace(
        geometry,
        taps=(1, *geometry.taps),
        stride=(1, *geometry.stride),
        dilation=(1, *geometry.dilation),
        padding=((0, 0), *geometry.padding),
    )


class Term(nn.Module):
    """One call of an engine's own convolution or dense layer."""

    def __init__(self, geometry: Geometry, weight: Tensor, bias: Tensor):
        super().__init__()
        self.geometry = in_two_axes(geometry)
        weight = weight.reshape(weight.shape[:2] + self.geometry.taps)
        self.weight, self.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias.contiguous())

    def forward(self, x: Tensor) -> Tensor:
        return self.geometry.apply(x, self.weight, self.bias)


def folded(layer: Linear, norm: BatchNorm | None) -> tuple[Parts, Parts]:
    """The weight and the bias of one layer that does the work of both."""
    algebra = layer.algebra
    weight = split(algebra, layer.weight)
    bias = tuple(t.new_zeros(len(t)) for t in weight)
    if layer.bias is not None:
        bias = split(algebra, layer.bias)
    if norm is None:
        return weight, bias
    gain = tuple(t * torch.rsqrt(norm.running_var + norm.eps) for t in split(algebra, norm.weight))
    per_output = tuple(t.reshape(-1, *[1] * (weight[0].dim() - 1)) for t in gain)
    bias = tuple(t[0] for t in norm(tuple(t[None] for t in bias)))
    return product(algebra, torch.mul, weight, per_output), bias


def terms(
    kind: str, algebra: str, weight: Parts, bias: Parts, groups: int
) -> list[tuple[Tensor, Tensor]]:
    """The weight and the bias of each real layer that `Rewritten.forward` combines."""
    if kind == "real":
        return [(weight[0], bias[0])]
    (a, b), (p, q), zero = weight, bias, torch.zeros_like(bias[0])
    match kind:
        case "block":
            a, b, p, q = (t.unflatten(0, (groups, -1)) for t in (a, b, p, q))
            rows = torch.cat([a, SIGMA[algebra] * b], 2), torch.cat([b, a], 2)
            return [(torch.cat(rows, 1).flatten(0, 1), torch.cat([p, q], 1).flatten())]
        case "native":
            return [(torch.complex(a, b), torch.complex(p, q))]
        case "stacked":
            # The first bias reaches both components, so the second makes up the difference.
            shared = p if algebra == "dual" else (p + q) / 2
            return [(a, shared), (b, q - shared)]
        case "complex":
            return [(a, zero), (-a - b, p), (b - a, q)]
        case "dual":
            return [(a, p), (b, q), (a, zero)]
        case _:
            return [((a + sign * b) / 2, (p + sign * q) / 2) for sign in (1, -1)]


class Rewritten(nn.Module):
    def __init__(self, layer: Linear, norm: BatchNorm | None, form: str):
        super().__init__()
        self.algebra, geometry = layer.algebra, layer.geometry
        lean = form == "lean" or (form == "stacked" and geometry.rank > 0)
        self.kind = self.algebra if lean or self.algebra == "real" else form
        pairs = terms(self.kind, self.algebra, *folded(layer, norm), geometry.groups)
        self.terms = nn.ModuleList(Term(geometry, weight, bias) for weight, bias in pairs)

    def forward(self, u: Parts) -> Parts:
        f = self.terms
        if len(u) == 1:
            return (f[0](u[0]),)
        x, y = u
        match self.kind:
            case "stacked":
                both = torch.cat(u)
                ax, ay = f[0](both).chunk(2)
                if self.algebra == "dual":
                    return ax, ay + f[1](x)
                bx, by = f[1](both).chunk(2)
                return ax - by, ay + bx
            case "complex":
                shared = f[0](x + y)
                return f[1](y) + shared, f[2](x) + shared
            case "dual":
                return f[0](x), f[1](x) + f[2](y)
            case _:
                plus, minus = f[0](x + y), f[1](x - y)
                return plus + minus, plus - minus


def geometries(network: Network) -> list[Geometry]:
    return [m.geometry for m in network.modules() if isinstance(m, Linear)]


def forms_of(network: Network) -> list[str]:
    if network.algebra == "real":
        return ["block"]
    forms = ["block", "lean"]
    if network.algebra != "double" and any(g.rank == 0 for g in geometries(network)):
        forms.append("stacked")
    return [*forms, "native"] if network.algebra == "complex" else forms


class InForm:
    """A network in one form, with the conversions that the benchmark leaves untimed."""

    def __init__(self, network: Network, form: str):
        first = geometries(network)[0]
        self.form, self.lifted = form, first.rank == 1
        self.layout = Layout()
        if form == "native":
            self.layout = NativeLayout()
        elif form == "block" and network.algebra != "real":
            self.layout = BlockLayout(first.groups)
        self.module = copy.deepcopy(network)
        for parent in list(self.module.modules()):
            if isinstance(parent, Cell):
                parent.layout = self.layout
            self.rewrite(parent)
        self.module.eval()

    def rewrite(self, parent: nn.Module) -> None:
        """Replaces the layers that are children of `parent`."""
        children = [*parent.named_children(), ("", None)]
        for (name, child), (next_name, following) in pairwise(children):
            if isinstance(child, Linear):
                norm = following if isinstance(following, BatchNorm) else None
                parent.add_module(name, Rewritten(child, norm, self.form))
                if norm is not None:
                    parent.add_module(next_name, nn.Identity())

    def encode(self, u: Parts) -> Parts:
        if self.module.input_algebra != "real":
            u = self.layout.pack(u)
        return tuple((t.unsqueeze(2) if self.lifted else t).contiguous() for t in u)

    def decode(self, v: Parts) -> Parts:
        if self.module.output_algebra != "real":
            v = self.layout.unpack(v)
        return tuple(t.squeeze(2) if self.lifted and t.dim() > 2 else t for t in v)
