"""Starts in which each cell is drawn by itself."""

import functools
from itertools import accumulate

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Floats, Ints, Streams
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import uniform


def draw_noise(problem: Problem, grids: Bytes, streams: Streams, rows: Ints) -> None:
    """In proportion to each tile's `start`."""
    _draw(grids, streams, rows, _thresholds(problem))


@functools.lru_cache(maxsize=16)
def _thresholds(problem: Problem) -> Floats:
    *sums, total = accumulate(tile.start for tile in problem.tiles)
    return np.array([each / total for each in sums])


@kernel
def _draw(grids: Bytes, streams: Streams, rows: Ints, thresholds: Floats) -> None:
    for row in rows:
        for y in range(grids.shape[1]):
            for x in range(grids.shape[2]):
                drawn, tile = uniform(streams, row), 0
                for threshold in thresholds:
                    tile += drawn >= threshold
                grids[row, y, x] = tile
