"""Reads and writes at positions that tensors give."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from ..errors import UnsupportedError
from ..graph import Operand, Value, common_shape, constant, emit, iota, widen
from .pools import take_maxima
from .table import Argument, Result, decomposition, name_of, rule


def gather(x: Value, index: Value, axis: int) -> Value:
    """The other axes broadcast."""
    shape = list(map(max, x.shape, index.shape))
    shape[axis] = index.shape[axis]
    return emit("gather", [x, index], shape, axis=axis)


def _flat(x: Value) -> Value:
    return x.reshape([math.prod(x.shape)])


def take(x: Value, index: Value, axis: int) -> Value:
    """Replaces the axis by those of the index."""
    axis = x.axis(axis)
    along = [1] * x.rank
    along[axis] = math.prod(index.shape)
    taken = gather(x, index.reshape(along), axis)
    return taken.reshape((*x.shape[:axis], *index.shape, *x.shape[axis + 1 :]))


def take_at(x: Value, positions: Value) -> Value:
    return take(_flat(x), positions, 0)


def put_along(x: Value, index: Value, new: Value, axis: int, accumulate: bool) -> Value:
    """The other axes of the index broadcast.

    Where places repeat, which PyTorch leaves undefined, they get the mean.
    """

    def spread(values: Value) -> Value:
        shape = values.resized(axis, x.shape[axis])
        return emit("scatter_add", [values, index], shape, axis=axis, size=x.shape[axis])

    dtype = x.dtype if x.is_float else torch.float64
    sums = spread(widen(new, x.dtype).to(dtype))
    if accumulate:
        return x + sums
    counts = spread(widen(1, dtype.to_real()).broadcast(index.shape))
    is_hit = counts.compare("gt", 0)
    return (sums / counts.where(is_hit, 1)).to(x.dtype).where(is_hit, x)


def put_at(x: Value, positions: Value, new: Value, accumulate: bool) -> Value:
    new = _flat(new.broadcast(positions.shape))
    return put_along(_flat(x), _flat(positions), new, 0, accumulate).reshape(x.shape)


def stray_indices(name: str, args: Sequence[Argument]) -> Iterator[Value]:
    """For each computed index of an ATen op, how many of its entries PyTorch would refuse."""
    if name in ("index", "index_put", "_index_put_impl"):
        x, axis = args[0], 0
        for index in args[1]:
            is_mask = index and index.dtype == torch.bool
            if index and not is_mask:
                yield from _count_outside(index, -x.shape[axis], x.shape[axis])
            axis += index.rank if is_mask else 1
    elif name == "embedding":
        yield from _count_outside(args[1], 0, args[0].shape[0])
    elif name in ("index_select", "gather", "scatter", "scatter_add"):
        x, axis, index = args[:3]
        if name != "gather" or not take_maxima(x, axis, index):
            yield from _count_outside(index, 0, (x.shape or [1])[axis])


def _count_outside(index: Value, start: int, stop: int) -> Iterator[Value]:
    if index.known is None and index.op != "empty":
        index = index.reshape(index.shape or [1])
        below, above = (index.compare(*bound) for bound in (("lt", start), ("ge", stop)))
        yield (below.to(torch.int64) + above.to(torch.int64)).reduce("sum", range(index.rank))


def _all_positions(x: Value) -> Value:
    return iota(math.prod(x.shape)).reshape(x.shape)


@rule("index_select")
def _index_select(out: Result, x: Value, axis: int, index: Value) -> Value:
    return take(x.reshape(x.shape or [1]), index, axis).reshape(out.shape)


@rule("embedding")
def _embedding(
    out: Result,
    weight: Value,
    index: Value,
    padding: int = -1,
    by_count: bool = False,
    sparse: bool = False,
) -> Value:
    if (by_count or sparse) and weight.differentiable:
        raise UnsupportedError("hc has no sparse or frequency-scaled gradients")
    rows = take(weight, index, 0)
    return (
        rows
        if padding < 0
        else rows.where(index.compare("ne", padding).unsqueeze(-1), rows.detach())
    )


@rule("gather")
def _gather(out: Result, x: Value, axis: int, index: Value, sparse_grad: bool = False) -> Value:
    if pooled := take_maxima(x, axis, index):
        return pooled
    x, index = x.reshape(x.shape or [1]), index.reshape(index.shape or [1])
    for other in set(range(x.rank)) - {x.axis(axis)}:
        x = x.slice(other, 0, index.shape[other])
    return gather(x, index, axis)


@rule("scatter", "scatter_add")
def _scatter(
    out: Result, x: Value, axis: int, index: Value, new: Operand, reduce: str = ""
) -> Value:
    if reduce not in ("", "add"):
        raise UnsupportedError("hc scatters by adding or replacing only")
    new = widen(new, x.dtype)
    for other in range(new.rank):
        new = new.slice(other, 0, index.shape[other])
    accumulate = bool(reduce) or name_of(out.op) == "scatter_add"
    if x.rank and index.resized(axis, 1) == x.resized(axis, 1):
        return put_along(x, index, new.broadcast(index.shape), x.axis(axis), accumulate)
    return put_at(x, _gather(out, _all_positions(x), axis, index), new, accumulate)


def _integers(indices: Sequence[Value | None]) -> list[Value | None]:
    """Replaces a constant mask by the indices at which it holds."""
    result: list[Value | None] = []
    for index in indices:
        if index and index.dtype == torch.bool:
            if index.known is None:
                raise UnsupportedError("its shape depends on the data. Use torch.where")
            result += map(constant, index.known.nonzero().unbind(1))
        else:
            result.append(index)
    return result


@rule("index", "_unsafe_index")
def _index(out: Result, x: Value, indices: Sequence[Value | None]) -> Value:
    given = {axis: index for axis, index in enumerate(_integers(indices)) if index}
    axes = list(given)
    if len(axes) == 1:
        return take(x, given[axes[0]], axes[0])
    position = widen(0, torch.int64).broadcast(common_shape(given.values()))
    for axis, index in given.items():
        size = x.shape[axis]
        position = position * size + (index + size).where(index.compare("lt", 0), index)
    # As in NumPy, indexed axes that are not neighbours go to the front.
    first = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    others = [axis for axis in range(x.rank) if axis not in given]
    x = x.permute(others[:first] + axes + others[first:])
    last = first + len(axes)
    x = x.reshape((*x.shape[:first], math.prod(x.shape[first:last]), *x.shape[last:]))
    return take(x, position, first)


@rule("index_put", "_index_put_impl", "_unsafe_index_put")
def _index_put(
    out: Result,
    x: Value,
    indices: Sequence[Value | None],
    new: Value,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Value:
    *skipped, mask = indices
    if mask and mask.dtype == torch.bool and not any(skipped) and math.prod(new.shape) == 1:
        mask = mask.reshape(mask.shape + (1,) * (x.rank - len(skipped) - mask.rank))
        return (x + new.reshape([]) if accumulate else new.reshape([]).to(x.dtype)).where(mask, x)
    *skipped, index = _integers(indices)
    if index and not any(skipped):
        axis, count = len(skipped), math.prod(index.shape)
        shape = (*x.shape[:axis], *index.shape, *x.shape[axis + 1 :])
        new = new.reshape(new.shape[max(new.rank - len(shape), 0) :]).broadcast(shape)
        index = index.reshape([count if other == axis else 1 for other in range(x.rank)])
        return put_along(x, index, new.reshape(x.resized(axis, count)), axis, accumulate)
    positions = _index(out, _all_positions(x), indices)
    new = new.reshape(new.shape[max(new.rank - positions.rank, 0) :])
    return put_at(x, positions, new, accumulate)


@rule("bucketize")
def _bucketize(
    out: Result, x: Value, edges: Value, out_int32: bool = False, right: bool = False
) -> Value:
    dtype = torch.promote_types(x.dtype, edges.dtype)
    return emit("bucketize", [x.to(dtype), edges.to(dtype)], x.shape, torch.int64, right=right)


@decomposition("one_hot")
def _one_hot(labels: Tensor, classes: int = -1) -> Tensor:
    classes = int(labels.max()) + 1 if classes < 0 else classes
    return (labels[..., None] == torch.arange(classes, device=labels.device)).long()
