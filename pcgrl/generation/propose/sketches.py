"""Reads what a designer has drawn: the cells to keep, and the level to repair."""

from typing import Any

import numpy as np

from pcgrl.core import InputError, Level, Problem
from pcgrl.core.arrays import Flags
from pcgrl.core.request import STORED, Drawing, Request
from pcgrl.core.tile import FREE
from pcgrl.engine.keeping import kept_cells, one_level
from pcgrl.engine.task import Sketch, Task, checked_starts


def sketch_of(problem: Problem, keep: Drawing | None, start: Drawing | None) -> Sketch | None:
    """Returns the sketch that has the cells of `keep` locked and the rest from `start`.

    With neither, it returns None. Raises InputError if one is unreadable, or their sizes differ.
    """
    kept = None if keep is None else kept_cells(problem, keep)
    if start is None:
        return kept
    level = one_level(problem, start)
    locks = level.locks | problem.outer_wall(level.grid)
    if kept is None:
        return Sketch(level.grid, locks, False)
    if kept.grid.shape != level.grid.shape:
        raise InputError("the cells to keep and the level to start from differ in size")
    return Sketch(np.where(kept.locks, kept.grid, level.grid), kept.locks | locks, False)


def is_repair(task: Task) -> bool:
    """Returns whether `task` starts from the whole of a user's level."""
    return task.sketch is not None and not task.sketch.redraw


def keep_rows(level: Level, locks: Flags) -> list[str]:
    """Returns the rows of `level` with ~ in each unlocked cell, as `keep` takes them."""
    rows = zip(level.rows, locks.tolist(), strict=True)
    return ["".join(c if kept else FREE.char for c, kept in zip(*row, strict=True)) for row in rows]


def request_as_settings(problem: Problem, request: Request) -> dict[str, Any]:
    """Returns `request` as training settings, in which the kept cells are rows of text."""
    settings = {name: value for name, value in request.items() if name in STORED}
    if (starts := request.get("starts")) is not None:
        settings["starts"] = checked_starts(starts)
        if not isinstance(settings["starts"], str):
            raise InputError(
                "a run can record only starts that have a name, such as starts='noise'; to train "
                "on others, make them the `starts` of a game of your own"
            )
    if (keep := request.get("keep")) is not None:
        grid, locks, _ = kept_cells(problem, keep)
        level = Level(problem, grid)
        settings = {"size": level.size, "keep": keep_rows(level, locks), **settings}
    return settings
