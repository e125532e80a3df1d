"""Runs the output of hc-translate on NumPy arrays."""

from collections.abc import Sequence
from itertools import starmap
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .entry import Entry, PathLike, TensorInfo
from .errors import Error

Array: TypeAlias = NDArray[Any]

_describe = attrgetter("shape", "dtype", "flags.c_contiguous", "flags.aligned")


def _to_memory(value: ArrayLike, info: TensorInfo) -> Array:
    array = np.asarray(value)
    given = f"{array.dtype} of shape {array.shape}"
    if np.iscomplexobj(array) and info.algebra == "complex":
        array = np.asarray(array, order="C")[..., None].view(array.real.dtype)
    fits = array.ndim == len(info.shape) and (
        array.shape[info.batched :] == info.shape[info.batched :]
    )
    if not fits or not np.can_cast(array.dtype, info.dtype, "same_kind"):
        shape = ", ".join(["N"] * info.batched + [str(n) for n in info.shape[info.batched :]])
        raise Error(
            f"the input '{info.name}' is {info.algebra}, stored as {info.dtype} of shape "
            f"({shape}), but got {given}"
        )
    return np.require(array, info.dtype, ["C", "A"])


def _form(info: TensorInfo) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """The shape and type in which NumPy has the tensor."""
    if info.algebra != "complex":
        return info.shape, np.dtype(info.dtype)
    return info.shape[:-1], np.result_type(info.dtype, np.complex64)


class Model:
    """A compiled model. Call it with one array for each input; threads may share it."""

    def __init__(
        self, path: PathLike, weights: PathLike | None = None, *, threads: int = 0, device: int = 0
    ):
        self._entry = Entry(path, "forward", weights, threads, device)
        self.inputs, self.outputs = self._entry.inputs, self._entry.outputs
        self._ready = [(*_form(info), True, True) for info in self.inputs]
        self._output_forms = list(map(_form, self.outputs))

    def __call__(self, *inputs: ArrayLike) -> Array | tuple[Array, ...]:
        try:
            is_ready = list(map(_describe, inputs)) == self._ready
        except AttributeError:
            is_ready = False
        outputs = self._run(list(inputs)) if is_ready else self._convert_and_run(inputs)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _convert_and_run(self, inputs: Sequence[ArrayLike]) -> list[Array]:
        if len(inputs) != len(self.inputs):
            names = ", ".join(info.name for info in self.inputs)
            raise TypeError(f"the model takes ({names}), but got {len(inputs)} arrays")
        arrays = list(map(_to_memory, inputs, self.inputs))
        if all(a.shape == info.shape for a, info in zip(arrays, self.inputs, strict=True)):
            return self._run(arrays)
        return self._run_in_batches(arrays)

    def _run(self, arrays: list[Any]) -> list[Array]:
        outputs: list[Array] = list(starmap(np.empty, self._output_forms))
        self._entry.run(arrays, outputs)
        return outputs

    def _run_in_batches(self, arrays: list[Array]) -> list[Array]:
        batched = [i for i, info in enumerate(self.inputs) if info.batched]
        batch, samples = self.inputs[batched[0]].shape[0], len(arrays[batched[0]])
        if any(len(arrays[i]) != samples for i in batched):
            raise Error("the inputs have different numbers of samples")
        if reason := self._entry.model.unsplittable:
            raise Error(f"the model takes exactly {batch} samples, not {samples}: {reason}")

        def rows(array: Array, start: int) -> Array:
            part = array[start : start + batch]
            return np.pad(part, [(0, batch - len(part))] + [(0, 0)] * (part.ndim - 1))

        runs = [
            self._run([rows(a, start) if i in batched else a for i, a in enumerate(arrays)])
            for start in range(0, max(samples, 1), batch)
        ]
        return [
            np.concatenate(parts)[: samples * info.shape[0] // batch] if info.batched else parts[0]
            for info, *parts in zip(self.outputs, *runs, strict=True)
        ]


def load(
    path: PathLike, weights: PathLike | None = None, *, threads: int = 0, device: int = 0
) -> Model:
    """Opens a model, which is native code, and packs the weights of a safetensors file.

    With `threads=0` it runs on every CPU that the process may use. `device` is the GPU's number,
    for a model that was compiled for one.
    """
    return Model(path, weights, threads=threads, device=device)
