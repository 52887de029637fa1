"""Runs kernels that draw on a batch as one drawer of an export."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p

DRAWING = p.GOAL, p.STREAM, p.GRID, p.LOCKS  # the arguments of a drawer
_ROWS = np.zeros(1, np.int64)


def chained(stages: Sequence[tuple[Any, ...]]) -> Bound:
    """Returns the drawer that runs each `Stage` in turn."""
    batch = p.GRID[None], p.LOCKS[None], p.STREAM, _ROWS
    bound = tuple(Bound(each[0], batch, *each[1:]) for each in stages)
    return Bound(_run, DRAWING, np.array([*map(int, bound)], np.int64), _ROWS, keeps=bound)


@kernel
def _run(goal: Floats, stream: Streams, grid: Bytes, locks: Flags, stages: Ints, rows: Ints) -> int:
    shape = 1, grid.shape[0], grid.shape[1]
    for stage in stages:
        call(stage, grid.reshape(shape), locks.reshape(shape), stream, rows)
    return 0
