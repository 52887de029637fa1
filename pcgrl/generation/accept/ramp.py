"""`--ramp`: a pack whose levels come in order, with one metric rising evenly."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace

from pcgrl.core import InputError, Level, Range
from pcgrl.core.metric import Targets, shown
from pcgrl.engine import Task
from pcgrl.engine.feasibility import check_feasible

MAX_RAMP_LEVELS = 100_000
_AIM_SHARE = 1 / 8  # of the rise between two levels, on either side of a value
_MOST_NAMED = 6


class Ramp:
    """The steps of a ramp, and the levels that wait for an earlier step to be filled.

    Each step has a value, and takes a level whose metric is nearer to it than to any other's.

    Args:
        task: What the levels are for. `self.task` is that with the ramp's range as a target.
        ramp: One metric's name, and its range.
        levels: How many levels the ramp has.

    Raises:
        InputError: The ramp is not one metric with two ends, or no level can be at one end.
    """

    def __init__(self, task: Task, ramp: Targets, levels: int) -> None:
        ranges = task.problem.parse_targets(ramp)
        if len(ranges) != 1:
            raise InputError(f"a ramp is over one metric; got {len(ranges)}")
        ((self.name, whole),) = ranges.items()
        if math.isinf(whole.high - whole.low):
            raise InputError(f"a ramp needs both ends, as in {self.name}=20..60; got {whole}")
        if levels > MAX_RAMP_LEVELS:
            raise InputError(f"a ramp has at most {MAX_RAMP_LEVELS:,} levels; got {levels:,}")
        for end in whole:
            check_feasible(replace(task, targets={**task.targets, self.name: Range(end, end)}))
        self.task = replace(task, targets={**task.targets, self.name: whole})
        self.column, self._whole = task.problem.metric_names.index(self.name), whole
        rise = (whole.high - whole.low) / max(1, levels - 1)
        steps, self._slack = [whole.low + rise * step for step in range(levels)], rise * _AIM_SHARE
        if self.name not in task.problem.fractional_metrics:
            steps, self._slack = [math.floor(step + 0.5) for step in steps], int(self._slack)
        self._steps, self._open = deque(steps), Counter(steps)
        self._values = list(self._open)
        self._waiting: defaultdict[float, deque[Level]] = defaultdict(deque)

    def aims(self) -> list[Range]:
        """Returns a narrow range for each value that still needs a level."""
        low, high = self._whole
        return [
            Range(max(low, value - self._slack), min(high, value + self._slack))
            for value in +self._open
        ]

    def miss(self, level: Level) -> float:
        """Returns how far beyond the aim of its step the level's metric lies."""
        return max(0, abs(level.metrics[self.name] - self._step_of(level)) - self._slack)

    def has_room_for(self, level: Level) -> bool:
        """Returns whether the level's step still needs one."""
        return self._open[self._step_of(level)] > 0

    def add(self, level: Level) -> Iterator[Level]:
        """Fills the level's step, and yields the levels that now have no gap before them."""
        step = self._step_of(level)
        self._open[step] -= 1
        self._waiting[step].append(level)
        while self._steps and self._waiting[self._steps[0]]:
            yield self._waiting[self._steps.popleft()].popleft()

    def rest(self) -> list[Level]:
        """Returns, in order, the levels that come after a step that was never filled."""
        return [level for value in self._values for level in self._waiting[value]]

    @property
    def gaps(self) -> str:
        """The values that have no level, in words."""
        values = [shown(value) for value in +self._open]
        more = f" and {len(values) - _MOST_NAMED:,} more" if len(values) > _MOST_NAMED else ""
        return f"the ramp lacks {self.name} near {', '.join(values[:_MOST_NAMED])}{more}"

    def _step_of(self, level: Level) -> float:
        value = level.metrics[self.name]
        above = bisect_left(self._values, value)
        return min(self._values[max(0, above - 1) : above + 1], key=lambda step: abs(step - value))
