"""The emulator itself, on kernels that hc did not compile."""

import base64
import json
import platform
import re
import subprocess

import pytest
import torch

from bench import tools

INPUTS = tools.ROOT / "test" / "emulator" / "Inputs"
BLOCKS, THREADS = 3, 64


def output_of(*command, stdin=None):
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def link(gpu, bitcode, input_shape, output_shape, **launch):
    """Makes a model of one launch."""

    def entry(inputs, outputs, launches):
        def tensors(shapes):
            return [{"name": "t", "dtype": "f32", "algebra": "real", "shape": s} for s in shapes]

        sizes = {"arena_bytes": 0, "scratch_bytes": 0}
        return {
            "inputs": tensors(inputs),
            "outputs": tensors(outputs),
            "launches": launches,
        } | sizes

    launch |= {"kernel": 0, "args": [["input", 0], ["output", 0]]}
    manifest = {
        "name": "kernel",
        "cpu": {"arch": platform.machine(), "features": []},
        "gpu": {"chip": 80, "ptx": 80},
        "batch": 1,
        "parameters": [],
        "packed_bytes": 0,
        "entries": {
            "prepare": entry([], [], []),
            "forward": entry([input_shape], [output_shape], [launch]),
        },
    }
    source = f"""#include "hc/abi.h"
        const hc_model_table hc_compiled_model = {{HC_ABI_VERSION,
            {json.dumps(json.dumps(manifest))}, 1, 0,
            "// bitcode: {base64.b64encode(bitcode).decode()}"}};"""
    model, headers = gpu.path(".so"), tools.ROOT / "runtime" / "include"
    flags = "-xc", "-", "-shared", "-fPIC", "-I", headers, "-o", model
    output_of("clang-22", *flags, stdin=source.encode())
    return model


def reverser(gpu, *faults, shared_bytes=16 * THREADS):
    device = "--cuda-device-only", "--offload-arch=sm_80", "--cuda-feature=+ptx80"
    flags = "-nocudainc", "-nocudalib", "-w", "-O2", "-emit-llvm", "-c", "-o-"
    macros = (f"-D{fault}" for fault in faults)
    bitcode = output_of("clang-22", INPUTS / "reverse.cu", *device, *flags, *macros)
    shape = [BLOCKS, THREADS, 4]
    return link(
        gpu, bitcode, shape, shape, units=BLOCKS, threads=THREADS, shared_bytes=shared_bytes
    )


def reverses(gpu, model):
    u = torch.arange(BLOCKS * THREADS * 4.0).view(BLOCKS, THREADS, 4)
    [got] = tools.run(model, [gpu.array(u)])
    return torch.equal(got, u.flip(1))


@pytest.mark.parametrize("shared_bytes", [16 * THREADS, 99 * 1024])
def test_a_sound_kernel_passes(gpu, shared_bytes):
    model = reverser(gpu, shared_bytes=shared_bytes)
    assert reverses(gpu, model)
    with gpu.sanitized():
        assert reverses(gpu, model)


@pytest.mark.parametrize(
    "fault", ["NO_BARRIER", "NO_COMMIT", "NO_WAIT", "SHORT_WAIT", "EARLY_COPY"]
)
def test_a_race_changes_the_result(gpu, fault):
    assert not reverses(gpu, reverser(gpu, fault))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("MISALIGNED_COPY", "misaligned address in hc_kernel0, block 2, thread 5"),
        ("MISALIGNED_STORE", "misaligned address in hc_kernel0, block 2, thread 5"),
        ("COPY_PAST_SHARED", "outside the block's shared memory"),
        ("UNKNOWN_INTRINSIC", "unknown intrinsic llvm.nvvm.read.ptx.sreg.clock"),
        ("INLINE_ASSEMBLY", "inline assembly"),
    ],
)
def test_a_fault_is_named(gpu, fault, message):
    model = reverser(gpu, fault)
    with pytest.raises(tools.ToolError, match=message):
        reverses(gpu, model)


@pytest.mark.parametrize(
    "fault", ["COPY_PAST_INPUT", "LOAD_PAST_INPUT", "LOAD_PAST_SHARED", "STORE_PAST_OUTPUT"]
)
def test_the_sanitizer_sees_past_the_end(gpu, fault):
    model = reverser(gpu, fault)
    access = "WRITE" if fault.startswith("STORE") else "READ"
    with gpu.sanitized(), pytest.raises(tools.ToolError, match=f"AddressSanitizer.*\n{access}"):
        reverses(gpu, model)


def test_more_shared_memory_than_the_chip_has_is_refused(gpu):
    model = reverser(gpu, shared_bytes=100 * 1024)
    with pytest.raises(tools.ToolError, match="101376 bytes of shared memory"):
        reverses(gpu, model)


def upstream_product(gpu):
    def optimize(text, *passes):
        return output_of("mlir-opt-22", *passes, stdin=text.encode()).decode()

    text = optimize((INPUTS / "product.mlir").read_text(), "--convert-vector-to-gpu=use-nvgpu")
    assert text.count("nvgpu.ldmatrix") == 2
    text = optimize(
        text.replace("mmaShape =", "tf32Enabled, mmaShape ="),
        *("--convert-nvgpu-to-nvvm", "--lower-affine", "--convert-scf-to-cf"),
        *("--convert-gpu-to-nvvm=use-bare-ptr-memref-call-conv", "--reconcile-unrealized-casts"),
    )
    body = re.search(r"gpu\.module @kernels \{(.*)\}\s*\}", text, re.DOTALL)[1]
    module = output_of("mlir-translate-22", "--mlir-to-llvmir", stdin=body.encode())
    bitcode = output_of("llvm-as-22", stdin=module)
    return link(gpu, bitcode, [24, 8], [16, 8], units=1, threads=32, shared_bytes=24 * 8 * 4)


def test_tensor_cores_have_upstreams_layouts_and_truncate(gpu):
    rows = torch.randn(24, 8, generator=torch.Generator().manual_seed(0))
    [got] = tools.run(upstream_product(gpu), [gpu.array(rows)])
    a, b = (rows.view(torch.int32) & -(2**13)).view(torch.float32).double().split(16)
    exact = a @ b.T
    nearest = exact.float()
    rounded_up = nearest.abs() > exact.abs()
    assert rounded_up.any()
    assert torch.equal(got, nearest.where(~rounded_up, nearest.nextafter(torch.zeros(()))))
