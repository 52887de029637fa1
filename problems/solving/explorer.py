"""The explorer: it walks any compiled rules, and gives the graph of all their plays.

A state is a row of `width` whole numbers in the array `words`. Rules are three kernels, whose
`world` holds the level and the mechanics that act. The explorer never looks inside either.

- `begin(world, after, words, at)` writes the first state that begins on a cell past `after`, and
  returns that cell, or NO_CELL.
- `look(world, words, at)` returns a bit for each move that is worth trying, the state's kind
  (MOVING, STANDING or WON), and how many stops of its route lie behind it.
- `step(world, words, at, to, move, contacts, count)` writes the next state at `to`. It returns
  whether the player lives, their cell, whether the move was a jump, and the new `count` once it has
  added what it touched to `contacts`.

One kernel of the type `Entry` makes the world, and hands all this to `explore_all`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numba.core import cgutils

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.kernels.borrowing import borrowed, intrinsic, keep_alive
from pcgrl.kernels.compiler import kernel, lean_kernel, template
from pcgrl.problems.solving import graph as graphs
from pcgrl.problems.solving.graph import (
    CELL,
    DEPTH,
    FIRST_EDGE,
    MOVE,
    NO_CELL,
    STANDING,
    WON,
    Graph,
)

World = TypeVar("World")
Look = tuple[int, int, int]
Step = tuple[bool, int, bool, int]

STATE_CAP, MOST_MOVES, NO_MOVE = 2_000_000, 32, -1
TO_A_WIN = -2  # as the GIVEN_MOVE of FROM_GIVEN: it stops at the first win
# The jobs. The first two keep no edges, and two stop at the first win. FROM_GIVEN and ONE_MOVE take
# the state that is first in the space. COMPARE marks its edges that end otherwise by these rules.
UNTIL_WIN, ONLY_STATES, EVERYTHING, GRAPH_UNTIL_WIN, FROM_GIVEN, ONE_MOVE, COMPARE = range(7)
# The entries of `Space.tally`. EXPANDED states have their edges, and WIN is the first won state.
ROOM, WIDTH, STATES, EXPANDED, WIN, IS_FULL, GIVEN_MOVE, IS_ALIVE, TOUCHED, _STAMP = range(10)
SPARE = 10  # for the rules' own use
_EDGES_PER_STATE, _MOST_WORDS = 4, 24_000_000
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Space(NamedTuple):
    """The tables of one exploration, which the next may use again."""

    words: Ints
    slots: Cells  # by hash: a state's number plus one, above the stamp of its exploration
    states: Cells  # these three are as in a `Graph`
    edges: Cells
    contacts: Cells
    changed: Bytes  # by edge, after COMPARE
    tally: Ints


Entry = Callable[[Ints, Bytes, Space, int], None]  # (table, grid, space, job)


class CapReachedError(Exception):
    """A search had more states than its cap, so the answer is unknown."""

    def __init__(self, cap: int) -> None:
        super().__init__(f"the search reached its cap of {cap:,} states")


def new_space(room: int, width: int, most_contacts: int) -> Space:
    """Returns tables for `room` states, or for fewer if they are very wide."""
    room = max(1, min(room, _MOST_WORDS // width))
    states, edges = room + MOST_MOVES + 1, _EDGES_PER_STATE * room + MOST_MOVES + 1
    tally = np.zeros(SPARE + 1, np.int64)
    tally[ROOM], slots = room, 4
    while slots <= 2 * states:
        slots *= 2
    return Space(
        np.empty(states * width, np.int64),
        np.zeros(slots, np.int32),
        np.empty((states, graphs.STATE_COLUMNS), np.int32),
        np.empty((edges, graphs.EDGE_COLUMNS), np.int32),
        np.empty(edges + MOST_MOVES * most_contacts, np.int32),
        np.empty(edges, np.uint8),
        tally,
    )


def graph_in(space: Space) -> Graph:
    """Returns the graph that an exploration has left in `space`."""
    states = space.states[: space.tally[STATES] + 1]
    edges = space.edges[: states[-1, FIRST_EDGE] + 1]
    return Graph(states, edges, space.contacts[: edges[-1, graphs.FIRST_CONTACT]])


def table_of(*parts: Sequence[int] | Ints) -> Ints:
    """Returns one array that holds all of `parts`, for `part` to take out again."""
    flat = [np.asarray(each, np.int64).ravel() for each in parts]
    return np.concatenate([len(flat) + 1 + np.cumsum([0, *map(len, flat)]), *flat])


@kernel
def part(table: Ints, index: int) -> Ints:
    """Returns one of the parts of a table."""
    return table[table[index] : table[index + 1]]


class Explorer(NamedTuple):
    """One set of rules, ready for any level: their kernel, and the numbers that it reads."""

    entry: Entry
    table: Ints
    # For a user's rules, which can fail: it raises their error, unless the level has no start.
    explain: Callable[[Bytes, Exception], None] | None = None

    def run(self, grid: Bytes, space: Space, job: int) -> None:
        """Does one job in `space`."""
        try:
            self.entry(self.table, np.array(grid), space, job)
            return
        except Exception as error:
            if self.explain is None:
                raise
            failure = error
        self.explain(grid, failure)
        no_start(space)

    def explore_up_to(self, grid: Bytes, room: int) -> Space:
        """Explores from the level's start, and stops where it would pass `room` states."""
        width = 8
        while True:
            self.run(grid, space := new_space(room, width, most_contacts(grid)), EVERYTHING)
            if space.tally[WIDTH] <= width:
                return space
            width = int(space.tally[WIDTH])

    def first_state(self, grid: Bytes) -> tuple[list[int], int]:
        """Returns the first state of a play and its cell, which is NO_CELL if there is none."""
        space = self.explore_up_to(grid, 1)
        cell = int(space.states[0, CELL]) if space.tally[STATES] else NO_CELL
        return space.words[: space.tally[WIDTH]].tolist(), cell


