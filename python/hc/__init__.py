"""Compiles PyTorch models with complex, dual and double numbers. See docs/python.md."""

import importlib
from typing import TYPE_CHECKING

from .errors import CompileError, Error, UnsupportedError
from .model import Model, load

if TYPE_CHECKING:
    from . import nn
    from .compiled import compile
    from .exporting import export

__all__ = ["CompileError", "Error", "Model", "UnsupportedError", "compile", "export", "load", "nn"]


def __getattr__(name: str) -> object:
    """Imports PyTorch only for the calls that need it."""
    if name == "nn":
        return importlib.import_module(".nn", __name__)
    if home := {"compile": ".compiled", "export": ".exporting"}.get(name):
        return getattr(importlib.import_module(home, __name__), name)
    raise AttributeError(f"module 'hc' has no attribute {name!r}")
