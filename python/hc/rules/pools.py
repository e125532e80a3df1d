"""Pools."""

import math
from typing import NamedTuple

import torch
from torch.nn import functional

from ..errors import UnsupportedError
from ..graph import Value, constant, emit, iota
from .table import Argument, Result, Sizes, name_of, per_axis, ranks, rule


def _rank(out: Result) -> int:
    return int(next(filter(str.isdigit, name_of(out.op))))


def _pool(op: str, out: Result, operands: list[Value], **options: object) -> Value:
    """Supplies the batch axis, which PyTorch lets an input leave out."""
    batch = (1,) * (_rank(out) + 2 - len(out.shape))
    operands = [value.reshape(batch + value.shape) for value in operands]
    return emit(op, operands, batch + out.shape, **options).reshape(out.shape)


class Window(NamedTuple):
    size: list[int]
    stride: list[int]
    padding: list[list[int]]

    @classmethod
    def of(
        cls, out: Result, x: Value, size: Sizes, stride: Sizes, padding: Sizes | int
    ) -> "Window":
        """Pads the end for as many windows as PyTorch has, which covers `ceil_mode`."""
        rank = _rank(out)
        size, stride = per_axis(size, rank), per_axis(stride or size, rank)
        axes = zip(
            x.shape[-rank:], out.shape[-rank:], size, stride, per_axis(padding, rank), strict=True
        )
        return cls(size, stride, [[p, max(p, (m - 1) * s + k - n - p)] for n, m, k, s, p in axes])


@rule(*ranks("avg_pool{}d"))
def _avg_pool(
    out: Result,
    x: Value,
    size: Sizes,
    stride: Sizes = (),
    padding: Sizes | int = 0,
    *rest: Argument,
) -> Value:
    window = Window.of(out, x, size, stride, padding)
    means = _pool("avg_pool", out, [x], **window._asdict())
    if not rest:
        return means
    # The other arguments change only each window's divisor, which pooling ones reveals.
    ones = torch.ones(1, 1, *x.shape[-_rank(out) :], dtype=x.dtype, device=out.device)
    padded = functional.pad(ones, [n for pair in reversed(window.padding) for n in pair])
    factors = out.op(ones, size, stride, padding, *rest) / out.op(padded, size, stride)
    return means * constant(factors[0])


def _with_indices(op: str, out: Result, x: Value, **options: object) -> tuple[Value, Value]:
    space = x.shape[-_rank(out) :]
    key = x.detach().to(x.dtype if math.prod(space) <= 2**24 else torch.float64)
    positions = iota(math.prod(space), key.dtype).reshape(space).broadcast(x.shape)
    return _pool(op, out, [x], **options), _pool(op, out, [positions, key], **options)


@rule(*ranks("max_pool{}d", "max_pool{}d_with_indices"))
def _max_pool(
    out: Result,
    x: Value,
    size: Sizes,
    stride: Sizes = (),
    padding: Sizes | int = 0,
    dilation: Sizes | int = 1,
    ceil_mode: bool = False,
) -> Value | tuple[Value, Value]:
    if set(per_axis(dilation, 1)) != {1}:
        raise UnsupportedError("hc has no dilated pools")
    both = _with_indices("max_pool", out, x, **Window.of(out, x, size, stride, padding)._asdict())
    return both if name_of(out.op).endswith("indices") else both[0]


@rule(*ranks("adaptive_max_pool{}d"))
def _adaptive_max_pool(out: Result, x: Value, size: Sizes) -> tuple[Value, Value]:
    return _with_indices("adaptive_max_pool", out, x, size=out.shape[-_rank(out) :])


@rule(*ranks("adaptive_avg_pool{}d", "_adaptive_avg_pool{}d"))
def _adaptive_avg_pool(out: Result, x: Value, size: Sizes) -> Value:
    return _pool("adaptive_avg_pool", out, [x], size=out.shape[-_rank(out) :])


def take_maxima(x: Value, axis: int, index: Value) -> Value | None:
    """A gather at a max pool's indices as one pool with a key: pooling by magnitude."""
    pool = index
    while pool.op in ("reshape", "cast"):
        pool = pool.operands[0]
    if not pool.op.endswith("max_pool") or len(pool.operands) != 2 or not x.is_float:
        return None
    positions, key = pool.operands
    while positions.op in ("reshape", "broadcast"):
        positions = positions.operands[0]
    flat = (*key.shape[:2], math.prod(key.shape[2:]))
    if (
        positions.op != "iota"
        or x.shape != flat
        or index.shape[:2] != flat[:2]
        or x.axis(axis) != 2
    ):
        return None
    if x.dtype.to_real() != key.dtype:
        return None
    return emit(pool.op, [x.reshape(key.shape), key], pool.shape, **pool.options).reshape(
        index.shape
    )
