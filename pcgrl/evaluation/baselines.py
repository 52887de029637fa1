"""Ways of editing that need no training, to compare trained policies with."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from pcgrl.core.arrays import Floats, Ints
from pcgrl.engine import Engine
from pcgrl.engine.placement import placeable_in, useful_actions
from pcgrl.kernels.streams import choose

_MOST_TRIES_AT_ONCE, _CELLS_AT_ONCE = 1024, 2**17
_ROUNDING = 1e-9


class RandomPolicy:
    """Takes any useful action, with equal chance."""

    needs_analysis = False

    def action_weights(self, engine: Engine, agents: Ints) -> Floats:
        return useful_actions(engine, agents).astype(np.float64)

    def forget(self, agent_ids: Iterable[Hashable]) -> None:
        """It remembers nothing."""


def greedy(engine: Engine) -> Iterator[Ints]:
    """Tries every useful edit, and makes the one that raises the score most, within the budget.

    An edit that meets the goal comes first, and equals are drawn at random. Where every edit
    would lower the score, it makes the least bad. Yields rows now and then, so it can be stopped.
    """
    task, tiles = engine.task, engine.task.problem.placeable_count
    trial = Engine(task, max(1, min(_MOST_TRIES_AT_ONCE, _CELLS_AT_ONCE // task.size.cells)))
    rows = engine.all_rows
    while len(rows := rows[~engine.goal_met[rows] & (engine.edits[rows] < engine.max_edits)]):
        corners = np.zeros((len(rows), 2), np.int64)
        useful = placeable_in(engine, rows, corners, *task.size).reshape(len(rows), -1)
        rows, useful = rows[useful.any(axis=1)], useful[useful.any(axis=1)]
        gains, (levels, edits) = np.full(useful.shape, -np.inf), useful.nonzero()
        for first in range(0, len(edits), trial.count):
            some = levels[first : first + trial.count], edits[first : first + trial.count]
            gains[some] = _gains(engine, trial, rows[some[0]], *np.divmod(some[1], tiles))
            yield rows
        is_best = gains >= gains.max(axis=1, keepdims=True) - _ROUNDING
        cells, placed = np.divmod(choose(engine.streams, rows, is_best.astype(np.float64)), tiles)
        engine.grids.reshape(engine.count, -1)[rows, cells] = placed
        engine.edits[rows] += 1
        engine.measure(rows, analysis=False)
        engine.compute_rewards(rows)


def _gains(engine: Engine, trial: Engine, rows: Ints, cells: Ints, tiles: Ints) -> Floats:
    """Makes one edit to a copy of each of `rows`, and returns the reward that it would earn."""
    copies = trial.all_rows[: len(rows)]
    for name in ("grids", "targets", "in_goal", "penalties"):
        getattr(trial, name)[: len(rows)] = getattr(engine, name).take(rows, axis=0)
    trial.grids.reshape(trial.count, -1)[copies, cells] = tiles
    trial.measure(copies, analysis=False)
    trial.compute_rewards(copies)
    gains: Floats = np.where(trial.goal_met[copies], np.finfo(float).max, trial.rewards[copies])
    return gains
