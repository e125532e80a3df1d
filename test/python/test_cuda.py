"""The same calls on a GPU, where there is one, and on the emulator.

PyTorch cannot use the emulator. So there a subprocess keeps its tensors in the host's memory, has
the driver take them for its own, and hands them over as the GPU's.
"""

import copy
import ctypes
import os
import sys
from pathlib import Path
from unittest import mock

import pytest
import torch
from torch import nn

import hc
from agreement import Function, assert_near, check, cplx, real, run_python
from hc import cache, kernels, program, targets
from hc.entry import Entry


def network():
    layers = nn.Sequential(hc.nn.Conv1d(2, 4, 3), hc.nn.BatchNorm1d(4), hc.nn.ReLU())
    return Function(lambda layers, u: (torch.fft.fft(layers(u)), u.abs() > 1), layers=layers)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    u, scale = cplx(3, 2, 10).cuda(), torch.tensor(2.0)
    check(network().cuda(), u, calls=2)
    with torch.cuda.stream(torch.cuda.Stream()):
        check(network().cuda(), cplx(3, 2, 10).cuda(), compile=hc_backend)
    check(Function(lambda u: (u * scale, u.abs().cpu())), u)
    for layer in (nn.LSTM(4, 3), nn.GRUCell(4, 3), nn.Dropout(0.5).eval()):
        check(layer.cuda(), real(2, 4).cuda())
    module = network().cuda().eval()
    assert_near(hc.compile(module, freeze=True)(u)[0], module(u)[0])


def hc_backend(module):
    return torch.compile(module, backend="hc")


@pytest.mark.parametrize(
    ("capability", "chip"), [((8, 0), 80), ((8, 7), 86), ((8, 9), 89), ((12, 0), 90)]
)
def test_the_chip_is_the_latest_that_the_gpu_runs(monkeypatch, capability, chip):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert f"--chip=sm_{chip}" in targets.target_for(torch.device("cuda", 1)).flags
    capability = (7, 5)
    with pytest.raises(hc.UnsupportedError, match="not sm_75"):
        targets.target_for(torch.device("cuda", 1))


def test_on_the_emulator(tmp_path, monkeypatch):
    emulator = Path(hc.__file__).parents[2] / "emulator"
    monkeypatch.setenv("LD_LIBRARY_PATH", str(emulator), prepend=os.pathsep)
    run_python(__file__, tmp_path)


class Emulated(targets.Gpu):
    def __init__(self, device):
        with mock.patch("torch.cuda.get_device_capability", return_value=(8, 0)):
            super().__init__(device)
        self.flags.append("--embed-bitcode")

    def stream(self):
        return stream.value


class EmulatedEntry(Entry):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.enqueue, self.run = self.run, self.run_and_wait

    def run_and_wait(self, inputs, outputs, on):
        """The emulator's stream does nothing until something waits for it."""
        with pytest.raises(hc.Error, match="the device, type or size"):
            self.enqueue(inputs, outputs, on)
        self.enqueue(list(map(as_the_gpus, inputs)), list(map(as_the_gpus, outputs)), on)
        assert driver.cuStreamSynchronize(stream) == 0
        launches.append(on)
        for tensor in (*inputs, *outputs):
            driver.cuMemHostUnregister(ctypes.c_void_p(tensor.data_ptr()))


def as_the_gpus(tensor):
    driver.cuMemHostRegister_v2(
        ctypes.c_void_p(tensor.data_ptr()), ctypes.c_size_t(tensor.nbytes), 0
    )
    capsule = torch._C._to_dlpack(tensor)
    contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = contents(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    ctypes.c_int32.from_address(address + 8).value = 2  # The device's type becomes kDLCUDA.
    return capsule


if __name__ == "__main__":
    torch.set_num_threads(1)
    module, u, folder = network(), cplx(3, 2, 10), Path(sys.argv[1])
    hc.export(module, u, folder)
    flags = ["--target=nvptx", "--embed-bitcode"]
    path = cache.translate((folder / "model.mlir").read_text(), flags)
    model = hc.load(path, folder / "model.safetensors")
    assert_near(torch.from_numpy(model(u[:2])[0]), copy.deepcopy(module).eval()(u[:2])[0])

    driver, launches = ctypes.CDLL("libcuda.so.1"), []
    context, stream = ctypes.c_void_p(), ctypes.c_void_p()
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    assert driver.cuStreamCreate(ctypes.byref(stream), 1) == 0
    program.target_for, kernels.Entry = Emulated, EmulatedEntry
    check(module, u, calls=2)
    assert launches == [stream.value] * 4
