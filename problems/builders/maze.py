"""Carves a maze whose path has about the length that is asked for."""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.core.problem import Builder, Problem
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below, uniform
from pcgrl.problems.builders.draft import Change, Redrawn, Shape, rows_of, wanted
from pcgrl.problems.builders.joining import join, join_regions
from pcgrl.problems.builders.placing import NO_END, copy
from pcgrl.problems.measures.floods import EMPTY, SOLID, Board, flood, load, longest_path, new_board
from pcgrl.problems.rules.walking import offset

_MOST_MAZES = 12
_WORK_FOR_EACH = 20


def carve(problem: Problem, shape: Shape) -> Change:
    """Replaces the level with a maze, but for its kept cells."""
    return _carve_to_length, rows_of(problem, problem.win_metric)


MAZES = Builder((Redrawn(join), Redrawn(carve)))


@kernel
def _carve_to_length(goal: Floats, stream: Streams, best: Bytes, kept: Flags, rows: Ints) -> int:
    """Carves mazes that wind more or less, until one has a path in range; leaves the nearest."""
    (height, width), (low, high) = best.shape, wanted(goal, rows[0])
    grid, board, least_miss = np.empty_like(best), new_board(height, width), 2 * NO_END
    winding, change, count = 2 * uniform(stream, 0) - 1, 1.0, 0
    while least_miss and count < _MOST_MAZES:
        _carve(grid, board, stream, winding, high if high < height + width else grid.size)
        has_kept = False
        for y in range(height):
            for x in range(width):
                if kept[y, x]:
                    grid[y, x], has_kept = best[y, x], True
        if has_kept:
            join_regions(grid, kept, 1 << SOLID, SOLID, EMPTY)
        length = longest_path(board, grid, 1 << SOLID)[2]
        if max(low - length, length - high) < least_miss:
            least_miss = max(low - length, length - high, 0)
            copy(grid, best)
        winding = min(1.0, max(-1.0, winding + (change if length < low else -change)))
        change, count = max(0.1, 0.6 * change), count + 1
    return _WORK_FOR_EACH * count


@kernel
def _carve(grid: Bytes, board: Board, stream: Streams, winding: float, longest: int) -> None:
    """Grows a tree of passages on every second row and column.

    With `winding` at 1 it always grows from its newest end, and at 0 from any. Below 0, more and
    more loops are opened. Cells over half of `longest` from the root are filled in again.
    """
    height, width = grid.shape
    left, top = below(stream, 0, min(2, width)), below(stream, 0, min(2, height))
    for y in range(height):
        for x in range(width):
            is_between = (x + left + y + top) % 2 == 1
            grid[y, x] = not (is_between and uniform(stream, 0) < -winding / 2)
    root_x = left + 2 * below(stream, 0, (width - left + 1) // 2)
    root_y = top + 2 * below(stream, 0, (height - top + 1) // 2)
    ends, count = np.empty(grid.size, np.int64), 1
    ends[0], grid[root_y, root_x] = root_y * width + root_x, EMPTY
    while count:
        index = count - 1 if uniform(stream, 0) < winding else below(stream, 0, count)
        y, x = divmod(ends[index], width)
        chosen, choices = -1, 0
        for move in range(4):
            to_x, to_y = x + 2 * offset(0, move), y + 2 * offset(0, move ^ 2)
            if 0 <= to_x < width and 0 <= to_y < height and grid[to_y, to_x] == SOLID:
                choices += 1
                chosen = to_y * width + to_x if below(stream, 0, choices) == 0 else chosen
        if choices:
            to_y, to_x = divmod(chosen, width)
            grid[to_y, to_x] = grid[(y + to_y) // 2, (x + to_x) // 2] = EMPTY
            ends[count], count = chosen, count + 1
        else:
            ends[index], count = ends[count - 1], count - 1
    load(board, grid, 1 << SOLID)
    for cell in board.queue[: flood(board, (root_y + 1) * board.stride + root_x + 1)[0]]:
        if longest < grid.size and 2 * board.distance[cell] > longest + 1:
            grid[cell // board.stride - 1, cell % board.stride - 1] = SOLID
