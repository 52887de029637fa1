"""Starts in which each cell is drawn by itself."""

import functools
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from pcgrl.core import InputError, Problem, Size
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import fill_uniform, uniform
from pcgrl.problems.starts.furnishing import furnishing
from pcgrl.problems.starts.staged import Stage, Staged

_AT_ONCE = 16  # a loop over a whole number of so many cells is all in vector instructions


@dataclass(frozen=True)
class Noise(Staged):
    """Each cell is a random tile, in proportion to the tiles' `start` shares."""

    def stages(self, problem: Problem, size: Size, count: int) -> list[Stage]:
        return [(_draw, _thresholds(problem))]


@dataclass(frozen=True)
class AnyDensity(Staged):
    """Each cell is wall or floor, and each start has its own random share of walls."""

    def stages(self, problem: Problem, size: Size, count: int) -> list[Stage]:
        return [(_draw_any_density,), *furnishing(problem, size)]


@functools.lru_cache(maxsize=16)
def _thresholds(problem: Problem) -> Floats:
    *sums, total = accumulate(tile.start for tile in problem.tiles)
    if not total:
        raise InputError(f"noise needs a tile with a `start`, and {problem.name} has none")
    return np.array([each / total for each in sums])


@kernel
def _draw(grids: Bytes, locks: Flags, streams: Streams, rows: Ints, thresholds: Floats) -> None:
    height, width = grids.shape[1:]
    cells = -(-height * width // _AT_ONCE) * _AT_ONCE
    drawn, tiles = np.zeros(cells), np.zeros(cells, np.int64)
    for row in rows:
        fill_uniform(streams, row, drawn[: height * width])
        for cell in range(cells):
            tiles[cell] = 0
        for threshold in thresholds:
            for cell in range(cells):
                tiles[cell] += drawn[cell] >= threshold
        for y in range(height):
            for x in range(width):
                grids[row, y, x] = tiles[np.uintp(y * width + x)]


@kernel
def _draw_any_density(grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
    for row in rows:
        empty_share = uniform(streams, row)
        for y in range(grids.shape[1]):
            for x in range(grids.shape[2]):
                grids[row, y, x] = uniform(streams, row) >= empty_share
