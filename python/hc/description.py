"""Writes a graph as a model description, and its parameters as a weights file."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from .graph import SCALARS, Port, Value, walk

# The compiler gives these names to tensors of its own.
RESERVED = re.compile(r"(output\d*|saved|grad\..*|\d.*|)")


def quote(text: str) -> str:
    data = text.encode(errors="replace")
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data)
    return f'"{"".join(plain)}"'


def _element(value: Value) -> str:
    scalar = SCALARS[value.dtype.to_real()]
    return f"!hc.number<{value.algebra}, {scalar}>" if value.is_complex else scalar


def _tensor_type(shape: Sequence[int], element: str) -> str:
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def _option(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case float():
            return re.sub(r"^(-?\d+)e", r"\1.0e", repr(value))
        case torch.dtype():
            return SCALARS[value]
        case list() | tuple():
            return f"[{', '.join(map(_option, value))}]"
        case Tensor():
            finite = all(map(math.isfinite, value.flatten().tolist()))
            data = _option(value.tolist()) if finite else f'"0x{value.numpy().tobytes().hex()}"'
            return f"dense<{data}> : {_tensor_type(value.shape, SCALARS[value.dtype])}"
        case _:
            return str(value)


class Description:
    """Ports for which `is_parameter` holds become parameters, and the others inputs."""

    def __init__(
        self,
        title: str,
        outputs: Sequence[Value],
        is_parameter: Callable[[Port], bool],
        keep: Sequence[Value] = (),
    ):
        """The ports behind `keep` are declared even if no output needs them."""
        self.outputs = [
            v.numbers if v.numbers and v.numbers.algebra != "complex" else v for v in outputs
        ]
        self.title = title
        self.values = list(walk(self.outputs))
        ports = {v.port: v for v in walk([*keep, *self.outputs]) if v.port}
        order = sorted(ports, key=lambda port: math.inf if port.index is None else port.index)
        self.inputs = {port: ports[port] for port in order if not is_parameter(port)}
        self.parameters = {port: ports[port] for port in order if is_parameter(port)}
        self.names: dict[Port, str] = {}
        taken: set[str] = set()
        for port in [*self.parameters, *self.inputs]:
            stem = port.name if port in self.parameters else _identifier(port.name)
            name, count = stem, 0
            while name in taken:
                name, count = f"{stem}_{count}", count + 1
            taken.add(name)
            self.names[port] = name

    def text(self, *, locations: bool) -> str:
        names = {value: f"%{self.names[port]}" for port, value in self.inputs.items()}
        arguments = ", ".join(
            f"{n}: {_tensor_type(v.shape, _element(v))}" for v, n in names.items()
        )
        lines = [f"hc.model @{_identifier(self.title)}({arguments}) {{"]
        for value in self.values:
            if value in names:
                continue
            names[value] = f"%{len(lines) - 1}"
            line = f"  {names[value]} = {self._op(value, [names[v] for v in value.operands])}"
            if locations and (at := value.location):
                line += f" loc({quote(at.file)}:{at.line}:0)"
            lines.append(line)
        lines.append(f"  hc.return {', '.join(names[value] for value in self.outputs)}")
        return "\n".join([*lines, "}\n"])

    def _op(self, value: Value, operands: Sequence[str]) -> str:
        words, options = [f"hc.{value.op}", ", ".join(operands)], value.options
        if value.port:
            words = ["hc.param", quote(self.names[value.port])]
            options = {"shape": value.shape, "type": _element(value)}
        elif value.op == "reinterpret":
            options = {"type": _element(value)}
        if options:
            words.append(f"{{{', '.join(f'{k} = {_option(v)}' for k, v in options.items())}}}")
        return " ".join(filter(None, words))

    def save_weights(self, path: Path) -> None:
        tensors, algebras = {}, {}
        for port, value in self.parameters.items():
            tensor = port.tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
            tensors[self.names[port]] = (
                torch.view_as_real(tensor) if tensor.is_complex() else tensor
            )
            algebras[f"algebra.{self.names[port]}"] = value.algebra if value.is_complex else "real"
        save_file(tensors, path, algebras or None)


def _identifier(name: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_.]", "_", name)
    return f"_{name}" if RESERVED.fullmatch(name) or name[0] == "." else name
