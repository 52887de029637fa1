"""A game in the style of some example levels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pcgrl.core import InputError, Metric, Problem, Range, Size, Starts
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams, edge_cells
from pcgrl.core.design import Designer
from pcgrl.core.errors import counted
from pcgrl.core.goals import goal_of, metrics_with_targets
from pcgrl.kernels.binding import Bound
from pcgrl.problems.custom.extended import Extended, Extra
from pcgrl.problems.design.designer import GraphDesigner
from pcgrl.problems.design.pinning import Pinning
from pcgrl.problems.measures import patterns
from pcgrl.problems.portable import Referee, referee_of
from pcgrl.problems.style import measuring, portable
from pcgrl.problems.style.planning import draw, plan_of
from pcgrl.problems.style.sample import Sample
from pcgrl.problems.style.structure import Structure

MAX_EXAMPLE_CELLS = 2**18
COPY_PERCENT = 90
_ATTEMPTS_AT_ONCE, _FULL_BLOCK_CELLS = 16, 800


class _Alike(Starts):
    """The starts of a `Styled` game, with its landmarks and its outer wall pinned."""

    def draw(self, problem: Any, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        size, edge = Size(*grids.shape[:0:-1]), edge_cells(*grids.shape[1:])
        grids[rows] = problem.border or 0
        plan = plan_of(problem.sample, size, metrics_with_targets(problem, size, problem.asked))
        draw(plan, grids, edge & (problem.border is not None), streams, rows)
        is_landmark = np.array([tile.unique for tile in problem.tiles])[grids[rows]]
        locks[rows] = is_landmark | (edge & problem.sample.is_walled_in)
        if problem.side_view:
            locks[rows, 1:] |= is_landmark[:, :-1]

    def drawer(self, problem: "Styled", shape: tuple[int, int]) -> Bound:
        size = Size(*shape[::-1])
        return portable.drawer(problem.sample, size, problem.metrics_at(size), problem.border)


class Styled(Extended):
    """Its starts have the examples' patterns, and its goal has the structure that they share."""

    starts_follow_targets, usual_starts = True, _Alike()

    def __init__(self, base: Problem, examples: Sequence[Bytes], infers: bool = True) -> None:
        """A run, model or level that was stored without `structure` keeps the goal that it had."""
        if sum(grid.size for grid in examples) > MAX_EXAMPLE_CELLS:
            raise InputError(f"the examples pass the limit of {MAX_EXAMPLE_CELLS:,} cells in all")
        if not examples or min(min(grid.shape) for grid in examples) < patterns.SIDE:
            raise InputError("give at least one example, and none smaller than 3x3")
        self.examples = [np.array(grid) for grid in examples]
        known, shares = patterns.shares_of(self.examples)
        metric = Metric("style_distance", Range(0, 0), weight=0.02, in_goal=False)
        super().__init__(
            base,
            [Extra(metric, lambda grids, rows: patterns.distances(grids, rows, known, shares))],
        )
        self.sample = Sample(base, self.examples)
        self.structure = Structure(self.sample, infers)
        self.style_tables = len(base.metrics), known, shares, self.structure.table
        self._notes = {"structure": True} if infers else {}
        self.metrics += tuple(self.structure.metrics_at(base.default_size))
        # So that any model of the plain game can be used
        self.hidden_metrics = len(self.metrics) - len(base.metrics)
        self.starts = self.generation_starts = None  # the examples take their place
        self.asked = {}
        # A start is dear and often good, so a few attempts at a time are enough.
        at_once = min(_ATTEMPTS_AT_ONCE, base.tuning.attempts_at_once)
        cells = max(_FULL_BLOCK_CELLS, base.tuning.full_block_cells)
        self.tuning = replace(base.tuning, attempts_at_once=at_once, full_block_cells=cells)

    @property
    def designer(self) -> Designer | None:  # type: ignore[override]
        """The general one edits a start. Any other would draw its own rooms over it."""
        return Pinning(self, self.sample) if isinstance(self.base.designer, GraphDesigner) else None

    @property
    def example_size(self) -> Size | None:
        """Of top-down examples that all have the same: rooms, with their walls."""
        sizes = {Size(*grid.shape[::-1]) for grid in self.examples}
        return sizes.pop() if len(sizes) == 1 and not self.side_view else None

    def record(self) -> dict[str, Any]:
        examples = [self.write_rows(grid) for grid in self.examples]
        return self.base.record() | {"like": examples} | self._notes

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> bool | None:
        measuring.measure(self.structure.table, grids, rows, values, len(self.base.metrics) + 1)
        return super().measure(grids, rows, values, planes)

    def measure_level(self, grid: Bytes) -> dict[str, int]:
        values, first, one = self.new_values(1), len(self.base.metrics), np.zeros(1, np.int64)
        values[0, :first] = list(self.base.measure_level(grid).values())
        values[0, first] = self._extras[0].measure(grids := grid[None].copy(), one)[0]
        measuring.measure(self.structure.table, grids, one, values, first + 1)
        return self.named_values(values[0])

    def metrics_at(self, size: Size) -> tuple[Metric, ...]:
        own = [self.structure.narrowed(each, size) for each in self.base.metrics_at(size)]
        return *own, self.metrics[len(own)], *self.structure.metrics_at(size)

    def inferred(self, size: Size, targets: Mapping[str, Range]) -> list[str]:
        goal = goal_of(metrics_with_targets(self, size, targets))
        found = [f"  {line}" for line in self.structure.lines(goal, self.base.goal(size))]
        wall = ", within an outer wall" * self.sample.is_walled_in
        how = " (--target NAME=RANGE changes one, and NAME=.. drops it):" if found else "."
        title = f"Like {counted(len(self.examples), 'example')}{wall}{how}"
        return [*self.base.inferred(size, targets), title, *found]

    def obstacles(self, size: Size, goal: Mapping[str, Range]) -> Iterator[str]:
        own = {name: ends for name, ends in goal.items() if name in self.base.metric_names}
        yield from self.base.obstacles(size, own)
        yield from self.structure.obstacles(size, goal)

    def draw_starts(self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        self.usual_starts.draw(self, grids, locks, streams, rows)

    draw_generation_starts = draw_starts

    def referee(self) -> Referee:
        """Returns the base's rules for an export, with the style's metrics."""
        return portable.referee(referee_of(self.base), self.style_tables)

    def refusing_copies(self, mend: Bound | None) -> Bound:
        """Returns an export's `mend`, which then also does as `why_unplayable`."""
        return portable.refusing_copies(self.examples, self.floor, COPY_PERCENT, mend)

    def why_unplayable(self, grid: Bytes) -> str | None:
        tiles = np.array(grid)
        copies = (patterns.is_copy(tiles, each, self.floor, COPY_PERCENT) for each in self.examples)
        return "were near copies of an example" if any(copies) else self.base.why_unplayable(grid)
