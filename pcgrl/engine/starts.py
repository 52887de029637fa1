"""The level that an episode begins with: drawn, given, or a mix of the two."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pcgrl.core import InputError, Level
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.engine.task import Task
from pcgrl.kernels.streams import choose
from pcgrl.problems.starts.catalogue import NAMED_STARTS

LevelLike = Level | str | Sequence[str] | ArrayLike


class Drawn:
    """The first start that each row drew, for a task that does not want a new one."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._grids, self._locks = np.zeros(shape, np.uint8), np.zeros(shape, bool)
        self._has_one = np.zeros(shape[0], bool)

    def draw(self, task: Task, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        """The locks of `rows` must be clear."""
        if task.random_start:
            _draw(task, grids, locks, streams, rows)
            return
        fresh = rows[~self._has_one[rows]]
        self._locks[fresh], self._has_one[fresh] = False, True
        _draw(task, self._grids, self._locks, streams, fresh)
        grids[rows], locks[rows] = self._grids[rows], self._locks[rows]


def _draw(task: Task, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
    problem, arrays = task.problem, (grids, locks, streams)
    given = NAMED_STARTS.get(task.starts) if isinstance(task.starts, str) else task.starts
    if given:
        given.draw(problem, *arrays, rows)
    elif task.starts == "task":
        problem.draw_starts(*arrays, rows)
    elif task.starts == "generate":
        problem.draw_generation_starts(*arrays, rows)
    else:
        heads = choose(streams, rows, np.ones((len(rows), 2))) == 1
        problem.draw_starts(*arrays, rows[heads])
        problem.draw_generation_starts(*arrays, rows[~heads])


def lay_over(
    task: Task, grids: Bytes, locks: Flags, rows: Ints, start: Bytes, locked: Flags
) -> None:
    """Put the locked cells of `start` on drawn starts. Its landmarks replace drawn ones."""
    tiles = task.problem.tiles
    kept = (part for tile in np.unique(start[locked]) for part in tiles[tile].stacks or (tile,))
    landmarks = [tile for tile in kept if tiles[tile].unique]
    replaced = np.isin(grids[rows], landmarks)
    locks[rows] &= ~replaced
    grids[rows] = np.where(locked, start, np.where(replaced, task.problem.floor, grids[rows]))


def checked_start(task: Task, level: Any) -> Bytes:
    problem = task.problem
    if isinstance(level, Level):
        level = level.rows
    is_text = isinstance(level, Sequence) and all(isinstance(row, str) for row in level)
    start = Level.from_rows(problem, level) if is_text else Level(problem, level)
    if start.size != task.size:
        raise InputError(f"the level is {start.size}, but this env's size is {task.size}")
    return start.grid


def checked_locks(task: Task, locks: ArrayLike) -> Flags:
    given = np.asarray(locks)
    if given.shape != task.size[::-1] or given.dtype.kind not in "iub":
        raise InputError(f"locks must be booleans of shape {task.size[::-1]}")
    return given.astype(bool)
