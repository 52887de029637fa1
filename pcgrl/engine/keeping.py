"""Reads the cells that a designer wants kept."""

import os
from pathlib import Path

import numpy as np

from pcgrl.core import InputError, Level, Problem
from pcgrl.core.problem import variant
from pcgrl.core.request import Drawing
from pcgrl.core.tile import FREE
from pcgrl.engine.task import Sketch
from pcgrl.levels import read_levels


def kept_cells(problem: Problem, keep: Drawing) -> Sketch:
    """Returns a sketch that locks each cell but those marked ~, or those the editor locked."""
    level = one_level(variant(problem, tiles=(*problem.tiles, FREE)), keep)
    locks = level.locks if level.locks.any() else level.grid < len(problem.tiles)
    return Sketch(np.where(locks, level.grid, problem.floor).astype(np.uint8), locks, True)


def one_level(problem: Problem, drawing: Drawing) -> Level:
    """Returns the level of a file, a level or rows. Raises InputError if there are several."""
    if isinstance(drawing, Level):
        return Level(problem, Level.from_rows(problem, drawing.rows).grid, {}, drawing.details)
    if not isinstance(drawing, str | os.PathLike):
        return Level.from_rows(problem, drawing)
    levels = read_levels(problem, Path(drawing))
    if len(levels) > 1:
        raise InputError(f"{drawing} has {len(levels)} levels, and --keep and --from take one")
    return levels[0]
