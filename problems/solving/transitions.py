"""Where every move leads from every state of a level, with the moves that a graph leaves out."""

from typing import NamedTuple

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Cells, Flags, Ints
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.solving import graph as graphs
from pcgrl.problems.solving.by_move import PYTHON_STATE_CAP, Player
from pcgrl.problems.solving.explorer import MOST_MOVES, CapReachedError
from pcgrl.problems.solving.findings import compiled_rules, player_without
from pcgrl.problems.solving.graph import FIRST_CONTACT, FIRST_EDGE, MOVE, SOURCE, TARGET, Graph
from pcgrl.problems.solving.health_search import health_after
from pcgrl.problems.solving.plays import CAPPED, FAILED, Plays
from pcgrl.problems.solving.searching import GRAPH, compared, health_in

LOSES, _STAYS = -1, -2  # in place of a state, or of an edge
_GUESS = FIRST_CONTACT  # a column that COMPARE does not read
USUAL_CAP, _MOST_USED, _FIRST_ROOM, _GROWTH = 500_000, 62, 2000, 8


class Transitions(NamedTuple):
    """A level as a table. Play begins in state 0, and there is none if it cannot begin."""

    after: Cells  # [state, move]: the next state, or LOSES. A won state leads to itself.
    cells: Cells  # the player's, as `y * width + x`
    is_won: Flags


def transitions(problem: Problem, grid: Bytes, cap: int = USUAL_CAP) -> Transitions:
    """Returns the table of a level. Raises CapReachedError past `cap` states."""
    if not (rules := compiled_rules(problem)):
        return _by_move(player_without(problem, grid), min(cap, PYTHON_STATE_CAP))
    graph, moves = rules.plays(grid, GRAPH, cap=cap), len(problem.moves)
    status, *found = rules.asked(
        grid, lambda: table_in(rules.table(), grid.copy(), graph, moves, cap)
    )
    if status == CAPPED:
        raise CapReachedError(cap)
    return Transitions(*found)  # type: ignore[arg-type]


@kernel
def table_in(
    rules: Ints, grid: Bytes, plays: Plays, moves: int, cap: int
) -> tuple[int, Cells, Cells, Flags]:
    """Returns 0, CAPPED or FAILED, and the `Transitions` of a level's whole graph."""
    graph, health, count = plays.graph, health_in(rules, grid, rules[:0]), 0
    edges, is_done = _edges_by_move(rules, grid, plays, moves)
    bits, most = np.zeros(len(health.change), np.int64), health.first
    for cell in range(len(bits)):
        if health.once[cell] and health.change[cell]:
            bits[cell], count = 1 << min(count, _MOST_USED), count + 1
    status = CAPPED if count > _MOST_USED else 0 if is_done else FAILED
    after, states, room = edges, np.arange(len(edges)), 0
    while most and len(edges) and not status and not (room and len(after)):
        status, room = CAPPED * (room == cap), min(cap, max(_FIRST_ROOM, room * _GROWTH))
        if not status:
            after, states = _with_health(graph, edges, most, health.change, bits, room)
    cells, is_won = np.empty(len(states), np.int32), np.empty(len(states), np.bool_)
    for node, state in enumerate(states):
        cells[node] = graph.states[state, graphs.CELL]
        is_won[node] = graph.states[state, graphs.KIND] == graphs.WON
        for move in range(0 if most else moves):
            edge = edges[node, move]
            after[node, move] = (
                graph.edges[edge, TARGET] if edge >= 0 else node if edge == _STAYS else LOSES
            )
    return status, after, cells, is_won


@kernel
def _edges_by_move(rules: Ints, grid: Bytes, plays: Plays, moves: int) -> tuple[Cells, bool]:
    """Returns `[state, move]`: the edge that does the same, _STAYS or LOSES; and False on FAILED.

    A move with no edge stays, does what another does, or loses. COMPARE tests one guess for each.
    """
    states, edges, trial = plays.graph.states, plays.graph.edges, plays.graph.states.copy()
    found = np.empty((len(states) - 1, moves), np.int32)
    for state in range(len(found)):
        for move in range(moves):
            found[state, move] = _STAYS if states[state, graphs.KIND] == graphs.WON else LOSES
    for edge in range(len(edges) - 1):
        found[edges[edge, SOURCE], edges[edge, MOVE]] = edge
    guesses = np.empty((found.size - len(edges) + MOST_MOVES + 2, graphs.EDGE_COLUMNS), np.int32)
    changed = np.empty(len(guesses), np.uint8)
    for turn in range(moves + 1):
        count = 0
        for state in range(len(found)):
            trial[state, FIRST_EDGE], edge = count, states[state, FIRST_EDGE] + turn - 1
            for move in range(moves if edge < states[state + 1, FIRST_EDGE] else 0):
                if found[state, move] == LOSES:
                    guesses[count, SOURCE], guesses[count, MOVE] = state, move
                    guesses[count, TARGET] = edges[edge, TARGET] if turn else state
                    guesses[count, _GUESS], count = edge if turn else _STAYS, count + 1
        trial[len(found), FIRST_EDGE] = count
        if count and not compared(rules, grid, plays.words, trial, guesses, changed):
            return found, False
        for index in range(count):
            if not changed[index]:
                found[guesses[index, SOURCE], guesses[index, MOVE]] = guesses[index, _GUESS]
    return found, True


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
