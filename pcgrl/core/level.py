"""A level: a grid of one problem's tiles."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from pcgrl.core.arrays import Bytes, Flags
from pcgrl.core.errors import InputError, counted
from pcgrl.core.goals import goal_of, metrics_with_targets
from pcgrl.core.metric import ANY, UNKNOWN, Range, shown
from pcgrl.core.play import Verdict
from pcgrl.core.problem import Problem
from pcgrl.core.size import Size


@dataclass(frozen=True, eq=False, repr=False)
class Level:
    """Metrics and verdict come from the grid on first use, never from a file's word."""

    problem: Problem
    grid: Bytes  # [y, x], read-only
    targets: Mapping[str, Range] = field(default_factory=dict)  # in place of the problem's own
    details: Mapping[str, Any] = field(default_factory=dict)  # where it came from
    _to_png: ClassVar[Callable[[Level], bytes]]  # set by `pcgrl`, since drawing builds on levels

    def __post_init__(self) -> None:
        object.__setattr__(self, "grid", _checked_grid(self.problem, self.grid))

    @classmethod
    def from_rows(cls, problem: Problem, rows: str | Sequence[str]) -> Level:
        """Returns the level of `problem` that `rows` of tile characters spell.

        `rows` is a list, or one string with a row on each line. Raises InputError for an unknown
        character, ragged rows, or a size past the limit.
        """
        lines = rows.split() if isinstance(rows, str) else rows
        if (
            not isinstance(lines, Sequence)
            or not lines
            or not all(isinstance(row, str) for row in lines)
        ):
            raise InputError("rows must be a list of strings, at least one")
        Size.parse((len(lines[0]), len(lines)))
        numbers = []
        for y, row in enumerate(lines):
            try:
                numbers.append(read_row(row, len(lines[0]), problem.tile_numbers, problem.name))
            except InputError as error:
                raise InputError(f"row {y + 1}: {error}") from None
        return cls(problem, np.array(numbers, np.uint8))

    @property
    def size(self) -> Size:
        """Its width and height."""
        return Size(self.grid.shape[1], self.grid.shape[0])

    @property
    def rows(self) -> list[str]:
        """Each row as the characters of its tiles, from the top."""
        return self.problem.write_rows(self.grid)

    @property
    def locks(self) -> Flags:
        """The cells that `details["locked"]` lists as [x, y]. What is no cell is passed over."""
        locks, listed = np.zeros(self.grid.shape, bool), self.details.get("locked")
        for cell in listed if isinstance(listed, list) else ():
            match cell:
                case [int(x), int(y)] if 0 <= x < self.size.width and 0 <= y < self.size.height:
                    locks[y, x] = True
        return locks

    @cached_property
    def metrics(self) -> dict[str, int]:
        """The value of each of the game's metrics, by its name."""
        measured = self.problem.measure_level(self.grid)
        return measured | self.problem.measure_with(self.grid, self.details)

    @cached_property
    def verdict(self) -> Verdict:
        """Whether it can be won, with the solution or the reason why not."""
        return self.problem.solve(self.grid.copy())

    @property
    def solution(self) -> str | None:
        """The letters of the moves that win it, or None."""
        return self.verdict.solution.moves if self.verdict.solution else None

    @property
    def goal(self) -> dict[str, Range]:
        """The range that each metric of the goal must lie in, by its name."""
        return goal_of(metrics_with_targets(self.problem, self.size, self.targets))

    @property
    def missed(self) -> list[str]:
        """The metrics that lie outside the goal, or that are not known to lie inside it."""
        values, goal, win = dict[str, float](self.metrics), self.goal, self.problem.win_metric
        if values.get(win) == 0 and goal.get(win, ANY).low <= 1:
            found = self.verdict.solution
            if found and found.is_bound:  # what depends on the shortest win was left at 0
                values |= {name: math.nan for name in self.targets if not values.get(name)}
                values[win] = len(found.moves)
        return [name for name, wanted in goal.items() if not wanted.holds(values[name])]

    @property
    def faults(self) -> list[str]:
        """For each metric that is missed: its value, its target and, if the game can say, where."""
        faults = []
        for name in self.missed:
            if (
                self.metrics[name] == UNKNOWN
                and self.problem.metrics[self.problem.metric_names.index(name)].may_be_unknown
            ):
                faults.append(f"{name} is unknown, since its search reached its cap")
                continue
            found = None if self.metrics[name] else self.verdict.solution
            if found and found.is_bound:
                faults.append(f"{name} is not known to be {self.goal[name]}")
                continue
            where = ", ".join(self.problem.explain(self.grid, name))
            fault = f"{name} is {shown(self.metrics[name])}, not {self.goal[name]}"
            faults.append(f"{fault} ({where})" if where else fault)
        return faults

    @cached_property
    def goal_met(self) -> bool:
        """Whether every metric lies in the goal, and the level is won in one move or more.

        A level that needs exact timing meets no goal. A game that has no win needs only a start.
        """
        if not self.problem.has_win:
            return not self.missed and self.verdict.status == "playable"
        found = None if self.missed else self.verdict.solution
        return bool(found and found.moves and not found.exact_timing)

    def fingerprint(self) -> bytes:
        """Returns a hash that is the same for a level, its mirror images and its rotations."""
        shape, tiles = min(
            (view.shape, view.tobytes())
            for grid in (self.grid, self.grid.T)
            for view in (grid, grid[::-1], grid[:, ::-1], grid[::-1, ::-1])
        )
        return hashlib.blake2b(repr(shape).encode() + tiles, digest_size=16).digest()

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Level)
            and self.problem.name == other.problem.name
            and np.array_equal(self.grid, other.grid)
        )

    def __hash__(self) -> int:
        return hash((self.problem.name, self.grid.tobytes()))

    def __str__(self) -> str:
        return "\n".join(self.rows)

    def _repr_png_(self) -> bytes:
        """Returns a picture for Jupyter."""
        return Level._to_png(self)

    def __repr__(self) -> str:
        return f"<Level {self.problem.name} {self.size}>"


def read_row(row: str, width: int, numbers: Mapping[str, int], legend: str) -> list[int]:
    """Returns the tile numbers of a row. A letter of the other case will do if it is no tile.

    Raises InputError for a character that `numbers` lacks, or a length other than `width`.
    """
    tiles = [numbers[char] if char in numbers else numbers.get(char.swapcase(), -1) for char in row]
    if -1 in tiles:
        column, known = tiles.index(-1), " ".join(numbers).strip()
        raise InputError(
            f"unknown tile {row[column]!r} in column {column + 1}; {legend} has {known}"
        )
    if len(row) != width:
        found = counted(len(row), "tile")
        raise InputError(f"ragged rows: this one has {found}, the first has {width}")
    return tiles


def _checked_grid(problem: Problem, tiles: object) -> Bytes:
    try:
        grid = np.asarray(tiles)
    except ValueError:
        raise InputError("a level's rows must all be the same length") from None
    if grid.ndim != 2 or grid.dtype.kind not in "iub":
        raise InputError("a level must be a 2-D array of tile numbers")
    Size.parse(grid.shape[::-1])
    if grid.min() < 0 or grid.max() >= len(problem.tiles):
        y, x = np.argwhere((grid < 0) | (grid >= len(problem.tiles)))[0]
        raise InputError(
            f"unknown tile {grid[y, x]} at {x},{y}: "
            f"{problem.name} has tiles 0 to {len(problem.tiles) - 1}"
        )
    copy = np.array(grid, np.uint8, order="C")
    copy.flags.writeable = False
    return copy
