"""Gathers, scatters, buckets, frames, matrix products and reductions along rows."""

import math
import random

import pytest
import torch

from derived import Differentiated
from graph import KINDS, Graph
from harness import ROUTES, assert_same_bits
from op_cases import indices
from oracle import PLAIN

SIZES = [1, 2, 3, 7, 16, 19, 40]


@pytest.mark.seeds(4)
def test_gathers_and_their_gradients(hc, seed):
    draw = random.Random(seed)
    graph = Graph(KINDS[seed % len(KINDS)], draw.choice(["f32", "f64"]), seed=seed)
    for _ in range(4):
        shape = draw.choices(SIZES, k=draw.randint(1, 3))
        axis = draw.randrange(len(shape))
        source, picks = ([draw.choice([1, n, n]) for n in shape] for _ in range(2))
        source[axis] = draw.choice(SIZES)
        index = indices(graph, source[axis], *picks, scalar=draw.choice(["i32", "i64"]))
        u = graph.op(draw.choice(["neg", "sin", "flip"]), graph.random_input(*source))
        graph.give_op("gather", u, index, axis=axis)
    hc.check(Differentiated(graph), ROUTES[draw.choice(["default", "linalg"])])


@pytest.mark.parametrize("size", [3, 50])
def test_indices_out_of_range_stand_for_the_nearer_end(hc, size):
    graph = Graph()
    wild = [size, -size - 1, 2**31, 2**32 + 1, 2**63 - 1, -(2**63), -1, -size, 1] * 2
    index = graph.input(graph.data(wild, PLAIN, "i64"))
    graph.give_op("gather", graph.random_input(size), index, axis=0)
    graph.give_op("scatter_add", graph.random_input(len(wild)), index, axis=0, size=size)
    hc.check(graph)


def test_integers_and_booleans_move_too(hc):
    graph = Graph()
    counts = indices(graph, 9, 3, 20)
    flags = graph.op("cast", counts, type="i1")
    for u in (counts, flags):
        graph.give_op("gather", u, counts, axis=1)
        graph.give_op("roll", u, shift=5)
        graph.give_op("assign", u, graph.op("slice", u, axis=1, stop=1), axis=1, start=3, step=4)
        graph.give_op("frames", u, axis=1, size=5, step=2)
    graph.give_op("scatter_add", counts, counts, axis=1, size=9)
    graph.give_op("overlap_add", counts, axis=0, step=7)
    hc.check(graph)


def test_a_scatter_has_the_same_bits_on_any_number_of_threads(hc):
    graph = Graph()
    terms, index = graph.random_input(3000, 100), indices(graph, 5, 3000, 1)
    graph.give_op("scatter_add", terms, index, axis=0, size=5)
    model = hc.build(graph)
    assert_same_bits(*(hc.run(model, graph, "--threads", n) for n in (1, 3)))


@pytest.mark.parametrize("algebra", ["real", "dual"])
def test_scatters_onto_tensors(hc, algebra):
    graph = Graph(algebra)
    for width in (1, 2, 32, 75):
        terms, index = graph.random_input(20, width), indices(graph, 7, 20, 1)
        sums = graph.op("scatter_add", terms, index, axis=0, size=7)
        start = graph.op("relu", graph.random_input(7, width))
        graph.give_op("add", start, sums)
        across = graph.random_input(100, 3), indices(graph, width, 1, 3)
        graph.give_op("scatter_add", *across, axis=1, size=width)
    hc.check(graph)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((5, 2), 1), ((3, 64), 1), ((9, 300), 0), ((2, 20_000), 1), ((17_000, 3), 0)],
)
def test_running_sums(hc, shape, axis):
    graph = Graph("complex")
    graph.give_op("cumsum", graph.random_input(*shape), axis=axis)
    graph.give_op("relu", graph.op("cumsum", graph.random_input(*shape, algebra=PLAIN), axis=axis))
    graph.give_op("cumsum", indices(graph, 9, *shape), axis=axis)
    hc.check(graph)


def test_a_running_sum_does_not_drift(hc):
    """In float32, adding 0.1 at a time is 1e-4 off after so many steps."""
    graph = Graph()
    graph.give_op("cumsum", graph.input(graph.data(torch.full((15_000, 2), 0.1))), axis=0)
    (sums,) = hc.run(hc.build(graph), graph)
    assert float(sums[-1, 0]) == pytest.approx(1500, rel=2e-7)


