"""Attempts at good levels, run together in blocks by a policy, by search, or by both."""

import itertools
import math
import time
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from pcgrl.core import Level
from pcgrl.core.arrays import Flags, Ints
from pcgrl.core.policy import Policy
from pcgrl.engine import Engine, Task
from pcgrl.engine.rollout import rollout
from pcgrl.engine.starts import users_locks
from pcgrl.generation.aims import Aims
from pcgrl.generation.designing import OwnSearch
from pcgrl.generation.effort import Effort
from pcgrl.generation.repair import ranked_repairs
from pcgrl.generation.search import climb, tidy
from pcgrl.problems.custom.styled import Styled
from pcgrl.system.time_limit import TimeLimit

Result = Level | list[str]  # a level that meets its goal, or the metrics that the attempt missed

GRACE_SECONDS = 2.0  # past the limit, to end a quick block; and as much again to tidy its levels
_QUICK_BLOCK = 256  # a block has fewer attempts only where they are slow
_DELIVERY_SECONDS = 1.0
_LEAST_REPAIRS_TO_COMPARE = 8
_MARGIN = 1.4  # by which one method must be cheaper than another for `auto` to change
_AIMED_MARGIN = 8  # search goes on for longer where a miss would leave part of a range empty
_LEAST_COVER = 0.95  # of the aims that the policy met, which search must meet to replace it
_LEAST_GOOD_SHARE = 1 / 6  # a smaller share of good levels may be luck
_SAMPLE = 30
_STEPS_PER_CELL = 20  # a fresh attempt is a better bet than a policy that dawdles


