"""Exactly N good levels, no two alike, or the reason why not."""

import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pcgrl.core import InputError, Level
from pcgrl.core.duration import parse_duration
from pcgrl.core.errors import checked_seed, one_of, whole_number
from pcgrl.effort import Effort
from pcgrl.engine import Engine, Task
from pcgrl.engine.feasibility import check_feasible
from pcgrl.policies import Policy
from pcgrl.problems.styled import Styled
from pcgrl.repair import shortest_repairs
from pcgrl.rollout import rollout
from pcgrl.search import climb, tidy

Step = TypeVar("Step")
Block = list[Level]  # the attempts that ran together

METHODS = ("auto", "policy", "search")
_LEAST_REPAIRS_TO_COMPARE = 8
_DEEPEST_BEAM = 16
_SLOWER = 1.4  # auto puts up with this, so that a rough estimate keeps it within twice
_STEPS_PER_CELL = 20  # a fresh attempt is a better bet than a policy that dawdles


class LevelStream:
    """Iterate it, once, for the levels. Afterwards `shortfall` says why any are missing.

    Attempts run in blocks whose size depends on the level size alone, so attempt i depends only
    on the seed and i, and a time limit only cuts the list short.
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
        """A task that starts from the user's level gives its repairs, the fewest edits first."""
        check_feasible(task)
        self._repairs = task.sketch is not None and not task.sketch.redraw
        self.task, self.source = task.cut_at(_STEPS_PER_CELL), source
        self.is_shipped = is_shipped
        self.search_from: int | None = None  # the attempt at which auto gave the policy up
        # Who makes the blocks after the first: (first attempt, block size, by search) -> blocks
        self.later_blocks: Callable[[int, int, bool], Iterator[Block | None]] | None = None
        self.lacks_workers = False  # for `later_blocks` to set
        self._policy_cost = 0.0  # of a level in the last block
        self.wanted = whole_number("the number of levels", wanted, 1)
        self.seed, self.seconds = checked_seed(seed), parse_duration(seconds)
        self.method = one_of("method", method, METHODS)
        if policy is None:
            if self.method == "policy":
                raise InputError(
                    f"{source} has no trained generator: give a run folder from "
                    "`pcgrl train`, or use --method search"
                )
            self.method = "search"
        self._policy = None if self.method == "search" else policy
        self.made = self.attempts = self.repeats = self._unfinished = 0
        self.interrupted = self._is_exhausted = False
        self._missed: Counter[str] = Counter()
        self._seen: set[bytes] = set()

    def interrupt(self) -> None:
        """End the stream at its next step. Safe in a signal handler."""
        self.interrupted = True

    def __iter__(self) -> Iterator[Level]:
        engine = self._block_engine()
        self.compile()
        yield from filter(None, self.within_time(self._attempts(engine)))
        if not self.attempts:  # the unfinished ones can still tell what stands in the way
            self._unfinished = engine.count
            for row in range(engine.count):
                missed = np.flatnonzero(engine.in_goal[row] & (engine.penalties[row] > 0))
                names = (self.task.problem.metric_names[each] for each in missed)
                self._missed.update(f"missed {self._describe(name)}" for name in names)

    def within_time(self, steps: Iterator[Step]) -> Iterator[Step]:
        """`steps`, until the time limit has passed or the stream is interrupted."""
        deadline = time.monotonic() + self.seconds
        for step in steps:
            yield step
            if self.interrupted or time.monotonic() > deadline:
                return

    @property
    def shortfall(self) -> str | None:
        if self.made == self.wanted:
            return None
        cause = (
            "interrupted" if self.interrupted else f"the time limit of {self.seconds:g} s ran out"
        )
        if self._is_exhausted:
            cause = "no other repair was found" if self._repairs else "every cell is kept"
        text = f"made {self.made:,} of {self.wanted:,} levels: {cause}"
        if self.lacks_workers:
            text += ", and the scheduler has no workers"
        if not self.attempts:
            text += " before the first attempts had ended, so try a longer --time"
        return f"{text}; {self.obstacle}" if self.obstacle else text

    @property
    def obstacle(self) -> str | None:
        """What the attempts that gave no level had wrong."""
        faults = [f"{times:,} {what}" for what, times in self._missed.most_common(3)]
        if self.repeats:
            faults.insert(0, f"{self.repeats:,} repeated an earlier level")
        tried = f"{self.attempts:,}" if self.attempts else f"{self._unfinished:,} unfinished"
        return f"of {tried} attempts, {', '.join(faults)}" if faults else None

    def new_engine(self, rows: int) -> Engine:
        analysis = self._policy is not None and self._policy.needs_analysis
        return Engine(self.task, rows, analysis=analysis)

    def begin(self, engine: Engine, first_attempt: int) -> None:
        engine.seed(self.seed, first_attempt)
        engine.reset()

    def edit(self, engine: Engine) -> Iterator[str]:
        """Take the engine's attempts to their ends. After each step, yields who made it."""
        effort, most = Effort(self.task), math.inf
        if self._policy is not None:
            for rows in rollout(engine, self._policy):
                effort.add_policy_step(self._policy, len(rows))
                yield "policy"
            if not self._repairs:  # then a fresh attempt is as good as a finished one
                most = _SLOWER * effort.per_level(_good(engine))
        if self.method != "policy":
            yield from self._search(engine, effort, lambda: effort.per_level(_good(engine)) > most)
        self._policy_cost = effort.per_level(_good(engine))

    def _search(
        self, engine: Engine, effort: Effort, gives_up: Callable[[], bool]
    ) -> Iterator[str]:
        # A start that is the user's, or in their style, should change as little as it can.
        untidy = ~engine.goal_met | self._repairs | isinstance(self.task.problem, Styled)
        if self.task.sketch:  # a pin may be what stands in the way
            engine.locks[:] = self.task.sketch.locks
        for rows in climb(engine, within_budget=False):
            effort.add_search_step(len(rows))
            yield "search"
            if gives_up():
                break
        for rows in tidy(engine, np.flatnonzero(untidy & engine.goal_met)):
            effort.add_search_step(len(rows))
            yield "tidying"

    def _change_to_search_if_quicker(self, engine: Engine) -> Iterator[None]:
        """Try it on the first block's starts, for no longer than it could still win."""
        effort, most = Effort(self.task), self._policy_cost / _SLOWER
        self.begin(engine, 0)
        for _ in self._search(engine, effort, lambda: effort.per_level(engine.count) > most):
            yield None
        if effort.per_level(_good(engine)) < most:
            self._policy, self.search_from = None, self.attempts

    def compile(self) -> None:
        """One step of each kind, so that compiling does not count against the time limit."""
        engine = self.new_engine(1)
        self.begin(engine, 0)
        self.task.problem.solve(engine.grids[0])
        engine.goal_met[:] = False
        if self._policy is not None:
            next(rollout(engine, self._policy), None)
        if self.method != "policy":
            engine.goal_met[:] = False
            next(climb(engine, within_budget=False), None)
            next(tidy(engine, engine.all_rows), None)

    def block_from(self, first_attempt: int, by_search: bool) -> Block:
        """One block of attempts, good and bad, for a stream in another process."""
        if by_search:
            self._policy = None
        *_, block = self._block(self._block_engine(), first_attempt)
        return block or []

    def _block_engine(self) -> Engine:
        # An attempt's cost grows with the square of the area.
        share = min(1.0, self.task.problem.full_block_cells / self.task.size.cells) ** 2
        least = _LEAST_REPAIRS_TO_COMPARE if self._repairs and self.task.size.cells < 4096 else 1
        return self.new_engine(max(least, round(self.task.problem.attempts_at_once * share)))

    def _attempts(self, engine: Engine) -> Iterator[Level | None]:
        """The levels, with None between them whenever there is a chance to stop."""
        for block in self._blocks(engine):
            made, repeats = self.made, self.repeats
            yield None
            for level in block or ():
                if self.made < self.wanted:
                    yield self._accept(level)
            has_few = self._repairs or bool(self.task.sketch and self.task.sketch.locks.all())
            self._is_exhausted = has_few and self.made == made and self.repeats > repeats
            if self.made == self.wanted or self._is_exhausted:
                return

    def _blocks(self, engine: Engine) -> Iterator[Block | None]:
        yield from self._block(engine, 0)
        if self.method == "auto" and not self._repairs:
            yield from self._change_to_search_if_quicker(engine)
        if self.later_blocks:
            yield from self.later_blocks(engine.count, engine.count, self._policy is None)
        for first_attempt in itertools.count(engine.count, engine.count):
            yield from self._block(engine, first_attempt)

    def _block(self, engine: Engine, first_attempt: int) -> Iterator[Block | None]:
        """None after each step, and then the attempts."""
        self.begin(engine, first_attempt)
        searched = ~engine.goal_met
        for editor in self.edit(engine):
            if editor == "policy":
                searched = ~engine.goal_met
            yield None
        found = []
        for row in range(engine.count):
            method = "policy+search" if searched[row] else "policy"
            details = {
                "seed": self.seed, "attempt": first_attempt + row, "source": self.source,
                "method": "search" if self._policy is None else method,
            }  # fmt: skip
            found.append(engine.level(row, details))
        if self._repairs:
            yield from self._rank_repairs(engine, found)
        yield found

    def _rank_repairs(self, engine: Engine, found: list[Level]) -> Iterator[None]:
        """Sort `found` by edits, after adding any shorter repairs that a wider search finds."""
        start, first = engine.starts[0], found[0]
        if self.attempts == 0 and self.method != "policy":
            edits = (engine.grids != start).sum(axis=(1, 2))[engine.goal_met]
            most = min(_DEEPEST_BEAM, int(edits.min(initial=_DEEPEST_BEAM + 1)) - 1)
            shorter = []
            for grid in shortest_repairs(self.task, most):
                if grid is not None:
                    details = {**first.details, "method": "search"}
                    shorter.append(replace(first, grid=grid, details=details))
                yield None
            found += shorter[: engine.count]
        found[:] = [
            replace(each, details={**each.details, "edits": int((each.grid != start).sum())})
            for each in found
        ]
        found.sort(key=lambda level: level.details["edits"])

    def _accept(self, level: Level) -> Level | None:
        self.attempts += 1
        # The level measures and solves itself afresh: the engine's word is not taken.
        if not level.goal_met:
            missed = [self._describe(name) for name in level.missed] or ["a win"]
            self._missed.update(f"missed {what}" for what in missed)
            return None
        if objection := level.problem.objection(level.grid):
            self._missed[objection] += 1
            return None
        fingerprint = level.fingerprint()
        if fingerprint in self._seen:
            self.repeats += 1
            return None
        self._seen.add(fingerprint)
        self.made += 1
        return level

    def _describe(self, name: str) -> str:
        metric = next(metric for metric in self.task.metrics() if metric.name == name)
        return f"{name}={metric.target}{' above the start' if metric.from_start else ''}"


def _good(engine: Engine) -> int:
    return int(np.count_nonzero(engine.goal_met))
