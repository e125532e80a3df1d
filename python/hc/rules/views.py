"""Ops whose result shares its operand's memory, each with its inverse for writes."""

import math
from collections.abc import Callable
from itertools import accumulate

import torch
from torch import Tensor

from ..errors import UnsupportedError
from ..graph import Value, constant, emit, make
from .indexing import put_at, take_at
from .table import VIEWS, Argument, Result, Sizes, decomposition, rule


def _own_inverse(names: str, function: Callable[..., Value]) -> None:
    for name in names.split():
        VIEWS[name] = (
            lambda out, x, *args: function(x, *args),
            lambda out, x, new, *args: function(new, *args),
        )


_own_inverse("alias detach", lambda x: x)
_own_inverse("_conj", Value.conj)
_own_inverse("_neg_view", Value.__neg__)
_own_inverse("t", lambda x: x.swap(0, -1))
_own_inverse("transpose", Value.swap)


def _reshape(out: Result, x: Value, *args: Argument) -> Value:
    if x.dtype != out.dtype:
        raise UnsupportedError("hc cannot view the bits of a tensor as another type")
    return x.reshape(out.shape)


def _put_reshaped(out: Result, x: Value, new: Value, *args: Argument, **kwargs: Argument) -> Value:
    if math.prod(x.shape) != math.prod(new.shape):
        raise UnsupportedError("it writes to an expanded tensor")
    return new.reshape(x.shape)


for _name in ("view", "_unsafe_view", "_reshape_alias", "squeeze", "unsqueeze"):
    VIEWS[_name] = _reshape, _put_reshaped
VIEWS["expand"] = lambda out, x, *args, **kwargs: x.broadcast(out.shape), _put_reshaped
VIEWS["permute"] = (
    lambda out, x, axes: x.permute(axes),
    lambda out, x, new, axes: new.permute(
        [[x.axis(a) for a in axes].index(i) for i in range(x.rank)]
    ),
)
VIEWS["view_as_real"] = lambda out, u: u.as_pairs(), lambda out, u, new: new.as_numbers()
VIEWS["view_as_complex"] = lambda out, x: x.as_numbers(), lambda out, x, new: new.as_pairs()
VIEWS["real"] = lambda out, u: u.part(0), lambda out, u, new: make(new, u.part(1))
VIEWS["imag"] = lambda out, u: u.part(1), lambda out, u, new: make(u.part(0), new)


def _slice(
    out: Result,
    x: Value,
    axis: int = 0,
    start: int | None = None,
    stop: int | None = None,
    step: int = 1,
) -> Value:
    return x.slice(axis, start, stop, step)


@rule("slice_scatter")
def _put_slice(
    out: Result,
    x: Value,
    new: Value,
    axis: int = 0,
    start: int | None = None,
    stop: int | None = None,
    step: int = 1,
) -> Value:
    taken = range(x.shape[axis])[start:stop:step]
    if len(taken) in (0, x.shape[axis]):
        return new if taken else x
    bounds = {"start": taken.start, "stop": taken.stop, "step": step}
    return emit("assign", [x, new.to(x.dtype)], x.shape, axis=axis, **bounds)


@rule("select_scatter")
def _put_selected(out: Result, x: Value, new: Value, axis: int, index: int) -> Value:
    return _put_slice(out, x, new.unsqueeze(axis), axis, index, index + 1 or None)


VIEWS["slice"] = _slice, _put_slice
VIEWS["select"] = lambda out, x, axis, index: x.at(axis, index), _put_selected


def _positions(out: Result, x: Value, *args: Argument) -> Value:
    """Where each element of the view lies in the flattened source."""
    return constant(
        out.op(torch.arange(math.prod(x.shape), device=out.device).view(x.shape), *args)
    )


def _get_anywhere(out: Result, x: Value, *args: Argument) -> Value:
    return take_at(x, _positions(out, x, *args))


def _put_anywhere(out: Result, x: Value, new: Value, *args: Argument) -> Value:
    return put_at(x, _positions(out, x, *args), new, accumulate=False)


def _unfold(out: Result, x: Value, axis: int, size: int, step: int) -> Value:
    return emit("frames", [x], out.shape, axis=axis, size=size, step=step)


VIEWS["diagonal"] = _get_anywhere, _put_anywhere
VIEWS["unfold"] = _unfold, _put_anywhere


@decomposition("split_with_sizes", "unsafe_split_with_sizes")
def _split_with_sizes(x: Tensor, sizes: Sizes, axis: int = 0) -> list[Tensor]:
    if sum(sizes) != x.shape[axis]:
        raise ValueError(f"the sizes {sizes} do not add up to {x.shape[axis]}")
    return [
        x.narrow(axis, end - size, size) for size, end in zip(sizes, accumulate(sizes), strict=True)
    ]


@decomposition("split.Tensor", "unsafe_split")
def _split(x: Tensor, size: int, axis: int = 0) -> list[Tensor]:
    length = x.shape[axis]
    sizes = [min(size, length - start) for start in range(0, length, max(size, 1))]
    return _split_with_sizes(x, sizes or [0], axis)


@decomposition("unbind")
def _unbind(x: Tensor, axis: int = 0) -> list[Tensor]:
    return [x.select(axis, index) for index in range(x.shape[axis])]
