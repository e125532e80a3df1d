"""What a compiled module promises besides its arithmetic."""

import copy
import inspect
import pickle

import pytest
import torch
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

import hc
from agreement import Function, assert_near, check, cplx, real


def dense(dtype=torch.complex64):
    return nn.Linear(4, 3, dtype=dtype)


def normed():
    return nn.Sequential(nn.Conv1d(2, 3, 2), nn.BatchNorm1d(3), nn.ReLU(inplace=True))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex64, torch.complex128])
def test_types(dtype):
    check(dense(dtype), torch.randn(2, 4, dtype=dtype), tolerance=200 * torch.finfo(dtype).eps)


def test_live_and_frozen_weights():
    module, u = dense(), cplx(2, 4)
    live, frozen, first = hc.compile(module), hc.compile(module, freeze=True), module(u)
    assert_near(live(u), first)
    module.weight.data.mul_(2)
    assert_near(live(u), module(u))
    module.bias.data = cplx(3)
    assert_near(live(u), module(u))
    module.weight = nn.Parameter(cplx(3, 4))
    assert_near(live(u), module(u))
    assert_near(frozen(u), first)
    assert not frozen(u).requires_grad


def test_a_fused_optimiser_trains_it():
    module, x = normed(), real(5, 2, 4)
    eager, fast = copy.deepcopy(module), hc.compile(module)
    for model in (eager, fast):
        optimiser = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, fused=True)
        for batch in (x, x, x[:3]):
            optimiser.zero_grad()
            model(batch).square().mean().backward()
            optimiser.step()
    torch.testing.assert_close(fast.state_dict(), eager.state_dict())
    assert_near(fast.eval()(x), eager.eval()(x))
    assert not module.training
    module.train()
    assert fast.training
    assert_near(fast(x), eager.train()(x))


def test_one_layer_in_eval_mode():
    module = nn.Sequential(normed(), nn.BatchNorm1d(3).eval())
    check(module, real(5, 2, 4), calls=2)


def test_attributes_and_conversions_are_seen():
    module, x = nn.Sequential(dense(torch.float32), nn.LeakyReLU(0.1)), real(2, 4)
    fast = hc.compile(module)
    fast(x)
    module[1].negative_slope = 0.5
    assert_near(fast(x), module(x))
    assert_near(fast.double()(x.double()), module(x.double()))


def test_dropout_follows_the_seed_and_its_gradient_the_mask():
    fast, x = hc.compile(nn.Dropout(0.25)), torch.ones(4000, requires_grad=True)
    torch.manual_seed(3)
    first, second = fast(x), fast(x)
    assert not torch.equal(first, second)
    assert 0.2 < (first == 0).float().mean() < 0.3
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)
    torch.manual_seed(3)
    assert torch.equal(fast(x), first)
    assert torch.equal(fast.eval()(x), x)


def test_noise_has_pytorchs_moments():
    def noise(u):
        normal = [torch.randn_like(u), torch.randn_like(u.real), (u.clone().normal_(2, 3) - 2) / 3]
        flat = [u.real.clone().uniform_(-(3**0.5), 3**0.5), torch.randint(1, 3, u.shape) * 2.0 - 3]
        return *normal, *flat, (torch.normal(u.real, 2.0) - u.real) / 2

    for sample in hc.compile(Function(noise))(cplx(20000)):
        assert abs(sample.mean()) < 0.03
        assert abs(sample.var() - 1) < 0.05


@pytest.mark.parametrize(
    "odd",
    [
        lambda: cplx(4, 2).T,
        lambda: cplx(5, 9)[1::2, 1::2],
        lambda: cplx(1, 4).expand(2, 4),
        lambda: cplx(2, 4).conj(),
        lambda: torch._neg_view(cplx(2, 4)),
        lambda: cplx(0, 4),
    ],
    ids=["transposed", "strided", "expanded", "conjugated", "negated", "empty"],
)
def test_odd_tensors(odd):
    module = dense()
    module.weight = nn.Parameter(cplx(4, 3).mH)
    check(module, odd())


