"""Edits a good level until its solution is unlike those of the other levels of its pack."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.engine.starts import users_locks
from pcgrl.generation.improve.parting import terrain_of
from pcgrl.generation.improver import Batch, Improver
from pcgrl.kernels.streams import below

_PATIENCE = 60  # steps that gain nothing, before a level is given up
_TEMPERATURE, _SWAPS, _NEARBY = 0.7, 0.6, 0.6


@dataclass(frozen=True)
class Rerouting(Improver):
    """Anneals a level until its `shortfall` is 0, which may stop counting past a second argument.

    All rows of its batch hold that level. Each step edits each row, and then makes in all of them
    the best edit that stays in the goal.
    """

    shortfall: Callable[[Bytes, float], float]
    name = "spacing"

    def improve(self, batch: Batch) -> Iterator[float]:
        engine, rows = batch.engine, batch.engine.all_rows
        cells, terrain = engine.grids.reshape(engine.count, -1), terrain_of(engine.task.problem)
        grid, random = cells[0].copy(), np.random.default_rng(below(engine.streams, 0, 2**53))
        free, values, idle = np.flatnonzero(~users_locks(engine.task)), engine.values[0].copy(), 0
        least = cost = self.shortfall(engine.grids[0], math.inf)
        while cost and idle < _PATIENCE and len(free):
            for edited in (rows, rows[::2]):
                _edit(cells, edited, free, terrain, engine.task.size.width, random)
            engine.measure(rows)
            engine.compute_rewards(rows)
            # Levels that measure alike mostly have one solution, so only the first is solved.
            good = {engine.values[row].tobytes(): row for row in rows[engine.goal_met][::-1]}
            same, bar = good.pop(values.tobytes(), -1), cost + random.exponential(_TEMPERATURE)
            chosen = -1
            for row in [*good.values(), same]:
                is_tried = row >= 0 and bar and (row != same or chosen < 0)
                if is_tried and (found := self.shortfall(engine.grids[row], bar)) <= bar:
                    chosen, cost, bar = row, found, found
            if chosen >= 0:
                grid, values = cells[chosen].copy(), engine.values[chosen].copy()
            cells[:], least, idle = grid, min(least, cost), 0 if cost < least else idle + 1
            yield len(rows)


def _edit(
    cells: Bytes, rows: Ints, free: Ints, terrain: Bytes, width: int, random: np.random.Generator
) -> None:
    """In each of `rows`, swaps a piece with another cell, or else paints a cell of terrain."""
    one, other = random.choice(free, (2, len(rows)))
    pieces = free[~np.isin(cells[0, free], terrain)]
    swaps = random.random(len(rows)) < _SWAPS * (len(pieces) > 0)
    if swaps.any():
        one[swaps] = random.choice(pieces, swaps.sum())
    beside = one + random.choice([-1, 1, -width, width], len(rows))
    other = np.where(np.isin(beside, free) & (random.random(len(rows)) < _NEARBY), beside, other)
    was = cells[rows, one]
    paints = np.where(np.isin(was, terrain), random.choice(terrain, len(rows)), was)
    cells[rows, one] = np.where(swaps, cells[rows, other], paints)
    cells[rows[swaps], other[swaps]] = was[swaps]
