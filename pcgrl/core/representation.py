"""How actions turn into edits."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from pcgrl.core.arrays import Flags, Floats, Ints, Streams
from pcgrl.core.hooks import Hooks
from pcgrl.core.size import Size

_MOST_FLAT_ACTIONS = 2**22


class Representation(Hooks, ABC):
    """A way of editing. A subclass needs only `action_sizes` and `act`.

    It is a frozen dataclass, whose fields are the options that users may set. It only proposes
    edits: the engine makes all of an action's, or none if the locks or the budget forbid that.

    An action has one or more parts, such as (x, y, tile). A network picks one *flat* action,
    which `unflatten` turns into those parts.

    `act` and `useful_actions` see the level if they take more arguments, of these names:
    `grids[i, y, x]` and `locks[i, y, x]`, which are copies; `edits_left[i]`; and `problem`.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    reference: ClassVar[str] = ""  # FILE.py:Class, which is set for a user's own
    flat_order: ClassVar[str] = "action"  # describes the order of the flat actions
    has_cursor: ClassVar[bool] = True
    steers_cursor: ClassVar[bool] = False
    edits_per_step: ClassVar[int] = 1  # the most that one action proposes
    draws: ClassVar[int] = 1  # the flat actions form this many groups, and one is picked in each
    whole_edits: ClassVar[bool] = True  # False: an action's edits are made as far as they can be
    steps_per_edit: ClassVar[int | None] = None  # until an episode is cut. None: one for each cell
    # A convolutional policy fits any size where the flat actions are `cell * choices + choice`,
    # or where each draw picks a cell.
    scores_cells: ClassVar[bool] = False
    picks_cells: ClassVar[bool] = False
    by_step = False  # True: an action spends one edit of the budget, however many cells it changes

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
        if sizes := self._drawn_parts(size, placeable.shape[2]):
            is_choice = np.arange(max(sizes)) < np.array(sizes)[:, None]
            return np.tile(is_choice.ravel(), (len(cursors), 1))
        return np.ones((len(cursors), len(self.first_logits(size, placeable.shape[2]))), bool)

    def draw_count(self, size: Size, tile_count: int) -> int:
        """Returns `draws`; or the number of parts, where they are too many for one flat action."""
        if self.draws > 1 or type(self).unflatten is not Representation.unflatten:
            return self.draws
        sizes = self.action_sizes(size, tile_count)
        is_vast = len(sizes) == size.cells > 4 or math.prod(sizes) > _MOST_FLAT_ACTIONS
        return len(sizes) if is_vast else 1

    def _drawn_parts(self, size: Size, tile_count: int) -> tuple[int, ...]:
        """Returns the `action_sizes` if each of several parts is a draw, and otherwise none."""
        sizes = self.action_sizes(size, tile_count)
        return sizes if 1 < len(sizes) == self.draw_count(size, tile_count) else ()

    def first_logits(self, size: Size, tile_count: int) -> Floats:
        """Returns the log-odds of each flat action that an untrained policy begins with."""
        if sizes := self._drawn_parts(size, tile_count):
            return np.zeros(len(sizes) * max(sizes))
        return np.zeros(math.prod(self.action_sizes(size, tile_count)))

    def unflatten(self, size: Size, tile_count: int, flat: Ints) -> Ints:
        """Returns `[i, part]` actions, given a flat action for each draw of each i in turn."""
        if sizes := self._drawn_parts(size, tile_count):
            parts: Ints = np.minimum(flat.reshape(-1, len(sizes)), np.array(sizes) - 1)
            return parts
        sizes = self.action_sizes(size, tile_count)
        return flat[:, None] if len(sizes) == 1 else np.stack(np.unravel_index(flat, sizes), axis=1)

    def first_cursor_is_random(self) -> bool:
        """Returns whether an episode's cursor begins at random, and not at the top left."""
        return self.has_cursor
