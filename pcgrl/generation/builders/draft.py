"""What a builder works on: one level of a batch, with its goal and its random stream."""

import math
from typing import NamedTuple

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Flags, Streams
from pcgrl.engine import Engine
from pcgrl.engine.starts import users_locks
from pcgrl.kernels.streams import below

NO_END = 2**40  # stands for the open end of a range


class Draft(NamedTuple):
    """A level that may be rebuilt in place, but for its `kept` cells."""

    problem: Problem
    grid: Bytes
    kept: Flags
    stream: Streams  # of one row
    ranges: dict[str, tuple[int, int]]  # of each metric, within 0..NO_END

    @classmethod
    def of(cls, engine: Engine, row: int) -> "Draft":
        """Returns the draft in one row of `engine`. A start's own pins are not kept."""
        task, grid = engine.task, engine.grids[row]
        ends = engine.targets[row].clip(0, NO_END).astype(np.int64).tolist()
        ranges = dict(zip(task.problem.metric_names, map(tuple, ends), strict=True))
        return cls(task.problem, grid, users_locks(task), engine.streams[row : row + 1], ranges)

    def random(self) -> np.random.Generator:
        """Returns a NumPy generator that is seeded from the draft's stream."""
        return np.random.default_rng(below(self.stream, 0, NO_END))

    def some(self, metric: str, usual: int = 0) -> int:
        """Returns a random value in the metric's range, near its low end if the other is open."""
        low, high = self.ranges[metric]
        if high == NO_END:
            low = max(low, usual)
            high = math.ceil(1.3 * low)
        return low + below(self.stream, 0, high - low + 1)

    def lift_pieces(self) -> None:
        """Leaves only floor and walls, and what is kept."""
        is_wall = np.array([tile.solid for tile in self.problem.tiles])[self.grid]
        self.grid[~is_wall & ~self.kept] = self.problem.floor

    def strew(self, tiles: Bytes, places: Flags, metric: str, usual: int = 0) -> None:
        """Puts `tiles` on some free floor among `places`, until `metric` counts enough of them."""
        free = np.flatnonzero(places & (self.grid == self.problem.floor) & ~self.kept)
        count = self.some(metric, usual) - int(np.isin(self.grid, tiles).sum())
        random = self.random()
        cells = random.permutation(free)[: max(0, count)]
        self.grid.flat[cells] = random.choice(tiles, len(cells))
