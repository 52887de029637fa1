"""A user's `begin` and `step`, as rules for the explorer.

The functions at the end are copied for each game, with its own as `user_begin` and `user_step`.
"""

from typing import Any

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.core.rules import LOST, PLAYING, WON
from pcgrl.kernels.borrowing import intrinsic
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.kernels.guards import pasted
from pcgrl.kernels.user_functions import UserFunctions, renamed
from pcgrl.problems.rules.own_state import as_state, packed, read, unpacked, write
from pcgrl.problems.solving import graph
from pcgrl.problems.solving.explorer import (
    NO_MOVE,
    ONLY_STATES,
    SPARE,
    Entry,
    Look,
    Space,
    Step,
    explore_all,
    no_start,
    part,
)
from pcgrl.problems.solving.switched_off import take_out

# A table's parts are these settings, whether each mechanic acts, and the `kinds` of `take_out`.
MOVES, WAIT, JUMPS, PLAYER, GONE = range(5)

user_begin: Any = None
user_step: Any = None


def entry_for(functions: UserFunctions) -> Entry:
    """Returns the kernel that explores a level by a user's `begin` and `step`."""
    reads = dict(zip(("user_begin", "user_step"), functions.compiled, strict=True))
    mark = functions.digest
    for function in (_begin, _begin_packed, _moved, _step, _step_packed):
        reads[function.__name__] = pasted(renamed(function, mark, reads))
    return kernel(renamed(_entry, mark, reads))


@intrinsic
def frozen(context: Any, array: Any) -> Any:
    kind = array.copy(readonly=True)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.nrt.incref(builder, kind, values[0])
        return values[0]

    return kind(array), build


@kernel
def _prepared(table: Ints, grid: Bytes) -> tuple[Ints, Ints, Any, bool]:
    """Returns the level for `step`, the one for `begin`, `on`, and whether there is one player."""
    settings, acts, players = part(table, 0), part(table, 1), 0
    played, begun = take_out(grid, settings[GONE], part(table, 2))
    on = np.empty(len(acts), np.bool_)
    for mechanic in range(len(on)):
        on[mechanic] = acts[mechanic] != 0
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            players += grid[y, x] == settings[PLAYER]
    return played, begun, on, players == 1 or settings[PLAYER] < 0


@lean_kernel
def _cell_at(grid: Ints, x: int, y: int) -> int:
    """A player may be outside the level, and then counts as on its edge."""
    return int(min(max(y, 0), len(grid) - 1) * grid.shape[1] + min(max(x, 0), grid.shape[1] - 1))


@lean_kernel
def _look(world: Any, words: Ints, at: int) -> Look:
    """There are no more moves once a state has not fitted into one word."""
    moves, spilt = world[0]
    return moves * (spilt[0] == 0), graph.WON if words[np.uintp(at)] & 1 else graph.STANDING, 0


def _begin(world: Any, after: int, words: Ints, at: int) -> int:
    grid, first = world[1][1], world[1][3]
    write(first, words, at, 0)
    return _cell_at(grid, first[0], first[1]) if after == graph.NO_CELL else graph.NO_CELL


def _begin_packed(world: Any, after: int, words: Ints, at: int) -> int:
    grid, first = world[1][1], world[1][3]
    words[at], world[0][1][0] = packed(first)
    return _cell_at(grid, first[0], first[1]) if after == graph.NO_CELL else graph.NO_CELL


def _moved(world: Any, state: Any, move: int) -> tuple[Any, int, int]:
    given, outcome = user_step(world[1][1], state, move, world[1][2])
    after = as_state(given)
    if outcome != LOST and (len(after) != len(state) or (outcome != PLAYING and outcome != WON)):
        raise ValueError
    return after, outcome, _cell_at(world[1][1], after[0], after[1])


def _step(
    world: Any, words: Ints, at: int, to: int, move: int, contacts: Cells, count: int
) -> Step:
    after, outcome, cell = _moved(world, read(world[1][3], words, at), move)
    if outcome != LOST:
        write(after, words, to, outcome == WON)
    return outcome != LOST, cell, world[1][0] >> move & 1 != 0, count


def _step_packed(
    world: Any, words: Ints, at: int, to: int, move: int, contacts: Cells, count: int
) -> Step:
    after, outcome, cell = _moved(world, unpacked(world[1][3], words[np.uintp(at)]), move)
    whole, spilt = packed(after)
    words[np.uintp(to)] = whole | (outcome == WON)
    if spilt and outcome != LOST:
        world[0][1][0] = 1
    return outcome != LOST and not spilt, cell, False, count


def _entry(table: Ints, grid: Bytes, space: Space, job: int) -> None:
    played, begun, on, has_player = _prepared(table, grid)
    settings, spilt = part(table, 0), space.tally[SPARE:]
    if not has_player:
        return no_start(space)
    first = as_state(user_begin(frozen(begun)))
    world = (settings[MOVES], spilt), (settings[JUMPS], frozen(played), frozen(on), first)
    if job <= ONLY_STATES:  # a quicker copy, which most games fit
        explore_all(world, space, job & 1, 1, _begin_packed, _look, _step_packed, NO_MOVE)
    if job > ONLY_STATES or spilt[0]:
        spilt[0] = 0
        explore_all(world, space, job, len(first), _begin, _look, _step, settings[WAIT])
    return None
