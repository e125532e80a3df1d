"""Finds the command-line tools, which a wheel keeps inside the package."""

import os
import sys
from pathlib import Path

from . import _native

FOLDER = Path(_native.__file__).parent


def main() -> None:
    """The script that pip installs under each tool's name."""
    os.execv(FOLDER / Path(sys.argv[0]).name, sys.argv)
