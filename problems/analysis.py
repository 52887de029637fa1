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
    switches, shape = [(), *problem.switches.values()], grids.shape[1:]
    # [i, switch, 0, cell] is the fewest moves to the cell plus one, and 1 marks a shortest win.
    found = np.zeros((len(rows), len(switches), 2, shape[0] * shape[1]), np.int32)
    search = _Search(problem, explorer.most_contacts(grids[0]))
    for marks, grid in zip(found, grids[rows], strict=True):
        for own, effects in zip(marks, switches, strict=True):
            # Rules may count on what a level in the making lacks. `solve` reports their errors.
            with suppress(Exception):
                search.mark(grid, effects, own)
    moves = np.maximum(found[:, :, 0] - 1, 0)
    shares = found[:, :, 0] > 0, moves / (moves + sum(shape)), found[:, :, 1]
    drawn = np.rint(PLANE_ON * np.stack(shares, axis=2)).astype(np.uint8)
    count = 3 * len(switches)
    planes[rows, :, :, -count:] = drawn.reshape(len(rows), count, *shape).transpose(0, 2, 3, 1)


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
            space = self._explored(_explorer_of(rules, effects), grid)
            _mark(space.states, space.tally[explorer.STATES], space.tally[explorer.WIN], marks)
        else:
            found = walk(player_without(self._problem, grid, effects), SLOW_STATES)
            _mark(found.graph.states, len(found.positions), found.win, marks)

    def _explored(self, rules: explorer.Explorer, grid: Bytes) -> explorer.Space:
        while True:
            space = self._space or explorer.new_space(COMPILED_STATES, self._width, self._contacts)
            rules.run(grid, space, explorer.ONLY_STATES)
            if space.tally[explorer.WIDTH] <= self._width:
                self._space = space
                return space
            self._space, self._width = None, int(space.tally[explorer.WIDTH])


@functools.lru_cache(maxsize=128)
def _explorer_of(rules: CompiledRules, effects: Sequence[Effect]) -> explorer.Explorer:
    if isinstance(rules, TileRules):  # the player can walk about while the exit is missing
        rules = rules.through(rules.starts, rules.stops.tolist(), rules.starts)
    return without_all(rules, effects).explorer


@lean_kernel
def _mark(states: Cells, count: int, win: int, marks: Cells) -> None:
    for state in range(count - 1, -1, -1):
        marks[0, states[state, CELL]] = states[state, DEPTH] + 1
    while win >= 0:
        marks[1, states[win, CELL]] = 1
        win = states[win, PARENT]
