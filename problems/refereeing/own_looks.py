"""How a play by a user's rules is drawn: by their `show`, or else as the viewer guesses."""

from typing import Any

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.core.problem import Problem
from pcgrl.kernels.addresses import call_for
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.guards import pasted
from pcgrl.kernels.user_functions import UserFunctions, renamed
from pcgrl.problems import portable as p
from pcgrl.problems.rules import showing
from pcgrl.problems.rules.own_rules import OwnRules
from pcgrl.problems.rules.own_state import as_state, read
from pcgrl.problems.rules.own_step import frozen
from pcgrl.problems.rules.showing import LEFT, PIECE, draw_player, words_in
from pcgrl.problems.solving.compiled import move_address
from pcgrl.problems.solving.explorer import part
from pcgrl.problems.solving.searching import USED

_SWAPPED = PIECE << 8  # above this, a mark has how the level that `begin` is tried on differs

user_begin: Any = None
user_show: Any = None


def looks_of(problem: Problem, rules: OwnRules, table: Ints) -> tuple[Bound, Bound | int]:
    """Returns the referee's `show`, and what must follow each move for it, or 0."""
    later = p.GRID, p.STATE, p.PICTURE
    if not rules.rules.show:
        given = move_address(), rules.table(), problem.floor
        return Bound(showing.show, later, table), Bound(_follow, (p.GRID, *[p.STATE] * 3), *given)
    functions = UserFunctions(rules.rules.begin, rules.rules.show)
    reads = dict(zip(("user_begin", "user_show"), functions.compiled, strict=True))
    show = Bound(kernel(renamed(_show, functions.digest, reads)), later, table, len(problem.tiles))
    try:
        int(show)
    except (NumbaError, UnsupportedBytecodeError) as error:
        why = f"{problem.name} has a `show` that runs only in plain Python"
        raise p.not_exportable(why, functions.why_not(error)) from None
    return show, 0


@pasted
def _either(changed: Ints, returned: Ints | None) -> Ints:
    if returned is None:
        return changed
    return returned


def _show(grid: Bytes, play: Ints, picture: Cells, table: Ints, tiles: int) -> None:
    like, now = as_state(user_begin(frozen(grid.astype(np.int64)))), grid.astype(np.int64)
    shown = _either(now, user_show(now, read(like, words_in(play), np.int64(0))))
    settings = part(table, showing.SETTINGS)
    for cell in range(grid.size if shown.shape == grid.shape else 0):
        tile = shown[cell // grid.shape[1], cell % grid.shape[1]]
        is_drawn = 0 <= tile < tiles and tile != settings[showing.PLAYER_TILE]
        picture.flat[cell] = tile if is_drawn else settings[showing.FLOOR]
    draw_player(play, picture, table)


@kernel
def _follow(
    grid: Bytes, before: Ints, after: Ints, marks: Ints, moved: int, rules: Ints, floor: int
) -> None:
    """Marks where the tile that the player has stepped on went, if it has moved or gone.

    That is where `begin` agrees: on a level with the tile there, the state differs as it just has.
    """
    (height, width), x, y = grid.shape, after[p.X], after[p.Y]
    dx, dy, spot = np.sign(x - before[p.X]), np.sign(y - before[p.Y]), y * width + x
    if not ((dx or dy) and 0 <= x < width and 0 <= y < height):
        return
    lost, gained = (
        _surplus(before[USED + 1 :], after[USED + 1 :]),
        _surplus(after[USED + 1 :], before[USED + 1 :]),
    )
    if not len(lost) or grid[y, x] ^ marks[spot] // _SWAPPED == floor:
        return
    trial, none = grid.copy(), (rules[:0], rules[:0])
    for cell in range(grid.size):
        trial.flat[cell] ^= marks[cell] // _SWAPPED
    old = call_for(none, moved, rules, trial, none[0], 0)[0][USED + 1 :]
    for turn in range(1, max(height, width) + 1):  # in a line beyond the player, and then behind
        steps = turn if turn < max(height, width) else -1
        if not (0 <= x + steps * dx < width and 0 <= y + steps * dy < height):
            continue
        end, swapped = spot + steps * (dy * width + dx), trial.copy()
        swapped.flat[spot], swapped.flat[end] = trial.flat[end], trial.flat[spot]
        new = call_for(none, moved, rules, swapped, none[0], 0)[0][USED + 1 :]
        would_lose, would_gain = _surplus(old, new), _surplus(new, old)
        is_like = len(would_gain) and not len(_surplus(would_lose, lost))
        if is_like and not len(_surplus(would_gain, gained)):
            piece = marks[spot] // PIECE % 256 or grid[y, x] + 1
            marks[spot] = marks[spot] % PIECE | LEFT * (marks[spot] // PIECE % 256 == 0)
            marks[spot] |= (swapped.flat[spot] ^ grid.flat[spot]) * _SWAPPED
            marks[end] = marks[end] % PIECE | piece * PIECE
            marks[end] |= (swapped.flat[end] ^ grid.flat[end]) * _SWAPPED
            return


@kernel
def _surplus(these: Ints, those: Ints) -> Ints:
    """Returns the numbers that are left of `these`, once each of `those` has struck out one."""
    left, count = these.copy(), len(these)
    for number in those:
        for index in range(count):
            if left[index] == number:
                left[index], count = left[count - 1], count - 1
                break
    return left[:count]
