"""Makes a good level fair: fills in its dead ends, and moves what is out of reach."""

from dataclasses import replace

import numpy as np

from pcgrl.core import Level, Problem
from pcgrl.core.arrays import Bytes, Flags
from pcgrl.generation.fairness import Findings, findings_in
from pcgrl.problems.measures.floods import SOLID

# By family, whether dead ends count. In a dungeon, not running out of health is the puzzle. The
# other games have nothing unfair in a good level, or say what is fair in their own goals.
_MINDS_DEAD_ENDS = {"platformer": True, "ddave": True, "sidescroller": True, "dungeon": False}
_MOST_FILLED = 0.06  # of the cells; more would spoil the level's looks
_MOST_ROUNDS = 12


def can_be_unfair(problem: Problem) -> bool:
    """Returns whether the game is one of ours whose good levels may be unfair."""
    return problem.family in _MINDS_DEAD_ENDS


def made_fair(level: Level, kept: Flags) -> Level | None:
    """Returns a good `level` if it is fair, or a fair one near it; or None if it found none.

    The level that it returns may have lost its goal. What lies on `kept` cells is the user's own
    choice, so it is neither changed nor counted.
    """
    problem, start = level.problem, level.grid
    for _ in range(_MOST_ROUNDS):
        if (found := findings_in(level)) is None:
            return level
        ends = found.dead_ends if _MINDS_DEAD_ENDS[problem.family] else []
        ends, lost = (
            [(y, x) for x, y in each if not kept[y, x]] for each in (ends, found.out_of_reach)
        )
        if not (ends or lost):
            return level if found.is_complete else None
        grid = level.grid.copy()
        for cell in ends:
            grid[cell] = SOLID
        for cell in () if ends else lost:  # filling changes what is in reach, so it comes first
            _move(level, grid, cell, found, kept)
        if ((grid == SOLID) != (start == SOLID)).mean() > _MOST_FILLED:
            return None
        level = replace(level, grid=grid)
    return None


def _move(level: Level, grid: Bytes, cell: tuple[int, int], found: Findings, kept: Flags) -> None:
    """Takes a thing away, and if the goal counts it, puts it on the nearest floor in reach."""
    problem, tile = level.problem, grid[cell]
    counted = {name for each in problem.metrics if each.name in level.goal for name in each.counts}
    is_free = found.reached & (grid == problem.floor) & ~kept
    if problem.side_view:
        is_free[:-1] &= grid[1:] == SOLID
    grid[cell], free = problem.floor, np.argwhere(is_free)
    if problem.tiles[tile].name in counted and len(free):
        grid[tuple(free[abs(free - cell).sum(axis=1).argmin()])] = tile