@pytest.mark.parametrize(
    "odd", [torch.conj, torch._neg_view, torch.t], ids=["conjugated", "negated", "transposed"]
)
@pytest.mark.parametrize("odd_first", [False, True])
@torch.no_grad()
def test_a_repeated_call_sees_another_layout(odd, odd_first):
    fast, u = hc.compile(Function(torch.exp)), cplx(4, 4)
    first, then = (odd(u), u) if odd_first else (u, odd(u))
    for x in (first, first, first, then, first):
        assert_near(fast(x), x.exp())


@pytest.mark.parametrize("mixes", [False, True])
def test_a_frozen_batch_that_outgrows_the_cache(mixes):
    def forward(conv, u):
        v = conv(u).reshape(32, 8, -1)
        return (v - v.mean(0 if mixes else 1, keepdim=True)).abs().amax(2)

    module = Function(forward, conv=nn.Conv2d(2, 8, 3, dtype=torch.complex64))
    u = cplx(32, 2, 100, 100)
    assert_near(hc.compile(module, freeze=True)(u), module(u))


def test_an_empty_batch_has_gradients_of_zero():
    module = dense()
    hc.compile(module)(cplx(0, 4)).abs().sum().backward()
    assert torch.equal(module.weight.grad, torch.zeros_like(module.weight))


def test_shared_unused_and_fixed_parameters():
    first, second, unused = (nn.Linear(4, 4) for _ in range(3))
    second.weight = first.weight
    second.bias.requires_grad_(False)
    check(Function(lambda a, b, _, x: a(b(a(x))), a=first, b=second, c=unused), real(2, 4))
    assert unused.weight.grad is None


def test_arguments_and_results_may_nest():
    class Nested(nn.Module):
        def forward(self, pair, *, scale):
            return {"sum": pair[0] + scale * pair[1], "rest": [None, scale]}

    fast, x, y = hc.compile(Nested()), real(3), real(3)
    for pair, scale in [((x, x), 2), ((x, y), 2), ((x, y), 3)]:
        torch.testing.assert_close(fast(pair, scale=scale), Nested()(pair, scale=scale))
    with pytest.raises(TypeError, match="ndarray"):
        fast((x, y.numpy()), scale=1)


def test_writes_reach_arguments_and_attributes():
    class Stateful(nn.Module):
        total = None

        def forward(self, x):
            self.total = x.relu_() + (0 if self.total is None else self.total)
            return self.total

    fast, x = hc.compile(Stateful()), torch.tensor([-1.0, 2.0])
    assert [fast(x).tolist() for _ in range(3)] == [[0, 2], [0, 4], [0, 6]]
    assert x.tolist() == [0, 2]


def test_branches_follow_the_data():
    def shrink(x):
        if x.isnan().any():
            raise ValueError("diverged")
        while x.sum() > 4:
            x = x / 2
        return x

    fast = hc.compile(Function(shrink))
    assert [fast(torch.tensor(x)).item() for x in (3.0, 20.0, 6.0, 1.0)] == [3, 2.5, 3, 1]
    with pytest.raises(ValueError, match="diverged"):
        fast(torch.tensor(torch.nan))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: x[:, i],
        lambda x, i: x[i, i],
        lambda x, i: x.index_select(1, i),
        lambda x, i: x.gather(0, i[None]),
        lambda x, i: x.scatter(1, i[None], 1.0),
        lambda x, i: x.index_put((i,), x[:2]),
        lambda x, i: nn.functional.embedding(i, x),
    ],
)
def test_an_index_is_checked_in_every_call(function):
    fast, x, good = hc.compile(Function(function)), torch.randn(3, 3), torch.tensor([0, 2])
    assert_near(fast(x, good), function(x, good))
    for stray in (3, -4):
        with pytest.raises(IndexError, match=r"test_compile.py:\d+: an index is out of range"):
            fast(x, torch.tensor([0, stray]))


def test_a_counter_still_counts():
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.calls = 0

        def forward(self, x):
            self.calls += 1
            return x * self.calls

    fast = hc.compile(Counter())
    with pytest.warns(UserWarning, match="traces each again") as caught:
        assert [fast(torch.ones(())).item() for _ in range(4)] == [1, 2, 3, 4]
    assert caught[0].filename == __file__


