"""Top-down starts for making levels: straight walls, with the landmarks pinned at random."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcgrl.core import Problem, Size
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below, uniform
from pcgrl.problems.measures.floods import EMPTY, SOLID
from pcgrl.problems.starts.furnishing import furnishing
from pcgrl.problems.starts.staged import Stage, Staged

_LONGEST_WALL = 4
_TRIES = 20
_CORNERS = ((3, 2), (2, 3), (4, 2), (2, 4), (5, 1), (1, 5), (3, 3))  # in fifths of the sides


class Scatter(NamedTuple):
    """A tile that is strewn over a start, and is locked there if it is `pinned`."""

    tile: int
    share: float  # of all cells, on average
    pinned: bool = False


@dataclass(frozen=True)
class Walls(Staged):
    """Short straight walls, seen from above, with the game's landmarks pinned at random.

    Attributes:
        share: The share of the cells that are wall, on average.
        landmarks: The tiles to pin, in a game whose floor is tile 0 and whose wall is tile 1.
            By default, any game gets its unique tiles and those that its goal counts.
        scatter: The tiles to strew beside `landmarks`.
        cut_corner: Whether a block of wall is pinned in one corner.
        most_rooms: Long walls with a doorway part a start into one room or up to so many.
    """

    share: float = 0.3
    landmarks: tuple[int, ...] = ()
    scatter: tuple[Scatter, ...] = ()
    cut_corner: bool = False
    most_rooms: int = 1

    def stages(self, problem: Problem, size: Size, count: int) -> list[Stage]:
        has_pieces = self.landmarks or self.scatter
        return [self.bare(), *(() if has_pieces else furnishing(problem, size))]

    def bare(self) -> Stage:
        """Draws it in tiles 0 and 1. The pins keep a policy from learning one layout."""
        pieces = np.array(self.landmarks, np.int64), np.array(self.scatter, float).reshape(-1, 3)
        return _draw, self.share, self.cut_corner, self.most_rooms, *pieces


@kernel
def _draw(
    grids: Bytes,
    locks: Flags,
    streams: Streams,
    rows: Ints,
    wall_share: float,
    cut_corner: bool,
    most_rooms: int,
    landmarks: Ints,
    scatter: Floats,
) -> None:
    height, width = grids.shape[1:]
    for row in rows:
        grid = grids[row]
        for y in range(height):
            for x in range(width):
                grid[y, x] = EMPTY
        walls = int(grid.size * wall_share * (0.6 + uniform(streams, row)))
        for _ in range(below(streams, row, most_rooms) if most_rooms > 1 else 0):
            walls -= _part_a_room(grid, streams, row)
        _draw_walls(grid, streams, row, walls)
        if cut_corner:
            _cut_corner(grid, locks[row], streams, row)
        last_x, last_y = -width, -height
        for tile in landmarks:
            for _ in range(_TRIES):
                x, y = below(streams, row, width), below(streams, row, height)
                apart = abs(x - last_x) + abs(y - last_y) >= (width + height) // 4
                if apart and not locks[row, y, x]:
                    break
            grid[y, x], locks[row, y, x] = tile, True
            last_x, last_y = x, y
        for kind in range(len(scatter)):
            for _ in range(int(grid.size * scatter[kind, 1] + uniform(streams, row))):
                x, y = below(streams, row, width), below(streams, row, height)
                if not locks[row, y, x]:
                    grid[y, x], locks[row, y, x] = int(scatter[kind, 0]), scatter[kind, 2] > 0


@kernel
def _part_a_room(grid: Bytes, streams: Streams, row: int) -> int:
    """Draws a wall both ways from a doorway, as far as it can go. Returns its length."""
    height, width = grid.shape
    x, y = 1 + below(streams, row, max(1, width - 2)), 1 + below(streams, row, max(1, height - 2))
    across, length = int(below(streams, row, width + height) < height), 0
    for way in (-1, 1):
        at_x, at_y = x + way * across, y + way * (1 - across)
        while 0 <= at_x < width and 0 <= at_y < height and grid[at_y, at_x] == EMPTY:
            grid[at_y, at_x], length = SOLID, length + 1
            at_x, at_y = at_x + way * across, at_y + way * (1 - across)
    return length


@kernel
def _cut_corner(grid: Bytes, locks: Flags, streams: Streams, row: int) -> None:
    """Walls off a quarter of the level or so: a square, or a strip either way."""
    height, width = grid.shape
    fifths_across, fifths_down = _CORNERS[below(streams, row, len(_CORNERS))]
    at_right, at_bottom = below(streams, row, 2), below(streams, row, 2)
    for down in range(height * fifths_down // 5):
        for across in range(width * fifths_across // 5):
            y, x = (
                height - 1 - down if at_bottom else down,
                width - 1 - across if at_right else across,
            )
            grid[y, x], locks[y, x] = SOLID, True


@kernel
def _draw_walls(grid: Bytes, streams: Streams, row: int, cells: int) -> None:
    height, width = grid.shape
    while cells > 0:
        x, y = below(streams, row, width), below(streams, row, height)
        across, way = below(streams, row, 2), 2 * below(streams, row, 2) - 1
        for _ in range(min(cells, 2 + below(streams, row, _LONGEST_WALL - 1))):
            if 0 <= x < width and 0 <= y < height:
                grid[y, x] = SOLID
                cells -= 1
            x, y = x + way * across, y + way * (1 - across)
