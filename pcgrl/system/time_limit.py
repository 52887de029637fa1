"""When a job must stop: after some seconds, or as soon as it is interrupted."""

import math
import time

from pcgrl.kernels.compiler import seconds_compiling


class TimeLimit:
    """A limit of `seconds`, which run from `start`. Compiling kernels does not count."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds, self._deadline, self._interrupted_at = seconds, math.inf, math.inf

    def start(self) -> None:
        """Starts the clock, or starts it again."""
        self._deadline = time.monotonic() - seconds_compiling() + self.seconds

    def interrupt(self) -> None:
        """Makes the limit pass now. It is safe in a signal handler, and on another thread."""
        self._interrupted_at = min(self._interrupted_at, time.monotonic())

    @property
    def interrupted(self) -> bool:
        """Whether `interrupt` has been called."""
        return self._interrupted_at < math.inf

    def has_passed(self, by: float = 0.0) -> bool:
        """Returns whether the limit passed at least `by` seconds ago."""
        deadline = self._deadline + seconds_compiling()
        return time.monotonic() >= min(deadline, self._interrupted_at) + by
