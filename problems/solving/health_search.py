"""Searches over a graph of moves in which the player has health, and can use up tiles.

A node adds the health and the set of used tiles to a state of the graph. The sets are too many to
list, so each is a chain of cells, and is known by the sum of their hashes.
"""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Cells, Flags, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.solving.graph import (
    CELL,
    CONTACT_KINDS,
    DEPTH,
    ENTERED,
    FIRST_CONTACT,
    FIRST_EDGE,
    JUMPED,
    KIND,
    NO_CELL,
    NO_WAY,
    ONE_MOVE,
    STANDING,
    STAYS,
    SURE,
    TARGET,
    WON,
    Graph,
    find,
    new_table,
    scrambled,
    touches,
)

OUT_OF_ROOM = -1
MOST_ROOM = 1 << 21
# The columns of a node. PLACE is twice the state, plus one while a cell is still to be touched.
_PLACE, _HEALTH, _CHAIN, _HASH, _COST, _PARENT, _EDGE = range(7)
_EDGES_PER_NODE = 4


class Health(NamedTuple):
    """What the cells of one level do to the player's health."""

    most: int
    change: Ints  # by cell
    once: Flags  # by cell: whether it is used up
    first: int


@lean_kernel
def health_after(health: int, most: int, change: int, once: bool, how: int) -> tuple[int, bool]:
    """Returns the health after a contact with a tile, and whether that uses the tile up.

    A graze turns out as badly as it can: an enemy hurts and stays, and a potion is wasted.
    """
    is_sure = how & SURE != 0
    if change < 0:
        return max(0, health + change * (how & ENTERED)), once and is_sure
    heals = is_sure and (once or how & ENTERED != 0)
    return min(most, health + change * heals), once and (is_sure or how & STAYS == 0)


@lean_kernel
def _follow(
    graph: Graph, health: Health, nodes: Ints, used: Ints, node: int, edge: int, new: int
) -> bool:
    """Drafts the node `new`, and returns whether there was room. `used[0, 0]` counts the links."""
    left, chain, hashed = nodes[node, _HEALTH], nodes[node, _CHAIN], nodes[node, _HASH]
    for index in range(graph.edges[edge, FIRST_CONTACT], graph.edges[edge + 1, FIRST_CONTACT]):
        cell, how = divmod(graph.contacts[index], CONTACT_KINDS)
        link = chain if health.once[cell] else 0
        while link and used[link, 0] != cell:
            link = used[link, 1]
        if health.change[cell] and left and not link:
            left, is_used = health_after(
                left, health.most, health.change[cell], health.once[cell], how
            )
            if is_used:
                link = used[0, 0] = used[0, 0] + 1
                if link == len(used):
                    return False
                used[link, 0], used[link, 1] = cell, chain
                chain, hashed = link, hashed + scrambled(cell + 1)
    nodes[new, _PLACE], nodes[new, _HEALTH] = 2 * graph.edges[edge, TARGET], left
    nodes[new, _CHAIN], nodes[new, _HASH] = chain, hashed
    return True


@kernel
def _first_nodes(graph: Graph, health: Health, room: int) -> tuple[Ints, Ints, int]:
    """Returns room for nodes and for links, with a node for each start; and how many those are."""
    starts = 0
    while starts < len(graph.states) - 1 and graph.states[starts, DEPTH] == 0:
        starts += 1
    nodes, used = np.empty((room + starts, 7), np.int64), np.empty((room, 2), np.int64)
    used[0, 0] = 0
    for node in range(starts):
        for column in range(7):
            nodes[node, column] = 0
        nodes[node, _PLACE], nodes[node, _HEALTH], nodes[node, _PARENT] = 2 * node, health.first, -1
    return nodes, used, starts


