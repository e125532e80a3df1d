"""What a traced call may have read outside its module, and a cheap test of whether that changed.

The bytecode that ran names the globals and the attributes that it can read. Following only those
names reaches `config.temperature` or a closure's variable, and not the rest of the program.
The user's helpers count even if they call no op, but those of an installed package do not.
"""

import dis
import functools
import inspect
import random
from collections.abc import Callable, Iterable, Mapping
from operator import call
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from torch import Tensor, nn

from .contents import Contents
from .locations import is_users
from .state import PLAIN, State, type_of

# Comparing more than this in each call would cost more than many models.
MAX_ITEMS = 1 << 16

_MISSING = object()
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_MUTATORS = {"append", "extend", "insert", "pop", "popleft", "setdefault", "update", "__setitem__"}


def python_randomness() -> object:
    """Changes when Python's or NumPy's global generator draws a number."""
    state: Any = np.random.get_state(legacy=False)["state"]
    return random.getstate(), [np.asarray(part).tobytes() for part in state.values()]


class Surroundings:
    def __init__(self, module: nn.Module, state: State, code: Mapping[CodeType, dict[str, Any]]):
        """`code` has the user's functions that ran, each with its globals."""
        self.is_random = False
        self.tests: list[Callable[[], bool]] = []
        self._seen: dict[object, object] = {id(layer): layer for layer in module.modules()}
        self._objects: list[object] = []
        self._loaded: set[str] = set()
        self._stored: set[str] = set()
        self._watched: set[str] = set()
        self._seen |= {("ran", id(function)): function for function in code}
        for function, scope in code.items():
            self._read_code(function, scope)
        self._follow_all([*map(type, module.modules()), *state.opaque])
        while fresh := [
            (item, name)
            for item in self._objects
            for name in self._loaded
            if self._is_new((id(item), name), item)
        ]:
            for item, name in fresh:
                self._read_attribute(item, name)
        # If so, only a second call shows whether each call changes them.
        self.may_be_written = bool(self._watched & (self._stored | self._loaded & _MUTATORS))
        del self._seen, self._objects

    def are_current(self) -> bool:
        return all(map(call, self.tests))

    def _is_new(self, key: object, item: object) -> bool:
        is_new = key not in self._seen
        self._seen[key] = item
        return is_new

    def _has_run(self, code: CodeType) -> bool:
        return ("ran", id(code)) in self._seen

    def _read_code(self, code: CodeType, scope: dict[str, Any]) -> None:
        if not is_users(code.co_filename) or not self._is_new(id(code), code):
            return
        for step in dis.get_instructions(code):
            name = step.argval
            if step.opname == "LOAD_GLOBAL" and name in scope:
                # A package's own tables are caches, which grow with each new shape.
                is_cache = isinstance(scope[name], dict) and not _is_own(code.co_filename)
                if not is_cache and self._is_new((id(scope), name), scope):
                    self._watch(name, functools.partial(scope.get, name, _MISSING))
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_CONST"):
                if isinstance(name, CodeType):
                    self._read_code(name, scope)
                elif isinstance(name, str) and name.isidentifier():
                    self._loaded.add(name)
            elif step.opname in ("STORE_GLOBAL", "STORE_ATTR", "STORE_DEREF"):
                self._stored.add(name)
            elif step.opname == "STORE_SUBSCR":
                self._stored.add("__setitem__")

    def _read_attribute(self, item: object, name: str) -> None:
        if name.startswith("__"):
            return
        found = inspect.getattr_static(item, name, _MISSING)
        if hasattr(type(found), "__get__") and not inspect.ismemberdescriptor(found):
            self._follow(found)
        elif found is not _MISSING or (
            hasattr(type(item), "__getattr__") and isinstance(_attribute(item, name), PLAIN)
        ):
            self._watch(name, functools.partial(_attribute, item, name))

    def _watch(self, name: str, get: Callable[[], object]) -> None:
        value = get()
        if isinstance(value, PLAIN):
            self.tests.append(lambda: (now := get()) is value or _is_equal(now, value))
        elif not isinstance(value, ModuleType | type):
            self.tests.append(lambda: get() is value)
        self._watched.add(name)
        self._follow(value)

    def _follow_all(self, items: Iterable[object]) -> None:
        for item in items:
            self._follow(item)

    def _follow(self, item: object) -> None:
        if isinstance(item, PLAIN) or item is _MISSING or not self._is_new(id(item), item):
            return
        match item:
            case FunctionType():
                self._read_function(item)
            case MethodType():
                self._follow_all([item.__func__, item.__self__])
            case staticmethod() | classmethod():
                self._follow(item.__func__)
            case property():
                self._follow(item.fget)
            case functools.partial():
                self._follow_all([item.func, *item.args, *item.keywords.values()])
            case Tensor():
                self._keep(functools.partial(type_of, item))
            case np.ndarray():
                self._keep(item.tobytes if item.size <= MAX_ITEMS else item.__len__)
            case dict() | list() | set() | tuple() if len(item) > MAX_ITEMS:
                self._keep(item.__len__)
            case dict() | list() | set() | tuple():
                self._read_container(item)
            case nn.Module():
                state = State(item)
                self.tests.append(state.is_current)
                self._follow_all([type(item), *state.opaque, *state.tensors])
            case ModuleType():
                if _is_own(vars(item).get("__file__") or ""):
                    self._objects.append(item)
            case _:
                self.is_random |= isinstance(item, _GENERATORS)
                self._objects.append(item)

    def _read_function(self, function: FunctionType) -> None:
        code = function.__code__
        self._follow(vars(function).get("__wrapped__"))
        if _is_own(code.co_filename) or (is_users(code.co_filename) and self._has_run(code)):
            self._read_code(code, function.__globals__)
            for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
                self._watch(name, functools.partial(_attribute, cell, "cell_contents"))

    def _read_container(self, container: Iterable[object]) -> None:
        contents = Contents([container])
        if not isinstance(container, tuple):
            self.tests.append(contents.is_current)
            self._watched |= _MUTATORS
        self._follow_all(contents.items)

    def _keep(self, summary: Callable[[], object]) -> None:
        before = summary()
        self.tests.append(lambda: summary() == before)


def _is_own(file: str) -> bool:
    return is_users(file) and "-packages/" not in file


def _attribute(item: object, name: str) -> object:
    try:
        return getattr(item, name)
    except Exception:  # The user's __getattr__ may raise anything.
        return _MISSING


def _is_equal(first: object, second: object) -> bool:
    return type(first) is type(second) and repr(first) == repr(second)
