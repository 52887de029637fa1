"""Lays set pieces over the route of a level, for `generate` and for an export."""

import math
from typing import Any, NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.kernels.addresses import call
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below, seed_streams, uniform
from pcgrl.problems.assembly import tables as t

_PLACES, _PROOFS = 200, 8  # for one piece: that are looked at, and that are measured
_ROOM, _WEIGHT, _IS_REQUIRED = range(3)
_MISFIT = 3  # after the POSE, X and Y of a place


class Pieces(NamedTuple):
    """What may be laid, and where."""

    kit: t.Kit
    tries: Floats  # [i] = (room, its weight, whether a level must have it)
    kept: Flags  # the cells that stay as they are
    wall: int


def lay(grid: Bytes, route: Flags, judge: Any, pieces: Pieces, placed: Ints) -> int:
    """Lays pieces that the win goes through over a good level, and returns how many; 0 is failure.

    `route` marks the cells of its win. `judge(grid, route)` returns whether a level is good, and
    marks those of that one. `placed` gets the POSE, X and Y of each piece. Python runs this
    function as it is, since its judge is a `Level`, and an export compiles it.
    """
    stream, count = _stream_of(grid), 0
    for index in _in_order(pieces.tries, stream):
        room, before = int(pieces.tries[index, _ROOM]), count
        for place in _likeliest(grid, route, room, pieces, placed[:count], stream):
            for column in (t.POSE, t.X, t.Y):
                placed[count, column] = place[column]
            trial, way = grid.copy(), np.zeros(grid.size, np.bool_)
            _paint(trial, place, pieces)
            if call(judge, trial, way) and _are_crossed(way, pieces, placed[: count + 1]):
                _paint(grid, place, pieces)
                route, count = way, count + 1
                break
        if count == before and pieces.tries[index, _IS_REQUIRED]:
            return 0
    return count


@kernel
def _stream_of(grid: Bytes) -> Streams:
    stream, seed = np.zeros(1, np.uint64), 0
    for tile in grid.flat:
        seed = (seed * 257 + int(tile)) % (2**53 - 111)
    seed_streams(stream, np.uint64(seed), 0)
    return stream


@kernel
def _in_order(tries: Floats, stream: Streams) -> Ints:
    """Shuffles the tries by their weights, with the required ones first."""
    ranks, order = np.zeros(len(tries)), np.zeros(len(tries), np.int64)
    for index in range(len(tries)):
        drawn, at = math.pow(uniform(stream, 0), 1 / tries[index, _WEIGHT]), index
        ranks[index] = drawn + 2 * tries[index, _IS_REQUIRED]
        while at and ranks[order[at - 1]] < ranks[index]:
            order[at], at = order[at - 1], at - 1
        order[at] = index
    return order


@kernel
def box_of(place: Ints, pieces: Pieces) -> tuple[int, int, int, int]:
    """Returns the left, top, width and height of a piece at its place."""
    pose = pieces.kit.poses[place[t.POSE]]
    return place[t.X], place[t.Y], pose[t.WIDE], pose[t.HIGH]


@kernel
def cells_of(place: Ints, pieces: Pieces) -> Ints:
    """Returns `Kit.cells`, from the first of a piece on."""
    return pieces.kit.cells[pieces.kit.poses[place[t.POSE], t.AT] :]


@kernel
def _are_crossed(route: Flags, pieces: Pieces, placed: Ints) -> bool:
    for place in placed:
        (left, top, wide, high), is_crossed = box_of(place, pieces), False
        for y in range(top, top + high):
            for x in range(left + 1, left + wide - 1):
                is_crossed |= route[y * pieces.kept.shape[1] + x]
        if not is_crossed:
            return False
    return True


