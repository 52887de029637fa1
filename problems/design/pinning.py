"""The general designer with the style of examples, which keeps parts of its first start."""

from collections.abc import Iterator

import numpy as np

import pcgrl.problems.portable as p
from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.core.design import Designer, SearchRequest
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel, large_lean_kernel
from pcgrl.problems.design.briefing import FLIPS, IMPOSSIBLE
from pcgrl.problems.design.designer import MOST_STARTS, GraphDesigner
from pcgrl.problems.design.making import editor_for
from pcgrl.problems.design.planning import goal_rows, planner_for
from pcgrl.problems.metrics.symmetry import LEAST_MIRRORED
from pcgrl.problems.style.sample import Sample

Rules = tuple[Ints, int, bool, bool]  # what `_pin` is given: see `Pinning._rules`


class Pinning(Designer):
    """The outer wall stays, and so does each landmark that the goal gives a place."""

    def __init__(self, problem: Problem, sample: Sample) -> None:
        self._problem, self._sample, self._designer = problem, sample, GraphDesigner(problem)

    def search(self, brief: SearchRequest) -> Iterator[str | None]:
        return self._designer.search(self._pinned(brief))

    def clear(self, brief: SearchRequest) -> Iterator[None]:
        return self._designer.clear(self._pinned(brief))

    def maker(self, request: p.MakerRequest) -> p.Maker:
        """Returns `search` as kernels."""
        kept, floor = np.array(request.locks), self._problem.floor
        first, locks, same = np.zeros_like(request.kept), np.zeros_like(kept), np.zeros_like(kept)
        pinned = first, same, np.zeros(len(self._problem.tiles), bool)
        fresh = Bound(_fresh, (p.GOAL, p.STREAM, p.GRID, p.LOCKS), request.start, *pinned, floor)
        planner = planner_for(self._problem, kept.shape)
        editor = editor_for(planner, request.referee, request.guidance, start=fresh)
        given = request.start, editor.begin, kept, locks, pinned, self._rules(kept.shape)
        return p.Maker(Bound(_begin, (p.GOAL, p.STREAM, 0, p.GRID), *given), editor.step)

    def _pinned(self, brief: SearchRequest) -> SearchRequest:
        problem, first, draw_another = self._problem, brief.grid.copy(), brief.fresh
        locks, same = brief.locks.copy(), np.zeros_like(brief.locks)
        placed = np.zeros(len(problem.tiles), bool)
        _pin(goal_rows(problem, brief.goal), locks, first, same, placed, *self._rules(first.shape))

        def fresh() -> Bytes:
            _lay_over(start := draw_another(), first, same, placed, problem.floor)  # type: ignore[misc]
            return start

        return brief._replace(locks=locks, fresh=draw_another and fresh)

    def _rules(self, shape: tuple[int, ...]) -> Rules:
        """The first is [metric] = (the tiles that it places, its flips)."""
        problem, sample = self._problem, self._sample
        places = [
            sum({1 << tile for tile in sample.tiles_named((*each.tiles, *each.from_tiles))})
            * (each.kind in ("place", "offset"))
            for each in problem.metrics
        ]
        metrics = np.column_stack([places, planner_for(problem, shape).reader.metrics[:, FLIPS]])
        pieces = sum(1 << tile for tile in sample.pieces)
        return metrics, pieces, bool(sample.is_walled_in), problem.side_view


@large_lean_kernel
def _pin(
    goal: Floats,
    locks: Flags,
    first: Bytes,
    same: Flags,
    placed: Flags,
    metrics: Ints,
    pieces: int,
    is_walled_in: bool,
    side_view: bool,
) -> None:
    """Adds to `locks`, and marks the `placed` tiles and the cells that stay the `same`.

    What a landmark stands on is locked. No edit changes a locked cell's mirror image, so it stays.
    """
    (height, width), tiles, images = first.shape, 0, 1
    for metric in range(len(metrics)):
        low, high, counts = goal[metric, p.LOW], goal[metric, p.HIGH], goal[metric, p.HOW] > 0
        tiles |= metrics[metric, 0] * (counts and (low > -np.inf or high < np.inf))
        for flips in range(4 * (counts and low >= LEAST_MIRRORED)):
            images |= (images >> flips & 1) << (flips ^ metrics[metric, 1])
    for tile in range(len(placed)):
        placed[tile] = tiles >> tile & 1
    for y in range(height):
        for x in range(width):
            locks[y, x] |= is_walled_in and not (0 < x < width - 1 and 0 < y < height - 1)
            locks[y, x] |= placed[first[y, x]] or (side_view and y > 0 and placed[first[y - 1, x]])
    for y in range(height):
        for x in range(width):
            same[y, x] = locks[y, x]
            for flips in range(0 if pieces >> first[y, x] & 1 else 4):
                is_locked = locks[-1 - y if flips & 2 else y, -1 - x if flips & 1 else x]
                same[y, x] |= is_locked and images >> flips & 1 != 0


@large_lean_kernel
def _lay_over(start: Bytes, first: Bytes, same: Flags, placed: Flags, floor: int) -> None:
    for cell in range(start.size):
        if same.flat[cell] or placed[start.flat[cell]]:
            start.flat[cell] = first.flat[cell] if same.flat[cell] else floor


@kernel
def _begin(
    goal: Floats,
    stream: Streams,
    attempt: int,
    grid: Bytes,
    start: int,
    begin: int,
    kept: Flags,
    locks: Flags,
    pinned: tuple[Bytes, Flags, Flags],
    rules: Rules,
) -> int:
    call(start, goal, stream, grid, locks)
    for cell in range(grid.size):
        locks.flat[cell], pinned[0].flat[cell] = kept.flat[cell], grid.flat[cell]
    _pin(goal, locks, *(pinned + rules))
    outlook = call(begin, goal, stream, grid, locks, locks, MOST_STARTS)
    return p.FAILED if outlook == IMPOSSIBLE else p.WORKING


@kernel
def _fresh(
    goal: Floats,
    stream: Streams,
    grid: Bytes,
    locks: Flags,
    start: int,
    first: Bytes,
    same: Flags,
    placed: Flags,
    floor: int,
) -> None:
    call(start, goal, stream, grid, locks)
    _lay_over(grid, first, same, placed, floor)
