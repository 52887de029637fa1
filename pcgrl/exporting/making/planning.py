"""The maker of a task with a policy or with no designer: the stages of `generate`, as kernels."""

import numpy as np

from pcgrl.engine import Engine, Task
from pcgrl.engine.policy import AnyPolicy
from pcgrl.exporting.making import searching
from pcgrl.exporting.making.attempt import maker_from
from pcgrl.exporting.making.looking import INSTEAD, network_of
from pcgrl.exporting.making.measurers import analysers_of, own_measurers
from pcgrl.exporting.making.playing import check_editing, playing
from pcgrl.exporting.making.reshaping import reshaping
from pcgrl.exporting.making.row import Row, row_of
from pcgrl.exporting.making.starts import start_of
from pcgrl.generation.attempts import Attempts, briefly
from pcgrl.generation.improve.plan import Annealing, search_plan
from pcgrl.generation.improve.reshaping import Reshaping
from pcgrl.generation.improver import Improver
from pcgrl.generation.propose.building import Building
from pcgrl.generation.propose.sketches import is_repair
from pcgrl.generation.stream import TRIAL_ATTEMPTS
from pcgrl.kernels.binding import Bound
from pcgrl.models.model import Model
from pcgrl.problems import portable as p
from pcgrl.problems.custom.styled import Styled
from pcgrl.system.time_limit import TimeLimit

# In WebAssembly, a network is so many times dearer against search than it is in Python. A step is
# so many of its multiply-adds, or as much work as the usual network's look at so many cells.
_LOOK_COST, _MULTIPLY_ADDS_IN_A_STEP, _CELLS_IN_A_STEP = 3, 10_000_000, 500


def gains_by(policy: AnyPolicy, task: Task) -> bool:
    """Returns whether `auto` would keep the policy before search, if it ran in WebAssembly."""
    runner = Attempts(task, policy, searches=True, seed=0, source="", look_cost=_LOOK_COST)
    if runner.policy is None or runner.are_designed:
        return runner.policy is not None
    count, limit = min(runner.block_size, TRIAL_ATTEMPTS), TimeLimit()
    list(runner.block(0, count, limit))
    return not runner.search_is_quicker(count, limit)


def maker_of(
    task: Task, referee: p.Referee, policy: AnyPolicy | None, *, searches: bool
) -> p.Maker:
    """Returns the maker in which `policy` edits first, and then search if it `searches`.

    Raises InputError if the starts or the policy need Python.
    """
    problem, tuning, engine = task.problem, task.problem.tuning, Engine(briefly(task))
    start, plain = start_of(task), own_measurers(engine, problem, engine.no_planes)
    is_slow = not plain or tuning.has_slow_rules or problem.explorer_planes  # it has many states
    tries_per_look = 1 if is_slow else tuning.tries_per_look
    tries = max(1, _CELLS_IN_A_STEP * tries_per_look // task.size.cells)
    if policy is None:
        row, first = row_of(engine, referee, plain), []
    elif isinstance(policy, Model):
        check_editing(engine)
        planes = np.zeros((*engine.grids.shape, len(policy.sight.planes_of(problem))), np.uint8)
        row = row_of(engine, referee, plain, analysers_of(engine, planes))
        work = max(1, tries * policy.multiply_adds(task) // _MULTIPLY_ADDS_IN_A_STEP)
        first = [playing(policy, engine, row, network_of(policy, engine, row, planes), work)]
    else:
        raise p.not_exportable(
            "this policy is no trained run, and only Python can play it", INSTEAD
        )
    # Any call may ask for a symmetry, or drop one.
    is_styled, mirrors = (
        isinstance(problem, Styled),
        "symmetry" in {m.kind for m in problem.metrics},
    )
    ways = [is_styled, *[True] * (mirrors and not is_styled)] if searches else []
    plans = [search_plan(task, None, is_aimed=False, reshapes=each) for each in ways] or [[]]
    stages = [[*first, *(_stage(each, engine, row, tries) for each in plan)] for plan in plans]
    tidy = searching.tidying(engine, row) if searches else None
    return maker_from(task, row, start, stages, tidy, tries, is_untidy=is_styled or is_repair(task))


def _stage(stage: Improver, engine: Engine, row: Row, tries: int) -> Bound:
    if isinstance(stage, Annealing):
        return searching.annealing(stage, engine, row)
    if isinstance(stage, Building):
        return searching.building(stage.builder, engine, row, tries)
    assert isinstance(stage, Reshaping)
    return reshaping(engine, row)
