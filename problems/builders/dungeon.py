"""Lays a large dungeon out as rooms, with most enemies and enough potions on the route."""

from dataclasses import dataclass

import numpy as np

from pcgrl.core.problem import Builder, variant
from pcgrl.problems.builders.draft import Draft, Redrawn
from pcgrl.problems.builders.joining import join
from pcgrl.problems.starts.layouts import Kernel, Rooms
from pcgrl.problems.starts.plan import Plan

_WORK = 100
_FEWEST_CELLS = 155  # just over twice the usual area


@dataclass(frozen=True)
class _Gauntlet(Rooms):
    toll: int = 0
    cells_per_extra = 80  # more than a count's lowest would crowd the rooms

    def prepare(self, plan: Plan) -> Kernel:
        plan["toll"] = self.toll
        plan["potions"] = sum(1 << tile for tile in np.flatnonzero(plan["health"] > 0).tolist())
        return super().prepare(plan)


def lay_out(draft: Draft) -> int:
    """Replaces the level, but for its kept cells. Returns the work."""
    problem, grid, kept, stream = draft
    landmarks = np.argwhere(kept & np.array([tile.unique for tile in problem.tiles])[grid])
    game = variant(problem, pinned={int(grid[y, x]): (x, y) for y, x in landmarks.tolist()})
    drawn, toll = np.empty_like(grid), min(100, draft.wanted("killed_percent")[0])
    _Gauntlet(toll=toll).draw(game, drawn[None], kept[None], stream, np.zeros(1, np.int64))
    np.copyto(grid, drawn, where=~kept)
    return _WORK + join(draft)


GAUNTLETS = Builder((Redrawn(lay_out),) * 4, least_cells=_FEWEST_CELLS)
