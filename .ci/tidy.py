"""Runs clang-tidy on every source file of a finished Ninja build, skipping known clean ones.

A file is known by its flags and by the contents of the project's files that it includes, and not
by the checkout's folder, so a fresh clone benefits from the runs before it.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-22"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def included_files(build: Path) -> dict[str, list[Path]]:
    """For each object file, the project's own and generated files that went into it."""
    result = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").strip().split("\n\n"):
        heading, *lines = record.splitlines()
        paths = {
            os.path.normpath(f"{build}/{p}" if p[0] != "/" else p) for p in map(str.strip, lines)
        }
        ours = (p for p in paths if p.startswith((f"{ROOT}/", f"{build}/")))
        # A precompiled header holds its own folder's name, and only system headers.
        result[heading.partition(": #deps")[0]] = sorted(Path(p) for p in ours if p[-4:] != ".pch")
    return result


@cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fingerprint(facts: list[str], files: list[Path]) -> str:
    text = "\n".join([*facts, *(f"{path} {digest(path)}" for path in files)])
    return hashlib.sha256(text.replace(str(ROOT), "").encode()).hexdigest()


def unchecked_sources(build: Path, stamps: Path) -> list[tuple[Path, Path]]:
    """Each source that is not known to be clean, and the stamp that would say that it is."""
    version, includes = output_of(TIDY, "--version"), included_files(build)
    result = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source, words = Path(entry["file"]), shlex.split(entry["command"])
        if source.is_relative_to(build) or not source.is_relative_to(ROOT):
            continue
        configs = [c for folder in source.parents if (c := folder / ".clang-tidy").exists()]
        files = [source, *configs, *includes[words[words.index("-o") + 1]]]
        stamp = stamps / fingerprint([version, *words], files)
        if not stamp.exists():
            result.append((source, stamp))
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda text: Path(text).resolve())
    parser.add_argument("stamps", type=Path, help="the folder that remembers clean files")
    args = parser.parse_args()
    args.stamps.mkdir(parents=True, exist_ok=True)

    def is_clean(job: tuple[Path, Path]) -> bool:
        source, stamp = job
        command = [TIDY, "--quiet", "-p", args.build, source]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode == 0:
            stamp.touch()
        else:
            print(f"{source}:\n{done.stdout}{done.stderr}", flush=True)
        return done.returncode == 0

    jobs = unchecked_sources(args.build, args.stamps)
    print(f"clang-tidy: {len(jobs)} files to check", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        if failures := list(pool.map(is_clean, jobs)).count(False):
            sys.exit(f"clang-tidy: findings in {failures} files")


if __name__ == "__main__":
    main()