@lean_kernel
def _push(heap: Ints, count: int, cost: int, node: int) -> int:
    key, at = cost * MOST_ROOM + MOST_ROOM - 1 - node, count
    while at and heap[(at - 1) // 2] > key:
        heap[at], at = heap[(at - 1) // 2], (at - 1) // 2
    heap[at] = key
    return count + 1


@lean_kernel
def _pop(heap: Ints, count: int) -> int:
    first, last, at = heap[0], heap[count - 1], 0
    while 2 * at + 2 < count:
        child = 2 * at + 1 + (heap[2 * at + 2] < heap[2 * at + 1])
        if last <= heap[child]:
            break
        heap[at], at = heap[child], child
    heap[at] = last
    return int(MOST_ROOM - 1 - first % MOST_ROOM)


@kernel
def best_win_alive(
    graph: Graph, health: Health, costs: Ints, via: int, room: int
) -> tuple[int, Cells]:
    """Returns the cost and the edges of the best win, by A*; or NO_WAY, or OUT_OF_ROOM.

    The win must touch the cell `via`, if that is one. `costs` are those of `costs_to_win`.
    """
    nodes, used, count = _first_nodes(graph, health, room)
    healthiest, no_path = new_table(len(nodes)), np.empty(0, np.int32)
    # Among equals the newest node comes first, so the search dives for the end.
    heap, waiting = np.empty(len(nodes), np.int64), 0
    for node in range(count):
        nodes[node, _PLACE] += via != NO_CELL
        if costs[nodes[node, _PLACE]] < NO_WAY:
            waiting = _push(heap, waiting, costs[nodes[node, _PLACE]], node)
    while waiting:
        node, waiting = _pop(heap, waiting), waiting - 1
        place = nodes[node, _PLACE]
        row = find(healthiest, nodes[node, _HASH] + place)
        if healthiest[row, 1] >= nodes[node, _HEALTH]:  # it was here sooner, and no weaker
            continue
        healthiest[row, 1], state = nodes[node, _HEALTH], place // 2
        if graph.states[state, KIND] == WON:
            cost, steps, before = nodes[node, _COST], 0, nodes[node, _PARENT]
            while before >= 0:
                steps, before = steps + 1, nodes[before, _PARENT]
            path = np.empty(steps, np.int32)
            for step in range(len(path) - 1, -1, -1):
                path[step], node = nodes[node, _EDGE], nodes[node, _PARENT]
            return cost, path
        for edge in range(graph.states[state, FIRST_EDGE], graph.states[state + 1, FIRST_EDGE]):
            if count == len(nodes) or not _follow(graph, health, nodes, used, node, edge, count):
                return OUT_OF_ROOM, no_path
            nodes[count, _PLACE] += place & 1 and not touches(graph, edge, via)
            after = nodes[count, _PLACE]
            best = healthiest[find(healthiest, nodes[count, _HASH] + after), 1]
            if nodes[count, _HEALTH] > best and costs[after] < NO_WAY:
                cost = nodes[node, _COST] + ONE_MOVE + graph.edges[edge, JUMPED]
                nodes[count, _COST], nodes[count, _PARENT], nodes[count, _EDGE] = cost, node, edge
                waiting = _push(heap, waiting, cost + costs[after], count)
                count += 1
    return NO_WAY, no_path


@kernel
def dead_ends_alive(graph: Graph, health: Health, room: int) -> tuple[int, Flags]:
    """Marks each cell where the player can stand with no win left. Returns 0 or OUT_OF_ROOM too."""
    nodes, used, count = _first_nodes(graph, health, room)
    numbers, is_stuck = new_table(len(nodes)), np.zeros(len(health.change), np.bool_)
    # The moves into a node form a chain of (source, earlier move), which begins at its _EDGE.
    moves, made, node = np.empty((_EDGES_PER_NODE * room, 2), np.int32), 1, 0
    while node < count:
        state = nodes[node, _PLACE] // 2
        for edge in range(graph.states[state, FIRST_EDGE], graph.states[state + 1, FIRST_EDGE]):
            is_full = count == len(nodes) or made == len(moves)
            if is_full or not _follow(graph, health, nodes, used, node, edge, count):
                return OUT_OF_ROOM, is_stuck
            if nodes[count, _HEALTH]:
                key = nodes[count, _PLACE] * (health.most + 1) + nodes[count, _HEALTH]
                row = find(numbers, nodes[count, _HASH] + key)
                if not numbers[row, 1]:
                    numbers[row, 1], nodes[count, _EDGE], count = count, 0, count + 1
                moves[made, 0], moves[made, 1] = node, nodes[numbers[row, 1], _EDGE]
                nodes[numbers[row, 1], _EDGE], made = made, made + 1
        node += 1
    can_win, queue, head, tail = np.zeros(count, np.bool_), np.empty(count, np.int32), 0, 0
    for node in range(count):
        if graph.states[nodes[node, _PLACE] // 2, KIND] == WON:
            can_win[node], queue[tail], tail = True, node, tail + 1
    while head < tail:
        move, head = nodes[queue[head], _EDGE], head + 1
        while move:
            if not can_win[moves[move, 0]]:
                can_win[moves[move, 0]], queue[tail], tail = True, moves[move, 0], tail + 1
            move = moves[move, 1]
    for node in range(count):
        state = nodes[node, _PLACE] // 2
        if not can_win[node] and graph.states[state, KIND] == STANDING:
            is_stuck[graph.states[state, CELL]] = True
    return 0, is_stuck
