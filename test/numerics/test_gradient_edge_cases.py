"""Gradients and layers in training that comparable software has got wrong."""

import math

import pytest
import torch

from bench.reference.algebra import SIGMA
from derived import Differentiated, TrainingMode, integer
from graph import Graph, stored
from harness import assert_near, assert_same_bits
from op_cases import NORMS
from oracle import PLAIN

algebras = pytest.mark.parametrize("algebra", SIGMA)

# An op, its operands and its seed. A pair is (x, y), and a lone number is real. Every result and
# gradient fits f32, and the oracle's intermediates fit f64.
ONE = (1, 0)
EVERY_ALGEBRA = [
    ("norm", [(0, 0)], 1),
    ("norm", [(-1e-23, 0)], 1),
    ("norm", [(1e38, -2e38)], 1),
    ("norm", [(3e-30, 4e-30)], 1e20),
    ("norm", [-1e-23], 1),
    ("squared_norm", [(0, 0)], 1),
    ("squared_norm", [(3e-30, -4e-30)], 1),
    ("div", [(2e20, 1e20), (2e20, 1e20)], (1, 2)),
    ("div", [(2e-30, 1e-30), (2e-30, 1e-30)], (1, 2)),
    ("div", [(0, 0), (1e-36, 0)], ONE),
    ("div", [(1e38, 0), (1e10, 0)], (1e20, 0)),
    ("exp", [(88, 0.25)], (0.5, 0.25)),
    ("exp", [(-1e30, 1)], ONE),
    ("log", [(3e38, 2e38)], (1e10, 2e10)),
    ("log", [(2e-30, 1e-30)], (1, 2)),
    ("sqrt", [(3e38, 2e38)], (1, 2)),
    ("sqrt", [(2e-36, 1e-36)], (1, 2)),
    ("sigmoid", [(18, 1)], (1, 2)),
    ("sigmoid", [(-80, 1)], (1, 2)),
    ("sigmoid", [(1e30, 1)], (1, 2)),
    ("tanh", [(9, 0.5)], (1, 2)),
    ("tanh", [(-3e38, 1)], (1, 2)),
    ("tanh", [(2e-20, 1e-20)], (1, 2)),
    ("split_sigmoid", [(18, -1e30)], (1, 2)),
    ("split_tanh", [(-9, 3e38)], (1, 2)),
    ("relu", [(0, 1e-30)], (1, 2)),
    ("rsqrt", [1e-36], 1e-20),
    ("rsqrt", [1e36], 1e30),
]
EXTREMES = {
    "complex": [
        ("div", [(1e20, 1e20), (1e20, 1e20)], ONE),
        ("exp", [(89, 0.8)], (0.5, 0)),
        ("log", [(-1, -0.0)], ONE),
        ("log", [(1, 1e-4)], ONE),
        ("sqrt", [(-4, 0.0)], ONE),
        ("sqrt", [(-4, -0.0)], ONE),
    ],
    "dual": [
        ("exp", [(-110, 1e30)], (0, 1)),
        ("log", [(1e-20, 1e10)], ONE),
        ("sqrt", [(1e-30, 1e10)], ONE),
    ],
    "double": [("exp", [(0, 89)], (0.5, 0))],
}


def repeated(graph, number, length):
    return graph.data([number] * length, None if type(number) is tuple else PLAIN)


@pytest.mark.parametrize("length", [1, 17])
@algebras
def test_intermediates_stay_in_range(hc, algebra, length):
    graph, seeds = Graph(algebra), []
    cases = EVERY_ALGEBRA + EXTREMES[algebra]
    for name, operands, seed in cases:
        graph.give_op(name, *(graph.input(repeated(graph, u, length)) for u in operands))
        seeds.append(repeated(graph, seed, length))
    derived = Differentiated(graph, seeds)
    labels = [*cases, *(("gradient", i, case) for case in cases for i in range(len(case[1])))]
    wrong = []
    for label, value, got in zip(labels, derived.results, hc.evaluate(derived), strict=True):
        want = stored(value)
        # A component need only be accurate beside the other.
        if not (got - want).abs().max() <= 1e-5 * want.abs().max() < math.inf:
            wrong.append(f"{label}: {got[[0, -1]].tolist()} is not {want[0].tolist()}")
    assert not wrong, "\n".join(wrong)


def test_gradient_is_by_x_and_by_y(hc):
    graph = Graph("complex")
    product = graph.op("mul", graph.input(graph.data([(1, 2)])), graph.input(graph.data([(3, 4)])))
    error = graph.op("sub", product, graph.constant(graph.data(1, PLAIN)))
    graph.give_op("squared_norm", error)
    assert_near(hc.evaluate(Differentiated(graph, [graph.data([1], PLAIN)]))[1], [(44, 108)])


