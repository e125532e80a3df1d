"""Runs a model of one input and one output on PyTorch's own tensors and stream."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_size_t, c_void_p
from pathlib import Path

import torch
from torch import Tensor

from .. import tools


@contextmanager
def opened(model: Path, weights: Path, u: Tensor, v: Tensor) -> Iterator[Callable[[], None]]:
    """Yields a function that computes `v` from `u`, and waits until it has."""
    runtime = ctypes.CDLL(str(tools.ROOT / "build" / "lib" / "libhc_runtime.so"))
    runtime.hc_last_error.restype = ctypes.c_char_p
    driver = ctypes.CDLL("libcuda.so.1")

    def check(status: int) -> None:
        if status != 0:
            raise RuntimeError(runtime.hc_last_error().decode())

    handle, context = c_void_p(), c_void_p()
    source, target = c_void_p(u.data_ptr()), c_void_p(v.data_ptr())
    stream = c_void_p(torch.cuda.current_stream().cuda_stream if u.is_cuda else None)
    arguments = context, byref(source), c_size_t(1), byref(target), c_size_t(1), stream

    def run() -> None:
        check(runtime.hc_context_enqueue(*arguments))
        if u.is_cuda:
            torch.cuda.synchronize()
        else:
            driver.cuStreamSynchronize(stream)

    with ExitStack() as cleanup:
        if not u.is_cuda:  # The emulator then takes these tensors for its own memory.
            for start, size in ((source, u.nbytes), (target, v.nbytes)):
                driver.cuMemHostRegister_v2(start, c_size_t(size), 0)
                cleanup.callback(driver.cuMemHostUnregister, start)
        cleanup.callback(runtime.hc_model_close, handle)
        cleanup.callback(runtime.hc_context_destroy, context)
        check(runtime.hc_model_open(bytes(model), byref(handle)))
        check(runtime.hc_model_load_weights(handle, bytes(weights), None))
        check(runtime.hc_context_create(handle, None, byref(context)))
        yield run
