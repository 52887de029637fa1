"""Finding tiles in a level 64 cells at a time, on a Board's `flat_cells`."""

import numpy as np

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.problems.measures.bitboards import STRETCH, highest_bit, matching, ones
from pcgrl.problems.measures.floods import Board

_POINT = 40  # binary places, which make a quotient exact for any level's cells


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
    first = record(board, grid)
    per_width = (1 << _POINT) // grid.shape[1] + 1  # dividing each place would take longer
    for tile in range(len(counts)):
        found, last = 0, 0
        for start in range(0, grid.size, STRETCH):
            bits = matching(board.flat_cells, first + start, tile) & lowest_bits(grid.size - start)
            found += ones(bits)
            last = start + highest_bit(bits) if bits else last
        counts[tile] = found
        places[tile] = last + 2 * (last * per_width >> _POINT) + board.stride + 1


@lean_kernel
def open_cells(board: Board, start: int, count: int, blocking: int) -> int:
    """Returns a bit for each open cell among `count`, up to 64, of a level that was recorded."""
    bits = lowest_bits(count)
    while blocking:
        tile = highest_bit(blocking)
        bits &= ~matching(board.flat_cells, start, tile)
        blocking ^= 1 << tile
    return bits


@lean_kernel
def pack_rows(board: Board, grid: Bytes, blocking: int) -> None:
    """Sets a bit of `board.rows` for each open cell. The level must fit them."""
    first, (height, width) = record(board, grid), grid.shape
    for y in range(height):
        board.rows[y] = open_cells(board, first + y * width, width, blocking)
