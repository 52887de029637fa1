"""Lays a large dungeon out as rooms, with most enemies and enough potions on the route."""

from dataclasses import dataclass

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.core.problem import Builder, Problem
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.builders.draft import Change, Redrawn, Shape, rows_of, wanted
from pcgrl.problems.builders.joining import join, join_regions
from pcgrl.problems.starts.layout_drawer import draw_layout
from pcgrl.problems.starts.layouts import Kernel, Rooms
from pcgrl.problems.starts.plan import ASKED, Plan

_WORK = 110
_FEWEST_CELLS = 155  # just over twice the usual area


@dataclass(frozen=True)
class _Gauntlet(Rooms):
    cells_per_extra = 80  # more than a count's lowest would crowd the rooms

    def prepare(self, plan: Plan) -> Kernel:
        plan["potions"] = sum(1 << tile for tile in np.flatnonzero(plan["health"] > 0).tolist())
        return super().prepare(plan)


def lay_out(problem: Problem, shape: Shape) -> Change:
    """Replaces the level, but for its kept cells."""
    layout, joining = _Gauntlet().drawer(problem, shape).given, join(problem, shape)[1:]
    return _lay_out, rows_of(problem, "killed_percent"), layout, joining


@kernel
def _lay_out(
    goal: Floats,
    stream: Streams,
    grid: Bytes,
    kept: Flags,
    rows: Ints,
    layout: tuple[int, Ints, Ints, Ints, Ints, int],
    joining: tuple[int, int, int],
) -> int:
    """`layout` is the last arguments of `draw_layout`. Its rules get the kept landmarks."""
    plan, (height, width) = layout[2].view(ASKED)[0], grid.shape
    plan.toll = min(100, wanted(goal, rows[0])[0])
    for tile in range(plan.tiles):
        plan.pin[tile] = 0
    for y in range(height):
        for x in range(width):
            if kept[y, x] and plan.unique[grid[y, x]]:
                plan.pin[grid[y, x]] = (y + 1) * plan.stride + x + 1
    drawn, aimed = np.zeros((height, width), np.uint8), np.zeros((len(goal), 3))
    for row in range(len(goal)):  # a range that only shapes the score counts here too
        aimed[row, 0], aimed[row, 1], aimed[row, 2] = goal[row, 0], goal[row, 1], 1
    draw_layout(aimed, stream, drawn, kept, *layout)
    for y in range(height):
        for x in range(width):
            grid[y, x] = grid[y, x] if kept[y, x] else drawn[y, x]
    join_regions(grid, kept, *joining)
    return _WORK


GAUNTLETS = Builder((Redrawn(lay_out),) * 4, least_cells=_FEWEST_CELLS)
