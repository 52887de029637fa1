"""Runs a search with a guide, for a lesson or for a score. Work is counted, and never timed."""

import math
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from pcgrl.engine import Engine, Task
from pcgrl.generation.attempts import Attempts
from pcgrl.generation.improve.designing import designer_for
from pcgrl.problems.guiding import guide as g
from pcgrl.problems.guiding.guide import Guidance, Trace, new_trace
from pcgrl.problems.guiding.inputs import PLANES, TRAITS
from pcgrl.training.guiding.lessons import Lesson, lesson_in

# Is shown the search now and then, and returns whether to stop it.
Watcher = Callable[[Engine], bool]

_LOOKS, _WORK = 400, 6_000_000  # either ends a lesson
_MOST_CALLS, _TRACE_BYTES = 10_000, 64_000_000
_MOST_GOOD_STARTS = 100  # which need no edit, and so teach nothing
_EXPLORING = 0.6, 0.3, 0.35  # it explores more than in use, and tries more from each level
_WORK_OF_A_CALL = 100  # beside its states, so that no attempt is free


class Tally(NamedTuple):
    """What some whole attempts made, and what that took."""

    levels: int
    calls: int
    work: int


def practise(
    task: Task, guidance: Guidance, seed: int, watch: Watcher, share: float = 1
) -> tuple[Lesson | None, int]:
    """Returns a lesson, unless nothing was tried; and the solver's calls. No level is finished."""
    looks = min(2 * _LOOKS, _TRACE_BYTES // (task.size.cells * (PLANES + TRAITS)))
    trace, habits = (
        new_trace(task.size[::-1], len(task.problem.tiles), looks),
        guidance.habits.copy(),
    )
    habits[[g.IS_PRACTICE, g.TEMPERATURE, g.DRIFT, g.UNGUIDED]] = True, *_EXPLORING
    kept, cost = trace.counts, _state_cost(task, guidance)

    def is_over(engine: Engine) -> bool:
        has_enough = (
            kept[g.LOOKS_KEPT] >= min(share * _LOOKS, looks) or _work(cost, trace) > share * _WORK
        )
        return watch(engine) or has_enough or kept[g.CALLS] > share * _MOST_CALLS

    _attempt(task, guidance._replace(habits=habits, trace=trace), seed, is_over, _MOST_GOOD_STARTS)
    lesson = lesson_in(trace, task.size.width) if kept[g.TRIES_KEPT] else None
    return lesson, int(kept[g.CALLS])


def tally(
    task: Task, guidance: Guidance, seed: int, work: float, watch: Watcher, most: float = math.inf
) -> Tally:
    """Makes levels for about so much work, or the `most` that are wanted."""
    trace = new_trace(task.size[::-1], len(task.problem.tiles), 0)
    cost = _state_cost(task, guidance)
    levels = _attempt(
        task,
        guidance._replace(trace=trace),
        seed,
        lambda now: watch(now) or _work(cost, trace) > work,
        most,
    )
    return Tally(levels, int(trace.counts[g.CALLS]), _work(cost, trace))


def _state_cost(task: Task, guidance: Guidance) -> float:
    designer = designer_for(task, guidance)
    return designer.state_cost if designer else 1


def _work(cost: float, trace: Trace) -> int:
    return int(cost * trace.counts[g.SOLVER_WORK] + _WORK_OF_A_CALL * trace.counts[g.CALLS])


def _attempt(
    task: Task, guidance: Guidance, seed: int, is_over: Watcher, most: float = math.inf
) -> int:
    """Runs attempts until they are over, and returns how many met the goal."""
    attempts = Attempts(task, None, searches=True, seed=seed, source="", guidance=guidance)
    engine, levels = None, 0
    assert guidance.trace
    for number in count():
        engine = (batch := attempts.begin(number, 1, engine)).engine
        guidance.trace.counts[g.CALLS] += 1  # for its start, which may be good as it is
        if any(is_over(engine) for _ in batch.run(attempts.plan)):
            break
        if (levels := levels + batch.good) >= most:
            break
    return levels
