"""Numbers x + t*y with t*t = sigma, as tuples of real tensors: (x, y), or (x,) when real."""

from collections.abc import Callable

import torch
from torch import Tensor

Parts = tuple[Tensor, ...]

SIGMA = {"complex": -1.0, "dual": 0.0, "double": 1.0}
ALGEBRAS = ("real", *SIGMA)


def part_count(algebra: str) -> int:
    return 2 if algebra in SIGMA else 1


def split(algebra: str, stored: Tensor) -> Parts:
    """From the form in files, where a hypercomplex tensor has a trailing axis of 2."""
    return stored.unbind(-1) if algebra in SIGMA else (stored,)


def join(u: Parts) -> Tensor:
    """To the form in files."""
    return u[0] if len(u) == 1 else torch.stack(u, -1)


def add(u: Parts, v: Parts) -> Parts:
    return tuple(a + b for a, b in zip(u, v, strict=True))


def butterfly(u: Parts) -> Parts:
    """To the diagonal basis of double numbers. Applied twice, it doubles."""
    return u[0] + u[1], u[0] - u[1]


def product(algebra: str, op: Callable[[Tensor, Tensor], Tensor], u: Parts, w: Parts) -> Parts:
    """Lifts a real bilinear `op` to the algebra. Either operand may be real."""
    if len(u) == 1 or len(w) == 1:
        return tuple(op(a, b) for a in u for b in w)
    x = op(u[0], w[0])
    if SIGMA[algebra]:
        x = x.add(op(u[1], w[1]), alpha=SIGMA[algebra])
    return x, op(u[1], w[0]) + op(u[0], w[1])


def norm(algebra: str, u: Parts) -> Tensor:
    """The spectral norm of the number's 2x2 matrix. Its gradient at 0 is 0."""

    def length(*parts: Tensor) -> Tensor:
        result: Tensor = torch.linalg.vector_norm(torch.stack(parts, -1), dim=-1)
        return result

    if algebra == "dual":
        return u[1].abs() / 2 + length(u[0], u[1] / 2)
    if algebra == "double":
        return u[0].abs() + u[1].abs()
    return length(*u)


def relative_error(got: Tensor, want: Tensor) -> float:
    """The measure in which hc states its accuracy: relative L2."""
    if got.shape != want.shape:
        raise ValueError(f"got the shape {tuple(got.shape)}, not {tuple(want.shape)}")
    return float((got.double() - want).norm() / want.norm())
