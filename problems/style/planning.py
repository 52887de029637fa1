"""From a sample and a goal to the tables of the kernels, and the levels that those draw."""

import functools
from collections.abc import Sequence

import numpy as np

from pcgrl.core import Metric, Size
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.kernels.compiler import kernel, large_lean_kernel
from pcgrl.problems.builders.joining import join_regions
from pcgrl.problems.metrics.symmetry import FLIPS, LEAST_MIRRORED
from pcgrl.problems.style import patches, pieces
from pcgrl.problems.style import tables as t
from pcgrl.problems.style.sample import Sample
from pcgrl.problems.style.tables import Plan

_MOST_CONTEXTS = 256  # of one tile
_ZONES = {("place", "x"): t.X, ("place", "y"): t.Y, ("offset", "x"): t.DX, ("offset", "y"): t.DY}
# What a metric asks of the tiles that it is about. Each has a number too: the flips, the column of
# `Plan.tiles`, or whether it counts one tile alone.
_NOTHING, _MIRROR, _ZONE, _COUNT, _ALL, _PARTS = range(6)


@functools.lru_cache(maxsize=64)
def plan_of(sample: Sample, size: Size, metrics: tuple[Metric, ...]) -> Plan:
    """Returns the plan for levels of `size` that are like `sample`, and aim at `metrics`."""
    goal = np.array([(*each.target, each.in_goal) for each in metrics], float)
    return aimed(open_plan(sample, size), aims_of(sample, metrics), goal)


def aims_of(sample: Sample, metrics: Sequence[Metric]) -> Ints:
    """Returns for each metric what it asks, a bit for each tile that it is about, and a number."""

    def aim(metric: Metric) -> tuple[int, list[int], int]:
        named, counted = sample.tiles_named(metric.tiles), sample.tiles_named(metric.counts)
        if metric.kind == "symmetry":
            return _MIRROR, named or sample.solid, FLIPS[metric.axis or "left_right"]
        if column := _ZONES.get((metric.kind, metric.axis)):
            return _ZONE, named[:1], column
        if counted:
            return _COUNT, counted, len(counted) == 1
        if metric.kind in ("on_ground", "in_doorway"):
            return _ALL, named, t.STANDS if metric.kind == "on_ground" else t.IN_DOORWAY
        parts = metric.parted_by and not sample.problem.side_view
        return _PARTS if parts else _NOTHING, sample.tiles_named(metric.parted_by), 0

    rows = [(how, sum(1 << n for n in {*tiles}), more) for how, tiles, more in map(aim, metrics)]
    return np.array(rows, np.int64)


@kernel
def aimed(plan: Plan, aims: Ints, goal: Floats) -> Plan:
    """Returns an open plan under a `goal`, which has (low, high, whether it counts) by metric."""
    tiles, settings = plan.tiles.copy(), plan.settings.copy()
    for metric in range(len(aims)):
        how, bits, number = aims[metric, 0], aims[metric, 1], aims[metric, 2]
        low, high = goal[metric, 0], goal[metric, 1]
        if not _is_asked(goal, metric) or (how == _MIRROR and low < LEAST_MIRRORED):
            continue
        if how == _PARTS and high <= 1:
            settings[t.BARRIERS] = bits
        for tile in range(len(tiles)):
            own = tiles[tile]
            if not bits >> tile & 1:
                continue
            if how == _MIRROR:
                own[t.IS_MIRRORED] = not own[t.IS_PIECE]
            elif how == _ZONE:
                _narrow(own, number, low, high)
            elif how == _COUNT:
                _narrow(own, t.LEAST, low if number else 0.0, high)
            elif how == _ALL and low <= 100 <= high:
                own[number] = 1
    for own in tiles:
        own[t.DIGS] |= own[t.IN_DOORWAY]
        for axis in range(0, 4 if settings[t.PLAYER] >= 0 else 0, 2):
            place, offset = t.X + axis, t.DX + axis  # the player leaves room for what lies ahead
            room = float(own[place] - own[offset + 1]), float(own[place + 1] - own[offset])
            _narrow(tiles[settings[t.PLAYER]], place, *room)
    images = images_in(aims, goal)
    return Plan(plan.patterns, settings, tiles, images, plan.pieces, plan.amounts, plan.contexts)


