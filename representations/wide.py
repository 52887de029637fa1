"""The agent names any cell and any tile."""

from dataclasses import dataclass

import numpy as np

from pcgrl.core import Representation, Size
from pcgrl.core.arrays import Flags, Ints, Streams
from pcgrl.kernels.compiler import lean_kernel


@dataclass(frozen=True)
class Wide(Representation):
    """An action is (x, y, tile)."""

    name = "wide"
    summary = "place any tile on any cell"
    flat_order = "(y * width + x) * tiles + tile"
    has_cursor = False

    def action_sizes(self, size: Size, tile_count: int) -> tuple[int, ...]:
        return size.width, size.height, tile_count

    def act(
        self, size: Size, actions: Ints, rows: Ints, cursors: Ints, streams: Streams, edits: Ints
    ) -> None:
        propose(actions, rows, edits)

    def useful_actions(self, size: Size, placeable: Flags, cursors: Ints) -> Flags:
        return placeable.reshape(len(placeable), -1)

    def unflatten(self, size: Size, tile_count: int, flat: Ints) -> Ints:
        cell, tile = np.divmod(flat, tile_count)
        return np.stack([cell % size.width, cell // size.width, tile], axis=1)


@lean_kernel
def propose(actions: Ints, rows: Ints, edits: Ints) -> None:
    """The kernel of `act`."""
    for i, row in enumerate(rows):
        for part in range(3):
            edits[row, 0, part] = actions[i, part]
