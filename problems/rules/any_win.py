"""Any win of a Sokoban level that has too many states for the search for the shortest.

A step here is a push, and a state holds only the first cell that the player can walk to. One
search pushes from the start and another pulls from the end, until they meet. Each sorts its
states into kinds, by the crates in place and the floor in reach. The kinds take turns, and in each
the state with the fewest pushes to go comes first.
"""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.measures.floods import BLOCKED, SOLID, Board, flood, load, new_board
from pcgrl.problems.rules.deadlocks import is_frozen_in, tightest_corral
from pcgrl.problems.rules.pushing import (
    CRATE,
    CRATE_ON_TARGET,
    PLAYER,
    PLAYER_ON_TARGET,
    TARGET,
    Warehouse,
    freezes,
    is_crate,
    new_warehouse,
    stock,
)
from pcgrl.problems.rules.walking import FAR, offset, spelt, walk_from
from pcgrl.problems.solving import state_table
from pcgrl.problems.solving.assignment import cheapest_assignment
from pcgrl.problems.solving.breadth_first import CAPPED, NO_WIN
from pcgrl.problems.solving.state_table import FIRST_FLAG, has_flag, place_of

MOST_STATES = 4_000_000
_SLICES, _WORK_IN_A_SLICE = 50, 20_000_000  # in cells visited; Ctrl-C is seen between slices
_MOST_DISTANCES = 4_000_000
_RANKS, _FREEDOMS = 512, 8  # of the pushes to go, and of the share of the floor in reach
_KINDS = 32 * _FREEDOMS
_FORWARD, _BACKWARD = range(2)
_PARENT, _PUSH, _SIDE, _NEXT = range(4)
_NONE, _GOES_ON = -1, -3


class _Search(NamedTuple):
    house: Warehouse
    board: Board  # with the walls and the crates of one state blocked
    live: int  # how many cells can hold a crate
    player: int  # the cell where play begins
    floor: int  # how many cells are not walls
    distances: Cells  # [side, place that a crate must reach, cell]: the pushes between them
    states: Cells  # [state, _PARENT ...]. A push is `4 * the crate's cell before it + move`.
    queues: Cells  # [side, kind, pushes to go] = (first state, last state)
    ranks: Cells  # [side, kind]: no lower rank has a state
    marks: Cells  # scratch space: the label of each cell, and a list of cells
    meeting: Ints  # a state of each side, and the push between them


def any_win(grid: Bytes) -> str | None:
    """Looks for a win of a level with one player, and as many live crates as targets.

    Returns the moves in small letters; "" if there is surely no win; or None if it gave up.
    """
    search, found = _new_search(grid := grid.copy(), MOST_STATES)
    for _ in range(_SLICES):
        if found == _GOES_ON:
            found = _advance(search)
    if found < 0:
        return "" if found == NO_WIN else None
    return spelt(_walked(search, grid))


@kernel
def any_win_at_once(grid: Bytes, room: int) -> tuple[int, Bytes]:
    """Does as `any_win` within `room` states. Returns 0 and the moves, or NO_WIN or CAPPED."""
    search, found = _new_search(grid, room)
    for _ in range(_SLICES):
        if found == _GOES_ON:
            found = _advance(search)
    if found < 0:
        return NO_WIN if found == NO_WIN else CAPPED, np.zeros(0, np.uint8)
    return 0, _walked(search, grid)


@kernel
def _new_search(grid: Bytes, room: int) -> tuple[_Search, int]:
    """Returns a search that has begun, and _GOES_ON; or CAPPED, if the level is too large."""
    height, width = grid.shape
    house, board = new_warehouse(height, width, room), new_board(height, width)
    live, cells = stock(house, grid), len(board.visits)
    ends, crates, targets, player, floor = np.zeros((2, cells), np.int64), 0, 0, 0, 0
    for cell, tile in enumerate(house.tiles):
        ends[_FORWARD, crates], ends[_BACKWARD, targets] = cell, cell
        crates, targets = crates + is_crate(tile), targets + (tile >= TARGET)
        player = cell if tile in (PLAYER, PLAYER_ON_TARGET) else player
        floor += tile != SOLID
    fits = crates * cells <= _MOST_DISTANCES
    search = _Search(
        house, board, live, player, floor, np.full((2, crates * fits, cells), FAR, np.int32),
        np.empty((room, 4), np.int32), np.full((2, _KINDS, _RANKS, 2), _NONE, np.int32),
        np.zeros((2, _KINDS), np.int32), np.empty((2, cells), np.int32), np.zeros(3, np.int64),
    )  # fmt: skip
    return search, _begin(search, grid, ends[:, :crates]) if fits else CAPPED