@pytest.mark.parametrize("count", [1, 5, 32, 200])
def test_buckets(hc, count):
    graph = Graph()
    edges = graph.random([3, count]).parts[0].mul(8).round().sort().values
    x = graph.random([21, 3], low=-20, high=20).parts[0].round()
    x[0] = torch.tensor([math.nan, math.inf, -math.inf])
    x, edges = graph.input(graph.data(x)), graph.parameter(graph.data(edges))
    graph.give_op("bucketize", x, edges)
    graph.give_op("bucketize", x, graph.op("slice", edges, axis=0, stop=1), right=True)
    hc.check(graph)


@pytest.mark.seeds(3)
def test_frames_and_overlaps(hc, seed):
    draw = random.Random(seed)
    graph = Graph("complex", seed=seed)
    for _ in range(3):
        size, step, axis = draw.choice(SIZES), draw.choice(SIZES), draw.randrange(2)
        shape = [draw.choice(SIZES)] * 2
        shape[axis] = size + draw.randrange(60)
        graph.give_op("frames", graph.random_input(*shape), axis=axis, size=size, step=step)
    hc.check(Differentiated(graph))


@pytest.mark.seeds(5)
def test_matrix_products(hc, seed):
    draw = random.Random(seed)
    graph = Graph(KINDS[seed % len(KINDS)], seed=seed)
    for _ in range(2):
        m, k, n = draw.choices(SIZES, k=3)
        batch = draw.choices([2, 3, 5], k=draw.randint(0, 3))
        left, right = ([draw.choice([1, b, b]) for b in batch] for _ in range(2))
        a = graph.random_input(*left, m, k, algebra=draw.choice([None, None, PLAIN]))
        make = draw.choice([graph.random_input, graph.random_parameter])
        graph.give_op("matmul", a, make(*right[draw.randint(0, 1) :], k, n))
    hc.check(Differentiated(graph))


@pytest.mark.parametrize("batch", [2, 9])
def test_a_product_for_each_mode(hc, batch):
    graph = Graph("complex")

    def by_mode(u):
        modes_first = graph.op("transpose", u, axes=[2, 3, 0, 1])
        return graph.op("reshape", modes_first, shape=[-1, *u.shape[:2]])

    u, weight = graph.random_input(batch, 5, 3, 9), graph.random_input(5, 4, 3, 9)
    graph.give_op("matmul", by_mode(u), by_mode(weight))
    hc.check(Differentiated(graph))


def test_samples_stay_apart_in_a_batch_of_another_size(hc):
    graph = Graph("complex", batch=2)
    u, index = graph.random_input(5, 3, 4, 6), indices(graph, 6, 5, 1, 1, 2)
    v = graph.op("matmul", u, graph.op("transpose", u, axes=[0, 1, 3, 2]))
    v = graph.op("fft", graph.op("matmul", v, graph.weight(4, 6)), axes=[3])
    v = graph.op("frames", graph.op("roll", v, axes=[1], shift=1), axis=2, size=2)
    graph.give_op("gather", graph.op("overlap_add", v, axis=2), index, axis=3)
    hc.check(graph)


@pytest.mark.parametrize("scalar", ["f32", "f64"])
@pytest.mark.parametrize("length", [8, 19, 64, 263, 1000])
def test_reductions_along_rows(hc, scalar, length):
    graph = Graph(PLAIN, scalar)
    x = graph.random_input(3, 5, length)
    powers = graph.op("exp", graph.op("sub", x, graph.op("max", x, axes=[2], keep=True)))
    graph.give_op("div", powers, graph.op("sum", powers, axes=[2], keep=True))
    graph.give_op("mean", graph.random_input(3, 5, length, algebra="complex"), axes=[0, 2])
    graph.give_op("sum", graph.op("pad", x, before=[0, 0, 3]), axes=[1, 2])
    graph.give_op("sum", indices(graph, 1000, 2, length), axes=[1])
    hc.check(graph)


@pytest.mark.parametrize("place", [0, 9, 18])
def test_a_nan_anywhere_in_a_row_is_its_maximum(hc, place):
    graph = Graph()
    x = graph.random([2, 19])
    x.parts[0][1, place] = math.nan
    graph.give_op("max", graph.input(x), axes=[1])
    assert hc.evaluate(graph)[0].isnan().tolist() == [False, True]
