"""The tables that say how to record an op.

A key is an op's name, or `name.overload`, and also serves the op's in-place and `out=` forms.

A **rule** takes a `Result` and the op's arguments, with a `Value` for each tensor. What it returns
is converted and broadcast to the op's result. A **decomposition** is written in PyTorch's ops,
which are recorded in turn. An op with neither falls to PyTorch's own decomposition.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import torch
from torch import Tensor
from torch._ops import OpOverload

from ..graph import Shape, Value

Argument: TypeAlias = Any
Rule: TypeAlias = Callable[..., Any]
Sizes: TypeAlias = Sequence[int]
T = TypeVar("T")
R = TypeVar("R", bound=Rule)

RULES: dict[str, Rule] = {}
DECOMPOSITIONS: dict[str, Rule] = {}
# A rule for the view, and one for its source after a write: put(result, source, new, *arguments).
VIEWS: dict[str, tuple[Rule, Rule]] = {}


class Result(NamedTuple):
    """The first tensor that PyTorch's own op returned."""

    shape: Shape
    dtype: torch.dtype
    device: torch.device
    op: OpOverload

    @classmethod
    def of(cls, tensor: Tensor, op: OpOverload) -> Self:
        return cls(tuple(tensor.shape), tensor.dtype, tensor.device, op)


class Randomness(NamedTuple):
    """The keyword argument `source` of a random op's rule."""

    key: Value
    stream: int


def name_of(op: OpOverload) -> str:
    name: str = op._schema.name.removeprefix("aten::")
    return name if name.endswith("__") else name.removesuffix("_")


def find(table: Mapping[str, T], op: OpOverload) -> T | None:
    name = name_of(op)
    return table.get(f"{name}.{op._overloadname}") or table.get(name)


def _register(table: dict[str, Rule], names: Sequence[str]) -> Callable[[R], R]:
    def add(function: R) -> R:
        table.update(dict.fromkeys(names, function))
        return function

    return add


def rule(*names: str) -> Callable[[R], R]:
    return _register(RULES, names)


def decomposition(*names: str) -> Callable[[R], R]:
    return _register(DECOMPOSITIONS, names)


def per_axis(sizes: Sizes | int, count: int) -> list[int]:
    sizes = [sizes] if isinstance(sizes, int) else list(sizes)
    return sizes * count if len(sizes) == 1 else sizes


def ranks(*patterns: str) -> list[str]:
    """The names of an op in one, two and three dimensions."""
    return [pattern.format(rank) for pattern in patterns for rank in (1, 2, 3)]
