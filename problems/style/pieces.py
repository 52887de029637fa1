"""Sets down landmarks and other single tiles, in surroundings like those of the examples."""

import math

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.kernels.compiler import kernel, large_lean_kernel, lean_kernel
from pcgrl.kernels.streams import below, uniform
from pcgrl.problems.style import tables as t
from pcgrl.problems.style.patches import image_of, is_fixed, mirror
from pcgrl.problems.style.tables import FLOOR, IS_PIECE, OUTSIDE, Plan

LOOKS = 30  # at so many cells, for the best
_MISFIT, _IN_A_WALL, _BY_A_PIECE = 100.0, 3.0, 2.0  # costs, where an unlike neighbour costs 1
_Zone = tuple[int, int, int, int]  # the least and most x, and the same of y


@lean_kernel
def _has(plan: Plan, grid: Bytes, x: int, y: int, trait: int) -> bool:
    if 0 <= x < grid.shape[1] and 0 <= y < len(grid):
        return bool(plan.tiles[grid[y, x], trait])
    return y < len(grid) or plan.settings[t.WALLED] != 0


@large_lean_kernel
def _fits(plan: Plan, grid: Bytes, x: int, y: int, tile: int) -> bool:
    """Returns whether a piece would have the ground, the ground below or the doorway it needs."""
    traits, solid = plan.tiles[tile], t.IS_SOLID
    if grid[y, x] != plan.settings[FLOOR] and not (
        traits[t.DIGS] and _has(plan, grid, x, y, solid)
    ):
        return False
    if traits[t.STANDS] and not _has(plan, grid, x, y + 1, t.IS_GROUND):
        return False
    left, right = _has(plan, grid, x - 1, y, solid), _has(plan, grid, x + 1, y, solid)
    above, under = _has(plan, grid, x, y - 1, solid), _has(plan, grid, x, y + 1, solid)
    return not traits[t.IN_DOORWAY] or (left == right and above == under and left != above)


@large_lean_kernel
def _zone(plan: Plan, grid: Bytes, tile: int) -> _Zone:
    own, (height, width) = plan.tiles[tile], grid.shape
    left, right, top, bottom = own[t.X], own[t.X + 1], own[t.Y], own[t.Y + 1]
    is_free = max(own[t.DX], own[t.DY]) == -t.FAR and min(own[t.DX + 1], own[t.DY + 1]) == t.FAR
    for y in range(0 if is_free else height):
        for x in range(width):
            if grid[y, x] == plan.settings[t.PLAYER]:
                left, right = max(left, x + own[t.DX]), min(right, x + own[t.DX + 1])
                top, bottom = max(top, y + own[t.DY]), min(bottom, y + own[t.DY + 1])
    left, top = min(left, own[t.X + 1]), min(top, own[t.Y + 1])
    return left, max(left, right), top, max(top, bottom)


@large_lean_kernel
def _unlikeness(plan: Plan, grid: Bytes, x: int, y: int, context: int) -> float:
    cost = 0.0
    for index in range(9):
        column, row, tile = x + index % 3 - 1, y + index // 3 - 1, int(np.int64(OUTSIDE))
        if 0 <= column < grid.shape[1] and 0 <= row < len(grid):
            tile = int(np.int64(grid[row, column]))
            if plan.tiles[tile, IS_PIECE]:
                tile, cost = plan.settings[FLOOR], cost + _BY_A_PIECE
        if context >= 0 and tile != plan.contexts[context, index]:
            cost += _IN_A_WALL if index == 4 else 1
    return cost


@large_lean_kernel
def place(
    plan: Plan, grid: Bytes, locks: Flags, tile: int, looks: int, streams: Streams, row: int
) -> None:
    """Sets a piece on the best of some cells where it may be. If none fits, it clears one."""
    traits, (left, right, top, bottom) = plan.tiles[tile], _zone(plan, grid, tile)
    context = traits[t.FIRST_CONTEXT] + below(streams, row, traits[t.CONTEXTS])
    best_x, best_y, least = -1, -1, math.inf
    for look in range(looks + 8 * LOOKS):
        if look >= looks and least < _MISFIT:
            break
        x, y = (
            left + below(streams, row, right - left + 1),
            top + below(streams, row, bottom - top + 1),
        )
        while traits[t.STANDS] and y < bottom and grid[y + 1, x] == plan.settings[FLOOR]:
            y += 1
        if locks[y, x] or plan.tiles[grid[y, x], IS_PIECE]:
            continue
        cost = _unlikeness(plan, grid, x, y, context) + 2 * uniform(streams, row)
        if not _fits(plan, grid, x, y, tile):
            cost += _MISFIT * (
                1 + is_fixed(plan, locks, x, y) + (grid[y, x] != plan.settings[FLOOR])
            )
        if cost < least:
            best_x, best_y, least = x, y, cost
    if best_x < 0:
        return
    for flips in plan.images:
        x, y = image_of(grid, best_x, best_y, flips)
        if (
            least >= _MISFIT
            and plan.tiles[grid[y, x], t.IS_MIRRORED]
            and not is_fixed(plan, locks, x, y)
        ):
            grid[y, x] = plan.settings[FLOOR]
    grid[best_y, best_x] = tile


