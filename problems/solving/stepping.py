"""One move by a game file's rules or a user's, with the health that the explorer leaves aside."""

import numpy as np

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.core.rules import LOST, PLAYING, WON
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.solving import explorer as e
from pcgrl.problems.solving import graph as g
from pcgrl.problems.solving import searching as s
from pcgrl.problems.solving.health_search import health_after


@kernel
def moved(rules: Ints, grid: Bytes, at: Ints, move: int) -> tuple[Ints, Ints]:
    """Returns the position after a move, and the cells that it surely touched.

    If `at` is empty, that is the first position, or is empty too where the level has none.
    """
    settings, tiles, begins = e.part(rules, s.SETTINGS), s.tiles_of(rules), len(at) == 0
    space = s.explored(rules, grid, at, e.EVERYTHING if begins else e.ONE_MOVE, 1 - begins, move)
    width, count = space.tally[e.WIDTH], space.tally[e.TOUCHED]
    if not space.tally[e.STATES]:
        return at[:0], at[:0]
    after, touched = (
        np.empty(len(at) + s.USED + width + count, np.int64),
        np.empty(count + 1, np.int64),
    )
    health, used = (settings[s.HEALTH], 0) if begins else (at[s.HEALTH_LEFT], at[s.USED_COUNT])
    for index in range(used):
        after[s.USED + index] = at[s.USED + index]
    lives, cell = begins or space.tally[e.IS_ALIVE] != 0, np.int64(space.states[1 - begins, g.CELL])
    touched[0], sure = cell, settings[s.IS_OWN]  # a user's rules note no contacts
    for index in range(count):
        place, how = divmod(space.contacts[index], g.CONTACT_KINDS)
        touched[sure], tile = place, tiles[grid.flat[place]]
        sure += how & g.SURE != 0
        if health and tile[s.CHANGE] and not _holds(after, used, place):
            health, is_used = health_after(
                health, settings[s.HEALTH], tile[s.CHANGE], tile[s.IS_USED_UP] != 0, how
            )
            used = _insert(after, used, place) if is_used else used
            if not health:
                lives, cell = False, cell if tile[s.PATROLS] else place
    words = space.words[width:] if not begins and (lives or settings[s.KEEPS]) else space.words
    after[s.Y], after[s.X] = divmod(cell, grid.shape[1])
    if settings[s.IS_OWN] and lives:  # the player may be outside the level
        after[s.X], after[s.Y] = words[0] >> 1, words[1]
    after[s.FIRST_WORD], after[s.HEALTH_LEFT], after[s.USED_COUNT] = words[0], health, used
    for word in range(1, width):
        after[s.USED + used + word - 1] = words[word]
    has_won = words[0] & settings[s.WON_BITS] == settings[s.WON_AS]
    after[s.OUTCOME] = LOST if not lives else WON if has_won else PLAYING
    return after[: s.USED + used + width - 1], touched[:sure]


@lean_kernel
def _holds(at: Ints, used: int, cell: int) -> bool:
    found = False
    for index in range(used):
        found |= at[s.USED + index] == cell
    return found


@lean_kernel
def _insert(at: Ints, used: int, cell: int) -> int:
    index = s.USED + used
    while index > s.USED and at[index - 1] > cell:
        at[index], index = at[index - 1], index - 1
    at[index] = cell
    return used + 1
