"""Every form of a network in every engine. A peer is named form/engine.

The form `layers` is the reference as it stands: real convolutions, with nothing fused.
A peer whose name ends in `-last` has its channels last in memory.
"""

from collections.abc import Callable, Collection, Iterator
from functools import partial

import torch

from . import engines, timing
from .forms import InForm, forms_of, geometries
from .reference.algebra import Parts, join, split
from .workloads import LAYERS, OUTPUT, Case

ENGINES = (*engines.TORCH_ENGINES, *engines.ONNX_ENGINES)


def contender(name: str, run: engines.Run, decode: Callable[[Parts], Parts]) -> timing.Contender:
    result = join(decode(tuple(torch.as_tensor(t).clone() for t in run())))
    return timing.Contender(name, {OUTPUT: result}, partial(timing.median_ms, run))


def layouts(case: Case, *, last_suits_networks: bool) -> list[bool]:
    """Whether to put channels last. A lone convolution is tried both ways."""
    if case.workload != LAYERS:
        return [last_suits_networks]
    return [False, True] if geometries(case.network)[0].rank else [False]


def torch_peers(
    case: Case, form: str, model: InForm, inputs: Parts, engine: str
) -> Iterator[timing.Contender]:
    if form == "native" and engine == "inductor":
        return  # It generates no code for complex tensors.
    choices = layouts(case, last_suits_networks=form != "native")
    # Inductor computes with channels last whatever it is given, and is slow to compile.
    for last in choices[-1:] if engine == "inductor" else choices:
        run = engines.in_torch(engine, model.module, inputs, last=last)
        yield contender(f"{form}/{engine}{'-last' * last}", run, model.decode)


def onnx_peers(
    form: str, model: InForm, inputs: Parts, chosen: Collection[str], threads: int, *, last: bool
) -> Iterator[timing.Contender]:
    def decode(v: Parts) -> Parts:
        return model.decode(tuple(t.movedim(-1, 1) for t in v) if last else v)

    if last:
        inputs = tuple(t.movedim(1, -1).contiguous() for t in inputs)
    graph = engines.export(engines.ChannelsLast(model.module) if last else model.module, inputs)
    for engine in chosen:
        run = engines.in_onnx(engine, graph, inputs, threads)
        yield contender(f"{form}/{engine}{'-last' * last}", run, decode)


def peers(case: Case, chosen: Collection[str], threads: int) -> Iterator[timing.Contender]:
    """Call this, and time the peers, with gradients off."""
    engines.prepare_torch(chosen, threads)
    u = tuple(t.contiguous() for t in split(case.network.input_algebra, case.input))
    if "eager" in chosen:
        yield contender("layers/eager", partial(case.network, *u), lambda v: v)
    onnx_engines = [e for e in engines.ONNX_ENGINES if e in chosen]
    for form in forms_of(case.network):
        model = InForm(case.network, form)
        inputs = model.encode(u)
        for engine in (e for e in engines.TORCH_ENGINES if e in chosen):
            yield from torch_peers(case, form, model, inputs, engine)
        if onnx_engines and form != "native":
            for last in layouts(case, last_suits_networks=False):
                yield from onnx_peers(form, model, inputs, onnx_engines, threads, last=last)
