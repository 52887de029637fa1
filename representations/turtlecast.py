"""As turtle, with a second brush that covers the 3x3 around the cursor."""

from dataclasses import dataclass

import numpy as np

from pcgrl.core import Size
from pcgrl.core.arrays import Flags, Floats, Ints, Streams
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.representations import brushes
from pcgrl.representations.brushes import WAYS
from pcgrl.representations.turtle import Turtle


@dataclass(frozen=True)
class TurtleCast(Turtle):
    """An action is (left, right, up, down, one cell or the block; tile)."""

    name = "turtlecast"
    summary = "as turtle, placing a tile on one cell or on the 3x3 around it"
    flat_order = "four moves, each tile on one cell, each tile on the 3x3"
    edits_per_step = brushes.BLOCK_CELLS
    whole_edits = False

    def action_sizes(self, size: Size, tile_count: int) -> tuple[int, ...]:
        return WAYS + 2, tile_count

    def act(
        self, size: Size, actions: Ints, rows: Ints, cursors: Ints, streams: Streams, edits: Ints
    ) -> None:
        propose(*size, self.warp, actions, rows, cursors, edits)

    def first_logits(self, size: Size, tile_count: int) -> Floats:
        return np.repeat([0, 0, brushes.CAST_LOG_ODDS], [WAYS, tile_count, tile_count])

    def useful_actions(self, size: Size, placeable: Flags, cursors: Ints) -> Flags:
        ways = brushes.open_ways(size, cursors, self.warp)
        return np.hstack([ways, brushes.useful_casts(placeable)])

    def unflatten(self, size: Size, tile_count: int, flat: Ints) -> Ints:
        return brushes.cast_actions(WAYS, tile_count, flat)


@lean_kernel
def propose(
    width: int, height: int, warp: bool, actions: Ints, rows: Ints, cursors: Ints, edits: Ints
) -> None:
    """The kernel of `act`."""
    for i, row in enumerate(rows):
        brushes.walk(width, height, warp, cursors, row, actions[i, 0])
        brushes.cast(width, height, cursors, edits, row, actions[i, 0] - WAYS + 1, actions[i, 1])
