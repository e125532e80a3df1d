"""Times what surrounds the kernels: one call of a tiny module, a cached start, and lone FFTs.

PYTHONPATH=build/python python -m bench.python_calls
"""

import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

import hc

from .python import step
from .python_models import CASES
from .timing import median_ms, wait_until_idle

TRANSFORMS: list[tuple[Callable[[Tensor], Tensor], tuple[int, ...], torch.dtype]] = [
    (torch.fft.fft, (256, 1024), torch.complex64),
    (torch.fft.fft, (256, 1009), torch.complex64),
    (torch.fft.fft, (1, 65536), torch.complex64),
    (torch.fft.fft2, (8, 320, 320), torch.complex64),
    (torch.fft.rfft, (512, 512), torch.float32),
]


class Transform(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]):
        super().__init__()
        self.forward = function


def timed(run: Callable[[], object]) -> float:
    wait_until_idle()
    return median_ms(run, 0.2)


def main() -> None:
    module, inputs = CASES["mri-unet"]()
    start = time.perf_counter()
    step(module, hc.compile(module.eval()), inputs)
    print(f"first call of mri-unet, cached after one run: {time.perf_counter() - start:.2f} s")

    tiny, u = nn.Linear(4, 4, dtype=torch.complex64), torch.randn(1, 4, dtype=torch.complex64)
    for label, model, gradients in (
        ("frozen", hc.compile(tiny, freeze=True), False),
        ("live", hc.compile(tiny), False),
        ("live, recording gradients", hc.compile(tiny), True),
    ):
        with torch.set_grad_enabled(gradients):
            print(f"call, {label}: {1e3 * timed(partial(model, u)):.1f} µs")

    for function, shape, dtype in TRANSFORMS:
        x = torch.randn(shape, dtype=dtype)
        fast = hc.compile(Transform(function))
        torch.testing.assert_close(fast(x), function(x), rtol=1e-4, atol=1e-2)
        theirs, ours = timed(partial(function, x)), timed(partial(fast, x))
        print(f"{function.__name__} {shape}: torch {theirs:.3f} ms, hc {ours:.3f} ms")


if __name__ == "__main__":
    main()
