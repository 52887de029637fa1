"""The kernels of a step that are the same for every game, with the one reward formula."""

import numpy as np
from numpy.typing import NDArray

from pcgrl.core.arrays import NO_TILE, Bytes, Flags, Floats, Ints, Streams
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.kernels.streams import below

MAX_HEAT = 2**16 - 1

# Arrays of one type are stacked, since each argument adds to the cost of calling a kernel.
EDITS, STEPS, FORFEITED = range(3)  # counters[kind, row]. The last is budget that cannot be spent
GOAL_MET, TERMINATED, TRUNCATED = range(3)  # flags[kind, row]
PENALTIES, TERMS, TERM_TOTALS = range(3)  # ledger[kind, row, term]: the engine's `_reward_terms`


@lean_kernel
def first_out_of_range(actions: Ints, sizes: Ints) -> int:
    """Returns the index of the first illegal action, or -1."""
    for i in range(len(actions)):
        for part in range(len(sizes)):
            if not 0 <= actions[i, part] < sizes[part]:
                return i
    return -1


@lean_kernel
def all_within(rows: Ints, count: int) -> bool:
    """Returns whether every one of `rows` is a row of a batch of `count`."""
    outside = 0
    for row in rows:
        outside += not 0 <= row < count
    return outside == 0


@lean_kernel
def remember(actions: Ints, agents: Ints, last_actions: Ints) -> None:
    """Stores `actions[i]` as the last action of `agents[i]`."""
    for i, agent in enumerate(agents):
        for part in range(actions.shape[1]):
            last_actions[agent, part] = actions[i, part]


