"""Writes weights files as hc reads them."""

from collections.abc import Mapping
from pathlib import Path

from safetensors.torch import save_file
from torch import Tensor, nn

from .layers import BatchNorm, Linear


def save_tensors(path: Path, tensors: Mapping[str, Tensor], algebras: Mapping[str, str]) -> Path:
    """Records the algebra of each tensor, which is real unless `algebras` names another."""
    metadata = {f"algebra.{name}": algebras.get(name, "real") for name in tensors}
    save_file({name: t.contiguous() for name, t in tensors.items()}, path, metadata)
    return path


def save_weights(path: Path, network: nn.Module) -> Path:
    algebras = {
        f"{prefix}.{name}": module.algebra
        for prefix, module in network.named_modules()
        if isinstance(module, Linear | BatchNorm)
        for name in ("weight", "bias", "running_mean")
    }
    return save_tensors(path, network.state_dict(), algebras)
