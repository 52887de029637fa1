"""The parts that several referees share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Floats, Ints
from pcgrl.core.tile import Tile
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p

PLAYER_LOOK = Tile("player", "@", sprite="player")  # for a game that has no such tile
# The first arguments of a game's kernel that measures a batch: grids, rows, values and planes.
BATCH = p.GRID[None], p.STATE, p.STATE[None], p.GRID[None, None]


def measure_by(batch: Callable[..., Any], metrics: int, *given: Any) -> Bound:
    """Returns the `measure` of a game whose `batch` kernel takes `given` after its planes."""
    return Bound(_measure, (p.GRID, p.VALUES, 0), Bound(batch, BATCH, *given), metrics)


@kernel
def _measure(grid: Bytes, values: Floats, cap: int, batch: int, metrics: int) -> None:
    grids, rows, whole, planes = batch_of(grid, metrics)
    call(batch, grids, rows, whole, planes)
    for metric in range(metrics):
        values[metric] = whole[0, metric]


@kernel
def batch_of(grid: Bytes, metrics: int) -> tuple[Bytes, Ints, Ints, Bytes]:
    """Returns the arguments of BATCH for one level, with no planes."""
    height, width = grid.shape
    rows, values = np.zeros(1, np.int64), np.zeros((1, metrics), np.int64)
    return grid.reshape(1, height, width), rows, values, np.zeros((1, height, width, 0), np.uint8)


@kernel
def written(win: Bytes, moves: Bytes) -> int:
    """Writes a `win`, which is empty if there is none, and returns what `Referee.solve` does."""
    if len(win) > len(moves):
        return p.CAPPED
    for index in range(len(win)):
        moves[index] = win[index]
    return len(win) if len(win) else p.NO_WIN


@kernel
def draw(ground: Bytes, state: Ints, player: int, picture: Cells) -> None:
    """Draws a level, and over it the player, unless they have left it."""
    height, width = ground.shape
    for y in range(height):
        for x in range(width):
            picture[0, y, x] = ground[y, x]
    if 0 <= state[p.X] < width and 0 <= state[p.Y] < height:
        picture[2, state[p.Y], state[p.X]] = player