@large_lean_kernel
def lift(plan: Plan, grid: Bytes, x: int, y: int) -> None:
    """Takes a piece away. One that was dug into a wall leaves that wall."""
    under = plan.settings[FLOOR]
    for flips in plan.images[1:]:
        column, row = image_of(grid, x, y, flips)
        if (
            plan.tiles[grid[row, column], t.IS_MIRRORED]
            and not plan.tiles[grid[row, column], IS_PIECE]
        ):
            under = int(np.int64(grid[row, column]))
    is_inside = 0 < x < grid.shape[1] - 1 and 0 < y < len(grid) - 1
    grid[y, x] = plan.settings[t.WALL] if plan.settings[t.KEEPS_EDGE] and not is_inside else under


@large_lean_kernel
def strip(plan: Plan, grid: Bytes, locks: Flags) -> None:
    """Lifts every piece that is not locked."""
    for y in range(len(grid)):
        for x in range(grid.shape[1]):
            if plan.tiles[grid[y, x], IS_PIECE] and not locks[y, x]:
                lift(plan, grid, x, y)


@kernel
def put_back(
    plan: Plan, grid: Bytes, before: Bytes, locks: Flags, streams: Streams, row: int
) -> None:
    """Returns the pieces of `before` to their cells in new terrain, or else to others."""
    homeless = np.zeros(len(plan.tiles), np.int64)
    for y in range(len(grid)):
        for x in range(grid.shape[1]):
            tile = int(np.int64(before[y, x]))
            if plan.tiles[tile, IS_PIECE] and not locks[y, x]:
                own = plan.tiles[tile]
                is_home = own[t.X] <= x <= own[t.X + 1] and own[t.Y] <= y <= own[t.Y + 1]
                if is_home and _fits(plan, grid, x, y, tile):
                    grid[y, x] = tile
                else:
                    homeless[tile] += 1
    for tile in plan.pieces:
        for _ in range(homeless[tile]):
            place(plan, grid, locks, tile, int(np.int64(LOOKS)), streams, row)


@large_lean_kernel
def count_of(grid: Bytes, tile: int) -> int:
    """Counts the cells that have `tile`."""
    count = 0
    for y in range(len(grid)):
        for x in range(grid.shape[1]):
            count += grid[y, x] == tile
    return count


@kernel
def mirror_terrain(plan: Plan, grids: Bytes, locks: Flags, rows: Ints) -> None:
    """Leaves in `rows` only terrain, which agrees with its mirror images."""
    for row in rows:
        strip(plan, grids[row], locks)
        mirror(plan, grids[row], locks, int(np.int64(-1)))


@kernel
def furnish(
    plan: Plan, grids: Bytes, befores: Bytes, locks: Flags, streams: Streams, rows: Ints
) -> None:
    """Gives terrain the pieces of `befores`; or if that is empty, as many as an example has."""
    for row in rows:
        grid, example = grids[row], below(streams, row, len(plan.amounts))
        mirror(plan, grid, locks, plan.settings[FLOOR])  # of what was dug to join regions
        if len(befores):
            put_back(plan, grid, befores[row], locks, streams, row)
        for tile in plan.pieces:
            own = plan.tiles[tile]
            wanted = 0 if len(befores) else int(plan.amounts[example, tile] + uniform(streams, row))
            wanted = count_of(grid, own[t.TIED]) if own[t.TIED] >= 0 else wanted
            for _ in range(min(max(wanted, own[t.LEAST]), own[t.MOST]) - count_of(grid, tile)):
                place(plan, grid, locks, tile, int(np.int64(LOOKS)), streams, row)
