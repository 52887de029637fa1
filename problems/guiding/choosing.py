"""How a search uses a guide. Work is counted in explored states, of about 100 ns each.

1. When it keeps a level, it fills the guide's inputs and calls `note_level`.
2. For each try, it draws as many edits as `wanted` asks for, and gives each to `offer`.
3. `pick` gives it the most promising one, and it tells `note_try` what the solver made of that.
"""

import math

import numpy as np

from pcgrl.core.arrays import PLANE_ON, Bytes, Floats, Ints
from pcgrl.kernels.compiler import large_lean_kernel, lean_kernel
from pcgrl.kernels.convolutions import LAST_MEANS, forward
from pcgrl.kernels.references import called_kernel
from pcgrl.kernels.streams import uniform
from pcgrl.problems.guiding.guide import (
    CELL,
    CHANGES,
    CHANGES_KEPT,
    CHOICE,
    COST,
    GAIN,
    GOOD,
    IDLE,
    IS_DUE,
    IS_NEW,
    IS_STALE,
    LOOK,
    LOOK_COST,
    LOOKS_KEPT,
    MOST_POOLED,
    NEW,
    OLD,
    OUTCOME,
    PATIENCE,
    POOLED,
    REFILL,
    STARTS,
    TEMPERATURE,
    TRIES,
    TRIES_KEPT,
    TRUST,
    WORK,
    WORTH_A_LOOK,
    Guide,
    Head,
    Pool,
    Trace,
)
from pcgrl.problems.guiding.inputs import PLANES, TRAITS

SUM_SCALE = 0.25  # keeps the sum over an edit's cells near the size of their most
_STARTS_TO_DOUBLE = 4
_LEAST_POOLED, _HASH = 4, 0x2545F4914F6CDD1D


@large_lean_kernel
def note_level(guide: Guide, gain: float, is_start: bool) -> None:
    """Forgets the candidates, which were edits of another level."""
    marks, tried = guide.marks, guide.pool.tried
    marks[POOLED], marks[IS_STALE] = 0, 1
    marks[IS_DUE] |= gain > WORTH_A_LOOK or is_start
    marks[IS_NEW] |= is_start
    marks[STARTS] += is_start
    for slot in range(len(tried) if marks[IS_DUE] else 0):
        tried[slot] = 0


@called_kernel
def wanted(guide: Guide, grid: Bytes) -> int:
    """Looks at `grid` if that is due, and returns how many more candidates are worth drawing."""
    marks, habits = guide.marks, guide.habits
    if marks[IS_DUE] or (marks[IS_STALE] and marks[IDLE] > habits[LOOK_COST] * grid.size):
        _look(guide, grid)
    work = (marks[WORK] + 4 * grid.size) / (marks[TRIES] + 1)  # of a try
    count = min(max(habits[CHOICE] * work / (grid.size + 200), _LEAST_POOLED), MOST_POOLED / 2)
    return int(habits[REFILL] * count) + 1 if marks[POOLED] else int(count)


@large_lean_kernel
def patience_of(guide: Guide) -> float:
    """Returns what share of its usual patience a search should have, by the last look.

    A good guide gains soon or not at all, so it begins with little. Each lost start adds to that.
    """
    share = min(1.0, guide.habits[PATIENCE] * (1 + guide.marks[STARTS] / _STARTS_TO_DOUBLE))
    return float(share * min(max(math.exp(guide.habits[TRUST] * _hope(guide)), 0.05), 2))


@lean_kernel
def _hope(guide: Guide) -> float:
    means, weights = guide.eye.summaries[0, LAST_MEANS], guide.head.hope
    total = weights[-1]
    for k in range(len(means)):
        total += means[k] * weights[k]
    return float(total)


