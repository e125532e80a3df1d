"""Runs a PyTorch module in each engine that a capable user could pick."""

import copy
import ctypes
import io
import warnings
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import torch
from torch import nn

from .reference.algebra import Parts

# Returns tensors or arrays. Whatever can be prepared beforehand has been.
Run = Callable[[], Sequence[Any]]

TORCH_ENGINES = ("eager", "inductor")
ONNX_ENGINES = ("onnxruntime", "openvino")


def keep_freed_memory() -> None:
    """Stops glibc returning large blocks, whose page faults would slow PyTorch on every call."""
    trim_threshold, mmap_max = -1, -4  # From malloc.h.
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


def prepare_torch(chosen: Collection[str], threads: int) -> None:
    torch.set_num_threads(threads)
    keep_freed_memory()
    if "inductor" in chosen:
        torch.compiler.reset()
        torch.compiler.config.recompile_limit = 64  # The peers share their Python code.


def channels_last(t: torch.Tensor) -> torch.Tensor:
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    return t.contiguous(memory_format=formats.get(t.dim(), torch.contiguous_format))


def put_channels_last(module: nn.Module, inputs: Parts) -> Parts:
    """Changes the module in place, and returns inputs to match."""
    for parameter in module.parameters():
        parameter.data = channels_last(parameter.data)
    return tuple(map(channels_last, inputs))


def in_torch(engine: str, module: nn.Module, inputs: Parts, *, last: bool) -> Run:
    if last:
        module = copy.deepcopy(module)
        inputs = put_channels_last(module, inputs)
    if engine == "inductor":
        return partial(torch.compile(module, dynamic=False, options={"freezing": True}), *inputs)
    return partial(module, *inputs)


class ChannelsLast(nn.Module):
    """Takes and returns (N, ..., C), which spares an engine its own changes of layout."""

    def __init__(self, module: nn.Module):
        super().__init__()
        self.module = module

    def forward(self, *u: torch.Tensor) -> Parts:
        v = self.module(*(t.permute(0, t.dim() - 1, *range(1, t.dim() - 1)) for t in u))
        return tuple(t.permute(0, *range(2, t.dim()), 1) for t in v)


def export(module: nn.Module, inputs: Parts) -> bytes:
    # The tracing exporter is much quicker than the default one, and these graphs are plain.
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module.eval(), inputs, graph, dynamo=False)  # type: ignore[arg-type]
    return graph.getvalue()


def in_onnxruntime(graph: bytes, inputs: Parts, threads: int) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    feed = {i.name: t.numpy() for i, t in zip(session.get_inputs(), inputs, strict=True)}
    outputs = list(session.run(None, feed))
    binding = session.io_binding()
    for name, array in feed.items():
        binding.bind_cpu_input(name, array)
    for output, array in zip(session.get_outputs(), outputs, strict=True):
        array.fill(0)
        binding.bind_output(output.name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)

    def run(keep_alive: object = feed) -> Sequence[Any]:
        session.run_with_iobinding(binding)
        return outputs

    return run


def in_openvino(graph: bytes, inputs: Parts, threads: int) -> Run:
    import openvino

    core = openvino.Core()
    config = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
    }
    request = core.compile_model(core.read_model(graph), "CPU", config).create_infer_request()
    for index, t in enumerate(inputs):
        request.set_input_tensor(index, openvino.Tensor(t.numpy()))
    return lambda: request.infer(share_outputs=True).to_tuple()


def in_onnx(engine: str, graph: bytes, inputs: Parts, threads: int) -> Run:
    return (in_onnxruntime if engine == "onnxruntime" else in_openvino)(graph, inputs, threads)
