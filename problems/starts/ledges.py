"""Platformer starts: uneven ground and ledges, with the landmarks pinned on top."""

from dataclasses import dataclass

import numpy as np

from pcgrl.core import Problem, Size
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below
from pcgrl.problems.rules.jumping import DIAMOND, EMPTY, EXIT, KEY, PLAYER, SOLID, SPIKE, is_solid
from pcgrl.problems.starts.furnishing import furnishing
from pcgrl.problems.starts.staged import Stage, Staged

_CELLS_PER_LEDGE_TRY = 9
_CELLS_PER_SPIKE = 48
_CELLS_PER_DIAMOND = 72
_LANDMARK_TRIES = 40
_HIGHEST_STEP = 2  # that the player can jump


@dataclass(frozen=True)
class Ledges(Staged):
    """Uneven ground and ledges, seen from the side, with the game's landmarks pinned on top.

    Attributes:
        platformer_tiles: Whether the game has the tiles of `platformer`, spikes and diamonds too.
    """

    platformer_tiles: bool = False

    def stages(self, problem: Problem, size: Size, count: int) -> list[Stage]:
        if self.platformer_tiles:
            return [(draw_ledges,)]
        return [(draw_ledge_terrain,), *furnishing(problem, size)]


@kernel
def draw_ledges(grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
    """Draws `Ledges` in the tiles of `platformer`."""
    draw_ledge_terrain(grids, locks, streams, rows)
    for row in rows:
        grid = grids[row]
        spots = _standing_spots(grid)
        free = _pin_landmarks(grid, locks[row], spots, streams, row)
        for tile, cells_for_each in ((SPIKE, _CELLS_PER_SPIKE), (DIAMOND, _CELLS_PER_DIAMOND)):
            usual = grid.size // cells_for_each
            for _ in range(min(free, usual // 2 + below(streams, row, usual + 1))):
                pick = below(streams, row, free)
                y, x = divmod(spots[pick], grid.shape[1])
                grid[y, x] = tile
                free -= 1
                spots[pick] = spots[free]


@kernel
def draw_ledge_terrain(grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
    """Draws only the ground and the ledges, in tiles 0 and 1."""
    for row in rows:
        _draw_ground(grids[row], streams, row)
        for _ in range(grids[row].size // _CELLS_PER_LEDGE_TRY):
            _try_ledge(grids[row], streams, row)


@kernel
def _draw_ground(grid: Bytes, streams: Streams, row: int) -> None:
    """Draws flat stretches, each 2 to 5 cells long and up to a third of the level high."""
    height, width = grid.shape
    stretch_left, depth = 0, 0
    for x in range(width):
        if stretch_left == 0:
            stretch_left = 2 + below(streams, row, 4)
            drawn = min(height - 1, 1 + below(streams, row, max(1, height // 3)))
            depth = min(depth + _HIGHEST_STEP, max(depth - _HIGHEST_STEP, drawn)) if x else drawn
        stretch_left -= 1
        for y in range(height):
            grid[y, x] = SOLID if y >= height - depth else EMPTY


@kernel
def _try_ledge(grid: Bytes, streams: Streams, row: int) -> None:
    """Adds a ledge 2 to 5 cells long, unless it would touch another solid."""
    height, width = grid.shape
    if height < 4:
        return
    length = 2 + below(streams, row, 4)
    left, y = below(streams, row, width + 1) - 1, 1 + below(streams, row, height - 3)
    for near_y in range(y - 1, y + 2):
        for x in range(max(0, left - 1), min(width, left + length + 1)):
            if grid[near_y, x] == SOLID:
                return
    for x in range(max(0, left), min(width, left + length)):
        grid[y, x] = SOLID


@kernel
def _standing_spots(grid: Bytes) -> Ints:
    spots, count = np.empty(grid.size, np.int64), 0
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            if grid[y, x] == EMPTY and is_solid(grid, x, y + 1):
                spots[count] = y * grid.shape[1] + x
                count += 1
    return spots[:count]


@kernel
def _pin_landmarks(grid: Bytes, locks: Flags, spots: Ints, streams: Streams, row: int) -> int:
    """Stands the player, key and exit well apart, and locks them and the ground under them.

    Pins keep a policy from learning one layout. Returns how many `spots` are still free.
    """
    height, width = grid.shape
    count = len(spots)
    if count < 3:
        return 0
    for _ in range(_LANDMARK_TRIES):
        for last in range(count - 1, count - 4, -1):
            pick = below(streams, row, last + 1)
            spots[pick], spots[last] = spots[last], spots[pick]
        player_x, key_x, exit_x = spots[-1] % width, spots[-2] % width, spots[-3] % width
        if abs(player_x - key_x) + abs(key_x - exit_x) >= 3 * width // 4:
            break
    for place, tile in enumerate((PLAYER, KEY, EXIT)):
        y, x = divmod(spots[count - 1 - place], width)
        grid[y, x] = tile
        locks[y, x] = locks[min(y + 1, height - 1), x] = True
    return count - 3
