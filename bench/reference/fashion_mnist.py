"""Reads Fashion-MNIST from Debian's dataset-fashion-mnist. `subset` is "train" or "t10k"."""

import gzip
from pathlib import Path

import torch
from torch import Tensor

FOLDER = Path("/usr/share/datasets/fashion-mnist")


def files(subset: str) -> tuple[Path, Path]:
    return FOLDER / f"{subset}-images-idx3-ubyte.gz", FOLDER / f"{subset}-labels-idx1-ubyte.gz"


def load(subset: str) -> tuple[Tensor, Tensor]:
    """Images (N, 1, 28, 28) with pixels from 0 to 255, and their labels."""

    def read(path: Path, header: int) -> Tensor:
        data = bytearray(gzip.decompress(path.read_bytes()))
        return torch.frombuffer(data, dtype=torch.uint8, offset=header)

    images, labels = files(subset)
    return read(images, 16).reshape(-1, 1, 28, 28).float(), read(labels, 8).long()
