"""Starts that a few kernels draw in turn, from tables that depend only on the game and the size."""

from abc import abstractmethod
from typing import Any

from pcgrl.core import Problem, Size, Starts
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.kernels.binding import Bound

Stage = tuple[Any, ...]  # a kernel, and its arguments after (grids, locks, streams, rows)


class Staged(Starts):
    """Python and an export run the same stages."""

    @abstractmethod
    def stages(self, problem: Problem, size: Size, count: int) -> list[Stage]:
        """Returns what draws the starts in a batch of `count` levels."""

    def draw(
        self, problem: Problem, grids: Bytes, locks: Flags, streams: Streams, rows: Ints
    ) -> None:
        for kernel, *given in self.stages(problem, Size(*grids.shape[:0:-1]), len(grids)):
            kernel(grids, locks, streams, rows, *given)

    def drawer(self, problem: Problem, shape: tuple[int, int]) -> Bound:
        """Returns one row of `draw`, for an export."""
        from pcgrl.problems.starts.chaining import chained  # or every game would depend on it

        return chained(self.stages(problem, Size(*shape[::-1]), 1))
