"""Views and writes in place, expressed as values that never change."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from ..graph import Port, Value, constant


@dataclass(eq=False)
class Memory:
    """What a tensor shares with its views. It is a constant for as long as `value` is None."""

    value: Value | None = None
    data: Tensor | None = None  # The constant.
    port: Port | None = None
    backup: Tensor | None = None  # The port's contents before the first write.

    def read(self) -> Value:
        if self.value:
            return self.value
        assert self.data is not None
        return constant(self.data)

    def write(self, value: Value) -> None:
        self.value, self.data = value, None


@dataclass(eq=False)
class View:
    """`get` takes the parent's value, and `put` that and the view's new value."""

    parent: "Memory | View"
    get: Callable[[Value], Value]
    put: Callable[[Value, Value], Value]
    detached: bool = False
    _last: tuple[Value, Value] | None = None

    def read(self) -> Value:
        whole = self.parent.read()
        if not self._last or self._last[0] is not whole:
            value = self.get(whole.detach() if self.detached else whole)
            # A detached view has a history of its own, which a write to its parent leaves alone.
            self._last = (
                whole,
                unrecorded(self._last[1], value) if self.detached and self._last else value,
            )
        return self._last[1]

    def write(self, value: Value) -> None:
        whole = self.parent.read()
        new = self.put(whole, value)
        self.parent.write(unrecorded(whole, new) if self.detached else new)
        if self.detached:
            self._last = self.parent.read(), value


def memory_of(alias: Memory | View) -> Memory:
    while isinstance(alias, View):
        alias = alias.parent
    return alias


def unrecorded(old: Value, new: Value) -> Value:
    """A write that autograd does not see: the new contents, with the old gradient."""
    return new.detach() + (old - old.detach()) if old.differentiable else new.detach()
