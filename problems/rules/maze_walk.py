"""The play of a maze: a walk from one end of its longest path to the other.

`blocking` has a bit for each tile that is a wall.
"""

import numpy as np

from pcgrl.core.arrays import Bytes
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.measures.floods import flood, load, longest_path, new_board
from pcgrl.problems.rules.walking import offset


@kernel
def ends(grid: Bytes, blocking: int) -> tuple[int, int, int, int]:
    """Returns the x and y of the entrance and of the exit, which are below 0 if there are none."""
    board = new_board(grid.shape[0], grid.shape[1])
    _, _, _, entrance, way_out = longest_path(board, grid, blocking)
    (y, x), (exit_y, exit_x) = divmod(entrance, board.stride), divmod(way_out, board.stride)
    return x - 1, y - 1, exit_x - 1, exit_y - 1


@kernel
def step(grid: Bytes, blocking: int, x: int, y: int, move: int) -> tuple[int, int]:
    """Returns the player's x and y after a move."""
    to_x, to_y = x + offset(0, move), y + offset(0, move ^ 2)
    is_inside = 0 <= to_x < grid.shape[1] and 0 <= to_y < grid.shape[0]
    return (to_x, to_y) if is_inside and not blocking >> grid[to_y, to_x] & 1 else (x, y)


@kernel
def way(grid: Bytes, blocking: int, x: int, y: int, exit_x: int, exit_y: int) -> Bytes:
    """Returns the moves of a shortest walk to the exit, which must be in reach."""
    board = new_board(grid.shape[0], grid.shape[1])
    load(board, grid, blocking)
    flood(board, (exit_y + 1) * board.stride + exit_x + 1)
    cell = (y + 1) * board.stride + x + 1
    moves = np.zeros(board.distance[cell], np.uint8)
    for index in range(len(moves)):
        for move in (2, 0, 1, 3):  # the first neighbour in reading order
            near = cell + offset(board.stride, move)
            if board.visits[near] > 0 and board.distance[near] == len(moves) - index - 1:
                cell, moves[index] = near, move
                break
    return moves
