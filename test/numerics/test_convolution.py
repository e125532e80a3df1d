import pytest

import random_graphs
from bench.reference.algebra import ALGEBRAS, SIGMA
from graph import Graph
from harness import NETWORK_TOLERANCE, ROUTED, ROUTES
from random_graphs import accurate_points, convolution, epilogue, products

RANKS = (1, 2, 3)
algebras = pytest.mark.parametrize("algebra", ALGEBRAS)


@pytest.mark.seeds(2)
@pytest.mark.parametrize(("route", "algebra"), ROUTED)
@pytest.mark.emulated(8)
def test_random_shapes(hc, route, algebra, seed):
    rng, graph, samples = random_graphs.start(algebra, route, seed)
    graph.give(*(convolution(rng, graph, samples, rank) for rank in RANKS))
    hc.check(graph, ROUTES[route])


@pytest.mark.seeds(2)
@pytest.mark.parametrize("tiled", [False, True])
@pytest.mark.parametrize(("algebra", "product"), [(a, p) for a in ALGEBRAS for p in products(a)])
def test_forced_schemes(hc, algebra, product, tiled, seed):
    rng, graph, samples = random_graphs.start(algebra, product, tiled, seed)
    for rank in RANKS:
        points = accurate_points(algebra, rank) if tiled else None
        graph.give(convolution(rng, graph, samples, rank, points=points, product=product))
    hc.check(graph)


@pytest.mark.seeds(1)
@algebras
def test_f64_up_to_the_largest_tiles(hc, algebra, seed):
    rng, graph, samples = random_graphs.start(algebra, "f64", seed, scalar="f64")
    graph.give(convolution(rng, graph, samples, 3))
    for rank in (1, 2):
        points = 16 if algebra == "complex" else 8
        graph.give(convolution(rng, graph, samples, rank, points=points))
    hc.check(graph)


@pytest.mark.seeds(1)
@pytest.mark.parametrize("real", ["input", "weight"])
@pytest.mark.parametrize("algebra", SIGMA)
def test_one_operand_may_be_real(hc, algebra, real, seed):
    rng, graph, samples = random_graphs.start(algebra, real, seed)
    for points in (None, accurate_points("real", 2)):
        v = convolution(rng, graph, samples, 2, points=points, real=real)
        graph.give(epilogue(rng, graph, v))
    hc.check(graph)


@pytest.mark.seeds(3)
@algebras
def test_epilogues(hc, algebra, seed):
    rng, graph, samples = random_graphs.start(algebra, "epilogue", seed)
    for rank in RANKS:
        points = rng.choice([None, accurate_points(algebra, rank)])
        product = rng.choice(products(algebra))
        v = convolution(rng, graph, samples, rank, points=points, product=product)
        graph.give(epilogue(rng, graph, v))
    hc.check(graph)


@pytest.mark.seeds(1)
@pytest.mark.parametrize(("route", "algebra"), [*ROUTED, ("no-spare-memory", "complex")])
def test_chained_layers(hc, route, algebra, seed):
    graph = random_graphs.small_network(algebra, (route, seed), RANKS[(len(route) + seed) % 3])
    hc.check(graph, ROUTES[route], {"f32": NETWORK_TOLERANCE})


@pytest.mark.seeds(2)
@algebras
@pytest.mark.emulated(0)
def test_layers_large_enough_to_be_blocked(hc, algebra, seed):
    rng, graph, samples = random_graphs.start(algebra, "large", seed)
    graph.give(random_graphs.large_convolution(rng, graph, samples))
    hc.check(graph)


@algebras
def test_weights_may_be_inputs_computed_or_shared(hc, algebra):
    graph = Graph(algebra)
    u, given = graph.random_input(2, 9, 7, 6), graph.random_input(17, 9, 3, 3)
    graph.give_op("conv", u, given, graph.random_input(17), padding=1)
    shared = graph.weight(9, 9, 3, 3)
    v = graph.op("conv", u, shared, padding=[1, 2], tile=2)
    graph.give_op("conv", v, shared, stride=2)
    graph.give_op("conv", u, graph.op("conj", graph.op("transpose", shared, axes=[1, 0, 3, 2])))
    hc.check(graph)
