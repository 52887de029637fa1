"""Edits a good level away from the other levels of its pack, a cell at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Floats, Ints
from pcgrl.engine.starts import users_locks
from pcgrl.generation.improver import Batch, Improver
from pcgrl.kernels.streams import below

_PATIENCE = 24  # steps that gain nothing, before a level is given up
_NOTICED = 8  # a level that is far enough by more cells than this is of no concern


@dataclass(frozen=True)
class Parting(Improver):
    """Moves a level until it differs in `least_cells` from each of `others`, or no edit helps.

    All rows of its batch hold that level. Each step tries a promising edit in each row, and then
    makes in all of them one that stays in the goal.
    """

    others: Bytes  # [level, cell]
    least_cells: int
    name = "spacing"

    def shortfalls(self, grid: Bytes) -> Ints:
        """Returns, for each of the others, in how many more cells `grid` must differ from it."""
        differences: Ints = np.count_nonzero(self.others != grid.ravel(), axis=1)
        return self.least_cells - differences

    def improve(self, batch: Batch) -> Iterator[float]:
        engine, others = batch.engine, self.others
        cells, terrain = engine.grids.reshape(engine.count, -1), terrain_of(engine.task.problem)
        grid, random = cells[0].copy(), np.random.default_rng(below(engine.streams, 0, 2**53))
        is_free = np.isin(grid, terrain) & ~users_locks(engine.task).ravel()
        shortfalls, least, idle = self.shortfalls(grid), math.inf, 0
        while (total := shortfalls.clip(0).sum()) and idle < _PATIENCE:
            least, idle = min(least, total), 0 if total < least else idle + 1
            gains = _gains(grid, others, shortfalls, terrain)
            gains += random.gumbel(size=gains.shape) / 4
            gains[(terrain[:, None] == grid) | ~is_free] = -np.inf
            best = np.argsort(-gains, axis=None, kind="stable")[: engine.count]
            best = best[gains.flat[best] > -np.inf]
            kinds, places = np.divmod(best, len(grid))
            rows = engine.all_rows[: len(best)]
            cells[rows, places] = terrain[kinds]
            engine.measure(rows)
            engine.compute_rewards(rows)
            worth = gains.flat[best] - engine.penalties[rows].sum(axis=1)  # such as clutter
            if len(good := rows[engine.goal_met[rows]]):
                row = good[worth[good].argmax()]
                place, column = places[row], others[:, places[row]]
                shortfalls += (column == cells[row, place]).astype(int) - (column == grid[place])
                grid[place] = cells[row, place]
            cells[:] = grid
            yield len(rows)


def terrain_of(problem: Problem) -> Bytes:
    """Returns the tiles that may be swapped: floor and walls, if the game has walls."""
    tiles = dict(enumerate(problem.tiles[: problem.placeable_count]))
    walls = [number for number, tile in tiles.items() if tile.solid]
    others = walls or [number for number, tile in tiles.items() if not tile.unique]
    return np.unique([problem.floor, *others]).astype(np.uint8)


def _gains(grid: Bytes, others: Bytes, shortfalls: Ints, tiles: Bytes) -> Floats:
    """Returns `[tile, cell]`: how far that edit leads away from the levels that are near."""
    near = shortfalls > -_NOTICED
    weights = np.exp((shortfalls[near] - shortfalls.max()) / 3)
    weights /= np.linalg.norm(weights)
    gains: Floats = weights @ (others[near] == grid) - weights @ (
        others[near] == tiles[:, None, None]
    )
    return gains
