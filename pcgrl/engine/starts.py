"""The level that an episode begins with: drawn, given, or a mix of the two."""

import functools
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pcgrl.core import InputError, Level, Problem, Size
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams, edge_cells
from pcgrl.core.problem import variant
from pcgrl.engine.task import Task
from pcgrl.kernels.streams import choose
from pcgrl.problems.starts.catalogue import NAMED_STARTS
from pcgrl.problems.starts.layouts import GoalLayout
from pcgrl.system.parsing import prefixed

LevelLike = Level | str | Sequence[Any] | ArrayLike


class Drawn:
    """The first start that each row drew, for a task that does not want a new one."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._grids, self._locks = np.zeros(shape, np.uint8), np.zeros(shape, bool)
        self._has_one = np.zeros(shape[0], bool)

    def draw(self, task: Task, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        """Draws the starts of `rows`, whose locks must be clear."""
        if task.random_start:
            _draw(task, grids, locks, streams, rows)
            return
        fresh = rows[~self._has_one[rows]]
        self._locks[fresh], self._has_one[fresh] = False, True
        _draw(task, self._grids, self._locks, streams, fresh)
        grids[rows], locks[rows] = self._grids[rows], self._locks[rows]


def are_drafted(task: Task) -> bool:
    """Returns whether the task's starts are laid out for its targets."""
    if not isinstance(task.starts, str):
        return isinstance(task.starts, GoalLayout)
    usual = task.problem.starts
    better = task.problem.generation_starts or usual
    own = {"task": [usual], "generate": [better], "mixed": [usual, better]}
    kinds = own.get(task.starts) or [NAMED_STARTS[task.starts]]
    return any(isinstance(kind, GoalLayout) for kind in kinds)


def drawn_for(task: Task) -> Problem:
    """Returns the game that the task's starts are given."""
    if are_drafted(task) or getattr(task.problem, "starts_follow_targets", False):
        return briefed(task.problem, tuple(task.targets.items()), _pinned_landmarks(task))
    return task.problem


def _draw(task: Task, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
    problem, arrays = drawn_for(task), (grids, locks, streams)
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


@functools.lru_cache(maxsize=16)
def briefed(problem: Problem, asked: tuple[Any, ...], pinned: tuple[Any, ...]) -> Problem:
    """Returns the copy of a game that a layout draws for: with the targets, and the pins."""
    return variant(problem, asked=dict(asked), pinned=dict(pinned))


def _pinned_landmarks(task: Task) -> tuple[tuple[int, tuple[int, int]], ...]:
    if not task.sketch:
        return ()
    grid, locks, _ = task.sketch
    cells = np.argwhere(locks & np.array([tile.unique for tile in task.problem.tiles])[grid])
    return tuple((int(grid[y, x]), (x, y)) for y, x in cells.tolist())


def border_cells(task: Task) -> Flags:
    """Marks the cells that must hold the game's border, as `[y, x]`."""
    problem, sketch = task.problem, task.sketch
    cells = edge_cells(*task.size[::-1]) & (problem.border is not None)
    if problem.border_is_inferred and sketch and not sketch.redraw:
        cells &= sketch.grid == problem.border
    return cells


def users_locks(task: Task) -> Flags:
    """Marks the cells that the user has kept, and the game's border, as `[y, x]`."""
    locks = border_cells(task)
    return locks | task.sketch.locks if task.sketch else locks


def lay_border(task: Task, grids: Bytes, locks: Flags, rows: Ints) -> None:
    """Fills and locks the outermost cells of `rows`, in a game that has a border."""
    if task.problem.border is not None:
        edge = border_cells(task)
        grids[rows] = np.where(edge, task.problem.border, grids[rows])
        locks[rows] |= edge


def lay_over(
    task: Task, grids: Bytes, locks: Flags, rows: Ints, start: Bytes, locked: Flags
) -> None:
    """Puts the locked cells of `start` on drawn starts. Its landmarks replace drawn ones."""
    replaced = np.isin(grids[rows], landmarks_in(task.problem, start[locked]))
    locks[rows] &= ~replaced
    grids[rows] = np.where(locked, start, np.where(replaced, task.problem.floor, grids[rows]))


def landmarks_in(problem: Problem, cells: Bytes) -> list[int]:
    """Returns the unique tiles that `cells` hold, also as parts of stacks."""
    tiles = problem.tiles
    held = (part for tile in np.unique(cells) for part in tiles[tile].stacks or (tile,))
    return [tile for tile in held if tiles[tile].unique]


def grid_of(problem: Problem, level: Any) -> Bytes:
    """Returns the grid of a level, rows or array. Raises InputError if it is not of `problem`."""
    if isinstance(level, Level):
        level = level.rows
    is_text = isinstance(level, Sequence) and all(isinstance(row, str) for row in level)
    return (Level.from_rows(problem, level) if is_text else Level(problem, level)).grid


def is_several(given: Any) -> bool:
    """Returns whether `given` is a list of levels or of locks, and not the rows of one."""
    if isinstance(given, np.ndarray) and given.dtype != object:
        return given.ndim > 2
    if isinstance(given, str) or not isinstance(given, Sequence | np.ndarray) or not len(given):
        return False
    if isinstance(first := given[0], str):
        return "\n" in first.strip()
    has_rows = isinstance(first, Sequence | np.ndarray) and len(first) > 0
    return isinstance(first, Level) or (has_rows and not isinstance(first[0], Number | np.bool_))


def for_each_row(options: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    """Returns the options of a reset for each of `count` rows, each with one level and locks."""
    lists = {k: _one_each(k, v, count) for k, v in options.items() if is_several(v)}
    return [{**options, **{k: v[row] for k, v in lists.items()}} for row in range(count)]


def _one_each(name: str, given: Any, count: int) -> Any:
    if len(given) != count:
        raise InputError(f"give one {name} for all envs, or a list of {count}; got {len(given)}")
    return given


def checked_start(task: Task, level: Any, count: int) -> Bytes:
    """Returns the grid of a level, or of one for each of `count` rows, or raises InputError."""
    if is_several(level):
        grids = np.empty((count, *task.size[::-1]), np.uint8)
        for index, each in enumerate(_one_each("level", level, count)):
            with prefixed(f"level {index} of the list"):
                grids[index] = _of_the_size(task, each)
        return grids
    return _of_the_size(task, level)


def _of_the_size(task: Task, level: Any) -> Bytes:
    grid = grid_of(task.problem, level)
    if (size := Size(*grid.shape[::-1])) != task.size:
        raise InputError(f"the level is {size}, but this env's size is {task.size}")
    return grid


def checked_locks(task: Task, locks: Any, count: int) -> Flags:
    """Returns the `locks` of all rows, or of each of `count`. Raises InputError for a misfit."""
    shape, are_several = task.size[::-1], is_several(locks)
    given = [*map(np.asarray, _one_each("set of locks", locks, count) if are_several else [locks])]
    if any(each.shape != shape or each.dtype.kind not in "iub" for each in given):
        raise InputError(f"locks must be booleans of shape {shape}")
    return np.array(given if are_several else given[0], bool)
