"""Threads that share the rows of a batch. Kernels release the GIL, so plain threads serve."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Result = TypeVar("Result")

MAX_THREADS = 256
LEAST_ROWS = 256  # for a thread: fewer take less time than waking it


class StepThreads:
    """A pool of `threads` threads, of which the caller's is one."""

    def __init__(self, threads: int) -> None:
        self.count = threads
        self._helpers = ThreadPoolExecutor(max(1, threads - 1), "pcgrl-engine")

    def share(self, rows: int, work: Callable[[int, int], None], least: int = LEAST_ROWS) -> None:
        """Calls `work(start, end)` on parts of `range(rows)`, of at least `least` rows each."""
        parts = max(1, min(self.count, rows // least))
        self.each(lambda part: work(rows * part // parts, rows * (part + 1) // parts), parts)

    def copy(self, array: NDArray[Any]) -> NDArray[Any]:
        """Returns a copy of `array`, of which each thread makes some rows."""
        copy = np.empty_like(array)
        self.share(len(array), lambda start, end: np.copyto(copy[start:end], array[start:end]))
        return copy

    def each(self, work: Callable[[int], Result], parts: int) -> list[Result]:
        """Returns `work(k)` for each k below `parts`."""
        own = -(-parts // self.count)
        pending = [self._helpers.submit(work, part) for part in range(own, parts)]
        try:
            results = [work(part) for part in range(own)]
        finally:
            wait(pending)
        return results + [each.result() for each in pending]

    def __reduce__(self) -> tuple[type["StepThreads"], tuple[int]]:
        return StepThreads, (self.count,)
