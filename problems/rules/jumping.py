"""The move of platformer and ddave, and the exact search over it."""

import numpy as np

from pcgrl.core.arrays import Bytes
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.solving.breadth_first import NOWHERE, Search, explore

EMPTY, SOLID, PLAYER, EXIT, DIAMOND, KEY, SPIKE = range(7)
WAIT, LEFT, RIGHT, JUMP = range(4)
# A search state is `cell * STATES_PER_CELL + has_key * WITH_KEY + air`, with air in 0..2.
STATES_PER_CELL, WITH_KEY = 8, 4
# A way with jumps can pass each cell with three values of air, which four walks would outlast.
LEGS_PER_STOP = 4


@lean_kernel
def is_solid(grid: Bytes, x: int, y: int) -> bool:
    """Returns whether a cell is solid. All outside the level is."""
    if x < 0 or y < 0 or y >= grid.shape[0] or x >= grid.shape[1]:
        return True
    return bool(grid[np.uintp(y), np.uintp(x)] == SOLID)


@lean_kernel
def advance(grid: Bytes, x: int, y: int, air: int, move: int) -> tuple[int, int, int, bool]:
    """Makes one move, and returns the new x, y and air, and whether it was a jump.

    A jump, then right three times. The player rises two cells, hangs, and falls:

    . 2 3 .
    1 . . 4
    @ . . .
    """
    jumped = move == JUMP and is_solid(grid, x, y + 1) and not is_solid(grid, x, y - 1)
    shift = (move == RIGHT) - (move == LEFT)
    if jumped:
        air = 3
    elif not is_solid(grid, x + shift, y):
        x += shift
    if air > 1:
        if is_solid(grid, x, y - 1):
            return x, y, 1, jumped
        return x, y - 1, air - 1, jumped
    if air == 0 and not is_solid(grid, x, y + 1):
        y += 1
    return x, y, 0, jumped


@lean_kernel
def _follow(grid: Bytes, state: int, move: int) -> tuple[int, int]:
    y, x = _cell_of(grid, state)
    x, y, air, jumped = advance(grid, x, y, state & (WITH_KEY - 1), move)
    tile = grid[np.uintp(y), np.uintp(x)]
    key = WITH_KEY if tile == KEY else state & WITH_KEY
    after = (y * grid.shape[1] + x) * STATES_PER_CELL + key + air
    return NOWHERE if tile == SPIKE else after, int(jumped)


@lean_kernel
def _has_won(grid: Bytes, state: int) -> bool:
    return bool(state & WITH_KEY and grid[_cell_of(grid, state)] == EXIT)


@lean_kernel
def _cell_of(grid: Bytes, state: int) -> tuple[int, int]:
    y = int(np.uint32(state // STATES_PER_CELL) // np.uint32(grid.shape[1]))
    return y, state // STATES_PER_CELL - y * grid.shape[1]


@kernel
def reach(search: Search, grid: Bytes, player: int) -> tuple[int, int]:
    """Explores all that the player can reach from the cell `y * width + x`, as `explore` does."""
    return explore(search, grid, player * STATES_PER_CELL, 4, _follow, _has_won, True)
