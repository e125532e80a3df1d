"""Upsampling, one axis at a time."""

import functools
from collections.abc import Iterator

import torch
from torch import Tensor

from ..graph import Value, constant
from .indexing import take
from .shapes import repeat_each
from .table import RULES, Argument, Result, Sizes, name_of, ranks

# How many neighbouring inputs of an axis make one output.
_TAPS = {
    **dict.fromkeys(ranks("upsample_nearest{}d", "_upsample_nearest_exact{}d"), 1),
    **dict.fromkeys(("upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d"), 2),
    "upsample_bicubic2d": 4,
}


def _taps(
    out: Result, x: Value, axis: int, options: list[Argument]
) -> Iterator[tuple[Tensor, Tensor]]:
    """Each tap's inputs and weights, found by running PyTorch's op on combs.

    With one tooth in each `count` places, an output sees one tooth at most.
    """
    count, rank = _TAPS[name_of(out.op)], x.rank - 2
    positions = torch.arange(x.shape[axis], dtype=x.dtype, device=out.device)
    flags = options[: count > 1]
    scales = (options[len(flags) :] + [None] * rank)[:rank]
    scales = [scale if other == axis else None for other, scale in enumerate(scales, 2)]
    sizes = [out.shape[axis] if other == axis else 1 for other in range(2, x.rank)]

    def resample(signal: Tensor) -> Tensor:
        signal = signal.view([-1 if other == axis else 1 for other in range(x.rank)])
        result: Tensor = out.op(signal, sizes, *flags, *scales).flatten()
        return result

    for tooth in range(count):
        comb = (positions % count == tooth).to(x.dtype)
        weights = resample(comb)
        yield (resample(comb * positions) / weights).nan_to_num(0, 0, 0).round().long(), weights


def _upsample(out: Result, x: Value, sizes: Sizes, *options: Argument) -> Value:
    for axis in range(2, x.rank):
        taps = list(_taps(out, x, axis, list(options)))
        factor = out.shape[axis] // x.shape[axis]
        repeats = torch.arange(x.shape[axis], device=out.device).repeat_interleave(factor)
        if len(taps) == 1 and torch.equal(taps[0][0], repeats):
            x = repeat_each(
                x, [factor if other == axis else 1 for other in range(x.rank)], whole=False
            )
            continue
        column = [-1] + [1] * (x.rank - 1 - axis)
        terms = (
            take(x, constant(at), axis) * constant(weights.view(column)) for at, weights in taps
        )
        x = functools.reduce(Value.__add__, list(terms))
    return x


RULES.update({f"{name}.default": _upsample for name in _TAPS})
