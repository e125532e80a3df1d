"""Plots hc's speed over the best peer, from the JSON of a benchmark run."""

import argparse
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from . import report, results
from .reference.algebra import ALGEBRAS
from .workloads import LAYERS


def plot(title: str, rows: Sequence[results.Row], output: Path) -> None:
    groups: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if ratio := report.speedup(row, row.best_peer()):
            detail = "geometric mean" if row.workload == LAYERS else f"batch {row.batch}"
            groups[f"{row.workload}\n{detail}"][row.algebra].append(ratio)
    if not groups:
        raise SystemExit("nothing to plot: no case has both hc and a peer")

    figure = Figure(figsize=(max(5, 1.3 * len(groups)), 3.6), layout="constrained")
    axes = figure.subplots()
    width = 0.85 / len(ALGEBRAS)
    for index, algebra in enumerate(ALGEBRAS):
        offset = (index - (len(ALGEBRAS) - 1) / 2) * width
        heights = {
            place + offset: statistics.geometric_mean(ratios[algebra])
            for place, ratios in enumerate(groups.values())
            if algebra in ratios
        }
        if heights:
            bars = axes.bar(
                list(heights), list(heights.values()), width, label=algebra, color=f"C{index}"
            )
            axes.bar_label(bars, fmt="%.1f", fontsize=8)
    axes.axhline(1, color="black", linewidth=0.8, linestyle="--")
    axes.set_xticks(range(len(groups)), list(groups), fontsize=9)
    axes.set_ylabel("speed over the best peer")
    axes.set_title(title, fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(ALGEBRAS), frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hc"}):
        figure.savefig(output, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.plot", description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("output", type=Path, help="an .svg or .png file")
    args = parser.parse_args()
    plot(*results.load(args.json), args.output)


if __name__ == "__main__":
    main()
