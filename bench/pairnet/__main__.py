"""Measures PairNets. The `tables` part needs the hc package and scikit-learn."""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from ..timing import median_ms
from . import command
from .deep import DeepNetwork
from .paper import (
    ALPHA,
    FUNCTIONS,
    TABLE_1,
    TEST,
    TRAIN,
    Array,
    NumpyPairNet,
    evaluate,
    full_features,
    reduced_features,
)


def errors(name: str, predict: Callable[[Array], Array]) -> str:
    train, test = (np.mean((predict(x) - evaluate(name, x)) ** 2) for x in (TRAIN, TEST))
    return f"{train:#.4g} / {test:#.4g}"


def fitted_errors(name: str, folder: Path) -> str:
    return errors(name, lambda x: command.predict(folder, x)[0][:, 0])


def partitions(folder: Path) -> None:
    for intervals in (2, 4, 5, 6):
        flags = command.paper_flags([intervals] * 3, ALPHA)
        for name in FUNCTIONS:
            command.fit(folder, TRAIN, evaluate(name, TRAIN), *flags)
            print(f"{flags[1]} {name}: train / test {fitted_errors(name, folder)}")


def selection(folder: Path) -> None:
    for name in FUNCTIONS:
        ms = command.fit(folder, TRAIN, evaluate(name, TRAIN))
        found = fitted_errors(name, folder)
        print(f"{name}: {ms:.0f} ms, train / test {found}; the paper's test {TABLE_1[name]}")


def deep(folder: Path, names: list[str], seeds: int) -> None:
    folder.mkdir(exist_ok=True)
    for name in names:
        network = DeepNetwork(folder, TRAIN, evaluate(name, TRAIN), seeds=seeds, epochs=500)
        print(f"{name}: {network.seconds:.1f} s, train / test {errors(name, network.predict)}")


def speed(folder: Path) -> None:
    partition, random = (6, 6, 6), np.random.default_rng(0)
    flags = command.paper_flags(partition, ALPHA)
    for rows in (len(TRAIN), 10**5, 10**6, 10**7):
        x = TRAIN if rows == len(TRAIN) else random.uniform(1, 20, (rows, 3))
        y = evaluate("f1", x)
        runs = 3 if rows >= 10**6 else 15
        ours = statistics.median(command.fit(folder, x, y, *flags) for _ in range(runs))
        theirs = min(
            median_ms(partial(NumpyPairNet, x, y, partition, ALPHA, features), seconds=0.2)
            for features in (full_features, reduced_features)
        )
        print(f"fit {rows:>8} rows: {ours:8.2f} ms, NumPy {theirs:8.1f} ms, {theirs / ours:.1f}x")
    for label, options in (("6,6,6", flags), ("selected", [])):
        command.fit(folder, TRAIN, evaluate("f1", TRAIN), *options)
        ms = statistics.median(command.predict(folder, x)[1] for _ in range(3))
        print(f"predict, {label}: {len(x) / ms / 1e3:.1f} million rows a second")


def tables(_: Path) -> None:
    from .tables import run

    run()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.pairnet", description=__doc__)
    parser.add_argument("part", choices=("partitions", "selection", "deep", "tables", "speed"))
    parser.add_argument("--function", action="append", choices=FUNCTIONS, help="for `deep`")
    parser.add_argument("--seeds", type=int, default=5, help="the networks that `deep` trains")
    options = parser.parse_args()
    parts: dict[str, Callable[[Path], None]] = {
        "partitions": partitions,
        "selection": selection,
        "deep": partial(deep, names=options.function or list(FUNCTIONS), seeds=options.seeds),
        "tables": tables,
        "speed": speed,
    }
    with tempfile.TemporaryDirectory() as scratch:
        parts[options.part](Path(scratch) / "model")


if __name__ == "__main__":
    main()
