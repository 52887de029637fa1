"""Exactly N good levels, no two alike, or the reason why not."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from pcgrl.core import InputError, Level
from pcgrl.core.arrays import Flags, Ints
from pcgrl.core.duration import parse_duration
from pcgrl.core.errors import checked_seed, one_of, whole_number
from pcgrl.engine import Engine, Task
from pcgrl.rollout import Policy, rollout
from pcgrl.search import climb, tidy

METHODS = ("auto", "policy", "search")
_MOST_ATTEMPTS_AT_ONCE = 256
_FULL_BLOCK_CELLS = 200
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
    ) -> None:
        self.task, self.source = task.cut_at(_STEPS_PER_CELL), source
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
        self.made = self.attempts = self.repeats = 0
        self.interrupted = False
        self._missed: Counter[str] = Counter()
        self._seen: set[bytes] = set()

    def interrupt(self) -> None:
        """End the stream at its next step. Safe in a signal handler."""
        self.interrupted = True

    def __iter__(self) -> Iterator[Level]:
        # An attempt's cost grows with the square of the area.
        share = min(1.0, _FULL_BLOCK_CELLS / self.task.size.cells) ** 2
        block = max(1, round(_MOST_ATTEMPTS_AT_ONCE * share))
        analysis = self._policy is not None and self._policy.needs_analysis
        engine = Engine(self.task, block, analysis=analysis)
        self._compile(engine)
        deadline = time.monotonic() + self.seconds

        def must_stop() -> bool:
            return self.interrupted or time.monotonic() > deadline

        for first in count(self.attempts, block):
            engine.seed(self.seed, first)
            engine.reset()
            searched = self._work(engine, must_stop)
            if searched is None or must_stop():
                return
            for row in range(block):
                if self.made == self.wanted:
                    return
                if level := self._accept(engine, row, bool(searched[row])):
                    yield level
            if self.made == self.wanted:
                return

    @property
    def shortfall(self) -> str | None:
        if self.made == self.wanted:
            return None
        cause = (
            "interrupted" if self.interrupted else f"the time limit of {self.seconds:g} s ran out"
        )
        text = f"made {self.made:,} of {self.wanted:,} levels: {cause}"
        if not self.attempts:
            return f"{text} before the first attempts had ended"
        faults = [f"{times:,} missed {what}" for what, times in self._missed.most_common(3)]
        if self.repeats:
            faults.insert(0, f"{self.repeats:,} repeated an earlier level")
        return f"{text}. Of {self.attempts:,} attempts, {', '.join(faults) or 'none failed'}"

    def _compile(self, engine: Engine) -> None:
        """One step of each kind, so that compiling does not count against the time limit."""
        engine.reset()
        engine.goal_met[:] = False
        if self._policy is not None:
            next(rollout(engine, self._policy), None)
        if self.method != "policy":
            next(climb(engine, within_budget=False), None)
            next(tidy(engine, engine.all_rows), None)

    def _work(self, engine: Engine, must_stop: Callable[[], bool]) -> Flags | None:
        """Run a block to its end. Returns the rows that search took over, or None if cut short."""

        def finishes(steps: Iterator[Ints]) -> bool:
            return not any(must_stop() for _ in steps)

        if self._policy is not None and not finishes(rollout(engine, self._policy)):
            return None
        searched = ~engine.goal_met & (self.method != "policy")
        if searched.any() and not (
            finishes(climb(engine, within_budget=False))
            and finishes(tidy(engine, np.flatnonzero(searched & engine.goal_met)))
        ):
            return None
        return searched

    def _accept(self, engine: Engine, row: int, searched: bool) -> Level | None:
        method = "search" if self._policy is None else "policy+search" if searched else "policy"
        details = {
            "seed": self.seed, "attempt": self.attempts, "source": self.source, "method": method
        }  # fmt: skip
        self.attempts += 1
        # The level measures and solves itself afresh: the engine's word is not taken.
        level = engine.level(row, details)
        if not level.goal_met:
            self._missed.update([self._describe(name) for name in level.missed] or ["a win"])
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
