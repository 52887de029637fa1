"""The kernels of a step that are the same for every game, with the one reward formula."""

import numpy as np
from numpy.typing import NDArray

from pcgrl.core.arrays import NO_TILE, Bytes, Flags, Floats, Ints, Streams
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below

MAX_HEAT = 2**16 - 1


@kernel
def first_out_of_range(actions: Ints, sizes: Ints) -> int:
    """The index of the first illegal action, or -1."""
    for i in range(len(actions)):
        for part in range(len(sizes)):
            if not 0 <= actions[i, part] < sizes[part]:
                return i
    return -1


@kernel
def remember(actions: Ints, agents: Ints, last_actions: Ints) -> None:
    for i, agent in enumerate(agents):
        for part in range(actions.shape[1]):
            last_actions[agent, part] = actions[i, part]


@kernel
def scatter_cursors(cursors: Ints, streams: Streams, rows: Ints, width: int, height: int) -> None:
    agents = len(cursors) // len(streams)
    for row in rows:
        for agent in range(row * agents, (row + 1) * agents):
            cursors[agent, 0] = below(streams, row, width)
            cursors[agent, 1] = below(streams, row, height)


@kernel
def apply_edits(
    proposals: Ints,
    rows: Ints,
    grids: Bytes,
    locks: Flags,
    heatmaps: NDArray[np.uint16],
    edits: Ints,
    max_edits: int,
    changed: Ints,
) -> int:
    """Make the edits that locks and budget allow, and blank the other proposals.

    `proposals[row]` has each agent's in turn. Of two edits to one cell, the first is made.
    Lists the rows that were altered in `changed`, and returns their number.
    """
    count = 0
    for row in rows:
        before = edits[row]
        for k in range(proposals.shape[1]):
            x, y, tile = proposals[row, k, 0], proposals[row, k, 1], proposals[row, k, 2]
            for earlier in range(k):
                made = proposals[row, earlier, 2] != NO_TILE
                if made and proposals[row, earlier, 0] == x and proposals[row, earlier, 1] == y:
                    tile = NO_TILE
            if tile < 0 or grids[row, y, x] == tile or locks[row, y, x] or edits[row] >= max_edits:
                proposals[row, k, 2] = NO_TILE
                continue
            grids[row, y, x] = tile
            heatmaps[row, y, x] = min(heatmaps[row, y, x] + 1, MAX_HEAT)
            edits[row] += 1
        changed[count] = row
        count += edits[row] > before
    return count


@kernel
def distance(value: int, low: float, high: float) -> float:
    """How far a metric lies outside its range."""
    return max(low - value, value - high, 0.0)


@kernel
def settle(
    rows: Ints,
    values: Ints,
    targets: Floats,
    in_goal: Flags,
    weights: Floats,
    penalties: Floats,
    terms: Floats,
    rewards: Floats,
    goal_met: Flags,
) -> None:
    """Reward each row with its change in score, plus the bonus (the last weight) at the goal."""
    for row in rows:
        met, reward = True, 0.0
        for metric in range(values.shape[1]):
            off = distance(values[row, metric], targets[row, metric, 0], targets[row, metric, 1])
            met &= (off == 0) | (not in_goal[row, metric])
            terms[row, metric] = penalties[row, metric] - weights[metric] * off
            penalties[row, metric] = weights[metric] * off
            reward += terms[row, metric]
        terms[row, -1] = weights[-1] * met
        rewards[row] = reward + terms[row, -1]
        goal_met[row] = met


@kernel
def count_step(
    rows: Ints,
    goal_met: Flags,
    edits: Ints,
    max_edits: int,
    steps: Ints,
    step_limit: int,
    terminated: Flags,
    truncated: Flags,
    terms: Floats,
    term_totals: Floats,
    ended: Ints,
) -> int:
    """Lists the rows whose episodes have ended in `ended`, and returns their number."""
    count = 0
    for row in rows:
        steps[row] += 1
        for term in range(terms.shape[1]):
            term_totals[row, term] += terms[row, term]
        # A spent budget is part of the task, so it terminates.
        terminated[row] = goal_met[row] or edits[row] >= max_edits
        truncated[row] = steps[row] >= step_limit and not terminated[row]
        ended[count] = row
        count += terminated[row] or truncated[row]
    return count


@kernel
def add_to_tally(rows: Ints, values: Ints, term_totals: Floats, tally: Floats) -> None:
    metrics = values.shape[1]
    for row in rows:
        for metric in range(metrics):
            tally[metric] += values[row, metric]
        for term in range(term_totals.shape[1]):
            tally[metrics + term] += term_totals[row, term]
    tally[-1] += len(rows)
