"""A compiled graph as a differentiable function of PyTorch's tensors."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from operator import call, is_, itemgetter, mul
from pathlib import Path
from typing import TypeAlias

import torch
from torch import Tensor, is_grad_enabled
from torch._C._autograd import _top_saved_tensors_default_hooks as _saving_hooks

from . import cache
from .description import Description
from .entry import Entry
from .errors import UnsupportedError
from .graph import Value, walk
from .rules.table import Argument
from .targets import Target

# Takes a call's tensors.
Run: TypeAlias = Callable[..., Argument]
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


class Room:
    """For what a forward pass saves. New pages can double a step, so it reuses the last buffer."""

    def __init__(self, allocate: Callable[[], Tensor]):
        self._allocate = allocate
        self._spare: list[Tensor] = []

    def __call__(self) -> Tensor:
        with suppress(IndexError):
            buffer = self._spare.pop()
            # When autograd is done, the tensor and its storage's Python object are the two users.
            if torch._C._storage_Use_Count(buffer.untyped_storage()._cdata) == 2:
                return self._lend(buffer)
        return self._lend(self._allocate())

    def _lend(self, buffer: Tensor) -> Tensor:
        loan = buffer.detach()
        self._spare[:] = [buffer]
        return loan


def _room_to_save(target: Target, words: int) -> Callable[[], Tensor]:
    allocate = target.allocator([words], torch.int32)
    if words == 1:  # Nothing is saved.
        with torch.inference_mode(False):
            blank = allocate()
        return lambda: blank
    # PyTorch has a pool of its own for a GPU.
    return Room(allocate) if words >= REUSED_WORDS and target.device.type == "cpu" else allocate


class Passes:
    """The forward pass, and a backward pass from all outputs but the `unused`."""

    def __init__(self, kernels: "Kernels", unused: frozenset[int]):
        description, target = kernels.description.detached(unused), kernels.target
        reached = {v.port for v in walk(description.outputs, lambda v: v.differentiable)}
        flags = [*kernels.flags, *target.flags]
        if names := [description.names[port] for port in description.inputs if port in reached]:
            flags.append(f"--backward={','.join(names)}")
        model = cache.translate(description.text(locations=True), flags)
        with tempfile.TemporaryDirectory() as folder:
            weights = Path(folder, "weights.safetensors")
            description.save_weights(weights)
            options = (weights, target.threads, target.device.index or 0)
            self.forward = Entry(model, "forward", *options)
            self.backward = Entry(model, "backward", *options) if names else None
        self.stream, self.allocators = target.stream, list(kernels.allocators)
        if names:
            self.allocators.append(_room_to_save(target, *self.forward.outputs[-1].shape))
        wanted = [port in reached for port in description.inputs]
        self.gradient_allocators = [
            target.allocator(*form) for form, has in zip(kernels.forms, wanted, strict=True) if has
        ]
        # Takes None and then the gradients, and gives one or the other for each argument.
        self.arrange = itemgetter(0, *map(mul, accumulate(wanted), wanted))

    def run(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """The outputs, and then what is saved for the backward pass if there is one."""
        outputs = list(map(call, self.allocators))
        self.forward.run(inputs, outputs, self.stream())
        return outputs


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
        self.is_single = len(results) == 1
        self.whole = self.latest = Passes(self, frozenset())
        self._choices: dict[frozenset[int], Passes] = {frozenset(): self.whole}

    def __call__(self, inputs: list[Tensor]) -> Sequence[Tensor]:
        if not self.whole.backward:
            return self.whole.run(_plain(inputs))
        for index in self.overwritten:
            inputs[index] = inputs[index].clone()  # The backward pass needs the old values.
        outputs = _apply(self, *_plain(inputs))
        return (outputs,) if self.is_single else outputs

    def specialized(self, example: list[Tensor]) -> Run:
        """For inputs that are laid out as the example. It gives a single output bare."""
        if not all(map(is_, example, _plain(example))):
            return lambda *inputs: self(list(inputs))[0 if self.is_single else slice(None)]
        if self.whole.backward:
            return partial(_apply, self)
        if not self.is_single:
            return lambda *inputs: self.whole.run(inputs)
        (allocate,), run, stream = self.allocators, self.whole.forward.run, self.target.stream

        def run_plain(*inputs: Tensor) -> Tensor:
            output = allocate()
            run(inputs, (output,), stream())
            return output

        return run_plain

    def choose(self, unused: frozenset[int]) -> Passes:
        if unused not in self._choices:
            self._choices[unused] = Passes(self, unused)
        self.latest = passes = self._choices[unused]
        return passes


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Argument, kernels: Kernels, *inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        # Checkpointing runs a call again, and needs it to save the same.
        passes = kernels.whole if kernels.is_single or _saving_hooks(True) else kernels.latest
        ctx.call = kernels, passes
        outputs = passes.run(inputs)
        ctx.save_for_backward(*inputs, outputs.pop())
        ctx.set_materialize_grads(False)
        if kernels.inert:
            ctx.mark_non_differentiable(*[outputs[index] for index in kernels.inert])
        return outputs[0] if kernels.is_single else tuple(outputs)

    @staticmethod
    def backward(ctx: Argument, *seeds: Argument) -> Argument:
        if is_grad_enabled():
            raise UnsupportedError("hc has no second derivatives, so create_graph must be False")
        kernels, passes = ctx.call
        *inputs, saved = ctx.saved_tensors
        if not kernels.is_single or seeds[0] is None:
            unused = frozenset([index for index in kernels.live if seeds[index] is None])
            if len(unused) == len(kernels.live):
                return (None,) * (1 + len(inputs))
            if (chosen := kernels.choose(unused)) is not passes:
                passes, saved = chosen, chosen.run(_plain(inputs)).pop()
            # Nothing reads the seed of an output that has no gradient.
            seeds = tuple(
                [kernels.allocators[i]() if seeds[i] is None else seeds[i] for i in kernels.floats]
            )
        gradients = list(map(call, passes.gradient_allocators))
        passes.backward.run(_plain([*inputs, *seeds, saved]), gradients, passes.stream())
        return passes.arrange([None, *gradients])


# Autograd calls this, which by default only looks for `backward`.
_Differentiable._backward_cls.apply = _Differentiable.backward  # type: ignore[attr-defined]
# Function.apply adds only what torch.func needs, which hc.compile refuses.
_apply = super(torch.autograd.Function, _Differentiable).apply
