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
    for y in range(planes.shape[0]):
        for x in range(planes.shape[1]):
            cell = (y + 1) * stride + x + 1
            for plane in range(planes.shape[2]):
                planes[y, x, plane] = 0
            if labels[cell]:
                planes[y, x, 0] = PLANE_ON * (labels[cell] == main)
                planes[y, x, 2] = PLANE_ON * splits[cell]
                continue
            met = 0
            for neighbour in (cell - stride, cell - 1, cell + 1, cell + stride):
                if labels[neighbour]:
                    if met and met != labels[neighbour]:
                        planes[y, x, 1] = PLANE_ON
                    met = labels[neighbour]


@kernel
def _label_regions(board: Board) -> tuple[Cells, Cells, int]:
    """Returns each cell's region (0: blocked) and whether it is a cut vertex; and the largest."""
    cells, stack = len(board.visits), board.queue
    scratch = np.zeros((5, cells), np.int32)
    labels, splits, entered, lowest, tried = (
        scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    )  # fmt: skip
    steps = (-board.stride, -1, 1, board.stride)
    main, main_size = 0, 0
    for root in range(cells):
        if board.visits[root] == BLOCKED or labels[root]:
            continue
        # Tarjan's depth-first search, with its own stack.
        labels[root], entered[root], lowest[root], stack[0] = root, 1, 1, root
        top, size, root_children = 0, 1, 0
        while top >= 0:
            cell = stack[top]
            if tried[cell] < 4:
                neighbour = cell + steps[tried[cell]]
                tried[cell] += 1
                if labels[neighbour]:
                    lowest[cell] = min(lowest[cell], entered[neighbour])
                elif board.visits[neighbour] != BLOCKED:
                    top, size = top + 1, size + 1
                    labels[neighbour], entered[neighbour], lowest[neighbour] = root, size, size
                    stack[top] = neighbour
                continue
            top -= 1
            if top == 0:
                root_children += 1
            elif top > 0:
                parent = stack[top]
                lowest[parent] = min(lowest[parent], lowest[cell])
                splits[parent] |= lowest[cell] >= entered[parent]
        splits[root] = root_children > 1
        if size > main_size:
            main, main_size = root, size
    return labels, splits, main
