"""The `terrain` of a user's game: noise in its tiles' shares, with walls or ledges over it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from pcgrl.core import Problem, Range, Size
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.problems.starts.furnishing import placing, retile, wall_tile
from pcgrl.problems.starts.ledges import draw_ledge_terrain
from pcgrl.problems.starts.noise import Noise
from pcgrl.problems.starts.staged import Stage, Staged
from pcgrl.problems.starts.walls import Walls

_USUAL_WALL_SHARE = 0.3


@dataclass(frozen=True)
class Terrain(Staged):
    """The starts of a game that has named none.

    Attributes:
        kind: "noise", or "walls" or "ledges" of the commonest solid tile with noise between.
        counts: Returns how many of each tile to place on that, by the tile's number.
    """

    kind: str
    counts: Callable[..., Mapping[int, Range]]

    def stages(self, problem: Problem, size: Size, count: int) -> list[Stage]:
        shares, floor = [tile.start for tile in problem.tiles], problem.floor
        solids = [number for number, tile in enumerate(problem.tiles) if tile.solid]
        stages: list[Stage] = [(retile, np.full(256, floor))]
        if any(shares):
            stages = Noise().stages(problem, size, count)
        if self.kind != "noise" and solids:
            share = sum(shares[number] for number in solids) / (sum(shares) or 1)
            walls = Walls(share or _USUAL_WALL_SHARE).bare()
            between = np.zeros((count, *size[::-1]), np.uint8)
            opened = [floor if tile.solid else number for number, tile in enumerate(problem.tiles)]
            stages += [
                (_set_aside, between, np.array(opened)),
                (draw_ledge_terrain,) if self.kind == "ledges" else walls,
                (_fill_between, between, wall_tile(problem)),
            ]
        return [*stages, placing(problem, self.counts(problem, size), size)]


@lean_kernel
def _set_aside(
    grids: Bytes, locks: Flags, streams: Streams, rows: Ints, between: Bytes, tiles: Ints
) -> None:
    for row in rows:
        for y in range(grids.shape[1]):
            for x in range(grids.shape[2]):
                between[row, y, x] = tiles[grids[row, y, x]]


@lean_kernel
def _fill_between(
    grids: Bytes, locks: Flags, streams: Streams, rows: Ints, between: Bytes, wall: int
) -> None:
    for row in rows:
        for y in range(grids.shape[1]):
            for x in range(grids.shape[2]):
                grids[row, y, x] = wall if grids[row, y, x] else between[row, y, x]
