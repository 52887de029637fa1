"""From a sample and a goal to the tables of the kernels, and the levels that those draw."""

import functools

import numpy as np

from pcgrl.core import Metric, Range, Size
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams, edge_cells
from pcgrl.core.metric import ANY
from pcgrl.problems.builders.joining import join_regions
from pcgrl.problems.metrics.symmetry import images_of, mirrors_in
from pcgrl.problems.style import patches, pieces
from pcgrl.problems.style import tables as t
from pcgrl.problems.style.sample import Sample
from pcgrl.problems.style.tables import Patterns, Plan

_MOST_CONTEXTS = 256  # of one tile
_ZONES = {("place", "x"): t.X, ("place", "y"): t.Y, ("offset", "x"): t.DX, ("offset", "y"): t.DY}


@functools.lru_cache(maxsize=64)
def plan_of(sample: Sample, size: Size, metrics: tuple[Metric, ...]) -> Plan:
    """Returns the plan for levels of `size` that are like `sample`, and aim at `metrics`."""
    game, goal = sample.problem, [m for m in metrics if m.in_goal and m.target != ANY]
    patterns, contexts, tiles = _tables(sample, size)
    tiles, barriers = tiles.copy(), 0
    for metric in mirrors_in(goal):
        tiles[sample.tiles_named(metric.tiles) or sample.solid, t.IS_MIRRORED] = 1
    tiles[sample.pieces, t.IS_MIRRORED] = 0
    for metric in goal:
        named, counted = sample.tiles_named(metric.tiles), sample.tiles_named(metric.counts)
        if column := _ZONES.get((metric.kind, metric.axis)):
            _narrow(tiles[named[0]], column, metric.target)
        elif counted:
            for tile in counted:
                low = metric.target.low if len(counted) == 1 else 0
                _narrow(tiles[tile], t.LEAST, Range(low, metric.target.high))
        elif metric.kind in ("on_ground", "in_doorway") and metric.target.holds(100):
            tiles[named, t.STANDS if metric.kind == "on_ground" else t.IN_DOORWAY] = 1
        elif metric.parted_by and metric.target.high <= 1 and not game.side_view:
            barriers = sum(1 << tile for tile in sample.tiles_named(metric.parted_by))
    player = sample.numbers.get(game.player, -1)
    for own in tiles if player >= 0 else ():  # the player leaves room for what lies ahead
        for place, offset in ((t.X, t.DX), (t.Y, t.DY)):
            room = Range(own[place] - own[offset + 1], own[place + 1] - own[offset])
            _narrow(tiles[player], place, room)
    tiles[:, t.DIGS] |= tiles[:, t.IN_DOORWAY]
    settings = game.floor, sample.wall, player, game.side_view, game.walled, sample.is_walled_in
    return Plan(
        patterns, np.array([*settings, barriers], np.int64), tiles,
        np.array(images_of(goal), np.int64), np.array(sample.pieces, np.int64),
        sample.amounts_at(size), contexts,
    )  # fmt: skip


def _narrow(own: Ints, column: int, wanted: Range) -> None:
    own[column : column + 2] = np.clip(wanted, own[column], own[column + 1])


@functools.lru_cache(maxsize=8)
def _tables(sample: Sample, size: Size) -> tuple[Patterns, Bytes, Ints]:
    """Returns what no target changes: the patterns, the pieces' contexts and the tiles' table."""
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
        _narrow(own, t.LEAST, Range(1, 1) if kind.unique else ANY)
    return patches.patterns_of(sample.terrain_at(size)), np.concatenate(contexts), tiles


def draw(plan: Plan, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
    """Draws new levels in `rows`, round the cells that `locks[y, x]` marks."""
    patches.draw_terrain(plan, grids, locks, streams, rows)
    _join(plan, grids, locks, rows)
    pieces.furnish(plan, grids, grids[:0], locks, streams, rows)


def conform(plan: Plan, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
    """Mirrors the levels in `rows` as the plan asks, and moves the pieces that no longer fit."""
    befores = grids.copy()
    pieces.mirror_terrain(plan, grids, locks, rows)
    _join(plan, grids, locks, rows)
    pieces.furnish(plan, grids, befores, locks, streams, rows)


def _join(plan: Plan, grids: Bytes, locks: Flags, rows: Ints) -> None:
    barriers, wall, floor = plan.settings[[t.BARRIERS, t.WALL, t.FLOOR]].tolist()
    fixed = locks | edge_cells(*locks.shape) if plan.settings[t.KEEPS_EDGE] else locks
    for row in rows if barriers else ():
        join_regions(grids[row], fixed, barriers, wall, floor)
