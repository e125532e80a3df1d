"""What needs NVIDIA's toolkit: ptxas on the examples' kernels, and cuda.h."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from bench import tools
from bench.gpu.plan import PRODUCTS, TILES
from bench.reference.algebra import ALGEBRAS
from bench.reference.networks import EXAMPLES

# The shared memory that each chip allows a block.
SHARED_BYTES = {"sm_80": 163 << 10, "sm_86": 99 << 10, "sm_90": 227 << 10}
TOOLKITS = Path("/usr/local/cuda"), Path(sysconfig.get_path("purelib")) / "nvidia" / "cu13"


def find(name):
    installed = (path for folder in TOOLKITS if (path := folder / name).exists())
    if found := shutil.which(Path(name).name) or next(installed, None):
        return Path(found)
    give_up = pytest.fail if os.environ.get("HC_TEST_REQUIRE_CUDA") else pytest.skip
    return give_up(f"there is no CUDA toolkit with {name}")


def test_the_runtime_declares_the_driver_as_cuda_h_does():
    includes = "-I", tools.ROOT / "runtime", "-I", find("include/cuda.h").parent
    source = tools.ROOT / "test" / "emulator" / "Inputs" / "check_driver.cpp"
    command = "clang++-22", "-std=c++20", "-fsyntax-only", *includes, source
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def check_assembles(folder, name, chip, *flags):
    """Takes the PTX from a compiled model, whose manifest also gives the shared memory."""
    ptxas, text = find("bin/ptxas"), tools.example_path(name).read_text()
    model = tools.translate(text, folder / "model.so", "--target=nvptx", f"--chip={chip}", *flags)
    image = model.read_bytes()
    ptx = re.search(rb"\.version \d[^\0]*", image)[0]
    (folder / "model.ptx").write_bytes(ptx)
    command = ptxas, "-v", f"-arch={chip}", "model.ptx", "-o", "model.cubin"
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    spills = dict(re.findall(r"properties for (\w+)\n.* (\d+) bytes spill stores", done.stderr))
    assert set(spills) >= set(re.findall(r"\.entry (\w+)", ptx.decode())) > set()
    assert not {kernel: size for kernel, size in spills.items() if size != "0"}
    # Static shared memory would come on top of what the launches ask for.
    assert "smem" not in done.stderr
    assert 0 < max(map(int, re.findall(rb'"shared_bytes":\s*(\d+)', image))) <= SHARED_BYTES[chip]


def cases(everything, quick):
    return [c if c in quick else pytest.param(*c, marks=pytest.mark.thorough) for c in everything]


@pytest.mark.parametrize(
    ("name", "algebra", "training", "chip"),
    cases(
        [(n, a, t, c) for n in EXAMPLES for a in ALGEBRAS for t in (0, 1) for c in SHARED_BYTES],
        quick={
            *(("resnet18", "complex", 0, chip) for chip in SHARED_BYTES),
            ("lenet5", "dual", 1, "sm_86"),
        },
    ),
)
def test_ptxas_takes_the_examples_without_spills(tmp_path, name, algebra, training, chip):
    loss = "binary-cross-entropy" if name == "deepconvnet" else "cross-entropy"
    flags = ("--train", f"--loss={loss}", "--optimizer=sgd") if training else ()
    check_assembles(tmp_path, name, chip, f"--algebra={algebra}", "--batch=32", *flags)


@pytest.mark.thorough
@pytest.mark.parametrize("tile", TILES)
@pytest.mark.parametrize(("precision", "products"), PRODUCTS)
def test_ptxas_takes_every_variant_without_spills(tmp_path, precision, products, tile):
    flags = f"--precision={precision}", f"--gpu-products={products}", f"--gpu-tile={tile}"
    check_assembles(tmp_path, "resnet18", "sm_90", "--batch=256", *flags)
