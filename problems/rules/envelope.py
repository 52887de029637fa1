"""A quick bound on where a body with `[physics]`, and no ability, can get.

From each foothold it floods the cells that the feet could pass, first upward and then downward,
under the highest arc. Hazards and planks stop nothing, so it errs only in the player's favour.
"""

import math

from pcgrl.core.arrays import Ints
from pcgrl.kernels.compiler import large_lean_kernel

# The bits of a cell. Above them is the height of the ledge that a jump from its floor gets onto.
SOLID, LADDER, END, _TAKEN, LIFT = 1, 2, 4, 8, 16
# The feet leave a column 1.6 cells before they could be on the next but one, and a jump rises 0.3
# above its ledge. The rest of each is to spare. On a ladder, the feet hold on above a cell's floor.
_LEAD, _EXTRA_RISE, _ON_LADDER = 2.0, 0.45, 0.6


@large_lean_kernel
def may_reach(
    cells: Ints, stride: int, start: int, lift: int, gravity: float, work: tuple[Ints, Ints, Ints]
) -> bool:
    """Returns False only if no play leads from `start` to an END.

    `cells` has a SOLID rim, and is changed. `lift` is the jump's, and `gravity` is for a body that
    runs a cell in a unit of time. Each array of `work` has room for twice the cells in the rim.
    """
    (seen, footholds, waiting), taken, found = work, 0, 1
    for cell in range(len(cells)):
        seen[cell] = 0
    footholds[0] = start
    while taken < found:
        source, taken = footholds[taken], taken + 1
        holds = cells[source] & LADDER != 0
        peak = max(cells[source] // LIFT, lift * holds) + _EXTRA_RISE + _ON_LADDER * holds
        apex = _LEAD + math.sqrt(2 * peak / gravity)
        (top, left), count = divmod(source, stride), 1
        waiting[0] = 2 * source
        while count:
            count -= 1
            cell, falls = waiting[count] >> 1, waiting[count] & 1
            for near in (cell, cell - stride):  # the centre may be in the cell above the feet
                if cells[near] & END:
                    return True
                if (cells[near] & LADDER or (near == cell and cells[near] >= LIFT)) and not (
                    cells[near] & _TAKEN
                ):
                    cells[near] |= _TAKEN
                    footholds[found], found = near, found + 1
            y, x = divmod(cell, stride)
            for dx, dy in ((-1, 0), (1, 0), (0, 1), (0, falls - 1)):
                near, phase = cell + dy * stride + dx, falls | (dy > 0)
                if cells[near] & SOLID or seen[near] >= 2 * taken + 1 - phase:
                    continue
                late = max(0.0, abs(x + dx - left) - apex)
                if top - y - dy <= peak - gravity * late * late / 2:
                    seen[near] = 2 * taken + 1 - phase
                    waiting[count], count = 2 * near + phase, count + 1
    return False
