"""Measures the peak resident memory of a command. As a script, it runs one and prints that."""

import resource
import subprocess
import sys
from collections.abc import Sequence


def peak_mb(command: Sequence[str]) -> float:
    """Linux starts a child's peak at its parent's, so a small process has to be the parent."""
    launcher = [sys.executable, "-I", "-S", __file__, *command]
    return float(subprocess.run(launcher, check=True, stdout=subprocess.PIPE).stdout)


if __name__ == "__main__":
    subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
