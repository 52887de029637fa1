"""The sidescroller, within the limits of the PCG Benchmark's Mario, for levels of 150x15."""

import numba
import numpy as np

import pcgrl
from pcgrl.core import Metric, Range

# How often each row may change from one tile to another. The benchmark's own ends take four in the
# row that the player starts on.
MOST_CHANGES = np.array([0, 0, 0, 0, 6, 12, 24, 12, 12, 24, 49, 24, 24, 45, 24])
EMPTY, ENEMY, COIN = 0, 2, 5


@numba.njit
def noise(grid):
    total = 0
    for y in range(len(grid)):
        beyond = int(y == len(grid) - 1)  # ground, or air
        changes = (grid[y, 0] != beyond) + (grid[y, -1] != beyond)
        for x in range(1, grid.shape[1]):
            changes += grid[y, x] != grid[y, x - 1]
        total += max(0, changes - MOST_CHANGES[max(0, y + len(MOST_CHANGES) - len(grid))])
    return total


@numba.njit
def strain(grid):
    """Counts the cells by which gaps are wider than 4, or walls rise by more than 3."""
    total = gap = last = 0
    for x in range(grid.shape[1]):
        height = 0
        while height < len(grid) and grid[-1 - height, x] not in (EMPTY, ENEMY, COIN):
            height += 1
        gap = 0 if height else gap + 1
        total += (gap > 4) + max(0, height - max(1, last) - 3)
        last = height or last
    return total


problem = pcgrl.extend(
    "sidescroller",
    "runner",
    {Metric("noise", Range(0, 0)): noise, Metric("strain", Range(0, 0)): strain},
)
