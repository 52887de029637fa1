"""As narrow, deciding each cell of the 3x3 around the cursor at once."""

import math
from dataclasses import dataclass

import numpy as np

from pcgrl.core import Size
from pcgrl.core.arrays import Floats, Ints, Streams
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.representations.brushes import BLOCK_CELLS, dab, hop
from pcgrl.representations.narrow import Narrow


@dataclass(frozen=True)
class NarrowMulti(Narrow):
    """An action is one of narrow's for each cell of the block, in reading order."""

    name = "narrowmulti"
    summary = "as narrow, keeping or replacing each cell of the 3x3 around the cursor"
    flat_order = "cell * (tiles + 1) + action, with one to pick for each of the nine cells"
    edits_per_step = draws = BLOCK_CELLS
    whole_edits = False

    def action_sizes(self, size: Size, tile_count: int) -> tuple[int, ...]:
        return (tile_count + 1,) * BLOCK_CELLS

    def act(
        self, size: Size, actions: Ints, rows: Ints, cursors: Ints, streams: Streams, edits: Ints
    ) -> None:
        propose(*size, self.random_tile, actions, rows, cursors, streams, edits)

    def first_logits(self, size: Size, tile_count: int) -> Floats:
        """Favours keeping, so that an untrained policy makes about one edit in a step."""
        keep = math.log((BLOCK_CELLS - 1) * (tile_count - 1))
        return np.tile([keep, *[0] * tile_count], BLOCK_CELLS)

    def unflatten(self, size: Size, tile_count: int, flat: Ints) -> Ints:
        return flat.reshape(-1, BLOCK_CELLS)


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
        for cell in range(BLOCK_CELLS):
            dab(width, height, cursors, edits, row, cell, actions[i, cell] - 1)
        hop(width, height, random_tile, cursors, streams, row)
