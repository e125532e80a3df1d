"""Checks contenders and times them in turns, since a machine's speed drifts."""

import statistics
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from torch import Tensor

from .reference.algebra import relative_error

ROUNDS = 3
# A peer that is this much slower than the best in the first round is not timed again.
CUTOFF = 1.5
# Enough steps of training for a process to reach its peak of memory.
STEPS_ALONE = 3


@dataclass(frozen=True)
class Contender:
    name: str
    results: Mapping[str, Tensor]
    median_ms: Callable[[float], float]  # Takes the seconds to spend.
    alone: Sequence[str] = ()  # A command that does the same work in a process of its own.
    compile_seconds: float | None = None


def wait_until_idle() -> None:
    """Lets the worker threads of the engine before stop spinning."""
    interval = 0.03
    for _ in range(50):
        start = time.process_time()
        time.sleep(interval)
        if time.process_time() - start < interval / 5:
            return


def median_ms(run: Callable[[], object], seconds: float) -> float:
    run()
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 2 or time.perf_counter() < deadline:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def check(
    contenders: Iterable[Contender], want: Mapping[str, Tensor], tolerances: Mapping[str, float]
) -> dict[str, float]:
    """Returns each contender's largest error."""

    def checked_error(contender: Contender, key: str) -> float:
        error, limit = relative_error(contender.results[key], want[key]), tolerances[key]
        if not error <= limit:
            raise SystemExit(
                f"{contender.name} is off by {error:.1e} in its {key}, and the limit is {limit:.0e}"
            )
        return error

    return {c.name: max(checked_error(c, key) for key in want) for c in contenders}


def take_turns(
    contenders: Collection[Contender], seconds: float, keep: Collection[str]
) -> dict[str, list[float]]:
    """Milliseconds in each round. Those named in `keep` are not peers, and run in every round."""
    times: dict[str, list[float]] = {c.name: [] for c in contenders}
    for _ in range(ROUNDS):
        for contender in contenders:
            wait_until_idle()
            times[contender.name].append(contender.median_ms(seconds))
        best = min((t[0] for name, t in times.items() if name not in keep), default=0.0)
        contenders = [c for c in contenders if c.name in keep or times[c.name][0] <= CUTOFF * best]
    return times
