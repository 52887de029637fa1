"""Joins a zelda level's rooms, and puts its pieces at the distances that are asked for."""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.core.problem import Problem
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import uniform
from pcgrl.problems.builders.draft import Change, Shape, rows_of, wanted
from pcgrl.problems.builders.joining import join_regions
from pcgrl.problems.builders.placing import NO_END, Span, lift_pieces, place, some, strew
from pcgrl.problems.measures.floods import EMPTY, SOLID, load, new_board
from pcgrl.problems.rules.walking import FAR, walk_from

_WORK = 150
_METRICS = "path_length", "to_key", "to_door", "nearest_enemy", "enemies"


def furnish(
    problem: Problem, shape: Shape, player: int, key: int, door: int, enemies: Span
) -> Change:
    """Places the player, key, door and enemies afresh, but for those that are kept."""
    return _furnish, (player, key, door, player), enemies, rows_of(problem, *_METRICS)


@kernel
def _furnish(
    goal: Floats,
    stream: Streams,
    grid: Bytes,
    kept: Flags,
    pieces: tuple[int, ...],
    enemies: Span,
    rows: Ints,
) -> int:
    """Places each piece by its distance from the last. The player comes again, for the enemies."""
    (height, width), blocking = grid.shape, 1 << SOLID | 1 << pieces[2]
    board, misses = new_board(height, width), np.zeros(grid.size)
    walks = np.zeros(len(board.visits), np.int32)
    lift_pieces(grid, kept)
    length = some(stream, wanted(goal, rows[0]), 0)
    for turn in range(4):
        if turn % 3 == 0:  # the door may stand in a passage
            join_regions(grid, kept, blocking, SOLID, EMPTY)
        y, x = divmod(place(grid, kept, stream, pieces[turn], misses), width)
        if y < 0:
            return _WORK
        at, (low, high) = (y + 1) * board.stride + x + 1, wanted(goal, rows[min(turn + 1, 3)])
        aim = length - walks[at] if turn else length * (0.3 + 0.4 * uniform(stream, 0))
        load(board, grid, blocking)
        if turn != 2:
            walk_from(board, at, walks)
        for cell in range(grid.size):
            walk = walks[(cell // width + 1) * board.stride + cell % width + 1]
            will_do = walk >= low if turn == 3 else walk < FAR
            misses[cell] = abs(walk - min(max(aim, low), high)) if will_do else NO_END
    strew(grid, kept, stream, enemies, some(stream, wanted(goal, rows[4]), 0), misses)
    return _WORK
