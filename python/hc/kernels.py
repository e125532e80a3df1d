"""A compiled graph as a differentiable function of PyTorch's tensors."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from operator import call, is_
from pathlib import Path
from typing import TypeAlias

import torch
from torch import Tensor

from . import cache
from .description import Description
from .entry import Entry
from .errors import UnsupportedError
from .graph import Value, walk
from .rules.table import Argument
from .targets import Target

# Takes a call's tensors, and no seed.
Run: TypeAlias = Callable[[list[Tensor], None], Argument]
# Smaller buffers come from the heap, whose pages are there already.
REUSED_WORDS = 1 << 14


def _plain(tensors: Iterable[Tensor]) -> list[Tensor]:
    """Their values, row-major and with no lazy conjugation."""
    return [
        t
        if t.is_contiguous() and not t.is_conj() and not t.is_neg()
        else t.clone(memory_format=torch.contiguous_format)
        for t in tensors
    ]


class Passes:
    """The forward pass, and a backward pass from all outputs but the `unused`."""

    def __init__(self, kernels: "Kernels", unused: frozenset[int]):
        description = kernels.description.detached(unused)
        self.target, self.unused = kernels.target, unused
        self._spare: list[Tensor] = []
        reached = {v.port for v in walk(description.outputs, lambda v: v.differentiable)}
        self.gradient_allocators = [
            self.target.allocator(shape, dtype) if port in reached else None
            for port, (shape, dtype) in zip(description.inputs, kernels.forms, strict=True)
        ]
        flags = [*kernels.flags, *self.target.flags]
        if names := [description.names[port] for port in description.inputs if port in reached]:
            flags.append(f"--backward={','.join(names)}")
        model = cache.translate(description.text(locations=True), flags)
        with tempfile.TemporaryDirectory() as folder:
            weights = Path(folder, "weights.safetensors")
            description.save_weights(weights)
            options = (weights, self.target.threads, self.target.device.index or 0)
            self.forward = Entry(model, "forward", *options)
            self.backward = Entry(model, "backward", *options) if names else None
        if names:
            (self._words,) = self.forward.outputs[-1].shape
            self._allocate = self.target.allocator([self._words], torch.int32)

    def room_to_save(self) -> Tensor:
        """Reuses the last buffer once autograd is done with it: new pages can double a step."""
        if self._words < REUSED_WORDS:
            return self._allocate()
        with suppress(IndexError):
            buffer = self._spare.pop()
            # The tensor and its storage's Python object are two users.
            if torch._C._storage_Use_Count(buffer.untyped_storage()._cdata) == 2:
                return self._lend(buffer)
        return self._lend(self._allocate())

    def _lend(self, buffer: Tensor) -> Tensor:
        loan = buffer.detach()
        if buffer.is_cpu:  # PyTorch has a pool of its own for a GPU.
            self._spare[:] = [buffer]
        return loan


class Kernels:
    """Takes a tensor for each of the description's inputs.

    A loss may leave out some outputs. Zeros cannot stand for their gradients: times an infinity
    they give NaN, and an optimiser would decay the parameters behind them. So each choice of
    outputs has passes of its own, and a call bets that it is the last call's choice.
    """

    def __init__(
        self, description: Description, results: Sequence[Value], target: Target, flags: list[str]
    ):
        """`results` are the description's outputs as PyTorch is to see them."""
        self.description, self.target, self.flags = description, target, flags
        self.allocators = [target.allocator(value.shape, value.dtype) for value in results]
        self.forms = [(port.tensor.shape, port.tensor.dtype) for port in description.inputs]
        self.floats = [index for index, value in enumerate(results) if value.is_float]
        self.live = [index for index, value in enumerate(results) if value.differentiable]
        self.inert = [index for index, value in enumerate(results) if not value.differentiable]
        self.overwritten = [index for index, port in enumerate(description.inputs) if port.written]
        self.whole = self.latest = Passes(self, frozenset())
        self._choices = {self.whole.unused: self.whole}

    def __call__(self, inputs: list[Tensor]) -> Sequence[Tensor]:
        if not self.whole.backward:
            return self.run(self.whole, _plain(inputs))
        for index in self.overwritten:
            inputs[index] = inputs[index].clone()  # The backward pass needs the old values.
        outputs: Sequence[Tensor] = _apply(self, *inputs)
        return outputs

    def specialized(self, example: list[Tensor]) -> Run:
        """For one output, and inputs that are laid out as the example."""
        if self.whole.backward or not all(map(is_, example, _plain(example))):
            return lambda inputs, _: self(inputs)[0]
        (allocate,), run, stream = self.allocators, self.whole.forward.run, self.target.stream

        def run_plain(inputs: list[Tensor], _: None) -> Tensor:
            output = allocate()
            run(inputs, [output], stream())
            return output

        return run_plain

    def choose(self, unused: frozenset[int]) -> Passes:
        if unused not in self._choices:
            self._choices[unused] = Passes(self, unused)
        self.latest = passes = self._choices[unused]
        return passes

    def run(self, passes: Passes, inputs: list[Tensor], *saved: Tensor) -> list[Tensor]:
        outputs = list(map(call, self.allocators))
        passes.forward.run(inputs, [*outputs, *saved], self.target.stream())
        return outputs


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Argument, kernels: Kernels, *given: Tensor) -> tuple[Tensor, ...]:
        # Checkpointing runs a call again, and needs it to save the same.
        may_repeat = torch._C._autograd._top_saved_tensors_default_hooks(True)
        passes = kernels.whole if may_repeat else kernels.latest
        ctx.kernels, ctx.passes = kernels, passes
        inputs, saved = _plain(given), passes.room_to_save()
        outputs = kernels.run(passes, inputs, saved)
        ctx.save_for_backward(*inputs, saved)
        if kernels.inert:
            ctx.mark_non_differentiable(*[outputs[index] for index in kernels.inert])
        ctx.set_materialize_grads(False)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Argument, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise UnsupportedError("hc has no second derivatives, so create_graph must be False")
        kernels: Kernels = ctx.kernels
        *inputs, saved = _plain(ctx.saved_tensors)
        unused = frozenset([index for index in kernels.live if gradients[index] is None])
        if len(unused) == len(kernels.live):
            return (None,) * (1 + len(inputs))
        passes = kernels.choose(unused)
        if passes is not ctx.passes:
            saved = passes.room_to_save()
            kernels.run(passes, inputs, saved)
        # Nothing reads the seed of an output that has no gradient.
        seeds = [
            kernels.allocators[index]() if (g := gradients[index]) is None else g
            for index in kernels.floats
        ]
        results = [allocate and allocate() for allocate in passes.gradient_allocators]
        assert passes.backward
        passes.backward.run(
            [*inputs, *_plain(seeds), saved],
            [result for result in results if result is not None],
            kernels.target.stream(),
        )
        return None, *results


# Function.apply adds only what torch.func needs, which hc.compile refuses.
_apply = super(torch.autograd.Function, _Differentiable).apply
