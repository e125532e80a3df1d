"""The cases to measure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from . import description, random_layers, tools
from .reference.networks import EXAMPLES, Network, SingleLayer

# The batch sizes of each network in the whole table.
BATCHES = {"resnet18": (1, 8, 32), "resnet18_224": (1, 8), "deepconvnet": (8, 32)}
LAYERS = "layers"


@dataclass(frozen=True)
class Case:
    workload: str
    label: str
    description: str
    network: Network
    input: Tensor

    @property
    def tolerance(self) -> float:
        return 2e-5 if self.workload == LAYERS else 1e-4


def network_cases(name: str, algebras: Sequence[str], batches: Sequence[int]) -> Iterator[Case]:
    for algebra in algebras:
        torch.manual_seed(0)
        network = EXAMPLES[name](algebra).unsettled()
        text = tools.example_path(name).read_text()
        for batch in batches:
            yield Case(name, name, text, network, network.random_input(batch))


def layer_cases(
    count: int, seed: int, algebras: Sequence[str], batches: Sequence[int] | None
) -> Iterator[Case]:
    """Cycles through the algebras. A layer's shape depends only on the seed and its index."""
    for index in range(count):
        torch.manual_seed(index)
        layer = random_layers.draw(f"{seed}/{index}")
        network = SingleLayer(algebras[index % len(algebras)], layer.geometry, layer.size).eval()
        text = description.single_layer(network)
        for batch in batches or [layer.batch]:
            yield Case(LAYERS, str(layer), text, network, network.random_input(batch))
