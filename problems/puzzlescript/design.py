"""Draws starts and makes good levels for a PuzzleScript game, by calling kernels in slices."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, cast

import numpy as np

from pcgrl.core import Problem, Size
from pcgrl.core.arrays import Bytes
from pcgrl.core.design import Designer, SearchRequest
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems.puzzlescript.annealing import DONE, EDITING, advance
from pcgrl.problems.puzzlescript.plan import NONE, Plan, Trial, take_level
from pcgrl.problems.puzzlescript.planning import guide_for, plan_of, solver_of
from pcgrl.problems.puzzlescript.puzzle_rules import PuzzleRules
from pcgrl.problems.puzzlescript.rooms import draw_starts
from pcgrl.problems.starts.staged import Stage, Staged

if TYPE_CHECKING:
    from pcgrl.kernels.binding import Bound
    from pcgrl.problems.design.making import Editor
    from pcgrl.problems.portable import Maker, MakerRequest, Referee

_SLICE = 1_000_000  # of the solver's work


class Rooms(Staged):
    """Draws rooms for a PuzzleScript game."""

    def stages(self, problem: Problem, size: Size, count: int) -> list[Stage]:
        game = cast(PuzzleRules, problem)
        plan = plan_of(game, game.goal(size), size[::-1])
        border = game.border if game.border is not None and min(size) > 2 else NONE
        return [(draw_starts, plan.base, border)]


class PuzzleDesigner(Designer):
    """Makes levels of `problem`."""

    def __init__(self, problem: PuzzleRules) -> None:
        self._problem = problem

    def search(self, brief: SearchRequest) -> Iterator[None]:
        start = brief.grid.copy()
        plan = yield from self._run(brief, only_clears=False)
        # A level that fails only by its idle pieces, or as a near copy, must not pass for good.
        if plan["best"]["idle_count"] or (plan["best"]["misses"] and plan["is_varying"]):
            brief.grid[:] = np.where(brief.locks, start, self._problem.style.floor)

    def clear(self, brief: SearchRequest) -> Iterator[None]:
        yield from self._run(brief, only_clears=True)

    def maker(self, request: "MakerRequest") -> "Maker":
        """Returns the search as kernels, for an export."""
        from pcgrl.problems.puzzlescript.making import maker_for

        return maker_for(self._problem, request)

    def editor(
        self, shape: tuple[int, ...], referee: "Referee", shortfall: "Bound | None" = None
    ) -> "Editor":
        """As `GraphDesigner.editor`. A `shortfall` is left to whoever measures the result."""
        from pcgrl.problems.puzzlescript.making import editor_for

        return editor_for(self._problem, shape, None, 0)

    def _run(self, brief: SearchRequest, only_clears: bool) -> Generator[None, None, Plan]:
        """Leaves the best level in `brief.grid`, which until then shows the current one."""
        problem, grid = self._problem, brief.grid

        def grid_of(trial: Trial) -> Bytes:
            return np.array(trial["grid"][: grid.size].reshape(grid.shape), np.uint8)

        plan = plan_of(problem, brief.goal, grid.shape)
        solver = solver_of(problem, brief.goal, grid.shape)
        fixed = brief.locks if brief.fixed is None else brief.fixed
        take_level(plan, grid.copy(), brief.locks.copy(), fixed.copy())
        plan["stream"] = seeded_streams(brief.seed, 0, 1)
        plan["asks"], plan["only_clears"] = bool(brief.shortfall), only_clears
        guide = guide_for(problem, plan, None if only_clears else brief.guidance, brief.seed)
        grids = np.zeros((2, *grid.shape), np.uint8)
        while True:
            advance(plan, solver, guide, grids, _SLICE)
            if plan["phase"] == DONE:
                grid[:] = grid_of(plan["best"])
                return plan
            if plan["is_asking"] and brief.shortfall:
                shortfall = brief.shortfall(grid_of(plan["trial"]))
                for field in ("shortfall", "misses", "cost"):
                    plan["trial"][field] += shortfall
            if plan["phase"] == EDITING:
                grid[:] = grid_of(plan["current"])
            yield
