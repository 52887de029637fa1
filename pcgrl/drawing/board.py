"""Holds a level with its overlays, which pictures, the window and the terminal all draw."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from pcgrl.core import Level, Problem, Size
from pcgrl.core.arrays import Bytes, Flags

Cell = tuple[int, int]  # (x, y)
Region = tuple[int, int, int, int]  # left, top, right, bottom in cells; the last two excluded


@dataclass
class Board:
    """A board is a grid of tiles and everything that is drawn over it."""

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
    followed: tuple[float, float] | None = None  # where a player is that the grid itself shows
    seed: int = 0  # chooses among a Wang set's tiles. It stays while `grid` changes.
    selection: Region | None = None
    dead_ends: Flags | None = None
    unreached: Flags | None = None
    lost_items: Flags | None = None  # things to collect that no winning play touches

    @classmethod
    def of(cls, level: Level, *, route: bool = False) -> "Board":
        """Returns the board of `level`; with `route`, it shows the solver's solution."""
        board = cls(level.problem, level.grid, seed=seed_of(level.grid))
        if solution := level.verdict.solution:
            board.route = solution.cells if route else ()
            if all(tile.name != level.problem.player for tile in level.problem.tiles):
                # No tile shows where play begins and ends.
                board.markers = {solution.cells[0]: "player", solution.cells[-1]: "flag"}
        return board

    @property
    def size(self) -> Size:
        """The width and height in cells."""
        return Size(self.grid.shape[1], self.grid.shape[0])

    @property
    def focus(self) -> tuple[float, float] | None:
        """The cell that must stay in sight when the level is larger than the screen."""
        return self.player or self.followed or next(iter(self.cursors), self.last_edit)


def slices_of(region: Region) -> tuple[slice, slice]:
    """Returns the rows and the columns of `region`, to index a grid with."""
    return slice(region[1], region[3]), slice(region[0], region[2])


def seed_of(grid: Bytes) -> int:
    """Returns the seed with which a finished level is autotiled, in every picture and map."""
    return zlib.crc32(grid.tobytes())
