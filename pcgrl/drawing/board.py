"""A level with its overlays: what pictures, the window and the terminal all draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from pcgrl.core import Level, Problem, Size
from pcgrl.core.arrays import Bytes, Flags

Cell = tuple[int, int]  # (x, y)


@dataclass
class Board:
    problem: Problem
    grid: Bytes
    markers: Mapping[Cell, str] = field(default_factory=dict)  # sprites that are not tiles
    route: Sequence[Cell] = ()
    heat: NDArray[Any] | None = None  # edits made to each cell
    locks: Flags | None = None
    cursors: Sequence[Cell] = ()
    last_edit: Cell | None = None
    player: tuple[float, float] | None = None  # in play; between cells while it moves
    faces_left: bool = False

    @classmethod
    def of(cls, level: Level, *, route: bool = False) -> "Board":
        """With `route`, the solver's solution is shown."""
        board = cls(level.problem, level.grid)
        if solution := level.verdict.solution:
            board.route = solution.cells if route else ()
            if all(tile.name != level.problem.player for tile in level.problem.tiles):
                # No tile shows where play begins and ends.
                board.markers = {solution.cells[0]: "player", solution.cells[-1]: "flag"}
        return board

    @property
    def size(self) -> Size:
        return Size(self.grid.shape[1], self.grid.shape[0])

    @property
    def focus(self) -> tuple[float, float] | None:
        """What must stay in sight when the level is larger than the screen."""
        return self.player or next(iter(self.cursors), self.last_edit)
