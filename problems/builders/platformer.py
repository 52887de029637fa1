"""Puts a platformer's pieces where the player can get to them, and get back."""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.core.problem import Builder, Problem
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.builders.draft import Change, Redrawn, Shape, rows_of, wanted
from pcgrl.problems.builders.joining import join_regions
from pcgrl.problems.builders.placing import NO_END, lift_pieces, place, some, strew
from pcgrl.problems.rules.jumping import (
    DIAMOND,
    EMPTY,
    EXIT,
    KEY,
    PLAYER,
    SOLID,
    SPIKE,
    STATES_PER_CELL,
    reach,
)
from pcgrl.problems.solving.breadth_first import UNSEEN, new_search

_WORK = 40
_CELLS_PER_PIECE = 72  # where the goal does not say how many


def furnish(problem: Problem, shape: Shape) -> Change:
    """Places the spikes, player, key, exit and diamonds afresh, but for those that are kept."""
    return _furnish, rows_of(problem, "solution_length", "jumps", "spikes", "diamonds")


PLATFORMS = Builder((Redrawn(furnish),) * 4, patience=8)


@lean_kernel
def _stands(grid: Bytes, y: int, x: int) -> bool:
    return bool(y + 1 == len(grid) or grid[y + 1, x] == SOLID)


@kernel
def _furnish(goal: Floats, stream: Streams, grid: Bytes, kept: Flags, rows: Ints) -> int:
    moves, jumps = wanted(goal, rows[0]), wanted(goal, rows[1])
    spikes, gems = wanted(goal, rows[2]), wanted(goal, rows[3])
    (height, width), usual, misses = grid.shape, grid.size // _CELLS_PER_PIECE, np.zeros(grid.size)
    lift_pieces(grid, kept)
    for cell in range(grid.size):
        # A spike at a ledge's end, or at the foot of a step, would bar the way in one direction.
        y, x = divmod(cell, width)
        is_flat = y > 0 and 0 < x < width - 1 and grid[y - 1, x] != SOLID
        for near in range(x - 1, x + 2):
            is_flat = is_flat and grid[y, near] == EMPTY and _stands(grid, y, near)
        misses[cell] = 0 if is_flat else NO_END
    strew(grid, kept, stream, (SPIKE, SPIKE), some(stream, spikes, usual), misses)
    join_regions(grid, kept, 1 << SOLID | 1 << SPIKE, SOLID, EMPTY)
    for x in range(width):  # the player begins on the lowest ground
        is_lowest = True
        for y in range(height - 1, -1, -1):
            misses[y * width + x] = 0 if is_lowest else NO_END
            is_lowest &= grid[y, x] == SOLID
    length, moved, jumped = some(stream, moves, 0), 0, 0
    here = place(grid, kept, stream, PLAYER, misses)
    for tile in (KEY, EXIT):
        if here < 0:
            return _WORK
        search, keyless = new_search(grid.size * STATES_PER_CELL), np.empty_like(grid)
        for y in range(height):
            for x in range(width):
                keyless[y, x] = EMPTY if grid[y, x] == KEY else grid[y, x]
        reach(search, keyless, here)
        aim, fewest = (length // 2, jumps[0] // 2) if tile == KEY else (length, jumps[0])
        for cell in range(grid.size):
            state = cell * STATES_PER_CELL
            far, high = moved + search.length[state], jumped + search.tally[state]
            miss = abs(far - aim) if tile == KEY else max(0, moves[0] - far, far - moves[1])
            miss += 4 * max(0, fewest - high, high - jumps[1]) + abs(far - aim) / grid.size
            will_do = search.length[state] != UNSEEN and (tile == KEY or misses[cell] < NO_END)
            misses[cell] = (
                miss if will_do and _stands(grid, cell // width, cell % width) else NO_END
            )
        here = place(grid, kept, stream, tile, misses)
        if here >= 0 and search.length[here * STATES_PER_CELL] != UNSEEN:
            moved, jumped = (
                search.length[here * STATES_PER_CELL],
                search.tally[here * STATES_PER_CELL],
            )
    strew(grid, kept, stream, (DIAMOND, DIAMOND), some(stream, gems, usual), misses)
    return _WORK