@kernel
def _likeliest(
    grid: Bytes, route: Flags, room: int, pieces: Pieces, placed: Ints, stream: Streams
) -> Ints:
    """Returns places with a doorway on the route, first those where the edge fits in best."""
    kit, cells, length, first, poses = pieces.kit, np.zeros(grid.size, np.int64), 0, 0, 0
    for cell in range(grid.size):
        cells[length] = cell
        length += route[cell]
    for number in range(len(kit.poses)):
        first += kit.poses[number, t.ROOM] < room
        poses += kit.poses[number, t.ROOM] == room
    best, place, count = np.zeros((_PROOFS + 1, 4), np.int64), np.zeros(4, np.int64), 0
    for _ in range(_PLACES if length and poses else 0):
        place[t.POSE] = first + below(stream, 0, poses)
        pose, cell = kit.poses[place[t.POSE]], cells[below(stream, 0, length)]
        way = kit.doorways[pose[t.FIRST_DOORWAY] + below(stream, 0, pose[t.DOORWAYS])]
        side, lane = way[t.SIDE], way[t.END] - 1
        x = (pose[t.WIDE] - 1) * (side == t.EAST) if side % 2 else lane
        y = lane if side % 2 else (pose[t.HIGH] - 1) * (side == t.SOUTH)
        place[t.X], place[t.Y] = cell % grid.shape[1] - x, cell // grid.shape[1] - y
        place[_MISFIT] = _misfit(grid, place, pieces, placed)
        if place[_MISFIT] != t.NONE:
            count = min(_PROOFS, count + _insert(place, best[: count + 1]))
    return best[:count]


@kernel
def _insert(place: Ints, best: Ints) -> bool:
    """Sorts a place in among `best`, whose last row is spare, and returns whether it is new."""
    at = len(best) - 1
    for other in best[:at]:
        if other[t.POSE] == place[t.POSE] and other[t.X] == place[t.X] and other[t.Y] == place[t.Y]:
            return False
    while at and best[at - 1, _MISFIT] > place[_MISFIT]:
        for column in range(len(place)):
            best[at, column] = best[at - 1, column]
        at -= 1
    for column in range(len(place)):
        best[at, column] = place[column]
    return True


@kernel
def _misfit(grid: Bytes, place: Ints, pieces: Pieces, placed: Ints) -> int:
    """Counts the edge cells that differ and the counted tiles that are lost; or NONE if barred."""
    (left, top, wide, high), cells = box_of(place, pieces), cells_of(place, pieces)
    if min(left, top) < 0 or left + wide > grid.shape[1] or top + high > grid.shape[0]:
        return t.NONE
    for other in placed:
        x, y, across, down = box_of(other, pieces)
        if -wide < left - x < across and -high < top - y < down:
            return t.NONE
    tiles, total = pieces.kit.tiles, 0
    for y in range(high):
        for x in range(wide):
            drawn, now = cells[y * wide + x, t.TILE], grid[top + y, left + x]
            if pieces.kept[top + y, left + x] or tiles[now, t.IS_UNIQUE]:
                return t.NONE
            if drawn != t.FREE:
                is_edge = min(x, y) == 0 or x == wide - 1 or y == high - 1
                total += is_edge and tiles[drawn, t.IS_SOLID] != tiles[now, t.IS_SOLID]
                total += tiles[now, t.IS_COUNTED] > 0
    return total


@kernel
def _paint(grid: Bytes, place: Ints, pieces: Pieces) -> None:
    """Draws a piece, and seals each cell of its edge that leads nowhere."""
    (left, top, wide, high), cells = box_of(place, pieces), cells_of(place, pieces)
    tiles, (height, width) = pieces.kit.tiles, grid.shape
    for y in range(high):
        for x in range(wide):
            drawn, is_edge, leads = cells[y * wide + x, t.TILE], False, False
            if drawn == t.FREE:
                continue
            for dx, dy in ((0, -1), (1, 0), (0, 1), (-1, 0)):
                if not (0 <= x + dx < wide and 0 <= y + dy < high):
                    is_edge, row, column = True, top + y + dy, left + x + dx
                    is_inside = 0 <= row < height and 0 <= column < width
                    leads |= not (is_inside and tiles[grid[row, column], t.IS_SOLID] > 0)
            is_sealed = is_edge and not leads and not tiles[drawn, t.IS_SOLID]
            grid[top + y, left + x] = pieces.wall if is_sealed else drawn
