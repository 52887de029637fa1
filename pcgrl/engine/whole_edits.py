"""Edits of several cells, which are made whole or not at all."""

import numpy as np
from numpy.typing import NDArray

from pcgrl.core.arrays import NO_TILE, Bytes, Flags, Ints
from pcgrl.engine.stepping import EDITS, FORFEITED, MAX_HEAT
from pcgrl.kernels.compiler import kernel


@kernel
def apply_whole_edits(
    proposals: Ints,
    rows: Ints,
    grids: Bytes,
    locks: Flags,
    heatmaps: NDArray[np.uint16],
    counters: Ints,
    max_edits: int,
    changed: Ints,
    by_step: bool,
) -> int:
    """Does what `apply_edits` does, but makes all the `proposals[agent]` of an agent or none.

    A lock refuses them, and so does a cell that an earlier agent has just changed. If they cost
    more than is left of the budget, that rest is forfeited. With `by_step` they cost one edit.
    """
    agents, count = len(proposals) // len(grids), 0
    takers = np.zeros(grids.shape[1:], np.int64)  # the last agent to claim each cell, plus one
    for row in rows:
        before, first = counters[EDITS, row], row * agents
        for agent in range(first, first + agents):
            cost, is_refused = 0, False
            for k in range(proposals.shape[1]):
                x, y, tile = proposals[agent, k, 0], proposals[agent, k, 1], proposals[agent, k, 2]
                if tile < 0 or grids[row, y, x] == tile or takers[y, x] == agent + 1:
                    proposals[agent, k, 2] = NO_TILE
                elif locks[row, y, x] or first < takers[y, x] <= agent:
                    proposals[agent, k, 2], is_refused = NO_TILE, True
                else:
                    takers[y, x], cost = agent + 1, 1 if by_step else cost + 1
            left = max_edits - counters[EDITS, row] - counters[FORFEITED, row]
            if cost > left and not is_refused:
                counters[FORFEITED, row] += left
                is_refused = True
            counters[EDITS, row] += 0 if is_refused else cost
            for k in range(proposals.shape[1]):
                x, y, tile = proposals[agent, k, 0], proposals[agent, k, 1], proposals[agent, k, 2]
                if tile >= 0 and is_refused:
                    proposals[agent, k, 2], takers[y, x] = NO_TILE, 0
                elif tile >= 0:
                    grids[row, y, x] = tile
                    heatmaps[row, y, x] = min(heatmaps[row, y, x] + 1, MAX_HEAT)
        changed[count] = row
        count += counters[EDITS, row] > before
    return count
