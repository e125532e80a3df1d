"""What a module holds, and a cheap test of whether that has changed."""

from collections.abc import Hashable, Iterable
from enum import Enum
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .contents import Contents

PLAIN = (
    *(type(None), bool, int, float, complex, str, bytes, slice, range, Enum),
    *(np.number, np.bool, torch.dtype, torch.device),
)
type_of = attrgetter("dtype", "shape", "requires_grad", "device", "__class__")
# Of nn.Module's own attributes, only these affect a call.
_IGNORED = vars(nn.Module()).keys() - {
    *("training", "_modules", "_forward_hooks", "_forward_pre_hooks"),
    *("_backward_hooks", "_backward_pre_hooks"),
}


class Slot(NamedTuple):
    """A parameter, buffer or attribute that holds a tensor."""

    name: str
    owner: dict[str, Any]
    key: str


class State:
    """Two states with one `signature` differ only in which tensors their slots hold."""

    def __init__(self, module: nn.Module):
        self.slots: list[tuple[Slot, Tensor]] = []
        self.tensors: list[Tensor] = []
        self.names: list[str] = []
        self._positions: dict[int, int] = {}
        self._seen: set[int] = set()
        self._containers: list[Iterable[object]] = []
        self._before: dict[int, dict[str, Any]] = {}
        # The signature names these by their ids, so they must live as long as it does.
        self.opaque: list[object] = []
        self.signature = repr(self._describe(module, ""))
        self.is_current = Contents(self._containers).is_current

    def restore(self, slot: Slot) -> bool:
        """Puts back what the slot held, and returns whether it held something else."""
        before = self._before.get(id(slot.owner))
        if before is None or before.get(slot.key) is slot.owner[slot.key]:
            return False
        if slot.key in before:
            slot.owner[slot.key] = before[slot.key]
        else:
            del slot.owner[slot.key]
        return True

    def _describe(self, item: object, prefix: str) -> Hashable:
        if isinstance(item, PLAIN):
            return repr(item)
        if id(item) not in self._seen or isinstance(item, tuple):
            if isinstance(item, nn.Module):
                self._seen.add(id(item))
                owners = (item._parameters, item._buffers, vars(item))
                return id(type(item)), *(self._describe_owner(owner, prefix) for owner in owners)
            if isinstance(item, dict):
                self._seen.add(id(item))
                self._containers.append(item)
                return tuple((k, self._describe(v, f"{prefix}{k}.")) for k, v in item.items())
            if isinstance(item, list | tuple):
                self._seen.add(id(item))
                self._containers.append(item)
                return tuple(self._describe(v, f"{prefix}{i}.") for i, v in enumerate(item))
        self.opaque.append(item)
        return id(item)

    def _describe_owner(self, owner: dict[str, Any], prefix: str) -> Hashable:
        self._containers.append(owner)
        self._before[id(owner)] = dict(owner)
        entries: list[tuple[str, Hashable]] = []
        for key, item in owner.items():
            if isinstance(item, Tensor):
                self.slots.append((Slot(prefix + key, owner, key), item))
                if id(item) not in self._positions:
                    self._positions[id(item)] = len(self.tensors)
                    self.tensors.append(item)
                    self.names.append(prefix + key)
                entries.append((key, self._positions[id(item)]))
            elif key not in _IGNORED:
                inner = prefix if key == "_modules" else f"{prefix}{key}."
                entries.append((key, self._describe(item, inner)))
        return tuple(entries)
