"""A way of drawing the level that an episode starts from."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, cast

from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.core.errors import InputError
from pcgrl.core.metric import Range

if TYPE_CHECKING:
    from pcgrl.core.problem import Problem


class Starts(ABC):
    """A value that any game can be given. Ours are in `pcgrl.problems.starts`."""

    @abstractmethod
    def draw(
        self, problem: "Problem", grids: Bytes, locks: Flags, streams: Streams, rows: Ints
    ) -> None:
        """Draws a start in some rows of a batch.

        Args:
            problem: The game whose tiles are used.
            grids: Where the starts go, as `[row, y, x]`.
            locks: Set to True for each cell that no edit may change. They begin as False.
            streams: A random stream for each row, and the only source of chance.
            rows: The rows to draw.
        """


class StartDrawing:
    """The part of a `Problem` that draws its starts."""

    name: str
    starts: Starts | None
    generation_starts: Starts | None = None  # where `generate` has better ones than the task's
    # In the copy of a game that starts are drawn for: the user's targets, and the (x, y) of each
    # landmark that the user has kept, by its tile's number.
    asked: Mapping[str, Range] = MappingProxyType({})
    pinned: Mapping[int, tuple[int, int]] = MappingProxyType({})

    def draw_starts(self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        """Draws the task's starts, as `Starts.draw` does.

        Raises:
            InputError: The game has no `starts`.
        """
        if self.starts is None:
            raise InputError(f"{self.name} needs `starts`, such as pcgrl.starts.Walls()")
        self.starts.draw(cast("Problem", self), grids, locks, streams, rows)

    def draw_generation_starts(
        self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints
    ) -> None:
        """Draws the starts that levels are made from, as `Starts.draw` does."""
        if self.generation_starts is None:
            self.draw_starts(grids, locks, streams, rows)
        else:
            self.generation_starts.draw(cast("Problem", self), grids, locks, streams, rows)
