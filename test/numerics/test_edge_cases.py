"""Cases that comparable software has got wrong, with values worked out by hand."""

import math

import pytest
import torch

import random_graphs
from bench.reference.algebra import ALGEBRAS, SIGMA
from graph import Graph
from harness import ROUTES, assert_near
from oracle import PLAIN

algebras = pytest.mark.parametrize("algebra", SIGMA)

# An op, its operands and its result. A pair is (x, y), and a lone number is real.
EVERY_ALGEBRA = [
    ("div", [(2e20, 1e20), (2e20, 1e20)], (1, 0)),
    ("div", [(2e-30, 1e-30), (2e-30, 1e-30)], (1, 0)),
    ("div", [(0, 0), (1e-36, 0)], (0, 0)),
    ("div", [(0, 0), 1e-36], (0, 0)),
    ("div", [(3e38, 0), (2e38, 0)], (1.5, 0)),
    ("norm", [(0, 0)], 0),
    ("norm", [(-1e-23, 0)], 1e-23),
    ("norm", [(0, -3e38)], 3e38),
    ("sigmoid", [(1e30, 1)], (1, 0)),
    ("sigmoid", [(-200, 1)], (0, 0)),
    ("sigmoid", [(-80, 0)], (math.exp(-80), 0)),
    ("split_sigmoid", [(-1e30, 200)], (0, 1)),
    ("relu", [(math.nan, -math.inf)], (math.nan, 0)),
    ("rsqrt", [1e-36], 1e18),
    ("rsqrt", [1e38], 1e-19),
]
ELEMENTWISE = {
    "complex": [
        ("div", [(1e20, 1e20), (1e20, 1e20)], (1, 0)),
        ("norm", [(3e30, 4e30)], 5e30),
        ("norm", [(3e-30, -4e-30)], 5e-30),
    ],
    "dual": [
        ("div", [(1e20, 1e20), (1e20, 1e20)], (1, 0)),
        ("div", [(1, 0), (1e-10, 1e15)], (1e10, -1e35)),
        ("div", [(6, 0), (2, math.nan)], (3, math.nan)),
        ("mul", [(2, math.inf), (3, 1)], (6, math.inf)),
        ("norm", [(3e30, 8e30)], 9e30),
        ("norm", [(3e-30, -8e-30)], 9e-30),
        ("sigmoid", [(30, 1)], (1, math.exp(-30))),
    ],
    "double": [("norm", [(3e30, -4e30)], 7e30)],
}


@pytest.mark.parametrize("length", [1, 17])
@algebras
def test_intermediates_stay_in_range(hc, algebra, length):
    graph = Graph(algebra)
    cases = EVERY_ALGEBRA + ELEMENTWISE[algebra]
    for name, operands, _ in cases:
        values = (graph.data([u] * length, None if type(u) is tuple else PLAIN) for u in operands)
        graph.give_op(name, *map(graph.input, values))
    wrong = []
    for (name, operands, result), got in zip(cases, hc.evaluate(graph), strict=True):
        want = torch.tensor([result] * length, dtype=torch.float32)
        # A component that should be zero need only be small beside the other.
        atol = 1e-6 * want.nan_to_num(0).abs().max() if (want == 0).any() else 0
        if not torch.allclose(got, want, rtol=1e-5, atol=float(atol), equal_nan=True):
            wrong.append((name, operands, got[[0, -1]].tolist(), result))
    assert not wrong


@algebras
def test_small_convolutions(hc, algebra):
    graph = Graph(algebra)

    def conv(u, weight, bias=None, **options):
        parameters = (graph.parameter(graph.data(p)) for p in (weight, bias) if p)
        graph.give_op("conv", graph.input(graph.data([u])), *parameters, **options)

    one = (1, 0)
    conv([[(5, 7)]], [[[(0, 0)]]], [(1, 2)])
    conv([[(1, 3)], [(2, 4)]], [[[one]], [[one]]], groups=2)
    conv([[(1, 0), (0, 2), (3, 0), (0, 4)]], [[[one] * 3]], stride=2, padding="same")
    bias_once, groups_apart, odd_zero_last = hc.evaluate(graph)
    assert_near(bias_once, [[[(1, 2)]]])
    assert_near(groups_apart, [[[(1, 3)], [(2, 4)]]])
    assert_near(odd_zero_last, [[[(4, 2), (3, 4)]]], atol=1e-5)


