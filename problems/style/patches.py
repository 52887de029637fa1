"""Paints terrain whose 3x3 patterns are the examples', about as often, in a new arrangement.

A try lays a small patch of an example, with its mirror images, and is kept by the Metropolis rule.
"""

import math
from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Flags, Floats, Ints, Streams
from pcgrl.kernels.compiler import kernel, large_lean_kernel, lean_kernel
from pcgrl.kernels.streams import below, uniform
from pcgrl.problems.style import tables as t
from pcgrl.problems.style.tables import OUTSIDE, Patterns, Plan

RUN = 10  # so many columns should not be an example's
_BITS, _SQUARE = 6, 0xFFF | 0xFFF << 18
_IS_SQUARE, _IS_RUN, _SALT = 1 << 60, 1 << 61, 0x2545F4914F6CDD1D
_LEADS, _LARGEST, _NOWHERE = 2, 6, 10**6
_CHANGED, _DIRTY, _APART = range(3)  # of `Canvas.marks`
# Costs, in nats: of a pattern that no example has, and of each 2x2 square in it that none has; of
# a run of an example's columns; and of each cell by which a level is too near one of its leads.
_UNSEEN, _UNSEEN_SQUARE, _COPIED_RUN, _TOO_NEAR = 3.0, 4.0, 0.2, 6.0
_GRACE = 0.7  # off each count. Patterns come in clusters, so without it rare ones would die out.
_HOT, _COLD, _TRIES = 4.0, 1.0, 2.5  # the last is for each cell
_LEAD_SHARE, _CHOICES = 0.6, 3


class Canvas(NamedTuple):
    """What is known of the terrain that is being painted, and how to undo the last try."""

    keys: Ints  # [y, x]: the pattern round each cell
    ids: Cells  # [y, x]; for a pattern that no example has, -1 less its unknown squares
    columns: Ints  # a hash of each
    counts: Floats  # by id
    expected: Floats  # by id
    leads: Ints  # the examples that it takes most from, or -1
    changes: Ints  # [i] = (x, y, former tile)
    dirty: Ints  # [i] = (x, y, former id)
    is_dirty: Flags
    marks: Ints  # _APART + k: in how many more cells it should differ from lead k


@kernel
def new_canvas(plan: Plan, height: int, width: int) -> Canvas:
    """Returns scratch space for levels of this size."""
    known, most = len(plan.patterns.keys), 4 * (_LARGEST + 2) ** 2
    return Canvas(
        np.empty((height, width), np.int64), np.empty((height, width), np.int32),
        np.empty(width, np.int64), np.empty(known), np.empty(known), np.full(_LEADS, -1, np.int64),
        np.empty((most, 3), np.int64), np.empty((most, 3), np.int64),
        np.zeros((height, width), np.bool_), np.zeros(_APART + _LEADS, np.int64),
    )  # fmt: skip


def patterns_of(examples: list[Bytes]) -> Patterns:
    """Returns the tables for the terrain of some examples."""
    found = [_keys_in(np.ascontiguousarray(each)) for each in examples]
    windows = np.concatenate([each for each, _ in found])
    squares = (windows >> shift & _SQUARE | _IS_SQUARE for shift in (0, 6, 18, 24))
    keys = np.unique(np.concatenate([windows, *squares, *(runs for _, runs in found)]))
    ids = np.searchsorted(keys, windows).astype(np.int32)
    firsts = np.cumsum([0, *(each.size for each in examples)]).tolist()
    shapes = [(first, *each.shape) for first, each in zip(firsts, examples, strict=False)]
    return Patterns(
        np.concatenate([each.ravel() for each in examples]), ids, np.array(shapes, np.int64), keys,
        _slots_of(keys, 4 << len(keys).bit_length()), np.bincount(ids, None, len(keys)) / len(ids),
    )  # fmt: skip


@kernel
def _keys_in(grid: Bytes) -> tuple[Ints, Ints]:
    height, width = grid.shape
    keys, columns = np.empty((height, width), np.int64), np.empty(width, np.int64)
    _scan(grid, keys, columns)
    runs = np.empty(max(0, width - RUN + 1), np.int64)
    for x in range(len(runs)):
        runs[x] = _run_at(columns, x)
    return keys.reshape(height * width), runs