@lean_kernel
def _add_change(pool: Pool, cell: int, old: int, new: int, is_first: bool) -> None:
    seen, channels = pool.spare[0], pool.olds.shape[1]
    view, before, after, total = (
        pool.cells[0, cell],
        pool.olds[old],
        pool.news[new],
        seen[channels:],
    )
    share = np.float32(not is_first)
    for k in range(channels):
        value = max(np.float32(0), view[k] + before[k] + after[k])
        seen[k] = max(share * seen[k], value)
        total[k] = share * total[k] + np.float32(SUM_SCALE) * value


@lean_kernel
def _promise(head: Head, pool: Pool) -> float:
    """Returns the score of the changes that have been added."""
    seen, hidden, score = pool.spare[0], pool.spare[1], np.float32(0)
    units, rows = len(head.score), head.hidden  # a constant count would not be vectorised
    for unit in range(units):
        hidden[unit] = rows[-1, unit]
    for k in range(0, len(rows) - 1, 4):
        a, b, c, d = seen[k], seen[k + 1], seen[k + 2], seen[k + 3]
        of_a, of_b, of_c, of_d = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        for unit in range(units):
            hidden[unit] += a * of_a[unit] + b * of_b[unit] + c * of_c[unit] + d * of_d[unit]
    for unit in range(units):
        score += max(np.float32(0), hidden[unit]) * head.score[unit]
    return float(score)


@called_kernel
def promise_of_move(head: Head, pool: Pool, tile: int, origin: int, cell: int, floor: int) -> float:
    """Scores moving a tile over the floor, in a small part of the time that `offer` takes."""
    _add_change(pool, origin, tile, floor, True)
    _add_change(pool, cell, floor, tile, False)
    return _promise(head, pool)


@called_kernel
def offer(head: Head, pool: Pool, marks: Ints, habits: Floats, grid: Bytes, trial: Bytes) -> float:
    """Pools the edit from `grid` to `trial`, and returns its score; or NaN if it has been tried."""
    code, width = 0, grid.shape[1]
    for y in range(grid.shape[0]):
        differs = 0
        for x in range(width):
            differs |= grid[y, x] ^ trial[y, x]
        for x in range(width if differs else 0):
            if grid[y, x] != trial[y, x]:
                old, new = int(np.int64(grid[y, x])), int(np.int64(trial[y, x]))
                _add_change(pool, y * width + x, old, new, not code)
                code = (code + (y * width + x << 8) + trial[y, x] + 1) * _HASH
    if not code or pool.tried[code >> 40 & len(pool.tried) - 1] == code:
        return math.nan
    score = _promise(head, pool)
    key = score - habits[TEMPERATURE] * math.log(1e-12 - math.log(1 - uniform(pool.streams, 0)))
    slot = marks[POOLED]
    if slot == MOST_POOLED:  # the least promising one makes way
        slot = 0
        for other in range(MOST_POOLED):
            slot = other if pool.keys[other] < pool.keys[slot] else slot
    pool.keys[slot], pool.hashes[slot], marks[POOLED] = key, code, max(marks[POOLED], slot + 1)
    for y in range(grid.shape[0]):
        into = pool.levels[slot, y * width :]
        for x in range(width):
            into[x] = trial[y, x]
    return score


@called_kernel
def pick(pool: Pool, marks: Ints, trial: Bytes) -> bool:
    """Makes `trial` the best candidate that is left, and returns whether there was one."""
    while marks[POOLED]:
        best, last = 0, marks[POOLED] - 1
        for slot in range(last + 1):
            best = slot if pool.keys[slot] > pool.keys[best] else best
        code, marks[POOLED] = pool.hashes[best], last
        for y in range(trial.shape[0]):
            level = pool.levels[best, y * trial.shape[1] :]
            for x in range(trial.shape[1]):
                trial[y, x] = level[x]
        for cell in range(trial.size):
            pool.levels[best, cell] = pool.levels[last, cell]
        pool.keys[best], pool.hashes[best] = pool.keys[last], pool.hashes[last]
        if pool.tried[code >> 40 & len(pool.tried) - 1] != code:
            pool.tried[code >> 40 & len(pool.tried) - 1] = code
            return True
    return False


