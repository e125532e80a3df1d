"""Records each result as it comes, so that a session that is cut short loses nothing."""

import json
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path


def cell(key: str, value: object) -> str:
    return f"{key} {value:.3g}" if isinstance(value, float) else f"{key} {value}"


class SkippedError(Exception):
    """A step cannot be taken on this machine."""


class Journal:
    def __init__(self, path: Path, seconds: float):
        self.path, self.start, self.seconds = path, time.monotonic(), seconds
        self.outcomes: Counter[str] = Counter()
        self.lock = threading.Lock()
        path.write_text("")

    def elapsed(self) -> float:
        return time.monotonic() - self.start

    def attempt(self, stage: str, name: object, step: Callable[[], Mapping[str, object]]) -> bool:
        """Returns whether the step passed. Its failure does not stop the session."""
        try:
            if self.elapsed() > self.seconds:
                raise SkippedError("no time is left")
            outcome, facts = "passed", step()
        except SkippedError as error:
            outcome, facts = "skipped", {"because": str(error)}
        except Exception:
            outcome, facts = "failed", {"with": traceback.format_exc()}
        row = {"stage": stage, "name": str(name), "outcome": outcome, **facts}
        with self.lock, self.path.open("a") as file:
            self.outcomes[outcome] += 1
            print(json.dumps(row), file=file)
            cells = ", ".join(cell(*fact) for fact in facts.items())
            print(f"{self.elapsed():4.0f} s {stage:<9} {name!s:<46} {outcome:<7} {cells}")
        return outcome == "passed"
