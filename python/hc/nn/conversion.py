"""The paper's recipe: the same architecture in another algebra."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from ..errors import UnsupportedError
from . import layers
from .functional import check_algebra, pack, unpack
from .numbers import Argument, Numbers

_CONV = ("in_channels", "out_channels", "kernel_size", "stride", "padding", "dilation", "groups")
_NORM = ("num_features", "eps", "momentum", "affine", "track_running_stats")
# The arguments of each layer that has a twin in hc.nn.
_ARGUMENTS: dict[type, Sequence[str]] = {
    nn.Linear: ("in_features", "out_features"),
    **dict.fromkeys((nn.Conv1d, nn.Conv2d, nn.Conv3d), (*_CONV, "padding_mode")),
    **dict.fromkeys(
        (nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d), (*_CONV, "output_padding")
    ),
    **dict.fromkeys((nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d), _NORM),
}


def _twin(layer: nn.Module, algebra: str) -> nn.Module:
    names = _ARGUMENTS[type(layer)]
    options = {name: getattr(layer, name) for name in names}
    if names is not _NORM:
        options["bias"] = layer.bias is not None
    if (like := next(iter(layer.state_dict().values()), None)) is not None:
        options |= {"device": like.device, "dtype": like.dtype}
    twin: nn.Module = getattr(layers, type(layer).__name__)(**options, algebra=algebra)
    for name, parameter in twin.named_parameters():
        parameter.requires_grad_(getattr(layer, name).requires_grad)
    return twin.train(layer.training)


class _Boundary:
    """The hooks around a converted module."""

    def __init__(self, algebra: str):
        self.algebra = algebra

    def lift(self, u: Tensor) -> Numbers | Tensor:
        if u.is_complex() or (u.is_floating_point() and u.shape[-1:] == (2,)):
            return Numbers(pack(u, self.algebra), self.algebra)
        if u.is_floating_point():
            return Numbers(torch.complex(u, torch.zeros_like(u)), self.algebra)
        return u

    def enter(self, module: nn.Module, args: Argument, kwargs: Argument) -> Argument:
        return tree_map_only(Tensor, self.lift, (args, kwargs))

    def leave(self, module: nn.Module, args: Argument, result: Argument) -> Argument:
        return tree_map_only(Numbers, lambda u: unpack(u.packed, self.algebra), result)


def convert(module: nn.Module, algebra: str) -> nn.Module:
    """A copy of a real module whose weights and activations are numbers of the algebra.

    Convolutions, dense layers and batch norms are replaced, and start with fresh weights. A real
    input whose last axis is not 2 enters as x + 0t.
    """
    if check_algebra(algebra) == "real":
        return copy.deepcopy(module)
    if others := [
        f"{name or 'the module'} ({type(layer).__name__})"
        for name, layer in module.named_modules()
        if type(layer) not in _ARGUMENTS and list(layer.parameters(recurse=False))
    ]:
        raise UnsupportedError(f"these have no {algebra} form: {', '.join(others)}")
    twins = {id(m): _twin(m, algebra) for m in module.modules() if type(m) in _ARGUMENTS}
    tied: dict[int, nn.Parameter] = {}
    for layer in module.modules():
        for name, parameter in layer.named_parameters(recurse=False):
            twin = twins[id(layer)]
            setattr(twin, name, tied.setdefault(id(parameter), getattr(twin, name)))
    converted, boundary = copy.deepcopy(module, twins), _Boundary(algebra)
    converted.register_forward_pre_hook(boundary.enter, with_kwargs=True)
    converted.register_forward_hook(boundary.leave)
    return converted
