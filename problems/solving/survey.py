"""What is unfair in a level: where the player can be stuck, and what no win takes."""

import numpy as np

from pcgrl.core.arrays import Bytes
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.solving.graph import CELL, CONTACT_KINDS
from pcgrl.problems.solving.plays import Plays, dead_ends, find_ways, moves_through

REACHED, OUT_OF_REACH, DEAD_END = 1, 2, 4


@kernel
def surveyed(plays: Plays, grid: Bytes, items: int, search: int) -> tuple[Bytes, bool]:
    """Returns those bits for each cell, and False if a cap was reached before all were known.

    `items` has a bit for each tile to collect, and `search` is as for `dead_ends`.
    """
    found = np.zeros(grid.size, np.uint8)
    for state in range(len(plays.graph.states) - 1):
        found[plays.graph.states[state, CELL]] = REACHED
    for contact in plays.graph.contacts:
        found[contact // CONTACT_KINDS] = REACHED
    is_known = find_ways(plays, grid, items)
    is_stuck = dead_ends(plays, search if is_known else 0)
    is_known &= len(is_stuck) > 0
    for cell in range(grid.size):
        is_lost = items >> grid.flat[cell] & 1 and moves_through(plays, cell) == 0
        found[cell] |= OUT_OF_REACH * is_lost | DEAD_END * (is_known and is_stuck[cell])
    return found, is_known
