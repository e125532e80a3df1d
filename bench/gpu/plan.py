"""The models in a bundle, most important first."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

from ..reference.algebra import ALGEBRAS

PRECISIONS = ("exact", "tf32")
TILES = ("128x64", "64x64", "64x32", "32x32", "128x16")
# Each precision with the instructions that can give it.
PRODUCTS = (("exact", "fma"), ("exact", "tensor"), ("tf32", "tensor"))


@dataclass(frozen=True)
class Job:
    workload: str
    algebra: str
    batch: int
    training: bool = False
    precision: str = "exact"
    products: str | None = None
    tile: str | None = None

    def __str__(self) -> str:
        words = [self.workload, self.algebra, self.batch, "train" if self.training else "infer"]
        return "-".join(str(w) for w in [*words, self.precision, self.products, self.tile] if w)

    def model(self, root: Path) -> Path:
        return root / "models" / f"{self}.so"

    def flags(self) -> list[str]:
        flags = [f"--algebra={self.algebra}", f"--batch={self.batch}"]
        flags += ["--target=nvptx", f"--precision={self.precision}"]
        if self.training:
            flags += ["--train", "--loss=cross-entropy", "--optimizer=sgd"]
        if self.products:
            flags += [f"--gpu-products={self.products}", f"--gpu-tile={self.tile}"]
        return flags


@dataclass(frozen=True)
class Plan:
    raced: list[Job]  # Timed beside the peers.
    variants: list[Job]  # Timed alone.
    sanitized: list[Job]
    only_checked: list[Job]
    seconds: float  # For each timing.

    @property
    def jobs(self) -> list[Job]:
        return list(dict.fromkeys(self.sanitized + self.raced + self.only_checked + self.variants))


def raced(workload: str, batches: list[int]) -> list[Job]:
    cases = product((False, True), batches, PRECISIONS)
    return [Job(workload, "complex", batch, training, p) for training, batch, p in cases]


def variants(workload: str, batches: list[int], tiles: tuple[str, ...]) -> list[Job]:
    cases = product(batches, PRODUCTS, tiles)
    return [Job(workload, "complex", batch, False, *way, tile) for batch, way, tile in cases]


FULL = Plan(
    raced("resnet18", [1, 8, 256, 32]),
    variants("resnet18", [1, 256], TILES),
    [Job("lenet5", "complex", 5, True), *variants("lenet5", [5], ("64x32",))],
    [
        *(Job("lenet5", algebra, 100, True) for algebra in ALGEBRAS),
        *(Job("resnet18", algebra, 2) for algebra in ALGEBRAS),
        Job("deepconvnet", "complex", 8),
    ],
    seconds=0.3,
)
# Takes every path of the script, at sizes that the emulator runs in seconds.
REHEARSAL = Plan(
    [Job("deepconvnet", "complex", 1, False, "tf32"), Job("lenet5", "complex", 4, True)],
    variants("lenet5", [4], ("32x32",))[:1],
    [Job("lenet5", "complex", 4, True)],
    [],
    seconds=0,
)
