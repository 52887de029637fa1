"""The one row of an engine that an attempt works on, and how it is measured with no Python."""

from typing import Any, NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.engine import Engine
from pcgrl.engine.stepping import GOAL_MET, TERMS, compute_rewards, keep_undecided
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel, large_lean_kernel, lean_kernel
from pcgrl.problems import portable as p

# What `Row.judge` does before it scores: to ANALYSE also draws the planes, and to DECIDE searches
# further where measuring has given up on a level that may be good.
SCORE, MEASURE, ANALYSE, DECIDE = range(4)
# The entries of `Row.notes`. Attempts have a PATIENCE of 1, 2, 1, 4, 1, 2, 1, 8 and so on, so that
# each length gets as much work: nothing is known of how long a good level takes.
PATIENCE, IS_UNTIDY, HAS_CHANGED, WORK, PLAN, STAGE, TURN, NOTES = range(8)
# A stage takes (GOAL, turn), where the turn counts its calls. It returns its work, in tried edits.
STAGING, ENDED = (p.GOAL, 0), 0
_STATES, _STATES_TO_DECIDE, _MOST_MOVES = 20_000, 200_000, 1 << 16  # states for each of PATIENCE


class Row(NamedTuple):
    """The arrays of an engine with one row, and what is noted of the attempt in it."""

    grids: Bytes
    starts: Bytes
    locks: Flags
    streams: Streams
    rows: Ints
    values: Ints
    targets: Floats
    in_goal: Flags
    rewards: Floats
    goal_met: Flags
    notes: Ints
    judge: Any  # (how) brings `values`, `rewards` and `goal_met` up to date


def row_of(
    engine: Engine,
    referee: p.Referee,
    plain: list[Bound],
    analysis: tuple[list[Bound], ...] = ([], []),
) -> Row:
    """Returns the row of a new engine, with the kernels of `measurers`, or else the referee's."""
    notes, problem, engine.streams[:] = np.zeros(NOTES, np.int64), engine.task.problem, 0
    given = engine.grids[0], engine.values[0], np.zeros(len(problem.metrics)), referee.measure
    plain = plain or [Bound(_by_referee, (), *given, notes, _STATES)]
    steps = [[], plain, (analysis[0] or plain) + analysis[1], plain]
    table = np.zeros((len(steps), max(map(len, steps))), np.int64)
    for how, each in enumerate(steps):
        table[how, : len(each)] = [*map(int, each)]
    judge = Bound(
        _judge, (0,), engine.grids[0], engine.all_rows, engine.scoring, table,
        Bound(_by_referee, (), *given, notes, _STATES_TO_DECIDE),
        referee.solve if engine.scoring[-1] < 0 else 0, int(problem.has_win), notes, keeps=steps,
    )  # fmt: skip
    return Row(
        engine.grids, engine.starts, engine.locks, engine.streams, engine.all_rows, engine.values,
        engine.targets, engine.in_goal, engine.rewards, engine.goal_met, notes, judge,
    )  # fmt: skip


@kernel
def _judge(
    how: int,
    grid: Bytes,
    rows: Ints,
    scoring: Any,
    measurers: Ints,
    decide: int,
    solve: int,
    least_moves: int,
    notes: Ints,
) -> int:
    """Does as the engine's `measure` and `compute_rewards`. `solve` is 0 if a metric shows wins."""
    values, targets, in_goal, _, ledger, rewards, flags, win = scoring
    gave_up = False
    for measurer in measurers[how]:
        if measurer:
            gave_up |= call(measurer) < 0
    if how == DECIDE and gave_up and keep_undecided(rows, values, targets, in_goal, win):
        call(decide)
    compute_rewards(rows, *scoring)
    if solve and flags[GOAL_MET, 0]:
        moves = np.empty(_MOST_MOVES, np.uint8)
        if call(solve, grid, moves, _STATES * notes[PATIENCE]) < least_moves:
            rewards[0] -= ledger[TERMS, 0, -1]
            flags[GOAL_MET, 0] = False
    return 0


@large_lean_kernel
def _by_referee(
    grid: Bytes, values: Ints, found: Floats, measure: int, notes: Ints, states: int
) -> int:
    call(measure, grid, found, states * notes[PATIENCE])
    copy(values, found)
    return 0


@lean_kernel
def copy(into: Any, source: Any) -> None:
    """Copies an array to another of as many items, in less code than a slice's assignment."""
    for index in range(source.size):
        into.flat[index] = source.flat[index]


@lean_kernel
def clear(array: Any) -> None:
    """Fills an array with zeros."""
    for index in range(array.size):
        array.flat[index] = 0
