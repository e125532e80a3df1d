"""Dense layers, batch norm and pooling."""

import pytest

import random_graphs
from bench.reference.algebra import ALGEBRAS, SIGMA
from graph import KINDS, Graph
from harness import ROUTES
from op_cases import NORMS
from oracle import PLAIN

algebras = pytest.mark.parametrize("algebra", ALGEBRAS)


@pytest.mark.seeds(1)
@pytest.mark.parametrize("scalar", ["f32", "f64"])
@pytest.mark.parametrize("algebra", KINDS)
@pytest.mark.emulated(4)
def test_dense(hc, algebra, scalar, seed):
    rng, graph, samples = random_graphs.start(algebra, "dense", scalar, seed, scalar=scalar)
    for product in random_graphs.products(algebra):
        inputs, outputs = (rng.choice([1, 7, 16, 49, 130, 1100]) for _ in range(2))
        u = graph.random_input(samples, *rng.choice([[], [], [3], [2, 5]]), inputs)
        bias = graph.random_parameter(outputs) if rng.random() < 0.5 else None
        graph.give_op("dense", u, graph.weight(outputs, inputs), bias, product=product)
    hc.check(graph)


@pytest.mark.parametrize("algebra", SIGMA)
def test_dense_with_a_real_operand_or_no_batch(hc, algebra):
    graph = Graph(algebra)
    graph.give_op("dense", graph.random_input(3, 21, algebra=PLAIN), graph.weight(18, 21))
    graph.give_op("dense", graph.random_input(3, 21), graph.weight(18, 21, algebra=PLAIN))
    graph.give_op("dense", graph.random_input(21), graph.random_input(5, 21))
    hc.check(graph)


@pytest.mark.parametrize(("scalar", "route"), [("f32", "no-rewrites"), ("f64", "default")])
@algebras
@pytest.mark.emulated(4)
def test_batch_norm(hc, algebra, scalar, route):
    graph = Graph(algebra, scalar)
    for shape in [(3, 17), (2, 5, 9), (2, 19, 3, 4), (1, 3, 2, 3, 2)]:
        graph.give(graph.normalize(graph.random_input(*shape)))
    # A large eps shows a fold that forgets it.
    u = graph.op("dense", graph.random_input(3, 9), graph.weight(20, 9), graph.random_parameter(20))
    graph.give(graph.normalize(graph.normalize(u, eps=0.5), eps=0.25))
    hc.check(graph, ROUTES[route])


@algebras
def test_every_kind_of_norm_after_a_layer(hc, algebra):
    """Only those that are a product in the algebra may fold."""
    graph = Graph(algebra)
    u = graph.random_input(2, 5, 6, 7)
    for norm in NORMS:
        v = graph.op("conv", u, graph.weight(19, 5, 3, 3), padding=1)
        graph.give_op("relu", graph.normalize(v, norm=norm, eps=0.25))
    hc.check(graph)


@pytest.mark.seeds(1)
@pytest.mark.parametrize("kind", ["avg", "max"])
@pytest.mark.parametrize(
    ("algebra", "scalar", "route"),
    [
        *((algebra, "f32", "default") for algebra in ALGEBRAS),
        ("dual", "f64", "default"),
        ("double", "f32", "diagonal"),
    ],
)
@pytest.mark.emulated(4)
def test_pooling(hc, algebra, scalar, route, kind, seed):
    rng, graph, samples = random_graphs.start(algebra, kind, route, seed, scalar=scalar)
    for rank in (1, 2, 3):
        window = [rng.randint(1, 4) for _ in range(rank)]
        size = [k + rng.randrange(8) for k in window]
        # Mostly negative, so that a maximum shows any padding that it counts as zeros.
        u = graph.random_input(samples, rng.choice(random_graphs.CHANNELS), *size, high=0.5)
        stride = rng.choice([None, [rng.randint(1, 3) for _ in window]])
        padding = rng.choice([None, "same", [[rng.randrange(k), rng.randrange(k)] for k in window]])
        graph.give_op(f"{kind}_pool", u, size=window, stride=stride, padding=padding)
        graph.give_op(f"adaptive_{kind}_pool", u, size=[rng.randint(1, n + 2) for n in size])
    hc.check(graph, ROUTES[route])
