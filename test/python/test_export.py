"""hc.export and hc.load."""

import numpy as np
import pytest
import torch
from safetensors import safe_open
from torch import nn

import hc
from agreement import Function, assert_near, cplx, real, run_python
from bench.tools import save_array, train, translate
from examples import dccrn, mri_unet


def ship(module, inputs, folder, *flags):
    hc.export(module, inputs, folder)
    model = translate((folder / "model.mlir").read_text(), folder / "model.so", *flags)
    return hc.load(model, weights=folder / "model.safetensors")


@pytest.mark.parametrize("offset", [0, 1, 4])
def test_a_streamed_result_may_have_any_alignment(tmp_path, offset):
    x = real(3_000_001)
    model = ship(Function(torch.neg), (x,), tmp_path)
    output = torch.zeros(len(x) + 16)
    model._entry.run([x], [output[offset : offset + len(x)]])
    assert torch.equal(output, nn.functional.pad(-x, (offset, 16 - offset)))


def test_a_dual_network_keeps_its_names_and_algebra(tmp_path):
    layers = nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2))
    module, u = hc.nn.convert(layers, "dual"), real(2, 2, 6, 6, 2)
    model = ship(module, (u,), tmp_path)
    assert module.training
    assert_near(torch.from_numpy(model(u.numpy())), module.eval()(u))
    with safe_open(tmp_path / "model.safetensors", "pt") as file:
        assert set(file.keys()) == set(module.state_dict())
        assert file.metadata()["algebra.0.weight"] == "dual"
    assert (tmp_path / "model.mlir").read_text().count("hc.conv") == 1
    with pytest.raises(hc.Error, match="'input' is dual"):
        model(torch.view_as_complex(u).numpy())


class Tokens(nn.Module):
    """Repeats a parameter for each sample, and pools by magnitude."""

    def __init__(self):
        super().__init__()
        self.token, self.norm = nn.Parameter(real(1, 2, 2)), nn.InstanceNorm1d(2, affine=True)

    def forward(self, x, gain):
        x = self.norm(torch.cat([self.token.expand(len(x), -1, -1), x], 2)) * gain
        return x.gather(2, nn.functional.max_pool1d(x.abs(), 2, return_indices=True)[1])


@pytest.mark.parametrize(
    ("make", "inputs"),
    [
        (Tokens, lambda n: (real(n, 2, 4), torch.arange(6.0))),
        (lambda: mri_unet.Reconstruction(2, 1), lambda n: mri_unet.scan(n, 8)[0]),
        (lambda: dccrn.DCCRN((2,), 4), lambda n: dccrn.recording(n, 300)[:1]),
    ],
    ids=["tokens", "mri", "dccrn"],
)
def test_an_export_takes_another_batch(tmp_path, make, inputs):
    module, other = make().eval(), inputs(4)
    model = ship(module, inputs(2), tmp_path, "--batch=4")
    assert_near(torch.from_numpy(model(*other)), module(*other))


def test_the_batch_is_the_examples_unless_it_is_given(tmp_path):
    module, x = Function(lambda x: x - x.mean(0)), real(5, 2)
    assert_near(torch.from_numpy(ship(module, x, tmp_path)(x)), module(x))


@pytest.mark.parametrize(
    "function", [lambda x: x / len(x), lambda x: x.view(1, 4), lambda x: x.squeeze() * 2]
)
def test_a_batch_that_the_module_depends_on_is_fixed(tmp_path, function):
    hc.export(Function(function), real(1, 4), tmp_path)
    text = (tmp_path / "model.mlir").read_text()
    assert text.startswith("// The batch is fixed")
    assert "tensor<1x4xf32>" in text


def test_an_export_trains_as_the_module_does(tmp_path):
    def forward(layers, window, gone, u):
        v = layers(u * window)
        return (v + gone(v)).flatten(1).abs()

    layers = nn.Sequential(hc.nn.Conv1d(2, 3, 3), hc.nn.BatchNorm1d(3, momentum=0.3))
    layers[1].bias.requires_grad_(False)
    module = Function(forward, layers=layers, window=real(20), gone=hc.nn.Dropout(1))
    u, labels = cplx(4, 2, 20), torch.tensor([0, 5, 2, 2])
    hc.export(module, u[:1], tmp_path)
    text = (tmp_path / "model.mlir").read_text()
    _, trained = train(
        translate(text, tmp_path / "train.so", "--train", "--batch=4"),
        *("--weights", tmp_path / "model.safetensors", "--lr", 0.5),
        *("--input", save_array(tmp_path / "x.npy", u)),
        *("--labels", save_array(tmp_path / "y.npy", labels)),
    )
    nn.functional.cross_entropy(module(u), labels).backward()
    torch.optim.SGD(module.parameters(), lr=0.5).step()
    want = module.state_dict() | {"window": module.window}
    torch.testing.assert_close({key: trained[key] for key in want}, want)


def test_any_name_stays_a_name(tmp_path):
    name = 'a"}\n%0 \\é'
    module = Function(
        lambda layer, u, unused: layer(u), **{name: nn.Linear(4, 3, dtype=torch.cfloat)}
    )
    u, unused = cplx(2, 4), real(1)
    model = ship(module, (u, unused), tmp_path)
    assert_near(torch.from_numpy(model(np.asfortranarray(u), unused)), module(u, unused))
    assert_near(hc.compile(module)(u, unused), module(u, unused))
    with safe_open(tmp_path / "model.safetensors", "pt") as file:
        assert set(file.keys()) == {f"{name}.weight", f"{name}.bias"}


def test_load_needs_no_pytorch_and_takes_any_number_of_samples(tmp_path):
    text = """hc.model @square(%u: tensor<?x1x!hc.number<complex, f32>>) {
      %v = hc.mul %u, %u
      hc.return %v
    }"""
    path = translate(text, tmp_path / "square.so", "--batch=2")
    script = """import hc, sys
print(hc.load(sys.argv[1])([[1j], [2], [3]]).real.tolist(), "torch" in sys.modules)"""
    assert run_python("-c", script, path) == "[[-1.0], [4.0], [9.0]] False\n"
    with pytest.raises(hc.Error, match=r"\(N, 1, 2\), but got float64 of shape \(2, 1\)"):
        hc.load(path)(np.ones((2, 1)))
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(hc.Error, match=r"square\.so"):
        hc.load(path)


def test_state_that_calls_change_is_refused(tmp_path):
    module = Function(lambda total, x: total.add_(x) * 2, total=torch.zeros(3))
    with pytest.raises(hc.UnsupportedError, match="each call changes total"):
        hc.export(module, real(3), tmp_path)
