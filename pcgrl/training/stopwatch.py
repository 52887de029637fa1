"""Where a run's time goes."""

import time
from collections.abc import Callable
from typing import Any

from pcgrl.training.clock import RunClock

PARTS = ("env", "inference", "update", "evaluation")


class Stopwatch:
    """Adds up the seconds that a run spends in each of PARTS."""

    def __init__(self, clock: RunClock) -> None:
        self._clock, self._first = clock, clock.seconds_before
        self.seconds = dict.fromkeys(PARTS, 0.0)

    def watch(self, part: str, owner: object, method: str) -> None:
        """Counts the calls of a method of one object towards `part`."""
        call: Callable[..., Any] = getattr(owner, method)

        def timed(*args: Any, **kwargs: Any) -> Any:
            started = time.perf_counter()
            result = call(*args, **kwargs)
            self.seconds[part] += time.perf_counter() - started
            return result

        setattr(owner, method, timed)

    def shares(self) -> dict[str, float]:
        """Returns each part's share of the time. "bookkeeping" is all that no part took."""
        elapsed = self._clock.elapsed - self._first
        shares = {part: seconds / elapsed for part, seconds in self.seconds.items()}
        return shares | {"bookkeeping": max(0.0, 1 - sum(shares.values()))}
