"""A trace, compiled: it has the results of the traced call, and makes the same changes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_unflatten

from .description import Batch, Description
from .errors import UnsupportedError
from .graph import Port, Value
from .kernels import Kernels, Run
from .rules.table import Argument
from .targets import target_for
from .tracing.trace import Trace


class Options(NamedTuple):
    """Those of hc.compile."""

    freeze: bool = False
    strict: bool = False


class Detour(NamedTuple):
    """The call takes other branches than the program, and begins with these."""

    path: tuple[bool, ...]
    seed: Tensor | None


class Program:
    def __init__(self, trace: Trace, options: Options):
        self.structure, self.rebound, self.device = trace.structure, trace.rebound, trace.device
        self.is_bare, self.is_random = trace.structure.is_leaf(), bool(trace.key)
        self.path = tuple(taken for _, taken in trace.branches)
        self.targets = [(_source(port), trace.is_argument(port)) for port in trace.written]
        self.messages = [message for _, message in trace.checks]
        values = [condition for condition, _ in trace.branches]
        values += [result for result in trace.results if isinstance(result, Value)]
        # Last, a check finds the indices in the cache.
        values += [count for count, _ in trace.checks]
        # Where the graph computes a result, this has the class Value in its place.
        self.results = [Value if isinstance(r, Value) else r for r in trace.results]
        self.surroundings = trace.surroundings
        self.written_arguments = [source for source, is_argument in self.targets if is_argument]
        # A module on a GPU may also read and return tensors of the CPU.
        self.elsewhere = {i: d for i, d in enumerate(trace.devices) if d and d != trace.device}
        self.kernels = None
        if values:
            description = Description(
                trace.title,
                values,
                lambda port: (
                    port.is_constant
                    or (options.freeze and not trace.is_argument(port) and not trace.changes(port))
                ),
            )
            description.batch = _batch_of(description, trace)
            flags = ["--strict"] * options.strict
            self.kernels = Kernels(description, values, target_for(trace.device), flags)
            self.sources = [None if p is trace.key else _source(p) for p in description.inputs]
            self.gathers = any(port.tensor.device != trace.device for port in description.inputs)
            for port in description.inputs:  # The description outlives the example's data.
                port.tensor = torch.empty((), dtype=port.tensor.dtype)

    def specialized(self, tensors: Sequence[Tensor]) -> Run:
        """For calls with the types and layouts of these. Most only compute one tensor from some."""
        if not (
            self.kernels
            and self.is_bare
            and len(self.results) == 1
            and self.results[0] is Value
            and not (self.path or self.elsewhere or self.gathers)
            and len(places := [s for s in self.sources if type(s) is int]) == len(self.sources)
        ):
            return lambda *tensors: self(tensors, None)
        run = self.kernels.specialized([tensors[place] for place in places])
        in_order = places == list(range(len(tensors)))
        pick: Run = run if in_order else lambda *tensors: run(*[tensors[place] for place in places])
        return (lambda *tensors: self._checked(pick(*tensors))) if self.messages else pick

    def _checked(self, outputs: Sequence[Tensor]) -> Tensor:
        """The first output, if no index was out of range."""
        for index, message in enumerate(self.messages, -len(self.messages)):
            if outputs[index].item():
                raise IndexError(message)
        return outputs[0]

    def __call__(self, tensors: Sequence[Tensor], seed: Tensor | None) -> Argument:
        """Takes the call's tensors and then the state's. After a `Detour`, nothing has changed."""
        if self.written_arguments:
            _check_apart(tensors, self.written_arguments)
        if self.is_random and seed is None:
            seed = torch.randint(2**62, (), device=self.device)
        if self.kernels:
            inputs = [
                tensors[s] if type(s) is int else seed if s is None else s for s in self.sources
            ]
            if self.gathers:
                inputs = [tensor.to(self.device) for tensor in inputs]  # type: ignore[union-attr]
            computed = self.kernels(inputs)  # type: ignore[arg-type]
            outputs = iter(computed)
        for index, taken in enumerate(self.path):
            if bool(next(outputs)) != taken:
                return Detour((*self.path[:index], not taken), seed)
        if self.messages:
            self._checked(computed)
        results = [next(outputs) if r is Value else _constant(r, tensors) for r in self.results]
        for index, device in self.elsewhere.items():
            results[index] = results[index].to(device)
        if self.targets or self.rebound:
            self._update(tensors, results)
        return results[0] if self.is_bare else tree_unflatten(results, self.structure)

    def _update(self, tensors: Sequence[Tensor], results: list[Argument]) -> None:
        for source, is_argument in reversed(self.targets):
            target = tensors[source] if isinstance(source, int) else source
            new = results.pop()
            recorded = is_argument and not (target.is_leaf and target.requires_grad)
            (target if recorded else target.detach()).copy_(new if recorded else new.detach())
        for slot in reversed(self.rebound):
            slot.owner[slot.key] = results.pop()


def _batch_of(description: Description, trace: Trace) -> Batch | None:
    """If the compiler finds its samples independent, it takes as many at once as fit the cache.

    Live weights would then be packed again for each slice.
    """
    sizes = {
        value.shape[0] if value.rank > 1 and trace.is_argument(port) else 0
        for port, value in description.inputs.items()
    }
    is_inference = not any(value.differentiable for value in description.inputs.values())
    if len(sizes) == 1 and min(sizes) > 1 and is_inference:
        return Batch(min(sizes), description.inputs.keys())
    return None


def _check_apart(tensors: Sequence[Tensor], written: Sequence[Argument]) -> None:
    """Compiled code reads every input as it was before the call."""
    storages = [tensor.untyped_storage().data_ptr() for tensor in tensors]
    for index in written:
        if storages.count(storages[index]) > 1:
            start, stop = _extent(tensors[index])
            if sum(a < stop and start < b for a, b in map(_extent, tensors)) > 1:
                raise UnsupportedError("the call writes to an argument that overlaps another")


def _extent(tensor: Tensor) -> tuple[int, int]:
    steps = sum((n - 1) * stride for n, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return tensor.data_ptr(), tensor.data_ptr() + (steps + 1) * tensor.element_size()


def _source(port: Port) -> int | Tensor:
    return port.tensor if port.index is None else port.index


def _constant(result: Argument, tensors: Sequence[Tensor]) -> Argument:
    if not isinstance(result, Tensor):
        return result
    result = result.clone()
    if not result.numel() and (result.is_floating_point() or result.is_complex()):
        # As in PyTorch, an empty batch gives gradients of zero.
        for tensor in tensors:
            if tensor.requires_grad:
                result = result + tensor.sum().real
    return result
