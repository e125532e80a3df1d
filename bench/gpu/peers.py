"""PyTorch on the GPU: complex64 as people write it, and cuDNN's block form in a CUDA graph."""

from collections.abc import Callable

import torch
from torch import Tensor

from .. import engines, training_peers
from ..forms import InForm
from ..reference.algebra import join, split
from ..workloads import OUTPUT, Case, TrainingCase
from .subject import moved

COMPLEX64 = "native/eager"
BLOCK = ("block/graph", "block/graph-last")

# A peer's first results, and a function that does its work again and waits for it.
Peer = tuple[dict[str, Tensor], Callable[[], object]]


def choose_precision(precision: str) -> None:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = precision == "tf32"
    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"


def captured(work: Callable[[], Tensor]) -> Callable[[], Tensor]:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):  # cuDNN chooses its kernels here, since it cannot during capture.
            work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        result = work()

    def replay(keep_alive: object = work) -> Tensor:
        graph.replay()
        return result

    return replay


def in_engine(name: str, device: str, work: Callable[[], Tensor]) -> Callable[[], Tensor]:
    return captured(work) if name in BLOCK and device == "cuda" else work


def for_inference(case: Case, name: str, device: str) -> Peer:
    """From the device's memory to the device's memory."""
    model = InForm(case.network, name.partition("/")[0])
    module = model.module.to(device).requires_grad_(False)
    inputs = model.encode(split(case.network.input_algebra, case.input.to(device)))
    if name.endswith("-last"):
        inputs = engines.put_channels_last(module, inputs)
    work = in_engine(name, device, lambda: join(model.decode(module(*inputs))))

    def run() -> Tensor:
        output = work()
        if device == "cuda":
            torch.cuda.synchronize()
        return output

    return {OUTPUT: run().clone()}, run


def for_training(case: TrainingCase, name: str, device: str) -> Peer:
    """From a batch in the host's memory to the loss there, as hc-train is timed."""
    there = moved(case, device)
    peer = training_peers.Peer(there, name.replace("graph", "eager"))
    peer.model.module.to(device)
    results = there.results(float(peer.step()), peer.model.state())
    work = in_engine(name, device, peer.step)
    batch = [t.pin_memory() if device == "cuda" else t for t in (case.input, case.labels)]

    def run() -> float:
        for target, source in zip((there.input, there.labels), batch, strict=True):
            target.copy_(source, non_blocking=True)
        return float(work())

    return results, run


def prepare(case: Case, name: str, device: str) -> Peer:
    if isinstance(case, TrainingCase):
        return for_training(case, name, device)
    return for_inference(case, name, device)
