"""What top-down games share: four moves, distances, and the planes that show them."""

import numpy as np

from pcgrl.core.arrays import PLANE_ON, Bytes, Cells
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.measures.floods import Board, flood

LETTERS = "lrud"
MOVES = dict(zip(LETTERS, ("left", "right", "up", "down"), strict=True))
STEPS = dict(zip(LETTERS, ((-1, 0), (1, 0), (0, -1), (0, 1)), strict=True))
FAR = 2**24  # the distance to a cell that cannot be reached


def spelt(moves: Bytes) -> str:
    """Returns the letters of moves that are given by their numbers."""
    return "".join(LETTERS[move] for move in moves)


@lean_kernel
def offset(stride: int, move: int) -> int:
    """Returns the step from a cell of a Board to its neighbour, for a move's place in LETTERS."""
    return (2 * (move & 1) - 1) * (stride if move & 2 else 1)


@lean_kernel
def nearest(grid: Bytes, distances: Cells, chosen: int) -> int:
    """Returns the least distance above 0 of a tile whose bit is set in `chosen`, or 0."""
    least = FAR
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            moves = distances[np.uintp((y + 1) * (grid.shape[1] + 2) + x + 1)]
            least = min(least, moves if (chosen >> grid[y, x]) & (moves > 0) else FAR)
    return least if least < FAR else 0


@lean_kernel
def walk_to_nearest(board: Board, grid: Bytes, start: int, chosen: int) -> int:
    """Returns what `nearest` would for a walk from `start`, and goes no farther than that.

    The Board must be freshly loaded, and must be loaded again before another walk.
    """
    visits, queue, stride = board.visits, board.queue, board.stride
    visits[start], queue[0], head, tail = 1, start, 0, 1
    while head < tail:
        cell, head = np.uint32(queue[np.uintp(head)]), head + 1
        y, x = divmod(cell, np.uint32(stride))
        if head > 1 and (chosen >> grid[y - 1, x - 1]) & 1:
            return int(visits[cell] - 1)
        for move in range(4):
            neighbour = np.uintp(cell + offset(stride, move))
            fresh = visits[neighbour] == 0
            visits[neighbour] += fresh * (visits[cell] + 1)
            queue[np.uintp(tail)] = neighbour
            tail += fresh
    return 0


@kernel
def walk_from(board: Board, start: int, distances: Cells) -> None:
    """Fills `distances` with the moves from the cell `start` of a loaded Board, or FAR."""
    for cell in range(len(distances)):
        distances[cell] = FAR
    for index in range(flood(board, start)[0]):
        reached = np.uintp(board.queue[index])
        distances[reached] = board.distance[reached]


@kernel
def draw_distances(distances: Cells, planes: Bytes, plane: int) -> None:
    """Draws a plane that is dark where there is no way, and brighter with distance."""
    height, width = planes.shape[:2]
    for y in range(height):
        for x in range(width):
            moves = distances[(y + 1) * (width + 2) + x + 1]
            if moves < FAR:
                planes[y, x, plane] = min(PLANE_ON, 8 + 40 * moves // (width + height))


@kernel
def draw_ways(from_start: Cells, from_end: Cells, length: int, planes: Bytes, plane: int) -> None:
    """Draws the cells of all shortest ways, each dimmer the more of them lie side by side."""
    if length >= FAR:
        return
    abreast, stride = np.zeros(length + 1, np.int32), planes.shape[1] + 2
    for cell in range(len(from_start)):
        if from_start[cell] + from_end[cell] == length:
            abreast[from_start[cell]] += 1
    for cell in range(len(from_start)):
        if from_start[cell] + from_end[cell] == length:
            y, x = divmod(cell, stride)
            planes[y - 1, x - 1, plane] = PLANE_ON // abreast[from_start[cell]]
