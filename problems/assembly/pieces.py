"""Set pieces: rooms that are laid over the route of a level that has been made as usual."""

import numpy as np

from pcgrl.core import Level, Range
from pcgrl.core.arrays import Bytes, Flags
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.game import Assembled
from pcgrl.problems.assembly.kit import RoomSet
from pcgrl.problems.assembly.laying import Pieces, lay


def pieces_for(rooms: RoomSet, kept: Flags) -> Pieces:
    """Each piece is tried once, or as often as its limit says. `kept` cells stay as they are."""
    tries = [
        (number, room.weight, time < room.limit.low)
        for number, room in enumerate(rooms.rooms)
        if room.weight
        for time in range(
            int(room.limit.high if room.limit.high < t.MOST_PLACED else max(1, room.limit.low))
        )
    ]
    return Pieces(rooms.kit, np.array(tries, float).reshape(-1, 3), kept.copy(), rooms.wall)


def with_pieces(level: Level, game: Assembled, kept: Flags) -> Level | None:
    """Returns a good `level` with set pieces that its win goes through, or None if none fits."""

    def judge(grid: Bytes, route: Flags) -> bool:
        trial = Level(level.problem, grid, level.targets)
        if trial.goal_met:
            _mark_route(trial, route)
        return trial.goal_met

    pieces, grid = pieces_for(game.rooms, kept), level.grid.copy()
    route, placed = np.zeros(grid.size, bool), np.zeros((len(pieces.tries), 3), np.int64)
    _mark_route(level, route)
    if not (count := lay(grid, route, judge, pieces, placed)):
        return None
    places = (game.rooms.poses[n].how._replace(x=x, y=y) for n, x, y in placed[:count].tolist())
    details = {**level.details, "rooms": [each.as_record() for each in places]}
    return Level(game, grid, {**level.targets, game.names["rooms"]: Range(1)}, details)


def _mark_route(level: Level, route: Flags) -> None:
    win = level.verdict.solution
    for x, y in win.cells if win else ():
        route[y * level.size.width + x] = True
