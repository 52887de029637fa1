"""How actions turn into edits."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from pcgrl.core.arrays import Flags, Floats, Ints, Streams
from pcgrl.core.hooks import Hooks
from pcgrl.core.size import Size


class Representation(Hooks, ABC):
    """Subclasses are frozen dataclasses, whose fields are the options that users may set.

    A representation only proposes edits. The engine applies them, and owns locks and budget.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    flat_order: ClassVar[str] = "action"  # of the flat actions that a policy picks from
    has_cursor: ClassVar[bool] = True
    steers_cursor: ClassVar[bool] = False
    edits_per_step: ClassVar[int] = 1  # with a cursor, the cells of a square around it
    draws: ClassVar[int] = 1  # a policy's flat actions form this many groups, and it picks in each

    @abstractmethod
    def action_sizes(self, size: Size, tile_count: int) -> tuple[int, ...]:
        """The number of choices in each part of an action."""

    @abstractmethod
    def act(
        self, size: Size, actions: Ints, rows: Ints, cursors: Ints, streams: Streams, edits: Ints
    ) -> None:
        """For `actions[i]`, fill `edits[rows[i], k]` with (x, y, tile), and move that cursor.

        The arrays have a row for each agent. Only a cursor that is steered can have company on
        its level, and then `streams` is not for use.
        """

    @abstractmethod
    def useful_actions(self, size: Size, placeable: Flags, cursors: Ints) -> Flags:
        """`[i, flat action]`: whether it is worth taking.

        `placeable[i, cell, tile]` covers the cells that a step can edit, in reading order.
        """

    def first_logits(self, size: Size, tile_count: int) -> Floats:
        """One for each flat action: the log-odds that an untrained policy begins with."""
        return np.zeros(math.prod(self.action_sizes(size, tile_count)))

    def unflatten(self, size: Size, tile_count: int, flat: Ints) -> Ints:
        """`[i, part]` actions from a policy's choices: `draws` numbers for each i, in turn."""
        return flat[:, None]

    def first_cursor_is_random(self) -> bool:
        return self.has_cursor
