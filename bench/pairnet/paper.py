"""The paper's three functions, its data, and its model in the form that it gives."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

ALPHA = (0.1, 0.1, 0.8)
FUNCTIONS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "f1": lambda x, y, z: (1 + x**0.5 + 1 / y + z**-1.5) ** 2,
    "f2": lambda x, y, z: x**1.25 * np.sin(x**0.15 - z**0.05) + y**1.25 + z**0.15,
    "f3": lambda x, y, z: (1 + x**0.25 * z + y**0.5 / z + z**-0.05) ** 2,
}
# The test errors of the paper's best PairNets.
TABLE_1 = {"f1": 0.225, "f2": 0.00227, "f3": 7.7513}


def grid(values: Array) -> Array:
    return np.array(list(itertools.product(values, repeat=3)))


TRAIN, TEST = grid(np.arange(1.0, 21)), grid(np.arange(1.5, 20))


def evaluate(name: str, x: Array) -> Array:
    return FUNCTIONS[name](*x.T)


def full_features(g: Array, alpha: Sequence[float]) -> Array:
    """Layers 2 and 3: the 2^(n+1) factors of the paper's c and gamma."""
    flips = np.array(list(itertools.product((0, 1), repeat=len(alpha))))
    w = g @ ((1 - 2 * flips) * alpha).T + flips @ alpha
    beta = w / 2 ** (len(alpha) - 1)
    return np.hstack([beta, beta * (1 - w) / 2])


def reduced_features(g: Array, alpha: Sequence[float]) -> Array:
    h = g - 0.5
    left, right = np.triu_indices(len(alpha), 1)
    return np.column_stack([np.ones(len(h)), h, h[:, left] * h[:, right], h**2 @ np.square(alpha)])


class NumpyPairNet:
    """One least-squares problem for each cell, none of which may be empty."""

    def __init__(
        self,
        x: Array,
        y: Array,
        partition: Sequence[int],
        alpha: Sequence[float],
        features: Callable[[Array, Sequence[float]], Array] = full_features,
    ):
        self.partition, self.alpha, self.features = partition, alpha, features
        self.low, self.high = x.min(axis=0), x.max(axis=0)
        cells, g = self.locate(x)
        # NumPy sorts 16-bit keys by radix.
        order = np.argsort(cells.astype(np.uint16), kind="stable")
        self.coefficients = np.stack(
            [
                np.linalg.lstsq(features(g[rows], alpha), y[rows], rcond=1e-11)[0]
                for rows in np.split(order, np.cumsum(np.bincount(cells))[:-1])
            ]
        )

    def locate(self, x: Array) -> tuple[Array, Array]:
        """Each row's cell, and its activations there."""
        position = (x - self.low) * (self.partition / (self.high - self.low))
        intervals = np.minimum(position.astype(np.intp), np.subtract(self.partition, 1))
        return np.asarray(np.ravel_multi_index(intervals.T, self.partition)), position - intervals

    def predict(self, x: Array) -> Array:
        cells, g = self.locate(x)
        terms = self.features(g, self.alpha)
        return np.asarray(np.einsum("rt,rt...->r...", terms, self.coefficients[cells]))
