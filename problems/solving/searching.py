"""Searches a level by any compiled rules, in tables that grow as it needs.

`rules` is the table of `CompiledRules.table`. A position is an array: the player's x and y, the
outcome, and then the `memory` of a `PlayState`. That is the first word of the explorer's state, the
health, how many cells have hurt or healed for good, those cells in order, and the other words.
"""

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.kernels.addresses import BY_INPUT, BY_LIMIT, call, failure_of
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.solving import explorer as e
from pcgrl.problems.solving import graph as g
from pcgrl.problems.solving import plays as p
from pcgrl.problems.solving.explorer import Space, part
from pcgrl.problems.solving.health_search import Health
from pcgrl.problems.solving.plays import Plays

# The parts of the table. PLAYED and BEGUN are the explorer's, for a search and for a start.
SETTINGS, PLAYED, BEGUN, TILES = range(4)
# The settings. Rules are LONG if a level can have more states than the cap, beside a short win. A
# state is won if the WON_BITS of its first word are WON_AS.
# KEEPS: a state is whole after a loss. FORGIVES: where counts are wrong, an error is FAILED.
ENTRY, HEALTH, BEST_ALIVE, HEALTH_CAP, IS_LONG, IS_OWN, WON_BITS, WON_AS, KEEPS, FORGIVES = range(
    10
)
CHANGE, IS_USED_UP, PATROLS, COUNT, TILE_COLUMNS = range(
    5
)  # COUNT is one that rules rely on, or -1
X, Y, OUTCOME, FIRST_WORD, HEALTH_LEFT, USED_COUNT, USED = range(7)  # of a position
# What is wanted: all plays; only their graph; enough to hold a best win; or only a shortest win.
ALL, GRAPH, NEAR, WIN = range(4)
_FIRST_ROOM, _GROWTH, _FIRST_WIDTH = 2000, 4, 8

new_space, most_contacts = kernel(e.new_space), kernel(e.most_contacts)
_graph_in = kernel(e.graph_in)


@kernel
def tiles_of(rules: Ints) -> Ints:
    """Returns the row of each tile."""
    return part(rules, TILES).reshape(-1, TILE_COLUMNS)


@lean_kernel
def capped_at(usual: int, cap: int) -> int:
    """Returns the cap of a search, where 0 asks for the usual one."""
    return min(usual, cap) if cap > 0 else usual


@kernel
def _has_wrong_counts(rules: Ints, grid: Bytes) -> bool:
    tiles, is_wrong = tiles_of(rules), False
    counts = np.zeros(len(tiles), np.int64)
    for cell in range(grid.size):
        counts[grid.flat[cell]] += 1
    for tile in range(len(tiles)):
        is_wrong |= 0 <= tiles[tile, COUNT] != counts[tile]
    return is_wrong


@kernel
def run(rules: Ints, table: int, grid: Bytes, space: Space, job: int) -> None:
    """Does a job by the part `table`. If a user's rule fails and is forgiven, WIN is FAILED."""
    settings = part(rules, SETTINGS)
    if settings[FORGIVES] and _has_wrong_counts(rules, grid):
        failure = failure_of(settings[ENTRY], part(rules, table), grid, space, job)
        if failure != BY_LIMIT:
            if failure:
                e.no_start(space)
                space.tally[e.WIN] = p.FAILED
            return
    call(settings[ENTRY], part(rules, table), grid, space, job)


@kernel
def _cannot_begin(rules: Ints, grid: Bytes, space: Space) -> bool:
    """A user's `begin` refuses a level by an InputError, or by any error if counts are wrong."""
    room, space.tally[e.ROOM] = space.tally[e.ROOM], 0
    failure = failure_of(
        part(rules, SETTINGS)[ENTRY], part(rules, BEGUN), grid, space, e.EVERYTHING
    )
    space.tally[e.ROOM] = room
    return failure == BY_INPUT or (0 != failure != BY_LIMIT and _has_wrong_counts(rules, grid))


@kernel
def explored(rules: Ints, grid: Bytes, at: Ints, job: int, room: int, move: int) -> Space:
    """Does a job from a position, or else from the start. With no room, it only finds the start."""
    given = len(at) - USED - at[USED_COUNT] + 1 if len(at) else 0
    width = given or _FIRST_WIDTH
    while True:
        space = new_space(room, width, most_contacts(grid))
        space.tally[e.ROOM], space.tally[e.GIVEN_MOVE] = min(room, space.tally[e.ROOM]), move
        if given:
            for word in range(given):
                space.words[word] = at[len(at) - given + word] if word else at[FIRST_WORD]
            x, y = min(max(at[X], 0), grid.shape[1] - 1), min(max(at[Y], 0), len(grid) - 1)
            space.states[0, g.CELL] = y * grid.shape[1] + x
        elif part(rules, SETTINGS)[IS_OWN] and _cannot_begin(rules, grid, space):
            e.no_start(space)
            return space
        run(rules, PLAYED if room else BEGUN, grid, space, job)
        if space.tally[e.WIDTH] <= width:
            return space
        width = space.tally[e.WIDTH]


