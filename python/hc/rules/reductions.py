"""Sums, extremes, moments and running sums."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ..graph import Value, concat, emit, iota, widen
from .table import Argument, Result, Sizes, decomposition, name_of, rule

Axes = Sizes | int | None


def _axes(x: Value, axes: Axes) -> Sequence[int]:
    return [axes] if isinstance(axes, int) else axes or range(x.rank)


def _extreme(x: Value, axes: Axes, smallest: bool) -> Value:
    x = x if x.is_float else x.to(torch.float64)
    return -(-x).reduce("max", _axes(x, axes)) if smallest else x.reduce("max", _axes(x, axes))


@rule("sum", "mean")
def _sum(
    out: Result, x: Value, axes: Axes = None, keep: bool = False, dtype: object = None
) -> Value:
    op, axes = name_of(out.op), [x.axis(axis) for axis in _axes(x, axes)]
    if x.numbers and x.dtype == out.dtype and x.rank - 1 not in axes:
        return x.numbers.reduce(op, axes).as_pairs().reshape(out.shape)
    return x.to(out.dtype).reduce(op, axes).reshape(out.shape)


@rule("prod")
def _prod(
    out: Result, x: Value, axis: int | None = None, keep: bool = False, dtype: object = None
) -> Value:
    x = x.to(out.dtype)
    if axis is None or not x.rank:
        x, axis = x.reshape([math.prod(x.shape)]), 0
    while half := x.shape[axis] // 2:
        pairs = x.slice(axis, 0, half) * x.slice(axis, half, 2 * half)
        x = concat([pairs, x.slice(axis, -1, None)], axis) if x.shape[axis] % 2 else pairs
    return x.reshape(out.shape)


@rule("amax", "amin", "max.default", "min.default")
def _amax(out: Result, x: Value, axes: Axes = None, keep: bool = False) -> Value:
    return _extreme(x, axes, name_of(out.op).endswith("min")).reshape(out.shape)


@rule("max.dim", "min.dim")
def _max_with_index(out: Result, x: Value, axis: int, keep: bool = False) -> tuple[Value, Value]:
    """The first extreme, which alone gets the gradient."""
    x = x.reshape(x.shape or [1])
    size = x.shape[axis]
    positions = iota(size, torch.float64).reshape([size] + [1] * (x.rank - 1 - x.axis(axis)))
    best = _extreme(x.detach(), axis, name_of(out.op).endswith("min"))
    is_best = best.compare("eq", x).apply("maximum", x.compare("ne", x))
    index = _extreme(positions.where(is_best, size), axis, smallest=True)
    value = x.to(best.dtype).where(positions.compare("eq", index), 0).reduce("sum", [axis])
    return value.reshape(out.shape), index.reshape(out.shape)


@rule("argmax", "argmin")
def _argmax(out: Result, x: Value, axis: int | None = None, keep: bool = False) -> Value:
    flat = x.reshape([math.prod(x.shape)])
    return _max_with_index(out, flat if axis is None else x, axis or 0)[1]


@rule("any", "all")
def _any(out: Result, x: Value, axes: Axes = None, keep: bool = False) -> Value:
    truth = x.to(torch.bool).to(torch.float32)
    return _extreme(truth, axes, name_of(out.op) == "all").reshape(out.shape)


@rule("var.correction", "std.correction", "var_mean.correction", "std_mean.correction")
def _variance(
    out: Result, x: Value, axes: Axes = None, correction: float | None = None, keepdim: bool = False
) -> Value | tuple[Value, Value]:
    mean = x.reduce("mean", _axes(x, axes))
    count = math.prod(x.shape) // math.prod(mean.shape) - (1 if correction is None else correction)
    squares = (x - mean.detach()).norm("squared_norm").reduce("sum", _axes(x, axes))
    spread = squares / max(count, 0)
    spread = (_root(spread, 2) if name_of(out.op).startswith("std") else spread).reshape(out.shape)
    return (spread, mean.reshape(out.shape)) if name_of(out.op).endswith("mean") else spread


def _root(x: Value, degree: float) -> Value:
    """Its gradient at 0 is 0, as for PyTorch's norms."""
    nonzero = x.compare("ne", 0)
    safe = x.where(nonzero, 1)
    return (safe.apply("sqrt") if degree == 2 else safe.apply("pow", 1 / degree)).where(nonzero, 0)


@rule("linalg_vector_norm")
def _vector_norm(
    out: Result,
    x: Value,
    order: float = 2,
    axes: Axes = None,
    keep: bool = False,
    dtype: object = None,
) -> Value:
    x = widen(x, out.dtype)
    if math.isinf(order):
        return _extreme(x.norm(), axes, order < 0).reshape(out.shape)
    if order in (0, 1):
        terms = x.norm() if order else x.to(torch.bool).to(out.dtype)
        return terms.reduce("sum", _axes(x, axes)).reshape(out.shape)
    terms = x.norm("squared_norm") if order == 2 else x.norm().apply("pow", order)
    return _root(terms.reduce("sum", _axes(x, axes)), order).reshape(out.shape)


@rule("cumsum")
def _cumsum(out: Result, x: Value, axis: int, dtype: object = None) -> Value:
    x = x.to(out.dtype)
    return emit("cumsum", [x], x.shape, axis=x.axis(axis)) if x.rank else x


@rule("cumprod")
def _cumprod(out: Result, x: Value, axis: int, dtype: object = None) -> Value:
    """Multiplies the tensor by itself at distances of 1, 2, 4 and so on."""
    x = x.to(out.dtype)
    for level in range((x.shape[axis] - 1).bit_length() if x.rank else 0):
        ones = widen(1, x.dtype).to(x.dtype).broadcast(x.resized(axis, 2**level))
        x = x * concat([ones, x.slice(axis, 0, -(2**level))], axis)
    return x


@decomposition("equal")
def _equal(a: Tensor, b: Tensor) -> bool:
    return a.shape == b.shape and bool((a == b).all())


@decomposition("allclose")
def _allclose(*args: Argument) -> bool:
    return bool(torch.isclose(*args).all())
