"""Ways of editing that need no training, to compare trained policies with."""

from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from pcgrl.core.arrays import Floats, Ints
from pcgrl.engine import Engine
from pcgrl.engine.lookahead import Lookahead, Positions
from pcgrl.engine.placement import placeable_in, useful_actions
from pcgrl.kernels.streams import choose

_ROUNDING = 1e-9


class RandomPolicy:
    """Takes any useful action, with equal chance."""

    needs_analysis = False

    def action_weights(self, engine: Engine, agents: Ints) -> Floats:
        useful = useful_actions(engine, agents).astype(np.float64)
        if engine.task.has_a_part_for_each_cell:  # or its first action would pass the budget
            useful *= np.exp(engine.task.first_logits)
        return useful

    def forget(self, agent_ids: Iterable[Hashable]) -> None:
        """It remembers nothing."""


def greedy(engine: Engine) -> Iterator[Ints]:
    """Tries every useful edit, and makes the one that raises the score most, within the budget.

    An edit that meets the goal comes first, and equals are drawn at random. Where every edit
    would lower the score, it makes the least bad. Yields rows now and then, so it can be stopped.
    """
    task, tiles = engine.task, engine.task.problem.placeable_count
    lookahead, rows = Lookahead(task), engine.all_rows
    while len(rows := rows[~engine.goal_met[rows] & (engine.edits[rows] < engine.max_edits)]):
        corners = np.zeros((len(rows), 2), np.int64)
        useful = placeable_in(engine, rows, corners, *task.size).reshape(len(rows), -1)
        rows, useful = rows[useful.any(axis=1)], useful[useful.any(axis=1)]
        gains, (levels, edits) = np.full(useful.shape, -np.inf), useful.nonzero()
        positions, at_once = Positions.of(engine), lookahead.at_once
        for first in range(0, len(edits), at_once):
            some = levels[first : first + at_once], edits[first : first + at_once]
            rewards, is_good = lookahead.rewards(positions, rows[some[0]], some[1])
            gains[some] = np.where(is_good, np.finfo(float).max, rewards)
            yield rows
        is_best = gains >= gains.max(axis=1, keepdims=True) - _ROUNDING
        cells, placed = np.divmod(choose(engine.streams, rows, is_best.astype(np.float64)), tiles)
        engine.grids.reshape(engine.count, -1)[rows, cells] = placed
        engine.edits[rows] += 1
        engine.measure(rows, analysis=False)
        engine.compute_rewards(rows)
