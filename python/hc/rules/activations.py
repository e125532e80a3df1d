"""Activations of real tensors. Complex ones are built from these and from `arithmetic`."""

import math

import torch

from ..graph import Value
from .arithmetic import clamp, unary
from .table import Result, rule

unary("silu", lambda x: x * x.apply("sigmoid"))


@rule("relu")
def _relu(out: Result, x: Value) -> Value:
    if x.numbers:
        return x.numbers.apply("relu").as_pairs()
    return x.apply("relu") if x.is_float else x.apply("maximum", 0)


@rule("leaky_relu", "_prelu_kernel")
def _leaky_relu(out: Result, x: Value, slope: Value | float = 0.01) -> Value:
    return x.where(x.compare("gt", 0), x * slope)


@rule("gelu")
def _gelu(out: Result, x: Value, approximate: str = "none") -> Value:
    if approximate == "tanh":
        return x * (x * (x * x * 0.044715 + 1) * math.sqrt(8 / math.pi)).apply("sigmoid")
    return x * 0.5 * ((x * math.sqrt(0.5)).apply("erf") + 1)


@rule("hardtanh")
def _hardtanh(out: Result, x: Value, low: float = -1, high: float = 1) -> Value:
    return clamp(out, x, low, high)


@rule("elu")
def _elu(out: Result, x: Value, alpha: float = 1, scale: float = 1, inner: float = 1) -> Value:
    below = x.compare("le", 0)
    return ((x.where(below, 0) * inner).apply("expm1") * alpha).where(below, x) * scale


@rule("softplus")
def _softplus(out: Result, x: Value, beta: float = 1, threshold: float = 20) -> Value:
    below = (x * beta).compare("le", threshold)
    return ((x.where(below, 0) * beta).apply("exp").apply("log1p") / beta).where(below, x)


@rule("log_sigmoid")
def _log_sigmoid(out: Result, x: Value) -> Value:
    return -_softplus(out, -x, threshold=40)


def _shifted(x: Value, axis: int) -> Value:
    return x - x.detach().reduce("max", [axis])


@rule("_softmax")
def _softmax(out: Result, x: Value, axis: int, half_to_float: bool) -> Value:
    powers = _shifted(x, axis).apply("exp")
    return powers * powers.reduce("sum", [axis]).reciprocal()


@rule("_safe_softmax")
def _safe_softmax(out: Result, x: Value, axis: int, dtype: torch.dtype | None = None) -> Value:
    """Gives zeros where a whole row is masked."""
    x = x.to(out.dtype)
    top = x.detach().reduce("max", [axis])
    is_open = top.compare("ne", -math.inf)
    powers = (x - top.where(is_open, 0)).apply("exp")
    return powers * powers.reduce("sum", [axis]).where(is_open, 1).reciprocal()


@rule("_log_softmax")
def _log_softmax(out: Result, x: Value, axis: int, half_to_float: bool) -> Value:
    x = _shifted(x, axis)
    return x - x.apply("exp").reduce("sum", [axis]).apply("log")