@lean_kernel
def no_start(space: Space) -> None:
    """Leaves in `space` the exploration of a level in which no play begins."""
    tally = space.tally
    tally[WIDTH] = tally[STATES] = tally[EXPANDED] = tally[IS_FULL] = 0
    space.states[0, FIRST_EDGE], space.edges[0, graphs.FIRST_CONTACT], tally[WIN] = 0, 0, -1


def most_contacts(grid: Bytes) -> int:
    """Returns the most contacts that any rules may note in one move."""
    return int(8 * (grid.shape[0] + grid.shape[1]) + 16)


@intrinsic
def _lowest_bit(context: Any, bits: Any) -> Any:
    """Returns the place of the lowest bit that is set. There must be one."""
    return bits(bits), lambda _, builder, __, given: builder.cttz(given[0], cgutils.true_bit)


@lean_kernel
def _highest_bit(number: int) -> int:
    place = 0
    while number >> place > 1:
        place += 1
    return place


@lean_kernel
def _are_equal(words: Ints, one: int, other: int, width: int) -> bool:
    differs = np.uint64(0)
    for word in range(width):
        differs |= np.uint64(words[np.uintp(one + word)] ^ words[np.uintp(other + word)])
        differs = _turned(differs)  # or it is vectorised, which stalls on words just written
    return bool(differs == 0)


@lean_kernel
def _turned(bits: np.uint64) -> np.uint64:
    return bits >> np.uint64(31) | bits << np.uint64(33)


@lean_kernel
def _number(words: Ints, slots: Cells, stamp: int, new: int, width: int) -> int:
    """Returns the number of the state that equals the one written as `new`, or else `new`."""
    mixed = np.uint64(0)
    for word in range(width):
        mixed = (mixed ^ np.uint64(words[np.uintp(new * width + word)])) * _SCRAMBLE
        mixed = _turned(mixed)
    slot = np.int64(mixed * _SCRAMBLE >> np.uint64(33))
    while True:  # only a collision branches, since whether a state is new cannot be predicted
        slot &= len(slots) - 1
        found = int(np.int64(min(np.uint64(slots[np.uintp(slot)] - stamp - 1), np.uint64(new))))
        if _are_equal(words, found * width, new * width, width):
            slots[np.uintp(slot)] = stamp + found + 1
            return found
        slot += 1


@lean_kernel
def _fresh_stamp(slots: Cells, tally: Ints) -> int:
    """Returns a number that no slot is above, so that the slots seldom need clearing."""
    if tally[_STAMP] > 2**30:
        for slot in range(len(slots)):
            slots[slot] = 0
        tally[_STAMP] = 0
    tally[_STAMP] += len(slots)
    return int(tally[_STAMP] - len(slots))


