"""Batch, layer and group norm."""

from collections.abc import Callable

from torch import Tensor

from ..graph import Operand, Value, emit
from ..nn import functional
from .table import Result, Sizes, decomposition, rule

_DEFAULTS = {"eps": 1e-5, "momentum": 0.1, "norm": "own"}


@rule("hc::normalize")
def _normalize(
    out: Result,
    u: Value,
    scale: Value,
    shift: Value,
    mean: Value,
    variance: Value,
    momentum: float,
    eps: float,
    norm: str,
    algebra: str,
) -> Value:
    options: dict[str, object] = {"eps": float(eps), "momentum": float(momentum), "norm": norm}
    options = {key: value for key, value in options.items() if value != _DEFAULTS[key]}
    operands = [u, scale, shift, mean, variance]
    return emit("batch_norm", operands, out.shape, within=algebra, **options)


@rule("hc::multiply")
def _multiply(out: Result, u: Value, w: Value, algebra: str) -> Value:
    return emit("mul", [u, w], out.shape, out.dtype, within=algebra)


@rule("hc::norm")
def _norm(out: Result, u: Value, squared: bool, algebra: str) -> Value:
    return emit("squared_norm" if squared else "norm", [u], out.shape, out.dtype, within=algebra)


@decomposition("batch_norm")
def _batch_norm(
    x: Tensor,
    scale: Tensor | None,
    shift: Tensor | None,
    mean: Tensor | None,
    variance: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn: bool,
) -> Tensor:
    if x.is_complex():
        raise NotImplementedError("PyTorch has no complex batch norm. Use that of hc.nn")
    ones = x.new_ones(x.shape[1])
    scale, shift = ones if scale is None else scale, 0 * ones if shift is None else shift
    return functional.batch_norm(
        x, scale, shift, mean, variance, training, momentum, eps, "own", "real"
    )


def _standardize(
    x: Value, average: Callable[[Value], Value], eps: float, gain: Operand = 1
) -> Value:
    mean = average(x)
    # The variance is least at the mean, so no gradient flows through that.
    variance = average((x - mean.detach()).norm("squared_norm"))
    return (x - mean) * ((variance + eps).apply("rsqrt") * gain)


@rule("layer_norm")
def _layer_norm(
    out: Result,
    x: Value,
    shape: Sizes,
    scale: Value | None = None,
    shift: Value | None = None,
    eps: float = 1e-5,
    cudnn: bool = True,
) -> Value:
    y = _standardize(x, lambda u: u.reduce("mean", range(-len(shape), 0)), eps)
    return y * (scale or 1) + (shift or 0)


@rule("group_norm")
def _group_norm(
    out: Result,
    x: Value,
    groups: int,
    scale: Value | None = None,
    shift: Value | None = None,
    eps: float = 1e-5,
    cudnn: bool = True,
) -> Value:
    batch, channels, *pixels = x.shape
    column = (channels, *[1] * len(pixels))

    def group_mean(u: Value) -> Value:
        """Channel by channel first, which suits any layout of `u`."""
        means = u.reduce("mean", range(2, x.rank)).reshape((batch, groups, channels // groups))
        return means.reduce("mean", [2]).broadcast(means.shape).reshape((batch, *column))

    y = _standardize(x, group_mean, eps, scale.reshape(column) if scale else 1)
    return y + (shift.reshape(column) if shift else 0)
