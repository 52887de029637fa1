"""How `auto` finds out whether the general guide is quicker than search, at little cost if not.

It helps in most games, but can mislead where a mechanic is unlike any that it knows. Work is
counted and never timed, so a seed always leads to the same choice.
"""

from collections.abc import Iterator

from pcgrl.core import Level
from pcgrl.generation.attempts import Attempts, Result
from pcgrl.models.guide import general_guide
from pcgrl.problems.guiding.guide import CALLS, NO_GUIDE, SOLVER_WORK, Trace, new_trace
from pcgrl.system.time_limit import TimeLimit

_LEAST_ATTEMPTS = 48  # of a trial, which is otherwise the first block
# Search first makes so many levels, and does so much work, which repays the guide's probing.
_LEVELS_BY_SEARCH, _WORK_BY_SEARCH = 12, 2_000_000
_LEAST_CALLS = 30  # for a level: with fewer, a guide has little to save
_MAY_LOSE = 2.5  # times search's work for a level
_WORK_OF_A_CELL = 0.25  # in each call, beside the solver's states
# A guide adds this share to the solver's work, and so much for each cell in each call.
_GUIDES_SHARE, _GUIDES_WORK_OF_A_CELL = 0.3, 1.5


class GuideTrial:
    """Runs the first attempts of a designer, and leaves `runner` with the better way."""

    def __init__(self, runner: Attempts, trace: Trace | None) -> None:
        self._runner, task = runner, runner.task
        self._trace = trace or new_trace(task.size[::-1], len(task.problem.tiles), 0)
        self._usual_work: float | None = None  # of search for a level, once the guide has begun
        self.end = max(runner.block_size, _LEAST_ATTEMPTS)  # the first attempt after it
        self._take(is_guided=False)

    def block(self, first_attempt: int, count: int, limit: TimeLimit) -> Iterator[list[Result]]:
        """Does what `Attempts.block` does, and may change the way after each attempt."""
        for attempt in range(first_attempt, first_attempt + count):
            for results in self._runner.block(attempt, 1, limit):
                self._made += sum(isinstance(each, Level) for each in results)
                yield results
            if limit.has_passed():
                return
            self._review(is_last=attempt + 1 == self.end)

    def _review(self, *, is_last: bool) -> None:
        runner, counts = self._runner, self._trace.counts - self._began
        calls, cells = int(counts[CALLS]), runner.task.size.cells
        state_cost = runner.designer.state_cost if runner.designer else 1
        work = state_cost * int(counts[SOLVER_WORK]) + _WORK_OF_A_CELL * cells * calls
        if self._usual_work is None:
            has_begun = self._made >= _LEVELS_BY_SEARCH and work >= _WORK_BY_SEARCH
            if has_begun and calls >= _LEAST_CALLS * self._made and not is_last:
                self._usual_work = work / self._made
                self._take(is_guided=True)
        elif runner.is_guided:
            work += _GUIDES_SHARE * work + _GUIDES_WORK_OF_A_CELL * cells * calls
            if work > (self._made + _MAY_LOSE * (not is_last)) * self._usual_work:
                self._take(is_guided=False)

    def _take(self, *, is_guided: bool) -> None:
        """Changes the way, and counts its levels and its work from now."""
        guidance = general_guide().guidance if is_guided else NO_GUIDE
        self._runner.search_with(guidance._replace(trace=self._trace))
        self._made: int = 0
        self._began = self._trace.counts.copy()
