"""hc.compile: a module that traces and compiles each new kind of call."""

import copy
import inspect
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Self, TypeAlias

import torch
from torch import Tensor, get_default_dtype, get_num_threads, is_grad_enabled, nn
from torch._C import _are_functorch_transforms_active as _is_transforming
from torch._C import _len_torch_dispatch_stack as _count_modes
from torch._C import _TorchDispatchModeKey
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling
from torch.utils._pytree import tree_flatten

from .errors import UnsupportedError
from .kernels import Run
from .program import Detour, Options, Program
from .rules.table import Argument
from .tracing.locations import is_users
from .tracing.recorder import active_recorder
from .tracing.state import PLAIN, State, type_of
from .tracing.surroundings import Surroundings
from .tracing.trace import CONTAINERS, lock, trace

# Each program holds an arena. Older ones are reopened from the disk cache.
MAX_PROGRAMS = 64
MAX_RETRACES = 4

_START = Detour((), None)
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
Test: TypeAlias = Callable[..., bool]
# The number of arguments, the mode, the state's tensors, a test of all tensors, other tests, and
# what to run if all hold.
Shortcut: TypeAlias = tuple[int, Hashable, tuple[Tensor, ...], Test, Sequence[Test], Run]


class Dispatcher:
    """Finds the program for a call."""

    def __init__(self, module: nn.Module, options: Options):
        self.module, self.options = module, options
        self.state = State(module)
        # A program for each path through the branches, and what the key names by its id.
        self.programs: dict[Hashable, list[tuple[Program, object]]] = {}
        self.surroundings: Surroundings | None = None  # As the last traced call left them.
        self.retraces = 0
        # A program that serves twice in a row is tried first, with no key.
        self.previous: Program | None = None
        self.last: Shortcut | None = None

    def call(self, args: tuple[Argument, ...], kwargs: dict[str, Argument]) -> Argument:
        if is_dynamo_compiling() or (_count_modes() and _has_tracing_mode()):
            return self.module(*args, **kwargs)  # A tracer must see the ops to make a graph.
        mode = (
            is_grad_enabled(),
            get_num_threads(),
            get_default_dtype(),
            forward_ad._current_level,
        )
        result: Argument = _START
        if self.last and not kwargs:
            count, last_mode, held, fit, tests, run = self.last
            if count == len(args) and mode == last_mode and fit(*(tensors := args + held)):
                for test in tests:
                    if not test():
                        break
                else:
                    if type(result := run(*tensors)) is not Detour:
                        return result
        if _is_transforming() or forward_ad._current_level >= 0:
            raise UnsupportedError("hc has no forward derivatives and no torch.func transforms")
        given, form = _flatten(args, kwargs)
        while type(result) is Detour:
            path, seed = result
            with lock:
                if not self.state.is_current():
                    self.state = State(self.module)
                tensors = (*given, *self.state.tensors)
                key = (self.state.signature, form, mode, *map(type_of, tensors))
                for program, _ in self.programs.get(key, ()):
                    if program.path[: len(path)] == path and program.surroundings.are_current():
                        if given is args and program is self.previous and tensors:
                            tests = (self.state.is_current, *program.surroundings.tests)
                            fit, run = _guard(tensors), program.specialized(tensors)
                            self.last = len(args), mode, tensors[len(args) :], fit, tests, run
                        self.previous = program
                        break
                else:
                    program = Program(
                        trace(self.module, self.state, args, kwargs, path), self.options
                    )
                    self._remember(key, program)
            result = program(tensors, seed)
        return result

    def _remember(self, key: Hashable, program: Program) -> None:
        if effect := self._effect_in_python(program.surroundings):
            self.retraces += 1
            if self.retraces == MAX_RETRACES:
                message = f"{type(self.module).__name__} {effect}, so hc traces each again"
                callers = [is_users(frame.filename) for frame in inspect.stack(0)]
                warnings.warn(message, stacklevel=1 + [*callers, True].index(True))
            return
        self.retraces = 0
        self.programs.setdefault(key, []).append((program, self.state.opaque))
        if sum(map(len, self.programs.values())) > MAX_PROGRAMS:
            del self.programs[next(iter(self.programs))]

    def _effect_in_python(self, surroundings: Surroundings) -> str | None:
        """A call that has one must run again when all is next as it was."""
        before, self.surroundings = self.surroundings, surroundings
        if surroundings.is_random:
            return "draws Python's random numbers in each call"
        if State(self.module).signature != self.state.signature:
            return "changes its attributes in each call"
        if surroundings.may_be_written and not (before and before.are_current()):
            return "changes variables outside itself in each call"
        return None


