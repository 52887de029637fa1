"""Draws starts and makes good levels for a PuzzleScript game, by calling kernels in slices."""

from collections.abc import Generator, Iterator
from typing import cast

import numpy as np

from pcgrl.core import Problem, Size
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams, edge_cells
from pcgrl.core.design import Designer, SearchRequest
from pcgrl.core.problem import Starts
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems.guiding.guide import IS_ON, PATIENCE
from pcgrl.problems.puzzlescript.annealing import DONE, EDITING, advance
from pcgrl.problems.puzzlescript.plan import Plan, Trial
from pcgrl.problems.puzzlescript.planning import guide_of, plan_of, solver_of
from pcgrl.problems.puzzlescript.puzzle_rules import PuzzleRules
from pcgrl.problems.puzzlescript.rooms import draw_start

_SLICE = 1_000_000  # of the solver's work


class Rooms(Starts):
    """Draws rooms for a PuzzleScript game."""

    def draw(
        self, problem: Problem, grids: Bytes, locks: Flags, streams: Streams, rows: Ints
    ) -> None:
        game, shape = cast(PuzzleRules, problem), grids.shape[1:]
        plan = plan_of(game, game.goal(Size(*shape[::-1])), np.ones(shape, bool))
        grid, free = plan["start"][: plan["cells"]], plan["free"][: plan["cells"]]
        for row in rows:
            if game.border is not None and min(shape) > 2:
                locks[row], grids[row] = edge_cells(*shape), game.border
            grid[:], free[:], plan["stream"] = grids[row].flat, ~locks[row].ravel(), streams[row]
            draw_start(plan)
            grids[row].flat, streams[row] = grid, plan["stream"][0]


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

    def _run(self, brief: SearchRequest, only_clears: bool) -> Generator[None, None, Plan]:
        """Leaves the best level in `brief.grid`, which until then shows the current one."""
        problem, grid, free = self._problem, brief.grid, ~brief.locks

        def grid_of(trial: Trial) -> Bytes:
            return np.array(trial["grid"][: grid.size].reshape(grid.shape), np.uint8)

        if problem.border is not None and min(grid.shape) > 2:
            free &= ~(edge_cells(*grid.shape) & (grid == problem.border))
        plan, solver = (
            plan_of(problem, brief.goal, free),
            solver_of(problem, brief.goal, grid.shape),
        )
        plan["start"][: grid.size], plan["stream"] = grid.flat, seeded_streams(brief.seed, 0, 1)
        plan["asks"], plan["only_clears"] = bool(brief.shortfall), only_clears
        guide = guide_of(problem, None if only_clears else brief.guidance, grid.shape, brief.seed)
        plan["is_guided"], grids = guide.marks[IS_ON], np.zeros((2, *grid.shape), np.uint8)
        plan["wait"] = guide.habits[PATIENCE] if plan["is_guided"] else 1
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
