"""`--keep` and `--from`: what a designer has drawn, from a file or from Python."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pcgrl.core import InputError, Level, Problem
from pcgrl.core.arrays import Flags
from pcgrl.core.identity import variant
from pcgrl.core.tile import FREE
from pcgrl.engine.task import Sketch
from pcgrl.levels import read_levels
from pcgrl.system.storage import PathLike

Drawing = PathLike | Level | Sequence[str]  # a file, a level, or its rows


def sketch_of(problem: Problem, keep: Drawing | None, start: Drawing | None) -> Sketch | None:
    kept = None if keep is None else kept_cells(problem, keep)
    if start is None:
        return kept
    level = _one_level(problem, start)
    locks = level.locks | problem.outer_wall(level.grid)
    if kept is None:
        return Sketch(level.grid, locks, False)
    if kept.grid.shape != level.grid.shape:
        raise InputError("the cells to keep and the level to start from differ in size")
    return Sketch(np.where(kept.locks, kept.grid, level.grid), kept.locks | locks, False)


def kept_cells(problem: Problem, keep: Drawing) -> Sketch:
    """All but the cells marked ~; or, in a level that the editor saved with locks, those."""
    level = _one_level(variant(problem, tiles=(*problem.tiles, FREE)), keep)
    locks = level.locks if level.locks.any() else level.grid < len(problem.tiles)
    return Sketch(np.where(locks, level.grid, problem.floor).astype(np.uint8), locks, True)


def keep_rows(level: Level, locks: Flags) -> list[str]:
    rows = zip(level.rows, locks.tolist(), strict=True)
    return ["".join(c if kept else FREE.char for c, kept in zip(*row, strict=True)) for row in rows]


def _one_level(problem: Problem, drawing: Drawing) -> Level:
    if isinstance(drawing, Level):
        return Level(problem, Level.from_rows(problem, drawing.rows).grid, {}, drawing.details)
    if not isinstance(drawing, str | os.PathLike):
        return Level.from_rows(problem, drawing)
    levels = read_levels(problem, Path(drawing))
    if len(levels) > 1:
        raise InputError(f"{drawing} has {len(levels)} levels, and --keep and --from take one")
    return levels[0]
