"""A builder's step: one kernel that rebuilds a level in place, but for its kept cells."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcgrl.core import Problem, Starts
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.core.metric import ANY
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import large_lean_kernel
from pcgrl.problems.builders.placing import NO_END, Span

PROGRESS = 5  # how many numbers a `Resumable` keeps between slices
Shape = tuple[int, int]
# A kernel that returns its work, and its arguments after (goal, stream, grid, kept).
Change = tuple[Any, ...]


@dataclass(frozen=True)
class Redrawn(Starts):
    """Starts that are made from the levels as they stand, for every range of a goal."""

    change: Callable[[Problem, Shape], Change]

    def draw(
        self, problem: Problem, grids: Bytes, locks: Flags, streams: Streams, rows: Ints
    ) -> int:
        kernel, *given = self.change(problem, grids.shape[1:])
        goal = np.array([problem.asked.get(name, ANY) for name in problem.metric_names], float)
        return sum(kernel(goal, streams[i : i + 1], grids[i], locks[i], *given) for i in rows)

    def drawer(self, problem: Problem, shape: Shape) -> Bound:
        """Returns one row of `draw`, for an export."""
        from pcgrl.problems.starts.chaining import DRAWING  # or every game would depend on it

        kernel, *given = self.change(problem, shape)
        return Bound(kernel, DRAWING, *given)


@dataclass(frozen=True)
class Resumable(Redrawn):
    """A step that may take long. Its last arguments are its progress, and the effort it may spend.

    The progress begins with a number that is not 0 while the kernel has only paused.
    """

    effort: int  # of about a millisecond

    def in_slices(self, problem: Problem, shape: Shape, progress: Ints) -> Bound:
        """Returns a drawer that must be called until it has ended."""
        from pcgrl.problems.starts.chaining import DRAWING

        kernel, *given, _, _ = self.change(problem, shape)
        return Bound(kernel, DRAWING, *given, progress, self.effort)


def rows_of(problem: Problem, *metrics: str) -> Ints:
    """Returns the row of each metric in a goal, or -1 if the game has none of that name."""
    names = problem.metric_names
    return np.array([names.index(name) if name in names else -1 for name in metrics], np.int64)


@large_lean_kernel
def wanted(goal: Floats, row: int) -> Span:
    """Returns the range in a row of the goal, within 0..NO_END."""
    if row < 0:
        return 0, NO_END
    return int(min(max(goal[row, 0], 0.0), NO_END)), int(min(max(goal[row, 1], 0.0), NO_END))
