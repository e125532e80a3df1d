"""Runs hc-pairnet on arrays."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .. import tools
from .paper import Array


def paper_flags(partition: Sequence[int], alpha: Sequence[float]) -> list[str]:
    return ["--partition", ",".join(map(str, partition)), "--alpha", ",".join(map(str, alpha))]


def timed(*arguments: object) -> float:
    """Returns the milliseconds that the tool reports, which leave out files and compiling."""
    command = tools.command_line("hc-pairnet", *arguments)
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    if done.returncode != 0:
        raise tools.ToolError(command, done.returncode, done.stderr)
    return float(re.findall(r"in ([\d.]+) ms", done.stdout + done.stderr)[-1])


def fit(folder: Path, x: Array, y: Array, *flags: object) -> float:
    table, values = folder.with_suffix(".train.npy"), np.column_stack([x, y])
    np.save(table, values)
    targets = tools.repeated("--target", range(x.shape[1], values.shape[1]))
    return timed("fit", table, *targets, *flags, "-o", folder)


def predict(folder: Path, x: Array, *flags: object) -> tuple[Array, float]:
    table, output = folder.with_suffix(".x.npy"), folder.with_suffix(".y.npy")
    np.save(table, x)
    milliseconds = timed("predict", folder, table, *flags, "-o", output)
    return np.load(output), milliseconds
