"""Checks the oracle and the benchmark's peers, with no compiler."""

import pytest
import torch
import torch.nn.functional as F

import oracle
from bench import peers, timing, training_peers, workloads
from bench.reference.algebra import ALGEBRAS, SIGMA, join, relative_error
from graph import Graph


def as_matrices(u):
    x, y = u.parts
    return torch.stack([x, SIGMA[u.algebra] * y, y, x], -1).unflatten(-1, (2, 2))


@pytest.mark.parametrize("algebra", SIGMA)
def test_oracle_agrees_with_2x2_matrices(algebra):
    graph = Graph(algebra)
    u, v = graph.random([50]), graph.random([50])
    a, b = as_matrices(u), as_matrices(v)
    torch.testing.assert_close(as_matrices(oracle.mul(u, v)), a @ b)
    torch.testing.assert_close(as_matrices(oracle.div(u, v)), a @ b.inverse())
    torch.testing.assert_close(oracle.norm(u).parts[0], torch.linalg.matrix_norm(a, 2))
    sigmoid = (torch.eye(2) + torch.linalg.matrix_exp(-a)).inverse()
    torch.testing.assert_close(as_matrices(oracle.sigmoid(u)), sigmoid)


def test_oracle_agrees_with_pytorchs_complex_convolution():
    graph = Graph("complex")
    operands = [graph.random(shape) for shape in [(2, 6, 9, 8), (4, 3, 3, 2), (4,)]]
    options = {"stride": (2, 1), "dilation": (1, 2), "padding": (1, 2), "groups": 2}
    want = F.conv2d(*(torch.complex(*u.parts) for u in operands), **options)
    got = oracle.conv(*operands, **options)
    assert relative_error(join(got.parts), torch.view_as_real(want)) < 1e-14


@pytest.mark.parametrize("algebra", ALGEBRAS)
@torch.no_grad()
def test_every_form_of_a_peer_matches_the_reference(algebra):
    layers = workloads.layer_cases(10, 0, [algebra], [1])
    for case in [*workloads.network_cases("deepconvnet", [algebra], [1]), *layers]:
        contenders = peers.peers(case, ["eager"], torch.get_num_threads())
        assert timing.check(contenders, case.exact(), case.tolerances)


@pytest.mark.parametrize("algebra", ALGEBRAS)
def test_every_form_of_a_training_peer_matches_the_reference(algebra):
    case = workloads.training_case("lenet5", algebra, 4)
    contenders = training_peers.peers(case, ["eager"], torch.get_num_threads())
    assert timing.check(contenders, case.exact(), case.tolerances)


def test_a_wrong_contender_stops_the_benchmark():
    want = torch.ones(4, dtype=torch.float64)
    hasty = timing.Contender("hasty", {"loss": want, "update": want * torch.nan}, None)
    with pytest.raises(SystemExit, match="hasty is off by nan in its update"):
        timing.check([hasty], {"loss": want, "update": want}, {"loss": 1e-4, "update": 1e-2})


def test_only_slow_peers_sit_out_later_rounds():
    costs = {"hc": 9.0, "best": 2.0, "close": 2.9, "slow": 3.1}
    contenders = [timing.Contender(name, None, lambda _, ms=ms: ms) for name, ms in costs.items()]
    times = timing.take_turns(contenders, 0.0, keep=["hc"])
    assert [name for name, rounds in times.items() if len(rounds) < timing.ROUNDS] == ["slow"]
