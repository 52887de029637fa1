"""The sidescroller's move, as rules for the explorer."""

from functools import cached_property

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.core.tile import MAX_TILES
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.rules import running
from pcgrl.problems.rules.running import AIRS, EMPTY, SOLID, Course, cell_of, is_solid
from pcgrl.problems.solving.breadth_first import NOWHERE
from pcgrl.problems.solving.compiled import CompiledRules
from pcgrl.problems.solving.explorer import (
    NO_MOVE,
    Explorer,
    Look,
    Space,
    Step,
    explore_all,
)
from pcgrl.problems.solving.graph import CONTACT_KINDS, MOVING, NO_CELL, STANDING, SURE, WON

_ALL_MOVES, _WITHOUT_BUTTON = 0b111111, 0b111
_World = tuple[Course, int, int, int]  # with the level's height and width, and the first state


class RunningRules(CompiledRules):
    """The sidescroller's `tile_rules`. The tiles with a bit in `idle` have no effect."""

    def __init__(self, idle: int = 0) -> None:
        self._idle = idle

    @cached_property
    def explorer(self) -> Explorer:
        seen_as = [
            (SOLID if tile != SOLID and is_solid(tile) else EMPTY)
            if self._idle >> tile & 1
            else tile
            for tile in range(MAX_TILES)
        ]
        return Explorer(_explore, np.array(seen_as, np.int64))

    def without(self, effect: int | str) -> "RunningRules":
        """Returns the rules in which a tile is plain ground, or else air."""
        return RunningRules(self._idle | 1 << int(effect))


@lean_kernel
def _begin(world: _World, after: int, words: Ints, at: int) -> int:
    course, _, width, words[at] = world
    x, y = cell_of(course, words[at])
    return y * width + x if after == NO_CELL and words[at] != NOWHERE else NO_CELL


@lean_kernel
def _look(world: _World, words: Ints, at: int) -> Look:
    """In a fall the button does nothing."""
    course, state, air = world[0], words[at], words[at] % AIRS
    has_ground = course.solids[state // AIRS + 1]
    kind = STANDING if has_ground and not air else MOVING
    moves = _ALL_MOVES if has_ground or air > 1 else _WITHOUT_BUTTON
    return moves, WON if running.has_won(course, state) else kind, 0


@lean_kernel
def _step(
    world: _World, words: Ints, at: int, to: int, move: int, contacts: Cells, count: int
) -> Step:
    course, height, width, _ = world
    words[to], jumped = running.advance(course, words[at], move)
    x, y = cell_of(course, words[to])
    cell = max(y, 0) * width + min(x, width - 1)
    contacts[count], is_inside = cell * CONTACT_KINDS + SURE, 0 <= y < height and x < width
    return y < height, cell, jumped > 0, count + is_inside


@kernel
def _explore(seen_as: Ints, grid: Bytes, space: Space, job: int) -> None:
    (height, width), seen = grid.shape, np.empty_like(grid)
    for y in range(height):
        for x in range(width):
            seen[y, x] = seen_as[grid[y, x]]
    course = running.new_course(height, width)
    world = course, height, width, running.lay(course, seen)
    explore_all(world, space, job, 1, _begin, _look, _step, NO_MOVE)
