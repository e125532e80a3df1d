"""Values that comparable software has got wrong, through hc.compile."""

import pytest
import torch
from torch import nn, tensor
from torch.testing import assert_close

import hc
from agreement import Function, cplx


def compiled(function):
    return hc.compile(Function(function))


def gradient(output, leaf, seed=None):
    return torch.autograd.grad(output, leaf, torch.ones_like(output) if seed is None else seed)[0]


def with_weights(layer, weight, bias=None):
    values = {"weight": tensor(weight).expand(layer.weight.shape)}
    layer.load_state_dict(values | ({} if bias is None else {"bias": tensor(bias)}))
    return hc.compile(layer)


@pytest.mark.parametrize("length", [1, 17])
def test_intermediates_stay_in_range(length):
    huge, tiny, zero = (torch.full((length,), v) for v in (1e20 + 1e20j, 1e-36 + 0j, 0j))
    divide = compiled(torch.div)
    assert_close(divide(huge, huge), zero + 1)
    assert_close(divide(zero, tiny), zero)
    u = torch.full((length,), -1e-23 + 0j, requires_grad=True)
    assert_close(gradient(compiled(torch.abs)(u), u), zero - 1)


@pytest.mark.parametrize("algebra", ["complex", "dual", "double"])
def test_kinks(algebra):
    u = torch.zeros(17, 2, requires_grad=True)
    assert not gradient(hc.compile(hc.nn.Norm(algebra=algebra))(u), u).any()
    u = torch.full((4, 1, 2), 3.0, requires_grad=True)
    v = hc.compile(hc.nn.BatchNorm1d(1, algebra=algebra))(u)
    assert not v.any()
    assert gradient(v, u).isfinite().all()


def test_gradient_convention_and_adam():
    module = Function(lambda w, u: (w * u - 1).abs() ** 2, w=nn.Parameter(tensor(1 + 2j)))
    hc.compile(module)(tensor(3 + 4j)).backward()
    assert_close(module.w.grad, tensor(44 + 108j))
    torch.optim.Adam(module.parameters(), lr=0.1).step()
    assert_close(module.w.detach(), tensor(0.9 + 1.9j))


@pytest.mark.parametrize(("algebra", "y"), [("complex", -2.0), ("dual", 4.0), ("double", 10.0)])
def test_each_algebra_has_its_gradient(algebra, y):
    u = torch.ones(1, 1, 2, requires_grad=True)
    v = with_weights(hc.nn.Linear(1, 1, bias=False, algebra=algebra), [1.0, 2.0])(u)
    assert gradient(v, u, tensor([[[3.0, 4.0]]])).tolist() == [[[11, y]]]


def test_bias_groups_and_same_padding():
    assert with_weights(hc.nn.Conv1d(1, 1, 1), [0.0, 0.0], [[1.0, 2.0]])(cplx(1, 1, 1)) == 1 + 2j
    u = tensor([[[1 + 3j], [2 + 4j]]])
    assert_close(with_weights(hc.nn.Conv1d(2, 2, 1, groups=2, bias=False), [1.0, 0.0])(u), u)
    strided = with_weights(hc.nn.Conv1d(1, 1, 3, 2, "same", bias=False), [1.0, 0.0])
    assert_close(strided(tensor([[[1, 2j, 3, 4j]]])), tensor([[[4 + 2j, 3 + 4j]]]))


def test_statistics():
    norm = hc.nn.BatchNorm2d(2, eps=0).eval()
    norm.running_mean.copy_(tensor([[1, 2], [3, -1]]))
    v = hc.compile(norm)(torch.zeros(2, 2, 2, 2, dtype=torch.cfloat))
    assert_close(v, tensor([-1 - 2j, -3 + 1j])[:, None, None].expand_as(v))
    signs = tensor([[1 + 1j], [-1 - 1j]])
    assert_close(hc.compile(hc.nn.BatchNorm1d(1, norm="whiten"))(1000 * signs), signs / 2)


def test_folding_only_where_it_is_valid():
    def network(conv, norm, padded, u):
        v = conv(u)
        return padded(norm(v)) + v

    conv, padded = hc.nn.Conv1d(2, 2, 1), hc.nn.Conv1d(2, 2, 3, padding=1)
    module, u = (
        Function(network, conv=conv, norm=hc.nn.BatchNorm1d(2), padded=padded),
        cplx(3, 2, 5),
    )
    module(u + 5)
    assert_close(hc.compile(module, freeze=True)(u), module.eval()(u))


def test_dropout_and_initial_variance():
    assert set(hc.compile(hc.nn.Dropout(0.5))(torch.full((99,), 1 + 2j)).tolist()) == {0, 2 + 4j}
    assert hc.nn.Linear(100, 500).weight.square().sum(-1).mean().item() == pytest.approx(0.02, 0.02)


def test_strict_keeps_a_small_component():
    layer, u = hc.nn.Conv2d(64, 64, 1, bias=False), torch.full((1, 64, 8, 8), 4096 + 2**-13 * 1j)
    layer.load_state_dict({"weight": torch.eye(64, dtype=torch.cfloat)[..., None, None]})
    assert torch.equal(hc.compile(layer, freeze=True, strict=True)(u), u)


def test_a_dual_y_stays_out_of_x():
    fast, u = hc.compile(hc.nn.Conv2d(8, 8, 3, algebra="dual")), torch.randn(2, 8, 9, 9, 2)
    want = fast(u)[..., 0]
    for y in (1e30, torch.nan):
        u[..., 1] = y
        assert torch.equal(fast(u)[..., 0], want)


def test_loading_drops_no_component():
    with pytest.raises(RuntimeError, match="weight is complex, but its layer is dual"):
        hc.nn.Linear(1, 1, bias=False, algebra="dual").load_state_dict({"weight": cplx(1, 1)})