def test_backward_twice_and_after_other_calls():
    layer, u = dense(), cplx(2, 4)
    module = nn.Sequential(layer, nn.Tanh(), nn.Linear(3, 2, dtype=torch.complex64))
    fast = hc.compile(module)
    fast(u)
    loss = fast(u).abs().sum()
    fast(cplx(2, 4))
    want = torch.autograd.grad(module(u).abs().sum(), layer.weight)[0]
    for _ in range(2):
        assert_near(torch.autograd.grad(loss, layer.weight, retain_graph=True)[0], want)
    with pytest.raises(hc.UnsupportedError, match="second derivatives"):
        torch.autograd.grad(loss, layer.weight, create_graph=True)


def test_an_output_that_the_loss_leaves_out_has_no_say():
    module = Function(lambda a, b, u: (a(u), (b(u) * 0).abs().log()), a=dense(), b=dense())
    fast, u = hc.compile(module), cplx(2, 4).requires_grad_()
    want = torch.autograd.grad(module(u)[0].abs().sum(), u)[0]
    for _ in range(2):
        first, second = fast(u)
        u.grad = None
        first.abs().sum().backward(retain_graph=True)
        assert_near(u.grad, want)
        assert module.b.weight.grad is None
    (first.abs() + second).sum().backward()
    assert module.b.weight.grad.isnan().all()


def test_an_assignment_to_data_leaves_the_old_contents_alone():
    def binary(layer, x):
        kept, layer.weight.data = layer.weight.data, layer.weight.data.sign()
        y = layer(x)
        layer.weight.data = kept * 2
        return y

    check(Function(binary, layer=dense(torch.float32)), real(2, 4), gradients=False, calls=2)


def test_a_write_to_arguments_that_overlap_is_refused():
    fast, x = hc.compile(Function(lambda a, b: a.mul_(2) + b)), torch.ones(4)
    assert fast(x[:2], x[2:]).tolist() == [3, 3]
    with pytest.raises(hc.UnsupportedError, match="overlaps"):
        fast(x[:2], x[1:3])


def test_the_modules_own_state_dict_methods_serve():
    class Extra(nn.Linear):
        def get_extra_state(self):
            return self.note

        def set_extra_state(self, note):
            self.note = note

    source, target = Extra(2, 2), Extra(2, 2)
    for wrap in (hc.compile, lambda m: nn.Sequential(hc.compile(m))):
        source.note = object()
        wrap(target).load_state_dict(wrap(source).state_dict())
        assert target.note is source.note


def warm(fast, *inputs):
    """After this, such a call takes the shortcut."""
    for _ in range(3):
        fast(*inputs)


def test_what_needs_the_autograd_graph_is_refused():
    module, x = nn.Sequential(nn.Tanh()), real(3)
    fast = hc.compile(module)

    def with_a_tangent():
        with forward_ad.dual_level():
            fast(forward_ad.make_dual(x, x))

    for call in (
        lambda: torch.func.jvp(fast, (x,), (x,)),
        lambda: torch.vmap(fast)(real(2, 3)),
        lambda: torch.vmap(lambda y: y + fast(x))(x),
        with_a_tangent,
    ):
        warm(fast, x)
        with pytest.raises(hc.UnsupportedError, match=r"torch\.func"):
            call()
    module[0].register_full_backward_hook(print)
    with pytest.raises(hc.UnsupportedError, match="'0' has a backward hook"):
        fast(x)


def test_pytorchs_tracers_see_the_original():
    module, x = dense(torch.float32), real(2, 4)
    exported = torch.export.export(hc.compile(module), (real(2, 4),))
    assert_near(exported.module()(x), module(x))
    assert_near(torch.compile(hc.compile(module), backend="eager", fullgraph=True)(x), module(x))


def test_a_dispatch_mode_that_traces_sees_the_original_after_many_calls():
    fast, x = hc.compile(nn.Tanh()), real(3)
    warm(fast, x)
    assert_near(make_fx(fast)(x)(2 * x), torch.tanh(2 * x))


def test_hooks_run_if_they_come_after_many_calls():
    fast, x = hc.compile(nn.Tanh()), real(3)
    warm(fast, x)
    with fast.register_forward_hook(lambda module, args, y: -y):
        assert_near(fast(x), -x.tanh())
    with nn.modules.module.register_module_forward_pre_hook(
        lambda module, args: 2 * args[0] if module is fast else None
    ):
        assert_near(fast(x), torch.tanh(2 * x))
    assert_near(fast(x), x.tanh())


