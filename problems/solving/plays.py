"""Questions about all the plays of one level: the best win, detours, and dead ends."""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Flags, Ints
from pcgrl.kernels.addresses import call_for
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.solving import graph as graphs
from pcgrl.problems.solving.explorer import CapReachedError
from pcgrl.problems.solving.graph import CELL, DEPTH, KIND, NO_CELL, NO_WAY, ONE_MOVE, Graph
from pcgrl.problems.solving.health_search import OUT_OF_ROOM, Health

NO_WIN, CAPPED, FAILED = -1, -2, -3  # in place of a number. FAILED: a user's rule raised an error.
# The entries of `Plays.notes`. LENGTH is that of the best win, and CAP the last that was reached.
# A search with health has HEALTH_CAP states, and all of them together twice as many.
LENGTH, HAS_GRAPH, CAP, BEST_ALIVE, HEALTH_CAP, SPENT, NOTES = range(7)
_FIRST_ROOM, _GROWTH = 2048, 8


class Plays(NamedTuple):
    """Everything that a player can do in one level. Cells are numbered `y * width + x`."""

    graph: Graph  # with health left aside
    health: Health  # whose `most` is 0 unless a cell hurts
    words: Ints  # of the explorer's states
    chains: Cells  # of `edges_into`
    costs: Ints  # of `costs_to_win`
    win: Cells  # the edges of the shortest win with the fewest jumps
    through: Ints  # by cell: one more than what `moves_through` has found there
    notes: Ints

    @property
    def states(self) -> Cells:
        """The graph's, without the closing row."""
        return self.graph.states[:-1]

    @property
    def best_win(self) -> Cells | None:
        """`win`, or None if there is none. Raises CapReachedError if that is not known."""
        if self.notes[LENGTH] == CAPPED:
            raise CapReachedError(int(self.notes[CAP]))
        return None if self.notes[LENGTH] < 0 else self.win

    @property
    def can_win(self) -> bool:
        """Whether there is any win. Raises CapReachedError if that is not known."""
        return self.best_win is not None


@kernel
def no_plays() -> Plays:
    """Returns plays of which nothing is known."""
    rows, numbers, notes = (
        np.empty((0, 0), np.int32),
        np.empty(0, np.int32),
        np.zeros(NOTES, np.int64),
    )
    notes[LENGTH], none = CAPPED, notes[:0]
    health = Health(0, none, np.empty(0, np.bool_), 0)
    return Plays(Graph(rows, rows, numbers), health, none, numbers, none, rows, none, notes)


@kernel
def plays_in(graph: Graph, health: Health, words: Ints, cells: int, notes: Ints) -> Plays:
    """Returns the plays of a graph. With health, `notes` give BEST_ALIVE and HEALTH_CAP."""
    chains, start = graphs.edges_into(graph), 0
    costs, path = graphs.costs_to_win(graph, chains, NO_CELL), chains[:0]
    for state in range(len(graph.states) - 1):
        if graph.states[state, DEPTH]:
            break
        start = state if costs[2 * state] < costs[2 * start] else start
    cost = costs[2 * start]
    if cost < NO_WAY and health.most:
        cost, path = best_alive(graph, health, costs, NO_CELL, notes)
    elif cost < NO_WAY:
        path = graphs.cheapest_edges(graph, costs, start)
    win = np.empty((len(path), graphs.EDGE_COLUMNS), np.int32)
    for step in range(len(path)):
        for column in range(graphs.EDGE_COLUMNS):
            win[step, column] = graph.edges[path[step], column]
    notes[LENGTH] = CAPPED if cost == OUT_OF_ROOM else NO_WIN if cost == NO_WAY else len(path)
    notes[HAS_GRAPH] = 1
    return Plays(graph, health, words, chains, costs, win, np.zeros(cells, np.int64), notes)


@kernel
def best_alive(
    graph: Graph, health: Health, costs: Ints, via: int, notes: Ints
) -> tuple[int, Cells]:
    """Returns what `best_win_alive` does, in as much room as it needs and may have."""
    room, found = _more_room(notes, 0), (np.int64(OUT_OF_ROOM), graph.contacts[:0])
    while room and found[0] == OUT_OF_ROOM:
        found = call_for(found, notes[BEST_ALIVE], graph, health, costs, via, room)
        room = _more_room(notes, room) if found[0] == OUT_OF_ROOM else 0
    return found  # type: ignore[return-value]


@lean_kernel
def _more_room(notes: Ints, room: int) -> int:
    """Returns the next room, or 0. Most levels need little, and much takes long to prepare."""
    notes[CAP] = cap = notes[HEALTH_CAP]
    if room == cap or (room and not _spends(notes, room)):
        return 0
    return int(min(cap, max(_FIRST_ROOM, room * _GROWTH)))


@lean_kernel
def _spends(notes: Ints, states: int) -> bool:
    notes[SPENT] += states
    return bool(notes[SPENT] <= 2 * notes[HEALTH_CAP])


@kernel
def find_ways(plays: Plays, grid: Bytes, tiles: int) -> bool:
    """Notes, for `moves_through`, each cell of `tiles`. Returns False if that reaches a cap."""
    graph, notes, unhurt = plays.graph, plays.notes, plays.costs[:0]
    for cell in range(grid.size):
        if not tiles >> grid.flat[cell] & 1 or (len(plays.through) and plays.through[cell]):
            continue
        if notes[LENGTH] < NO_WIN:
            return False
        moves = max(0, notes[LENGTH])
        if moves and cell != graph.states[0, CELL]:
            if not len(unhurt):
                unhurt = graphs.moves_through(graph, plays.costs, grid.size)
            moves = unhurt[cell] % NO_WAY
            if moves and plays.health.most:
                if not _spends(notes, len(graph.states) - 1):
                    return False
                costs = graphs.costs_to_win(graph, plays.chains, cell)
                cost = best_alive(graph, plays.health, costs, cell, notes)[0]
                if cost == OUT_OF_ROOM:
                    return False
                moves = cost % NO_WAY // ONE_MOVE
        plays.through[cell] = moves + 1
    return True


@lean_kernel
def moves_through(plays: Plays, cell: int) -> int:
    """Returns the fewest moves of a win that touches a cell of `find_ways`, or 0 if no win does."""
    return int(plays.through[cell] - 1)


@kernel
def dead_ends(plays: Plays, search: int) -> Flags:
    """Returns, by cell, whether the player can stand there, alive, with no way left to win.

    `search` is the address of `dead_ends_alive`, or 0 to leave health aside. Past a cap, the result
    is empty.
    """
    states, is_stuck = plays.graph.states, np.zeros(len(plays.through), np.bool_)
    room = _more_room(plays.notes, 0) if plays.health.most and search else -1
    while room > 0:
        status, found = call_for((room, is_stuck), search, plays.graph, plays.health, room)
        if status != OUT_OF_ROOM:
            return found
        room = _more_room(plays.notes, room)
    for state in range(len(states) - 1):
        if states[state, KIND] == graphs.STANDING and plays.costs[2 * state] == NO_WAY:
            is_stuck[states[state, CELL]] = True
    return is_stuck if room else is_stuck[:0]
