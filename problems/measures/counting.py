"""Finding tiles in a level 64 cells at a time, on a Board's `flat_cells`."""

import numpy as np

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.problems.measures.bitboards import STRETCH, highest_bit, matching, ones
from pcgrl.problems.measures.floods import Board


@lean_kernel
def record(board: Board, grid: Bytes) -> int:
    """Copies a level to the board's `flat_cells`, and returns where it begins."""
    first = grid.shape[1]
    for index, tile in enumerate(grid.flat):
        board.flat_cells[np.uintp(first + index)] = tile
    return int(first)


@lean_kernel
def lowest_bits(count: int) -> int:
    """Returns a word with its lowest `count` bits set."""
    return -1 if count >= STRETCH else (1 << count) - 1


@lean_kernel
def survey(board: Board, grid: Bytes, counts: Ints, places: Ints) -> None:
    """Counts each tile, and notes its last cell, as numbered on a Board."""
    first, width = record(board, grid), grid.shape[1]
    for tile in range(len(counts)):
        found, last = 0, 0
        for start in range(0, grid.size, STRETCH):
            bits = matching(board.flat_cells, first + start, tile) & lowest_bits(grid.size - start)
            found += ones(bits)
            last = start + highest_bit(bits) if bits else last
        counts[tile] = found
        places[tile] = last + 2 * (np.uint32(last) // np.uint32(width)) + board.stride + 1


@lean_kernel
def pack_rows(board: Board, grid: Bytes, blocking: int) -> None:
    """Sets a bit of `board.rows` for each open cell. The level must fit them."""
    first, (height, width) = record(board, grid), grid.shape
    for y in range(height):
        bits, left = lowest_bits(width), blocking
        while left:
            tile = highest_bit(left)
            bits &= ~matching(board.flat_cells, first + y * width, tile)
            left ^= 1 << tile
        board.rows[y] = bits
