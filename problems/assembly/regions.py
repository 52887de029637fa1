"""Numbers the connected groups of a grid's open cells."""

import numpy as np

from pcgrl.core.arrays import Flags, Ints
from pcgrl.kernels.compiler import kernel


@kernel
def regions_in(is_open: Flags) -> Ints:
    """Returns, by `[y, x]`, the number of each cell's region from 1, or 0 where it is not open."""
    height, width = is_open.shape
    labels, stack, count = np.zeros((height, width), np.int64), np.empty(is_open.size, np.int64), 0
    for first in range(is_open.size):
        if not is_open[first // width, first % width] or labels[first // width, first % width]:
            continue
        count, stack[0], top = count + 1, first, 1
        labels[first // width, first % width] = count
        while top:
            (row, column), top = divmod(stack[top - 1], width), top - 1
            for y, x in (
                (row - 1, column),
                (row + 1, column),
                (row, column - 1),
                (row, column + 1),
            ):
                if 0 <= y < height and 0 <= x < width and is_open[y, x] and not labels[y, x]:
                    labels[y, x], stack[top], top = count, y * width + x, top + 1
    return labels
