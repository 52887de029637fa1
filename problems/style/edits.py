"""Edits that keep a level's style: its patterns, its symmetry and the places of its landmarks."""

import math

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.kernels.compiler import kernel, large_lean_kernel
from pcgrl.kernels.streams import below, uniform
from pcgrl.problems.style import patches
from pcgrl.problems.style import tables as t
from pcgrl.problems.style.patches import Canvas
from pcgrl.problems.style.pieces import count_of, lift, place, put_back, strip
from pcgrl.problems.style.tables import Plan

_MOVES, _RECOUNTS, _STROKES = 0.4, 0.25, 0.4  # shares: of the edits, the moves, the paintings
_TRIES, _LONGEST_STROKE, _ANY_TILE = 12, 4, 0.1


@kernel
def edit(
    plan: Plan,
    grids: Bytes,
    befores: Bytes,
    locks: Flags,
    heat: float,
    streams: Streams,
    rows: Ints,
) -> None:
    """Copies `rows` to `befores`, and changes each. With more `heat` it minds the patterns less."""
    height, width = locks.shape
    canvas = patches.new_canvas(plan, height, width)
    for row in rows:
        grid, before = grids[row], befores[row]
        for y in range(height):
            for x in range(width):
                before[y, x] = grid[y, x]
        if len(plan.pieces) and uniform(streams, row) < _MOVES:
            _move(plan, grid, locks, streams, row)
            continue
        strip(plan, grid, locks)
        patches.load(plan, canvas, grid)
        is_stroke = uniform(streams, row) < _STROKES
        for _ in range(_TRIES):
            x, y = patches.odd_cell(canvas, 1 + 20 * (below(streams, row, 4) == 0), streams, row)
            if is_stroke and _stroke(plan, canvas, grid, locks, x, y, heat, streams, row):
                break
            if not is_stroke and patches.try_patch(
                plan, canvas, grid, locks, x, y, heat, streams, row
            ):
                break
        put_back(plan, grid, before, locks, streams, row)


@large_lean_kernel
def _stroke(
    plan: Plan, canvas: Canvas, grid: Bytes, locks: Flags, x: int, y: int, heat: float,
    streams: Streams, row: int,
) -> bool:  # fmt: skip
    """Clears or builds a short line, which no example may have a patch for."""
    tile = plan.settings[t.WALL if grid[y, x] == plan.settings[t.FLOOR] else t.FLOOR]
    other = below(streams, row, len(plan.tiles))
    if (
        uniform(streams, row) < _ANY_TILE
        and not plan.tiles[other, t.IS_PIECE]
        and plan.tiles[other, t.MOST]
    ):
        tile = other
    dx = below(streams, row, 2)
    for step in range(1 + below(streams, row, 2) * below(streams, row, _LONGEST_STROKE)):
        column, line = x + step * dx, y + step * (1 - dx)
        if column < grid.shape[1] and line < len(grid):
            patches.paint(plan, canvas, grid, locks, column, line, tile)
    return patches.settle(plan, canvas, grid, -heat * math.log(1 - uniform(streams, row)))


@large_lean_kernel
def _move(plan: Plan, grid: Bytes, locks: Flags, streams: Streams, row: int) -> None:
    """Moves a piece; or adds or drops one, and one of each tile that is tied to it."""
    chosen = plan.pieces[below(streams, row, len(plan.pieces))]
    change = 2 * below(streams, row, 2) - 1 if uniform(streams, row) < _RECOUNTS else 0
    own, looks = plan.tiles[chosen], 1 + below(streams, row, 6)
    if own[t.TIED] >= 0 or not own[t.LEAST] <= count_of(grid, chosen) + change <= own[t.MOST]:
        change = 0
    for tile in plan.pieces:
        if tile == chosen or (change and plan.tiles[tile, t.TIED] == chosen):
            is_in_hand = change > 0 or _lift_one(plan, grid, locks, tile, streams, row)
            if is_in_hand and change >= 0:
                place(plan, grid, locks, tile, looks, streams, row)


@large_lean_kernel
def _lift_one(plan: Plan, grid: Bytes, locks: Flags, tile: int, streams: Streams, row: int) -> bool:
    seen, column, line = 0, int(np.int64(0)), int(np.int64(0))
    for y in range(len(grid)):
        for x in range(grid.shape[1]):
            if grid[y, x] == tile and not locks[y, x]:
                seen += 1
                column, line = (column, line) if below(streams, row, seen) else (x, y)
    if seen:
        lift(plan, grid, column, line)
    return seen > 0
