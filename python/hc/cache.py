"""Runs hc-translate, and keeps what it compiles in a folder that is private to the user."""

import functools
import hashlib
import os
import signal
import stat
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from . import tools
from .errors import CompileError, Error


def folder() -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = Path(os.environ.get("HC_CACHE") or shared / "hc") / "models"
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Error(f"cannot create the cache: {error}. Set HC_CACHE to another folder") from error
    status = path.stat()
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise Error(
            f"{path} holds native code, but other users can write to it. "
            "Remove it, or set HC_CACHE to another folder"
        )
    return path


@functools.cache
def _processor() -> list[str]:
    lines = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
    return [line for line in lines if line.startswith(("model", "flags", "Features", "CPU part"))]


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def translate(description: str, flags: Sequence[str]) -> Path:
    """The compiled model. An entry that does not match its checksum is compiled again."""
    tool = Path(os.environ.get("HC_BIN") or tools.FOLDER) / "hc-translate"
    status = tool.stat()
    key = repr((description, flags, status.st_size, status.st_mtime_ns, _processor())).encode()
    model = folder() / f"{_digest(key).decode()}.so"
    checksum = model.with_suffix(".sha256")
    with suppress(FileNotFoundError):
        if checksum.read_bytes() == _digest(key + model.read_bytes()):
            return model

    done = subprocess.run(
        [tool, "-", *flags, "-o", model],
        input=description,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        umask=0o077,
    )
    if done.returncode < 0:
        raise CompileError(f"hc-translate: {signal.strsignal(-done.returncode)}\n{done.stderr}")
    if done.returncode:
        raise CompileError(done.stderr.strip())
    checksum.touch(0o600)
    checksum.write_bytes(_digest(key + model.read_bytes()))
    return model
