"""`--apart`: keeps every two levels of a pack far enough from each other."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from numbers import Real

import numpy as np

from pcgrl.core import InputError, Level, Range
from pcgrl.core.arrays import Bytes
from pcgrl.core.errors import one_of
from pcgrl.engine import Engine, Task
from pcgrl.engine.starts import users_locks
from pcgrl.generation.improve.designing import Designing
from pcgrl.generation.improve.parting import Parting
from pcgrl.generation.improve.rerouting import Rerouting
from pcgrl.generation.improve.solutions import Solutions
from pcgrl.generation.improver import Batch, Improver
from pcgrl.system.time_limit import TimeLimit

Apart = float | Callable[[Level, Level], bool]
BY = ("cells", "solution")


class Spacing:
    """The levels of a pack, and the rule by which a new one must differ from each of them.

    Args:
        task: What the levels are for.
        apart: The least share of cells in which two levels differ; or a function of two levels
            that says whether they are far enough apart.
        wanted: How many levels will be added.
        earlier: Levels that the new ones must be apart from too.
        by: What the share is of: one of `BY`.

    Raises:
        InputError: The share is not from 0 to 1, or so many levels cannot be so far apart.
    """

    def __init__(
        self, task: Task, apart: Apart, wanted: int, earlier: Iterable[Level], by: str = "cells"
    ) -> None:
        self._task, self._rule = task, apart if callable(apart) else None
        self._levels: list[Level] = []
        self._grids = np.zeros((1, task.size.cells), np.uint8)  # with spare rows
        self._solutions: Solutions | None = None
        self.steers, self._least_cells = bool(apart) and not callable(apart), 0
        if one_of("apart_by", by, BY) == "solution":
            if not task.problem.has_win:
                raise InputError(f"{task.problem.name} has no win, so no solutions to keep apart")
            self._solutions = Solutions(task.problem, _share(apart, "a solution's turns"))
        elif not callable(apart):
            self._least_cells = _least_cells(task, _share(apart, "the cells"), wanted)
        self._engine: Engine | None = None
        for level in earlier:
            if not (self._rule or self._solutions) and level.size != task.size:
                raise InputError(
                    f"a level to keep apart from is {level.size}, but the size is {task.size}"
                )
            self.add(level)

    def add(self, level: Level) -> None:
        """Makes `level` one of those that later levels must differ from."""
        if self._solutions:
            self._solutions.add(level.solution or "")
        elif self._rule is None:
            if len(self._levels) == len(self._grids):
                self._grids = np.concatenate([self._grids, self._grids])
            self._grids[len(self._levels)] = level.grid.ravel()
        self._levels.append(level)

    @property
    def solutions(self) -> Solutions | None:
        """Those of the levels so far, if it is they that must differ."""
        return self._solutions

    def allows(self, level: Level) -> bool:
        """Returns whether `level` is far enough from every level so far."""
        if self._rule:
            return all(self._rule(other, level) for other in self._levels)
        if self._solutions:
            return not self._solutions.shortfall(level.solution or "")
        return not self._shortfall(level.grid)

    def moved_away(
        self, level: Level, goal: Mapping[str, Range], tries: int, seed: int, limit: TimeLimit
    ) -> Level:
        """Returns a good level as it is after edits that lead away from the others, within `goal`.

        Each step measures so many `tries`, unless the game has a designer.
        """
        designer = level.problem.designer
        engine = self._engine = self._engine or Engine(self._task, 1 if designer else tries)
        engine.seed(seed % 2**63)
        engine.reset(level=level.grid, targets=goal)
        engine.goal_met[:] = False  # as it is too near
        stage: Improver = Rerouting(self._solutions) if self._solutions else self._parting
        stage = Designing(designer, self._shortfall) if designer else stage
        for _ in Batch(engine).run([stage]):
            if limit.has_passed():
                return level
        return replace(level, grid=engine.grids[0])

    @property
    def _parting(self) -> Parting:
        return Parting(self._grids[: len(self._levels)], self._least_cells)

    def _shortfall(self, grid: Bytes) -> float:
        if not self._solutions:
            return int(self._parting.shortfalls(grid).clip(0).sum())
        found = self._task.problem.solve(grid.copy()).solution
        return self._solutions.shortfall(found.moves) if found else math.inf


def _share(apart: object, what: str) -> float:
    if isinstance(apart, bool) or not isinstance(apart, Real) or not 0 <= float(apart) <= 1:
        raise InputError(f"apart must be a share of {what}, from 0 to 1; got {apart!r}")
    return float(apart)


def _least_cells(task: Task, share: float, wanted: int) -> int:
    cells, kinds = task.size.cells, task.problem.placeable_count
    least = math.ceil(Fraction(str(share)) * cells)
    free = cells - int(users_locks(task).sum())
    # Plotkin's bound: a cell parts the most pairs when the levels share its tiles out equally.
    each, extra = divmod(wanted, kinds)
    pairs = math.comb(wanted, 2)
    parted = pairs - extra * math.comb(each + 1, 2) - (kinds - extra) * math.comb(each, 2)
    if least * pairs > free * parted:
        most = math.floor(100 * (free * parted // pairs) / cells) / 100
        raise InputError(
            f"no {wanted:,} levels of {task.problem.name} can all be {share} apart: with {kinds} "
            f"tiles and {free:,} cells that may change, some two are at most {most:g} apart"
        )
    return least
