"""How alike levels are: by their 3x3 patterns of tiles, and cell by cell."""

import math
from collections.abc import Sequence

import numpy as np

from pcgrl.core.arrays import Bytes, Floats, Ints
from pcgrl.kernels.compiler import kernel

SIDE = 3
_TILE_BITS = 6


def shares_of(grids: Sequence[Bytes]) -> tuple[Ints, Floats]:
    """Returns the patterns in `grids`, sorted, and the share that each has of all."""
    patterns, counts = np.unique(np.concatenate([_patterns(g) for g in grids]), return_counts=True)
    return patterns, counts / counts.sum()


@kernel
def _patterns(grid: Bytes) -> Ints:
    height, width = grid.shape
    found = np.empty(max(0, height - SIDE + 1) * max(0, width - SIDE + 1), np.int64)
    count = 0
    for y in range(height - SIDE + 1):
        pattern = 0
        for x in range(width):
            for down in range(SIDE):
                pattern = pattern << _TILE_BITS | grid[y + down, x]
            pattern &= (1 << _TILE_BITS * SIDE * SIDE) - 1
            if x >= SIDE - 1:
                found[count] = pattern
                count += 1
    return found


@kernel
def distances(grids: Bytes, rows: Ints, known: Ints, shares: Floats) -> Ints:
    """Returns each level's Jensen-Shannon divergence from the `shares`, in millibits."""
    found, counts = np.empty(len(rows), np.int64), np.zeros(len(known), np.int64)
    for i, row in enumerate(rows):
        places, last, place = _patterns(grids[row]), -1, -1
        for k in range(len(places)):
            if places[k] != last:  # most are the same as the one before
                last = places[k]
                place = min(np.searchsorted(known, last), len(known) - 1)
                place = place if known[place] == last else -1
            places[k] = place
            counts[place] += place >= 0
        # With no pattern in common it is one bit, and each that they share takes from that.
        bits = 1.0
        for place in places:
            if place >= 0 and counts[place]:
                ours, theirs = counts[place] / len(places), shares[place]
                both, counts[place] = ours + theirs, 0
                bits += (ours * math.log2(ours / both) + theirs * math.log2(theirs / both)) / 2
        found[i] = round(1000 * bits)
    return found


@kernel
def is_copy(grid: Bytes, example: Bytes, empty: int, percent: int) -> bool:
    """Returns whether `percent` of the cells agree, with one laid anywhere within the other.

    Cells that are empty in both do not count.
    """
    height, width = min(len(grid), len(example)), min(grid.shape[1], example.shape[1])
    most_unlike = height * width * (100 - percent) // 100
    for down in range(abs(len(grid) - len(example)) + 1):
        for across in range(abs(grid.shape[1] - example.shape[1]) + 1):
            ours = grid[down * (len(grid) > height) :, across * (grid.shape[1] > width) :]
            theirs = example[
                down * (len(example) > height) :, across * (example.shape[1] > width) :
            ]
            filled = unlike = 0
            for y in range(height - 1, -1, -1):
                for x in range(width):
                    filled += ours[y, x] != empty or theirs[y, x] != empty
                    unlike += ours[y, x] != theirs[y, x]
                if unlike > most_unlike:
                    break
            if filled and 100 * unlike <= filled * (100 - percent):
                return True
    return False
