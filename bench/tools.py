"""Runs hc's command-line tools, from the folder that HC_BIN names or else from build/bin."""

import csv
import json
import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

ROOT = Path(__file__).resolve().parent.parent


def example_path(name: str) -> Path:
    return ROOT / "examples" / f"{name}.mlir"


class ToolError(Exception):
    """A tool failed. A negative `status` is the signal that killed it."""

    def __init__(self, command: Sequence[str], status: int, stderr: str):
        super().__init__(f"{shlex.join(command)} exited with {status}:\n{stderr}")
        self.status, self.stderr = status, stderr


def command_line(tool: str, *arguments: object) -> list[str]:
    folder = Path(os.environ.get("HC_BIN", ROOT / "build" / "bin"))
    return [str(folder / tool), *map(str, arguments)]


def call(tool: str, *arguments: object, stdin: str = "") -> str:
    """Returns what the tool prints."""
    command = command_line(tool, *arguments)
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, errors="replace", timeout=600
    )
    if done.returncode != 0:
        raise ToolError(command, done.returncode, done.stderr)
    return done.stdout


def translate(description: str, output: Path, *flags: object) -> Path:
    call("hc-translate", "-", *flags, "-o", output, stdin=description)
    return output


def save_array(path: Path, tensor: Tensor) -> Path:
    np.save(path, tensor.contiguous().numpy())
    return path


def load_array(path: Path) -> Tensor:
    return torch.from_numpy(np.load(path))


def repeated(flag: str, values: Sequence[object]) -> list[object]:
    return [word for value in values for word in (flag, value)]


def run(model: Path, inputs: Sequence[Path], *flags: object, results: int = 1) -> list[Tensor]:
    """Runs with NaN in all working memory, so that reading an unwritten cell shows."""
    outputs = [model.with_suffix(f".output{i}.npy") for i in range(results)]
    files = repeated("--input", inputs) + repeated("--output", outputs)
    call("hc-run", model, "--poison", *files, *flags)
    return [load_array(path) for path in outputs]


def train(model: Path, *flags: object) -> tuple[list[dict[str, float]], dict[str, Tensor]]:
    """Returns each epoch's metrics and the checkpoint. Memory is poisoned, as in `run`."""
    metrics, checkpoint = model.with_suffix(".csv"), model.with_suffix(".trained.safetensors")
    call("hc-train", model, "--poison", "--metrics", metrics, "--save", checkpoint, *flags)
    rows = csv.DictReader(metrics.read_text().splitlines())
    return [{key: float(v) for key, v in row.items() if v} for row in rows], load_file(checkpoint)


def median_ms(tool: str, model: Path, *flags: object, seconds: float) -> float:
    printed = call(tool, model, "--benchmark", "--benchmark-seconds", seconds, *flags)
    return float(json.loads(printed.splitlines()[-1])["median_ms"])
