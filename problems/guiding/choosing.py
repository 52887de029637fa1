"""How a search uses a guide. Work is counted in explored states, of about 100 ns each.

1. When it keeps a level, it fills the guide's inputs and calls `note_level`.
2. For each try, it draws as many edits as `wanted` asks for, and gives each to `offer`.
3. `pick` gives it the most promising one, and it tells `note_try` what the solver made of that.
"""

import math

import numpy as np

from pcgrl.core.arrays import PLANE_ON, Bytes, Floats, Ints
from pcgrl.kernels.compiler import large_lean_kernel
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
    TEMPERATURE,
    TRIES,
    TRIES_KEPT,
    TRUST,
    WORK,
    Guide,
    Head,
    Pool,
    Trace,
)
from pcgrl.problems.guiding.inputs import PLANES, TRAITS

SUM_SCALE = 0.25  # keeps the sum over an edit's cells near the size of their most
_LEAST_POOLED, _HASH = 4, 0x2545F4914F6CDD1D


@large_lean_kernel
def note_level(guide: Guide, is_gain: bool, is_start: bool) -> None:
    """Forgets the candidates, which were edits of another level."""
    marks, tried = guide.marks, guide.pool.tried
    marks[POOLED], marks[IS_STALE] = 0, 1
    marks[IS_DUE] |= is_gain or is_start
    marks[IS_NEW] |= is_start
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
    """Returns what share of its usual patience a search should have, by the last look."""
    means, weights = guide.eye.summaries[0, LAST_MEANS], guide.head.hope
    total = weights[-1]
    for k in range(len(means)):
        total += means[k] * weights[k]
    return float(guide.habits[PATIENCE] * min(max(math.exp(guide.habits[TRUST] * total), 0.05), 2))


@called_kernel
def offer(
    head: Head, pool: Pool, marks: Ints, habits: Floats, grid: Bytes, trial: Bytes
) -> None:  # fmt: skip
    """Scores the edit from `grid` to `trial`, unless it has been tried. Give a guide's parts."""
    seen, hidden, channels = pool.spare[0], pool.spare[1], pool.olds.shape[1]
    for k in range(2 * channels):
        seen[k] = 0
    most, total, code, width = seen[:channels], seen[channels:], 0, grid.shape[1]
    for y in range(grid.shape[0]):
        differs = 0
        for x in range(width):
            differs |= grid[y, x] ^ trial[y, x]
        for x in range(width if differs else 0):
            if grid[y, x] != trial[y, x]:
                cell, old = pool.cells[0, y * width + x], pool.olds[grid[y, x]]
                new = pool.news[trial[y, x]]
                code = (code + (y * width + x << 8) + trial[y, x] + 1) * _HASH
                for k in range(channels):
                    value = max(np.float32(0), cell[k] + old[k] + new[k])
                    most[k], total[k] = max(most[k], value), total[k] + value * SUM_SCALE
    if not code or pool.tried[code >> 40 & len(pool.tried) - 1] == code:
        return
    units = head.hidden.shape[1]
    for unit in range(units):
        hidden[unit] = head.hidden[-1, unit]
    for k in range(2 * channels):
        weights, value = head.hidden[k], seen[k]
        for unit in range(units if value else 0):
            hidden[unit] += value * weights[unit]
    score = 0.0
    for unit in range(units):
        score += max(np.float32(0), hidden[unit]) * head.score[unit]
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
        trace.begins[look], trace.counts[LOOKS_KEPT] = marks[IS_NEW], look + 1
    marks[IS_DUE] = marks[IS_STALE] = marks[IS_NEW] = marks[IDLE] = marks[POOLED] = 0
