"""A play of Sokoban. `crates` are their cells, as `y * width + x`."""

import numpy as np

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.measures.floods import EMPTY, SOLID
from pcgrl.problems.rules.jumping import is_solid
from pcgrl.problems.rules.pushing import (
    CRATE,
    CRATE_ON_TARGET,
    PLAYER,
    PLAYER_ON_TARGET,
    PUSHES,
    STAYS,
    TARGET,
    effect,
    is_crate,
)
from pcgrl.problems.rules.walking import offset


@kernel
def player_in(grid: Bytes) -> int:
    """Returns the player's cell, or -1 unless there is exactly one."""
    players, found = 0, -1
    for cell in range(grid.size):
        if grid.flat[cell] == PLAYER or grid.flat[cell] == PLAYER_ON_TARGET:
            players, found = players + 1, cell
    return found if players == 1 else -1


@kernel
def find_crates(grid: Bytes, crates: Ints) -> tuple[int, bool]:
    """Lists the crates at the start. Returns their number, and whether that is already a win."""
    count = 0
    for cell in range(grid.size):
        if is_crate(int(np.int64(grid.flat[cell]))):
            crates[count], count = cell, count + 1
    return count, has_won(grid, crates[:count])


@kernel
def step(grid: Bytes, crates: Ints, x: int, y: int, move: int) -> tuple[int, int, bool]:
    """Makes a move, which changes `crates`. Returns the player's x and y, and whether it wins."""
    dx, dy, width = offset(0, move), offset(0, move ^ 2), grid.shape[1]
    ahead, beyond = _held(grid, crates, x + dx, y + dy), _held(grid, crates, x + 2 * dx, y + 2 * dy)
    does = effect(ahead, beyond)
    if does != STAYS:
        x, y = x + dx, y + dy
    for index in range(len(crates) if does == PUSHES else 0):
        crates[index] += (dy * width + dx) * (crates[index] == y * width + x)
    return x, y, has_won(grid, crates)


@kernel
def with_crates(grid: Bytes, crates: Ints) -> Bytes:
    """Returns the level with its crates where they now are, and without the player."""
    now = np.empty(grid.size, np.uint8)
    for cell in range(grid.size):
        tile = grid.flat[cell]
        now[cell] = TARGET if tile >= TARGET else SOLID if tile == SOLID else EMPTY
    for cell in crates:
        now[cell] = CRATE_ON_TARGET if now[cell] == TARGET else CRATE
    return now.reshape(grid.shape)


@lean_kernel
def _held(grid: Bytes, crates: Ints, x: int, y: int) -> int:
    if is_solid(grid, x, y):
        return SOLID
    has_crate = False
    for cell in crates:
        has_crate |= cell == y * grid.shape[1] + x
    return CRATE if has_crate else EMPTY


@lean_kernel
def has_won(grid: Bytes, crates: Ints) -> bool:
    """Returns whether the crates are on just the targets, of which there is at least one."""
    for cell in crates:
        if grid.flat[cell] < TARGET:
            return False
    targets = 0
    for cell in range(grid.size):
        targets += int(grid.flat[cell] >= TARGET)
    return bool(0 < targets == len(crates))
