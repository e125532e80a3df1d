"""The measurements of one case, and the JSON file that holds those of a run."""

import json
import os
import platform
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Row:
    workload: str
    label: str
    algebra: str
    batch: int
    rounds_ms: dict[str, list[float]]
    errors: dict[str, float]
    compile_seconds: float | None = None  # hc's.
    peak_mb: dict[str, float] = field(default_factory=dict)

    def ms(self, name: str) -> float:
        return statistics.median(self.rounds_ms[name])

    def best_peer(self, engine: str = "") -> str | None:
        """The fastest peer, if any ran, in the engine whose name starts with `engine`."""
        return min((n for n in self.rounds_ms if f"/{engine}" in n), key=self.ms, default=None)


def machine(threads: int) -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in cpuinfo if line.startswith("model name"))
    return f"{next(names, platform.machine())}, {threads} of {os.cpu_count()} cores, float32"


def save(path: Path, title: str, rows: Sequence[Row]) -> None:
    path.write_text(json.dumps({"machine": title, "rows": [asdict(r) for r in rows]}, indent=1))


def load(path: Path) -> tuple[str, list[Row]]:
    document = json.loads(path.read_text())
    return document["machine"], [Row(**row) for row in document["rows"]]
