"""The sidescroller's move, and the exact search over it.

They work on a flat map of what is solid, column by column, with a wall on the left and air on
the other three sides.
"""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Flags
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.solving.breadth_first import NO_WIN, NOWHERE, Search, explore

EMPTY, SOLID, ENEMY, BRICK, QUESTION, COIN, TUBE = range(7)
LETTERS = "rwlRJL"  # right, none and left; and the same with the jump button held
AIRS = 8  # a search state is `spot * AIRS + air`
_SOLIDS = 1 << SOLID | 1 << BRICK | 1 << QUESTION | 1 << TUBE
_JUMP_AIR = 5
_SKY = _JUMP_AIR + 1  # rows above the level, for a jump from the top of its first row
_START_COLUMNS = 3
_NICHE_COLUMNS = 8  # a sealed space that is longer is the course itself, and it is blocked


class Course(NamedTuple):
    """What is solid in a level and round it. A spot is a cell's number here."""

    solids: Flags  # by spot
    pitch: int  # from a spot to the one on its right
    finish: int  # the first spot past the last column


@lean_kernel
def is_solid(tile: int) -> bool:
    """Returns whether the tile blocks the player."""
    return bool((_SOLIDS >> tile) & 1)


@lean_kernel
def spot_at(course: Course, x: int, y: int) -> int:
    """Returns the spot of the level's cell (x, y)."""
    return (x + 1) * course.pitch + y + _SKY


@lean_kernel
def cell_of(course: Course, state: int) -> tuple[int, int]:
    """Returns the player's (x, y) in `state`."""
    x, y = divmod(state // AIRS, course.pitch)
    return x - 1, y - _SKY


@kernel
def new_course(height: int, width: int) -> Course:
    """Returns an empty course for levels of this size."""
    pitch = _SKY + height + 1
    solids = np.zeros((width + 2) * pitch, np.bool_)
    for spot in range(pitch):
        solids[spot] = True
    return Course(solids, pitch, (width + 1) * pitch)


@kernel
def lay(course: Course, grid: Bytes) -> int:
    """Copies a level in. Returns the player's first state, or NOWHERE."""
    height, width = grid.shape
    for x in range(width):
        for y in range(height):
            course.solids[np.uintp(spot_at(course, x, y))] = is_solid(grid[y, x])
    niche = NOWHERE
    for x in range(min(width, _START_COLUMNS)):
        for y in range(height - 2, -1, -1):
            if is_solid(grid[y + 1, x]) and not is_solid(grid[y, x]):
                start = spot_at(course, x, y)
                if not _is_niche(course, start):
                    return start * AIRS
                niche = start * AIRS if niche == NOWHERE else niche
    return niche


@kernel
def _is_niche(course: Course, start: int) -> bool:
    """Returns whether solids and pits shut `start` in, within the first columns."""
    pitch = course.pitch
    beyond = min(course.finish, (_NICHE_COLUMNS + 1) * pitch)
    seen, waiting = np.zeros(beyond + pitch, np.bool_), np.empty(beyond + pitch, np.int64)
    seen[start], waiting[0], count = True, start, 1
    while count:
        count -= 1
        spot = waiting[count]
        if spot >= beyond or spot % pitch < _SKY:
            return False
        for near in (spot - pitch, spot + 1, spot + pitch, spot - 1):
            if not (seen[near] or course.solids[near] or near % pitch == pitch - 1):
                seen[near], waiting[count] = True, near
                count += 1
    return True


@lean_kernel
def advance(course: Course, state: int, move: int) -> tuple[int, int]:
    """Returns the next state, and whether the move was a jump.

    Right with the button held, over and over:

    . . . . 4 5 . .
    . . . 3 . . 6 .
    . . 2 . . . . 7
    . 1 . . . . . .
    @ . . . . . . .
    """
    solids, spot, air, held = course.solids, state >> 3, state & 7, move >= 3
    stands = solids[np.uintp(spot + 1)]
    ahead = spot + (1 - move + 3 * held) * course.pitch
    if not solids[np.uintp(ahead)]:
        spot = ahead
    is_covered = solids[np.uintp(spot - 1)]
    jumped = held and stands and not is_covered
    if jumped:
        air = _JUMP_AIR
    elif not held:
        air = min(air, 1)
    if air > 1:
        return (spot * AIRS + 1 if is_covered else (spot - 1) * AIRS + air - 1), int(jumped)
    return (spot + (air == 0 and not solids[np.uintp(spot + 1)])) * AIRS, 0


@lean_kernel
def has_fallen(course: Course, state: int) -> bool:
    """Returns whether the player is below the last row."""
    return bool(np.uint32(state >> 3) % np.uint32(course.pitch) == course.pitch - 1)


@lean_kernel
def has_won(course: Course, state: int) -> bool:
    """Returns whether the player is past the last column."""
    return state >> 3 >= course.finish


@kernel
def moved(grid: Bytes, x: int, y: int, air: int, move: int) -> tuple[int, int, int, bool, bool]:
    """Returns the x, y and air after a move, and whether the player has fallen, and has won.

    It lays a course of the columns nearby, so that a replay of a long level stays quick.
    """
    left = max(0, x - 1)
    nearby = grid[:, left : x + 2].copy()
    course = new_course(nearby.shape[0], nearby.shape[1])
    lay(course, nearby)
    after, _ = advance(course, spot_at(course, x - left, y) * AIRS + air, move)
    x, y = cell_of(course, after)
    return left + x, y, after % AIRS, has_fallen(course, after), left + x == grid.shape[1]


@lean_kernel
def _follow(course: Course, state: int, move: int) -> tuple[int, int]:
    # In a fall the button does nothing.
    if move >= 3 and state & 7 <= 1 and not course.solids[np.uintp((state >> 3) + 1)]:
        return NOWHERE, 0
    after, jumped = advance(course, state, move)
    return NOWHERE if has_fallen(course, after) else after, jumped


@kernel
def run(search: Search, course: Course, start: int) -> tuple[int, int]:
    """Searches from `start`, and returns what `explore` does."""
    if start == NOWHERE:
        return 0, NO_WIN
    return explore(search, course, start, len(LETTERS), _follow, has_won, False)
