"""The stages of search for one attempt: annealing, a builder's steps, and tidying."""

from typing import Any

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.core.problem import Builder
from pcgrl.engine import Engine
from pcgrl.engine.starts import users_locks
from pcgrl.exporting.making import row as r
from pcgrl.exporting.making.row import Row, copy
from pcgrl.generation.improve import trials as t
from pcgrl.generation.improve.annealing import Search
from pcgrl.generation.improve.plan import Annealing
from pcgrl.generation.improve.proposals import NO_CELL
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p
from pcgrl.problems.builders.draft import PROGRESS, Resumable

# A fresh attempt is the better bet after so many tries, times the row's PATIENCE. With fewer, the
# built-in games take longer: their annealing seldom gets stuck.
_TRIES_PER_CELL, _LEAST_TRIES = 4, 2000
_BRIEF = -1  # in place of those tries: as many as the attempt has cost so far


def annealing(stage: Annealing, engine: Engine, row: Row) -> Bound:
    """Returns the kernel of `stage`, which counts for itself when to give up."""
    trials = Search(engine, row.rows, most_turns=stage.steps).trials
    most, usual = int(trials.notes[t.MOST_TURNS]), _TRIES_PER_CELL * engine.grids.size
    is_last = stage.steps == np.inf and stage.margin < np.inf  # or else it takes all its steps
    tries = max(usual, _LEAST_TRIES) if is_last else most
    given = most, _BRIEF if stage.is_brief else tries, engine.task.sketch is not None
    return Bound(_search, r.STAGING, row, trials, engine.scoring, *given)


def tidying(engine: Engine, row: Row) -> Bound:
    """Returns the stage that puts back each start tile that a good level can bear."""
    trials = Search(engine, row.rows, tidies=True).trials
    return Bound(_search, r.STAGING, row, trials, engine.scoring, 0, 0, False)


@kernel
def _search(
    goal: Floats,
    turn: int,
    row: Row,
    trials: t.Trials,
    scoring: Any,
    most: int,
    tries: int,
    unpins: bool,
) -> int:
    """Settles the last try, and makes and measures the next."""
    notes, own = trials.notes, row.notes
    if turn == 0:
        if not (row.goal_met[0] and own[r.IS_UNTIDY] if notes[t.TIDIES] else not row.goal_met[0]):
            return r.ENDED
        tries = own[r.WORK] if tries == _BRIEF else tries
        notes[t.MOST_TURNS] = min(most, tries * own[r.PATIENCE])
        notes[t.GOING], notes[t.IS_TRIED], notes[t.TURN] = 1, 0, 0
        own[r.IS_UNTIDY] |= most > 0
        trials.edits[0], trials.changes[0, 0, 0], trials.changes[0, 1, 0] = 0, NO_CELL, NO_CELL
        for cell in range(row.grids.size):
            trials.edits[0] += trials.cells[0, cell] != trials.starts[0, cell]
        copy(trials.kept_values, row.values)
        if unpins:  # a pin may be what stands in the way
            copy(row.locks, trials.kept_cells)
    if t.run(trials, scoring, 0, (), np.inf)[0] != t.MEASURE:
        return r.ENDED
    call(row.judge, r.MEASURE)
    return 1


def building(builder: Builder, engine: Engine, row: Row, tries: int) -> Bound:
    """Returns the stage that `Building` is. A slice of a long step counts as so many `tries`."""
    task, progress = engine.task, np.zeros(PROGRESS, np.int64)
    given = task.problem, task.size[::-1]
    drawers = {
        s: s.in_slices(*given, progress) if isinstance(s, Resumable) else p.drawer_of(s, *given)
        for s in dict.fromkeys(builder.steps)
    }
    steps = np.array([int(drawers[step]) for step in builder.steps], np.int64)
    before = np.zeros_like(row.grids), np.zeros_like(row.values)
    pausing = np.zeros(1, np.int64), progress, tries
    return Bound(_build, r.STAGING, row, steps, users_locks(task), before, pausing, keeps=drawers)


@kernel
def _build(
    goal: Floats,
    turn: int,
    row: Row,
    steps: Ints,
    kept: Flags,
    before: tuple[Bytes, Ints],
    pausing: tuple[Ints, Ints, int],
) -> int:
    """Takes a step, which stays only if the score has not fallen."""
    (grids, values), (taken, progress, tries) = before, pausing
    if not turn:
        taken[0] = progress[0] = 0
    if not progress[0]:
        if row.goal_met[0] or taken[0] == len(steps):
            return r.ENDED
        copy(grids, row.grids)
        copy(values, row.values)
    work = call(steps[taken[0]], goal, row.streams, row.grids[0], kept)
    if progress[0]:
        return tries
    taken[0] += 1
    call(row.judge, r.DECIDE)
    if row.goal_met[0] or row.rewards[0] >= 0:
        copy(row.starts, row.grids)
        row.notes[r.IS_UNTIDY] = 0
    else:
        copy(row.grids, grids)
        copy(row.values, values)
        call(row.judge, r.SCORE)
    return max(1, work)
