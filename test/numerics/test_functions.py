"""Elementary functions, element by element, over the whole range of each type."""

import math

import pytest
import torch

from derived import Differentiated
from graph import Graph, stored
from harness import assert_near
from oracle import DTYPES, PLAIN

scalars = pytest.mark.parametrize("scalar", ["f32", "f64"])
SPECIAL = [0.0, 0.5, 1.0, 2.0, 3.0, 1e-40, 1e-310, 88.7, 103.0, 709.7, 3e38, math.inf, math.nan]


def samples(graph):
    """Special values, numbers of every size, and many of the usual sizes."""
    limits = torch.finfo(DTYPES[graph.scalar])

    def uniform(low, high):
        return graph.random([4000], PLAIN, low, high).parts[0]

    quarter_turns = torch.arange(2000, dtype=torch.float64) * math.pi / 2
    sizes = uniform(math.log(limits.tiny), math.log(limits.max)).exp()
    special = torch.tensor(SPECIAL, dtype=torch.float64)
    x = torch.cat([special, quarter_turns, sizes, uniform(0, 4), uniform(-9, 12).exp()])
    return torch.cat([x, -x])


def assert_within_ulps(hc, graph, ulps):
    """A GPU's exponential gives 0 for a subnormal result."""
    limits = torch.finfo(DTYPES[graph.scalar])
    for value, got in zip(graph.results, hc.evaluate(graph), strict=True):
        want, bound = stored(value), ulps * limits.eps
        torch.testing.assert_close(
            got,
            want,
            rtol=bound,
            atol=limits.tiny * (1 if hc.target_flags else bound),
            equal_nan=True,
            msg=lambda text, value=value: f"{graph.describe(value)}: {text}",
        )


@scalars
@pytest.mark.emulated
def test_real_functions(hc, scalar):
    graph = Graph(PLAIN, scalar)
    x = graph.input(graph.data(samples(graph)))
    for name in ("exp", "expm1", "log", "log1p", "tanh", "sin", "cos", "erf", "floor"):
        graph.give_op(name, x)
    assert_within_ulps(hc, graph, 3)


@scalars
@pytest.mark.emulated
def test_functions_of_two_reals(hc, scalar):
    graph = Graph(PLAIN, scalar)
    all_sizes = samples(graph)
    special = torch.tensor(SPECIAL, dtype=torch.float64)
    some = torch.cat([special, -special, all_sizes[::150]])
    x, y = graph.input(graph.data(some[:, None])), graph.input(graph.data(some))
    for name in ("atan2", "pow", "maximum", "minimum"):
        graph.give_op(name, x, y)
    assert_within_ulps(hc, graph, 3)


@pytest.mark.parametrize("length", [1, 17])
def test_complex_waves_overflow_only_with_their_results(hc, length):
    graph = Graph("complex")
    for name in ("sin", "cos"):
        for number in ([1e-30, 1e-30], [1e30, -1.0], [0.785, 89.5], [1e-20, -120.0]):
            graph.give_op(name, graph.input(graph.data([number] * length)))
    assert_within_ulps(hc, graph, 2)


def test_powers_of_a_complex_zero(hc):
    graph = Graph("complex")
    exponents = graph.input(graph.data([0.0, 2.0, 0.5], PLAIN))
    graph.give_op("pow", graph.input(graph.data([[0.0, 0.0]])), exponents)
    assert_near(hc.evaluate(graph)[0], [[1, 0], [0, 0], [0, 0]])


@pytest.mark.parametrize(
    ("name", "operands", "gradients"),
    [
        ("atan2", (0.0, 0.0), (0.0, 0.0)),
        ("atan2", (3e-30, 4e-30), (1.6e29, -1.2e29)),
        ("atan2", (3e30, 4e30), (1.6e-31, -1.2e-31)),
        ("pow", (0.0, 0.0), (0.0, 0.0)),
        ("pow", (0.0, 2.0), (0.0, 0.0)),
        ("maximum", (1.0, 1.0), (0.5, 0.5)),
    ],
)
def test_gradients_at_kinks_and_extremes(hc, name, operands, gradients):
    graph = Graph()
    graph.give_op(name, *(graph.input(graph.data([x] * 17)) for x in operands))
    results = hc.evaluate(Differentiated(graph, [graph.data([1.0] * 17)]))
    for got, want in zip(results[1:], gradients, strict=True):
        assert_near(got, [want] * 17, atol=0)


@pytest.mark.parametrize(("scalar", "values"), [("i1", [False, True]), ("i64", [-3, 0, 2**40])])
def test_extremes_of_booleans_and_integers(hc, scalar, values):
    graph = Graph(PLAIN, scalar)
    a, b = graph.input(graph.data([[x] for x in values])), graph.input(graph.data(values * 9))
    graph.give(graph.op("maximum", a, b), graph.op("minimum", a, b))
    hc.check(graph)
