"""A cheap test of whether containers still hold the same objects."""

from collections.abc import Iterable

from .._native import Snapshot


class Contents(Snapshot):
    """Those of a dictionary are its values."""

    def __init__(self, containers: list[Iterable[object]]):
        super().__init__(containers)
        # A snapshot has only their addresses.
        self._containers = containers
        self.items = [x for c in containers for x in (c.values() if isinstance(c, dict) else c)]