@algebras
def test_batch_norm_statistics(hc, algebra):
    graph = Graph(algebra)
    means = [(1, 2), (3, -1)]

    def batch_norm(u, shift, variance, **options):
        operands = [graph.parameter(graph.data(p)) for p in ([(1, 0)] * 2, [shift] * 2, means)]
        operands.append(graph.parameter(graph.data([variance] * 2, PLAIN)))
        graph.give_op("batch_norm", graph.input(graph.data(u)), *operands, **options)

    batch_norm(torch.zeros(2, 2, 2, 2, 2), (0, 0), 1, eps=0.0)
    batch_norm([means] * 17, (0.5, -0.25), 0)
    on_the_channel_axis, constant_channel = hc.evaluate(graph)
    assert_near(on_the_channel_axis, [[[[(-x, -y)] * 2] * 2 for x, y in means]] * 2)
    assert_near(constant_channel, [[(0.5, -0.25)] * 2] * 17, atol=2e-4)


@pytest.mark.parametrize("route", ["default", "grouped"])
@pytest.mark.parametrize("algebra", ALGEBRAS)
def test_batch_norm_folds_only_where_it_may(hc, algebra, route):
    graph = Graph(algebra)
    u = graph.random_input(2, 5, 6)
    used_twice = graph.op("conv", u, graph.weight(7, 5, 3))
    graph.give_op("add", graph.normalize(used_twice), used_twice)
    graph.give_op("conv", graph.normalize(u), graph.weight(7, 5, 3), padding=1)
    shared = graph.weight(7, 5, 1)
    graph.give(graph.normalize(graph.op("conv", u, shared)), graph.op("conv", u, shared))
    # The dense layer's features are on the last axis, and the norm's channels on axis 1.
    graph.give(graph.normalize(graph.op("dense", u, graph.weight(5, 6))))
    hc.check(graph, ROUTES[route])


@algebras
def test_strict_keeps_a_small_component(hc, algebra):
    graph = Graph(algebra)
    number = [4096, 2**-13]
    u = graph.input(graph.data([[[number] * 17] * 32]))
    identity = torch.stack([torch.eye(32), torch.zeros(32, 32)], -1)[:, :, None]
    graph.give_op("conv", u, graph.parameter(graph.data(identity)))
    assert hc.evaluate(graph, ROUTES["strict"])[0].tolist() == [[[number] * 17] * 32]


@pytest.mark.parametrize("route", ["default", "strict", "grouped"])
def test_a_dual_y_never_reaches_x(hc, route):
    graph = random_graphs.small_network("dual", 0)
    u = graph.inputs[0]
    for product in random_graphs.products("dual") if route == "default" else []:
        graph.give_op("conv", u, graph.weight(17, 3, 3, 3), product=product, tile=4)
    model = hc.build(graph, ROUTES[route])

    def x_components(y):
        def with_y(value):
            x = value.parts[0]
            return value.holding(x, torch.full_like(x, y)) if value.algebra == "dual" else value

        graph.inputs = [with_y(u)]
        graph.parameters = {name: with_y(p) for name, p in graph.parameters.items()}
        return [v[..., 0].tolist() for v in hc.run(model, graph)]

    assert x_components(0.0) == x_components(1e30) == x_components(math.nan)


@pytest.mark.parametrize("algebra", ["real", "complex"])
def test_a_nan_stays_in_its_sample(hc, algebra):
    graph = random_graphs.small_network(algebra, 1, samples=4)
    graph.batch = 4
    model = hc.build(graph)
    [clean] = hc.run(model, graph)
    graph.inputs[0].parts[0][1] = math.nan
    [spoiled] = hc.run(model, graph)
    assert spoiled[1].isnan().any()
    assert torch.equal(spoiled[[0, 2, 3]], clean[[0, 2, 3]])
