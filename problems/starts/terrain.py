"""Starts for any game, from what it says of its tiles."""

import math
from collections.abc import Mapping

import numpy as np

from pcgrl.core import Problem, Range
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below
from pcgrl.problems.starts.ledges import draw_ledge_terrain
from pcgrl.problems.starts.noise import draw_noise
from pcgrl.problems.starts.rooms import draw_rooms

_TRIES = 60
_USUAL_WALL_SHARE = 0.3


def draw_terrain(
    problem: Problem, kind: str, grids: Bytes, locks: Flags, streams: Streams, rows: Ints
) -> None:
    """`kind` is noise, walls or ledges. The last two are made of the commonest solid tile."""
    shares = [tile.start for tile in problem.tiles]
    solids = [number for number, tile in enumerate(problem.tiles) if tile.solid]
    if any(shares):
        draw_noise(problem, grids, streams, rows)
    else:
        grids[rows] = problem.floor
    if kind == "noise" or not solids:
        return
    noise = grids[rows]
    if kind == "ledges":
        draw_ledge_terrain(grids, streams, rows)
    else:
        share = sum(shares[number] for number in solids) / (sum(shares) or 1)
        draw_rooms(grids, locks, streams, rows, share or _USUAL_WALL_SHARE, ())
    between = np.where(np.isin(noise, solids), problem.floor, noise)
    grids[rows] = np.where(grids[rows], max(solids, key=shares.__getitem__), between)


def place_counted(
    problem: Problem,
    counts: Mapping[int, Range],
    grids: Bytes,
    locks: Flags,
    streams: Streams,
    rows: Ints,
) -> None:
    """Put so many of each tile on the floor, in place of any there are. Landmarks are pinned."""
    table = []
    for number, wanted in counts.items():
        low = int(max(0, wanted.low))
        high = int(wanted.high) if math.isfinite(wanted.high) else 2 * low
        tile = problem.tiles[number]
        stands = tile.grounded or (tile.unique and problem.side_view)
        table.append((number, low, min(high, grids[0].size), tile.unique, stands))
    solid = np.array([tile.solid for tile in problem.tiles])
    placed = np.array(table, np.int64).reshape(-1, 5)
    _place(grids, locks, streams, rows, placed, solid, problem.floor)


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