@kernel
def _slots_of(keys: Ints, size: int) -> Cells:
    slots = np.full(size, -1, np.int32)
    for index in range(len(keys)):
        slots[_slot(keys, slots, keys[index])] = index
    return slots


@lean_kernel
def _slot(keys: Ints, slots: Cells, key: int) -> int:
    slot = ((key ^ key >> 29) * _SALT >> 36) & len(slots) - 1
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = slot + 1 & len(slots) - 1
    return slot


@lean_kernel
def _find(known: Patterns, key: int) -> int:
    return int(known.slots[_slot(known.keys, known.slots, key)])


@lean_kernel
def _id_of(known: Patterns, key: int) -> int:
    found = _find(known, key)
    for corner in range(4 if found < 0 else 0):
        square = key >> _BITS * (corner % 2 + corner // 2 * 3) & _SQUARE
        found -= _find(known, square | _IS_SQUARE) < 0
    return found


@lean_kernel
def _salt(y: int) -> int:
    mixed = (y + 1) * _SALT
    return (mixed ^ mixed >> 31) * _SALT


@large_lean_kernel
def _scan(grid: Bytes, keys: Ints, columns: Ints) -> None:
    height, width = grid.shape
    for x in range(width):
        key = columns[x] = 0
        for y in range(-1, height + 1):
            key >>= 3 * _BITS
            for dx in range(3):
                is_inside = 0 <= y < height and 0 <= x + dx - 1 < width
                key |= (int(grid[y, x + dx - 1]) if is_inside else OUTSIDE) << _BITS * (6 + dx)
            if y > 0:
                keys[y - 1, x] = key
                columns[x] += grid[y - 1, x] * _salt(y - 1)


@lean_kernel
def _run_at(columns: Ints, first: int) -> int:
    key = 0
    for x in range(first, first + RUN):
        key = (key + columns[x]) * _SALT
    return key >> 4 & _IS_SQUARE - 1 | _IS_RUN


@large_lean_kernel
def _copied_runs(known: Patterns, columns: Ints, left: int, right: int) -> int:
    count = 0
    for x in range(max(0, left - RUN + 1), min(right, len(columns) - RUN + 1)):
        count += _find(known, _run_at(columns, x)) >= 0
    return count


@large_lean_kernel
def load(plan: Plan, canvas: Canvas, grid: Bytes) -> None:
    """Takes in the terrain `grid`, which is to follow the examples and above all its leads."""
    known, (height, width) = plan.patterns, grid.shape
    lead_share = _LEAD_SHARE * (canvas.leads[0] >= 0)
    for index in range(len(known.keys)):
        canvas.counts[index] = 0
        canvas.expected[index] = (1 - lead_share) * grid.size * known.shares[index]
    for k in range(_LEADS if canvas.leads[0] >= 0 else 0):
        first, rows, across = _shape_of(known, canvas.leads[k])
        for cell in range(first, first + rows * across):
            canvas.expected[known.ids[cell]] += lead_share / _LEADS * grid.size / (rows * across)
        filled = apart = 0
        for y in range(1, height - 1 if (rows, across) == (height, width) else 0):
            for x in range(1, width - 1):
                tile = known.cells[first + y * width + x]
                filled, apart = (
                    filled + (tile != plan.settings[t.FLOOR]),
                    apart + (tile != grid[y, x]),
                )
        canvas.marks[_APART + k] = min(filled, (height - 2) * (width - 2) // 4) - apart
    _scan(grid, canvas.keys, canvas.columns)
    for y in range(height):
        for x in range(width):
            found = canvas.ids[y, x] = _id_of(known, canvas.keys[y, x])
            if found >= 0:
                canvas.counts[found] += 1


@lean_kernel
def _shape_of(known: Patterns, example: int) -> tuple[int, int, int]:
    return known.shapes[example, 0], known.shapes[example, 1], known.shapes[example, 2]


@lean_kernel
def image_of(grid: Bytes, x: int, y: int, flips: int) -> tuple[int, int]:
    """Returns the (x, y) of a cell's mirror image."""
    height, width = grid.shape
    return (width - 1 - x if flips & 1 else x), (height - 1 - y if flips & 2 else y)


@lean_kernel
def is_fixed(plan: Plan, locks: Flags, x: int, y: int) -> bool:
    """Returns whether a cell is kept by the user, or is part of an outer wall."""
    is_inside = 0 < x < locks.shape[1] - 1 and 0 < y < len(locks) - 1
    return bool(locks[y, x] or (plan.settings[t.KEEPS_EDGE] != 0 and not is_inside))


@lean_kernel
def opposite(plan: Plan, tile: int, there: int) -> int:
    """Returns what the mirror image of `tile` becomes, if it now holds `there`."""
    if plan.tiles[tile, t.IS_MIRRORED]:
        return tile
    return int(plan.settings[t.FLOOR]) if plan.tiles[there, t.IS_MIRRORED] else there


@large_lean_kernel
def _put(plan: Plan, canvas: Canvas, grid: Bytes, x: int, y: int, tile: int) -> None:
    (height, width), former, marks = grid.shape, int(np.int64(grid[y, x])), canvas.marks
    grid[y, x] = tile
    canvas.columns[x] += (tile - former) * _salt(y)
    for k in range(_LEADS if canvas.leads[0] >= 0 else 0):
        first, rows, across = _shape_of(plan.patterns, canvas.leads[k])
        if rows == height and across == width:
            theirs = plan.patterns.cells[first + y * width + x]
            marks[_APART + k] += int(tile == theirs) - int(former == theirs)
    for row in range(max(0, y - 1), min(height, y + 2)):
        for column in range(max(0, x - 1), min(width, x + 2)):
            canvas.keys[row, column] ^= (tile ^ former) << _BITS * (3 * (y - row) + x - column + 4)
            if not canvas.is_dirty[row, column]:
                canvas.is_dirty[row, column], at = True, marks[_DIRTY]
                canvas.dirty[at, 0], canvas.dirty[at, 1], marks[_DIRTY] = column, row, at + 1


@large_lean_kernel
def paint(plan: Plan, canvas: Canvas, grid: Bytes, locks: Flags, x: int, y: int, tile: int) -> None:
    """Paints a cell and its images as part of a try, unless one of them is fixed."""
    for flips in plan.images:
        column, row = image_of(grid, x, y, flips)
        if grid[y, x] == tile or is_fixed(plan, locks, column, row):
            return
    for flips in plan.images:
        column, row = image_of(grid, x, y, flips)
        there, at = int(np.int64(grid[row, column])), canvas.marks[_CHANGED]
        wanted = tile if (column, row) == (x, y) else opposite(plan, tile, there)
        if wanted != there:
            canvas.changes[at, 0], canvas.changes[at, 1], canvas.changes[at, 2] = column, row, there
            canvas.marks[_CHANGED] += 1
            _put(plan, canvas, grid, column, row, wanted)


@lean_kernel
def _recount(canvas: Canvas, old: int, new: int) -> float:
    """Replaces one pattern by another, and returns the rise in surprise at their counts."""
    cost, ratio = 0.0, 1.0
    if old >= 0:
        ratio = canvas.expected[old] / (canvas.counts[old] - _GRACE)
        canvas.counts[old] -= 1
    else:
        cost -= _UNSEEN + _UNSEEN_SQUARE * (-1 - old)
    if new >= 0:
        canvas.counts[new] += 1
        ratio *= (canvas.counts[new] - _GRACE) / canvas.expected[new]
    else:
        cost += _UNSEEN + _UNSEEN_SQUARE * (-1 - new)
    return cost + math.log(ratio)


@lean_kernel
def _nearness(canvas: Canvas) -> float:
    return float(_TOO_NEAR * max(0, canvas.marks[_APART], canvas.marks[_APART + 1]))


@large_lean_kernel
def settle(plan: Plan, canvas: Canvas, grid: Bytes, allowed: float) -> bool:
    """Ends a try, and returns whether it changed anything at a cost of at most `allowed`."""
    marks, dirty, cost = canvas.marks, canvas.dirty, 0.0
    for at in range(marks[_DIRTY]):
        x, y = dirty[at, 0], dirty[at, 1]
        dirty[at, 2], new = canvas.ids[y, x], _id_of(plan.patterns, canvas.keys[y, x])
        cost, canvas.ids[y, x] = cost + _recount(canvas, dirty[at, 2], new), new
    stays = marks[_CHANGED] > 0 and cost <= allowed * len(plan.images)
    for at in range(-1 if stays else marks[_CHANGED] - 1, -1, -1):
        _put(
            plan, canvas, grid, canvas.changes[at, 0], canvas.changes[at, 1], canvas.changes[at, 2]
        )
    for at in range(marks[_DIRTY]):
        x, y, old = dirty[at, 0], dirty[at, 1], dirty[at, 2]
        canvas.is_dirty[y, x] = False
        if not stays:
            if canvas.ids[y, x] >= 0:
                canvas.counts[canvas.ids[y, x]] -= 1
            if old >= 0:
                canvas.counts[old] += 1
            canvas.ids[y, x] = old
    marks[_CHANGED] = marks[_DIRTY] = 0
    return bool(stays)


@lean_kernel
def _shift(streams: Streams, row: int, at: int, ours: int, theirs: int, roams: float) -> int:
    """Returns, along one axis, from our place `at` to the example's that a patch comes from."""
    if uniform(streams, row) < roams:
        return below(streams, row, theirs) - at
    nudge = below(streams, row, 5) - 2 if below(streams, row, 2) else 0
    return (2 * at + 1) * theirs // (2 * ours) + nudge - at


@lean_kernel
def _source(at: int, shift: int, ours: int, theirs: int) -> int:
    """Edges come from edges, and the inside from the inside."""
    return 0 if at == 0 else theirs - 1 if at == ours - 1 else min(max(at + shift, 1), theirs - 2)


@large_lean_kernel
def _best_patch(
    plan: Plan, leads: Ints, grid: Bytes, box: tuple[int, int, int, int], choices: int,
    streams: Streams, row: int,
) -> tuple[int, int, int]:  # fmt: skip
    """Returns the example and shifts, of a few, whose patch is new in `box` and fits round it."""
    known, (height, width), (left, top, right, bottom) = plan.patterns, grid.shape, box
    best, least = (0, 0, 0), 2 * _NOWHERE
    for _ in range(choices):
        example = below(streams, row, len(known.shapes))
        if leads[0] >= 0 and uniform(streams, row) < _LEAD_SHARE:
            example = leads[below(streams, row, _LEADS)]
        first, rows, across = _shape_of(known, example)
        dx = _shift(streams, row, left, width, across, 0.6)
        dy = _shift(streams, row, top, height, rows, 0.0 if plan.settings[t.SIDE_VIEW] else 0.5)
        dx = 0 if left == 0 else across - width if right == width else dx
        dy = 0 if top == 0 else rows - height if bottom == height else dy
        misfits = changes = 0
        for y in range(max(0, top - 1), min(height, bottom + 1)):
            line = first + _source(y, dy, height, rows) * across
            for x in range(max(0, left - 1), min(width, right + 1)):
                differs = known.cells[line + _source(x, dx, width, across)] != grid[y, x]
                is_inside = (top <= y < bottom) & (left <= x < right)
                changes, misfits = changes + (differs & is_inside), misfits + (differs > is_inside)
        if misfits + _NOWHERE * (changes == 0) < least:
            best, least = (example, dx, dy), misfits + _NOWHERE * (changes == 0)
    return best


@lean_kernel
def _tile_of(known: Patterns, patch: tuple[int, int, int], grid: Bytes, x: int, y: int) -> int:
    first, rows, across = _shape_of(known, patch[0])
    line = first + _source(y, patch[2], len(grid), rows) * across
    return int(np.int64(known.cells[line + _source(x, patch[1], grid.shape[1], across)]))


@large_lean_kernel
def try_patch(
    plan: Plan, canvas: Canvas, grid: Bytes, locks: Flags, x: int, y: int, heat: float,
    streams: Streams, row: int,
) -> bool:  # fmt: skip
    """Lays a patch over the cell (x, y), and returns whether it stays."""
    wide, high = 1 + below(streams, row, _LARGEST), 1 + below(streams, row, _LARGEST)
    left, top = x - below(streams, row, wide), y - below(streams, row, high)
    box = max(0, left), max(0, top), min(grid.shape[1], left + wide), min(len(grid), top + high)
    patch = _best_patch(plan, canvas.leads, grid, box, int(np.int64(_CHOICES)), streams, row)
    runs, near = _copied_runs(plan.patterns, canvas.columns, box[0], box[2]), _nearness(canvas)
    for down in range(box[1], box[3]):
        for across in range(box[0], box[2]):
            tile = _tile_of(plan.patterns, patch, grid, across, down)
            if tile != grid[down, across]:
                paint(plan, canvas, grid, locks, across, down, tile)
    if not canvas.marks[_CHANGED]:
        return False
    runs -= _copied_runs(plan.patterns, canvas.columns, box[0], box[2])
    gain = _COPIED_RUN * runs + (near - _nearness(canvas)) / len(plan.images)
    return settle(plan, canvas, grid, gain - heat * math.log(1 - uniform(streams, row)))


@large_lean_kernel
def odd_cell(canvas: Canvas, looks: int, streams: Streams, row: int) -> tuple[int, int]:
    """Returns a cell whose pattern no example has, if so many `looks` find one, or else any."""
    (height, width), x, y = canvas.ids.shape, 0, 0
    for _ in range(looks):
        x, y = below(streams, row, width), below(streams, row, height)
        if canvas.ids[y, x] < 0:
            break
    return x, y


@large_lean_kernel
def mirror(plan: Plan, grid: Bytes, locks: Flags, winner: int) -> None:
    """Makes each cell agree with its images. A locked one prevails, and then the tile `winner`."""
    for y in range(len(grid) if len(plan.images) > 1 else 0):
        for x in range(grid.shape[1]):
            tile, rank = int(np.int64(0)), -1
            for flips in plan.images:
                column, row = image_of(grid, x, y, flips)
                own = 2 * locks[row, column] + (grid[row, column] == winner)
                if own > rank:
                    tile, rank = int(np.int64(grid[row, column])), own
            for flips in plan.images:
                column, row = image_of(grid, x, y, flips)
                if not locks[row, column]:
                    grid[row, column] = opposite(plan, tile, int(np.int64(grid[row, column])))


@kernel
def draw_terrain(plan: Plan, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
    """Covers the unlocked cells of `rows` with patches, and anneals the seams away."""
    height, width = grids.shape[1:]
    canvas = new_canvas(plan, height, width)
    tries = int(_TRIES * height * width / len(plan.images))
    for row in rows:
        grid = grids[row]
        for k in range(_LEADS):
            canvas.leads[k] = below(streams, row, len(plan.patterns.shapes))
        for top in range(0, height, height if plan.settings[t.SIDE_VIEW] else 4):
            bottom = height if plan.settings[t.SIDE_VIEW] else min(height, top + 4)
            for left in range(0, width, 4):
                box = left, top, min(width, left + 4), bottom
                patch = _best_patch(plan, canvas.leads, grid, box, int(np.int64(1)), streams, row)
                for y in range(top, bottom):
                    for x in range(left, box[2]):
                        if not locks[y, x]:
                            grid[y, x] = _tile_of(plan.patterns, patch, grid, x, y)
        mirror(plan, grid, locks, int(np.int64(-1)))
        load(plan, canvas, grid)
        for turn in range(tries):
            heat = _HOT + (_COLD - _HOT) * turn / tries
            x, y = odd_cell(canvas, 1 + 20 * (turn % 2), streams, row)
            try_patch(plan, canvas, grid, locks, x, y, heat, streams, row)
