"""A compiled graph as a differentiable function of PyTorch's tensors."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import torch
from torch import Tensor
from torch._C import _to_dlpack

from . import cache
from .description import Description
from .entry import Entry
from .errors import UnsupportedError
from .graph import Value, walk
from .rules.table import Argument

Types: TypeAlias = list[tuple[Sequence[int], torch.dtype]]


def _plain(tensor: Tensor) -> Tensor:
    """The tensor's values, row-major and with no lazy conjugation."""
    if tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg():
        return tensor
    return tensor.clone(memory_format=torch.contiguous_format)


class Kernels:
    """Takes a tensor for each of the description's inputs."""

    def __init__(
        self,
        description: Description,
        results: Sequence[Value],
        device: torch.device,
        flags: list[str],
    ):
        """`results` are the description's outputs as PyTorch is to see them."""
        self.device = device
        self._spare: list[Tensor] = []
        self.types: Types = [(value.shape, value.dtype) for value in results]
        self.inert = [index for index, value in enumerate(results) if not value.differentiable]
        reached = {v.port for v in walk(description.outputs, lambda v: v.differentiable)}
        self.wanted = [port in reached for port in description.inputs]
        self.overwritten = [index for index, port in enumerate(description.inputs) if port.written]

        threads = torch.get_num_threads()
        if device.type == "cuda":
            major, minor = torch.cuda.get_device_capability(device)
            flags = [*flags, "--target=nvptx", f"--chip=sm_{min(10 * major + minor, 80)}"]
        else:
            flags = [*flags, f"--threads={threads}"]
        if names := [description.names[port] for port in description.inputs if port in reached]:
            flags.append(f"--backward={','.join(names)}")
        model = cache.translate(description.text(locations=True), flags)
        with tempfile.TemporaryDirectory() as folder:
            weights = Path(folder, "weights.safetensors")
            description.save_weights(weights)
            options = (weights, threads, device.index or 0)
            self.forward = Entry(model, "forward", *options)
            self.backward = Entry(model, "backward", *options) if names else None

    def __call__(self, inputs: list[Tensor]) -> Sequence[Tensor]:
        if not self.backward:
            return self.run(self.forward, inputs, self.types)
        for index in self.overwritten:
            inputs[index] = inputs[index].clone()  # The backward pass needs the old values.
        outputs: Sequence[Tensor] = _Differentiable.apply(self, *inputs)
        return outputs

    def room_to_save(self) -> Tensor:
        """Reuses the last buffer once autograd is done with it: new pages can double a step."""
        with suppress(IndexError):
            buffer = self._spare.pop()
            # The tensor and its storage's Python object are two users.
            if torch._C._storage_Use_Count(buffer.untyped_storage()._cdata) == 2:
                return self._lend(buffer)
        shape = self.forward.outputs[-1].shape
        return self._lend(torch.empty(shape, dtype=torch.int32, device=self.device))

    def _lend(self, buffer: Tensor) -> Tensor:
        loan = buffer.detach()
        if buffer.is_cpu:  # PyTorch has a pool of its own for a GPU.
            self._spare[:] = [buffer]
        return loan

    def run(
        self, entry: Entry, inputs: Sequence[Tensor], types: Types, *more: Tensor
    ) -> list[Tensor]:
        """Fills new tensors of these types, and then `more`."""
        device = self.device
        outputs = [torch.empty(shape, dtype=dtype, device=device) for shape, dtype in types]
        stream = None if device.index is None else torch.cuda.current_stream(device).cuda_stream
        entry.run(
            [_to_dlpack(_plain(t)) for t in inputs],
            list(map(_to_dlpack, (*outputs, *more))),
            stream,
        )
        return outputs


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Argument, kernels: Kernels, *inputs: Tensor) -> tuple[Tensor, ...]:
        ctx.kernels, inputs = kernels, tuple(map(_plain, inputs))
        saved = kernels.room_to_save()
        outputs = kernels.run(kernels.forward, inputs, kernels.types, saved)
        ctx.save_for_backward(*inputs, saved)
        ctx.mark_non_differentiable(*(outputs[index] for index in kernels.inert))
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
        types: Types = [
            (t.shape, t.dtype) for t, w in zip(inputs, kernels.wanted, strict=True) if w
        ]
        results = iter(kernels.run(kernels.backward, [*inputs, *seeds, saved], types))
        return None, *(next(results) if wanted else None for wanted in kernels.wanted)
