"""Joins all the regions of a level in one pass, through few walls."""

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Flags, Floats, Streams
from pcgrl.core.problem import Problem
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.builders.draft import Change, Shape
from pcgrl.problems.measures.floods import BLOCKED, flood, load, new_board
from pcgrl.problems.rules.walking import offset
from pcgrl.problems.starts.furnishing import wall_tile

_WORK = 10


def join(problem: Problem, shape: Shape) -> Change:
    """Opens walls that are not kept, until the level is one region if it can be."""
    parting = {name for metric in problem.metrics for name in metric.parted_by}
    blocking = sum(1 << number for number, tile in enumerate(problem.tiles) if tile.name in parting)
    return _join, blocking, wall_tile(problem), problem.floor


@kernel
def _join(
    goal: Floats, stream: Streams, grid: Bytes, kept: Flags, blocking: int, wall: int, floor: int
) -> int:
    join_regions(grid, kept, blocking, wall, floor)
    return _WORK


@kernel
def join_regions(grid: Bytes, kept: Flags, blocking: int, wall: int, floor: int) -> None:
    """Grows every region into the walls at once, and digs where two that are apart first meet."""
    board = new_board(grid.shape[0], grid.shape[1])
    load(board, grid, blocking)
    scratch, stride, tail = np.zeros((4, len(board.visits)), np.int32), board.stride, 0
    owner, came_from, joined_to, queue = scratch[0], scratch[1], scratch[2], scratch[3]
    for first in range(len(owner)):
        if board.visits[first] == 0:
            joined_to[first] = first
            for cell in board.queue[: flood(board, first)[0]]:
                owner[cell], queue[tail], tail = first, cell, tail + 1
    head = 0
    while head < tail:
        cell, head = queue[head], head + 1
        for move in range(4):
            near = cell + offset(stride, move)
            y, x = near // stride - 1, near % stride - 1
            if not owner[near]:
                is_inside = 0 <= y < grid.shape[0] and 0 <= x < grid.shape[1]
                if is_inside and grid[y, x] == wall and not kept[y, x]:
                    owner[near], came_from[near] = owner[cell], cell
                    queue[tail], tail = near, tail + 1
            elif _root(joined_to, owner[near]) != _root(joined_to, owner[cell]):
                joined_to[_root(joined_to, owner[near])] = _root(joined_to, owner[cell])
                _dig(grid, board.visits, came_from, near, floor)
                _dig(grid, board.visits, came_from, cell, floor)


@lean_kernel
def _root(joined_to: Cells, region: int) -> int:
    while joined_to[region] != region:
        joined_to[region] = joined_to[joined_to[region]]
        region = joined_to[region]
    return region


@lean_kernel
def _dig(grid: Bytes, visits: Cells, came_from: Cells, cell: int, floor: int) -> None:
    while visits[cell] == BLOCKED:
        y, x = divmod(cell, grid.shape[1] + 2)
        grid[y - 1, x - 1], visits[cell] = floor, 0
        cell = came_from[cell]