def _guard(tensors: Sequence[Tensor]) -> Test:
    """Dynamo's test, in C++, that tensors have the classes, types, devices and layouts of these.

    It adds the thread's dispatch keys to the tensors', so it also fails under torch.func.
    """
    guards = torch._C._dynamo.guards.TensorGuards
    return guards(*tensors, dynamic_dims_sizes=None, dynamic_dims_strides=None).check


def _has_tracing_mode() -> bool:
    keys = (_TorchDispatchModeKey.FAKE, _TorchDispatchModeKey.PROXY)
    return bool(active_recorder()) or any(map(torch._C._get_dispatch_mode, keys))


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
                "a compiled module takes tensors, numbers and strings, but got a "
                f"{type(leaf).__name__}. {CONTAINERS}"
            )
    plain = tuple(None if isinstance(leaf, Tensor) else repr(leaf) for leaf in leaves)
    return [leaf for leaf in leaves if isinstance(leaf, Tensor)], (structure, plain)


class Compiled(nn.Module):
    """Shares the parameters, buffers, layers and mode of `original`, under the same names."""

    original: nn.Module

    def __init__(self, module: nn.Module, options: Options):
        super().__init__()
        shared = (
            *("_parameters", "_buffers", "_non_persistent_buffers_set", "_modules"),
            *(
                name
                for name in vars(nn.Module())
                if name.endswith("hooks") and "state_dict" in name
            ),
        )
        vars(self).update({name: vars(module)[name] for name in shared})
        vars(self).update(original=module, _dispatcher=Dispatcher(module, options))
        del vars(self)["training"]
        scopes = [(vars(self), ""), (vars(nn.modules.module), "_global")]
        vars(self)["_hc_hooks"] = [
            scope[prefix + name] for scope, prefix in scopes for name in _HOOKS
        ]

    def __call__(self, *args: Argument, **kwargs: Argument) -> Argument:
        """With no hooks to run, nn.Module's own would only add a quarter to a small call."""
        if any(self._hc_hooks):
            return super().__call__(*args, **kwargs)
        return self._dispatcher.call(args, kwargs)

    def forward(self, *args: Argument, **kwargs: Argument) -> Argument:
        return self._dispatcher.call(args, kwargs)

    def train(self, mode: bool = True) -> Self:
        self.original.train(mode)
        return self

    def apply(self, fn: Callable[[nn.Module], None]) -> Self:
        self.original.apply(fn)
        return self

    def state_dict(self, *args: Argument, **kwargs: Argument) -> Argument:
        return self.original.state_dict(*args, **kwargs)

    def load_state_dict(self, *args: Argument, **kwargs: Argument) -> Argument:
        return self.original.load_state_dict(*args, **kwargs)

    def _load_from_state_dict(self, *args: Argument) -> None:
        self.original._load_from_state_dict(*args)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        self.original._apply(fn, recurse)
        return self

    def __getattr__(self, name: str) -> Argument:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.original, name)

    def __setattr__(self, name: str, value: Argument) -> None:
        if name == "_is_full_backward_hook":  # It goes with the hooks, which are not shared.
            vars(self)[name] = value
        else:
            setattr(self.original, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self.original, name)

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
        if not is_grad_enabled():
            return self._dispatcher.call(args, kwargs)
        with torch.no_grad():
            return self._dispatcher.call(args, kwargs)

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
