"""Loads checkpoints of mindspore.hypercomplex into layers of hc.nn."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ..entry import PathLike
from ..errors import Error
from .layers import Layer, Linear, _BatchNorm, _Conv

_TYPES = {"Float16": "<f2", "Float32": "<f4", "Float64": "<f8"}


def _varint(data: memoryview) -> tuple[int, memoryview]:
    value = 0
    for index, byte in enumerate(data[:10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, data[index + 1 :]
    raise ValueError("an integer is cut short")


def _fields(data: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    """The numbered fields of a protocol buffer, which are integers and byte strings here."""
    while data:
        tag, data = _varint(data)
        value, data = _varint(data)
        if tag & 7 == 0:
            yield tag >> 3, value
        elif tag & 7 == 2 and value <= len(data):
            yield tag >> 3, data[:value]
            data = data[value:]
        else:
            raise ValueError("a field is cut short, or of an unknown kind")


def _read(path: PathLike) -> dict[str, Tensor]:
    """A checkpoint repeats {1: {1: name, 2: {1: sizes, 2: type, 3: bytes}}}.

    A large tensor continues in further entries of the same name.
    """
    found: dict[str, tuple[list[int], str, bytearray]] = {}
    for _, entry in _fields(memoryview(Path(path).read_bytes())):
        named = dict(_fields(memoryview(entry)))  # type: ignore[arg-type]
        fields = list(_fields(memoryview(named.get(2, b""))))  # type: ignore[arg-type]
        last = {number: bytes(value) for number, value in fields if not isinstance(value, int)}
        shape = [value for number, value in fields if number == 1 and isinstance(value, int)]
        if dtype := _TYPES.get(last.get(2, b"").decode()):
            name = memoryview(named[1]).tobytes().decode()  # type: ignore[arg-type]
            found.setdefault(name, (shape, dtype, bytearray()))[2].extend(last[3])
    return {
        name: torch.from_numpy(np.frombuffer(data, dtype).reshape(() if shape == [0] else shape))
        for name, (shape, dtype, data) in found.items()
    }


def _butterfly(pairs: Tensor) -> Tensor:
    x, y = pairs.unbind(-1)
    return torch.stack([x + y, x - y], -1)


def _translate(
    layer: Layer, prefix: str, file: dict[str, Tensor], diagonal: bool | None
) -> dict[str, Tensor]:
    """The layer's state, from the file's tensors under `prefix`."""
    if layer.algebra == "double" and diagonal is None:
        raise ValueError("a checkpoint does not record its form of double numbers: pass `diagonal`")

    def take(key: str) -> Tensor:
        if prefix + key not in file:
            raise Error(f"the checkpoint has no tensor '{prefix}{key}'")
        return file.pop(prefix + key).double()

    def numbers(key: str, is_weight: bool = False) -> Tensor:
        pairs = torch.stack([take(f"{key}_x"), take(f"{key}_y")], -1)
        if layer.algebra == "double" and (diagonal or is_weight):
            return _butterfly(pairs) / (2 if diagonal else 1)
        return pairs

    if isinstance(layer, _BatchNorm):
        state: dict[str, Tensor] = {}
        if layer.weight is not None:
            state |= {"weight": numbers("bn_impl.scale"), "bias": numbers("bn_impl.shift")}
        # The file's variance includes eps.
        return state | {
            "running_mean": numbers("moving_mean"),
            "running_var": take("moving_sigma2") - layer.eps,
        }
    weight = numbers(f"{'dense' if isinstance(layer, Linear) else 'conv'}_impl.weight", True)
    state = {
        "weight": weight.squeeze(2) if isinstance(layer, _Conv) and layer.rank == 1 else weight
    }
    return state if layer.bias is None else state | {"bias": numbers("bias")}


def load_mindspore(module: nn.Module, path: PathLike, *, diagonal: bool | None = None) -> None:
    """Fills a module of hc.nn layers, named as the MindSpore network's, from a .ckpt file.

    Double layers need `diagonal`: whether they were built with `has_diagonal_form`.
    A failure changes nothing.
    """
    try:
        file = _read(path)
    except (ValueError, TypeError, KeyError) as error:
        raise Error(f"{path} is not a MindSpore checkpoint: {error}") from error
    state: dict[str, Tensor] = {}
    for name, layer in module.named_modules():
        prefix = f"{name}." if name else ""
        if isinstance(layer, Linear | _Conv | _BatchNorm) and layer.algebra != "real":
            translated = _translate(layer, f"{prefix}op.", file, diagonal)
            state |= {prefix + key: tensor for key, tensor in translated.items()}
    own = module.state_dict()
    state |= {key: file.pop(key) for key in own if key not in state and key in file}
    for key, tensor in own.items():
        if key not in state or state[key].shape != tensor.shape:
            raise Error(f"the checkpoint has nothing of shape {tuple(tensor.shape)} for '{key}'")
    # The file may also hold an optimiser's state.
    layers = tuple(f"{name}.op." for name, _ in module.named_modules())
    if unused := [key for key in file if key.startswith((*layers, "op."))]:
        raise Error(f"the module has no place for {', '.join(unused)}")
    module.load_state_dict(state)
