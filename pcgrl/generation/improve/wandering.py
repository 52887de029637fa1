"""The steps of `Walk`: each row is edited and solved, and keeps the edit or takes it back."""

import math
from typing import Any, NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.generation.improve.turns import shortfall, write_turns
from pcgrl.kernels.addresses import call
from pcgrl.kernels.compiler import kernel, large_lean_kernel, lean_kernel
from pcgrl.kernels.streams import below, uniform

_TEMPERATURE = 0.9
_GAIN_PER_TURN = 0.17  # or else it settles on short solutions, of which there are few
_NEARLY = 5  # a solution that is too like the others by so many turns is worth keeping
_PAINTS, _MOVES, _ADDS, _AGAIN = 0.35, 0.88, 0.96, 1 / 3
_MOST_EDITS = 8


class Rows(NamedTuple):
    """Levels, and a try at each."""

    tried: Bytes  # [row, cell]: the engine's grids
    moves: Bytes  # [row, move]: the try's solution, and then its turns
    counts: Ints  # of those; 0 if it has not been solved
    shortfalls: Ints  # of a try that is nearly apart, with new turns; or else -1
    cells: Bytes
    turns: Bytes
    lengths: Ints
    costs: Floats
    streams: Streams


@kernel
def edit(rows: Rows, is_free: Flags, terrain: Bytes, pieces: Bytes, width: int) -> None:
    """Makes each row's try: it paints terrain, moves a tile, or adds or removes some `pieces`."""
    streams, free = rows.streams, np.flatnonzero(is_free)
    for row in range(len(rows.cells)):
        cells = rows.tried[row]
        for cell in range(len(cells)):
            cells[cell] = rows.cells[row, cell]
        is_new = rows.costs[row] == math.inf  # and must first be solved as it is
        for _ in range(0 if is_new or not len(free) else _MOST_EDITS):
            kind = uniform(streams, row)
            if kind < _PAINTS:
                cell = _cell_with(cells, free, terrain, True, streams, row)
                was = cells[cell]
                for _ in range(8 * _is_in(was, terrain)):
                    if cells[cell] == was:
                        cells[cell] = terrain[below(streams, row, len(terrain))]
            elif kind < _MOVES:
                cell = _cell_with(cells, free, terrain, uniform(streams, row) < 0.2, streams, row)
                other = cell + (-1, 1, -width, width)[below(streams, row, 4)]
                if not (0 <= other < len(cells) and is_free[other]) or below(streams, row, 2):
                    other = free[below(streams, row, len(free))]
                cells[cell], cells[other] = cells[other], cells[cell]
            else:  # several at once, as some come in pairs
                for index in range(len(pieces)):
                    sought = terrain if kind < _ADDS else pieces[index : index + 1]
                    cell = _cell_with(cells, free, sought, True, streams, row)
                    if _is_in(cells[cell], sought) and uniform(streams, row) < 0.8:
                        ground = terrain[below(streams, row, len(terrain))]
                        cells[cell] = pieces[index] if kind < _ADDS else ground
            changes = 0
            for cell in range(len(cells)):
                changes += cells[cell] != rows.cells[row, cell]
            if changes and uniform(streams, row) > _AGAIN:
                break


@large_lean_kernel
def _cell_with(
    cells: Bytes, free: Ints, tiles: Bytes, has: bool, streams: Streams, row: int
) -> int:
    """Draws a free cell, most likely one that `has` one of `tiles`, or has none."""
    cell = 0
    for _ in range(2 * len(free)):
        cell = free[below(streams, row, len(free))]
        if _is_in(cells[cell], tiles) == has:
            break
    return cell


@lean_kernel
def _is_in(tile: int, tiles: Bytes) -> bool:
    found = False
    for each in tiles:
        found |= each == tile
    return found


@kernel
def solve(rows: Rows, grids: Bytes, values: Ints, address: int, given: Any, mark: int) -> None:
    """Measures and solves the tries by a `CappedProblem`'s kernel, `given` its planes and cap.

    `mark` is the address of its `mark_capitals`, or 0.
    """
    one = np.zeros(1, np.int64)
    for row in range(len(grids)):
        one[0] = row
        count = call(address, grids, one, values, given[0], given[1], rows.moves[row])
        rows.counts[row] = count * (0 < count <= rows.moves.shape[1])
        if mark and rows.counts[row]:
            call(mark, grids[row], rows.moves[row, :count])


@kernel
def settle(rows: Rows, is_good: Flags, images: Bytes, table: tuple[Bytes, Ints, float]) -> None:
    """Keeps a good try by the Metropolis rule, on how like the solutions of `table` its own is."""
    each = np.empty(len(table[1]), np.int64)
    for row in range(len(is_good)):
        rows.shortfalls[row], is_kept = -1, is_good[row]
        if is_kept and rows.counts[row]:
            count = rows.counts[row] = write_turns(rows.moves[row, : rows.counts[row]], images)
            turns, is_new = rows.moves[row, :count], count != rows.lengths[row]
            for index in range(count):
                is_new |= turns[index] != rows.turns[row, index]
            if is_new:
                bar = rows.costs[row] + _GAIN_PER_TURN * count
                bar -= _TEMPERATURE * math.log(1 - uniform(rows.streams, row))
                found = shortfall(turns, table, max(bar, float(_NEARLY)), each)
                rows.shortfalls[row], is_kept = found if found <= _NEARLY else -1, found <= bar
                if is_kept:
                    rows.costs[row], rows.lengths[row] = found - _GAIN_PER_TURN * count, count
                    for index in range(count):
                        rows.turns[row, index] = turns[index]
        for cell in range(rows.cells.shape[1] * is_kept):
            rows.cells[row, cell] = rows.tried[row, cell]
