"""A trace, compiled and called on PyTorch's tensors."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch._C import _to_dlpack as to_dlpack
from torch.utils._pytree import tree_unflatten

from . import cache
from .description import Description
from .entry import Entry
from .errors import UnsupportedError
from .graph import Port, Value, walk
from .rules.table import Argument
from .tracing.trace import Trace


def _plain(tensor: Tensor) -> Tensor:
    """The tensor's values, row-major and with no lazy conjugation."""
    if tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg():
        return tensor
    return tensor.clone(memory_format=torch.contiguous_format)


class Options(NamedTuple):
    """Those of hc.compile."""

    freeze: bool = False
    strict: bool = False


class Kernels:
    """The compiled graph, as a function from the tensors of `ports` to new ones."""

    def __init__(self, description: Description, title: str, device: torch.device, strict: bool):
        self.device, self.ports = device, list(description.inputs)
        reached = {v.port for v in walk(description.outputs, lambda v: v.differentiable)}
        self.wanted = [port in reached for port in self.ports]
        threads = torch.get_num_threads()
        flags = [f"--threads={threads}"] + ["--strict"] * strict
        if names := [description.names[port] for port in self.ports if port in reached]:
            flags.append(f"--backward={','.join(names)}")
        model = cache.translate(description.text(title, locations=True), flags)
        with tempfile.TemporaryDirectory() as folder:
            weights = Path(folder, "weights.safetensors")
            description.save_weights(weights)
            self.forward = Entry(model, "forward", weights, threads)
            self.backward = Entry(model, "backward", weights, threads) if names else None
        self.saved = [(self.forward.outputs[-1].shape, torch.int32)] if names else []

    def run(
        self,
        entry: Entry,
        inputs: Sequence[Tensor],
        types: Sequence[tuple[Sequence[int], torch.dtype]],
    ) -> list[Tensor]:
        outputs = [torch.empty(shape, dtype=dtype, device=self.device) for shape, dtype in types]
        entry.run([to_dlpack(_plain(t)) for t in inputs], list(map(to_dlpack, outputs)))
        return outputs


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Argument, program: "Program", *inputs: Tensor) -> tuple[Tensor, ...]:
        kernels = ctx.kernels = program.kernels
        assert kernels
        inputs = tuple(map(_plain, inputs))
        *outputs, saved = kernels.run(kernels.forward, inputs, program.types + kernels.saved)
        ctx.save_for_backward(*inputs, saved)
        ctx.mark_non_differentiable(*(outputs[index] for index in program.inert))
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Argument, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise UnsupportedError("hc has no second derivatives, so create_graph must be False")
        kernels: Kernels = ctx.kernels
        assert kernels.backward
        *inputs, saved = ctx.saved_tensors
        seeds = [
            g for g in gradients if g is not None and (g.is_floating_point() or g.is_complex())
        ]
        types = [(t.shape, t.dtype) for t, w in zip(inputs, kernels.wanted, strict=True) if w]
        results = iter(kernels.run(kernels.backward, [*inputs, *seeds, saved], types))
        return None, *(next(results) if wanted else None for wanted in kernels.wanted)


class Program:
    """Has the effects of the traced call: its results, and its changes to tensors."""

    def __init__(self, trace: Trace, title: str, arguments: int, options: Options):
        """The first `arguments` tensors of a call are the caller's, and the rest the module's."""
        self.structure, self.rebound, self.device = trace.structure, trace.rebound, trace.device
        self.is_bare = trace.structure.is_leaf()

        def is_argument(port: Port) -> bool:
            return port.index is not None and port.index < arguments

        def is_parameter(port: Port) -> bool:
            return options.freeze and not is_argument(port) and not trace.changes(port)

        first_write = len(trace.results) - len(trace.written)
        results = trace.results[:first_write] + [
            value if is_argument(port) else value.detach()
            for port, value in zip(trace.written, trace.results[first_write:], strict=True)
        ]
        values = [result for result in results if isinstance(result, Value)]
        self.types = [(value.shape, value.dtype) for value in values]
        self.inert = [index for index, value in enumerate(values) if not value.differentiable]
        # Where the graph computes a result, this has the class Value in its place.
        self.results = [Value if isinstance(result, Value) else result for result in results]
        self.kernels = None
        self.sources: list[int | Tensor | None] = []
        self.copied: list[int] = []
        if values:
            self.kernels = Kernels(
                Description(values, is_parameter), title, trace.device, options.strict
            )
            ports = self.kernels.ports
            self.sources = [None if port is trace.key else _source(port) for port in ports]
            # The backward pass needs these as they were before the call.
            self.copied = [index for index, port in enumerate(ports) if port.written]
            self.kernels.ports = []
        self.targets = [(_source(port), is_argument(port)) for port in trace.written]

    def __call__(self, tensors: Sequence[Tensor]) -> Argument:
        outputs = iter(self._compute(tensors))
        results = [
            next(outputs) if result is Value else self._constant(result, tensors)
            for result in self.results
        ]
        if self.targets or self.rebound:
            self._update(tensors, results)
        return results[0] if self.is_bare else tree_unflatten(results, self.structure)

    def _compute(self, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
        if not (kernels := self.kernels):
            return ()
        inputs = [tensors[s] if type(s) is int else self._fixed(s) for s in self.sources]
        if not kernels.backward:
            return kernels.run(kernels.forward, inputs, self.types)
        for index in self.copied:
            inputs[index] = inputs[index].clone()
        outputs: Sequence[Tensor] = _Differentiable.apply(self, *inputs)
        return outputs

    def _fixed(self, source: Argument) -> Tensor:
        return torch.randint(2**62, (), device=self.device) if source is None else source

    @staticmethod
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

    def _update(self, tensors: Sequence[Tensor], results: list[Argument]) -> None:
        for source, is_argument in reversed(self.targets):
            target = tensors[source] if isinstance(source, int) else source
            new = results.pop()
            recorded = is_argument and not (target.is_leaf and target.requires_grad)
            (target if recorded else target.detach()).copy_(new if recorded else new.detach())
        for slot in reversed(self.rebound):
            slot.owner[slot.key] = results.pop()


def _source(port: Port) -> int | Tensor:
    return port.tensor if port.index is None else port.index
