"""One step of training in every form and engine of PyTorch, named as in peers.py.

As a script, it trains one peer alone: python -m bench.training_peers lenet5 dual 100 lean/eager 2
"""

import sys
from collections.abc import Collection, Iterator
from functools import partial

import torch
from torch import Tensor

from . import engines, timing, workloads
from .reference import training
from .reference.algebra import join, split
from .training_forms import FORMS, InTrainingForm
from .workloads import SGD, TrainingCase


class Peer:
    """Forward, loss, backward and fused SGD, always on the case's one batch."""

    def __init__(self, case: TrainingCase, name: str):
        form, engine = name.removesuffix("-last").split("/")
        self.model = InTrainingForm(case.network, form)
        module, loss, labels = self.model.module, training.LOSSES[case.loss], case.labels
        inputs = self.model.encode(split(case.network.input_algebra, case.input))
        if last := name.endswith("-last"):
            inputs = engines.put_channels_last(module, inputs)

        def compute_loss() -> Tensor:
            return loss(join(module(*inputs)), labels)

        self.compute_loss = compute_loss
        if engine == "inductor":
            # Inductor's layout optimisation is to put channels last.
            self.compute_loss = torch.compile(
                compute_loss, dynamic=False, fullgraph=True, options={"layout_optimization": last}
            )
        self.optimizer = self.model.sgd(**SGD)

    def step(self) -> Tensor:
        return training.step(self.optimizer, self.compute_loss)


def names(algebra: str, chosen: Collection[str]) -> Iterator[str]:
    for form in FORMS[algebra]:
        for engine in (e for e in engines.TORCH_ENGINES if e in chosen):
            if form != "native":
                yield from (f"{form}/{engine}", f"{form}/{engine}-last")
            elif engine == "eager":  # Inductor generates no code for complex tensors.
                yield f"{form}/{engine}"


def peers(
    case: TrainingCase, chosen: Collection[str], threads: int, forms: Collection[str] | None = None
) -> Iterator[timing.Contender]:
    engines.prepare_torch(chosen, threads)
    for name in names(case.network.algebra, chosen):
        if forms is None or name.partition("/")[0] in forms:
            peer = Peer(case, name)
            results = case.results(float(peer.step()), peer.model.state())
            arguments = case.workload, case.network.algebra, len(case.input), name, threads
            alone = [sys.executable, "-m", __name__, *map(str, arguments)]
            yield timing.Contender(name, results, partial(timing.median_ms, peer.step), alone)


def train_alone(workload: str, algebra: str, batch: str, name: str, threads: str) -> None:
    """The reference network is freed before the first step, and freed memory is not kept."""
    torch.set_num_threads(int(threads))
    peer = Peer(workloads.training_case(workload, algebra, int(batch)), name)
    for _ in range(timing.STEPS_ALONE):
        peer.step()


if __name__ == "__main__":
    train_alone(*sys.argv[1:])
