"""Moving a landmark or another counted tile to a new cell, as one step of the search.

By single edits, a move must first break the tile's count, which the score punishes.
"""

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.kernels.compiler import large_lean_kernel, lean_kernel
from pcgrl.kernels.streams import below

_MOVES, _STANDS, _WANTS_DOORWAY, _SOLID = range(4)
_TRIES = 40


def movable_kinds(problem: Problem) -> Flags:
    """Returns what `relocate` must know of each tile; or no rows, unless a game file counts any."""

    def listed(kind: str) -> set[str]:
        return {name for each in problem.metrics if each.kind == kind for name in each.tiles}

    counted, in_doorways = listed("count"), listed("in_doorway")
    kinds = np.array([
        (
            tile.name in counted and not tile.solid and number != problem.floor,
            tile.grounded or (tile.unique and problem.side_view),
            tile.name in in_doorways,
            tile.solid,
        )
        for number, tile in enumerate(problem.tiles)
    ], bool)  # fmt: skip
    return kinds if kinds[:, _MOVES].any() else kinds[:0]


@large_lean_kernel
def relocate(
    grid: Bytes, locks: Flags, kinds: Flags, floor: int, streams: Streams, row: int, changes: Ints
) -> None:
    """Proposes two changes, which together make a move. Only `locks` hold a tile in place."""
    (height, width), seen, source = grid.shape, 0, 0
    for cell in range(grid.size):
        if kinds[grid.flat[cell], _MOVES] and not locks.flat[cell]:
            seen += 1
            source = cell if below(streams, row, seen) == 0 else source
    tile, target = grid.flat[source], source
    for _ in range(_TRIES if seen else 0):
        x, y = below(streams, row, width), below(streams, row, height)
        while kinds[tile, _STANDS] and y + 1 < height and grid[y + 1, x] == floor:
            y += 1
        if grid[y, x] == floor and not locks[y, x]:
            target = y * width + x
            across = _is_solid(grid, kinds, x - 1, y) and _is_solid(grid, kinds, x + 1, y)
            down = _is_solid(grid, kinds, x, y - 1) and _is_solid(grid, kinds, x, y + 1)
            if across != down or not kinds[tile, _WANTS_DOORWAY]:
                break
    changes[0, 0], changes[0, 1], changes[1, 0], changes[1, 1] = source, floor, target, tile


@lean_kernel
def _is_solid(grid: Bytes, kinds: Flags, x: int, y: int) -> bool:
    return not (0 <= x < grid.shape[1] and 0 <= y < grid.shape[0]) or bool(
        kinds[grid[y, x], _SOLID]
    )
