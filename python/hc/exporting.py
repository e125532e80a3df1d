"""hc.export: a module as files for hc-translate."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from .compiled import Compiled
from .description import Description
from .entry import PathLike
from .errors import UnsupportedError
from .graph import Value, constant
from .rules.table import Argument
from .tracing.state import State
from .tracing.trace import Trace, trace


def export(
    module: nn.Module, example_inputs: Tensor | Sequence[Argument], folder: PathLike
) -> None:
    """Writes model.mlir and model.safetensors: the module in eval mode, for these shapes."""
    module = module.original if isinstance(module, Compiled) else module
    args = (example_inputs,) if isinstance(example_inputs, Tensor) else tuple(example_inputs)
    traced = _trace_inference(module, args)
    if traced.branches:
        raise UnsupportedError("an exported model cannot branch on a tensor's value")
    results = [r for r in traced.results[: traced.structure.num_leaves] if r is not None]
    if not results or not all(isinstance(r, Value | Tensor) and all(r.shape) for r in results):
        raise UnsupportedError("an exported model must return tensors, none of them empty")

    description = Description(
        traced.title,
        [constant(r) if isinstance(r, Tensor) else r for r in results],
        lambda port: not traced.is_argument(port),
        keep=list(filter(None, traced.arguments)),
    )
    if changed := [port.name for port in description.parameters if traced.changes(port)]:
        raise UnsupportedError(f"each call changes {', '.join(changed)}, but weights are fixed")
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "model.mlir").write_text(description.text(locations=False))
    description.save_weights(Path(folder, "model.safetensors"))


def _trace_inference(module: nn.Module, args: Sequence[Argument]) -> Trace:
    modes = [(layer, layer.training) for layer in module.modules()]
    try:
        with torch.no_grad():
            return trace(module.eval(), State(module), args, {})
    finally:
        for layer, mode in modes:
            layer.training = mode
