"""The kernels that step players through a table of known moves, and draw what they see."""

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Flags, Floats, Ints
from pcgrl.kernels.compiler import lean_kernel

LOSES, UNKNOWN = -1, -2  # in place of the next node
# The columns of a node, which is a position in a level. Its moves' next nodes follow them.
X, Y, IS_WON, PICTURE, FIRST_MOVE = range(5)
NO_PICTURE = -1  # the level looks as it did, but for what is picked up on this cell
# The columns of a row's play. DRAWN is the picture that its board was last copied from.
NODE, STEPS, WIDTH, HEIGHT, DRAWN, HAS_ENDED = range(6)
_TIME_COST = 0.9  # the share of a win's reward that the last step has lost, as in Minigrid


@lean_kernel
def list_unknown(nodes: Cells, plays: Ints, actions: Ints, listed: Ints) -> int:
    """Lists the rows whose move is not in the table and counts them; or -1 for a bad action."""
    count = 0
    for row in range(len(plays)):
        if not 0 <= actions[row] < nodes.shape[1] - FIRST_MOVE:
            return -1
        listed[count] = row
        is_unknown = nodes[plays[row, NODE], FIRST_MOVE + actions[row]] == UNKNOWN
        count += is_unknown and not plays[row, HAS_ENDED]
    return count


@lean_kernel
def advance(
    nodes: Cells, plays: Ints, actions: Ints, history: Bytes, rewards: Floats, ends: Flags
) -> None:
    """Makes a move in each row whose play goes on. `ends` is (terminated, truncated, won)."""
    for row in range(len(plays)):
        if plays[row, HAS_ENDED]:
            continue
        after, steps = nodes[plays[row, NODE], FIRST_MOVE + actions[row]], plays[row, STEPS] + 1
        history[row, steps - 1], plays[row, STEPS] = actions[row], steps
        has_won = after != LOSES and nodes[after, IS_WON] != 0
        is_over, is_late = has_won or after == LOSES, steps == history.shape[1]
        plays[row, NODE] = plays[row, NODE] if after == LOSES else after
        rewards[row] = has_won * (1 - _TIME_COST * steps / history.shape[1])
        ends[0, row], ends[1, row], ends[2, row] = is_over, is_late and not is_over, has_won
        plays[row, HAS_ENDED] = is_over or is_late


@lean_kernel
def _copy(source: Bytes, start: int, target: Bytes, to: int, count: int) -> None:
    for index in range(count):
        target[np.uintp(to + index)] = source[np.uintp(start + index)]


@lean_kernel
def observe(
    nodes: Cells,
    plays: Ints,
    pictures: Bytes,
    boards: Bytes,
    roles: Ints,
    is_window: bool,
    seen: Bytes,
    places: Ints,
) -> None:
    """Brings each row's board up to date, and draws `seen[row, y, x, plane]`, which must be clear.

    A picture or a board is flat. `roles` holds the plane of the player or -1, that of the floor,
    and those of what can be picked up. The last plane is for the cells outside the level.
    """
    rows, columns, planes = seen.shape[1:]
    flat, board, player = seen.reshape(-1), boards.reshape(-1), roles[0]
    for row in range(len(plays)):
        node, width, height = plays[row, NODE], plays[row, WIDTH], plays[row, HEIGHT]
        x, y, picture = nodes[node, X], nodes[node, Y], nodes[node, PICTURE]
        first, places[row, 0], places[row, 1] = row * boards.shape[1], x, y
        if picture == NO_PICTURE:
            at = first + (y * width + x) * planes
            for index in range(2, len(roles)):
                if board[at + roles[index]]:
                    board[at + roles[index]], board[at + roles[1]] = 0, 1
        elif picture != plays[row, DRAWN]:
            _copy(pictures, picture, board, first, height * width * planes)
            plays[row, DRAWN] = picture
        left, top = (x - columns // 2) * is_window, (y - rows // 2) * is_window
        begin, end = max(0, -left), min(columns, width - left)
        for line in range(rows):
            to, is_inside = (row * rows + line) * columns * planes, 0 <= top + line < height
            if is_inside:
                start = first + ((top + line) * width + left + begin) * planes
                _copy(board, start, flat, to + begin * planes, (end - begin) * planes)
            for column in range(columns if end - begin < columns or not is_inside else 0):
                if not (is_inside and begin <= column < end):
                    flat[to + column * planes + planes - 1] = 1
        if player >= 0:
            seen[row, y - top, x - left, player] = 1
