"""Both gradients of convolutions and dense layers, in every scheme."""

import re

import pytest

import random_graphs
from bench import tools
from bench.reference.algebra import ALGEBRAS, SIGMA
from derived import Differentiated, TrainingMode, first_clear_of_kinks
from graph import Graph
from harness import NETWORK_TOLERANCE, ROUTED, ROUTES, Route
from random_graphs import accurate_points, convolution, products

algebras = pytest.mark.parametrize("algebra", ALGEBRAS)


@pytest.mark.seeds(1)
@pytest.mark.parametrize(("route", "algebra"), ROUTED)
@pytest.mark.emulated(8)
def test_random_shapes(hc, route, algebra, seed):
    rng, graph, _ = random_graphs.start(algebra, "gradient", route, seed)
    graph.give(convolution(rng, graph, graph.batch, rng.choice([1, 2, 2, 3])))
    hc.check(Differentiated(graph), ROUTES[route])


@pytest.mark.seeds(1)
@pytest.mark.parametrize(("algebra", "product"), [(a, p) for a in ALGEBRAS for p in products(a)])
def test_forced_schemes(hc, algebra, product, seed):
    rng, graph, _ = random_graphs.start(algebra, "gradient", product, seed)
    rank = rng.choice([1, 2, 2, 3])
    points = accurate_points(algebra, rank)
    graph.give(convolution(rng, graph, graph.batch, rank, points=points, product=product))
    inputs, outputs = (rng.choice([1, 7, 16, 49, 130]) for _ in range(2))
    u, weight = graph.skewed_input(graph.batch, inputs), graph.weight(outputs, inputs)
    graph.give_op("dense", u, weight, product=product)
    hc.check(Differentiated(graph))


def test_forced_schemes_reach_both_gradients():
    graph = Graph("complex")
    u, weight = graph.random_input(2, 5, 12), graph.weight(7, 5, 3)
    graph.give_op("conv", u, weight, tile=5, product="schoolbook")
    backward = tools.call("hc-opt", "-", "--hc-autodiff", stdin=graph.text())
    explained = tools.call("hc-translate", "-", "--explain", stdin=backward)
    assert len(re.findall(r"schoolbook, F\(5,3\)", explained)) == 3


@pytest.mark.seeds(1)
@pytest.mark.parametrize("algebra", SIGMA)
def test_one_operand_may_be_real(hc, algebra, seed):
    rng, graph, _ = random_graphs.start(algebra, "gradient", "real", seed)
    for real in ("input", "weight"):
        graph.give(convolution(rng, graph, graph.batch, rng.choice([1, 2]), real=real))
    hc.check(Differentiated(graph))


@pytest.mark.seeds(1)
@algebras
@pytest.mark.emulated
def test_transposed(hc, algebra, seed):
    rng, graph, _ = random_graphs.start(algebra, "transposed", seed)
    graph.give(random_graphs.transposed_convolution(rng, graph, graph.batch, rng.randint(1, 3)))
    hc.check(Differentiated(graph))


@pytest.mark.seeds(1)
@algebras
@pytest.mark.emulated(0)
def test_layers_large_enough_to_be_blocked(hc, algebra, seed):
    rng, graph, _ = random_graphs.start(algebra, "gradient", "large", seed)
    graph.give(random_graphs.large_convolution(rng, graph, graph.batch))
    hc.check(Differentiated(graph), Route(flags=(f"--threads={rng.choice([1, 2, 16])}",)))


@pytest.mark.parametrize(
    ("algebra", "scalar", "shape", "outputs", "threads"),
    [
        ("double", "f64", (2, 512, 4, 4), 512, 2),
        ("double", "f32", (3, 146, 4, 10), 88, 1),
        ("complex", "f32", (5, 262, 11, 4), 116, 16),
    ],
)
def test_filters_of_many_blocks(hc, algebra, scalar, shape, outputs, threads):
    graph = Graph(algebra, scalar)
    u, v = graph.skewed_input(*shape), graph.skewed_input(shape[0], outputs, *shape[2:])
    graph.give_op("conv_filter", u, v, size=3, padding=1)
    hc.check(graph, Route(flags=(f"--threads={threads}",)))


@pytest.mark.parametrize("algebra", SIGMA)
def test_rewrites_forced_on_the_transposes(hc, algebra):
    graph = Graph(algebra)
    u, v = graph.skewed_input(6, 19, 9, 7), graph.skewed_input(6, 17, 9, 7)
    options = {"padding": 1, "product": products(algebra)[-1]}
    graph.give_op("conv_transpose", v, graph.weight(17, 19, 3, 3), tile=[4, 2], **options)
    for tile, split in [(1, 2), (2, 3)]:
        graph.give_op("conv_filter", u, v, size=3, tile=tile, split=split, **options)
    hc.check(graph)


@algebras
def test_channels_in_whole_vectors(hc, algebra):
    """The layers of a residual stage and a depthwise one, in the compiler's own layouts."""
    graph = Graph(algebra)
    u = graph.op("conv", graph.skewed_input(4, 32, 16, 16), graph.weight(48, 32, 3, 3), padding=1)
    v = graph.op("conv", u, graph.weight(64, 48, 3, 3), stride=2, padding=1)
    v = graph.op("add", v, graph.op("conv", u, graph.weight(64, 48, 1, 1), stride=2))
    graph.give_op("conv", v, graph.weight(64, 1, 3, 3), padding=1, groups=64)
    hc.check(Differentiated(graph))


@pytest.mark.parametrize(("algebra", "threads"), [("complex", 1), ("dual", 16)])
@pytest.mark.emulated(0)
def test_long_sums_for_few_weights(hc, algebra, threads):
    graph = Graph(algebra)
    u = graph.skewed_input(7, 3, 67, 71)
    graph.give_op("conv", u, graph.weight(6, 3, 3, 3), graph.random_parameter(6), padding=1)
    graph.give_op("dense", graph.skewed_input(10_007, 5), graph.weight(3, 5))
    hc.check(Differentiated(graph), Route(flags=(f"--threads={threads}",)))


@pytest.mark.seeds(1)
@pytest.mark.parametrize(("algebra", "rank"), [("complex", 2), ("dual", 1), ("double", 2)])
def test_chained_layers_in_training(hc, algebra, rank, seed):
    def draw(attempt):
        graph = random_graphs.small_network(algebra, ("gradient", seed, attempt), rank, samples=3)
        graph.batch = 3
        return Differentiated(TrainingMode(graph))

    hc.check(first_clear_of_kinks(draw), tolerance={"f32": NETWORK_TOLERANCE})