@large_lean_kernel
def _is_asked(goal: Floats, metric: int) -> bool:
    """Returns whether a metric is in the goal, with a range that has an end."""
    return bool(goal[metric, 2] and (goal[metric, 0] > -np.inf or goal[metric, 1] < np.inf))


@kernel
def images_in(aims: Ints, goal: Floats) -> Ints:
    """Returns the flips that must leave a level the same, from 0 up."""
    found, images, count = 1, np.zeros(4, np.int64), 0  # `found` has a bit for each
    for metric in range(len(aims)):
        if aims[metric, 0] == _MIRROR and goal[metric, 2] and goal[metric, 0] >= LEAST_MIRRORED:
            for flips in range(4):
                found |= (found >> flips & 1) << (flips ^ aims[metric, 2])
    for flips in range(4):
        images[count] = flips
        count += found >> flips & 1
    return images[:count]


@large_lean_kernel
def _narrow(own: Ints, column: int, low: float, high: float) -> None:
    least, most = float(own[column]), float(own[column + 1])
    own[column], own[column + 1] = min(max(low, least), most), min(max(high, least), most)


@functools.lru_cache(maxsize=8)
def open_plan(sample: Sample, size: Size) -> Plan:
    """Returns the plan for no goal."""
    game, contexts = sample.problem, [np.zeros((0, 9), np.uint8)]
    tiles = np.zeros((len(game.tiles), t.COLUMNS), np.int64)
    tiles[: game.placeable_count, t.MOST], tiles[:, [t.TIED, t.FIRST_CONTEXT]] = size.cells, -1
    tiles[:, t.X :] = 0, size.width - 1, 0, size.height - 1, -t.FAR, t.FAR, -t.FAR, t.FAR
    tiles[sample.solid, t.IS_SOLID] = tiles[sample.ground, t.IS_GROUND] = 1
    tiles[sample.pieces, t.IS_PIECE] = 1
    padded = (np.pad(grid, 1, constant_values=t.OUTSIDE) for grid in sample.terrain)
    windows = [np.lib.stride_tricks.sliding_window_view(each, (3, 3)) for each in padded]
    for tile in sample.pieces:
        own, kind = tiles[tile], game.tiles[tile]
        pairs = zip(windows, sample.grids, strict=True)
        seen = np.concatenate([each[sample.holding(grid, tile)] for each, grid in pairs])
        if len(seen := seen[:: 1 + len(seen) // _MOST_CONTEXTS].reshape(-1, 9)):
            own[[t.FIRST_CONTEXT, t.CONTEXTS]] = sum(map(len, contexts)), len(seen)
            contexts.append(seen)
        own[[t.STANDS, t.DIGS]] = kind.grounded, (seen[:, 4] != game.floor).any()
        own[t.TIED] = sample.ties.get(tile, -1)
        if kind.unique:
            own[[t.LEAST, t.MOST]] = 1
    player = sample.numbers.get(game.player, -1)
    settings = game.floor, sample.wall, player, game.side_view, game.walled, sample.is_walled_in, 0
    return Plan(
        patches.patterns_of(sample.terrain_at(size)), np.array(settings, np.int64), tiles,
        np.zeros(1, np.int64), np.array(sample.pieces, np.int64), sample.amounts_at(size),
        np.concatenate(contexts),
    )  # fmt: skip


def draw(plan: Plan, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
    """Draws new levels in `rows`, round the cells that `locks[y, x]` marks."""
    patches.draw_terrain(plan, grids, locks, streams, rows)
    join(plan, grids, locks, rows)
    pieces.furnish(plan, grids, grids[:0], locks, streams, rows)


def conform(plan: Plan, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
    """Mirrors the levels in `rows` as the plan asks, and moves the pieces that no longer fit."""
    befores = grids.copy()
    pieces.mirror_terrain(plan, grids, locks, rows)
    join(plan, grids, locks, rows)
    pieces.furnish(plan, grids, befores, locks, streams, rows)


@kernel
def join(plan: Plan, grids: Bytes, locks: Flags, rows: Ints) -> None:
    """Digs through walls that are not fixed, if the plan asks for one region."""
    own, fixed = plan.settings, locks.copy()
    for y in range(len(locks)):
        for x in range(locks.shape[1]):
            fixed[y, x] = patches.is_fixed(plan, locks, x, y)
    for row in rows[: len(rows) if own[t.BARRIERS] else 0]:
        join_regions(grids[row], fixed, own[t.BARRIERS], own[t.WALL], own[t.FLOOR])
