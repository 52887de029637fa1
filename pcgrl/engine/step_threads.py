"""Threads that share the rows of a batch. Kernels release the GIL, so plain threads serve."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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

    def share(self, rows: int, work: Callable[[int, int], object], least: int = LEAST_ROWS) -> None:
        """Calls `work(start, end)` on parts of `range(rows)`, of at least `least` rows each."""
        parts = max(1, min(self.count, rows // least))
        self.each(lambda part: work(rows * part // parts, rows * (part + 1) // parts), parts)

    def split(
        self, work: Callable[..., object], *arrays: NDArray[Any], least: int = LEAST_ROWS
    ) -> None:
        """Calls `work` on the same part of each array. The first sets the number of rows."""
        if self.count == 1:
            work(*arrays)
        else:
            self.share(len(arrays[0]), lambda a, b: work(*(each[a:b] for each in arrays)), least)

    def copies(self, *arrays: NDArray[Any]) -> list[NDArray[Any]]:
        """Returns a copy of each of `arrays`, which have as many rows. Each thread makes some."""
        if self.count == 1:
            return [array.copy() for array in arrays]
        copies = [np.empty_like(array) for array in arrays]

        def fill(start: int, end: int) -> None:
            for copy, array in zip(copies, arrays, strict=True):
                copy[start:end] = array[start:end]

        self.share(len(arrays[0]), fill)
        return copies

    def each(self, work: Callable[[int], Result], parts: int) -> list[Result]:
        """Returns `work(k)` for each k below `parts`."""
        own = -(-parts // self.count)
        pending = [self._helpers.submit(work, part) for part in range(own, parts)]
        try:
            results = [work(part) for part in range(own)]
        finally:
            for each in pending:
                each.exception()  # waits, so that none is left at work if this thread has failed
        return results + [each.result() for each in pending]

    def __reduce__(self) -> tuple[type["StepThreads"], tuple[int]]:
        return StepThreads, (self.count,)
