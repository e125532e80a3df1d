"""Prints measurements as tables, a line at a time."""

import statistics
from collections.abc import Sequence

from .results import Row
from .variants import HC
from .workloads import LAYERS

REWRITES = ("unfolded", "schoolbook", "grouped", "karatsuba", "diagonal", HC)


def line(workload: str, label: str, algebra: str, batch: object, cells: str) -> str:
    return f"{label:<{38 if workload == LAYERS else 13}} {algebra:<8}{batch!s:>5}{cells}".rstrip()


def time_cell(row: Row, name: str | None) -> str:
    return f"{row.ms(name):11.3f}" if name in row.rounds_ms else f"{'-':>11}"


def speedup(row: Row, peer: str | None) -> float | None:
    return row.ms(peer) / row.ms(HC) if peer and HC in row.rounds_ms else None


def heading(workload: str, *, rewrites: bool) -> str:
    cells = f"{'hc ms':>11}{'peer ms':>11}{'ratio':>8}{'eager ms':>11}{'ratio':>8}  best peer"
    if rewrites:
        cells = "".join(f"{name:>11}" for name in REWRITES) + "  (ms)"
    return line(workload, "workload", "algebra", "batch", cells)


def measurements(row: Row, *, rewrites: bool) -> str:
    """`eager` is the fastest form in PyTorch eager, and a ratio is how much faster hc is."""
    if rewrites:
        cells = "".join(time_cell(row, name) for name in REWRITES)
    else:
        cells = time_cell(row, HC)
        for peer in (row.best_peer(), row.best_peer("eager")):
            ratio = speedup(row, peer)
            cells += time_cell(row, peer) + (f"{ratio:7.2f}x" if ratio else f"{'-':>8}")
        cells += f"  {row.best_peer() or '-'}"
    return line(row.workload, row.label, row.algebra, row.batch, cells)


def contenders(row: Row) -> str:
    return "\n".join(
        f"    {name:<26}{time_cell(row, name)} ms, error {row.errors[name]:.1e}"
        + (", first round only" if len(row.rounds_ms[name]) == 1 else "")
        for name in sorted(row.rounds_ms, key=row.ms)
    )


def costs(row: Row) -> str:
    peaks = ", ".join(f"{name} {mb:.0f}" for name, mb in row.peak_mb.items())
    compiling = f"; hc compiles in {row.compile_seconds:.1f} s" if row.compile_seconds else ""
    return f"    peak MB: {peaks}{compiling}"


def layer_summary(rows: Sequence[Row]) -> str | None:
    ratios = [r for row in rows if row.workload == LAYERS and (r := speedup(row, row.best_peer()))]
    if not ratios:
        return None
    mean = statistics.geometric_mean(ratios)
    return f"{len(ratios)} layers: geometric mean {mean:.2f}x, minimum {min(ratios):.2f}x"
