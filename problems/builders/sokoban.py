"""Makes a Sokoban level by playing backwards from the solved position.

A breadth-first search over walks and pulls gives the fewest moves of every position that it
meets. The room is changed, a wall or a target at a time, until one of them is long enough.
"""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.core.problem import Builder, Problem
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below
from pcgrl.problems.builders.draft import PROGRESS, Change, Resumable, Shape, rows_of, wanted
from pcgrl.problems.builders.placing import NO_END, copy
from pcgrl.problems.measures.floods import EMPTY, SOLID, Board, flood, load, new_board
from pcgrl.problems.rules.pushing import (
    CRATE,
    PLAYER,
    TARGET,
    Warehouse,
    new_warehouse,
    occupant,
    stock,
)
from pcgrl.problems.rules.walking import offset
from pcgrl.problems.solving import state_table
from pcgrl.problems.solving.breadth_first import CAPPED
from pcgrl.problems.solving.state_table import place_of

_MOST_STATES = 40_000  # of one search
_MOST_IN_ALL, _MOST_CHANGES = 12_000_000, 3000
_STATES_IN_A_SLICE = 10_000
_POSITIONS = 300_000  # of the crates and the player, that a first room has floor for
_USUAL_CRATES = 4
_WORK = 200  # beside the searches


def play_backwards(problem: Problem, shape: Shape) -> Change:
    """Replaces the level, of which only floor and walls may be kept."""
    rows = rows_of(problem, "crates", "solution_length")
    return _build, rows, np.zeros(shape, np.uint8), np.zeros(PROGRESS, np.int64), NO_END


BACKWARD_PLAY = Builder(
    (Resumable(play_backwards, _STATES_IN_A_SLICE),) * 2, patience=0, keeps_pieces=False
)


@kernel
def _build(
    goal: Floats,
    stream: Streams,
    grid: Bytes,
    kept: Flags,
    rows: Ints,
    room: Bytes,
    progress: Ints,
    effort: int,
) -> int:
    """Leaves in `grid` the longest level found. It pauses after about `effort` states."""
    (height, width), (low, high) = grid.shape, wanted(goal, rows[1])
    changes, searches, states, longest, crates = progress
    if not changes:
        least, most = wanted(goal, rows[0])
        if 2 * least >= grid.size:
            return _WORK
        most = max(1, least, min(most, _USUAL_CRATES))
        fewest = max(least, min(2, most))
        crates, searches, states, longest = fewest + below(stream, 0, most - fewest + 1), 0, 0, 0
    floor, changed = _floor_for(crates, grid.size), grid.copy()
    board, house = new_board(height, width), new_warehouse(height, width, _MOST_STATES)
    while changes < _MOST_CHANGES and longest < max(1, low) and states <= _MOST_IN_ALL:
        if effort <= 0:
            for index, value in enumerate((changes, searches, states, longest, crates)):
                progress[index] = value
            return 0
        changes, effort = changes + 1, effort - grid.size
        if longest:
            copy(room, changed)
            _change(changed, kept, stream)
        else:
            _draw_room(changed, kept, stream, crates, floor)
        if not _is_one_room(board, changed, kept, crates):
            continue
        state, length = _pull(house, changed, kept, crates, high)
        count = state_table.count(house.table)
        states, searches, effort = states + count, searches + 1, effort - count
        if length >= max(1, longest):
            longest = length
            copy(changed, room)
            copy(changed, grid)
            for y in range(height):
                for x in range(width):
                    cell = (y + 1) * house.stride + x + 1
                    if occupant(house, state, cell) == CRATE:
                        grid[y, x] = CRATE
                    elif cell == place_of(house.table, state):
                        grid[y, x] = PLAYER
    progress[0] = 0
    return int(_WORK + searches)


@kernel
def _floor_for(crates: int, cells: int) -> int:
    """Returns how many cells a first room has."""
    floor, arrangements = crates, 1.0
    while floor < 3 * crates + 6 or (floor < 0.7 * cells and arrangements * floor < _POSITIONS):
        floor += 1
        arrangements *= floor / (floor - crates)
    return floor


