"""One attempt of an export: its aims, its start, and its stages in turn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.core.goals import metrics_with_targets
from pcgrl.engine import Task
from pcgrl.engine.feasibility import reach_of
from pcgrl.exporting.making import row as r
from pcgrl.exporting.making.row import Row, copy
from pcgrl.generation.improver import WORK_OF_A_START
from pcgrl.generation.propose import target_bins
from pcgrl.generation.propose.sketches import is_repair
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel, large_lean_kernel
from pcgrl.kernels.streams import uniform
from pcgrl.problems import portable as p
from pcgrl.problems.metrics.symmetry import LEAST_MIRRORED

_FROM_START, _IS_FRACTIONAL, _IS_SYMMETRY, _MAY_AIM = range(4)  # the columns of `_Aims.kinds`
_part_of = large_lean_kernel(target_bins.part_of)


class _Aims(NamedTuple):
    """What is known of each metric."""

    kinds: Flags
    own: Floats  # the game's goal
    reach: Floats  # the least and most that a good level may have
    wholes: Floats  # the attempt's goal, before it was narrowed to its aims


def maker_from(
    task: Task, row: Row, start: Bound, plans: Sequence[Sequence[Bound]], tidy: Bound | None,
    tries_per_step: int, *, is_untidy: bool,
) -> p.Maker:  # fmt: skip
    """Returns the maker that runs the first of `plans`; or the last, where the goal has mirrors."""
    problem = task.problem
    metrics, fractional = metrics_with_targets(problem, task.size, {}), problem.fractional_metrics
    kinds = [
        (m.from_start, m.name in fractional, m.kind == "symmetry", not is_repair(task))
        for m in metrics
    ]
    own = p.goal_table(metrics)
    aims = _Aims(np.array(kinds), own, np.array(reach_of(task), float), np.zeros_like(own))
    ending = [Bound(_settle_for_less, r.STAGING, row, aims), *filter(None, [tidy])]
    table = np.zeros((len(plans), max(map(len, plans)) + len(ending) + 1), np.int64)
    for index, stages in enumerate(plans):
        table[index, : len(stages) + len(ending)] = [*map(int, (*stages, *ending))]
    return p.Maker(
        Bound(_begin, (p.GOAL, p.STREAM, 0, p.GRID), row, aims, start, len(plans), is_untidy),
        Bound(_step, (p.GOAL, p.STREAM, p.GRID), row, table, tries_per_step, keeps=(plans, ending)),
    )


@kernel
def _begin(
    goal: Floats,
    stream: Streams,
    attempt: int,
    grid: Bytes,
    row: Row,
    aims: _Aims,
    start: int,
    plans: int,
    is_untidy: bool,
) -> int:
    notes, row.streams[0] = row.notes, stream[0]
    r.clear(notes)
    notes[r.PATIENCE], notes[r.IS_UNTIDY] = (attempt + 1) & -(attempt + 1), is_untidy
    notes[r.WORK] = WORK_OF_A_START
    copy(aims.wholes, goal)
    for metric in range(len(goal)):
        low, high, how = goal[metric, p.LOW], goal[metric, p.HIGH], goal[metric, p.HOW]
        counts = row.in_goal[0, metric] = how != p.SHAPES and (low > -np.inf or high < np.inf)
        is_beyond = low > aims.reach[metric, 1] or high < aims.reach[metric, 0]
        if counts and is_beyond and not _is_from_start(aims, metric):
            return p.FAILED
        if counts and aims.kinds[metric, _IS_SYMMETRY] and low >= LEAST_MIRRORED:
            notes[r.PLAN] = plans - 1
        if _is_aimed(aims, metric):
            low, high = max(low, aims.reach[metric, 0]), min(high, aims.reach[metric, 1])
            is_fractional = aims.kinds[metric, _IS_FRACTIONAL]
            index = int(uniform(row.streams, 0) * _part_of(low, high, is_fractional, 0)[2])
            low, high, _ = _part_of(low, high, is_fractional, index)
        _set_target(goal, row, metric, low, high)
    call(start, goal, row.streams, row.grids[0], row.locks[0])
    copy(row.starts, row.grids)
    call(row.judge, r.MEASURE)
    for metric in range(len(goal)):
        first = row.values[0, metric] * _is_from_start(aims, metric)
        _set_target(goal, row, metric, goal[metric, p.LOW] + first, goal[metric, p.HIGH] + first)
    call(row.judge, r.SCORE)
    return p.WORKING


@large_lean_kernel
def _set_target(goal: Floats, row: Row, metric: int, low: float, high: float) -> None:
    goal[metric, p.LOW] = row.targets[0, metric, 0] = low
    goal[metric, p.HIGH] = row.targets[0, metric, 1] = high


@large_lean_kernel
def _is_from_start(aims: _Aims, metric: int) -> bool:
    return bool(aims.kinds[metric, _FROM_START] and aims.wholes[metric, p.HOW] != p.ASKED)


@large_lean_kernel
def _is_aimed(aims: _Aims, metric: int) -> bool:
    """As in `Aims`: it is for a range with two ends that the user has set."""
    asked, own = aims.wholes[metric], aims.own[metric]
    is_own = own[p.HOW] != p.SHAPES and asked[p.LOW] == own[p.LOW] and asked[p.HIGH] == own[p.HIGH]
    has_parts = aims.kinds[metric, _MAY_AIM] and 0 < asked[p.HIGH] - asked[p.LOW] < np.inf
    return bool(has_parts and asked[p.HOW] == p.ASKED and not is_own)


@large_lean_kernel
def _settle_for_less(goal: Floats, turn: int, row: Row, aims: _Aims) -> int:
    """Gives a level that has missed its goal a longer search, and the aims where it has ended."""
    if not row.goal_met[0]:
        call(row.judge, r.DECIDE)
        for metric in range(len(goal)):
            low, high = aims.wholes[metric, p.LOW], aims.wholes[metric, p.HIGH]
            is_fractional = aims.kinds[metric, _IS_FRACTIONAL]
            if _is_aimed(aims, metric):
                for index in range(_part_of(low, high, is_fractional, 0)[2]):
                    least, most, _ = _part_of(low, high, is_fractional, index)
                    if least <= row.values[0, metric] <= most:
                        _set_target(goal, row, metric, least, most)
        call(row.judge, r.SCORE)
    return r.ENDED


@large_lean_kernel
def _step(goal: Floats, stream: Streams, grid: Bytes, row: Row, plans: Ints, tries: int) -> int:
    notes = row.notes
    most = notes[r.WORK] + tries
    while notes[r.WORK] < most:
        stage = plans[notes[r.PLAN], notes[r.STAGE]]
        if not stage:
            copy(grid, row.grids)
            return p.FOUND if row.goal_met[0] else p.FAILED
        work = call(stage, goal, notes[r.TURN])
        notes[r.WORK] += work
        notes[r.STAGE] += work == r.ENDED
        notes[r.TURN] = 0 if work == r.ENDED else notes[r.TURN] + 1
    return p.WORKING
