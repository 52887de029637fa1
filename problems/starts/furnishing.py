"""Turning a drawing of walls into a level of any game: its own tiles, landmarks and counts."""

import functools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from pcgrl.core import Problem, Range, Size
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.kernels.streams import below
from pcgrl.problems.starts.staged import Stage

_TRIES = 60
_ONE = Range(1, 1)


def wall_tile(problem: Problem) -> int:
    """Returns the number of the game's commonest solid tile, or of its floor if none is solid."""
    solids = [number for number, tile in enumerate(problem.tiles) if tile.solid]
    return max(solids, key=lambda number: problem.tiles[number].start, default=problem.floor)


def furnishing(problem: Problem, size: Size, solid: Sequence[bool] = (False, True)) -> list[Stage]:
    """Makes each number a wall or floor, as `solid` says, and adds the counted tiles."""
    tiles, counts = np.where(solid, wall_tile(problem), problem.floor), counted_tiles(problem, size)
    stages: list[Stage] = [] if tiles.tolist() == [0, 1] else [(retile, tiles)]
    return [*stages, placing(problem, counts, size)] if counts else stages


@lean_kernel
def retile(grids: Bytes, locks: Flags, streams: Streams, rows: Ints, tiles: Ints) -> None:
    """Puts `tiles[number]` in place of each number."""
    for row in rows:
        for y in range(grids.shape[1]):
            for x in range(grids.shape[2]):
                grids[row, y, x] = tiles[grids[row, y, x]]


@functools.lru_cache(maxsize=16)
def counted_tiles(problem: Problem, size: Size) -> dict[int, Range]:
    """Returns how many of each tile a good level has, by its number, with the landmarks first."""
    numbers, goal = {tile.name: i for i, tile in enumerate(problem.tiles)}, problem.goal(size)
    counts = {number: _ONE for number, tile in enumerate(problem.tiles) if tile.unique}
    for metric in problem.metrics:
        if metric.name in goal and len(metric.counts) == 1:
            counts.setdefault(numbers[metric.counts[0]], goal[metric.name])
    return counts


def placing(problem: Problem, counts: Mapping[int, Range], size: Size) -> Stage:
    """Puts `counts[tile]` of each tile on the floor, in place of any there, and pins landmarks."""
    table = []
    for number, wanted in counts.items():
        low = int(max(0, wanted.low))
        high = int(wanted.high) if math.isfinite(wanted.high) else 2 * low
        tile = problem.tiles[number]
        stands = tile.grounded or (tile.unique and problem.side_view)
        table.append((number, low, min(high, size.cells), tile.unique, stands))
    solid = np.array([tile.solid for tile in problem.tiles])
    return _place, np.array(table, np.int64).reshape(-1, 5), solid, problem.floor


@kernel
def _place(
    grids: Bytes, locks: Flags, streams: Streams, rows: Ints, table: Ints, solid: Flags, floor: int
) -> None:
    height, width = grids.shape[1:]
    for row in rows:
        grid, last_x, last_y = grids[row], -width, -height
        for kind in range(len(table)):
            tile, low, high, pinned, stands = table[kind]
            for y in range(height):
                for x in range(width):
                    grid[y, x] = floor if grid[y, x] == tile else grid[y, x]
            for _ in range(min(high, low + below(streams, row, max(1, high - low + 1)))):
                for tries in range(_TRIES):
                    x, y = below(streams, row, width), below(streams, row, height)
                    while stands and y + 1 < height and not solid[grid[y + 1, x]]:
                        y += 1
                    is_near = pinned and abs(x - last_x) + abs(y - last_y) < (width + height) // 4
                    if grid[y, x] == floor and not (is_near and tries < _TRIES // 2):
                        grid[y, x], locks[row, y, x] = tile, pinned != 0
                        if pinned and stands and y + 1 < height:
                            locks[row, y + 1, x] = True
                        last_x, last_y = (x, y) if pinned else (last_x, last_y)
                        break
