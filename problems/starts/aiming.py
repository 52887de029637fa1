"""Notes in a layout's plan what a goal asks of the route, of places and of counts."""

import math
from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Floats, Ints
from pcgrl.core.tile import MAX_TILES
from pcgrl.kernels.compiler import large_lean_kernel
from pcgrl.problems.starts.plan import FAR, MOST_STOPS, Plan

OTHER, ROUTE, JUMPS, NEEDS, IN_DOORWAY, DETOUR, DEAD_ENDS, NEAREST = range(8)
# A metric as a layout reads it. It is in the `row` of a goal. `feats` are what it shows the need
# of, and `alone` is the one tile that it counts. These, and the last three, are sets with a bit for
# each. `tiles` lists so many as are `listed`.
METRIC = np.dtype(
    [(name, np.int64) for name in ("row", "kind", "feats", "alone", "listed")]
    + [("tiles", np.int64, MAX_TILES)]
    + [(name, np.int64) for name in ("counts", "sources", "firsts")]
)


class Reader(NamedTuple):
    """What a layout must know of a game to read any of its goals."""

    metrics: Ints  # a METRIC each, with those that count the fewest tiles first
    walls: Ints  # the tiles that may be the wall, from the best
    extra: int  # the most by which a count may pass its lowest, or -1 for any


@large_lean_kernel
def aim(plan: Plan, goal: Floats, metrics: Ints, walls: Ints, extra: int) -> None:
    """Notes a GOAL in a plan that has only the game's rules. The rest is a `Reader`."""
    counted = 0
    for metric in metrics:
        counted |= metric.alone * _is_asked(goal, metric.row)
    for index in range(len(walls) - 1, -1, -1):  # it has no count of its own, if there is such
        plan.wall = plan.wall if counted >> walls[index] & 1 else walls[index]
    for metric in metrics:
        if _is_asked(goal, metric.row):
            low, high = _end(goal[metric.row, 0]), _end(goal[metric.row, 1])
            _note_target(plan, metric, low, high)
            _note_count(plan, metric.counts, low, high, extra)
    for tile in range(plan.tiles):
        is_terrain = tile == plan.floor or tile == plan.wall
        is_lone_door = plan.lock[tile] > 0 and plan.most[tile] == FAR
        first = plan.first[tile] | plan.unique[tile] | is_lone_door
        plan.first[tile] = 0 if is_terrain else min(first, plan.most[tile])
        plan.share[tile] *= not (is_terrain or plan.first[tile])
        plan.potions |= (plan.needed[tile] > 0 and plan.health[tile] > 0) << tile


@large_lean_kernel
def _is_asked(goal: Floats, row: int) -> bool:
    return bool(goal[row, 2] > 0 and (goal[row, 0] > -math.inf or goal[row, 1] < math.inf))


@large_lean_kernel
def _end(value: float) -> int:
    return int(min(max(value, 0.0), FAR))


@large_lean_kernel
def _note_target(plan: Plan, metric: Plan, low: int, high: int) -> None:
    """A tile that it names is placed."""
    kind, targets = metric.kind, 0
    plan.feats |= metric.feats * (low > 0)
    plan.is_fair |= kind == DEAD_ENDS and high < FAR
    if kind == ROUTE:
        plan.route_low, plan.route_high = low, high
    elif kind == JUMPS:
        plan.jumps_low, plan.jumps_high = low, high
    for index in range(metric.listed):
        tile = metric.tiles[index]
        targets |= 1 << tile
        plan.in_doorway[tile] |= kind == IN_DOORWAY and low > 0
        if kind == NEEDS and index < low:
            plan.needed[tile] = plan.first[tile] = 1
        elif kind == DETOUR:
            plan.detour_low[tile], plan.detour_high[tile], plan.first[tile] = low, high, 1
    for tile in range(plan.tiles if kind == NEAREST else 0):
        plan.first[tile] |= metric.firsts >> tile & 1
    if kind == NEAREST and plan.aparts < MOST_STOPS:
        at, plan.aparts = plan.aparts, plan.aparts + 1
        plan.apart_from[at], plan.apart_to[at] = metric.sources, targets
        plan.apart_low[at], plan.apart_high[at] = low, high


@large_lean_kernel
def _note_count(plan: Plan, tiles: int, low: int, high: int, extra: int) -> None:
    """Notes how many of some tiles a level may have. One with no count has its `start` share."""
    is_group = tiles != 0 and not (tiles >> plan.floor | tiles >> plan.wall) & 1
    cells = plan.width * plan.height
    fewest, most = min(low, cells), min(high if high < FAR else 2 * low, cells)
    for tile in range(plan.tiles):
        if tiles >> tile & 1:
            plan.most[tile] = min(plan.most[tile], high)
            plan.least[tile] = max(plan.least[tile], fewest * (is_group and tiles == 1 << tile))
            plan.share[tile] *= not is_group
    if extra >= 0:
        most = min(most, fewest + extra)
        fewest = max(fewest, most // 2)
    if is_group and plan.groups < MOST_STOPS:
        at, plan.groups = plan.groups, plan.groups + 1
        plan.group_tiles[at], plan.group_low[at], plan.group_high[at] = tiles, fewest, most