class Attempts:
    """Runs the attempts of one seed. Attempt i depends only on the seed and i.

    `policy` edits first, if there is one. With `searches`, search then takes what it missed.
    """

    def __init__(
        self, task: Task, policy: Policy | None, *, searches: bool, seed: int, source: str
    ) -> None:
        self.task, self.policy = task.cut_at(_STEPS_PER_CELL), policy
        self.searches, self.seed, self.source = searches, seed, source
        self.are_repairs = task.sketch is not None and not task.sketch.redraw
        self.aims = Aims(task)
        own = None if self.are_repairs else task.problem.designer
        self._own = own and OwnSearch(own)
        self._climb = self._own.climb if self._own else partial(climb, within_budget=False)
        self._tidy = self._own.tidy if self._own else tidy
        problem, cells = task.problem, task.size.cells
        share = min(1.0, problem.full_block_cells / cells) ** 2  # larger levels are slower
        least = _LEAST_REPAIRS_TO_COMPARE if self.are_repairs and cells < 4096 else 1
        self.block_size = max(least, round(problem.attempts_at_once * share))
        self._cost, self._hits = math.inf, 0  # of the last block: a good level's, and how many

    def new_engine(self, rows: int) -> Engine:
        """Returns an engine for so many attempts."""
        analysis = self.policy is not None and self.policy.needs_analysis
        engine = Engine(self.task, rows, analysis=analysis)
        engine.decides_last_levels = False  # it can take long, and search may yet edit them
        return engine

    def begin(self, engine: Engine, first_attempt: int) -> None:
        """Draws the starts and the aims of `first_attempt` and those after it."""
        engine.seed(self.seed, first_attempt)
        engine.reset()
        self.aims.take(engine, first_attempt)

    def compile(self) -> None:
        """Takes one step of each kind, so that compiling does not count against a time limit."""
        engine = self.new_engine(1)
        self.begin(engine, 0)
        self.task.problem.solve(engine.grids[0])
        engine.goal_met[:] = False
        if self.policy is not None:
            next(rollout(engine, self.policy), None)
        if self.searches:
            engine.goal_met[:] = False
            next(self._climb(engine), None)
            next(self._tidy(engine, engine.all_rows), None)

    def edit(self, engine: Engine) -> Iterator[str]:
        """Takes the engine's attempts to their ends, and yields who made each step."""
        searched = ~engine.goal_met
        yield from self._improve(engine, searched, Effort(self.task))
        self.aims.accept_misses(engine, np.flatnonzero(~engine.goal_met))
        for _ in self._tidy(engine, self._untidy(engine, engine.all_rows, searched)):
            yield "tidying"

    def block(self, engine: Engine, first_attempt: int, limit: TimeLimit) -> Iterator[list[Result]]:
        """Runs a block of attempts, and yields their results in one list or several.

        The good levels come in an order that `limit` does not change. A quick block is given
        time to end, and keeps the order of its attempts. A slow one stops at once, so it gives
        its levels in the order in which they became good.
        """
        self.begin(engine, first_attempt)
        is_slow = engine.count < _QUICK_BLOCK and not self.are_repairs
        searched, going, effort = ~engine.goal_met, engine.all_rows, Effort(self.task)
        ended: list[int] = []
        delivered = -math.inf

        def results(rows: list[int]) -> list[Result]:
            for _ in self._tidy(engine, self._untidy(engine, np.array(rows, np.int64), searched)):
                if limit.has_passed(by=2 * GRACE_SECONDS):
                    break
            self.aims.drop(engine, np.array(rows, np.int64))
            return [self._result(engine, row, first_attempt, searched[row]) for row in rows]

        for _ in itertools.chain(["start"], self._improve(engine, searched, effort)):
            if is_slow and (is_good := engine.goal_met[going]).any():
                ended, going = ended + going[is_good].tolist(), going[~is_good]
            if limit.has_passed(by=0 if is_slow or self.are_repairs else GRACE_SECONDS):
                break
            if ended and time.monotonic() - delivered > _DELIVERY_SECONDS:
                yield results(ended)
                ended, delivered = [], time.monotonic()
        for row in engine.undecided(going):
            if not limit.has_passed():
                engine.decide(row)
                engine.compute_rewards(row[None])
        self._cost, self._hits = effort.per_level(_good(engine)), _good(engine)
        self.aims.accept_misses(engine, np.flatnonzero(~engine.goal_met))
        last = results(ended + going.tolist())
        if self.are_repairs:
            uses_beam = first_attempt == 0 and self.searches
            details = {"seed": self.seed, "attempt": 0, "source": self.source, "method": "search"}
            last = ranked_repairs(engine, last, details if uses_beam else None, limit)
        yield last

    def search_is_quicker(self, engine: Engine, limit: TimeLimit) -> bool:
        """Tries search alone on the first block's starts, for as long as it could still win."""
        if self.are_repairs or limit.has_passed():
            return False
        effort, most = Effort(self.task), self._cost / _MARGIN
        effort.add_starts(engine.count)
        self.begin(engine, 0)
        for _ in self._search(engine, effort, math.inf):
            if limit.has_passed() or effort.per_level(engine.count) > most:
                return False
        covers_the_range = not self.aims or _good(engine) >= _LEAST_COVER * self._hits
        return effort.per_level(_good(engine)) < most and covers_the_range

    def _improve(self, engine: Engine, searched: Flags, effort: Effort) -> Iterator[str]:
        """Edits toward the goal. `searched` is left marking the rows that the policy missed."""
        effort.add_starts(engine.count)
        fresh_cost = math.inf
        if self.policy is not None:
            for rows in rollout(engine, self.policy):
                effort.add_policy_step(self.policy, len(rows))
                searched[rows] = ~engine.goal_met[rows]
                yield "policy"
            fresh_cost = effort.per_level(_good(engine))
        if self.searches:
            yield from self._search(engine, effort, fresh_cost)

    def _search(self, engine: Engine, effort: Effort, fresh_cost: float) -> Iterator[str]:
        """Searches until the block's levels cost more than fresh attempts have been seen to."""
        if self.task.sketch:  # a pin may be what stands in the way
            engine.locks[:] = users_locks(self.task)
        goes_on = self.are_repairs or self._own  # a game's own search knows when to give up
        margin = math.inf if goes_on else _AIMED_MARGIN if self.aims else _MARGIN
        for step, rows in enumerate(self._climb(engine)):
            if (good := _good(engine)) >= engine.count * _LEAST_GOOD_SHARE:
                fresh_cost = min(fresh_cost, effort.per_level(good))
            elif step == _SAMPLE and engine.count < _SAMPLE and not self.are_repairs:
                fresh_cost = min(fresh_cost, self._cost_of_a_good_start)
            effort.add_search_step(len(rows))
            yield "search"
            if effort.per_level(max(1, good)) > margin * fresh_cost:
                break

    @cached_property
    def _cost_of_a_good_start(self) -> float:
        """What it costs to draw starts until one needs no edit, which a small block cannot tell."""
        engine, effort, good = self.new_engine(1), Effort(self.task), 0
        for attempt in range(_SAMPLE):
            self.begin(engine, attempt)
            effort.add_starts(1)
            good += _good(engine)
        return effort.per_level(good) if good >= _SAMPLE * _LEAST_GOOD_SHARE else math.inf

    def _untidy(self, engine: Engine, rows: Ints, searched: Flags) -> Ints:
        # A start that is the user's, or in their style, should change as little as it can.
        always = self.are_repairs or bool(self._own) or isinstance(self.task.problem, Styled)
        untidy: Ints = rows[engine.goal_met[rows] & (searched[rows] | always) & self.searches]
        return untidy

    def _result(self, engine: Engine, row: int, first_attempt: int, searched: bool) -> Result:
        if not engine.goal_met[row]:
            return engine.missed(row)
        method = "policy+search" if searched else "policy"
        details = {
            "seed": self.seed, "attempt": first_attempt + row, "source": self.source,
            "method": "search" if self.policy is None else method,
        }  # fmt: skip
        return engine.level(row, details)


def _good(engine: Engine) -> int:
    return int(np.count_nonzero(engine.goal_met))
