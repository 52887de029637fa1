"""From a goal to the numbers that the assembler is asked for."""

from collections.abc import Mapping
from random import Random
from typing import Any

import numpy as np

from pcgrl.core import Range, Size
from pcgrl.core.metric import ANY
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.kit import RoomSet
from pcgrl.problems.assembly.shape import LOCK_DEPTH, SHAPE, locks_of
from pcgrl.problems.design.planning import counted_by
from pcgrl.problems.rules.traits import SPENDS_KEY
from pcgrl.problems.solving.findings import tile_bits


def wishes_for(
    rooms: RoomSet,
    size: Size,
    goal: Mapping[str, Range],
    shape: Mapping[str, Range],
    is_fair: bool,
    chance: Random,
    failures: int = 0,
) -> t.Wishes:
    """Returns the wishes for one layout. `goal` has the game's own metrics, and `shape` ours.

    After `failures` the counts are drawn from the low ends of their ranges, which are easier.
    """
    problem, lattice = rooms.problem, rooms.lattice(size)
    is_fair |= any(m.kind == "dead_ends" and m.name in goal for m in problem.metrics)
    has_art = any(room.art for room in rooms.rooms)  # a shared wall could show only one room's
    lowest = min(pose.grid.shape[0] for pose in rooms.poses)
    settings = (
        *size, problem.floor, rooms.wall, t.NONE if problem.border is None else problem.border,
        rooms.player, rooms.exit, rooms.side_view, is_fair,
        lattice[-1] < 0 or not (has_art or rooms.side_view), rooms.usual_count(size), 0, 0,
        chance.uniform(0.05, 0.3) * sum(size),
        rooms.side_view and size.height < 2 * lowest - 1, *lattice,
    )  # fmt: skip
    counts = _counts(rooms, size, goal, chance.random() / (1 + failures) ** 2)
    tables = settings, [_ends(shape.get(name, ANY)) for name in SHAPE]
    rows = (
        np.array(each, np.int64).reshape(-1, 4)
        for each in (counts, _locks(rooms, counts, shape, chance))
    )
    return t.Wishes(*(np.array(each, np.int64) for each in tables), *rows)


def new_layout(rooms: RoomSet, size: Size, seed: int) -> t.Layout:
    """Returns an empty layout with space for any level of `size`."""
    cells, most = size.cells, min(t.MOST_PLACED, size.cells // 4 + 1)
    shapes = (
        t.MARKS, (most, t.PLACED_COLUMNS), (2 * most, 4), (cells, 3), (12 * cells, 4),
        len(rooms.problem.tiles), len(rooms.rooms), len(rooms.kit.doorways), (cells, 4),
    )  # fmt: skip
    arrays: list[Any] = [np.zeros(each, np.int64) for each in shapes]
    arrays += np.zeros(cells, np.uint8), np.zeros(cells, np.int64), seeded_streams(seed, 0, 1)
    return t.Layout(*arrays)


def _ends(wanted: Range) -> tuple[int, int]:
    return int(min(max(wanted.low, 0), t.FAR)), int(min(max(wanted.high, 0), t.FAR))


def _counts(
    rooms: RoomSet, size: Size, goal: Mapping[str, Range], plenty: float
) -> list[tuple[int, ...]]:
    """Returns the rows of `Wishes.counts`: the landmarks, and then from the smallest group up."""
    problem, found = rooms.problem, []
    twins = problem.tuning.published.same_range  # such as a target for each crate
    terrain = 1 << problem.floor | 1 << rooms.wall
    solids = sum(tile.solid << number for number, tile in enumerate(problem.tiles))
    for metric in sorted(problem.metrics_at(size), key=lambda each: len(each.counts)):
        tiles = tile_bits(problem, counted_by(problem, metric))
        wanted = goal.get(metric.name) or goal.get(twins.get(metric.name, ""), metric.target)
        is_scenery = tiles & solids and metric.name not in goal
        if tiles and not (tiles & terrain or is_scenery) and wanted != ANY:
            low, high = _ends(wanted)
            is_lock = any(tiles == 1 << lock for lock in locks_of(rooms))  # the layout has those
            most = min(max(low, 1) if is_lock else high, high)
            most = min(most if most < t.FAR else low + low // 2, size.cells)
            most = min(most, low + round((most - low) * 2 * plenty))
            found.append((tiles, min(low, most), most, high if metric.name in goal else t.FAR))
    landmarks = [(1 << n, 1, 1, 1) for n, tile in enumerate(problem.tiles) if tile.unique]
    return [*landmarks, *(each for each in found if each not in landmarks)]


def _locks(
    rooms: RoomSet, counts: list[tuple[int, ...]], shape: Mapping[str, Range], chance: Random
) -> list[tuple[int, ...]]:
    """Returns the rows of `Wishes.locks`, in an order and with a depth that `shape` allows."""
    ranges = {tiles: (low, most) for tiles, low, most, _ in counts}
    found = []
    for lock, name in locks_of(rooms).items():
        openers = int(rooms.tiles[lock, t.OPENERS])
        key, (low, most) = openers.bit_length() - 1, ranges.get(1 << lock, (1, 1))
        keys, (first, last) = ranges.get(1 << key, (0, 0)), _ends(shape.get(name, ANY))
        is_drawn = rooms.kit.holds[:, key].any()
        if most and last and (keys[1] or is_drawn):
            is_spent = rooms.rules and rooms.rules.traits[lock, SPENDS_KEY]
            rank = chance.uniform(max(first, 1), max(first, min(last, len(locks_of(rooms)))))
            found += [(rank + chance.random() / 100, lock, key, low)] * (
                max(1, min(low, keys[0])) if is_spent else 1
            )
    least, most = _ends(shape.get(LOCK_DEPTH, ANY))
    depth = min(max(least, len(found) - (chance.random() < 0.25), 1), most)
    ordered = enumerate(sorted(found) if most else ())
    return [(lock, key, min(at, depth - 1), copies) for at, (_, lock, key, copies) in ordered]
