from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

class Options:
    def __init__(
        self,
        partition: Sequence[int],
        alpha: Sequence[float],
        candidates: int,
        effort: float,
        seed: int,
        threads: int,
        /,
    ) -> None: ...

class Schema:
    def __init__(
        self, inputs: Sequence[str], targets: Sequence[str], classes: Sequence[str], /
    ) -> None: ...

def fit_regressor(
    x: NDArray[np.float64],
    y: NDArray[np.float64],
    options: Options,
    schema: Schema,
    folder: Path,
    /,
) -> None: ...
def fit_classifier(
    x: NDArray[np.float64], y: NDArray[np.intc], options: Options, schema: Schema, folder: Path, /
) -> None: ...
def choose_batch(inputs: int, outputs: int, /) -> int: ...
