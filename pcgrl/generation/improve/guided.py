"""Guided search by a policy that edits levels: it proposes, and the solver's score judges."""

from collections.abc import Iterator

import numpy as np

from pcgrl.core.arrays import Bytes, Floats, Ints, Streams
from pcgrl.engine import Engine
from pcgrl.engine.policy import AnyPolicy
from pcgrl.engine.rollout import rollout
from pcgrl.generation.improve.plan import Playing
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import uniform

_MOST_EPISODES = 20
_PATIENCE = 4  # episodes in a row that mend no level of the batch


def guided(engine: Engine, policy: AnyPolicy) -> Iterator[Ints]:
    """Lets `policy` edit the rows that miss their goal, and yields the rows of each step.

    Where an episode fails, the edits after its best level are taken back, and so is a random share
    of those before it. The policy then goes on from there. No level ever has more changed cells
    than the budget allows, and `engine.edits` counts those cells.
    """
    cells, starts = (each.reshape(engine.count, -1) for each in (engine.grids, engine.starts))
    best, least = cells.copy(), engine.penalties.sum(axis=1)
    rows, in_vain = np.flatnonzero(~engine.goal_met), 0
    _take_back(cells, starts, best, engine.streams, rows[:0])  # so that a first step compiles it
    for episode in range(_MOST_EPISODES):
        if episode:
            _take_back(cells, starts, best, engine.streams, rows)
            engine.measure(rows)
            engine.compute_rewards(rows)
            engine.steps[rows] = engine.forfeited[rows] = engine.heatmaps[rows] = 0
            least[rows] = np.inf
            _note(cells, starts, engine.penalties.sum(axis=1), rows, best, least, engine.edits)
        for acted in rollout(engine, policy):
            _note(cells, starts, engine.penalties.sum(axis=1), acted, best, least, engine.edits)
            yield acted
        in_vain = 0 if engine.goal_met[rows].any() else in_vain + 1
        if not len(rows := rows[~engine.goal_met[rows]]) or in_vain == _PATIENCE:
            return


class Guided(Playing):
    """Guided search as a stage of `generate`."""

    name = "guided"

    def steps(self, engine: Engine) -> Iterator[Ints]:
        return guided(engine, self.policy)


@kernel
def _note(
    cells: Bytes, starts: Bytes, penalties: Floats, rows: Ints, best: Bytes, least: Floats,
    edits: Ints,
) -> None:  # fmt: skip
    """Counts the changed cells of each of `rows`, and keeps its level if that is the best yet."""
    for row in rows:
        is_best, edits[row] = penalties[row] < least[row], 0
        least[row] = min(penalties[row], least[row])
        for cell in range(cells.shape[1]):
            edits[row] += cells[row, cell] != starts[row, cell]
            if is_best:
                best[row, cell] = cells[row, cell]


@kernel
def _take_back(cells: Bytes, starts: Bytes, best: Bytes, streams: Streams, rows: Ints) -> None:
    for row in rows:
        share = uniform(streams, row)
        for cell in range(cells.shape[1]):
            is_undone = uniform(streams, row) < share
            cells[row, cell] = starts[row, cell] if is_undone else best[row, cell]