@lean_kernel
def set_ended_aside(flags: Flags, actions: Ints, last_actions: Ints, rows: Ints) -> int:
    """Fills `rows` with those whose episodes go on and then the rest, and counts the first.

    Their actions are remembered, and moved to the same places in `actions`.
    """
    going = 0
    for row in range(len(rows)):
        if not flags[TERMINATED, row] | flags[TRUNCATED, row]:
            for part in range(actions.shape[1]):
                last_actions[row, part] = actions[np.uintp(going), part] = actions[row, part]
            rows[np.uintp(going)] = row
            going += 1
        else:
            rows[len(rows) - 1 - (row - going)] = row
    for k in range((len(rows) - going) // 2):
        rows[going + k], rows[-1 - k] = rows[-1 - k], rows[going + k]
    return going


@lean_kernel
def scatter_cursors(cursors: Ints, streams: Streams, rows: Ints, width: int, height: int) -> None:
    """Puts each cursor in `rows` on a random cell."""
    agents = len(cursors) // len(streams)
    for row in rows:
        for agent in range(row * agents, (row + 1) * agents):
            cursors[agent, 0] = below(streams, row, width)
            cursors[agent, 1] = below(streams, row, height)


@lean_kernel
def apply_edits(
    proposals: Ints,
    rows: Ints,
    grids: Bytes,
    locks: Flags,
    heatmaps: NDArray[np.uint16],
    counters: Ints,
    max_edits: int,
    changed: Ints,
) -> int:
    """Makes the edits that locks and budget allow, and blank the other proposals.

    `proposals[row]` has each agent's in turn. Of two edits to one cell, the first is made.
    Lists the rows that were altered in `changed`, and returns their number.
    """
    count = 0
    for listed in rows:
        row = np.uintp(listed)
        before, most = counters[EDITS, row], max_edits - counters[FORFEITED, row]
        for k in range(proposals.shape[1]):
            x, y, tile = proposals[row, k, 0], proposals[row, k, 1], proposals[row, k, 2]
            for earlier in range(k):
                made = proposals[row, earlier, 2] != NO_TILE
                if made and proposals[row, earlier, 0] == x and proposals[row, earlier, 1] == y:
                    tile = NO_TILE
            is_spent = counters[EDITS, row] >= most
            if tile < 0 or grids[row, y, x] == tile or locks[row, y, x] or is_spent:
                proposals[row, k, 2] = NO_TILE
                continue
            grids[row, y, x] = tile
            heatmaps[row, y, x] = min(heatmaps[row, y, x] + 1, MAX_HEAT)
            counters[EDITS, row] += 1
        changed[np.uintp(count)] = listed
        count += counters[EDITS, row] > before
    return count


@lean_kernel
def distance(value: int, low: float, high: float) -> float:
    """Returns how far a metric lies outside its range."""
    under, over = low - value, value - high
    off = under if under > over else over  # `max` also looks for NaN, and is slower
    return off if off > 0 else 0.0


@lean_kernel
def compute_rewards(
    rows: Ints,
    values: Ints,
    targets: Floats,
    in_goal: Flags,
    weights: Floats,
    ledger: Floats,
    rewards: Floats,
    flags: Flags,
    win: int = -1,
) -> None:
    """Rewards each row with its change in score, plus the bonus (the last weight) at the goal.

    The goal needs a win, whatever its ranges say. `win` is the metric that shows one, or -1.
    """
    metrics = values.shape[1]
    for listed in rows:
        row, reward = np.uintp(listed), 0.0
        met = win < 0 or values[row, np.uintp(win)] > 0
        for metric in range(metrics):
            off = distance(values[row, metric], targets[row, metric, 0], targets[row, metric, 1])
            met &= (off == 0) | (not in_goal[row, metric])
            gain = ledger[PENALTIES, row, metric] - weights[metric] * off
            ledger[TERMS, row, metric], ledger[PENALTIES, row, metric] = gain, weights[metric] * off
            reward += gain
        ledger[TERMS, row, metrics] = weights[metrics] * met
        rewards[row], flags[GOAL_MET, row] = reward + weights[metrics] * met, met


@lean_kernel
def _is_spent(counters: Ints, row: int, max_edits: int) -> bool:
    return bool(counters[EDITS, row] + counters[FORFEITED, row] >= max_edits)


@lean_kernel
def list_ending(rows: Ints, counters: Ints, max_edits: int, step_limit: int, ending: Ints) -> int:
    """Lists the rows that this step, not yet counted, takes to a limit. Returns their number."""
    count = 0
    for row in rows:
        ending[np.uintp(count)] = row
        count += _is_spent(counters, row, max_edits) | (counters[STEPS, row] + 1 >= step_limit)
    return count


@lean_kernel
def keep_undecided(rows: Ints, values: Ints, targets: Floats, in_goal: Flags, win: int) -> int:
    """Moves the rows of `Engine.undecided` to the front of `rows`, and returns their number."""
    count = 0
    for row in rows:
        may_hold = values[row, win] == 0
        for metric, value in enumerate(values[row]):
            off = distance(value, targets[row, metric, 0], targets[row, metric, 1])
            may_hold &= (value == 0) | (off == 0) | (not in_goal[row, metric])
        rows[count] = row
        count += may_hold
    return count


@lean_kernel
def count_step(
    rows: Ints,
    counters: Ints,
    max_edits: int,
    step_limit: int,
    ledger: Floats,
    flags: Flags,
    ended: Ints,
) -> int:
    """Lists the rows whose episodes have ended in `ended`, and returns their number."""
    count = 0
    for listed in rows:
        row = np.uintp(listed)
        counters[STEPS, row] += 1
        for term in range(ledger.shape[2]):
            ledger[TERM_TOTALS, row, term] += ledger[TERMS, row, term]
        # A spent budget is part of the task, so it terminates.
        terminated = flags[GOAL_MET, row] | _is_spent(counters, listed, max_edits)
        truncated = (counters[STEPS, row] >= step_limit) & (not terminated)
        flags[TERMINATED, row], flags[TRUNCATED, row] = terminated, truncated
        ended[np.uintp(count)] = listed
        count += terminated | truncated
    return count


@lean_kernel
def clear_rows(
    rows: Ints,
    locks: Flags,
    heatmaps: NDArray[np.uint16],
    counters: Ints,
    cursors: Ints,
    last_actions: Ints,
    last_edits: Ints,
) -> None:
    """Clears the locks, counters, cursors and last actions of `rows`."""
    agents = len(cursors) // len(locks)
    for row in rows:
        counters[EDITS, row] = counters[STEPS, row] = counters[FORFEITED, row] = 0
        for y in range(locks.shape[1]):
            for x in range(locks.shape[2]):
                locks[row, y, x], heatmaps[row, y, x] = False, 0
        for agent in range(row * agents, (row + 1) * agents):
            cursors[agent, 0] = cursors[agent, 1] = 0
            for part in range(last_actions.shape[1]):
                last_actions[agent, part] = -1
            for k in range(last_edits.shape[1]):
                for part in range(3):
                    last_edits[agent, k, part] = NO_TILE


@lean_kernel
def note_starts(
    rows: Ints,
    grids: Bytes,
    starts: Bytes,
    values: Ints,
    aims: Floats,
    targets: Floats,
    in_goal: Flags,
) -> None:
    """Records the starts and goals. `aims[metric]` is (low, high, in goal, from start)."""
    for row in rows:
        for y in range(grids.shape[1]):
            for x in range(grids.shape[2]):
                starts[row, y, x] = grids[row, y, x]
        for metric in range(len(aims)):
            in_goal[row, metric] = aims[metric, 2] > 0
            for end in range(2):
                targets[row, metric, end] = (
                    aims[metric, end] + aims[metric, 3] * values[row, metric]
                )


@lean_kernel
def begin_episode(rows: Ints, ledger: Floats, rewards: Floats, flags: Flags) -> None:
    """Clears the rewards and the end flags of `rows`."""
    for row in rows:
        rewards[row], flags[TERMINATED, row], flags[TRUNCATED, row] = 0, False, False
        for term in range(ledger.shape[2]):
            ledger[TERMS, row, term] = ledger[TERM_TOTALS, row, term] = 0


@lean_kernel
def add_to_tally(rows: Ints, values: Ints, term_totals: Floats, tally: Floats) -> None:
    """Adds the metrics and reward totals of `rows` to an array from `Stats.tally`."""
    metrics = values.shape[1]
    for row in rows:
        for metric in range(metrics):
            tally[metric] += values[row, metric]
        for term in range(term_totals.shape[1]):
            tally[metrics + term] += term_totals[row, term]
    tally[-1] += len(rows)
