"""Lays set pieces over an exported level, as `with_pieces` does."""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.kit import RoomSet
from pcgrl.problems.assembly.laying import Pieces, box_of, cells_of, lay
from pcgrl.problems.assembly.making import mark_route
from pcgrl.problems.assembly.pieces import pieces_for
from pcgrl.problems.assembly.shape import changes

_lay = kernel(lay)


def laying_pieces(
    rooms: RoomSet, referee: p.Referee, kept: Flags, mend: Bound | None
) -> tuple[Bound, Ints]:
    """Returns a `mend` that lays the pieces and then runs the one given, and its `Maker.rooms`."""
    problem, pieces = rooms.problem, pieces_for(rooms, kept)
    goal, places = (
        np.zeros((len(problem.metrics), 3)),
        np.zeros((len(pieces.tries) + 1, 4), np.int64),
    )
    play = referee.solve, referee.begin, referee.move, referee.words, len(problem.moves)
    judge = Bound(_judge, (p.GRID, np.zeros(1, bool)), goal, referee.measure, play)
    given = judge, goal, mend or 0, pieces, problem.floor, places
    return Bound(_mend, (p.GRID, p.GOAL), *given), places


@kernel
def _judge(
    grid: Bytes, route: Flags, goal: Floats, measure: int, play: tuple[int, int, int, int, int]
) -> int:
    """A level with no win gets no route, and so no piece is crossed."""
    values = np.zeros(len(goal))
    call(measure, grid, values, 0)
    for row in range(len(goal)):
        if goal[row, p.HOW] and not goal[row, p.LOW] <= values[row] <= goal[row, p.HIGH]:
            return 0
    mark_route(*play, grid, route)
    return 1


@kernel
def _mend(
    grid: Bytes,
    goal: Floats,
    judge: int,
    judges_goal: Floats,
    mend: int,
    pieces: Pieces,
    floor: int,
    places: Ints,
) -> int:
    for index in range(goal.size):
        judges_goal.flat[index] = goal.flat[index]
    route, placed = np.zeros(grid.size, np.bool_), np.zeros((len(places), 3), np.int64)
    count = _lay(grid, route, judge, pieces, placed) if call(judge, grid, route) else 0
    if not count or (mend and not call(mend, grid, goal)):
        return 0
    for index in range(count):
        box, cells = box_of(placed[index], pieces), cells_of(placed[index], pieces)
        if changes(pieces.kit.tiles, floor, pieces.wall, grid, cells, box):
            return 0
        pose, row = pieces.kit.poses[placed[index, t.POSE]], places[index]
        row[0], row[1], row[2], row[3] = pose[t.ROOM], box[0], box[1], pose[t.TURNED]
    places[count, 0] = -1
    return 1