@kernel
def search(rules: Ints, grid: Bytes, at: Ints, wanted: int, cap: int) -> Plays:
    """Returns the plays from the position `at`, or from the start if that is empty."""
    settings, none = part(rules, SETTINGS), p.no_plays()
    has_health, most = settings[HEALTH] != 0, capped_at(e.STATE_CAP, cap)
    only_win = wanted == WIN and not has_health
    is_near = only_win or (wanted >= NEAR and settings[IS_LONG] != 0)
    job = e.UNTIL_WIN if only_win else e.GRAPH_UNTIL_WIN
    job = e.FROM_GIVEN if len(at) else job if is_near and not has_health else e.EVERYTHING
    room = min(most, max(_FIRST_ROOM, 2 * grid.size))
    while True:  # most levels need few states, and room for many takes long to prepare
        space = explored(rules, grid, at, job, room, e.TO_A_WIN if only_win else e.NO_MOVE)
        is_full, win = space.tally[e.IS_FULL], space.tally[e.WIN]
        if win == p.FAILED or (only_win and (win >= 0 or not is_full)):
            edges = _way_to(space.states, win)
            none.notes[p.LENGTH] = win if win < 0 else len(edges)
            return _with(none, none.graph, none.words, edges)
        if not is_full or (is_near and win >= 0):
            graph, notes = _graph_of(space, settings[IS_OWN] != 0), np.zeros(p.NOTES, np.int64)
            if wanted == GRAPH:
                none.notes[p.HAS_GRAPH] = 1
                return _with(none, graph, space.words, none.win)
            notes[p.BEST_ALIVE] = settings[BEST_ALIVE]
            notes[p.HEALTH_CAP] = capped_at(settings[HEALTH_CAP], cap)
            plays = p.plays_in(graph, health_in(rules, grid, at), space.words, grid.size, notes)
            if not is_full or notes[p.LENGTH] == p.CAPPED:
                return plays
            if 0 <= notes[p.LENGTH] <= graph.states[space.tally[e.EXPANDED], g.DEPTH]:
                return plays  # else one that is shorter, or is survived, may lie further on
        if room == most or space.tally[e.ROOM] < room:
            none.notes[p.CAP] = space.tally[e.ROOM]
            return none
        room = min(most, room * _GROWTH)


@kernel
def _with(none: Plays, graph: g.Graph, words: Ints, win: Cells) -> Plays:
    return Plays(graph, none.health, words, none.chains, none.costs, win, none.through, none.notes)


@kernel
def _way_to(states: Cells, state: int) -> Cells:
    """Returns the edges by which the explorer first came to `state`, or none if that is below 0."""
    edges = np.zeros((states[state, g.DEPTH] if state >= 0 else 0, g.EDGE_COLUMNS), np.int32)
    for step in range(len(edges) - 1, -1, -1):
        edges[step, g.TARGET], edges[step, g.MOVE] = state, states[state, g.LAST_MOVE]
        edges[step, g.SOURCE] = state = states[state, g.PARENT]
    return edges


@kernel
def _graph_of(space: Space, is_own: bool) -> g.Graph:
    states, edges, contacts = _graph_in(space)
    for unseen in range(max(space.tally[e.EXPANDED], space.tally[e.WIN] + 1), len(states) - 1):
        states[unseen, g.KIND] = states[unseen, g.STOPS] = 0
    if is_own:  # a move touches the cell that it ends on
        contacts = space.contacts[: len(edges) - 1]
        for edge in range(len(edges)):
            edges[edge, g.FIRST_CONTACT] = edge
        for edge in range(len(contacts)):
            contacts[edge] = states[edges[edge, g.TARGET], g.CELL] * g.CONTACT_KINDS + g.SURE
    return g.Graph(states, edges, contacts)


@kernel
def health_in(rules: Ints, grid: Bytes, at: Ints) -> Health:
    """Returns what the cells do to the health from a position on, or from the start."""
    most, tiles, hurts = part(rules, SETTINGS)[HEALTH], tiles_of(rules), False
    cells = grid.size if most else 0
    change, once = np.empty(cells, np.int64), np.empty(cells, np.bool_)
    for cell in range(cells):
        change[cell], once[cell] = (
            tiles[grid.flat[cell], CHANGE],
            tiles[grid.flat[cell], IS_USED_UP],
        )
        hurts |= change[cell] < 0
    for index in range(at[USED_COUNT] if len(at) else 0):
        change[at[USED + index]] = 0
    return Health(most * hurts, change, once, at[HEALTH_LEFT] if len(at) else most)


@kernel
def compared(
    rules: Ints, grid: Bytes, words: Ints, states: Cells, edges: Cells, changed: Bytes
) -> bool:
    """Marks the `edges` that end otherwise under `rules`, and returns False if those fail.

    The edges must be followed by MOST_MOVES + 1 rows more.
    """
    tally = np.zeros(e.SPARE + 1, np.int64)
    tally[e.STATES] = len(states) - 1
    contacts = np.empty(len(edges) + e.MOST_MOVES * most_contacts(grid), np.int32)
    run(
        rules,
        PLAYED,
        grid,
        Space(words, contacts[:1], states, edges, contacts, changed, tally),
        e.COMPARE,
    )
    return bool(tally[e.WIN] != p.FAILED)
