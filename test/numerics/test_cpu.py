"""Threads and instruction sets."""

import platform
import re
import subprocess

import pytest

from bench import tools
from bench.reference.algebra import ALGEBRAS
from graph import Graph
from harness import NETWORK_TOLERANCE, Route, assert_same_bits, compare
from random_graphs import small_network

TOLERANCE = {"f32": NETWORK_TOLERANCE}
algebras = pytest.mark.parametrize("algebra", ALGEBRAS)


@pytest.mark.parametrize("planned", [1, 64])
@algebras
def test_bits_do_not_depend_on_the_threads_that_run(cpu, algebra, planned):
    graph = small_network(algebra, planned)
    graph.give_op("sum", graph.random_input(graph.inputs[0].shape[0], 50_000), axes=[1])
    model = cpu.build(graph, Route(flags=(f"--threads={planned}",)))
    alone = cpu.run(model, graph, "--threads", 1)
    compare(graph, alone, TOLERANCE)
    for threads in (2, 7):
        assert_same_bits(cpu.run(model, graph, "--threads", threads), alone)


def test_compiling_twice_gives_the_same_file(cpu):
    graph = small_network("complex", 0)
    assert cpu.build(graph).read_bytes() == cpu.build(graph).read_bytes()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 processor")
@algebras
def test_sse2(cpu, algebra):
    cpu.check(small_network(algebra, "sse2"), Route(flags=("--cpu=sse2",)), TOLERANCE)


@pytest.mark.parametrize(
    ("name", "present", "absent"),
    [
        ("sse2", r"mulps\s.*%xmm", r"%[yz]mm"),
        ("avx2", r"vfn?m(add|sub)\d+ps\s.*%ymm", r"%zmm"),
        ("avx512", r"vfn?m(add|sub)\d+ps\s.*%zmm", r"\.4s"),
        ("neon", r"fml[as]\s+v\d+\.4s", r"%[xyz]mm"),
    ],
)
def test_products_use_the_widest_vectors(tmp_path, name, present, absent):
    graph = Graph("complex")
    graph.give_op("conv", graph.random_input(2, 32, 12, 12), graph.weight(64, 32, 3, 3))
    flags = f"--cpu={name}", "--emit=asm"
    assembly = tools.translate(graph.text(), tmp_path / "model.s", *flags).read_text()
    assert re.search(present, assembly)
    assert not re.search(absent, assembly)


@pytest.mark.parametrize("name", ["avx512", "neon"])
@algebras
def test_other_vector_widths_compute_the_same(cpu, name, algebra):
    """Their LLVM IR runs here once it has lost its target and its list of features."""
    graph = small_network(algebra, name)
    u = graph.random_input(graph.inputs[0].shape[0], 40, 9, 11)
    for taps in (1, 3):
        graph.give_op("conv", u, graph.weight(37, 40, taps, taps), padding="same")
    flags = f"--cpu={name}", f"--batch={graph.batch}", "--emit=llvm"
    text = tools.call("hc-translate", "-", *flags, stdin=graph.text())
    text = re.sub(r"(?m)^target .*", "", text).replace('"tune-cpu"', '"unused"')
    own = rf"\22cpu\22:{{\22arch\22:\22{platform.machine()}\22,\22features\22:[]}}"
    old = re.search(r"\\22cpu\\22:\{.*?\}", text)[0]
    growth = len(own.replace(r"\22", '"')) - len(old.replace(r"\22", '"'))
    text = re.sub(
        r"(?<=@manifest = private constant \[)\d+", lambda n: str(int(n[0]) + growth), text
    )
    source, model = cpu.path(".ll"), cpu.path(".so")
    source.write_text(text.replace(old, own))
    subprocess.run(["clang-22", "-w", "-shared", "-fPIC", source, "-lm", "-o", model], check=True)
    compare(graph, cpu.run(model, graph), TOLERANCE)
