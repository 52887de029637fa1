"""As narrow, with a second brush that covers the 3x3 around the cursor."""

from dataclasses import dataclass

import numpy as np

from pcgrl.core import Size
from pcgrl.core.arrays import Flags, Floats, Ints, Streams
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.representations import brushes
from pcgrl.representations.narrow import Narrow


@dataclass(frozen=True)
class NarrowCast(Narrow):
    """An action is (keep, one cell or the block; tile)."""

    name = "narrowcast"
    summary = "as narrow, placing a tile on one cell or on the 3x3 around it"
    flat_order = "keep, each tile on one cell, each tile on the 3x3"
    edits_per_step = brushes.BLOCK_CELLS
    whole_edits = False

    def action_sizes(self, size: Size, tile_count: int) -> tuple[int, ...]:
        return 3, tile_count

    def act(
        self, size: Size, actions: Ints, rows: Ints, cursors: Ints, streams: Streams, edits: Ints
    ) -> None:
        propose(*size, self.random_tile, actions, rows, cursors, streams, edits)

    def first_logits(self, size: Size, tile_count: int) -> Floats:
        return np.repeat([0, 0, brushes.CAST_LOG_ODDS], [1, tile_count, tile_count])

    def useful_actions(self, size: Size, placeable: Flags, cursors: Ints) -> Flags:
        return np.hstack([np.ones((len(cursors), 1), bool), brushes.useful_casts(placeable)])

    def unflatten(self, size: Size, tile_count: int, flat: Ints) -> Ints:
        return brushes.cast_actions(1, tile_count, flat)


@lean_kernel
def propose(
    width: int,
    height: int,
    random_tile: bool,
    actions: Ints,
    rows: Ints,
    cursors: Ints,
    streams: Streams,
    edits: Ints,
) -> None:
    """The kernel of `act`."""
    for i, row in enumerate(rows):
        brushes.cast(width, height, cursors, edits, row, actions[i, 0], actions[i, 1])
        brushes.hop(width, height, random_tile, cursors, streams, row)