@pytest.mark.parametrize(
    ("algebra", "want"), [("complex", (11, -2)), ("dual", (11, 4)), ("double", (11, 10))]
)
def test_each_algebra_has_its_own_transpose(hc, algebra, want):
    graph = Graph(algebra)
    weight = graph.parameter(graph.data([[(1, 2)]]))
    for name in ("mul", "dense"):
        graph.give_op(name, graph.random_input(1, 1), weight)
    seeds = [graph.data([[(3, 4)]]) for _ in graph.results]
    for gradient in hc.evaluate(Differentiated(graph, seeds))[2:4]:
        assert_near(gradient, [[want]])


@pytest.mark.parametrize("algebra", ["real", "dual"])
def test_ties_go_as_in_pytorch(hc, algebra):
    graph = Graph(algebra)

    def few_values(*shape, algebra=None):
        return graph.input(graph.random(shape, algebra).each(lambda t: (t / 2).round()))

    graph.give_op("max", few_values(3, 19, algebra=PLAIN), axes=[1])
    graph.give_op("max_pool", few_values(2, 17, 6, 7), size=2)
    graph.give_op("max_pool", few_values(2, 3, 6, 7), size=3, stride=2, padding=1)
    graph.give_op("adaptive_max_pool", few_values(2, 3, 7), size=3)
    for name in ("relu", "norm", "squared_norm"):
        graph.give_op(name, few_values(19))
    hc.check(Differentiated(graph))


@algebras
def test_a_constant_channel_gives_the_shift_and_finite_gradients(hc, algebra):
    graph = Graph(algebra)
    u = graph.input(graph.data([[(3, -1), (0, 0)]] * 16))
    graph.give(*(graph.normalize(u, norm=norm) for norm in NORMS))
    results = hc.evaluate(Differentiated(TrainingMode(graph)))
    for v, got in zip(graph.results, results, strict=False):
        shift = graph.steps[v][1][2]
        assert_near(got, [stored(shift).tolist()] * 16, atol=2e-4)
    assert all(t.isfinite().all() for t in results)


@pytest.mark.parametrize("length", [2, 34])
def test_whitening_a_singular_covariance(hc, length):
    graph = Graph("complex")
    signs = [1, -1] * (length // 2)
    u = graph.input(graph.data([[(1000 * s, 1000 * s)] for s in signs]))
    identity, zero = [(1, 0, 1)], [(0, 0)]
    operands = graph.data(identity, PLAIN), graph.data(zero), graph.data(zero)
    operands = *operands, graph.data(identity, PLAIN, "f64")
    graph.give_op("batch_norm", u, *map(graph.parameter, operands), norm="whiten", eps=1e-5)
    results = hc.evaluate(Differentiated(TrainingMode(graph)))
    assert_near(results[0], [[(0.707107 * s,) * 2] for s in signs])
    assert all(t.isfinite().all() for t in results)


@algebras
def test_dropout_has_one_mask_for_both_components_and_the_gradient(hc, algebra):
    graph = Graph(algebra)
    rates = (0.5, 0.5, 0.2, 0.0, 1.0)
    for rate in rates:
        graph.give_op("dropout", graph.input(graph.data([[(1, 2)] * 1001] * 4)), rate=rate)
    derived = Differentiated(TrainingMode(graph))
    model = hc.build(derived)
    results = hc.run(model, derived)
    masks = [v[..., :1] != 0 for v in results[: len(rates)]]
    gradients = results[len(rates) :]
    for i, (rate, mask) in enumerate(zip(rates, masks, strict=True)):
        factor = mask / (1 - rate) if rate < 1 else 0.0 * mask
        torch.testing.assert_close(results[i], factor * torch.tensor([1.0, 2.0]))
        torch.testing.assert_close(gradients[i], factor * stored(derived.seeds[i]))
        assert mask.double().mean() == pytest.approx(1 - rate, abs=0.03)

    assert_same_bits(hc.run(model, derived), results)
    next_step = hc.run(model, Differentiated(TrainingMode(graph, key=1)))[0][..., :1] != 0
    for independent in (masks[1], next_step, masks[0].roll(1, 0), masks[0].roll(1, 1)):
        assert (independent == masks[0]).double().mean() == pytest.approx(0.5, abs=0.03)


def test_uniform_numbers_are_even_and_independent(hc):
    graph, count = Graph(), 40_000
    key = graph.input(integer(-(2**62)))
    for stream, scalar in [(0, "f32"), (1, "f32"), (0, "f64")]:
        unknown = graph.data(torch.zeros(count), PLAIN, scalar)
        options = {"shape": [count], "stream": stream, "type": scalar}
        graph.give(graph.define(unknown, "uniform", [graph.names[key]], **options))
    first, second, wide = hc.evaluate(graph)
    assert torch.equal(first.double(), wide)
    assert 0 <= first.min() <= first.max() < 1
    assert (first.sort().values - torch.linspace(0, 1, count)).abs().max() < 0.01
    correlations = torch.stack([first, second, first.roll(1)]).corrcoef()
    assert (correlations - torch.eye(3)).abs().max() < 0.02
