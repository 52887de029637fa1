"""From a goal to the numbers that the assembler is asked for.

A goal has a row for each metric: its low end, its high end, and whether it counts.
"""

import math

import numpy as np

from pcgrl.core.arrays import Floats, Ints, Streams
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.kernels.streams import below, uniform
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.shape import FIRST_ORDER, LOCK_DEPTH
from pcgrl.problems.assembly.tables import FAR, NONE, Plan, Wishes


@lean_kernel
def is_asked(goal: Floats, metric: int) -> bool:
    """Returns whether a metric, which may be NONE, has a range that counts."""
    return bool(metric != NONE and goal[metric, 2] != 0 and _is_bounded(goal, metric))


@lean_kernel
def _is_bounded(goal: Floats, metric: int) -> bool:
    return bool(goal[metric, 0] > -math.inf or goal[metric, 1] < math.inf)


@lean_kernel
def ends(goal: Floats, metric: int) -> tuple[int, int]:
    """Returns a metric's range, within 0 to FAR."""
    return int(min(max(goal[metric, 0], 0), FAR)), int(min(max(goal[metric, 1], 0), FAR))


@kernel
def wish(plan: Plan, goal: Floats, ask: Wishes, stream: Streams, failures: int) -> tuple[int, int]:
    """Draws the wishes for one layout, and returns how many rows their counts and locks have.

    After `failures` the counts are drawn from the low ends of their ranges, which are easier.
    """
    settings, facts = ask.settings, plan.facts
    settings[t.IS_FAIR], settings[t.NEEDS] = facts[t.IS_ALWAYS_FAIR], 0
    span = settings[t.WIDTH] + settings[t.HEIGHT]
    settings[t.CLEARANCE] = (0.05 + 0.25 * uniform(stream, 0)) * span
    for metric in range(len(plan.metrics)):
        if is_asked(goal, metric):
            settings[t.IS_FAIR] |= plan.metrics[metric, t.COUNTS_TRAPS]
            offered = plan.metrics[metric, t.LISTS] & facts[t.OFFERED]
            settings[t.NEEDS] |= _some_bits(stream, offered, ends(goal, metric)[0])
    for row in range(len(ask.shape)):
        low, high = ends(goal, facts[t.OURS] + row)
        ask.shape[row, 0], ask.shape[row, 1] = low, max(high, row <= t.MAIN_PATH)
    cells, plenty = settings[t.WIDTH] * settings[t.HEIGHT], uniform(stream, 0) / (1 + failures) ** 2
    counts = _counts(plan.groups, goal, ask.counts, cells, plenty)
    return counts, _locks(plan, goal, ask.counts[:counts], ask.locks, stream)


@kernel
def _some_bits(stream: Streams, bits: int, count: int) -> int:
    chosen = 0
    for _ in range(min(count, 64)):
        found = choices = 0
        for at in range(63):
            choices += (bits & ~chosen) >> at & 1
            if (bits & ~chosen) >> at & 1 and not below(stream, 0, choices):
                found = 1 << at
        chosen |= found
    return chosen


@kernel
def _counts(groups: Ints, goal: Floats, counts: Ints, cells: int, plenty: float) -> int:
    """Writes the rows of `Wishes.counts`, and returns how many there are."""
    count = landmarks = 0
    for group in range(len(groups)):
        tiles, own, twin = groups[group, t.TILES], groups[group, t.METRIC], groups[group, t.TWIN]
        low = most = limit = 1
        if own != NONE:
            metric = twin if is_asked(goal, twin) and not is_asked(goal, own) else own
            is_scenery = groups[group, t.IS_SCENERY] and not is_asked(goal, own)
            if is_scenery or not _is_bounded(goal, metric):
                continue
            low, high = ends(goal, metric)
            most = min(max(low, 1), high) if groups[group, t.IS_LOCK] else high  # the layout has it
            most = min(most if most < FAR else low + low // 2, cells)
            most = min(most, low + int((most - low) * 2 * plenty + 0.5))
            low, limit = min(low, most), high if is_asked(goal, own) else FAR
            if tiles & landmarks and not tiles & tiles - 1 and low == limit == 1:
                continue
        landmarks |= tiles * (own == NONE)
        counts[count, t.TILES], counts[count, t.LOW] = tiles, low
        counts[count, t.HIGH_END], counts[count, t.LIMIT], count = most, limit, count + 1
    return count


@kernel
def _range_of(counts: Ints, tile: int, usual: int) -> tuple[int, int]:
    low = most = usual
    for group in range(len(counts)):
        if counts[group, t.TILES] == 1 << tile:
            low, most = counts[group, t.LOW], counts[group, t.HIGH_END]
    return low, most


@kernel
def _locks(plan: Plan, goal: Floats, counts: Ints, locks: Ints, stream: Streams) -> int:
    """Writes the rows of `Wishes.locks`, in an order and with a depth that the goal allows."""
    kinds, ours, count = len(plan.locks), plan.facts[t.OURS], 0
    if not kinds:
        return 0
    ranks = np.full(kinds, math.inf)
    for kind in range(kinds):
        row, (first, last) = plan.locks[kind], ends(goal, ours + FIRST_ORDER + kind)
        has_key = row[t.IS_DRAWN] != 0 or _range_of(counts, row[t.KEY], 0)[1] > 0
        if _range_of(counts, row[t.LOCK], 1)[1] and last and has_key:
            low, high = max(first, 1), max(first, min(last, kinds))
            ranks[kind] = low + (high - low) * uniform(stream, 0) + uniform(stream, 0) / 100
    for _ in range(kinds):
        best = 0
        for kind in range(kinds):
            best = kind if ranks[kind] < ranks[best] else best
        if ranks[best] == math.inf:
            break
        row, ranks[best] = plan.locks[best], math.inf
        copies, keys = _range_of(counts, row[t.LOCK], 1)[0], _range_of(counts, row[t.KEY], 0)[0]
        for _ in range(min(max(1, min(copies, keys) * row[t.IS_SPENT]), len(locks) - count)):
            locks[count, t.LOCK], locks[count, t.KEY] = row[t.LOCK], row[t.KEY]
            locks[count, t.COPIES], count = copies, count + 1
    least, most = ends(goal, ours + LOCK_DEPTH)
    depth = min(max(least, count - (uniform(stream, 0) < 0.25), 1), most)
    for at in range(count):
        locks[at, t.KEY_ZONE] = min(at, depth - 1)
    return count if most else 0
