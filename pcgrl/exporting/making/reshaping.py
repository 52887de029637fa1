"""The stage that `Reshaping` is, for one attempt."""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.engine import Engine
from pcgrl.engine.starts import users_locks
from pcgrl.exporting.making import row as r
from pcgrl.exporting.making.row import Row, copy
from pcgrl.generation.improve import reshaping as shaping
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.style.portable import CONFORM, EDIT, styler

_STEPS = 40  # times the row's PATIENCE, after which a fresh attempt is the better bet
_WORK_OF_A_STEP = 5


def reshaping(engine: Engine, row: Row) -> Bound:
    """Returns the stage, which mirrors as the attempt's goal asks."""
    task = engine.task
    style = styler(shaping.sample_of(task), task.size, task.problem.metrics_at(task.size))
    before = np.zeros_like(row.grids), np.zeros_like(row.values)
    return Bound(_reshape, r.STAGING, row, style, users_locks(task), *before, *shaping.pace(engine))


@kernel
def _reshape(
    goal: Floats,
    turn: int,
    row: Row,
    style: int,
    locks: Flags,
    befores: Bytes,
    values: Ints,
    most: int,
    temperature: float,
) -> int:
    notes = row.notes
    if row.goal_met[0] or turn > min(most, _STEPS * notes[r.PATIENCE]):
        return r.ENDED
    if turn == 0:  # a policy that has failed knew nothing of the style, so its edits go
        copy(row.grids, row.starts)
        notes[r.IS_UNTIDY] = 0
    copy(values, row.values)
    job, heat = EDIT if turn else CONFORM, shaping.heat_at(turn - 1)
    call(style, job, goal, row.streams, row.grids, befores, locks, heat)
    call(row.judge, r.MEASURE)
    judged = row.values, row.rewards, row.goal_met
    if turn and len(
        shaping.take_back(row.grids, *judged, befores, values, temperature, row.streams, row.rows)
    ):
        call(row.judge, r.SCORE)
    return _WORK_OF_A_STEP if turn else shaping.WORK_OF_CONFORMING
