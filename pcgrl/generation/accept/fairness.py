"""Makes a good level fair: fills in its dead ends, and moves what is out of reach."""

from dataclasses import replace

import numpy as np

from pcgrl.core import Level, Problem
from pcgrl.core.arrays import Flags, Ints
from pcgrl.core.errors import checked_flag, refuse_unused
from pcgrl.generation.accept.mending import CHANGED, ITEMS, MOST_ROUNDS, UNFAIR, mend_once
from pcgrl.problems.solving.compiled import dead_end_search
from pcgrl.problems.solving.explorer import CapReachedError
from pcgrl.problems.solving.findings import Inspection, compiled_rules, tile_bits
from pcgrl.problems.starts.furnishing import wall_tile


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
    problem, start, grid = level.problem, level.grid.copy(), level.grid.copy()
    table, goal = table_for(problem), level.goal
    counted = [name for each in problem.metrics if each.name in goal for name in each.counts]
    given = start, np.array(kept), table, tile_bits(problem, counted)
    for turn in range(MOST_ROUNDS):
        try:
            plays = Inspection(problem, grid.copy(), int(table[ITEMS])).plays
        except CapReachedError:
            return None
        if (found := mend_once(plays, grid, *given)) != CHANGED:
            return None if found == UNFAIR else replace(level, grid=grid) if turn else level
    return None


def table_for(problem: Problem) -> Ints:
    """Returns what `mend_once` must know of a game."""
    tiles, rules = list(enumerate(problem.tiles)), compiled_rules(problem)
    items = sum(tile.collectible << number for number, tile in tiles)
    foes = sum(1 << n for n, tile in tiles if tile.role == "hazard" or n in problem.tuning.foes)
    known = items, foes, problem.floor, wall_tile(problem), problem.side_view
    return np.array([*known, dead_end_search(rules)], np.int64)
