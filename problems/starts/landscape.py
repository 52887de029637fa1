"""Sidescroller starts: a rough draft of ground, gaps, tubes, stairs and platforms.

Nothing in it is checked. A gap may be too wide and a tube too high or half built, and there are
seldom enough enemies or jumps.
"""

from dataclasses import dataclass

from pcgrl.core import Problem, Size
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below
from pcgrl.problems.rules.running import BRICK, COIN, EMPTY, ENEMY, QUESTION, SOLID, TUBE
from pcgrl.problems.starts.furnishing import furnishing
from pcgrl.problems.starts.staged import Stage, Staged

_GAP, _TUBE, _STAIRS, _TERRACE, _PLATFORM = range(5)
_FEATURES = (_GAP, _GAP, _GAP, _TUBE, _TUBE, _STAIRS, _TERRACE, _TERRACE, _PLATFORM, _PLATFORM)
_PLATFORM_HEIGHT = 4


@dataclass(frozen=True)
class Landscape(Staged):
    """A long stretch of ground, gaps, stairs and platforms, seen from the side.

    Attributes:
        sidescroller_tiles: Whether the game has the tiles of `sidescroller`, tubes and coins too.
    """

    sidescroller_tiles: bool = False

    def stages(self, problem: Problem, size: Size, count: int) -> list[Stage]:
        if self.sidescroller_tiles:
            return [(draw_landscape,)]
        solid = [tile not in (EMPTY, ENEMY, COIN) for tile in range(TUBE + 1)]
        return [(draw_landscape,), *furnishing(problem, size, solid)]


@kernel
def draw_landscape(grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
    """Draws a `Landscape` in the tiles of `sidescroller`."""
    height, width = grids.shape[1:]
    for row in rows:
        grid = grids[row]
        _fill(grid, 0, width, 0, height, EMPTY)
        _fill(grid, 0, width, 0, 1, SOLID)
        x = 4 + below(streams, row, 4)
        while x < width - 4:
            x += _draw_feature(grid, streams, row, x)
            flat = 2 + below(streams, row, 6)
            if below(streams, row, 4) == 0:
                _fill(grid, x + below(streams, row, flat), 1, 1, 1, ENEMY)
            x += flat


@kernel
def _fill(grid: Bytes, left: int, length: int, base: int, rise: int, tile: int) -> None:
    """Fills a rectangle whose lowest row is `base` rows above the last, cut to the level."""
    height, width = grid.shape
    for y in range(max(0, height - base - rise), height - base):
        for x in range(max(0, left), min(width, left + length)):
            grid[y, x] = tile


@kernel
def _draw_feature(grid: Bytes, streams: Streams, row: int, x: int) -> int:
    """Draws a random feature from column `x` on, and returns its length."""
    feature = _FEATURES[below(streams, row, len(_FEATURES))]
    if feature == _GAP:
        length = 2 + below(streams, row, 3 if below(streams, row, 4) else 10)
        _fill(grid, x, length, 0, 1, EMPTY)
        if length > 5 and below(streams, row, 2):
            _draw_platform(grid, streams, row, x + 2, length - 4, 2 + below(streams, row, 3))
    elif feature == _TUBE:
        length, rise = 2, 2 + below(streams, row, 4)
        _fill(grid, x, length, 1, rise, TUBE)
        if below(streams, row, 4) == 0:
            _fill(grid, x + below(streams, row, 2), 1, rise, 1, EMPTY)
    elif feature == _STAIRS:
        steps, sides = 2 + below(streams, row, 3), 1 + below(streams, row, 2)
        length = steps * sides
        for step in range(steps):
            _fill(grid, x + step, length - step * sides, 1 + step, 1, SOLID)
    elif feature == _TERRACE:
        length, rise = 4 + below(streams, row, 7), 1 + below(streams, row, 3)
        _fill(grid, x, length, 1, rise, SOLID)
        if below(streams, row, 2):
            _draw_platform(grid, streams, row, x + 1, length - 2, rise + _PLATFORM_HEIGHT)
    else:
        length = 3 + below(streams, row, 4)
        _draw_platform(grid, streams, row, x, length, _PLATFORM_HEIGHT)
        if below(streams, row, 3) == 0:
            _draw_platform(grid, streams, row, x + 2, length - 1, 2 * _PLATFORM_HEIGHT)
    return length


@kernel
def _draw_platform(
    grid: Bytes, streams: Streams, row: int, left: int, length: int, base: int
) -> None:
    for x in range(left, left + length):
        _fill(grid, x, 1, base, 1, BRICK if below(streams, row, 4) else QUESTION)
    if below(streams, row, 2):
        _fill(grid, left, length, base + 2, 1, COIN)
