"""Sokoban positions that are lost, and pushes that need not be tried.

Cells are numbered as on a Board, on which the walls and the crates are blocked.
"""

from pcgrl.core.arrays import Cells, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.measures.floods import BLOCKED, SOLID, Board
from pcgrl.problems.rules.pushing import TARGET, Warehouse
from pcgrl.problems.rules.walking import offset

_FROZEN, _REACHED = 1, 2


@kernel
def is_frozen_in(house: Warehouse, crates: Ints, marks: Cells, queue: Cells) -> bool:
    """Returns whether crates that can never move are off their targets, or shut a target off.

    `marks` and `queue` are scratch space, by cell.
    """
    for cell in range(len(marks)):
        marks[cell] = house.tiles[cell] == SOLID
    for crate in crates:
        marks[crate] = _FROZEN
    head, tail, freed = 0, 0, -1
    while freed < tail:  # each crate that could move may free its neighbours
        freed = tail
        for crate in crates:
            for step in (1, house.stride):
                has_room = marks[crate - step] != _FROZEN and marks[crate + step] != _FROZEN
                leads_on = house.flags[crate - step] or house.flags[crate + step]
                if marks[crate] == _FROZEN and has_room and leads_on:
                    marks[crate], queue[tail], tail = _REACHED, crate, tail + 1
    if tail == len(crates):
        return False
    while head < tail:
        cell, head = queue[head], head + 1
        for move in range(4):
            step = offset(house.stride, move)
            if marks[cell + step] == 0 and marks[cell - step] != _FROZEN:
                marks[cell + step], queue[tail], tail = _REACHED, cell + step, tail + 1
    is_lost = False
    for index, crate in enumerate(crates):  # the first live cells are the targets
        is_lost |= marks[crate] == _FROZEN and house.tiles[crate] < TARGET
        is_lost |= marks[house.live[index]] == 0
    return is_lost


@kernel
def tightest_corral(house: Warehouse, board: Board, labels: Cells, members: Cells) -> int:
    """Returns the label of the PI-corral with the fewest pushes, or 0 if there is none.

    A corral is floor that crates fence off from the player. In a PI-corral something is left to
    do, the fence can only be pushed inward, and the player can make each such push now. If there
    is a win, then one begins with such a push.

    The player's cells must be flooded. Afterwards `labels` holds the label on each cell of the
    corral and its fence. `members` is scratch space.
    """
    for cell in range(len(labels)):
        labels[cell] = 0
    best, fewest = 0, len(labels)
    for cell in range(len(labels)):
        if board.visits[cell] == 0 and labels[cell] == 0:
            size = _label(house, board, cell, labels, members)
            pushes = _inward_pushes(house, board, labels, members[:size])
            if 0 <= pushes < fewest:
                best, fewest = cell, pushes
    if best:  # a later corral may share its fence
        for cell in range(len(labels)):
            labels[cell] = 0
        _label(house, board, best, labels, members)
    return best


@lean_kernel
def _label(house: Warehouse, board: Board, first: int, labels: Cells, members: Cells) -> int:
    """Lists the cells of the corral round `first`, with its crates. Returns their number."""
    members[0], labels[first], head, size = first, first, 0, 1
    while head < size:
        cell, head = members[head], head + 1
        is_fence = False
        for move in range(4):
            is_fence |= board.visits[cell + offset(board.stride, move)] > 0
        for move in range(4):
            near = cell + offset(board.stride, move)
            belongs = board.visits[near] == 0 or (board.visits[near] == BLOCKED and not is_fence)
            if belongs and house.tiles[near] != SOLID and labels[near] != first:
                members[size], labels[near], size = near, first, size + 1
    return size


@lean_kernel
def _inward_pushes(house: Warehouse, board: Board, labels: Cells, members: Cells) -> int:
    """Returns how many pushes could be the first to open a PI-corral; or -1 if it is not one."""
    label, pushes, is_finished = members[0], 0, True
    for cell in members:
        has_crate = board.visits[cell] == BLOCKED
        is_finished &= has_crate == (house.tiles[cell] >= TARGET)
        for move in range(4 * has_crate):
            step = offset(board.stride, move)
            stands, ahead = cell - step, cell + step
            if house.tiles[stands] == SOLID or labels[stands] == label or not house.flags[ahead]:
                continue
            if labels[ahead] == label and board.visits[ahead] == BLOCKED:
                continue
            if labels[ahead] != label or board.visits[stands] <= 0:
                return -1
            pushes += 1
    return -1 if is_finished else pushes