@kernel
def _draw_room(grid: Bytes, kept: Flags, stream: Streams, crates: int, floor: int) -> None:
    """Digs along a random walk, at times two cells wide, and drops targets on the way."""
    height, width = grid.shape
    for y in range(height):
        for x in range(width):
            grid[y, x] = grid[y, x] if kept[y, x] else SOLID
    x, y, move = below(stream, 0, width), below(stream, 0, height), 0
    for _ in range(50 * floor):
        for corner in range(1 + 3 * below(stream, 0, 2)):
            at = min(y + corner // 2, height - 1), min(x + corner % 2, width - 1)
            if floor and grid[at] == SOLID and not kept[at]:
                is_target = below(stream, 0, floor) < crates
                grid[at] = TARGET if is_target else EMPTY
                floor, crates = floor - 1, crates - is_target
        if not floor:
            break
        move = move if below(stream, 0, 2) else below(stream, 0, 4)
        x = min(width - 1, max(0, x + offset(0, move)))
        y = min(height - 1, max(0, y + offset(0, move ^ 2)))


@kernel
def _change(grid: Bytes, kept: Flags, stream: Streams) -> None:
    """Walls a cell in, opens a wall beside the floor, or moves a target."""
    height, width = grid.shape
    for _ in range(10 * grid.size):
        y, x, move = below(stream, 0, height), below(stream, 0, width), below(stream, 0, 4)
        near = y + offset(0, move ^ 2), x + offset(0, move)
        if grid[y, x] == TARGET:
            near = below(stream, 0, height), below(stream, 0, width)
        if kept[y, x] or not (0 <= near[0] < height and 0 <= near[1] < width):
            continue
        if grid[near] == EMPTY and not (grid[y, x] == TARGET and kept[near]):
            grid[near] = TARGET if grid[y, x] == TARGET else EMPTY
            grid[y, x] = SOLID if grid[y, x] == EMPTY else EMPTY
            return


@kernel
def _is_one_room(board: Board, grid: Bytes, kept: Flags, crates: int) -> bool:
    """Walls in the floor that is cut off. Returns False if a target or a kept cell is."""
    load(board, grid, 1 << SOLID)
    targets, is_whole = 0, True
    for sweep in range(2):
        for y in range(grid.shape[0]):
            for x in range(grid.shape[1]):
                cell = (y + 1) * board.stride + x + 1
                if sweep == 0 and grid[y, x] == TARGET:
                    targets += 1
                    if targets == 1:
                        flood(board, cell)
                elif sweep == 1 and board.visits[cell] == 0:
                    is_whole &= grid[y, x] == EMPTY and not kept[y, x]
                    grid[y, x] = grid[y, x] if kept[y, x] else SOLID
    return is_whole and targets == crates


@kernel
def _pull(house: Warehouse, room: Bytes, kept: Flags, crates: int, high: int) -> tuple[int, int]:
    """Returns a position with no piece on a target, as near `high` moves as any; and its moves."""
    table, stride = house.table, house.stride
    state_table.clear(table, stock(house, room), 0)
    for cell in range(len(house.tiles)):
        if house.tiles[cell] == EMPTY:
            state_table.draft_blank(table, cell)
            for target in house.live[:crates]:
                state_table.flip(table, house.flags[target])
            state_table.number(table)
    barred, count = np.empty(len(house.tiles), np.int32), 0
    for y in range(room.shape[0]):
        for x in range(room.shape[1]):
            if room[y, x] == TARGET or (kept[y, x] and room[y, x] == EMPTY):
                barred[count], count = (y + 1) * stride + x + 1, count + 1
    best, longest, first, length, is_full = 0, 0, 0, 0, False
    while first < state_table.count(table) and length <= high:
        layer = range(first, state_table.count(table))
        for state in layer:
            cell = place_of(table, state)
            if longest < length:
                is_clear = True
                for other in barred[:count]:
                    is_clear &= other != cell and occupant(house, state, other) == EMPTY
                if is_clear:
                    best, longest = state, length
            for move in range(0 if is_full else 4):
                step = offset(stride, move)
                if occupant(house, state, cell + step) == EMPTY:
                    state_table.draft(table, state, cell + step)
                    is_full |= state_table.number(table) == CAPPED
                    if occupant(house, state, cell - step) == CRATE and not is_full:
                        state_table.draft(table, state, cell + step)
                        state_table.flip(table, house.flags[cell - step])
                        state_table.flip(table, house.flags[cell])
                        is_full |= state_table.number(table) == CAPPED
        first, length = first + len(layer), length + 1
    return best, longest
