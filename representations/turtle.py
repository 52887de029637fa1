"""The agent walks a cursor over the level and edits where it stands."""

from dataclasses import dataclass

import numpy as np

from pcgrl.core import Representation, Size
from pcgrl.core.arrays import NO_TILE, Flags, Ints, Streams
from pcgrl.kernels.compiler import kernel

_LEFT, _RIGHT, _UP, _DOWN, _FIRST_TILE = range(5)


@dataclass(frozen=True)
class Turtle(Representation):
    """Actions 0 to 3 go left, right, up and down, and t + 4 places tile t."""

    name = "turtle"
    summary = "walk a cursor over the level and edit where it stands"
    steers_cursor = True

    warp: bool = False  # True: the cursor wraps around at the edges

    def action_sizes(self, size: Size, tile_count: int) -> tuple[int, ...]:
        return (_FIRST_TILE + tile_count,)

    def act(
        self, size: Size, actions: Ints, rows: Ints, cursors: Ints, streams: Streams, edits: Ints
    ) -> None:
        _act(size.width, size.height, self.warp, actions, rows, cursors, edits)

    def useful_actions(self, size: Size, placeable: Flags, cursors: Ints) -> Flags:
        edges = (0, size.width - 1, 0, size.height - 1)
        can_move = (cursors.repeat(2, axis=1) != edges) | self.warp
        return np.concatenate([can_move, placeable[:, 0]], axis=1)


@kernel
def _act(
    width: int, height: int, warp: bool, actions: Ints, rows: Ints, cursors: Ints, edits: Ints
) -> None:
    for i, row in enumerate(rows):
        action = actions[i, 0]
        x = cursors[row, 0] + (action == _RIGHT) - (action == _LEFT)
        y = cursors[row, 1] + (action == _DOWN) - (action == _UP)
        if warp:
            x, y = x % width, y % height
        else:
            x, y = min(max(x, 0), width - 1), min(max(y, 0), height - 1)
        cursors[row, 0], cursors[row, 1] = x, y
        tile = action - _FIRST_TILE if action >= _FIRST_TILE else NO_TILE
        edits[row, 0, 0], edits[row, 0, 1], edits[row, 0, 2] = x, y, tile
