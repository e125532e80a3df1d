"""Draws single layers like those of real networks, in shapes that nobody tuned for."""

import math
from dataclasses import dataclass
from random import Random

from .reference.geometry import Geometry, Sizes, cube

# Each kind with its share of the draws.
KINDS = {"plain": 9, "pointwise": 3, "grouped": 2, "depthwise": 2, "stem": 2, "dense": 2}
SIZES = {1: (64, 8192), 2: (7, 160), 3: (6, 40)}


@dataclass(frozen=True)
class Layer:
    geometry: Geometry
    size: Sizes
    batch: int

    def __str__(self) -> str:
        g = self.geometry
        if g.rank == 0:
            return f"dense {g.inputs}>{g.outputs}"
        extras = {"s": g.stride[0], "d": g.dilation[0], "g": g.groups}
        words = [f"{g.inputs}>{g.outputs}", "@" + "x".join(map(str, self.size)), f"k{g.taps[0]}"]
        return " ".join(["conv", *words, *(f"{key}{n}" for key, n in extras.items() if n > 1)])

    def rough_ms(self) -> float:
        """A direct three-product form at 150 GFLOP/s and 20 GB/s, only to bound the draws."""
        g = self.geometry
        weights, cells = math.prod(g.weight_shape), math.prod(g.output_size(self.size))
        numbers = weights + self.batch * (g.inputs * math.prod(self.size) + g.outputs * cells)
        return 6 * weights * cells * self.batch / 150e6 + 8 * numbers / 20e6


def log_uniform(rng: Random, low: int, high: int) -> int:
    return round(math.exp(rng.uniform(math.log(low), math.log(high))))


def channels(rng: Random, low: int, high: int) -> int:
    """Usually a multiple of 16 or of 8, and one time in four any number."""
    step = rng.choice([16, 16, 8, 1])
    return step * math.ceil(log_uniform(rng, low, high) / step)


def convolution(rng: Random, kind: str, rank: int) -> Geometry:
    inputs, outputs, groups = channels(rng, 16, 512), channels(rng, 16, 512), 1
    taps = rng.choice({1: [3, 3, 5, 7], 2: [3, 3, 3, 3, 5, 7], 3: [3, 3, 3, 5]}[rank])
    stride, dilation = rng.choices([(1, 1), (2, 1), (1, 2), (1, 4)], [12, 5, 2, 1])[0]
    match kind:
        case "pointwise":
            taps, dilation = 1, 1
        case "grouped":
            groups = rng.choice([2, 4, 8, 32])
            inputs, outputs = (groups * channels(rng, 4, 64) for _ in range(2))
        case "depthwise":
            outputs = groups = inputs
        case "stem":
            inputs, outputs, dilation = rng.randint(1, 4), channels(rng, 16, 64), 1
    return cube(rank, inputs, outputs, taps, stride=stride, dilation=dilation, groups=groups)


def draw(seed: str) -> Layer:
    rng = Random(seed)
    kind = rng.choices(list(KINDS), list(KINDS.values()))[0]
    rank = 0 if kind == "dense" else rng.choices([1, 2, 3], [5, 12, 3])[0]
    while True:
        batch = rng.choice([1, 1, 2, 3, 4, 8, 8, 12, 16, 32])
        if rank == 0:
            layer = Layer(Geometry(channels(rng, 128, 4096), channels(rng, 64, 4096)), (), batch)
        else:
            side = log_uniform(rng, *SIZES[rank])
            aspects = [rng.choice([1, 1, 1, 0.75, 1.5]) for _ in range(rank)]
            size = tuple(round(side * aspect) for aspect in aspects)
            layer = Layer(convolution(rng, kind, rank), size, batch)
        if 0.1 <= layer.rough_ms() <= 30:
            return layer
