"""Compiles and runs models for one target, and compares them with the oracle."""

import itertools
import os
import platform
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch

from bench import tools
from bench.reference.algebra import ALGEBRAS, SIGMA
from bench.reference.weights import save_tensors, save_weights
from graph import stored
from oracle import DTYPES, PLAIN

# Relative L2 errors.
LAYER_TOLERANCE = {"f32": 2e-5, "f64": 1e-11}
ELEMENTWISE_TOLERANCE = {"f32": 1e-6, "f64": 1e-14}
NETWORK_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Route:
    """A way to compile: passes for hc-opt, if any, and then flags for hc-translate."""

    passes: tuple = ()
    flags: tuple = ()


DEFAULT = Route()
ROUTES = {
    "default": DEFAULT,
    "strict": Route(flags=("--strict",)),
    "no-rewrites": Route(flags=("--no-fold-batch-norm", "--no-winograd", "--no-diagonalize")),
    "no-spare-memory": Route(flags=("--max-packed-mb=1",)),
    "grouped": Route(("--hc-fold-batch-norm", "--hc-group-convolutions")),
    "karatsuba": Route(("--hc-fold-batch-norm", "--hc-karatsuba")),
    "diagonal": Route(("--hc-diagonalize", "--hc-fold-batch-norm")),
    "chosen": Route(("--hc-choose-schemes",)),
    "linalg": Route(("--convert-hc-to-linalg",)),
}
# Each route with the algebras on which it has an effect.
ROUTED = [
    *((route, algebra) for route in ("default", "strict", "linalg") for algebra in ALGEBRAS),
    *((route, algebra) for route in ("grouped", "chosen", "no-rewrites") for algebra in SIGMA),
    ("karatsuba", "complex"),
    ("diagonal", "double"),
]


def assert_near(got, want, atol=1e-6):
    torch.testing.assert_close(got, torch.tensor(want, dtype=got.dtype), rtol=1e-6, atol=atol)


def assert_same_bits(got, want):
    assert [t.numpy().tobytes() for t in got] == [t.numpy().tobytes() for t in want]


class Harness:
    def __init__(self, folder, target_flags):
        self.folder, self.target_flags = folder, target_flags
        self.counter = itertools.count()

    def path(self, suffix):
        return self.folder / f"{next(self.counter)}{suffix}"

    def array(self, tensor):
        return tools.save_array(self.path(".npy"), tensor)

    def weights(self, network):
        return save_weights(self.path(".safetensors"), network)

    def compile(self, text, route=DEFAULT, *, batch=None, algebra=None):
        self.path(".mlir").write_text(text)  # A failed test's folder is kept.
        flags = [*self.target_flags, *route.flags, *([f"--batch={batch}"] if batch else [])]
        if route.passes:
            first = [f"--hc-set-algebra={algebra}"] if algebra else []
            first.append(f"--hc-specialize=batch={batch or 1}")
            text = tools.call("hc-opt", "-", *first, *route.passes, stdin=text)
        elif algebra:
            flags.append(f"--algebra={algebra}")
        return tools.translate(text, self.path(".so"), *flags)

    def example(self, name, route=DEFAULT, **options):
        return self.compile(tools.example_path(name).read_text(), route, **options)

    def build(self, graph, route=DEFAULT):
        route = Route((*graph.passes, *route.passes), route.flags)
        return self.compile(graph.text(), route, batch=graph.batch)

    def parameters(self, graph):
        tensors = {name: stored(p) for name, p in graph.parameters.items()}
        algebras = {name: p.algebra for name, p in graph.parameters.items() if p.algebra != PLAIN}
        return save_tensors(self.path(".safetensors"), tensors, algebras)

    def run(self, model, graph, *flags):
        if graph.parameters:
            flags = *flags, "--weights", self.parameters(graph)
        inputs = [self.array(stored(u)) for u in graph.inputs]
        return tools.run(model, inputs, *flags, results=len(graph.results))

    def evaluate(self, graph, route=DEFAULT):
        return self.run(self.build(graph, route), graph)

    def check(self, graph, route=DEFAULT, tolerance=LAYER_TOLERANCE):
        compare(graph, self.evaluate(graph, route), tolerance)


class EmulatedHarness(Harness):
    def __init__(self, folder, monkeypatch):
        super().__init__(folder, ("--target=nvptx", "--embed-bitcode"))
        emulator = Path(tools.command_line("hc-run")[0]).parent.parent / "emulator"
        monkeypatch.setenv("LD_LIBRARY_PATH", str(emulator), prepend=os.pathsep)

    def compile(self, text, route=DEFAULT, **options):
        chosen = "--hc-choose-schemes"
        passes = tuple(f"{p}=target=nvptx" if p == chosen else p for p in route.passes)
        return super().compile(text, Route(passes, route.flags), **options)

    @contextmanager
    def sanitized(self):
        """Tools that start in here run their kernels under AddressSanitizer."""
        query = "clang-22", f"-print-file-name=libclang_rt.asan-{platform.machine()}.so"
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("LD_PRELOAD", subprocess.check_output(query, text=True).strip())
            patch.setenv("ASAN_OPTIONS", "detect_leaks=0:symbolize=0:redzone=512")
            yield


def compare(graph, results, tolerance=LAYER_TOLERANCE):
    assert graph.results
    faults = []
    for value, got in zip(graph.results, results, strict=True):
        want = stored(value)
        where = graph.describe(value)
        assert (got.dtype, got.shape) == (DTYPES[value.scalar], want.shape), where
        if got.is_floating_point():
            # The floor spares a result of a few cells that happen to cancel.
            error = (got.double() - want).norm() / want.double().norm().clamp(min=1)
            if not error <= tolerance[value.scalar]:
                faults.append(f"{where}: off by {error:.1e}")
        elif not torch.equal(got, want):
            faults.append(f"{where}: {got} is not {want}")
    assert not faults, "\n".join([*faults, graph.text()])
