"""One of the user's rooms, and where a level has it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pcgrl.core.arrays import Bytes
from pcgrl.core.metric import Range
from pcgrl.problems.assembly.tables import MOST_PLACED

Array = TypeVar("Array", bound=np.ndarray[Any, Any])
ROLES = ("plain", "start", "goal", "treasure", "boss", "piece")
_ANY_NUMBER = Range(0)


@dataclass(frozen=True, eq=False)
class Room:
    """A room as it was drawn, with `tables.FREE` for each ~."""

    grid: Bytes
    place: str  # its file, and its line or level there
    name: str = ""
    role: str = "plain"
    weight: float = 1.0
    limit: Range = _ANY_NUMBER
    mirror: bool = False
    turn: bool = False
    art: Any = None  # its Tiled map or LDtk level, which marks the cells that it `is_decorated` on

    def __str__(self) -> str:
        return (
            f"the room {self.name!r} ({self.place})" if self.name else f"the room at {self.place}"
        )


class Placement(NamedTuple):
    """A room in a level. It is first mirrored from left to right, and then turned clockwise."""

    room: int
    x: int
    y: int
    mirrored: bool = False
    turns: int = 0

    def posed(self, cells: Array) -> Array:
        """Returns an array of the room, by `[y, x]`, as it lies in the level."""
        return np.rot90(cells[:, ::-1] if self.mirrored else cells, -self.turns)  # type: ignore[return-value]

    def box(self, room: Room) -> tuple[slice, slice]:
        """Returns its rows and columns in the level."""
        high, wide = room.grid.shape[:: -1 if self.turns % 2 else 1]
        return slice(self.y, self.y + high), slice(self.x, self.x + wide)

    def as_record(self) -> dict[str, Any]:
        """Returns its entry in a level's `rooms`."""
        return {k: v for k, v in self._asdict().items() if v or k not in self._field_defaults}


def placements_in(
    details: Mapping[str, Any], rooms: list[Room], shape: tuple[int, ...]
) -> list[Placement]:
    """Returns the `rooms` of a level's details, or none if they are not these rooms' places."""
    try:
        found = [Placement(**each) for each in details["rooms"]]
        canvas = np.empty(shape, bool)
        fits = all(
            min(each) >= 0
            and canvas[each.box(rooms[each.room])].shape == each.posed(rooms[each.room].grid).shape
            for each in found
        )
    except (LookupError, TypeError):
        return []
    return found if fits and len(found) <= MOST_PLACED else []
