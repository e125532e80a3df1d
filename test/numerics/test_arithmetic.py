import math

import pytest
import torch

from bench.reference.algebra import ALGEBRAS, SIGMA
from graph import KINDS, Graph
from harness import ELEMENTWISE_TOLERANCE, ROUTES
from op_cases import BINARY
from oracle import DTYPES, PLAIN

UNARY = ("conj", "relu", "sigmoid", "split_sigmoid", "norm")
scalars = pytest.mark.parametrize("scalar", ["f32", "f64"])


def divisor(graph, *shape, algebra=None):
    """An input that keeps clear of the zero divisors of every algebra."""
    u = graph.random(shape, algebra, low=-1, high=1)
    x = u.parts[0] + 2 * u.parts[0].sign()
    return graph.input(u.holding(x.to(DTYPES[graph.scalar]).double(), *u.parts[1:]))


def every_op(algebra, scalar, *shape):
    graph = Graph(algebra, scalar)
    u, v = graph.random_input(*shape), divisor(graph, *shape)
    for name in BINARY:
        graph.give_op(name, u, v)
    for name in UNARY:
        graph.give_op(name, u)
    for index in (0, 1):
        graph.give_op("part", u, index=index)
    graph.give_op("concat_parts", u, axis=-1)
    graph.give_op("rsqrt", graph.op("norm", v))
    graph.give_op("cast", u, type="f32" if scalar == "f64" else "f64")
    return graph


@scalars
@pytest.mark.parametrize("algebra", KINDS)
@pytest.mark.emulated
def test_elementwise_ops(hc, algebra, scalar):
    hc.check(every_op(algebra, scalar, 3, 37), tolerance=ELEMENTWISE_TOLERANCE)


@pytest.mark.parametrize(
    ("algebra", "route"), [("double", "diagonal"), *((algebra, "linalg") for algebra in SIGMA)]
)
def test_elementwise_ops_after_a_pass(hc, algebra, route):
    hc.check(every_op(algebra, "f32", 2, 3, 5), ROUTES[route], ELEMENTWISE_TOLERANCE)


def test_ops_mean_the_same_in_the_diagonal_basis(hc):
    graph = Graph("double")
    u = graph.op("change_basis", graph.random_input(2, 19))
    v = graph.op("change_basis", divisor(graph, 2, 19))
    real = graph.random_input(19, algebra=PLAIN)
    for name in BINARY:
        graph.give_op("change_basis", graph.op(name, u, v))
    for name in ("add", "mul"):
        graph.give_op("change_basis", graph.op(name, u, real))
    for name in ("conj", "relu", "sigmoid", "split_sigmoid"):
        graph.give_op("change_basis", graph.op(name, u))
    graph.give_op("norm", u)
    graph.give_op("part", u, index=1)
    hc.check(graph, tolerance=ELEMENTWISE_TOLERANCE)


@pytest.mark.parametrize("algebra", ALGEBRAS)
def test_broadcasting(hc, algebra):
    graph = Graph(algebra)
    shapes = [((3, 1, 17), (5, 1)), ((17,), (2, 3, 17)), ((), (4, 9)), ((2, 18, 3, 3), (18, 1, 1))]
    for name, (left, right) in zip(BINARY, shapes, strict=True):
        graph.give_op(name, graph.random_input(*left), divisor(graph, *right))
    x, y = (graph.random_input(*shape, algebra=PLAIN) for shape in [(3, 1), (19,)])
    graph.give_op("make", x, y, algebra=algebra)
    hc.check(graph, tolerance=ELEMENTWISE_TOLERANCE)


@pytest.mark.parametrize("real", ["real", PLAIN])
@pytest.mark.parametrize("algebra", SIGMA)
def test_one_operand_may_be_real(hc, algebra, real):
    graph = Graph(algebra)
    u, r = divisor(graph, 3, 17), divisor(graph, 17, algebra=real)
    for name in BINARY:
        graph.give_op(name, u, r)
        graph.give_op(name, r, u)
    hc.check(graph, tolerance=ELEMENTWISE_TOLERANCE)


def test_algebras_share_a_model(hc):
    graph = Graph()
    x, y = graph.random_input(2, 21), graph.random_input(2, 21)
    for algebra in SIGMA:
        u = graph.op("make", x, y, algebra=algebra)
        x, y = graph.op("norm", u), graph.op("part", graph.op("mul", u, u), index=1)
        graph.give(u, y)
    hc.check(graph, tolerance=ELEMENTWISE_TOLERANCE)


@scalars
def test_constants_and_parameters(hc, scalar):
    graph = Graph("dual", scalar)
    u, p = graph.random_input(2, 5), graph.random_parameter(5)
    tenth, table = graph.constant(graph.data(0.1, PLAIN)), graph.constant(graph.random([5], PLAIN))
    graph.give_op("mul", u, graph.op("make", tenth, table, algebra="dual"))
    known_at_load = graph.op("mul", p, graph.op("sigmoid", p))
    graph.give_op("add", u, known_at_load)
    graph.give(known_at_load, p, table)
    hc.check(graph, tolerance=ELEMENTWISE_TOLERANCE)


def test_results_may_repeat_or_be_inputs(hc):
    graph = Graph("complex")
    u = graph.random_input(3, 7)
    graph.random_input(2)
    v = graph.op("relu", u)
    graph.give(v, u, v, graph.op("conj", v))
    hc.check(graph, tolerance=ELEMENTWISE_TOLERANCE)


@pytest.mark.parametrize(("scalar", "large"), [("i32", 2**24 + 1), ("i64", 2**53 + 1)])
def test_integer_arithmetic_is_exact(hc, scalar, large):
    graph = Graph(PLAIN, scalar)
    u = graph.input(graph.data(torch.arange(-17, 17).reshape(2, 17) + large))
    v = graph.input(graph.data(torch.arange(-8, 9)))
    for name in ("add", "sub", "mul"):
        graph.give_op(name, u, v)
    graph.give_op("sum", u, axes=[1])
    graph.give_op("add", u, graph.constant(graph.data(3)))
    hc.check(graph)


@pytest.mark.parametrize(
    ("scalar", "values"),
    [("f32", [-math.inf, -0.0, 0.0, 1.5, math.nan]), ("i64", [-1, 0, 2**53, 2**53 + 1])],
)
def test_comparisons(hc, scalar, values):
    graph = Graph(PLAIN, scalar)
    u, v = graph.input(graph.data([[n] for n in values])), graph.input(graph.data(4 * values))
    indices = graph.op("iota", shape=[len(values), 4 * len(values)], axis=-1)
    for predicate in ("eq", "ne", "lt", "le", "gt", "ge"):
        condition = graph.op("compare", u, v, predicate=predicate)
        graph.give(condition, graph.op("select", condition, indices, graph.op("flip", indices)))
    hc.check(graph)


@pytest.mark.parametrize("source", DTYPES)
def test_casts(hc, source):
    graph = Graph(PLAIN, source)
    u = graph.input(graph.data(torch.arange(-9, 10) * 1.75))
    for target in DTYPES:
        graph.give_op("cast", u, type=target)
    hc.check(graph, tolerance=ELEMENTWISE_TOLERANCE)


@scalars
def test_casts_to_integers_saturate(hc, scalar):
    graph = Graph(PLAIN, scalar)
    extremes = [math.nan, math.inf, -math.inf, 3e9, -3e9, 1e30, -1e30, -0.0, -0.9]
    u = graph.input(graph.data(2 * extremes))
    for target in ("i32", "i64", "i1"):
        graph.give_op("cast", u, type=target)
    hc.check(graph)
