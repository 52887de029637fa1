"""One kernel for the kinds of metric that ask only about a level's plays, however found."""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.metrics.grid_kinds import CHOSEN, GRID_KINDS, KIND, OTHERS
from pcgrl.problems.solving import graph as g
from pcgrl.problems.solving import plays as p
from pcgrl.problems.solving.plays import CAPPED, Plays

# The kinds after those of the grid. From SHORT_BY on, they need the rules too.
MOVES, JUMPS, DEAD_ENDS, REACHABLE, DETOUR, VISIT, VISIT_JUMPS = range(GRID_KINDS, GRID_KINDS + 7)
SHORT_BY, NEEDS, USES, WIN_CHANCE = range(VISIT_JUMPS + 1, VISIT_JUMPS + 5)
# A metric's numbers after those of `read_grid`. ADDRESS is that of the kind's own search, WANTED
# says which plays it reads, and it has the parts of the table from its FIRST_PART on.
ADDRESS, WANTED, FIRST_PART, COLUMN, IF_CAPPED, IS_DRAWN, IS_SURE, ROW = range(4, 12)
# The parts of a table of metrics, and its settings: three addresses, how many moves the game has,
# and a bit for each WANTED.
SETTINGS, ROWS, RULES, OWN_PARTS = range(4)
SEARCH, MOVE, READ_GRID, MOVE_COUNT, ALL_WANTED = range(5)


@kernel
def read_plays(row: Ints, stops: Ints, grid: Bytes, plays: Plays, faults: Flags) -> int:
    """Returns a metric's value or CAPPED, and marks the cells that are at fault.

    A VISIT has the tiles of its start and of each stop in `stops`, and its landmarks in OTHERS.
    """
    kind, length, total = row[KIND], plays.notes[p.LENGTH], 0
    if kind <= JUMPS:
        for step in range(len(plays.win)):
            total += plays.win[step, g.JUMPED] if kind == JUMPS else 1
        return int(length if length < p.NO_WIN else total)
    if kind == DEAD_ENDS:
        is_stuck = p.dead_ends(plays, row[ADDRESS])
        for cell in range(len(is_stuck)):
            faults[cell], total = is_stuck[cell], total + is_stuck[cell]
        return total if len(is_stuck) else CAPPED
    if kind <= DETOUR:
        is_known = p.find_ways(plays, grid, row[CHOSEN]) and (kind != DETOUR or length >= p.NO_WIN)
        return _of_ways(kind, row[CHOSEN], grid, plays, faults) if is_known else CAPPED
    seen = doubled = 0
    for cell in range(grid.size):
        bit = int(1 << grid.flat[cell])
        seen, doubled = seen | bit, doubled | seen & bit
    if row[OTHERS] & (doubled | ~seen):
        return 0
    if not plays.notes[p.HAS_GRAPH]:
        return CAPPED
    moves, jumps = _shortest_visit(plays.graph, grid, stops)
    return moves if kind == VISIT else jumps


@lean_kernel
def _of_ways(kind: int, tiles: int, grid: Bytes, plays: Plays, faults: Flags) -> int:
    """Returns the per cent of the tiles that some win touches, or the fewest extra moves of one."""
    total, touched, least = 0, 0, g.NO_WAY
    for cell in range(grid.size):
        if tiles >> grid.flat[cell] & 1:
            moves = p.moves_through(plays, cell)
            total, touched, least = total + 1, touched + (moves > 0), min(least, moves or g.NO_WAY)
    for cell in range(grid.size):
        if tiles >> grid.flat[cell] & 1:
            faults[cell] = p.moves_through(plays, cell) == (least if kind == DETOUR else 0)
    if kind == DETOUR:
        return int(least - plays.notes[p.LENGTH]) if touched else 0
    return 100 * touched // total if total else 100


@kernel
def _shortest_visit(graph: g.Graph, grid: Bytes, stops: Ints) -> tuple[int, int]:
    """Returns the fewest moves, and then jumps, that touch a cell of each stop in turn.

    It begins where the player first gets to a cell of the first. With no such play, both are 0.
    """
    states, edges, legs = graph.states, graph.edges, len(stops)
    # A node is a state times `legs`, plus the stops made. Its cost is one move too high, or 0.
    costs, queue = np.zeros(len(states) * legs, np.int64), np.empty(len(states) * legs, np.int64)
    is_seen, head, tail, best = np.zeros(grid.size, np.bool_), 0, 0, g.NO_WAY
    for state in range(len(states) - 1):
        cell = states[state, g.CELL]
        if stops[0] >> grid.flat[cell] & 1 and not is_seen[cell]:
            is_seen[cell], costs[state * legs] = True, g.ONE_MOVE
            queue[tail], tail = state * legs, tail + 1
    while head < tail and costs[queue[head]] // g.ONE_MOVE <= best // g.ONE_MOVE:
        node, head = queue[head], head + 1
        state, made = divmod(node, legs)
        if made == legs - 1:
            best = min(best, costs[node])
            continue
        for edge in range(states[state, g.FIRST_EDGE], states[state + 1, g.FIRST_EDGE]):
            arrives = 0
            for at in range(edges[edge, g.FIRST_CONTACT], edges[edge + 1, g.FIRST_CONTACT]):
                arrives |= stops[made + 1] >> grid.flat[graph.contacts[at] // g.CONTACT_KINDS] & 1
            after = edges[edge, g.TARGET] * legs + made + arrives
            cost = costs[node] + g.ONE_MOVE + edges[edge, g.JUMPED]
            if not costs[after]:
                queue[tail], tail = after, tail + 1
            costs[after] = min(cost, costs[after] or cost)
    return divmod(best - g.ONE_MOVE, g.ONE_MOVE) if best < g.NO_WAY else (0, 0)
