"""Attempts at good levels, run together in blocks by a policy, by search, or by both."""

import math
import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from pcgrl.core import Level
from pcgrl.core.arrays import Ints
from pcgrl.engine import Engine, Task
from pcgrl.engine.policy import AnyPolicy
from pcgrl.generation.improve.designing import Designing, designer_for
from pcgrl.generation.improve.guided import Guided
from pcgrl.generation.improve.plan import Playing, search_plan
from pcgrl.generation.improver import Batch, Improver
from pcgrl.generation.propose.building import builder_of, is_large
from pcgrl.generation.propose.sketches import is_repair
from pcgrl.generation.propose.target_bins import Aims
from pcgrl.models.network_policy import NetworkPolicy
from pcgrl.problems.custom.styled import Styled
from pcgrl.problems.guiding.guide import Guidance
from pcgrl.problems.solving.findings import compiled_rules
from pcgrl.system.time_limit import TimeLimit

Result = Level | list[str]  # a level that meets its goal, or the metrics it missed, and any reason

GRACE_SECONDS = 2.0  # past the limit, to end a quick block; and as much again to tidy its levels
_QUICK_BLOCK = 256  # a block has fewer attempts only where they are slow
_DELIVERY_SECONDS = 1.0  # for which a slow block's levels may wait, to be tidied together
_MOST = 0.9  # search replaces a policy if it makes so many of its levels, for so much of its work
_STEPS_PER_CELL = 20  # a fresh attempt is a better bet than a policy that dawdles


def briefly(task: Task) -> Task:
    """Returns the task with episodes as short as an attempt's."""
    return task.cut_at(_STEPS_PER_CELL)


