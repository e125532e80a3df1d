"""hc.compile: a module that traces and compiles each new kind of call."""

import copy
import threading
import warnings
from collections.abc import Callable, Hashable, Sequence
from operator import attrgetter
from typing import Self

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_flatten

from .program import Detour, Options, Program
from .rules.table import Argument
from .tracing.state import PLAIN, State
from .tracing.trace import is_tracing, trace

# Each program holds an arena and threads. Older ones are reopened from the disk cache.
MAX_PROGRAMS = 64
MAX_RETRACES = 4

_START = Detour((), None)
_type_of = attrgetter("dtype", "shape", "requires_grad", "device")
# Tracing changes a module for a moment, and modules may share layers.
_tracing = threading.RLock()


class Dispatcher:
    """Finds the program for a call."""

    def __init__(self, module: nn.Module, options: Options):
        self.module, self.options = module, options
        self.state = State(module)
        # A program for each path through the branches, and what the key names by its id.
        self.programs: dict[Hashable, list[tuple[Program, object]]] = {}
        self.retraces = 0

    def __call__(self, args: Sequence[Argument], kwargs: dict[str, Argument]) -> Argument:
        given, form = _flatten(args, kwargs)
        result: Argument = _START
        while type(result) is Detour:
            path, seed = result
            with _tracing:
                if not self.state.is_current():
                    self.state = State(self.module)
                tensors = [*given, *self.state.tensors]
                mode = (torch.is_grad_enabled(), torch.get_num_threads())
                key = (self.state.signature, form, mode, *map(_type_of, tensors))
                for program, _ in self.programs.get(key, ()):
                    if program.path[: len(path)] == path:
                        break
                else:
                    program = Program(
                        trace(self.module, self.state, args, kwargs, path), self.options
                    )
                    self._remember(key, program)
            result = program(tensors, seed)
        return result

    def _remember(self, key: Hashable, program: Program) -> None:
        # A call that changes Python's attributes must run again when they are next as they were.
        if State(self.module).signature != self.state.signature:
            self.retraces += 1
            if self.retraces == MAX_RETRACES:
                name = type(self.module).__name__
                message = f"{name} changes its attributes in each call, so hc traces each again"
                warnings.warn(message, stacklevel=6)
            return
        self.retraces = 0
        self.programs.setdefault(key, []).append((program, self.state.opaque))
        if sum(map(len, self.programs.values())) > MAX_PROGRAMS:
            del self.programs[next(iter(self.programs))]


def _flatten(
    args: Sequence[Argument], kwargs: dict[str, Argument]
) -> tuple[Sequence[Tensor], Hashable]:
    """The tensors among the arguments, and all else about them."""
    if not kwargs and all(isinstance(arg, Tensor) for arg in args):
        return args, len(args)
    leaves, structure = tree_flatten((args, kwargs))
    for leaf in leaves:
        if not isinstance(leaf, (Tensor, *PLAIN)):
            raise TypeError(
                "a compiled module takes tensors, numbers and strings, alone or in tuples, lists "
                f"and dicts, but got a {type(leaf).__name__}"
            )
    plain = tuple(None if isinstance(leaf, Tensor) else repr(leaf) for leaf in leaves)
    return [leaf for leaf in leaves if isinstance(leaf, Tensor)], (structure, plain)


class Compiled(nn.Module):
    """Shares the parameters, buffers, layers and mode of `original`, under the same names."""

    original: nn.Module

    def __init__(self, module: nn.Module, options: Options):
        super().__init__()
        shared = ("_parameters", "_buffers", "_non_persistent_buffers_set", "_modules")
        vars(self).update({name: vars(module)[name] for name in shared})
        vars(self).update(original=module, _dispatcher=Dispatcher(module, options))
        del vars(self)["training"]

    def forward(self, *args: Argument, **kwargs: Argument) -> Argument:
        if torch._C._len_torch_dispatch_stack() and is_tracing():
            return self.original(*args, **kwargs)
        return self._dispatcher(args, kwargs)

    def train(self, mode: bool = True) -> Self:
        self.original.train(mode)
        return self

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        self.original._apply(fn, recurse)
        return self

    def __getattr__(self, name: str) -> Argument:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.original, name)

    def __setattr__(self, name: str, value: Argument) -> None:
        setattr(self.original, name, value)

    def __reduce__(self) -> tuple[type, tuple[nn.Module, Options]]:
        return Compiled, (self.original, self._dispatcher.options)


class Frozen(nn.Module):
    """Inference on a private copy of a module."""

    def __init__(self, module: nn.Module, options: Options):
        super().__init__()
        # A tensor that autograd made, as weight_norm leaves behind, cannot be deep-copied.
        copies = {id(t): t.detach().clone() for t in State(module).tensors if not t.is_leaf}
        self._dispatcher = Dispatcher(copy.deepcopy(module, copies).eval(), options)
        self.training = False

    def forward(self, *args: Argument, **kwargs: Argument) -> Argument:
        with torch.no_grad():
            if torch._C._len_torch_dispatch_stack() and is_tracing():
                return self._dispatcher.module(*args, **kwargs)
            return self._dispatcher(args, kwargs)

    def __reduce__(self) -> tuple[type, tuple[nn.Module, Options]]:
        return Frozen, (self._dispatcher.module, self._dispatcher.options)


def compile(module: nn.Module, *, freeze: bool = False, strict: bool = False) -> nn.Module:
    """Returns a module that computes the same results and gradients with compiled code.

    It reads the live weights and mode of `module` in each call. With `freeze`, it runs inference in
    eval mode on a snapshot of the weights, which are packed once. `strict` allows only the
    schoolbook product and direct convolution.
    """
    if not isinstance(module, nn.Module):
        raise TypeError(f"hc.compile takes a torch.nn.Module, not a {type(module).__name__}")
    if isinstance(module, Compiled):
        module = module.original
    return (Frozen if freeze else Compiled)(module, Options(freeze, strict))
