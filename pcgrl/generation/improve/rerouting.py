"""Edits good levels until their solutions are unlike those of the other levels of their pack."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Ints
from pcgrl.engine import Engine
from pcgrl.engine.starts import users_locks
from pcgrl.generation.improve import wandering
from pcgrl.generation.improve.parting import terrain_of
from pcgrl.generation.improve.solutions import Solutions, images, numbered
from pcgrl.generation.improver import Batch, Improver
from pcgrl.kernels.addresses import address_of
from pcgrl.problems.measures.measuring import measuring_of
from pcgrl.problems.solving.capped import CappedProblem

_PATIENCE = 60  # steps that gain nothing, before a level is given up
_MOST_MOVES = 4096


class Walk:
    """Anneals each row of `engine` within its goal, away from the solutions of `others`."""

    def __init__(self, engine: Engine, others: Solutions) -> None:
        self._engine, self._others, count = engine, others, engine.count
        problem, cells = engine.task.problem, engine.grids.reshape(count, -1)
        moves, counts = np.zeros((count, _MOST_MOVES), np.uint8), np.zeros((3, count), np.int64)
        self.rows = wandering.Rows(
            cells, moves, counts[0], counts[1], cells.copy(), moves.copy(), counts[2],
            np.full(count, math.inf), engine.streams,
        )  # fmt: skip
        terrain, tiles = terrain_of(problem), problem.tiles[: problem.placeable_count]
        pieces = [n for n, tile in enumerate(tiles) if not (tile.unique or n in terrain)]
        is_free = ~users_locks(engine.task).ravel()
        self._edits = is_free, terrain, np.array(pieces, np.uint8), engine.task.size.width
        self._values, self._solver = engine.values.copy(), None
        if isinstance(problem, CappedProblem) and (
            found := measuring_of(problem, engine.no_planes)
        ):
            kernel, given = found
            address = address_of(kernel, engine.grids, engine.all_rows, engine.values, *given)
            mark = problem.mark_capitals
            self._solver = (
                address,
                given,
                address_of(mark, engine.grids[0], moves[0]) if mark else 0,
            )

    def begin(self, row: int, grid: Bytes) -> None:
        """Has `row` go on from this good level."""
        rows = self.rows
        rows.cells[row], rows.costs[row], rows.lengths[row] = grid.ravel(), math.inf, 0

    def step(self) -> Ints:
        """Tries an edit in each row. Returns those whose tries are apart, or nearly."""
        engine, rows = self._engine, self.rows
        wandering.edit(rows, *self._edits)
        if self._solver:
            wandering.solve(rows, engine.grids, engine.values, *self._solver)
        else:
            engine.measure(engine.all_rows)
        engine.compute_rewards(engine.all_rows)
        is_good = engine.goal_met & (rows.counts > 0) if self._solver else self._solve()
        wandering.settle(rows, is_good, images(engine.task.problem), self._others.table)
        if not self._solver:
            is_kept = (rows.cells == rows.tried).all(axis=1)
            self._values[is_kept] = engine.values[is_kept]
        return np.flatnonzero(rows.shortfalls >= 0)

    def _solve(self) -> Flags:
        """Returns which tries are good. One that measures as before is taken to be solved alike."""
        engine, rows, problem = self._engine, self.rows, self._engine.task.problem
        is_good, rows.counts[:] = engine.goal_met.copy(), 0
        is_new = (engine.values != self._values).any(axis=1) | np.isinf(rows.costs)
        for row in np.flatnonzero(is_good & is_new):
            found = problem.solve(engine.grids[row].copy()).solution
            moves = numbered(problem, found.moves if found else "")
            is_good[row] = 0 < len(moves) <= _MOST_MOVES
            if is_good[row]:
                rows.moves[row, : len(moves)], rows.counts[row] = moves, len(moves)
        return is_good


@dataclass(frozen=True)
class Rerouting(Improver):
    """Walks from the level in all rows of its batch until one is apart, and puts that in all."""

    others: Solutions
    name = "spacing"

    def improve(self, batch: Batch) -> Iterator[float]:
        walk, least, idle = Walk(batch.engine, self.others), math.inf, 0
        rows = walk.rows
        while idle < _PATIENCE:
            walk.step()
            if (rows.shortfalls == 0).any():
                rows.tried[:], idle = rows.tried[np.argmax(rows.shortfalls == 0)], _PATIENCE
            else:
                cost, rows.tried[:] = rows.costs.min(), rows.cells
                least, idle = min(least, cost), 0 if cost < least else idle + 1
            yield batch.engine.count