class Attempts:
    """Runs the attempts of one seed. Attempt i depends only on the seed and i.

    `policy` edits first, if there is one. With `searches`, search then takes what it missed.
    With `retries`, the policy first goes on from the best of what it made.
    """

    def __init__(
        self,
        task: Task,
        policy: AnyPolicy | None,
        *,
        searches: bool,
        seed: int,
        source: str,
        guidance: Guidance | None = None,
        retries: bool = False,
        look_cost: float = 1,
    ) -> None:
        self.task, self.policy = briefly(task), policy
        self.searches, self.seed, self.source = searches, seed, source
        self._playing = partial(Guided if retries else Playing, look_cost=look_cost)
        self.are_repairs, self.aims = is_repair(task), Aims(task)
        self.designer = designer_for(self.task, guidance) if searches else None
        self.search_with(guidance)
        self.are_designed = bool(self.designer) and not self.are_repairs
        trained_at = policy.task.size.cells if isinstance(policy, NetworkPolicy) else 0
        if searches and builder_of(task) and is_large(task, trained_at):
            self.policy = None  # its steps, and the cost of each, would both grow with the area
        tuning = task.problem.tuning
        share = min(1.0, tuning.full_block_cells / task.size.cells) ** 2  # larger levels are slower
        self.block_size = max(1, round(tuning.attempts_at_once * share))
        self._engine: Engine | None = None  # of the last block
        self._last_block = 0, 0.0  # its good levels, and its work

    def search_with(self, guidance: Guidance | None) -> None:
        """Gives the designer this guide for the attempts to come."""
        self.guidance = guidance
        designing = Designing(self.designer, guidance=guidance) if self.designer else None
        is_aimed = bool(self.aims)
        self._search = search_plan(self.task, designing, is_aimed=is_aimed) if self.searches else []

    @property
    def is_guided(self) -> bool:
        """Whether a guide chooses the designer's edits."""
        return bool(self.guidance and self.guidance.is_on)

    @property
    def plan(self) -> list[Improver]:
        """The stages that edit each attempt, in turn."""
        return self._search if self.policy is None else [self._playing(self.policy), *self._search]

    @property
    def signs(self) -> list[str]:
        """What shows which kernels the attempts will need, for `ahead.expect`."""
        problem, policy = self.task.problem, self.policy
        game, rules = type(problem).__name__, compiled_rules(problem)
        moves = getattr(rules, "movement", "")
        stages = " ".join(type(stage).__name__ for stage in self._search)
        return [f"{game}{moves}", f"{self.task.representation.name} policy" if policy else stages]

    def begin(self, first_attempt: int, count: int = 1, engine: Engine | None = None) -> Batch:
        """Returns so many attempts, with their starts and their aims, in `engine` or a new one."""
        analysis = self.policy is not None and self.policy.needs_analysis
        if engine is None or engine.count != count:
            engine = Engine(self.task, count, analysis=analysis)
        engine.decides_last_levels = False  # it can take long, and search may yet edit them
        engine.seed(self.seed, first_attempt)
        self.aims.reset(engine, first_attempt)
        engine.goal_met &= not isinstance(engine, _Unmeasured)
        if self.policy is not None:
            engine.leave_open_goals_to_a_policy()
        batch = Batch(engine, first_attempt)
        # A start that is the user's, or in their style, should change as little as it can.
        is_styled = isinstance(self.task.problem, Styled)
        batch.untidy[:] = self.searches and (self.are_repairs or self.are_designed or is_styled)
        return batch

    def compile(self) -> None:
        """Takes one step of each kind, so that no later step waits for the compiler."""
        engine = (batch := self.begin(0)).engine
        if not len(engine.undecided(engine.all_rows)):
            self.task.problem.solve(engine.grids[0])
        for stage in self.plan:
            engine.goal_met[:] = False
            stage.compile(batch)

    def edit(self, batch: Batch) -> Iterator[str]:
        """Takes the attempts of `batch` to their ends, and yields who made each step."""
        yield from batch.run(self.plan)
        self.aims.accept_misses(batch.engine, batch.missing)
        for _ in batch.tidy(self.plan[-1], batch.engine.all_rows):
            yield "tidying"

    def block(self, first_attempt: int, count: int, limit: TimeLimit) -> Iterator[list[Result]]:
        """Runs so many attempts, and yields their results in one list or several."""
        # A designer with no policy before it takes one start at a time, and measures it itself.
        is_alone = self.are_designed and self.policy is None
        if is_alone and not (self._engine or any(each.from_start for each in self.task.metrics())):
            self._engine = _Unmeasured(self.task)
        rows = 1 if is_alone else count
        for first in range(first_attempt, first_attempt + count, rows):
            self._engine = (batch := self.begin(first, rows, self._engine)).engine
            yield from self._finish(batch, limit)
            if limit.has_passed():
                return

    def search_is_quicker(self, count: int, limit: TimeLimit) -> bool:
        """Tries search alone on the starts of the first block, which has just ended."""
        (good, work), batch = self._last_block, self.begin(0, count)
        for _ in batch.run(self._search):
            if limit.has_passed() or batch.work > _MOST * work:
                break
            if batch.good >= max(1, _MOST * good):
                return True
        return False

    def _finish(self, batch: Batch, limit: TimeLimit) -> Iterator[list[Result]]:
        """Yields the results of `batch`, the good levels in an order that `limit` does not change.

        A quick block is given time to end, and keeps the order of its attempts. A slow one stops
        at once, so it gives its levels in the order in which they became good.
        """
        engine, is_slow = batch.engine, self.are_designed or self.block_size < _QUICK_BLOCK
        going, ended, due = engine.all_rows, engine.all_rows[:0], -math.inf
        for _ in batch.run(self.plan):
            if is_slow and batch.good > engine.count - len(going):
                is_good = engine.goal_met[going]
                ended, going = np.concatenate([ended, going[is_good]]), going[~is_good]
            if limit.has_passed(by=0 if is_slow else GRACE_SECONDS):
                break
            if len(ended) and (time.monotonic() > due or not batch.untidy[ended].any()):
                yield self._results(batch, ended, limit)
                ended, due = ended[:0], time.monotonic() + _DELIVERY_SECONDS
        if isinstance(engine, _Unmeasured) and not batch.measured:
            return  # it was cut short, and nothing is known of its level
        for row in engine.undecided(going):
            if not limit.has_passed():
                engine.decide(row)
                engine.compute_rewards(row[None])
        self._last_block = engine.count - len(batch.missing), batch.work
        self.aims.accept_misses(engine, going[~engine.goal_met[going]])
        yield self._results(batch, np.concatenate([ended, going]), limit)

    def _results(self, batch: Batch, rows: Ints, limit: TimeLimit) -> list[Result]:
        for _ in batch.tidy(self.plan[-1], rows):
            if limit.has_passed(by=2 * GRACE_SECONDS):
                break
        self.aims.drop(batch.engine, rows)
        made = zip(rows.tolist(), batch.methods(rows), strict=True)
        return [self._result(batch, row, method) for row, method in made]

    def _result(self, batch: Batch, row: int, method: str) -> Result:
        if not batch.engine.goal_met[row]:
            return batch.engine.missed(row) + batch.reasons.get(row, [])
        details = {
            "seed": self.seed, "attempt": batch.first_attempt + row, "source": self.source,
            "method": method, **batch.details.get(row, {}),
        }  # fmt: skip
        level = batch.engine.level(row, details)
        if (measured := batch.measured.get(row)) == level:
            vars(level)["metrics"] = vars(measured)["metrics"]
        return level


class _Unmeasured(Engine):
    """An engine whose starts are drawn and not measured."""

    def measure(self, rows: Ints, *, analysis: bool = True) -> None:
        pass
