import math

import pytest
import torch

import random_graphs
from bench.reference.algebra import ALGEBRAS
from graph import Graph
from harness import ROUTES
from oracle import PLAIN


def give_movements(graph, u):
    """`u` has the shape (2, 19, 3, 5)."""
    graph.give_op("reshape", u, shape=[6, -1])
    graph.give_op("transpose", u, axes=[2, 0, 3, 1])
    graph.give_op("slice", u, axis=1, start=1, stop=-1, step=3)
    graph.give_op("slice", u, axis=-1, start=-2)
    graph.give_op("concat", u, graph.op("slice", u, axis=1, stop=4), u, axis=1)
    graph.give_op("concat", u, u, axis=0)
    graph.give_op("pad", u, before=[0, 2, 0, 1], after=[1, 0, 0, 3])


@pytest.mark.parametrize(
    ("algebra", "scalar", "route"),
    [
        *((algebra, "f32", "default") for algebra in ALGEBRAS),
        ("complex", "f64", "default"),
        ("double", "f32", "diagonal"),
        ("dual", "f32", "linalg"),
    ],
)
@pytest.mark.emulated
def test_shape_ops_and_reductions(hc, algebra, scalar, route):
    graph = Graph(algebra, scalar)
    u = graph.random_input(2, 19, 3, 5)
    give_movements(graph, u)
    for name in ("sum", "mean"):
        graph.give_op(name, u)
        graph.give_op(name, u, axes=[2, -1])
        graph.give_op(name, u, axes=[1], keep=True)
    hc.check(graph, ROUTES[route])


@pytest.mark.parametrize("scalar", ["i32", "i64", "i1"])
def test_shape_ops_on_integers_and_booleans(hc, scalar):
    graph = Graph(PLAIN, scalar)
    values = graph.data(torch.arange(2 * 19 * 3 * 5).reshape(2, 19, 3, 5) % 7)
    give_movements(graph, graph.input(values))
    hc.check(graph)


def test_long_sums_stay_accurate(hc):
    graph = Graph("complex")
    u = graph.random_input(2, 1_000_003, low=0.1, high=0.1001)
    graph.give_op("sum", u, axes=[1])
    hc.check(graph)


def random_step(rng, graph, u):
    rank = len(u.shape)
    axis = rng.randrange(1, rank)
    match rng.choice(["reshape", "transpose", "slice", "concat", "pad", "reduce", "mul", "conv"]):
        case "reshape":
            count = math.prod(u.shape[1:])
            factor = rng.choice([n for n in range(1, 20) if count % n == 0])
            return graph.op("reshape", u, shape=[-1, factor, count // factor])
        case "transpose":
            return graph.op("transpose", u, axes=[0, *rng.sample(range(1, rank), rank - 1)])
        case "slice":
            start = rng.randrange((u.shape[axis] + 1) // 2)
            return graph.op("slice", u, axis=axis, start=start, step=rng.randint(1, 2))
        case "concat":
            return graph.op("concat", u, graph.op("relu", u), axis=axis)
        case "pad":
            before, after = ([0, *(rng.randint(0, 2) for _ in u.shape[1:])] for _ in range(2))
            return graph.op("pad", u, before=before, after=after)
        case "reduce":
            summary = graph.op(rng.choice(["sum", "mean"]), u, axes=[axis], keep=True)
            return graph.op("add", u, summary)
        case "mul":
            return graph.op("mul", u, graph.random_parameter(*u.shape[axis:]))
    weight = graph.weight(rng.choice([5, 16, 19]), u.shape[1], *[rng.choice([1, 3])] * (rank - 2))
    return graph.op("conv", u, weight, padding="same")


@pytest.mark.seeds(4)
@pytest.mark.parametrize("algebra", ALGEBRAS)
def test_random_chains(hc, algebra, seed):
    """Shape ops meet fusion, the layouts of convolutions and the reuse of the arena."""
    rng, graph, samples = random_graphs.start(algebra, "chain", seed)
    u = graph.random_input(samples, *(rng.randint(2, 11) for _ in range(rng.randint(2, 3))))
    for _ in range(7):
        if rng.random() < 0.2:
            graph.give(u)
        u = random_step(rng, graph, u)
    graph.give(u)
    hc.check(graph)
