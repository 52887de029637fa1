"""The explorer's planes of any game: the cells reached, their distances, and a shortest win."""

import functools
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pcgrl.core.arrays import PLANE_ON, Bytes, Cells, Ints
from pcgrl.core.problem import Problem
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.problems.rules.tile_rules import TileRules
from pcgrl.problems.solving import explorer
from pcgrl.problems.solving.by_move import walk
from pcgrl.problems.solving.compiled import CompiledRules, Effect
from pcgrl.problems.solving.findings import compiled_rules, player_without, without_all
from pcgrl.problems.solving.graph import CELL, DEPTH, PARENT

# A level is analysed after every edit, so the planes show only so many of its first states.
COMPILED_STATES, SLOW_STATES = 20_000, 2_000
_FIRST_WIDTH = 8


def draw_explorer_planes(problem: Problem, grids: Bytes, rows: Ints, planes: Bytes) -> None:
    """Fills the last `problem.explorer_planes` of `planes[row, y, x]`, for each of `rows`."""
    switches = [(), *problem.switches.values()]
    search, first = _Search(problem, explorer.most_contacts(grids[0])), -3 * len(switches)
    for row in rows:
        for index, effects in enumerate(switches):
            marks = np.zeros((2, grids[row].size), np.int32)
            # Rules may count on what a level in the making lacks. `solve` reports their errors.
            with suppress(Exception):
                search.mark(grids[row].copy(), effects, marks)
            shade(marks, planes[row], first + 3 * index)


@lean_kernel
def shade(marks: Cells, planes: Bytes, first: int) -> None:
    """Draws three planes of one level, from the `marks` of one search."""
    height, width = planes.shape[:2]
    for y in range(height):
        for x in range(width):
            moves, own = max(0, marks[0, y * width + x] - 1), planes[y, x]
            own[first] = PLANE_ON * (marks[0, y * width + x] > 0)
            own[first + 1] = round(PLANE_ON * (moves / (moves + height + width)))
            own[first + 2] = PLANE_ON * marks[1, y * width + x]


class _Search:
    """Explores levels of one size, in tables that it keeps from one to the next."""

    def __init__(self, problem: Problem, contacts: int) -> None:
        self._problem, self._contacts, self._width = problem, contacts, _FIRST_WIDTH
        self._space: explorer.Space | None = None
        base = problem
        while hasattr(base, "base"):
            base = base.base
        self._own = getattr(base, "mark_plays", None)  # PuzzleScript has a search of its own

    def mark(self, grid: Bytes, effects: Sequence[Effect], marks: Cells) -> None:
        if self._own:
            self._own(grid, effects, SLOW_STATES, marks)
        elif rules := compiled_rules(self._problem):
            space = self._explored(rules_without(rules, effects).explorer, grid)
            mark(space.states, space.tally[explorer.STATES], space.tally[explorer.WIN], marks)
        else:
            found = walk(player_without(self._problem, grid, effects), SLOW_STATES)
            mark(found.graph.states, len(found.positions), found.win, marks)

    def _explored(self, rules: explorer.Explorer, grid: Bytes) -> explorer.Space:
        while True:
            space = self._space or explorer.new_space(COMPILED_STATES, self._width, self._contacts)
            rules.run(grid, space, explorer.ONLY_STATES)
            if space.tally[explorer.WIDTH] <= self._width:
                self._space = space
                return space
            self._space, self._width = None, int(space.tally[explorer.WIDTH])


@functools.lru_cache(maxsize=128)
def rules_without(rules: CompiledRules, effects: Sequence[Effect]) -> CompiledRules:
    """Returns the rules by which the planes of one switch are drawn."""
    if isinstance(rules, TileRules):  # the player can walk about while the exit is missing
        rules = rules.through(rules.starts, rules.stops.tolist(), rules.starts)
    return without_all(rules, effects)


@lean_kernel
def mark(states: Cells, count: int, win: int, marks: Cells) -> None:
    """Notes by cell the fewest moves to it plus one, and then whether it is on a shortest win."""
    for state in range(count - 1, -1, -1):
        marks[0, states[state, CELL]] = states[state, DEPTH] + 1
    while win >= 0:
        marks[1, states[win, CELL]] = 1
        win = states[win, PARENT]
