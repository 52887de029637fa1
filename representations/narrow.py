"""The cursor moves by itself; the agent only decides what goes under it."""

from dataclasses import dataclass

import numpy as np

from pcgrl.core import Representation, Size
from pcgrl.core.arrays import Flags, Ints, Streams
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.representations.brushes import hop


@dataclass(frozen=True)
class Narrow(Representation):
    """Action 0 keeps the tile, and t + 1 places tile t."""

    name = "narrow"
    summary = "keep or replace the tile under a cursor that moves by itself"

    random_tile: bool = True  # False: the cursor goes in reading order, from the top left

    def action_sizes(self, size: Size, tile_count: int) -> tuple[int, ...]:
        return (tile_count + 1,)

    def act(
        self, size: Size, actions: Ints, rows: Ints, cursors: Ints, streams: Streams, edits: Ints
    ) -> None:
        propose(size.width, size.height, self.random_tile, actions, rows, cursors, streams, edits)

    def useful_actions(self, size: Size, placeable: Flags, cursors: Ints) -> Flags:
        keep = np.ones((*placeable.shape[:2], 1), bool)
        return np.concatenate([keep, placeable], axis=2).reshape(len(cursors), -1)

    def first_cursor_is_random(self) -> bool:
        return self.random_tile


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
        edits[row, 0, 0], edits[row, 0, 1] = cursors[row, 0], cursors[row, 1]
        edits[row, 0, 2] = actions[i, 0] - 1
        hop(width, height, random_tile, cursors, streams, row)
