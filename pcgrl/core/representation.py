"""How actions turn into edits."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from pcgrl.core.arrays import Flags, Floats, Ints, Streams
from pcgrl.core.hooks import Hooks
from pcgrl.core.size import Size


class Representation(Hooks, ABC):
    """A way of editing. A subclass needs only `action_sizes` and `act`.

    It is a frozen dataclass, whose fields are the options that users may set. It only proposes
    edits: the engine makes them, within the locks and the budget.

    An action has one or more parts, such as (x, y, tile). A network picks one *flat* action,
    which `unflatten` turns into those parts.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    reference: ClassVar[str] = ""  # FILE.py:Class, which is set for a user's own
    flat_order: ClassVar[str] = "action"  # describes the order of the flat actions
    has_cursor: ClassVar[bool] = True
    steers_cursor: ClassVar[bool] = False
    edits_per_step: ClassVar[int] = 1  # the most that one action proposes
    draws: ClassVar[int] = 1  # the flat actions form this many groups, and one is picked in each

    @abstractmethod
    def action_sizes(self, size: Size, tile_count: int) -> tuple[int, ...]:
        """Returns the number of choices in each part of an action."""

    @abstractmethod
    def act(
        self, size: Size, actions: Ints, rows: Ints, cursors: Ints, streams: Streams, edits: Ints
    ) -> None:
        """Turns a batch of actions into proposed edits, and moves the cursors.

        Args:
            size: The levels' size.
            actions: `[i, part]`, the action of the agent `rows[i]`.
            rows: The agents that act. The others' entries must be left as they are.
            cursors: `[agent]` is (x, y).
            streams: `[agent]` is a random stream. It is not for use if `steers_cursor` is true.
            edits: `[agent, k]` takes (x, y, tile). A tile of -1 places nothing.
        """

    def useful_actions(self, size: Size, placeable: Flags, cursors: Ints) -> Flags:
        """Returns `[i, flat action]`: whether it is worth taking. By default, every one is.

        `placeable[i, cell, tile]` says whether that edit is. Its cells are in reading order: those
        of the level or, with a cursor, those of a square of `edits_per_step` cells around it.
        """
        return np.ones((len(cursors), len(self.first_logits(size, placeable.shape[2]))), bool)

    def first_logits(self, size: Size, tile_count: int) -> Floats:
        """Returns the log-odds of each flat action that an untrained policy begins with."""
        return np.zeros(math.prod(self.action_sizes(size, tile_count)))

    def unflatten(self, size: Size, tile_count: int, flat: Ints) -> Ints:
        """Returns `[i, part]` actions, given `draws` flat actions for each i in turn."""
        sizes = self.action_sizes(size, tile_count)
        return flat[:, None] if len(sizes) == 1 else np.stack(np.unravel_index(flat, sizes), axis=1)

    def first_cursor_is_random(self) -> bool:
        """Returns whether an episode's cursor begins at random, and not at the top left."""
        return self.has_cursor