def test_a_backward_hook_on_the_compiled_module_runs():
    fast, x = hc.compile(nn.Tanh()), real(3).requires_grad_()
    fast.register_full_backward_hook(lambda module, given, seeds: (2 * given[0],))
    assert_near(torch.autograd.grad(fast(x).sum(), x)[0], 2 / x.cosh() ** 2)


def test_weights_may_change_layout_between_the_passes():
    module, x = nn.Conv2d(3, 4, 3), real(1, 3, 5, 5).requires_grad_()
    y = hc.compile(module)(x)
    module.to(memory_format=torch.channels_last)
    assert_near(*(torch.autograd.grad(v.sum(), x)[0] for v in (y, module(x))))


def test_saved_tensors_may_come_back_in_another_layout():
    x = real(3, 4).requires_grad_()
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach().t().contiguous(), Tensor.t):
        y = hc.compile(Function(torch.sin))(x)
    assert_near(torch.autograd.grad(y.sum(), x)[0], x.cos())


def test_copies_nesting_and_inference_mode():
    module, inputs = dense(), [cplx(2, 4)]
    fast = hc.compile(module)
    for other in (
        copy.deepcopy(fast),
        pickle.loads(pickle.dumps(fast)),
        hc.compile(nn.Sequential(fast)),
    ):
        assert_near(other(inputs[0]), module(inputs[0]))
    with torch.inference_mode():
        assert_near(fast(inputs[0] * 1), module(inputs[0]))


def test_torch_compile():
    check(normed(), real(5, 2, 4), compile=lambda m: torch.compile(m, backend="hc"), calls=2)
    module = dense()
    fast = torch.compile(module, backend="hc")
    for u in (cplx(2, 4), cplx(3, 4), cplx(5, 4)):
        module.weight.data.mul_(2)
        assert_near(fast(u), module(u))


def test_torch_compile_with_dynamic_sizes_and_floats():
    module = Function(lambda x, gain: (x * gain / len(x), len(x)))
    fast = torch.compile(module, backend="hc", dynamic=True, options={"strict": True})
    for x, gain in ((real(2), 0.5), (real(3), 0.25)):
        torch.testing.assert_close(fast(x, gain), module(x, gain))


def unsupported(x):
    y = torch.linalg.inv(x)
    z = x.sort().values
    return y + z


@pytest.mark.parametrize("compile", [hc.compile, lambda m: torch.compile(m, backend="hc")])
def test_unsupported_ops_are_listed_with_their_lines(compile):
    with pytest.raises(hc.UnsupportedError) as error:
        compile(Function(unsupported))(real(3, 3))
    line = inspect.getsourcelines(unsupported)[1]
    assert f"{__file__}:{line + 1}: aten.linalg_inv" in str(error.value)
    assert f"{__file__}:{line + 2}: aten.sort" in str(error.value)


KEPT = []


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x * x.sum().item(), "reads the values"),
        (lambda x: x * x.tolist()[0], "reads the values"),
        (lambda x: torch.tensor([x[0], x[1]]), "reads the values"),
        (lambda x: x[x > 9], "depends on the data"),
        (lambda x: x.half(), "no torch.float16"),
        (lambda x: nn.Parameter(x * 2) + 1, "behind PyTorch's dispatcher"),
        (lambda x: KEPT.append(x * 2), "kept in a container"),
        (lambda x: x.requires_grad and (x * 2).register_hook(print), "calls no hooks"),
        (lambda x: torch.autograd.grad(x.sum(), x), "no gradients inside"),
        (lambda x: x + torch.rand(3, generator=torch.Generator()), "default generator"),
        (lambda x: torch.manual_seed(5) and x + torch.rand(3), "seeds PyTorch's generator"),
        (lambda x: torch.linalg.inv(x.diag()), "aten.linalg_inv: hc has no such op$"),
    ],
)
@pytest.mark.filterwarnings("ignore:Converting a tensor")
def test_what_would_be_wrong_is_refused(function, message):
    with pytest.raises(hc.UnsupportedError, match=message):
        hc.compile(Function(function))(real(3).requires_grad_())


def test_a_failed_call_changes_nothing():
    module = nn.Sequential(nn.BatchNorm1d(3), nn.Linear(4, 1))
    before = copy.deepcopy(module.state_dict())
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        hc.compile(module)(real(5, 3))
    torch.testing.assert_close(module.state_dict(), before)
