"""What the representations with a cursor share: moving it, and painting around it."""

import numpy as np

from pcgrl.core import Size
from pcgrl.core.arrays import NO_TILE, Flags, Ints, Streams
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.kernels.streams import below

BLOCK_CELLS = 9  # the 3x3 around the cursor, in reading order
MIDDLE = 4
LEFT, RIGHT, UP, DOWN = range(4)
WAYS = 4
# Of a new policy's casts, against its other choices. A random cast spends much of a budget.
CAST_LOG_ODDS = -3.0


@lean_kernel
def hop(
    width: int, height: int, at_random: bool, cursors: Ints, streams: Streams, row: int
) -> None:
    """Moves a cursor to a random cell, or to the next in reading order."""
    if at_random:
        x, y = below(streams, row, width), below(streams, row, height)
    else:
        y, x = divmod((cursors[row, 1] * width + cursors[row, 0] + 1) % (width * height), width)
    cursors[row, 0], cursors[row, 1] = x, y


@lean_kernel
def walk(width: int, height: int, warp: bool, cursors: Ints, row: int, way: int) -> None:
    """Moves a cursor one cell. Any number but the four ways leaves it where it is."""
    x = cursors[row, 0] + (way == RIGHT) - (way == LEFT)
    y = cursors[row, 1] + (way == DOWN) - (way == UP)
    if warp:
        x, y = x % width, y % height
    cursors[row, 0], cursors[row, 1] = min(max(x, 0), width - 1), min(max(y, 0), height - 1)


def open_ways(size: Size, cursors: Ints, warp: bool) -> Flags:
    """Returns `[i, way]`: whether a step that way would move the cursor."""
    ways: Flags = (cursors.repeat(2, axis=1) != (0, size.width - 1, 0, size.height - 1)) | warp
    return ways


@lean_kernel
def dab(
    width: int, height: int, cursors: Ints, edits: Ints, row: int, cell: int, tile: int
) -> None:
    """Proposes `tile` for one cell of the 3x3 block, unless that lies outside the level."""
    x, y = cursors[row, 0] + cell % 3 - 1, cursors[row, 1] + cell // 3 - 1
    edits[row, cell, 0], edits[row, cell, 1] = x, y
    edits[row, cell, 2] = tile if 0 <= x < width and 0 <= y < height else NO_TILE


@lean_kernel
def cast(
    width: int, height: int, cursors: Ints, edits: Ints, row: int, brush: int, tile: int
) -> None:
    """Proposes `tile` under the cursor if `brush` is 1, and for the whole block if it is 2."""
    for cell in range(BLOCK_CELLS):
        paints = brush == 2 or (brush == 1 and cell == MIDDLE)
        dab(width, height, cursors, edits, row, cell, tile if paints else NO_TILE)


def useful_casts(placeable: Flags) -> Flags:
    """Returns whether each tile is worth placing on one cell, and then on the block."""
    return np.concatenate([placeable[:, MIDDLE], placeable.sum(axis=1) > 1], axis=1)


def cast_actions(idle: int, tile_count: int, flat: Ints) -> Ints:
    """Returns (kind, tile) actions. The first `idle` flat actions place nothing."""
    brush, tile = np.divmod(flat - idle, tile_count)
    return np.where(flat < idle, [flat, 0 * flat], [idle + brush, tile]).T
