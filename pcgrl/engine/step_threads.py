"""Threads that share the rows of a step. Kernels release the GIL, so plain threads serve."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise

MAX_THREADS = 256
_LEAST_ROWS = 256  # for a thread: fewer take less time than waking it


class StepThreads:
    """A pool of `threads` threads, of which the caller's is one."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._helpers = ThreadPoolExecutor(threads - 1, "pcgrl-engine")

    def share(self, rows: int, work: Callable[[int, int], None]) -> None:
        """Calls `work(start, end)` on parts of `range(rows)`, and waits for them all."""
        parts = max(1, min(self._threads, rows // _LEAST_ROWS))
        own, *others = pairwise(rows * part // parts for part in range(parts + 1))
        pending = [self._helpers.submit(work, *part) for part in others]
        try:
            work(*own)
        finally:
            wait(pending)
        for each in pending:
            each.result()

    def __reduce__(self) -> tuple[type["StepThreads"], tuple[int]]:
        return StepThreads, (self._threads,)
