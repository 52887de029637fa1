"""The move of platformer and ddave, and the exact search over it."""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel

EMPTY, SOLID, PLAYER, EXIT, DIAMOND, KEY, SPIKE = range(7)
WAIT, LEFT, RIGHT, JUMP = range(4)
UNSEEN = -1
NO_WIN = -1
# A search state is `cell * STATES_PER_CELL + has_key * WITH_KEY + air`, with air in 0..2.
STATES_PER_CELL, WITH_KEY = 8, 4


@lean_kernel
def is_solid(grid: Bytes, x: int, y: int) -> bool:
    if x < 0 or y < 0 or y >= grid.shape[0] or x >= grid.shape[1]:
        return True
    return bool(grid[np.uintp(y), np.uintp(x)] == SOLID)


@lean_kernel
def advance(grid: Bytes, x: int, y: int, air: int, move: int) -> tuple[int, int, int, bool]:
    """One move: the new x, y and air, and whether it was a jump.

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


class Search(NamedTuple):
    """Scratch space for one size of level. All but `queue` are indexed by state."""

    queue: Cells
    length: Cells  # fewest moves to the state, or UNSEEN
    jumps: Cells  # fewest jumps among the routes of that length
    came_from: Cells  # previous state * 4 + move


@kernel
def new_search(height: int, width: int) -> Search:
    scratch = np.empty((4, height * width * STATES_PER_CELL), np.int32)
    return Search(scratch[0], scratch[1], scratch[2], scratch[3])


@lean_kernel
def explore(search: Search, grid: Bytes, player: int) -> tuple[int, int]:
    """Visit all that the player can reach from the cell `y * width + x`.

    Returns how many states are in the queue, and the best winning one or NO_WIN.
    """
    queue, length, jumps, came_from = search
    width = grid.shape[1]
    for state in range(len(length)):
        length[state] = UNSEEN
    queue[0] = player * STATES_PER_CELL
    length[queue[0]] = jumps[queue[0]] = 0
    head, tail, win = 0, 1, NO_WIN
    while head < tail:
        state = queue[head]
        head += 1
        y, x = divmod(state // STATES_PER_CELL, width)
        if state & WITH_KEY and grid[y, x] == EXIT:
            if win == NO_WIN or (length[state] == length[win] and jumps[state] < jumps[win]):
                win = state
            continue
        for move in range(4):
            new_x, new_y, air, jumped = advance(grid, x, y, state % WITH_KEY, move)
            tile = grid[np.uintp(new_y), np.uintp(new_x)]
            if tile == SPIKE:
                continue
            key = WITH_KEY if tile == KEY else state & WITH_KEY
            after = np.uintp((new_y * width + new_x) * STATES_PER_CELL + key + air)
            if length[after] == UNSEEN:
                length[after], queue[tail] = length[state] + 1, after
                tail += 1
            elif length[after] <= length[state] or jumps[after] <= jumps[state] + jumped:
                continue
            jumps[after], came_from[after] = jumps[state] + jumped, state * 4 + move
    return tail, win


@kernel
def winning_moves(grid: Bytes, player: int) -> tuple[Ints, bool]:
    """The moves of the best win (none if there is none), and whether the key is in reach."""
    search = new_search(grid.shape[0], grid.shape[1])
    reached, state = explore(search, grid, player)
    got_key = False
    for index in range(reached):
        got_key |= search.queue[index] & WITH_KEY != 0
    moves = np.zeros(0 if state == NO_WIN else search.length[state], np.int64)
    for index in range(len(moves) - 1, -1, -1):
        state, moves[index] = divmod(search.came_from[state], 4)
    return moves, got_key
