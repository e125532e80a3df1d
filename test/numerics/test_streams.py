"""Paths that only tensors larger than the caches take."""

import pytest
import torch

from bench import tools
from derived import Differentiated
from graph import Graph
from op_cases import indices
from oracle import PLAIN


def code(graph):
    """For a named processor, since the host's caches would decide what is large."""
    flags = "--emit=vector", "--cpu=avx2", "--threads=2"
    return tools.call("hc-translate", "-", *flags, stdin=graph.text())


@pytest.mark.parametrize("layout", ["pixels", "channels"])
@pytest.mark.parametrize("shape", [(2, 17, 20_011), (2, 40, 96, 61), (1, 3, 700, 999)], ids=str)
def test_long_sums_do_not_drift(cpu, shape, layout):
    """In float32, adding 0.1 at a time is 4e-5 off after 4,000 steps."""
    graph = Graph(PLAIN)
    x = graph.input(graph.data(torch.full(shape, 0.1)))
    if layout == "channels":
        identity = torch.eye(shape[1]).reshape(shape[1], shape[1], *[1] * (len(shape) - 2))
        x = graph.op("conv", x, graph.parameter(graph.data(identity)), pixels=False)
    graph.give_op("mean", x, axes=list(range(2, len(shape))))
    graph.give_op("mean", x, axes=list(range(len(shape))))
    for mean in cpu.evaluate(graph):
        assert (mean / 0.1 - 1).abs().max() < 6e-6


@pytest.mark.parametrize("algebra", ["real", "complex"])
@pytest.mark.parametrize("shape", [(9, 10, 96, 61), (3, 601, 307), (2, 300_007)], ids=str)
def test_long_sums(cpu, algebra, shape):
    graph = Graph(algebra)
    u, last = graph.random_input(*shape), len(shape) - 1
    graph.give_op("sum", u, axes=[last])
    graph.give_op("mean", graph.op("mul", u, graph.op("flip", u, axes=[0])), axes=[last - 1, last])
    graph.give_op("sum", graph.op("concat", u, graph.op("neg", u), u, axis=0), axes=[0, last])
    cpu.check(graph)


def test_rows_are_fetched_while_others_are_worked_on(cpu):
    graph = Graph("complex")
    graph.give_op("fft", graph.random_input(701, 600), axes=[1])
    assert "memref.prefetch" in code(graph)
    cpu.check(graph)


def test_sums_across_rows_beside_sums_along_them(cpu):
    graph = Graph(PLAIN)
    x, scale, shift = (graph.random_input(*shape) for shape in ([8, 40, 100], [100], [100]))
    centred = graph.op("sub", x, graph.op("mean", x, axes=[2], keep=True))
    graph.give_op("add", graph.op("mul", centred, scale), shift)
    cpu.check(Differentiated(graph))


def test_a_scatter_of_rows_is_cut_into_runs(cpu):
    graph = Graph("complex")
    terms, index = graph.random_input(300, 1001), indices(graph, 203, 300, 1)
    sums = graph.op("scatter_add", terms, index, axis=0, size=203)
    graph.give_op("add", graph.random_input(203, 1001), sums)
    cpu.check(graph)
