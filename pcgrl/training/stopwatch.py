"""Where a run's time goes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

PARTS = ("env", "inference", "update", "evaluation")


class Stopwatch:
    """Adds up the seconds that a run spends in each of PARTS."""

    def __init__(self, counts_cpu: bool = False) -> None:
        self._seconds = dict.fromkeys(PARTS, 0.0)
        self._now = time.process_time if counts_cpu else time.perf_counter

    @contextmanager
    def timing(self, part: str) -> Iterator[None]:
        """Counts the block towards `part`."""
        started = self._now()
        yield
        self._seconds[part] += self._now() - started

    def shares(self, elapsed: float) -> dict[str, float]:
        """Returns each part's share of `elapsed` seconds. "bookkeeping" is what no part took."""
        shares = {part: seconds / elapsed for part, seconds in self._seconds.items()}
        return shares | {"bookkeeping": max(0.0, 1 - sum(shares.values()))}
