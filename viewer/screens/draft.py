"""A level in the editor: its tiles, its locks and their history."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pcgrl.core import Level, Range
from pcgrl.core.arrays import Bytes, Flags
from pcgrl.drawing.board import Cell

_MOST_UNDO_STEPS = 1000


class _Version(NamedTuple):
    level: Level
    locks: Flags

    def same_as(self, other: "_Version") -> bool:
        alike = self.level == other.level and self.level.goal == other.level.goal
        return alike and np.array_equal(self.locks, other.locks)


class Draft:
    """Changes between two calls of `begin_stroke` are one step to undo."""

    def __init__(self, level: Level) -> None:
        self._now = self._saved = _Version(level, level.locks)
        self._past: list[_Version] = []
        self._future: list[_Version] = []
        self._in_stroke = False

    @property
    def level(self) -> Level:
        return self._now.level

    @property
    def locks(self) -> Flags:
        return self._now.locks

    @property
    def is_unsaved(self) -> bool:
        return not self._now.same_as(self._saved)

    def mark_saved(self) -> None:
        self._saved = self._now

    def begin_stroke(self) -> None:
        self._in_stroke = False

    def paint(self, cell: Cell, tile: int) -> None:
        """Locks bind the generator, not the user. Painting a landmark moves it, with its lock."""
        grid, locks, (x, y) = self.level.grid.copy(), self.locks.copy(), cell
        tiles = self.level.problem.tiles
        landmark = (tile, *tiles[tile].stacks)[-1]
        for number, other in enumerate(tiles):
            if tiles[landmark].unique and landmark in (number, *other.stacks):
                earlier = grid == number
                was_locked = locks[earlier].any()
                grid[earlier], locks[earlier] = (*other.stacks, self.level.problem.floor)[0], False
                locks[y, x] |= was_locked
        grid[y, x] = tile
        self._change(grid, locks)

    def lock(self, cell: Cell, locked: bool) -> None:
        locks = self.locks.copy()
        locks[cell[1], cell[0]] = locked
        self._change(self.level.grid, locks)

    def replace(self, grid: Bytes) -> None:
        self.begin_stroke()
        self._change(grid, self.locks)

    def aim(self, targets: Mapping[str, Range]) -> None:
        self.begin_stroke()
        self._change(self.level.grid, self.locks, targets)

    def undo(self) -> bool:
        return self._travel(self._past, self._future)

    def redo(self) -> bool:
        return self._travel(self._future, self._past)

    def _travel(self, source: list[_Version], other: list[_Version]) -> bool:
        if not source:
            return False
        other.append(self._now)
        self._now, self._in_stroke = source.pop(), False
        return True

    def _change(
        self, grid: Bytes, locks: Flags, targets: Mapping[str, Range] | None = None
    ) -> None:
        targets = self.level.targets if targets is None else targets
        details = {"locked": np.argwhere(locks)[:, ::-1].tolist()} if locks.any() else {}
        changed = _Version(Level(self.level.problem, grid, targets, details), locks)
        if changed.same_as(self._now):
            return
        if not self._in_stroke:
            self._past = [*self._past[1 - _MOST_UNDO_STEPS :], self._now]
        self._now, self._future, self._in_stroke = changed, [], True
