"""Makes a good level fair: fills in its dead ends, and moves what is out of reach."""

from dataclasses import replace

import numpy as np

from pcgrl.core import Level, Problem
from pcgrl.core.arrays import Bytes, Flags
from pcgrl.core.errors import checked_flag, refuse_unused
from pcgrl.generation.accept.findings import Findings, findings_in
from pcgrl.problems.solving.findings import Cell, Inspection, compiled_rules
from pcgrl.problems.solving.plays import Plays
from pcgrl.problems.starts.furnishing import wall_tile

_MOST_FILLED = 0.06  # of the cells; more would spoil the level's looks
_MOST_ROUNDS = 12


def must_be_fair(problem: Problem, asked: bool | None, *, is_repair: bool) -> bool:
    """Returns whether levels are made fair. Raises InputError if `asked` could change nothing."""
    if asked is None:  # a user's game says in its own goal what is fair
        return problem.tuning.mends == "always" and not is_repair
    flag = "--fair" if checked_flag("fair", asked) else "--no-fair"
    refuse_unused({flag: is_repair}, "is for new levels, and a repair changes as little as it can")
    refuse_unused(
        {flag: not _can_be_unfair(problem)},
        f"removes dead ends and things out of reach, and in {problem.name} a good level has "
        "neither, or they are the puzzle",
    )
    return asked


def _can_be_unfair(problem: Problem) -> bool:
    if problem.tuning.mends:
        return problem.tuning.mends != "never"
    is_one_way = problem.side_view or any(tile.collectible for tile in problem.tiles)
    return is_one_way and bool(compiled_rules(problem))  # a walk can always be walked back


def made_fair(level: Level, kept: Flags) -> Level | None:
    """Returns a good `level` if it is fair, or a fair one near it; or None if it found none.

    The level that it returns may have lost its goal. What lies on `kept` cells is the user's own
    choice, so it is neither changed nor counted.
    """
    start, wall = level.grid, wall_tile(level.problem)
    for _ in range(_MOST_ROUNDS):
        if (found := findings_in(level, by_move=True)) is None:
            return level
        ends = _dead_ends(level, found)
        ends, lost = (
            [(y, x) for x, y in each if not kept[y, x]] for each in (ends, found.out_of_reach)
        )
        if not (ends or lost):
            return level if found.is_complete else None
        grid = level.grid.copy()
        for cell in ends:
            grid[cell] = wall
        for cell in () if ends else lost:  # filling changes what is in reach, so it comes first
            _move(level, grid, cell, found, kept)
        if ((grid == wall) != (start == wall)).mean() > _MOST_FILLED:
            return None
        level = replace(level, grid=grid)
    return None


def _dead_ends(level: Level, found: Findings) -> list[Cell]:
    """Leaves out those that come from lost health, since to keep enough of it is the puzzle."""
    if not (found.dead_ends and (rules := compiled_rules(level.problem)) and rules.health):
        return found.dead_ends
    if not level.problem.side_view:
        return []
    look = Inspection(level.problem, level.grid)
    unhurt = Plays(look.plays.graph, level.grid.size)
    return [look.place_of(cell) for cell in np.flatnonzero(unhurt.dead_ends).tolist()]


def _move(level: Level, grid: Bytes, cell: tuple[int, int], found: Findings, kept: Flags) -> None:
    """Takes a thing away, and if the goal counts it, puts it on the nearest floor in reach."""
    problem, tile, goal = level.problem, grid[cell], level.goal
    counted = {name for each in problem.metrics if each.name in goal for name in each.counts}
    is_free = found.reached & (grid == problem.floor) & ~kept
    if problem.side_view:
        is_free[:-1] &= grid[1:] == wall_tile(problem)
    grid[cell], free = problem.floor, np.argwhere(is_free)
    if problem.tiles[tile].name in counted and len(free):
        grid[tuple(free[abs(free - cell).sum(axis=1).argmin()])] = tile
