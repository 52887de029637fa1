"""The fewest moves, in any win, that would have ended otherwise without some effects."""

import numpy as np

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.core.rules import PLAYING, WON
from pcgrl.kernels.addresses import call, call_for
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.metrics import play_kinds as k
from pcgrl.problems.metrics.grid_kinds import OTHERS
from pcgrl.problems.solving import graph as g
from pcgrl.problems.solving import plays as p
from pcgrl.problems.solving.explorer import MOST_MOVES, part
from pcgrl.problems.solving.health_search import OUT_OF_ROOM
from pcgrl.problems.solving.searching import OUTCOME, capped_at, compared

_ONE_MARK = 1 << 30  # what a marked edge costs, so that wins with fewer come first
_MOST_POSITIONS, _MOST_WORDS, _FIRST_ROOM, _GROWTH = 100_000, 24_000_000, 2000, 8


@kernel
def by_graph(row: Ints, table: Ints, grid: Bytes, plays: p.Plays, cap: int) -> int:
    """Measures a level that has a win. Its first part is the rules without the effects.

    Where the player survives no such win, it asks `by_positions`, whose address is in OTHERS.
    """
    if not plays.notes[p.HAS_GRAPH]:
        return p.CAPPED
    states, count = plays.graph.states, len(plays.graph.edges) - 1
    edges = np.zeros((count + MOST_MOVES + 1, g.EDGE_COLUMNS), np.int32)
    for entry in range(count * g.EDGE_COLUMNS):
        edges.flat[entry] = plays.graph.edges.flat[entry]
    edges[count, g.FIRST_CONTACT], marked = len(plays.graph.contacts), np.zeros(count, np.uint8)
    if not compared(part(table, row[k.FIRST_PART]), grid, plays.words, states, edges, marked):
        return p.FAILED
    by_state, fewest = g.fewest_marked(states, edges, marked, len(states) - 1), g.NO_WAY
    for state in range(len(by_state)):
        fewest = min(fewest, by_state[state]) if states[state, g.KIND] == g.WON else fewest
    if not plays.health.most:
        return fewest
    for edge in range(count):
        edges[edge, g.JUMPED] += _ONE_MARK * marked[edge]
    dearer, notes = g.Graph(states, edges, plays.graph.contacts), plays.notes.copy()
    notes[p.SPENT] = 0
    cost, path = p.best_alive(dearer, plays.health, plays.costs, g.NO_CELL, notes)
    if cost == OUT_OF_ROOM:
        return p.CAPPED
    used = 0
    for edge in path:
        used += marked[edge]
    if cost < g.NO_WAY and used == fewest:
        return fewest
    return call(row[OTHERS], row, table, grid, plays, cap)


@kernel
def by_positions(row: Ints, table: Ints, grid: Bytes, plays: p.Plays, cap: int) -> int:
    """Does the same by single moves, in which a change of health is a difference too."""
    most, other = capped_at(_MOST_POSITIONS, cap), part(table, row[k.FIRST_PART])
    room = min(most, _FIRST_ROOM)
    while True:
        found = _fewest(part(table, k.SETTINGS), part(table, k.RULES), other, grid, room)
        if found != p.CAPPED or room == most:
            return found
        room = min(most, room * _GROWTH)


@kernel
def _fewest(settings: Ints, rules: Ints, other: Ints, grid: Bytes, room: int) -> int:
    """Takes the positions of one cost from a stack, and those that cost more from a queue."""
    move, moves, none = settings[k.MOVE], settings[k.MOVE_COUNT], (rules[:0], rules[:0])
    stack, queue = np.empty(room * moves + 1, np.int64), np.empty((room * moves + 1, 2), np.int64)
    # Each position lies in `pool` once, after its length and whether it has been taken.
    table, pool, end = g.new_table(len(stack)), np.empty(16 * room, np.int64), 1
    pool, end, queue[0, 0] = _kept(
        table, pool, end, call_for(none, move, rules, grid, none[0], 0)[0]
    )
    queue[0, 1], height, head, tail, taken, cost = 0, 0, 0, 1, 0, 0
    while (height or head < tail) and end < _MOST_WORDS:
        if height:
            place, height = stack[height - 1], height - 1
        else:
            place, cost, head = queue[head, 0], queue[head, 1], head + 1
        at = pool[place + 2 : place + 2 + pool[place]]
        if at[OUTCOME] == WON:
            return cost
        if at[OUTCOME] != PLAYING or pool[place + 1]:
            continue
        pool[place + 1], taken = 1, taken + 1
        if taken > room:
            return p.CAPPED
        for each in range(moves):
            after = call_for(none, move, rules, grid, at, each)[0]
            pool, end, place = _kept(table, pool, end, after)
            if _hash(after) == _hash(call_for(none, move, other, grid, at, each)[0]):
                stack[height], height = place, height + 1
            else:
                queue[tail, 0], queue[tail, 1], tail = place, cost + 1, tail + 1
    return 0 if end < _MOST_WORDS else p.CAPPED


@lean_kernel
def _hash(at: Ints) -> int:
    mixed = len(at)
    for number in at:
        mixed = g.scrambled(g.scrambled(mixed) + number)
    return mixed


@kernel
def _kept(table: Ints, pool: Ints, end: int, at: Ints) -> tuple[Ints, int, int]:
    """Returns the pool with a position in it, where its entries end, and where that one lies."""
    row = g.find(table, _hash(at))
    if table[row, 1]:
        return pool, end, int(table[row, 1])
    if end + 2 + len(at) > len(pool):
        old, pool = pool, np.empty(2 * (end + 2 + len(at)), np.int64)
        for index in range(1, end):
            pool[index] = old[index]
    table[row, 1], pool[end], pool[end + 1] = end, len(at), 0
    for index in range(len(at)):
        pool[end + 2 + index] = at[index]
    return pool, end + 2 + len(at), end
