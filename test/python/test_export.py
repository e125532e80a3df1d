"""hc.export and hc.load."""

import numpy as np
import pytest
import torch
from safetensors import safe_open
from torch import nn

import hc
from agreement import Function, assert_near, cplx, real, run_python
from bench.tools import translate


def ship(module, inputs, folder):
    hc.export(module, inputs, folder)
    model = translate((folder / "model.mlir").read_text(), folder / "model.so")
    return hc.load(model, weights=folder / "model.safetensors")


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
