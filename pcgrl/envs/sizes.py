"""A batch whose episodes have several sizes, inside arrays of one size."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pcgrl.core import InputError, Size
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.engine import Engine, Task, starts
from pcgrl.engine.batch import MAX_BATCH_CELLS
from pcgrl.engine.variation import Variation
from pcgrl.envs.interface import border_tile
from pcgrl.kernels.streams import choose


class SizesEngine(Engine):
    """Each episode draws one of `sizes`, and has the goal, the budget and the rules of that size.

    Its level lies at the top left of the task's size, and the rest is locked border. An engine of
    each size draws the starts and measures. `shares` are those of a `Variation`.
    """

    def __init__(
        self, task: Task, count: int, sizes: Sequence[Size], shares: tuple[float, float], **how: Any
    ) -> None:
        self._sizes, self._parts = list(sizes), list[Engine]()
        super().__init__(task, count, **how)
        if count * sum(size.cells for size in sizes) > MAX_BATCH_CELLS:
            raise InputError(f"so many envs and sizes pass the limit of {MAX_BATCH_CELLS:,} cells")
        for each in (replace(task, size=size) for size in sizes):
            variation = Variation(each, *shares) if any(shares) else None
            self._parts.append(Engine(each, count, analysis=self._analysis, variation=variation))
        self._chosen = np.zeros(count, np.int64)  # each row's place in `sizes`

    def adopt(self, task: Task) -> None:
        for size in self._sizes:
            if size.width > task.size.width or size.height > task.size.height:
                raise InputError(f"{size} in vary_sizes does not fit into the size {task.size}")
        if task.sketch or not task.random_start:
            raise InputError("vary_sizes cannot go with keep or random_start=False")
        for part in self._parts:
            part.adopt(replace(task, size=part.task.size))
        super().adopt(task)

    def reset(self, rows: Ints | None = None, **options: Any) -> None:
        """As `Engine.reset`. A given level may have any of the sizes, and locks must match it."""
        rows, level, locks = self._checked_rows(rows), options.get("level"), options.get("locks")
        if level is None and locks is None:
            weights = np.ones((len(rows), len(self._parts)))
            self._chosen[rows] = choose(self.streams, rows, weights)
            calls = [(part, some, options) for part, some in self._groups(rows)]
        else:
            given = starts.for_each_row(options, len(rows))
            places = [self._place_of(own) for own in given]
            self._chosen[rows] = places
            calls = [
                (self._parts[place], rows[i : i + 1], own)
                for i, (place, own) in enumerate(zip(places, given, strict=True))
            ]
        self._clear(rows)
        self.grids[rows], self.locks[rows] = border_tile(self.task.problem), True
        self.planes[rows] = 0
        for part, some, own in calls:
            part.streams, (width, height) = self.streams, part.task.size
            part.reset(some, **own)
            for name in ("grids", "locks", "planes"):
                getattr(self, name)[some, :height, :width] = getattr(part, name)[some]
            for name in ("values", "targets", "in_goal", "cursors_by_row"):
                getattr(self, name)[some] = getattr(part, name)[some]
            self.forfeited[some] = self.max_edits - part.max_edits
            self._has_given_up |= part._has_given_up
            self._has_open_goals |= part._has_open_goals
        self.starts[rows] = self.grids[rows]
        self._begin(rows)

    def _place_of(self, options: dict[str, Any]) -> int:
        """Returns the place in `sizes` of one row's level and locks, once they are checked."""
        level, locks = options.get("level"), options.get("locks")
        given = np.asarray(locks) if level is None else starts.grid_of(self.task.problem, level)
        shape = given.shape
        if shape[::-1] not in self._sizes:
            shown = "x".join(map(str, shape[::-1]))
            raise InputError(f"the level is {shown}, which is not one of this env's vary_sizes")
        place = self._sizes.index(Size(*shape[::-1]))
        if locks is not None:
            starts.checked_locks(self._parts[place].task, locks, 1)
        self.task.metrics(options.get("targets"))
        return place

    def _groups(self, rows: Ints) -> list[tuple[Engine, Ints]]:
        chosen = self._chosen[rows]
        return [(self._parts[place], rows[chosen == place]) for place in np.unique(chosen)]

    def propose(self, size: Size, actions: Ints, rows: Ints) -> None:
        if not self.task.representation.has_cursor:
            super().propose(size, actions, rows)
            return
        chosen = self._chosen[rows]
        for place in np.unique(chosen):  # so that a cursor stays in its level
            super().propose(self._sizes[place], actions[chosen == place], rows[chosen == place])

    def measure(self, rows: Ints, *, analysis: bool = True) -> None:
        for part, some in self._groups(rows):
            width, height = part.task.size
            part.grids[some] = self.grids[some, :height, :width]
            part.measure(some, analysis=analysis)
            self.values[some] = part.values[some]
            self.planes[some, :height, :width] = part.planes[some]
            self._has_given_up |= part._has_given_up

    def sizes_of(self, rows: Ints) -> Ints:
        return np.array(self._sizes, np.int64)[self._chosen[rows]]

    def grid_of(self, row: int) -> Bytes:
        width, height = self._sizes[self._chosen[row]]
        return self.grids[row, :height, :width].copy()
