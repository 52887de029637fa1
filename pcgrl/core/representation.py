"""How actions turn into edits."""

from abc import ABC, abstractmethod
from typing import ClassVar

from pcgrl.core.arrays import Flags, Ints, Streams
from pcgrl.core.hooks import Hooks
from pcgrl.core.size import Size


class Representation(Hooks, ABC):
    """Subclasses are frozen dataclasses, whose fields are the options that users may set.

    A representation only proposes edits. The engine applies them, and owns locks and budget.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    has_cursor: ClassVar[bool] = True
    steers_cursor: ClassVar[bool] = False
    edits_per_step: ClassVar[int] = 1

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

        `placeable[i, cell, tile]` covers the cell under the cursor or, with no cursor, all cells.
        """

    def unflatten(self, size: Size, tile_count: int, flat: Ints) -> Ints:
        """`[i, part]` actions from the single numbers that policies choose."""
        return flat[:, None]

    def first_cursor_is_random(self) -> bool:
        return self.has_cursor
