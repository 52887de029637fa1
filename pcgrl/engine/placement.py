"""Which edits are worth trying, going by the tiles alone."""

import functools
import math

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Flags, Ints
from pcgrl.engine.batch import Engine
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.representations.own import level_arguments

# Each is a bit for every tile that has the trait, but for the last.
_PLACEABLE, _UNIQUE, _GROUNDED, _SOLID, _IS_WALLED = range(5)


@functools.lru_cache(maxsize=16)
def tile_traits(problem: Problem) -> Ints:
    """Returns the table that `spent_tiles` and `placeable_tiles` take for a game."""
    table = [(not tile.stacks, tile.unique, tile.grounded, tile.solid) for tile in problem.tiles]
    return np.append(2 ** np.arange(len(table), dtype=np.int64) @ table, problem.walled)


def useful_actions(engine: Engine, agents: Ints, edits_per_cell: int | None = None) -> Flags:
    """Returns `[i, flat action]`, which is False where an edit is idle or misplaces a tile."""
    task, cursors = engine.task, engine.cursors[agents]
    editing, rows = task.representation, agents // task.agents
    side = math.isqrt(editing.edits_per_step) if editing.has_cursor else 0
    width, height = (side, side) if side else task.size
    corners = cursors - side // 2 if side else 0 * cursors
    placeable = placeable_in(engine, rows, corners, width, height, edits_per_cell)
    by_cell = placeable.reshape(len(agents), height * width, -1)
    level = engine.shown(level_arguments(type(editing), "useful_actions"), rows)
    if edits_per_cell and "locks" in level:
        level["locks"] |= engine.heatmaps[rows] >= edits_per_cell
    return editing.useful_actions(task.size, by_cell, cursors, **level)


def placeable_in(
    engine: Engine,
    rows: Ints,
    corners: Ints,
    width: int,
    height: int,
    edits_per_cell: int | None = None,
) -> Flags:
    """Returns which tiles are worth placing, as `[i, y, x, tile]`, in a window of each row.

    Window i has its top left at `corners[i]`. A cell that has had `edits_per_cell` takes no more.
    """
    problem = engine.task.problem
    placeable = np.zeros((len(rows), height, width, problem.placeable_count), bool)
    locks = engine.locks | (engine.heatmaps >= edits_per_cell) if edits_per_cell else engine.locks
    fill(engine.grids, locks, corners, rows, tile_traits(problem), placeable)
    return placeable


@lean_kernel
def spent_tiles(grid: Bytes, traits: Ints) -> int:
    """Returns a bit for each unique tile that the level already has."""
    present = 0
    for y in range(grid.shape[0] if traits[_UNIQUE] else 0):
        for x in range(grid.shape[1]):
            present |= 1 << grid[y, x]
    return int(present & traits[_UNIQUE])


@lean_kernel
def placeable_tiles(grid: Bytes, locks: Flags, traits: Ints, spent: int, x: int, y: int) -> int:
    """Returns a bit for each tile that is worth placing at (x, y)."""
    if locks[y, x]:
        return 0
    barred = spent | 1 << grid[y, x]
    stands = traits[_SOLID] >> grid[y + 1, x] & 1 if y + 1 < len(grid) else traits[_IS_WALLED]
    if not stands or (y > 0 and traits[_SOLID] >> grid[y - 1, x] & 1):
        barred |= traits[_GROUNDED]
    return int(traits[_PLACEABLE] & ~barred)


@kernel
def fill(
    grids: Bytes, locks: Flags, corners: Ints, rows: Ints, traits: Ints, placeable: Flags
) -> None:
    """The kernel of `placeable_in`, which leaves the cells outside the level as they are."""
    for i, row in enumerate(rows):
        grid, locked, left, top = grids[row], locks[row], corners[i, 0], corners[i, 1]
        spent = spent_tiles(grid, traits)
        for y in range(max(0, top), min(grid.shape[0], top + placeable.shape[1])):
            for x in range(max(0, left), min(grid.shape[1], left + placeable.shape[2])):
                tiles = placeable_tiles(grid, locked, traits, spent, x, y)
                for tile in range(placeable.shape[3]):
                    placeable[i, np.uintp(y - top), np.uintp(x - left), tile] = (tiles >> tile) & 1
