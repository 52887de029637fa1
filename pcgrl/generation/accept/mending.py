"""One round of making a level fair, as a kernel."""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.solving.plays import HAS_GRAPH, Plays, dead_ends
from pcgrl.problems.solving.survey import DEAD_END, OUT_OF_REACH, REACHED, surveyed

UNFAIR, FAIR, CHANGED = range(3)
# A game's table. The first two have a bit for each tile, and the last is as for `dead_ends`.
ITEMS, _FOES, _FLOOR, _WALL, _SIDE_VIEW, _SEARCH = range(6)
MOST_ROUNDS = 12
_MOST_FILLED = 0.06  # of the cells; more would spoil the level's looks


@kernel
def mend_once(
    plays: Plays, grid: Bytes, start: Bytes, kept: Flags, table: Ints, counted: int
) -> int:
    """Fills the dead ends, or else moves what is out of reach, in a `grid` that began as `start`.

    `counted` has a bit for each tile that the goal counts.
    """
    if not plays.notes[HAS_GRAPH]:
        return UNFAIR
    marks, is_known = surveyed(plays, grid, table[ITEMS], table[_SEARCH])
    # Dead ends that come from lost health stay, since to keep enough of it is the puzzle.
    is_unhurt_stuck, has_ends, changes, filled = dead_ends(plays, 0), False, 0, 0
    for cell in range(grid.size if table[_SIDE_VIEW] or not table[_SEARCH] else 0):
        has_ends |= marks[cell] & DEAD_END != 0
    for cell in range(grid.size if has_ends else 0):
        if is_unhurt_stuck[cell] and not kept.flat[cell]:
            grid.flat[cell], changes = table[_WALL], changes + 1
    for cell in range(0 if changes else grid.size):  # filling changes what is in reach
        tile = np.int64(grid.flat[cell])
        if marks[cell] & OUT_OF_REACH and not (kept.flat[cell] or table[_FOES] >> tile & 1):
            free = _nearest_free(grid, cell, marks, kept, table) if counted >> tile & 1 else -1
            grid.flat[cell], changes = table[_FLOOR], changes + 1
            if free >= 0:
                grid.flat[free] = tile
    for cell in range(grid.size):
        filled += (grid.flat[cell] == table[_WALL]) != (start.flat[cell] == table[_WALL])
    if not changes:
        return FAIR if is_known else UNFAIR
    return UNFAIR if filled / grid.size > _MOST_FILLED else CHANGED


@lean_kernel
def _nearest_free(grid: Bytes, cell: int, marks: Bytes, kept: Flags, table: Ints) -> int:
    """Returns the nearest floor in reach, on the ground if there is gravity; or -1."""
    (height, width), best, least = grid.shape, -1, grid.size + 1
    for y in range(height):
        for x in range(width):
            is_free = marks[y * width + x] & REACHED and grid[y, x] == table[_FLOOR]
            hangs = table[_SIDE_VIEW] and y + 1 < height and grid[y + 1, x] != table[_WALL]
            away = abs(x - cell % width) + abs(y - cell // width)
            if is_free and not hangs and not kept[y, x] and away < least:
                best, least = y * width + x, away
    return best
