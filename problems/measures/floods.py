"""Flood fills over the four neighbours of a cell.

They work on a flat copy of the level with a blocked border, so that no step needs a bounds
check. Cell (x, y) is at `(y + 1) * stride + x + 1`, where `stride` is the width plus two.
"""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import PLANE_ON, Bytes, Cells, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.measures.bitboards import STRETCH

EMPTY, SOLID = 0, 1
BLOCKED = -1
MOST_STRAY = 12  # the most cells of one region that count as stray
REGION_PLANES = ("main_region", "joins_regions", "splits_region")

_NEVER = 2**30  # later than any cell is entered


class Board(NamedTuple):
    """Scratch space for one size of level."""

    visits: Cells  # BLOCKED, or how many floods have passed the cell
    queue: Cells  # the cells of the last flood, in the order reached
    distance: Cells  # moves from where the last flood over the cell began
    stride: int
    rows: Ints  # of a bitboard
    flat_cells: Bytes  # for a level's tiles in reading order, between two rows of SOLID


@kernel
def new_board(height: int, width: int) -> Board:
    """Returns scratch space for levels of this size."""
    cells = (height + 2) * (width + 2)
    scratch, flat_cells = np.empty((3, cells), np.int32), np.empty(cells + STRETCH, np.uint8)
    for cell in range(cells):
        scratch[0, cell], flat_cells[cell] = BLOCKED, SOLID
    return Board(scratch[0], scratch[1], scratch[2], width + 2, np.zeros(64, np.int64), flat_cells)


@lean_kernel
def load(board: Board, grid: Bytes, blocking: int) -> None:
    """Copies a level in. `blocking` has one bit set for each tile number that blocks."""
    for y in range(grid.shape[0]):
        first = (y + 1) * board.stride + 1
        for x in range(grid.shape[1]):
            board.visits[np.uintp(first + x)] = -((blocking >> grid[y, x]) & 1)


@lean_kernel
def flood(board: Board, start: int) -> tuple[int, int]:
    """Fills the region of `start`. Returns its size, and the first of its farthest cells."""
    visits, queue, distance, stride, _, _ = board
    unseen = visits[start]
    visits[start] += 1
    queue[0] = start
    head, tail, layer_start, layer_end, depth = 0, 1, 0, 1, 0
    while head < tail:
        if head == layer_end:
            layer_start, layer_end, depth = head, tail, depth + 1
        cell = queue[np.uintp(head)]
        head += 1
        distance[np.uintp(cell)] = depth
        # Branch-free, as a random level defeats prediction. Unsigned indices skip Numba's
        # test for negative ones.
        for neighbour in (cell - stride, cell - 1, cell + 1, cell + stride):
            fresh = visits[np.uintp(neighbour)] == unseen
            visits[np.uintp(neighbour)] += fresh
            queue[np.uintp(tail)] = neighbour
            tail += fresh
    farthest = queue[layer_start]
    for index in range(layer_start + 1, tail):
        farthest = min(farthest, queue[index])
    return tail, int(farthest)


@lean_kernel
def count_regions(board: Board) -> int:
    """Returns the number of regions on a freshly loaded board."""
    regions = 0
    for cell in range(len(board.visits)):
        if board.visits[cell] == 0:
            flood(board, cell)
            regions += 1
    return regions


@lean_kernel
def longest_path(board: Board, grid: Bytes, blocking: int) -> tuple[int, int, int, int, int]:
    """Returns the regions, the stray cells, and the longest path's length, entrance and exit.

    Stray cells are those outside the largest region, up to MOST_STRAY in each.
    """
    load(board, grid, blocking)
    regions, stray, largest, longest, entrance, way_out = 0, 0, 0, 0, 0, 0
    for cell in range(len(board.visits)):
        if board.visits[cell] == 0:
            regions += 1
            size, one_end = flood(board, cell)
            stray, largest = stray + min(size, MOST_STRAY), max(largest, size)
            if size - 1 > longest:
                other_end = flood(board, one_end)[1]
                if board.distance[other_end] > longest:
                    longest, entrance, way_out = board.distance[other_end], one_end, other_end
    return regions, stray - min(largest, MOST_STRAY), longest, entrance, way_out


@kernel
def draw_region_planes(board: Board, planes: Bytes) -> None:
    """Clears `planes[y, x]`, and fills the first three with the loaded board's REGION_PLANES."""
    labels, splits, main = _label_regions(board)
    stride = board.stride
    for k in range(planes.size):
        planes.flat[k] = 0
    for y in range(planes.shape[0]):
        for x in range(planes.shape[1]):
            cell, least, most = (y + 1) * stride + x + 1, len(labels), 0
            for neighbour in (cell - stride, cell - 1, cell + 1, cell + stride):
                label = labels[np.uintp(neighbour)]
                least, most = min(least, label if label else least), max(most, label)
            own = labels[np.uintp(cell)]
            planes[y, x, 0] = PLANE_ON * ((own == main) & (own > 0))
            planes[y, x, 1] = PLANE_ON * ((own == 0) & (least < most))
            planes[y, x, 2] = PLANE_ON * splits[np.uintp(cell)]


@kernel
def _label_regions(board: Board) -> tuple[Cells, Cells, int]:
    """Returns each cell's region (0: blocked) and whether it is a cut vertex; and the largest."""
    cells, stack = len(board.visits), board.queue
    scratch = np.zeros((4, cells), np.int32)
    labels, splits, entered, lowest = scratch[0], scratch[1], scratch[2], scratch[3]
    stride, main, main_size = board.stride, 0, 0
    for cell in range(cells):
        entered[cell] = _NEVER * (board.visits[cell] == BLOCKED)
    for root in range(cells):
        if entered[root]:
            continue
        # Tarjan's depth-first search, with its own stack. Each turn enters a cell or leaves one.
        labels[root], entered[root], lowest[root], stack[0] = root, 1, 1, root
        top, size, root_children = 0, 1, 0
        while top >= 0:
            cell = stack[np.uintp(top)]
            fresh, low = 0, lowest[np.uintp(cell)]
            for neighbour in (cell - stride, cell - 1, cell + 1, cell + stride):
                order = entered[np.uintp(neighbour)]
                fresh, low = fresh if order else neighbour, min(low, order if order else low)
            lowest[np.uintp(cell)] = low
            if fresh:
                top, size = top + 1, size + 1
                new, stack[np.uintp(top)] = np.uintp(fresh), fresh
                labels[new], entered[new], lowest[new] = root, size, size
            elif (top := top - 1) >= 0:
                parent = np.uintp(stack[np.uintp(top)])
                lowest[parent] = min(lowest[parent], low)
                splits[parent] |= low >= entered[parent]
                root_children += top == 0
        splits[root] = root_children > 1
        if size > main_size:
            main, main_size = root, size
    return labels, splits, main
