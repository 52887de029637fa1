"""Where every move leads from every state of a level, with the moves that a graph leaves out."""

from typing import NamedTuple

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Cells, Flags, Ints
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.solving import graph as graphs
from pcgrl.problems.solving.by_move import PYTHON_STATE_CAP, Player
from pcgrl.problems.solving.explorer import (
    EVERYTHING,
    MOST_MOVES,
    CapReachedError,
    Explorer,
    Space,
    graph_in,
    most_contacts,
)
from pcgrl.problems.solving.findings import compiled_rules, player_without
from pcgrl.problems.solving.graph import FIRST_CONTACT, FIRST_EDGE, MOVE, SOURCE, TARGET, Graph
from pcgrl.problems.solving.health_search import health_after

LOSES, _STAYS = -1, -2  # in place of a state, or of an edge
_CAP, _MOST_USED, _FIRST_ROOM, _GROWTH = 500_000, 62, 2000, 8


class Transitions(NamedTuple):
    """A level as a table. Play begins in state 0, and there is none if it cannot begin."""

    after: Cells  # [state, move]: the next state, or LOSES. A won state leads to itself.
    cells: Cells  # the player's, as `y * width + x`
    is_won: Flags


def transitions(problem: Problem, grid: Bytes, cap: int = _CAP) -> Transitions:
    """Returns the table of a level. Raises CapReachedError past `cap` states."""
    if not (rules := compiled_rules(problem)):
        return _by_move(player_without(problem, grid), min(cap, PYTHON_STATE_CAP))
    space = rules.explorer.explore(grid, EVERYTHING, cap)
    graph = graph_in(space)
    states, edges = graph.states[:-1], _edges_by_move(rules.explorer, grid, space, problem)
    own = np.arange(len(states), dtype=np.int32)
    after = np.where(edges == _STAYS, own[:, None], graph.edges[edges.clip(0), TARGET])
    after[edges == LOSES] = LOSES
    if (health := rules.health) and len(states):
        changes = rules.tiles_of_health
        change = np.array([changes.get(tile, 0) for tile in range(len(problem.tiles))])[
            grid.ravel()
        ]
        once = np.array([tile.collectible for tile in problem.tiles])[grid.ravel()] & (change != 0)
        if once.sum() > _MOST_USED:
            raise CapReachedError(cap)
        bits, room = once << (np.cumsum(once) - once), min(cap, _FIRST_ROOM)
        while not len((found := _with_health(graph, edges, health, change, bits, room))[0]):
            if room == cap:
                raise CapReachedError(cap)
            room = min(cap, room * _GROWTH)
        after, states = found[0], states[found[1]]
    return Transitions(after, states[:, graphs.CELL], states[:, graphs.KIND] == graphs.WON)


def _edges_by_move(explorer: Explorer, grid: Bytes, space: Space, problem: Problem) -> Cells:
    """Returns `[state, move]`: the edge that does the same, or _STAYS, or LOSES.

    A move with no edge stays, does what another does, or loses. COMPARE tests one guess for each.
    """
    states, edges, _ = graph_in(space)
    found = np.full((len(states) - 1, len(problem.moves)), LOSES, np.int32)
    found[edges[:-1, SOURCE], edges[:-1, MOVE]] = np.arange(len(edges) - 1)
    found[states[:-1, graphs.KIND] == graphs.WON] = _STAYS
    sources, moves = np.nonzero(found == LOSES)
    room, guesses = len(sources) + MOST_MOVES + 1, np.full(len(sources), _STAYS)
    trial = space._replace(
        states=states.copy(),
        edges=np.empty((room, graphs.EDGE_COLUMNS), np.int32),
        contacts=np.empty(room + MOST_MOVES * most_contacts(grid), np.int32),
        changed=np.empty(room, np.uint8),
    )
    while count := len(sources):
        trial.states[:, FIRST_EDGE] = np.searchsorted(sources, np.arange(len(states)))
        trial.edges[:count, MOVE] = moves
        trial.edges[:count, TARGET] = sources if guesses[0] == _STAYS else edges[guesses, TARGET]
        is_right = explorer.compare(grid, trial)[:count] == 0
        found[sources[is_right], moves[is_right]] = guesses[is_right]
        guesses = states[sources, FIRST_EDGE] if guesses[0] == _STAYS else guesses + 1
        left = ~is_right & (guesses < states[sources + 1, FIRST_EDGE])
        sources, moves, guesses = sources[left], moves[left], guesses[left]
    return found


@kernel
def _with_health(
    graph: Graph, edges: Cells, most: int, change: Ints, bits: Ints, room: int
) -> tuple[Cells, Ints]:
    """Returns the table in which states have health and used tiles, and their states in `graph`.

    `bits` has one for each cell that can be used up. Past `room` states, both results are empty.
    """
    after, nodes = np.empty((room, edges.shape[1]), np.int32), np.empty((room, 3), np.int64)
    table, count, node = graphs.new_table(room + 1), 1, 0
    nodes[0, 0], nodes[0, 1], nodes[0, 2] = 0, most, 0
    table[graphs.find(table, graphs.scrambled(graphs.scrambled(0) + most)), 1] = 1
    while node < count:
        for move in range(edges.shape[1]):
            edge, health, used = edges[nodes[node, 0], move], nodes[node, 1], nodes[node, 2]
            after[node, move] = node if edge == _STAYS else LOSES
            if edge < 0:
                continue
            for at in range(graph.edges[edge, FIRST_CONTACT], graph.edges[edge + 1, FIRST_CONTACT]):
                cell, how = divmod(graph.contacts[at], graphs.CONTACT_KINDS)
                if health and change[cell] and not used & bits[cell]:
                    health, is_used = health_after(health, most, change[cell], bits[cell] > 0, how)
                    used |= bits[cell] * is_used
            if not health:
                continue
            state = graph.edges[edge, TARGET]
            key = graphs.scrambled(graphs.scrambled(used) + state * (most + 1) + health)
            row = graphs.find(table, key)
            if not table[row, 1]:
                if count == room:
                    return after[:0], nodes[:0, 0].copy()
                nodes[count, 0], nodes[count, 1], nodes[count, 2] = state, health, used
                table[row, 1] = count = count + 1
            after[node, move] = table[row, 1] - 1
        node += 1
    return after[:count], nodes[:count, 0].copy()


def _by_move(player: Player, cap: int) -> Transitions:
    queue = [each for each in [player.first] if each and each.outcome != "lost"]
    numbers, after, (height, width) = dict.fromkeys(queue, 0), [], player.shape
    for state in queue:
        for letter in player.moves:
            reached = player.move(state, letter) if state.outcome == "playing" else state
            if reached.outcome != "lost" and numbers.setdefault(reached, len(queue)) == len(queue):
                queue.append(reached)
            after.append(numbers.get(reached, LOSES))
        if len(queue) > cap:
            raise CapReachedError(cap)
    xs, ys = np.array([each[:2] for each in queue], np.int32).reshape(-1, 2).T
    return Transitions(
        np.array(after, np.int32).reshape(-1, len(player.moves)),
        ys.clip(0, height - 1) * width + xs.clip(0, width - 1),
        np.array([each.outcome == "won" for each in queue], bool),
    )
