"""Which part of a target's range each attempt aims at, so that a pack covers the range.

An attempt that misses its aim still gives a level if it ends inside the range.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pcgrl.core import Level, Range
from pcgrl.core.arrays import Ints
from pcgrl.engine import Engine, Task
from pcgrl.engine.starts import are_drafted
from pcgrl.generation.propose.sketches import is_repair

_MOST_PARTS = 8
_LEAST_ATTEMPTS_TO_JUDGE = 16
# Multiples of these fill 0..1 evenly, each in an order of its own.
_STRIDES = np.sqrt([5 / 4, 2, 3, 7, 11, 13]) % 1 + [0.5, 0, 0, 0, 0, 0]


class Aims:
    """The aims of the attempts at `task`: parts of each target that has two ends."""

    def __init__(self, task: Task) -> None:
        names, own = task.problem.metric_names, task.problem.goal(task.size)
        # All that follows is by the metric's column in the engine.
        self._ranges = {
            names.index(metric.name): metric.target
            for metric in task.metrics()
            if (asked := task.targets.get(metric.name)) and not is_repair(task)
            if 0 < asked.high - asked.low < math.inf and asked != own.get(metric.name)
        }
        self._fractional = {names.index(name) for name in task.problem.fractional_metrics}
        self.reach = dict(self._ranges)  # the part of each range that is aimed at
        self.listed: dict[int, Sequence[Range]] = {}  # aims to take in turn, in place of parts

    def __bool__(self) -> bool:
        return bool(self._ranges or self.listed)

    def reset(self, engine: Engine, first_attempt: int) -> None:
        """Draws the starts in `engine`, and narrows its targets to the aims of its attempts."""
        if not (one_by_one := bool(self) and are_drafted(engine.task)):
            engine.reset()
        attempts = first_attempt + engine.all_rows
        for number, (column, reach) in enumerate(self.reach.items()):
            parts = self._parts(column, reach)
            shares = (0.5 + attempts * _STRIDES[number % len(_STRIDES)]) % 1
            engine.targets[:, column] = np.array(parts)[(shares * len(parts)).astype(int)]
        for column, aims in self.listed.items():
            engine.targets[:, column] = [aims[each % len(aims)] for each in attempts.tolist()]
        names, columns = engine.task.problem.metric_names, {*self.reach, *self.listed}
        for row in range(engine.count) if one_by_one else ():
            own = {names[column]: Range(*engine.targets[row, column]) for column in columns}
            engine.reset(np.array([row]), targets=own)  # to lay its start out for its own aim
        if self:
            engine.compute_rewards(engine.all_rows)

    def accept_misses(self, engine: Engine, rows: Ints) -> None:
        """Moves the aims of `rows` to where their levels ended, if that is inside the range."""
        for column, whole in self._ranges.items():
            for row in rows:
                engine.targets[row, column] = self.around(column, engine.values[row, column], whole)
        if self:
            engine.compute_rewards(rows)

    def drop(self, engine: Engine, rows: Ints) -> None:
        """Gives `rows` the task's own ranges again."""
        for column, whole in self._ranges.items():
            engine.targets[rows, column] = whole

    def around(self, column: int, value: int, whole: Range) -> Range:
        """Returns a narrow range that holds `value`; or `whole`, if the value lies outside it."""
        if column not in self._ranges or not whole.holds(value):
            return whole
        if column in self.listed and column not in self._fractional:
            return Range(value, value)
        return next(part for part in self._parts(column, whole) if part.holds(value))

    def _parts(self, column: int, whole: Range) -> list[Range]:
        given = *whole, column in self._fractional
        return [Range(*part_of(*given, index)[:2]) for index in range(part_of(*given, 0)[2])]

    def cut_to_reach(self, levels: Sequence[Level]) -> None:
        """Stops aiming beyond the values that the good levels of a whole block have."""
        good = np.array([list(level.metrics.values()) for level in levels if self._ranges])
        for column, whole in self._ranges.items() if len(good) >= _LEAST_ATTEMPTS_TO_JUDGE else ():
            least, most = good[:, column].min().item(), good[:, column].max().item()
            low, high = (self.around(column, end, whole) for end in (least, most))
            self.reach[column] = Range(low.low, high.high)

    def narrowed(self, goal: Mapping[str, Range], metrics: Mapping[str, int]) -> dict[str, Range]:
        """Returns a level's `goal`, with each aimed range cut down round its value."""
        return {
            name: self.around(column, value, goal[name])
            for column, (name, value) in enumerate(metrics.items())
            if name in goal
        }


def part_of(low: float, high: float, is_fractional: bool, index: int) -> tuple[float, float, int]:
    """Returns the ends of one part of a range, and how many it has. An export compiles this too.

    A long range of whole numbers has no part of one value, which parity might rule out.
    """
    if is_fractional:
        count = _MOST_PARTS // 2
        last = high if index == count - 1 else low + (high - low) * (index + 1) / count
        return low + (high - low) * index / count, last, count
    values = int(high - low) + 1
    count = values if values < _MOST_PARTS else _MOST_PARTS // (1 + (values < 2 * _MOST_PARTS))
    return low + values * index // count, low + values * (index + 1) // count - 1, count
