"""What a step of training means. Optimisers act on the stored components, as real tensors."""

from collections.abc import Callable, Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .algebra import join, split
from .networks import Network

# By their names in hc-translate. Each takes a model's output as stored, and its labels.
LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cross-entropy": F.cross_entropy,
    "binary-cross-entropy": F.binary_cross_entropy,
    "mse": F.mse_loss,
}
OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}


def step(optimizer: torch.optim.Optimizer, compute_loss: Callable[[], Tensor]) -> Tensor:
    """Returns the loss before the step."""
    optimizer.zero_grad()
    with torch.enable_grad():
        loss = compute_loss()
    loss.backward()
    optimizer.step()
    return loss.detach()


def widened(t: Tensor) -> Tensor:
    return t.double() if t.is_floating_point() else t


def exact_steps(
    network: Network,
    loss: str,
    batches: Iterable[tuple[Tensor, Tensor]],
    optimizer: Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer],
) -> tuple[list[float], dict[str, Tensor]]:
    """Trains a float64 copy on (input, labels) pairs. Returns the losses and the final state."""
    trained = network.in_float64().train()
    update = optimizer(trained.parameters())

    def on_batch(stored: Tensor, labels: Tensor) -> float:
        u = split(network.input_algebra, stored.double())
        return float(step(update, lambda: LOSSES[loss](join(trained(*u)), widened(labels))))

    return [on_batch(*batch) for batch in batches], trained.state_dict()
