"""A game whose levels are assembled from the user's rooms."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pcgrl.core import Level, Metric, Problem, Range, Size
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.core.errors import counted
from pcgrl.core.metric import ANY
from pcgrl.problems.assembly import shape
from pcgrl.problems.assembly.designer import Assembler
from pcgrl.problems.assembly.kit import RoomSet
from pcgrl.problems.assembly.room import ROLES, Placement, Room, placements_in
from pcgrl.problems.custom.extended import Extended, Extra
from pcgrl.problems.starts.furnishing import wall_tile

if TYPE_CHECKING:
    from pcgrl.problems.portable import Referee

_SHAPE, _ROOM_CHANGES = ("rooms", "main_path", "branches", "loops"), "room_changes"
_TARGETS = {"rooms": Range(2), _ROOM_CHANGES: Range(0, 0)}


class Assembled(Extended):
    """It adds the metrics of the shape of play. They are 0 in a level that lists no `rooms`."""

    def __init__(
        self, base: Problem, rooms: Sequence[Room], *, is_fair: bool, asked: Container[str] = ()
    ) -> None:
        self.rooms = RoomSet(base, rooms, asked)
        locks = [*self.rooms.locks.values()]
        ours = [*_SHAPE, *["lock_depth"] * bool(locks), *locks, _ROOM_CHANGES]
        ours = [ours[0], ours[-1]] if self.rooms.are_pieces else ours
        self.names = {name: "layout_" * (name in base.metric_names) + name for name in ours}
        metrics = (Metric(self.names[name], _TARGETS.get(name, ANY)) for name in ours)
        super().__init__(base, [Extra(metric, _zeros) for metric in metrics])
        self._assembler = Assembler(self.rooms, [*self.names.values()], is_fair)
        self.starts = self.generation_starts = self.builder = None

    @property
    def designer(self) -> Assembler:  # type: ignore[override]
        return self._assembler

    def draw_starts(self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        grids[rows] = self.rooms.wall

    draw_generation_starts = draw_starts

    def measure_with(self, grid: Bytes, details: Mapping[str, Any]) -> dict[str, int]:
        if not (placed := placements_in(details, self.rooms.rooms, grid.shape)):
            return {}
        rooms, values = self.rooms, np.zeros(len(self.names) + len(_SHAPE))
        tiles, boxes, wrong = rooms.kit.tiles, [], 0
        for each in placed:
            drawn, (ys, xs) = rooms.posed(each), each.box(rooms.rooms[each.room])
            boxes.append(box := (xs.start, ys.start, xs.stop - xs.start, ys.stop - ys.start))
            if drawn is not None:
                cells = drawn.astype(np.int64).reshape(-1, 1)
                wrong += shape.changes(tiles, self.floor, rooms.wall, grid.copy(), cells, box)
            wrong += grid.size * (drawn is None)
        if not rooms.are_pieces:
            shape.measure(tiles, rooms.player, rooms.exit, grid.copy(), np.array(boxes), values)
        values[0], values[len(self.names) - 1] = len(placed), wrong
        return dict(zip(self.names.values(), map(int, values), strict=False))

    def referee(self) -> "Referee":
        """Returns the base game's rules, for an export."""
        from pcgrl.problems.assembly.making import referee_over

        return referee_over(self.base)

    def inferred(self, size: Size, targets: Mapping[str, Range]) -> list[str]:
        roles = Counter(ROLES[role] for role in sorted(self.rooms.roles))
        listed = ", ".join(f"{count} {role}" for role, count in roles.items())
        missing = self._assembler.left_out(size, {**self.base.goal(size), **targets})
        return [f"From {counted(len(self.rooms.rooms), 'room')}: {listed}.", *missing]

    def obstacles(self, size: Size, goal: Mapping[str, Range]) -> Iterator[str]:
        yield from self.rooms.obstacles(size)
        own = {name: goal[name] for name in self.base.metric_names if name in goal}
        yield from self.base.obstacles(size, own)
        yield from self.rooms.missing_needs(own)
        wanted = {ours: goal.get(name, ANY) for ours, name in self.names.items()}
        most = min(self.rooms.most_count(size), wanted["rooms"].high)
        fewest = min(2, wanted["rooms"].high)
        path = max(wanted["main_path"].low, fewest)
        if (needed := max(path + max(0, wanted["branches"].low), wanted["rooms"].low)) > most:
            yield f"it needs {needed:.0f} rooms, and the size, limits and targets allow {most:.0f}"
        if min(wanted["rooms"].high, wanted["main_path"].high) < 1:
            yield "a level has at least one room, which is on its main path"
        locks = self.rooms.locks.values()
        for name in (each for each in locks if wanted[each].low > len(locks)):
            yield f"{name} is at most {len(locks)}, which is how many kinds of lock there are"
        if reason := self._assembler.why_stuck(size, own | {self.names["rooms"]: Range(fewest)}):
            yield reason


def wall_of(problem: Problem) -> int:
    """Returns the tile that seals doorways, and that lies between the rooms."""
    return problem.rooms.wall if isinstance(problem, Assembled) else wall_tile(problem)


def _zeros(grids: Bytes, rows: Ints) -> Ints:
    return 0 * rows


def rooms_of(problem: Problem) -> list[Room]:
    """Returns the user's rooms that a game's levels are made of, if they are."""
    game = pieces_of(problem) or problem
    return game.rooms.rooms if isinstance(game, Assembled) else []


def pieces_of(problem: Problem) -> Assembled | None:
    """Returns the game that a finished level becomes a level of, once it has its set pieces."""
    return vars(problem).get("set_pieces")


def rooms_in(level: Level) -> list[tuple[Room, Placement]]:
    """Returns the user's rooms that a level has, each with its place."""
    rooms = rooms_of(level.problem)
    return [
        (rooms[each.room], each) for each in placements_in(level.details, rooms, level.grid.shape)
    ]
