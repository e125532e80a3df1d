"""The cases to measure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from . import description, random_layers, tools
from .reference import training
from .reference.networks import EXAMPLES, Network, SingleLayer

# The batch sizes of each network in the whole table.
BATCHES = {"resnet18": (1, 8, 32), "resnet18_224": (1, 8), "deepconvnet": (8, 32)}
TRAINING_BATCHES = {"resnet18": (8, 32), "lenet5": (100,), "deepconvnet": (8, 32)}
LAYERS = "layers"
OUTPUT = "output"
SGD = {"lr": 0.01, "momentum": 0.9}


@dataclass(frozen=True)
class Case:
    workload: str
    label: str
    description: str
    network: Network
    input: Tensor

    @property
    def tolerances(self) -> dict[str, float]:
        return {OUTPUT: 2e-5 if self.workload == LAYERS else 1e-4}

    def exact(self) -> dict[str, Tensor]:
        return {OUTPUT: self.network.exact(self.input)}


@dataclass(frozen=True)
class TrainingCase(Case):
    """One step of SGD with momentum."""

    loss: str
    labels: Tensor

    @property
    def tolerances(self) -> dict[str, float]:
        """Rounding moves a few values across a ReLU's kink, and each changes a gradient by much."""
        return {"loss": 1e-4, "statistics": 1e-4, "update": 3e-2}

    def results(self, loss: float, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The update is the change of the weights, in which an error has nowhere to hide."""
        before = dict(self.network.named_parameters())
        return {
            "loss": torch.tensor(loss, dtype=torch.float64),
            "statistics": torch.cat([state[n].flatten() for n, _ in self.network.named_buffers()]),
            "update": torch.cat([(state[n] - t.detach()).flatten() for n, t in before.items()]),
        }

    def exact(self) -> dict[str, Tensor]:
        sgd = partial(torch.optim.SGD, lr=SGD["lr"], momentum=SGD["momentum"])
        [loss], state = training.exact_steps(
            self.network, self.loss, [(self.input, self.labels)], sgd
        )
        return self.results(loss, state)


def network_cases(name: str, algebras: Sequence[str], batches: Sequence[int]) -> Iterator[Case]:
    for algebra in algebras:
        torch.manual_seed(0)
        network = EXAMPLES[name](algebra).unsettled()
        text = tools.example_path(name).read_text()
        for batch in batches:
            yield Case(name, name, text, network, network.random_input(batch))


def training_case(name: str, algebra: str, batch: int) -> TrainingCase:
    [case] = network_cases(name, [algebra], [batch])
    if name == "deepconvnet":
        loss, labels = "binary-cross-entropy", (torch.rand(batch, 84) < 0.05).float()
    else:
        loss, labels = "cross-entropy", torch.arange(batch) % 10
    u = 255 * torch.rand_like(case.input) if name == "lenet5" else case.input
    return TrainingCase(name, name, case.description, case.network, u, loss, labels)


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