@called_kernel
def note_try(
    trace: Trace, marks: Ints, grid: Bytes, trial: Bytes, outcome: int, gain: float, work: int
) -> None:
    """Counts a try, and records it. A `gain` of 1 is about that of meeting one need."""
    counts, width = trace.counts, grid.shape[1]
    marks[IDLE], marks[WORK], marks[TRIES] = (
        marks[IDLE] + work,
        marks[WORK] + work,
        marks[TRIES] + 1,
    )
    marks[STARTS] *= outcome != GOOD
    if not counts[LOOKS_KEPT] or is_full(trace):
        return
    first, row = counts[CHANGES_KEPT], trace.tries[counts[TRIES_KEPT]]
    for y in range(grid.shape[0]):
        for x in range(width):
            if grid[y, x] != trial[y, x]:
                change = trace.changes[counts[CHANGES_KEPT]]
                change[CELL], change[OLD], change[NEW] = y * width + x, grid[y, x], trial[y, x]
                counts[CHANGES_KEPT] += 1
    row[LOOK], row[CHANGES] = counts[LOOKS_KEPT] - 1, counts[CHANGES_KEPT] - first
    row[OUTCOME], row[GAIN], row[COST] = outcome, gain, work
    counts[TRIES_KEPT] += 1


@large_lean_kernel
def is_full(trace: Trace) -> bool:
    """Returns whether the next look or try might not fit."""
    counts, most_changes = trace.counts, trace.maps.shape[1] * trace.maps.shape[2]
    if counts[LOOKS_KEPT] >= len(trace.maps) or counts[TRIES_KEPT] >= len(trace.tries):
        return True
    return bool(counts[CHANGES_KEPT] + most_changes // (PLANES + TRAITS) > len(trace.changes))


@called_kernel
def _look(guide: Guide, grid: Bytes) -> None:
    eye, pool, marks, traits, trace = guide.eye, guide.pool, guide.marks, guide.traits, guide.trace
    (height, width), weights = grid.shape, guide.head.tiles
    for y in range(height):
        for x in range(width):
            into = eye.maps[0, y, x * (PLANES + TRAITS) :]
            for k in range(PLANES):
                into[k] = guide.planes[y * width + x, k]
            for k in range(TRAITS):
                into[PLANES + k] = traits[grid[y, x], k]
    channels = weights.shape[1]
    for k in range(channels):
        eye.summaries[0, 0, k] = eye.summaries[0, 1, k] = eye.summaries[0, 2, k] = 0
    forward(
        eye.maps, eye.numbers, eye.weights, eye.layout, eye.kept, eye.summaries, pool.cells,
        eye.spare,
    )  # fmt: skip
    for tile in range(len(traits)):
        for k in range(channels):
            pool.olds[tile, k], pool.news[tile, k] = weights[-1, k], 0
        for trait in range(TRAITS):
            value = np.float32(traits[tile, trait] / PLANE_ON)
            for k in range(channels if value else 0):
                pool.olds[tile, k] += value * weights[trait, k]
                pool.news[tile, k] += value * weights[TRAITS + trait, k]
    if not is_full(trace):
        look = trace.counts[LOOKS_KEPT]
        for y in range(height):
            for k in range(eye.maps.shape[2]):
                trace.maps[look, y, k] = eye.maps[0, y, k]
        for k in range(len(guide.numbers)):
            trace.numbers[look, k] = guide.numbers[k]
        for tile in range(len(traits)):
            for k in range(TRAITS):
                trace.traits[look, tile, k] = traits[tile, k]
        trace.hopes[look] = _hope(guide)
        trace.begins[look], trace.counts[LOOKS_KEPT] = marks[IS_NEW], look + 1
    marks[IS_DUE] = marks[IS_STALE] = marks[IS_NEW] = marks[IDLE] = marks[POOLED] = 0
