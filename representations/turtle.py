"""The agent walks a cursor over the level and edits where it stands."""

from dataclasses import dataclass

import numpy as np

from pcgrl.core import Representation, Size
from pcgrl.core.arrays import NO_TILE, Flags, Ints, Streams
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.representations.brushes import WAYS, open_ways, walk


@dataclass(frozen=True)
class Turtle(Representation):
    """Actions 0 to 3 go left, right, up and down, and t + 4 places tile t."""

    name = "turtle"
    summary = "walk a cursor over the level and edit where it stands"
    steers_cursor = True

    warp: bool = False  # True: the cursor wraps around at the edges

    def action_sizes(self, size: Size, tile_count: int) -> tuple[int, ...]:
        return (WAYS + tile_count,)

    def act(
        self, size: Size, actions: Ints, rows: Ints, cursors: Ints, streams: Streams, edits: Ints
    ) -> None:
        propose(size.width, size.height, self.warp, actions, rows, cursors, edits)

    def useful_actions(self, size: Size, placeable: Flags, cursors: Ints) -> Flags:
        return np.hstack([open_ways(size, cursors, self.warp), placeable[:, 0]])


@lean_kernel
def propose(
    width: int, height: int, warp: bool, actions: Ints, rows: Ints, cursors: Ints, edits: Ints
) -> None:
    """The kernel of `act`."""
    for i, row in enumerate(rows):
        walk(width, height, warp, cursors, row, actions[i, 0])
        edits[row, 0, 0], edits[row, 0, 1] = cursors[row, 0], cursors[row, 1]
        edits[row, 0, 2] = max(actions[i, 0] - WAYS, NO_TILE)
