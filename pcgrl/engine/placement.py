"""Which edits are worth trying, going by the tiles alone."""

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Flags, Ints
from pcgrl.engine.batch import Engine
from pcgrl.kernels.compiler import kernel, lean_kernel

_UNIQUE, _GROUNDED, _SOLID = range(3)


def tile_traits(problem: Problem) -> Flags:
    return np.array([(tile.unique, tile.grounded, tile.solid) for tile in problem.tiles])


def useful_actions(engine: Engine, agents: Ints) -> Flags:
    """`[i, flat action]`: False for edits that change nothing or misplace a tile."""
    task = engine.task
    at_cursor = task.representation.has_cursor
    traits, rows, cursors = tile_traits(task.problem), agents // task.agents, engine.cursors[agents]
    placeable = np.empty((len(rows), 1 if at_cursor else task.size.cells, len(traits)), bool)
    _fill(engine.grids, engine.locks, cursors, rows, traits, at_cursor, placeable)
    return task.representation.useful_actions(task.size, placeable, cursors)


@lean_kernel
def spent_tiles(grid: Bytes, traits: Flags) -> int:
    """A bit for each unique tile that the level already has."""
    spent = 0
    for tile in range(len(traits)):
        if traits[tile, _UNIQUE]:
            found = False
            for y in range(grid.shape[0]):
                for x in range(grid.shape[1]):
                    found |= grid[y, x] == tile
            spent |= found << tile
    return spent


@lean_kernel
def placeable_tiles(grid: Bytes, locks: Flags, traits: Flags, spent: int, x: int, y: int) -> int:
    """A bit for each tile that is worth placing at (x, y)."""
    if locks[y, x]:
        return 0
    barred = spent | 1 << grid[y, x]
    hangs = y + 1 < grid.shape[0] and not traits[grid[y + 1, x], _SOLID]
    if hangs or (y > 0 and traits[grid[y - 1, x], _SOLID]):
        for tile in range(len(traits)):
            barred |= traits[tile, _GROUNDED] << tile
    return int(~barred & ((1 << len(traits)) - 1))


@kernel
def _fill(
    grids: Bytes,
    locks: Flags,
    cursors: Ints,
    rows: Ints,
    traits: Flags,
    at_cursor: bool,
    placeable: Flags,
) -> None:
    for i, row in enumerate(rows):
        grid, locked = grids[row], locks[row]
        spent = spent_tiles(grid, traits)
        x, y = (cursors[i, 0], cursors[i, 1]) if at_cursor else (0, 0)
        for cell in range(placeable.shape[1]):
            tiles = placeable_tiles(grid, locked, traits, spent, x, y)
            for tile in range(len(traits)):
                placeable[i, cell, tile] = (tiles >> tile) & 1
            x, y = (x + 1, y) if x + 1 < grid.shape[1] else (0, y + 1)
