"""The `terrain` of a user's game: noise in its tiles' shares, with walls or ledges over it."""

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.problems.starts.furnishing import wall_tile
from pcgrl.problems.starts.ledges import draw_ledge_terrain
from pcgrl.problems.starts.noise import draw_noise
from pcgrl.problems.starts.walls import draw_rooms

_USUAL_WALL_SHARE = 0.3


def draw_terrain(
    problem: Problem, kind: str, grids: Bytes, locks: Flags, streams: Streams, rows: Ints
) -> None:
    """Draws "noise", or "walls" or "ledges" of the commonest solid tile with noise between."""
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
    grids[rows] = np.where(grids[rows], wall_tile(problem), between)
