"""Which stages edit the attempts at a task, in what order, and when each gives up."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from pcgrl.core.arrays import Ints
from pcgrl.engine import Engine, Task
from pcgrl.engine.policy import AnyPolicy
from pcgrl.engine.rollout import rollout
from pcgrl.engine.starts import are_drafted, users_locks
from pcgrl.generation.improve.annealing import Search, tidy
from pcgrl.generation.improve.designing import Designing
from pcgrl.generation.improve.reshaping import Reshaping
from pcgrl.generation.improver import Batch, Improver
from pcgrl.generation.propose.building import Building, builder_of, is_large
from pcgrl.generation.propose.sketches import is_repair
from pcgrl.models.network_policy import NetworkPolicy

# By so much a batch's levels may grow dearer than fresh attempts. It is more where attempts aim at
# parts of a range, since to give up on the hard ones would leave those parts empty.
_MARGIN, _AIMED_MARGIN = 1.4, 4


def search_plan(
    task: Task, designing: Designing | None, *, is_aimed: bool, reshapes: bool | None = None
) -> list[Improver]:
    """Returns the stages that need no model. The last of them tidies the good levels."""
    if is_repair(task):
        return [Annealing(math.inf)]
    if designing:
        return [designing]
    margin = _AIMED_MARGIN if is_aimed else _MARGIN
    if Reshaping.suits(task) if reshapes is None else reshapes:
        return [Reshaping(margin), Annealing(margin, 0)]  # which only tidies a policy's levels
    if (builder := builder_of(task)) is None:
        return [Annealing(margin, is_brief=are_drafted(task))]
    if is_large(task):
        return [Building(builder), Annealing(margin, is_brief=True)]
    patience = builder.patience * task.size.cells
    return [Annealing(margin, patience), Building(builder), Annealing(margin)]


@dataclass(frozen=True)
class Playing(Improver):
    """A policy plays each episode to its end."""

    policy: AnyPolicy
    look_cost: float = 1  # times what a look costs here, for a level that is made elsewhere
    name = "policy"

    def improve(self, batch: Batch) -> Iterator[float]:
        task, policy, tuning = batch.engine.task, self.policy, batch.engine.task.problem.tuning
        side = policy.sight.window(task) if isinstance(policy, NetworkPolicy) else None
        looks = task.agents * (side**2 / task.size.cells if side else 1)
        work = looks * self.look_cost * (1 if tuning.has_slow_rules else tuning.tries_per_look)
        return (work * len(rows) for rows in self.steps(batch.engine))

    def steps(self, engine: Engine) -> Iterator[Ints]:
        """Yields the rows that the policy has looked at, after each step."""
        return rollout(engine, self.policy)


@dataclass(frozen=True)
class Annealing(Improver):
    """Anneals until the batch's levels cost `margin` times as much as fresh attempts would.

    It takes at most `steps`. With `is_brief`, for starts that were made to meet the goal, it spends
    as much again as they cost; twice that in every second batch, and so on, in case all need more.
    """

    margin: float
    steps: float = math.inf
    is_brief: bool = False
    name = "search"

    def improve(self, batch: Batch) -> Iterator[float]:
        engine, steps = batch.engine, self.steps
        if engine.goal_met.all():
            return
        if self.is_brief:
            turn = batch.first_attempt // engine.count + 1
            steps = math.ceil(batch.work / engine.count) * (turn & -turn)
        if engine.task.sketch:  # a pin may be what stands in the way
            engine.locks[:] = users_locks(engine.task)
        batch.untidy[batch.missing] |= steps != 0
        search = Search(engine, batch.missing, most_turns=steps)
        while work := search.go(self._work_left(batch)):
            yield work
            if self._work_left(batch) < 0:
                return

    def _work_left(self, batch: Batch) -> float:
        return self.margin * batch.least_cost * max(1, batch.good) - batch.work

    def tidy(self, batch: Batch, rows: Ints) -> Iterator[object]:
        return tidy(batch.engine, rows)
