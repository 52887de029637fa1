"""The chance that a player who sometimes slips wins a level."""

import numpy as np

from pcgrl.core import Metric
from pcgrl.core.arrays import Bytes, Cells, Flags, Ints
from pcgrl.kernels.addresses import call_for
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.metrics import play_kinds as k
from pcgrl.problems.metrics.grid_kinds import OTHERS
from pcgrl.problems.metrics.reading import Reading
from pcgrl.problems.solving.explorer import part
from pcgrl.problems.solving.findings import Inspection
from pcgrl.problems.solving.plays import CAPPED, HAS_GRAPH, LENGTH, Plays
from pcgrl.problems.solving.searching import GRAPH, capped_at
from pcgrl.problems.solving.transitions import USUAL_CAP, table_in, transitions

_MOST_WORK, _EXACT = 300_000_000, 1e-6


def win_chance(look: Inspection, metric: Metric) -> Reading:
    """Returns the per cent of plays that win, where one move in `one_in` is a random one.

    Each other move is any of those that begin a shortest win from where the player then is.
    """
    after, _, is_won = transitions(look.problem, look.grid)
    return Reading(_per_cent(after, is_won, metric.one_in))


@kernel
def by_rules(row: Ints, table: Ints, grid: Bytes, none: Plays, cap: int) -> int:
    """Does the same by the rules of a table of metrics. `one_in` is in OTHERS."""
    settings, rules, most = part(table, k.SETTINGS), part(table, k.RULES), capped_at(USUAL_CAP, cap)
    plays = call_for(none, settings[k.SEARCH], rules, grid, rules[:0], GRAPH, most)
    if not plays.notes[HAS_GRAPH]:
        return int(plays.notes[LENGTH])
    status, after, _, is_won = table_in(rules, grid, plays, settings[k.MOVE_COUNT], most)
    return status or _per_cent(after, is_won, row[OTHERS])


@kernel
def _per_cent(after: Cells, is_won: Flags, one_in: int) -> int:
    chance = _chance(after, is_won, 1 / one_in)
    return CAPPED if chance < 0 else int(100 * chance + 0.5)


@kernel
def _by_distance(after: Cells, is_won: Flags) -> tuple[Cells, Cells]:
    """Returns the states that have a win, nearest first, and the fewest moves of each or -1."""
    states, moves = after.shape
    last_into, earlier = np.empty(states, np.int32), np.empty(after.size, np.int32)
    order, distance, count = np.empty(states, np.int32), np.empty(states, np.int32), 0
    for state in range(states):
        last_into[state], distance[state], order[count] = -1, is_won[state] - 1, state
        count += is_won[state]
    for edge in range(after.size):
        target = after[edge // moves, edge % moves]
        if target >= 0:
            earlier[edge], last_into[target] = last_into[target], edge
    head = 0
    while head < count:
        edge = last_into[order[head]]
        while edge >= 0:
            if distance[edge // moves] < 0:
                distance[edge // moves], order[count] = distance[order[head]] + 1, edge // moves
                count += 1
            edge = earlier[edge]
        head += 1
    return order[:count], distance


@kernel
def _chance(after: Cells, is_won: Flags, slip: float) -> float:
    """Narrows the chance from below and above until its per cent is sure, or returns -1."""
    order, distance = _by_distance(after, is_won)
    moves, can_lose = after.shape[1], False
    low, high = np.empty(len(after)), np.empty(len(after))
    for state in range(len(after)):
        low[state], high[state] = distance[state] == 0, distance[state] >= 0
    for state in order:
        for target in after[state]:
            can_lose |= target < 0 or distance[target] < 0
    if not can_lose:
        return 1.0 if len(order) else 0.0
    for _ in range(_MOST_WORK // (len(order) * moves)):
        for state in order:
            best = 0
            for target in after[state]:
                best += target >= 0 and distance[target] == distance[state] - 1
            under, over, stays = 0.0, 0.0, 0.0
            for target in after[state]:
                if target == state:
                    stays += slip / moves
                elif target >= 0:
                    is_best = distance[target] == distance[state] - 1
                    share = slip / moves + is_best * (1 - slip) / max(1, best)
                    under, over = under + share * low[target], over + share * high[target]
            if distance[state]:
                low[state], high[state] = under / (1 - stays), over / (1 - stays)
        if int(100 * low[0] + 0.5) == int(100 * high[0] + 0.5) or high[0] - low[0] < _EXACT:
            return float(low[0])
    return -1.0
