"""Exactly N good levels, no two alike, or the reason why there are fewer."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeVar

from pcgrl.core import InputError, Level
from pcgrl.core.duration import parse_duration
from pcgrl.core.errors import checked_seed, one_of, whole_number
from pcgrl.core.policy import Policy
from pcgrl.engine import Task
from pcgrl.engine.feasibility import check_feasible
from pcgrl.generation.attempts import Attempts, Result
from pcgrl.system.time_limit import TimeLimit

Step = TypeVar("Step")

METHODS = ("auto", "policy", "search")
_NO_WIN = "could not be won"


class LevelStream:
    """Iterate over it once, for `wanted` levels. Afterwards `shortfall` says why any are missing.

    A task that starts from the user's level gives its repairs, the fewest edits first. Raises
    InputError for a request that no level can meet.
    """

    def __init__(
        self,
        task: Task,
        policy: Policy | None,
        wanted: int,
        *,
        source: str,
        method: str = "auto",
        seed: int = 0,
        seconds: str | float = 300,
        is_shipped: bool = False,
    ) -> None:
        check_feasible(task)
        self.wanted = whole_number("the number of levels", wanted, 1)
        self.seed, self.limit = checked_seed(seed), TimeLimit(parse_duration(seconds))
        self.method = one_of("method", method, METHODS)
        if policy is None:
            if self.method == "policy":
                raise InputError(
                    f"{source} has no trained generator: give a run folder from "
                    "`pcgrl train`, or use --method search"
                )
            self.method = "search"
        self.runner = Attempts(
            task, None if self.method == "search" else policy, searches=self.method != "policy",
            seed=self.seed, source=source,
        )  # fmt: skip
        self.task, self.source, self.is_shipped = self.runner.task, source, is_shipped
        self.search_from: int | None = None  # the attempt at which auto gave the policy up
        # A cluster sets these: what makes the blocks after the first, and whether it can.
        self.later_blocks: Callable[[], Iterator[list[Result]]] | None = None
        self.lacks_workers = False
        self.made = self.attempts = self.repeats = 0
        self._is_exhausted = False
        self._faults: Counter[str] = Counter()
        self._seen: set[bytes] = set()

    def interrupt(self) -> None:
        """Ends the stream after the levels that are good by now. It is safe in a signal handler."""
        self.limit.interrupt()

    def compile(self) -> None:
        """Compiles what the stream needs now, and not when the first level is asked for."""
        self.runner.compile()

    @property
    def seconds(self) -> float:
        """The time limit, which may be changed until the first level is asked for."""
        return self.limit.seconds

    @seconds.setter
    def seconds(self, seconds: float) -> None:
        self.limit.seconds = seconds

    @property
    def interrupted(self) -> bool:
        """Whether `interrupt` has been called."""
        return self.limit.interrupted

    def within_time(self, steps: Iterator[Step]) -> Iterator[Step]:
        """Yields `steps` until the time limit, counted from now, or until an interrupt."""
        self.limit.start()
        for step in steps:
            yield step
            if self.limit.has_passed():
                return

    def __iter__(self) -> Iterator[Level]:
        self.compile()
        self.limit.start()
        sketch = self.task.sketch
        has_few = self.runner.are_repairs or bool(sketch and sketch.locks.all())
        for results in self._results():
            made, repeats = self.made, self.repeats
            for result in results:
                if level := self._accept(result):
                    yield level
                if self.made == self.wanted:
                    return
            if has_few and self.made == made and self.repeats > repeats:
                self._is_exhausted = not self.limit.has_passed()
                return

    @property
    def shortfall(self) -> str | None:
        """Why there are fewer levels than were wanted, or None."""
        if self.made == self.wanted:
            return None
        cause = f"the time limit of {self.limit.seconds:g} s ran out"
        if self.limit.interrupted:
            cause = "interrupted"
        if self._is_exhausted:
            cause = "no other repair was found" if self.runner.are_repairs else "every cell is kept"
        text = f"made {self.made:,} of {self.wanted:,} levels: {cause}"
        if self.lacks_workers:
            text += ", and the scheduler has no workers"
        if not (self.made or self._is_exhausted) and self.attempts <= self.runner.block_size:
            text += " before the first attempts had ended, so try a longer --time"
        return f"{text}; {self.obstacle}" if self.obstacle else text

    @property
    def obstacle(self) -> str | None:
        """What was wrong with the attempts that gave no level, or None."""
        faults = [f"{times:,} {what}" for what, times in self._faults.most_common(3)]
        if self.repeats:
            faults.insert(0, f"{self.repeats:,} repeated an earlier level")
        return f"of {self.attempts:,} attempts, {', '.join(faults)}" if faults else None

    def _results(self) -> Iterator[list[Result]]:
        runner, size = self.runner, self.runner.block_size
        engine = runner.new_engine(size)
        yield from runner.block(engine, 0, self.limit)
        may_change = self.method == "auto" and not runner.are_repairs
        if may_change and runner.search_is_quicker(engine, self.limit):
            runner.policy, self.search_from = None, size
        if self.later_blocks and not self.limit.has_passed():
            yield from self.later_blocks()
        for first_attempt in itertools.count(size, size):
            if self.limit.has_passed():
                return
            yield from runner.block(engine, first_attempt, self.limit)

    def _accept(self, result: Result) -> Level | None:
        self.attempts += 1
        # A level measures and solves itself afresh: the engine's word is not taken.
        if not isinstance(result, Level) or not result.goal_met:
            missed = result.missed if isinstance(result, Level) else result
            self._faults.update([f"missed {self._describe(name)}" for name in missed] or [_NO_WIN])
        elif objection := result.problem.why_unplayable(result.grid):
            self._faults[objection] += 1
        elif (fingerprint := result.fingerprint()) in self._seen:
            self.repeats += 1
        else:
            self._seen.add(fingerprint)
            self.made += 1
            return result
        return None

    def _describe(self, name: str) -> str:
        metric = next(metric for metric in self.task.metrics() if metric.name == name)
        return f"{name}={metric.target}{' above the start' if metric.from_start else ''}"
