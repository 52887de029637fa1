"""Set pieces: rooms that are laid over the route of a level that has been made as usual."""

import zlib
from collections.abc import Iterator
from random import Random

import numpy as np

from pcgrl.core import Level, Range
from pcgrl.core.arrays import Bytes, Flags, edge_cells
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.game import Assembled
from pcgrl.problems.assembly.kit import Pose, RoomSet
from pcgrl.problems.assembly.room import Placement

_PLACES, _PROOFS = 200, 8  # for one piece: that are looked at, and that are measured


def with_pieces(level: Level, game: Assembled, kept: Flags) -> Level | None:
    """Returns a good `level` with set pieces that its win goes through, or None if none fits.

    Each piece is tried once, or as often as its limit says. `kept` cells stay as they are.
    """
    rooms, chance = game.rooms, Random(zlib.crc32(level.grid.tobytes()))
    turns = [
        (chance.random() ** (1 / room.weight) + (time < room.limit.low), number)
        for number, room in enumerate(rooms.rooms)
        if room.weight
        for time in range(
            int(room.limit.high if room.limit.high < t.MOST_PLACED else max(1, room.limit.low))
        )
    ]
    placed, taken = list[Placement](), kept.copy()
    for rank, number in sorted(turns, reverse=True):
        poses = [pose for pose in rooms.poses if pose.how.room == number]
        for place, grid in _likeliest(rooms, level, poses, taken, chance):
            details = {**level.details, "rooms": [each.as_record() for each in (*placed, place)]}
            trial = Level(game, grid, {**level.targets, game.names["rooms"]: Range(1)}, details)
            if trial.goal_met and all(_is_crossed(trial, rooms, each) for each in (*placed, place)):
                level, placed, taken[place.box(rooms.rooms[number])] = trial, [*placed, place], True
                break
        else:
            if rank > 1:
                return None
    return level if placed else None


def _is_crossed(level: Level, rooms: RoomSet, place: Placement) -> bool:
    (rows, columns), win = place.box(rooms.rooms[place.room]), level.verdict.solution
    cells = win.cells if win else ()
    return any(
        columns.start < x < columns.stop - 1 and rows.start <= y < rows.stop for x, y in cells
    )


def _likeliest(
    rooms: RoomSet, level: Level, poses: list[Pose], taken: Flags, chance: Random
) -> Iterator[tuple[Placement, Bytes]]:
    """Yields places with a doorway on the route, first those where the edge fits in best."""
    grid, tiles, win = level.grid, rooms.tiles, level.verdict.solution
    is_solid, is_counted = tiles[grid, t.IS_SOLID] > 0, tiles[grid, t.IS_COUNTED] > 0
    taken, found = taken | (tiles[grid, t.IS_UNIQUE] > 0), {}
    for _ in range(_PLACES if win and poses else 0):
        assert win is not None
        pose, (x, y) = chance.choice(poses), chance.choice(win.cells)
        ys, xs = chance.choice(pose.doorways).cells(pose.grid.shape)
        place = pose.how._replace(x=x - int(xs[-1]), y=y - int(ys[-1]))
        box, edge = place.box(rooms.rooms[place.room]), edge_cells(*pose.grid.shape)
        if min(place) >= 0 and grid[box].shape == edge.shape and not taken[box].any():
            is_drawn = pose.grid != t.FREE
            differs = (is_solid[box] != (tiles[pose.grid, t.IS_SOLID] > 0)) & edge
            found[place] = (
                int((differs & is_drawn).sum() + (is_counted[box] & is_drawn).sum()),
                pose,
            )
    for place in sorted(found, key=lambda each: found[each][0])[:_PROOFS]:
        own, box, new = found[place][1].grid, place.box(rooms.rooms[place.room]), grid.copy()
        new[box] = np.where(own == t.FREE, grid[box], own)
        outside = np.pad(~is_solid, 1, constant_values=True)
        outside[1:-1, 1:-1][box] = False
        leads = outside[2:, 1:-1] | outside[:-2, 1:-1] | outside[1:-1, 2:] | outside[1:-1, :-2]
        is_doorway = edge_cells(*own.shape) & (tiles[own, t.IS_SOLID] == 0) & (own != t.FREE)
        new[box][is_doorway & ~leads[box]] = rooms.wall
        yield place, new
