"""Sokoban's move, and the search over it, which leaves out positions that are surely lost."""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Cells
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.measures.floods import EMPTY, SOLID
from pcgrl.problems.rules.walking import FAR, offset
from pcgrl.problems.solving import state_table
from pcgrl.problems.solving.breadth_first import NOWHERE, Search, explore
from pcgrl.problems.solving.state_table import FIRST_FLAG, Table, has_flag, place_of

PLAYER, CRATE, TARGET, CRATE_ON_TARGET, PLAYER_ON_TARGET = range(2, 7)
STAYS, WALKS, PUSHES = range(3)


@lean_kernel
def effect(ahead: int, beyond: int) -> int:
    """Returns what a move does, where each of the next two cells is EMPTY, SOLID or CRATE."""
    if ahead == CRATE:
        return PUSHES if beyond == EMPTY else STAYS
    return WALKS if ahead == EMPTY else STAYS


class Warehouse(NamedTuple):
    """Scratch space, by cell of a Board. A state has a flag for each cell that can hold a crate."""

    table: Table
    stride: int
    tiles: Cells
    pushes: Cells  # the fewest that bring a lone crate from here to a target, or FAR
    flags: Cells  # 0 where `pushes` is FAR
    live: Cells  # the cells that have a flag, in its order: the targets come first


@kernel
def new_warehouse(height: int, width: int, room: int) -> Warehouse:
    """Returns scratch space for levels of this size, and for `room` states."""
    scratch = np.empty((4, (height + 2) * (width + 2)), np.int32)
    for cell in range(scratch.shape[1]):
        scratch[0, cell] = SOLID
    table = state_table.new_table(room, height * width)
    return Warehouse(table, width + 2, scratch[0], scratch[1], scratch[2], scratch[3])


@lean_kernel
def _is_target(tile: int) -> bool:
    return tile >= TARGET


@lean_kernel
def is_crate(tile: int) -> bool:
    """Returns whether the tile holds a crate, on a target or not."""
    return tile in (CRATE, CRATE_ON_TARGET)


@kernel
def stock(house: Warehouse, grid: Bytes) -> int:
    """Copies a level in. Returns the number of live cells, from which a target is in reach."""
    _, stride, tiles, pushes, flags, live = house
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            tiles[np.uintp((y + 1) * stride + x + 1)] = grid[y, x]
    head, tail = 0, 0
    for cell in range(len(tiles)):
        pushes[cell], flags[cell], live[tail] = 0 if _is_target(tiles[cell]) else FAR, 0, cell
        tail += _is_target(tiles[cell])
    while head < tail:
        cell = live[head]
        flags[cell] = FIRST_FLAG + head
        head += 1
        for move in range(4):
            step = offset(stride, move)
            is_new = tiles[cell + step] != SOLID and pushes[cell + step] == FAR
            if is_new and tiles[cell + 2 * step] != SOLID:
                pushes[cell + step], live[tail] = pushes[cell] + 1, cell + step
                tail += 1
    return tail


@kernel
def first_dead_crate(house: Warehouse) -> int:
    """Returns the cell of a crate that can reach no target, or 0."""
    for cell in range(len(house.tiles)):
        if house.tiles[cell] == CRATE and house.pushes[cell] == FAR:
            return cell
    return 0


@lean_kernel
def occupant(house: Warehouse, state: int, cell: int) -> int:
    """Returns what `cell` holds in `state`: EMPTY, SOLID or CRATE."""
    flag = house.flags[np.uintp(cell)]
    if flag and has_flag(house.table, state, flag):
        return CRATE
    return SOLID if house.tiles[np.uintp(cell)] == SOLID else EMPTY


@lean_kernel
def freezes(house: Warehouse, state: int, cell: int, step: int) -> bool:
    """Returns whether a push to `cell` fills a 2x2 block for good, with a crate off its target."""
    front = cell + step
    if occupant(house, state, front) == EMPTY:
        return False
    across = house.stride + 1 - abs(step)
    for side in (-across, across):
        is_full, is_astray = True, not _is_target(house.tiles[cell])
        for other in (front, cell + side, front + side):
            here = occupant(house, state, other)
            is_full &= here != EMPTY
            is_astray |= here == CRATE and not _is_target(house.tiles[other])
        if is_full and is_astray:
            return True
    return False


@lean_kernel
def _follow(world: tuple[Warehouse, int], state: int, move: int) -> tuple[int, int]:
    house = world[0]
    table, step = house.table, offset(house.stride, move)
    ahead = place_of(table, state) + step
    met = occupant(house, state, ahead)
    does = effect(met, occupant(house, state, ahead + step) if met == CRATE else EMPTY)
    if does == STAYS:
        return NOWHERE, 0
    state_table.draft(table, state, ahead)
    if does == PUSHES:
        if not house.flags[ahead + step] or freezes(house, state, ahead + step, step):
            return NOWHERE, 0
        state_table.flip(table, house.flags[ahead])
        state_table.flip(table, house.flags[ahead + step])
    return state_table.number(table), int(does == PUSHES)


@lean_kernel
def _has_won(world: tuple[Warehouse, int], state: int) -> bool:
    house, targets = world
    filled = 0
    while filled < targets and has_flag(house.table, state, FIRST_FLAG + filled):
        filled += 1
    return filled == targets


@kernel
def best_win(search: Search, house: Warehouse, live: int, player: int, targets: int) -> int:
    """Returns the state of a shortest win, NO_WIN or CAPPED.

    The level must be stocked, with no dead crate, and as many crates as `targets`.
    """
    state_table.clear(house.table, live, player)
    for cell in house.live[:live]:
        if is_crate(house.tiles[cell]):
            state_table.flip(house.table, house.flags[cell])
    world, start = (house, targets), state_table.number(house.table)
    return explore(search, world, start, 4, _follow, _has_won, False)[1]
