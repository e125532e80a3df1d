"""Times every kind of op alone, beside eager PyTorch, after checking its result.

PYTHONPATH=build/python python -m bench.ops [PATTERN]

A figure is how many times faster hc is. `hc-run` times calls of the C API on the exported module,
and `backward` is the forward and the backward pass through hc.compile.
"""

import argparse
import re
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random

import torch
from torch import Tensor, nn

import hc

from .. import timing, tools
from .cases import CASES, Draw

SIZES = {"small": 1 << 13, "large": 1 << 21}
COLUMNS = ("hc.compile", "hc.load", "hc-run", "backward")
# Long float32 sums, as in the gradient of a bias, are this far off in PyTorch.
TOLERANCE = 1e-3


def flatten(tensors: Sequence[Tensor]) -> dict[str, Tensor]:
    parts = [torch.view_as_real(t.resolve_conj()) if t.is_complex() else t for t in tensors]
    return {"results": torch.cat([part.flatten().float() for part in parts])}


def contend(name: str, run: Callable[[], Sequence[Tensor]]) -> timing.Contender:
    return timing.Contender(name, flatten(run()), partial(timing.median_ms, run))


def shipped(
    module: nn.Module, inputs: Sequence[Tensor], folder: Path
) -> Iterator[timing.Contender]:
    hc.export(module, inputs, folder)
    threads, weights = torch.get_num_threads(), folder / "model.safetensors"
    path = folder / "model.so"
    tools.call("hc-translate", folder / "model.mlir", f"--threads={threads}", "-o", path)
    model, arrays = hc.load(path, weights, threads=threads), [x.numpy() for x in inputs]
    results = flatten([torch.as_tensor(model(*arrays))])
    yield timing.Contender("hc.load", results, partial(timing.median_ms, partial(model, *arrays)))
    files = [tools.save_array(folder / f"{i}.npy", x) for i, x in enumerate(inputs)]
    flags = ["--weights", weights, "--threads", threads]
    results = flatten(tools.run(path, files, *flags))
    flags += tools.repeated("--input", files)
    yield timing.Contender(
        "hc-run", results, lambda seconds: tools.median_ms("hc-run", path, *flags, seconds=seconds)
    )


def race(contenders: Sequence[timing.Contender], seconds: float) -> dict[str, float]:
    """The first is PyTorch."""
    timing.check(contenders, contenders[0].results, {"results": TOLERANCE})
    rounds = timing.take_turns(contenders, seconds, keep=COLUMNS)
    eager, *ours = map(statistics.median, rounds.values())
    return {c.name: eager / time for c, time in zip(contenders[1:], ours, strict=True)}


@torch.no_grad()
def forward(module: nn.Module, inputs: Sequence[Tensor], seconds: float) -> dict[str, float]:
    fast = hc.compile(module.eval())
    with tempfile.TemporaryDirectory() as folder:
        contenders = [
            contend("eager", lambda: [module(*inputs)]),
            contend("hc.compile", lambda: [fast(*inputs)]),
            *shipped(module, inputs, Path(folder)),
        ]
        return race(contenders, seconds)


def backward(module: nn.Module, inputs: Sequence[Tensor], seconds: float) -> dict[str, float]:
    inputs = [x.requires_grad_(x.is_floating_point() or x.is_complex()) for x in inputs]
    sources = [x for x in (*inputs, *module.train().parameters()) if x.requires_grad]
    output = module(*inputs)
    if not output.requires_grad:
        return {}
    seed, fast = torch.randn(output.shape, dtype=output.dtype), hc.compile(module)

    def step(model: nn.Module) -> list[Tensor]:
        for source in sources:
            source.grad = None
        model(*inputs).backward(seed)
        return [source.grad for source in sources if source.grad is not None]

    contenders = [contend("eager", partial(step, module)), contend("backward", partial(step, fast))]
    # The gradient of a step function is zero, and nobody asks for it.
    return race(contenders, seconds) if contenders[0].results["results"].any() else {}


def summarize(size: str, rows: dict[str, dict[str, float]]) -> Iterator[str]:
    for column in COLUMNS:
        ratios = {label: row[column] for label, row in rows.items() if column in row}
        if ratios:
            worst = min(ratios, key=ratios.__getitem__)
            yield (
                f"{size}, {column}: geometric mean {statistics.geometric_mean(ratios.values()):.2f}"
                f", {sum(ratio < 0.9 for ratio in ratios.values())} of {len(ratios)} under 0.9"
                f", least {ratios[worst]:.2f} for {worst}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.ops", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the names")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--seed", type=int, default=0, help="for the shapes")
    parser.add_argument("--seconds", type=float, default=0.02, help="for each of three rounds")
    options = parser.parse_args()
    print(f"{'':58}", *(f"{column:>10}" for column in COLUMNS))
    for size in options.sizes:
        rows = {}
        for name, (make, dtypes) in CASES.items():
            for dtype in dtypes if re.search(options.pattern, name) else ():
                label = f"{name}, {'complex' if dtype.is_complex else 'real'}"
                torch.manual_seed(options.seed)
                module, inputs = make(Draw(Random(f"{options.seed} {label}"), SIZES[size], dtype))
                rows[label] = row = forward(module, inputs, options.seconds)
                row |= backward(module, inputs, options.seconds)
                cells = (f"{row[c]:10.2f}" if c in row else " " * 10 for c in COLUMNS)
                print(f"{label:34} {'x'.join(map(str, inputs[0].shape)):23}", *cells, flush=True)
        print(*summarize(size, rows), sep="\n")


if __name__ == "__main__":
    main()
