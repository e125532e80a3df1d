"""Finds the user's line and layer on the stack."""

import inspect
import re
from collections.abc import Mapping
from pathlib import Path

import torch

from ..graph import Location

_LIBRARIES = tuple(
    f"{folder}/" for folder in (Path(torch.__file__).parent, Path(__file__).parents[1])
)


def locate(layers: Mapping[int, str]) -> Location:
    """`layers` names modules by their ids."""
    frame, layer = inspect.currentframe(), ""
    while frame:
        code = frame.f_code
        if code.co_name == "_call_impl":
            layer = layer or layers.get(id(frame.f_locals["self"]), "")
        elif code.co_name == "run_node" and isinstance(
            node := frame.f_locals.get("n"), torch.fx.Node
        ):
            if lines := re.findall(r'File "(.*)", line (\d+)', node.stack_trace or ""):
                file, line = next((at for at in lines[::-1] if _is_users(at[0])), lines[-1])
                return Location(file, int(line), layer)
        elif _is_users(code.co_filename):
            return Location(code.co_filename, frame.f_lineno, layer)
        frame = frame.f_back
    return Location("<unknown>", 0, layer)


def _is_users(file: str) -> bool:
    return not file.startswith(_LIBRARIES)
