"""The agent decides every cell at once, as a neural cellular automaton does."""

import math
from dataclasses import dataclass

import numpy as np

from pcgrl.core import Representation, Size
from pcgrl.core.arrays import NO_TILE, Flags, Floats, Ints, Streams

_FIRST_EDITS = 3  # in a step of an untrained policy. More would blur which one earned the reward


@dataclass(frozen=True)
class Cellular(Representation):
    """An action has a part for each cell, in reading order: 0 keeps it, and t + 1 places tile t."""

    name = "cellular"
    summary = "keep or replace every cell at once"
    flat_order = "cell * (tiles + 1) + action, with one to pick for each cell"
    has_cursor = False
    steps_per_edit = 2

    by_step: bool = False  # True: a step spends one edit, however many cells it changes

    def action_sizes(self, size: Size, tile_count: int) -> tuple[int, ...]:
        return (tile_count + 1,) * size.cells

    def draw_count(self, size: Size, tile_count: int) -> int:
        return size.cells

    def act(  # type: ignore[override]
        self, size: Size, actions: Ints, rows: Ints, cursors: Ints, streams: Streams, edits: Ints,
        locks: Flags,
    ) -> None:  # fmt: skip
        edits[rows, :, 1], edits[rows, :, 0] = np.divmod(np.arange(size.cells), size.width)
        edits[rows, :, 2] = np.where(locks.reshape(actions.shape), NO_TILE, actions - 1)

    def useful_actions(self, size: Size, placeable: Flags, cursors: Ints) -> Flags:
        keep = np.ones((*placeable.shape[:2], 1), bool)
        return np.concatenate([keep, placeable], axis=2).reshape(len(cursors), -1)

    def first_logits(self, size: Size, tile_count: int) -> Floats:
        keep = math.log(1 + size.cells * (tile_count - 1) / _FIRST_EDITS)
        return np.tile([keep, *[0] * tile_count], size.cells)
