"""What hc raises. The runtime raises `Error` itself."""

from ._native import Error

__all__ = ["CompileError", "Error", "UnsupportedError"]


class UnsupportedError(Error):
    """The module does something that hc cannot compile."""


class CompileError(Error):
    """hc-translate failed."""
