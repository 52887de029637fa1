"""The agent names two cells, whose tiles change places."""

from dataclasses import dataclass

import numpy as np

from pcgrl.core import Representation, Size
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams


@dataclass(frozen=True)
class Swap(Representation):
    """An action is (x, y, other x, other y). The count of each tile never changes."""

    name = "swap"
    summary = "swap the tiles of any two cells"
    flat_order = "y * width + x, with one to pick for each of the two cells"
    has_cursor = False
    edits_per_step = draws = 2
    picks_cells = True
    steps_per_edit = 2

    def action_sizes(self, size: Size, tile_count: int) -> tuple[int, ...]:
        return *size, *size

    def act(  # type: ignore[override]
        self, size: Size, actions: Ints, rows: Ints, cursors: Ints, streams: Streams, edits: Ints,
        grids: Bytes,
    ) -> None:  # fmt: skip
        cells = actions.reshape(-1, 2, 2)
        tiles = grids[np.arange(len(rows))[:, None], cells[..., 1], cells[..., 0]]
        edits[rows, :, :2], edits[rows, :, 2] = cells, tiles[:, ::-1]

    def useful_actions(  # type: ignore[override]
        self, size: Size, placeable: Flags, cursors: Ints, locks: Flags
    ) -> Flags:
        return np.tile(~locks.reshape(len(locks), -1), 2)

    def first_logits(self, size: Size, tile_count: int) -> Floats:
        return np.zeros(2 * size.cells)

    def unflatten(self, size: Size, tile_count: int, flat: Ints) -> Ints:
        return np.stack(np.divmod(flat, size.width)[::-1], axis=1).reshape(-1, 4)
