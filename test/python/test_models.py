"""Whole models: the examples, and those of requirements/models.txt where they are installed."""

import subprocess

import pytest
import torch

import hc
from agreement import assert_near, check, cplx
from bench.python_models import CASES
from bench.tools import command_line, translate
from examples import dccrn, mri_unet

SMALL = {
    "mri-unet": lambda: (mri_unet.Reconstruction(4, 2), mri_unet.scan(2, 20)[0]),
    "dccrn": lambda: (dccrn.DCCRN((4, 4), 8), dccrn.recording(2, 600)[:1]),
}


@pytest.mark.parametrize("name", CASES)
def test_results_and_gradients(name):
    try:
        module, inputs = (CASES | SMALL)[name]()
    except ModuleNotFoundError as error:
        pytest.skip(f"needs {error.name}, from requirements/models.txt")
    # One activation that rounds to the other side of a kink moves a gradient by about 1e-3.
    check(module, *inputs, tolerance=1e-2)
    with torch.no_grad():
        assert_near(hc.compile(module, freeze=True)(*inputs), module.eval()(*inputs))


def test_an_exported_unet_runs_from_cpp(tmp_path):
    unet = mri_unet.UNet(4, 1)
    hc.export(unet, cplx(1, 1, 8, 8), tmp_path)
    model = translate((tmp_path / "model.mlir").read_text(), tmp_path / "model.so")
    command = command_line("hc-embed-example", model, tmp_path / "model.safetensors")
    _, *printed = subprocess.run(command, check=True, capture_output=True).stdout.split()
    want = torch.view_as_real(unet(torch.full((1, 1, 8, 8), 1 + 1j))).flatten()
    assert_near(torch.tensor(list(map(float, printed))), want)
