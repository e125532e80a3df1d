"""Copies, joins and padding."""

from collections.abc import Sequence

import torch

from ..graph import Operand, Scalar, Value, concat, constant, emit, iota, widen
from .indexing import take
from .table import RULES, Argument, Result, Sizes, name_of, per_axis, ranks, rule


@rule("clone", "_to_copy")
def _clone(out: Result, x: Value, **options: Argument) -> Value:
    return x


@rule("copy", "fill")
def _copy(out: Result, x: Value, source: Operand, non_blocking: bool = False) -> Value:
    return source if isinstance(source, Value) else widen(source, out.dtype)


RULES["zero"] = lambda out, x: widen(0, out.dtype)


@rule("cat")
def _cat(out: Result, values: Sequence[Value], axis: int = 0) -> Value:
    values = [value.to(out.dtype) for value in values if all(value.shape)]
    numbers = [value.numbers for value in values if value.numbers]
    if len(numbers) == len(values) and (axis := values[0].axis(axis)) < numbers[0].rank:
        return concat(numbers, axis).as_pairs()
    return concat(values, axis)


@rule("stack")
def _stack(out: Result, values: Sequence[Value], axis: int = 0) -> Value:
    return _cat(out, [value.unsqueeze(axis) for value in values], axis)


@rule("flip")
def flip(out: Result, x: Value, axes: Sizes) -> Value:
    return x.apply("flip", axes=axes) if axes and x.rank else x


@rule("roll")
def _roll(out: Result, x: Value, shifts: Sizes, axes: Sizes = ()) -> Value:
    if not axes:
        return _roll(out, x.reshape([torch.Size(x.shape).numel()]), shifts, [0]).reshape(x.shape)
    total: dict[int, int] = {}
    for axis, shift in zip(map(x.axis, axes), per_axis(shifts, len(axes)), strict=True):
        total[axis] = (total.get(axis, 0) + shift) % x.shape[axis]
    return x.apply("roll", axes=list(total), shift=list(total.values()))


def repeat_each(x: Value, counts: Sizes, whole: bool) -> Value:
    """Repeats each axis as a whole, or each of its elements."""
    pairs = [(count, n) if whole else (n, count) for count, n in zip(counts, x.shape, strict=True)]
    spread = [size for n in x.shape for size in ((1, n) if whole else (n, 1))]
    full = [size for pair in pairs for size in pair]
    kept = [axis for axis, size in enumerate(full) if size > 1]
    x = x.reshape([spread[axis] for axis in kept]).broadcast([full[axis] for axis in kept])
    return x.reshape([a * b for a, b in pairs])


@rule("repeat")
def _repeat(out: Result, x: Value, counts: Sizes) -> Value:
    return repeat_each(x.reshape((1,) * (len(counts) - x.rank) + x.shape), counts, whole=True)


def _crop(x: Value, pads: Sizes) -> tuple[Value, list[int], list[int]]:
    """Applies the negative pads, and returns the others before and after each axis."""
    before, after = ([0] * (x.rank - len(pads) // 2) + list(pads[i::2])[::-1] for i in (0, 1))
    for axis in range(x.rank):
        x = x.slice(axis, max(-before[axis], 0), min(after[axis], 0) or None)
    return x, [max(n, 0) for n in before], [max(n, 0) for n in after]


def pad(x: Value, before: Sizes, after: Sizes) -> Value:
    shape = tuple(map(sum, zip(before, x.shape, after, strict=True)))
    return x if shape == x.shape else emit("pad", [x], shape, before=before, after=after)


@rule("constant_pad_nd")
def _pad_constant(out: Result, x: Value, pads: Sizes, fill: Scalar = 0) -> Value:
    x, before, after = _crop(x, pads)
    if fill == 0:
        return pad(x, before, after)
    inside = pad(widen(True, torch.bool).broadcast(x.shape), before, after)
    return pad(x, before, after).where(inside, fill)


@rule(*ranks("reflection_pad{}d", "replication_pad{}d"), "_pad_circular")
def _pad_with_itself(out: Result, x: Value, pads: Sizes) -> Value:
    def margin(x: Value, axis: int, count: int, at_end: bool) -> Value:
        if name_of(out.op).startswith("replication"):
            edge = x.slice(axis, -1, None) if at_end else x.slice(axis, 0, 1)
            return edge.broadcast(x.resized(axis, count))
        if name_of(out.op).startswith("reflection"):
            inner = x.slice(axis, -count - 1, -1) if at_end else x.slice(axis, 1, count + 1)
            return flip(out, inner, [axis])
        return x.slice(axis, 0, count) if at_end else x.slice(axis, -count, None)

    def widened(x: Value, axis: int, before: int, after: int) -> Value:
        if name_of(out.op) == "_pad_circular":  # Only this kind crops first.
            x = x.slice(axis, max(-before, 0), min(after, 0) or None)
            before, after = max(before, 0), max(after, 0)
        head = [margin(x, axis, before, False)] if before > 0 else []
        tail = [margin(x, axis, after, True)] if after > 0 else []
        return concat([*head, x, *tail], axis).slice(axis, max(-before, 0), min(after, 0) or None)

    x = widened(x, x.rank - 1, *pads[:2])
    # Whole rows are looked up, since joins of joins would be too much code for one kernel.
    for index in range(2, len(pads), 2):
        axis = x.rank - 1 - index // 2
        if any(pads[index : index + 2]):
            x = take(x, widened(iota(x.shape[axis]), 0, *pads[index : index + 2]), axis)
    return x


@rule("tril", "triu")
def _triangle(out: Result, x: Value, diagonal: int = 0) -> Value:
    ones = torch.ones(x.shape[-2:], dtype=torch.bool, device=out.device)
    return x.where(constant(getattr(ones, name_of(out.op))(diagonal)), 0)