@kernel
def _pushes(search: _Search) -> Cells:
    """Returns the pushes from the start to the end, through the place where the sides met."""
    states, count = search.states, 0
    pushes = np.empty(state_table.count(search.house.table) + 1, np.int32)
    for side in range(2):
        state = search.meeting[side]
        while states[state, _PARENT] != _NONE:
            pushes[count], state, count = states[state, _PUSH], states[state, _PARENT], count + 1
        if side == _FORWARD:
            for early in range(count // 2):
                pushes[early], pushes[count - 1 - early] = pushes[count - 1 - early], pushes[early]
            pushes[count], count = search.meeting[2], count + 1
    return pushes[:count]


@kernel
def _walked(search: _Search, grid: Bytes) -> Bytes:
    """Returns the moves of the win that was found, with the shortest walk before each push."""
    board, pushes, moves = search.board, _pushes(search), np.empty(0, np.uint8)
    away = np.empty(len(board.visits), np.int32)
    for is_counted in (False, True):
        player, count = search.player, 0
        load(board, grid, 1 << SOLID | 1 << CRATE | 1 << CRATE_ON_TARGET)
        for push in pushes:
            crate, ahead = push // 4, offset(board.stride, push % 4)
            for cell in range(len(away)):
                board.visits[cell] = min(0, board.visits[cell])
            walk_from(board, crate - ahead, away)
            while player != crate:
                move = 0 if away[player] else push % 4
                while away[player] and away[player + offset(board.stride, move)] >= away[player]:
                    move += 1
                if is_counted:
                    moves[count] = move
                player, count = player + offset(board.stride, move), count + 1
            board.visits[crate], board.visits[crate + ahead] = 0, BLOCKED
        moves = moves if is_counted else np.empty(count, np.uint8)
    return moves


@kernel
def _begin(search: _Search, grid: Bytes, ends: Ints) -> int:
    """Queues the start, and the end with the player in each region. `ends[side]` is the crates."""
    house, board = search.house, search.board
    state_table.clear(house.table, search.live, 0)
    for side in range(2):
        for index, goal in enumerate(ends[1 - side]):
            _spread(house, board.queue, goal, side, search.distances[side, index])
        load(board, grid, 1 << SOLID)
        for cell in ends[side]:
            board.visits[cell] = BLOCKED
        for cell in range(len(board.visits)):
            if board.visits[cell] == 0 and (side == _BACKWARD or cell == search.player):
                state_table.draft_blank(house.table, _first_reached(board, cell)[0])
                for crate in ends[side]:
                    state_table.flip(house.table, house.flags[crate])
                state = state_table.number(house.table)
                if state == CAPPED:
                    return CAPPED
                _queue(search, state, side, _NONE, 0, 0, 0)
    load(board, grid, 1 << SOLID)
    return _GOES_ON


@lean_kernel
def _spread(house: Warehouse, queue: Cells, goal: int, side: int, pushes: Cells) -> None:
    """Counts the steps of a lone crate from each cell to `goal`, by pushes or else by pulls."""
    queue[0], pushes[goal], head, tail = goal, 0, 0, 1
    while head < tail:
        cell, head = queue[head], head + 1
        for move in range(4):
            step = offset(house.stride, move)
            if house.flags[cell + step] and pushes[cell + step] == FAR:
                stands = cell + 2 * step if side == _FORWARD else cell - step
                if house.tiles[stands] != SOLID:
                    pushes[cell + step], queue[tail], tail = pushes[cell] + 1, cell + step, tail + 1


@kernel
def _first_reached(board: Board, start: int) -> tuple[int, int]:
    """Floods from `start`. Returns the first cell in reading order, and the number of cells."""
    size, first = flood(board, start)[0], start
    for index in range(size):
        first = min(first, board.queue[index])
    return first, size


@lean_kernel
def _forget_flood(board: Board, size: int) -> None:
    for index in range(size):
        board.visits[np.uintp(board.queue[index])] = 0


@lean_kernel
def _queue(
    search: _Search, state: int, side: int, parent: int, push: int, kind: int, to_go: int
) -> None:
    record = search.states[state]
    record[_PARENT], record[_PUSH], record[_SIDE], record[_NEXT] = parent, push, side, _NONE
    kind, rank = kind % _KINDS, min(to_go, _RANKS - 1)
    ends = search.queues[side, kind, rank]
    if ends[0] == _NONE:
        ends[0] = state
    else:
        search.states[ends[1], _NEXT] = state
    ends[1], search.ranks[side, kind] = state, min(rank, search.ranks[side, kind])


@lean_kernel
def _take(search: _Search, side: int, last_kind: int) -> tuple[int, int]:
    """Returns the best state of the next kind that has one, or _NONE; and that kind."""
    for turn in range(1, _KINDS + 1):
        kind = (last_kind + turn) % _KINDS
        for rank in range(search.ranks[side, kind], _RANKS):
            state = np.int64(search.queues[side, kind, rank, 0])
            if state != _NONE:
                search.queues[side, kind, rank, 0] = search.states[state, _NEXT]
                search.ranks[side, kind] = rank
                return int(state), kind
        search.ranks[side, kind] = _RANKS
    return _NONE, 0


@kernel
def _advance(search: _Search) -> int:
    """Returns 0 when the sides have met; or else NO_WIN, CAPPED or _GOES_ON."""
    count, live, work = search.distances.shape[1], search.live, 0
    scratch, costs = np.empty((6, count + 1), np.int64), np.empty((count, count), np.int64)
    crates, steps = np.empty(count, np.int64), np.empty(4 * count, np.int64)
    kinds = np.zeros(2, np.int64)
    while work < _WORK_IN_A_SLICE:
        for side in range(2):
            state, kinds[side] = _take(search, side, kinds[side])
            if state == _NONE:
                return NO_WIN
            found = 0
            for index in range(live):
                if has_flag(search.house.table, state, FIRST_FLAG + index):
                    crates[found], found = search.house.live[index], found + 1
            done = _expand(search, state, crates, costs, scratch, steps)
            if done <= 0:
                return done
            work += done + live
    return _GOES_ON


@kernel
def _expand(
    search: _Search, state: int, crates: Ints, costs: Ints, scratch: Ints, steps: Ints
) -> int:
    """Queues what follows `state`. Returns the work done, 0 if the sides met, or CAPPED."""
    house, board, side = search.house, search.board, search.states[state, _SIDE]
    table, visits, distances = house.table, board.visits, search.distances[side]
    count, placed, labels = len(crates), 0, search.marks[0]
    if side == _FORWARD and is_frozen_in(house, crates, labels, search.marks[1]):
        return len(labels)
    for index in range(count):
        for goal in range(count):
            costs[index, goal] = distances[goal, crates[index]]
            placed += costs[index, goal] == 0
    to_go, work = cheapest_assignment(costs, scratch)
    if to_go >= FAR:
        return work
    for crate in crates:
        visits[crate] = BLOCKED
    size, possible = flood(board, place_of(table, state))[0], 0
    corral = 0
    if side == _FORWARD:
        corral, work = tightest_corral(house, board, labels, search.marks[1]), work + len(labels)
    for each in range(4 * count):
        crate, step = crates[each // 4], offset(house.stride, each % 4)
        if corral and labels[crate] != corral:
            continue
        stands = crate - step if side == _FORWARD else crate + step
        if visits[stands] > 0 and house.flags[crate + step] and visits[crate + step] != BLOCKED:
            steps[possible] = each
            possible += side == _FORWARD or visits[crate + 2 * step] != BLOCKED
    _forget_flood(board, size)
    for each in steps[:possible]:
        crate, move, goal = crates[each // 4], each % 4, scratch[0, each // 4]
        step = offset(house.stride, move)
        moved, push = crate + step, 4 * crate + move
        if side == _FORWARD and freezes(house, state, moved, step):
            continue
        visits[crate], visits[moved] = 0, BLOCKED
        first, size = _first_reached(board, crate if side == _FORWARD else moved + step)
        _forget_flood(board, size)
        visits[crate], visits[moved], work = BLOCKED, 0, work + size
        state_table.draft(table, state, first)
        state_table.flip(table, house.flags[crate])
        state_table.flip(table, house.flags[moved])
        known = state_table.count(table)
        after = state_table.number(table)
        if after == CAPPED:
            return CAPPED
        push = push if side == _FORWARD else 4 * moved + (move ^ 1)
        if after == known:
            now_placed = placed
            for other in range(count):
                now_placed += (distances[other, moved] == 0) - (distances[other, crate] == 0)
            change = min(1, distances[goal, moved] - distances[goal, crate])
            kind = now_placed * _FREEDOMS + size * _FREEDOMS // search.floor
            _queue(search, after, side, state, push, kind, to_go + change)
        elif search.states[after, _SIDE] != side:
            search.meeting[side], search.meeting[1 - side], search.meeting[2] = state, after, push
            return 0
    for crate in crates:
        visits[crate] = 0
    return work