@template
def explore_all(
    own_world: World,
    space: Space,
    job: int,
    width: int,
    begin: Callable[[World, int, Ints, int], int],
    look: Callable[[World, Ints, int], Look],
    step: Callable[[World, Ints, int, int, int, Cells, int], Step],
    wait: int,
) -> None:
    """Does a job, breadth first. A state is MOVING if the move `wait` takes it off its cell."""
    world = borrowed(own_world)  # counting references would take longer than the moves do
    words, slots, states, edges, contacts, changed, tally = borrowed(space)
    room = min(tally[ROOM], len(words) // width - MOST_MOVES - 1)
    most_edges, stamp = len(edges) - MOST_MOVES - 1, _fresh_stamp(slots, tally)
    ends_at_win = job in (UNTIL_WIN, GRAPH_UNTIL_WIN)
    ends_at_win |= job == FROM_GIVEN and tally[GIVEN_MOVE] == TO_A_WIN
    slots = slots[: 4 << _highest_bit(max(room, 0) + MOST_MOVES + 1)]  # few enough to stay cached
    count, made, noted, number, win, cell = 0, 0, 0, 0, -1, NO_CELL
    while job != COMPARE and count <= room:
        if job < FROM_GIVEN:
            cell = begin(world, cell, words, count * width)
        else:
            cell = NO_CELL if count else states[0, CELL]
        if cell == NO_CELL:
            break
        _number(words, slots, stamp, count, width)
        states[count, CELL], states[count, DEPTH], states[count, graphs.PARENT] = cell, 0, -1
        count += 1
    count = tally[STATES] if job == COMPARE else count
    while number < count and (job == COMPARE or (max(made, noted) <= most_edges and count <= room)):
        at, row = number * width, np.uintp(number)
        depth = states[row, DEPTH] + 1
        moves, kind, stops = look(world, words, at)
        if job == COMPARE:
            moves = 0
            for known in range(states[row, FIRST_EDGE], states[row + 1, FIRST_EDGE]):
                moves |= 1 << edges[known, MOVE]
        else:
            states[row, graphs.KIND], states[row, FIRST_EDGE] = kind, made
            states[row, graphs.STOPS] = stops
            moves = 1 << tally[GIVEN_MOVE] if job == ONE_MOVE else moves * (kind != WON)
            if kind == WON and win < 0:
                win = number
                if ends_at_win:
                    break
        while moves:
            move, moves = _lowest_bit(moves), moves & moves - 1
            to, spare = count * width, most_edges if job == COMPARE else noted
            lives, cell, jumped, touched = step(world, words, at, to, move, contacts, spare)
            if job >= ONE_MOVE:
                if job == ONE_MOVE:
                    tally[IS_ALIVE], tally[TOUCHED], states[1, CELL] = lives, touched, cell
                else:
                    target = edges[made, graphs.TARGET] * width
                    changed[made] = not (lives and _are_equal(words, to, target, width))
                    made += 1
                continue
            if move == wait and (not lives or cell != states[row, CELL]):
                states[row, graphs.KIND] = graphs.MOVING
            if not lives:
                continue
            target, new = _number(words, slots, stamp, count, width), np.uintp(count)
            states[new, CELL], states[new, DEPTH] = cell, depth
            states[new, graphs.PARENT], states[new, graphs.LAST_MOVE] = number, move
            count += target == count
            if job < EVERYTHING or (target == number and kind == STANDING and not jumped):
                continue
            edge = np.uintp(made)
            edges[edge, graphs.SOURCE], edges[edge, graphs.TARGET] = number, target
            edges[edge, MOVE], edges[edge, graphs.JUMPED] = move, jumped
            edges[edge, graphs.FIRST_CONTACT] = noted
            made, noted = made + 1, touched
        number += 1
    if job != COMPARE:
        for unseen in range(number, count + 1):
            states[unseen, FIRST_EDGE] = made
        edges[made, graphs.FIRST_CONTACT] = noted
        tally[WIDTH], tally[STATES], tally[EXPANDED], tally[WIN] = width, count, number, win
        tally[IS_FULL] = room < 0 or (number < count and not (ends_at_win and win >= 0))
    keep_alive((own_world, space))
