"""From the rooms, the game and a size to the arrays of an attempt."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pcgrl.core import Range, Size
from pcgrl.core.arrays import Floats
from pcgrl.core.metric import ANY
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.driver import NOTES, Attempt
from pcgrl.problems.assembly.kit import RoomSet
from pcgrl.problems.design.planning import counted_by
from pcgrl.problems.metrics.kinds import KINDS
from pcgrl.problems.metrics.mechanics import effects_of
from pcgrl.problems.rules.tile_rules import FLIES
from pcgrl.problems.rules.traits import SPENDS_KEY
from pcgrl.problems.solving.findings import tile_bits


def plan_for(rooms: RoomSet, size: Size, is_fair: bool, has_designer: bool) -> t.Plan:
    """Returns the plan for levels of `size`."""
    problem, metrics = rooms.problem, rooms.problem.metrics_at(size)
    numbers, twins = {m.name: n for n, m in enumerate(metrics)}, problem.tuning.published.same_range
    facts = (
        numbers.get(problem.win_metric, t.NONE), len(metrics), getattr(rooms.rules, "health", 0),
        is_fair, rooms.offered, has_designer + bool(rooms.designed), t.START in rooms.roles,
        bool({t.GOAL, t.BOSS} & {*rooms.roles}),
    )  # fmt: skip
    rows = []
    for metric in metrics:
        listed = effects_of(problem, metric) if metric.kind == "needs" else []
        blames = metric.kind in KINDS and KINDS[metric.kind].fault and metric.kind != "needs"
        rows.append((
            sum(1 << at for at, need in enumerate(rooms.needs) if need in listed),
            tile_bits(problem, metric.tiles) if blames else 0, metric.kind == "dead_ends",
            metric.kind == "jumps",
        ))  # fmt: skip
    tiles = list(enumerate(problem.tiles))
    groups = [(1 << n, t.NONE, t.NONE, False, False) for n, tile in tiles if tile.unique]
    solids = sum(tile.solid << n for n, tile in tiles)
    for metric in sorted(metrics, key=lambda each: len(each.counts)):
        bits = tile_bits(problem, rooms.designed.get(metric.name) or counted_by(problem, metric))
        if bits and not bits & (1 << problem.floor | 1 << rooms.wall):
            twin = numbers.get(twins.get(metric.name, ""), t.NONE)  # a target for each crate
            is_lock = any(bits == 1 << lock for lock in rooms.locks)
            groups.append((bits, numbers[metric.name], twin, bool(bits & solids), is_lock))
    locks = [
        (lock, key, bool(rooms.rules and rooms.rules.traits[lock, SPENDS_KEY]), is_drawn)
        for lock in rooms.locks
        for key in [int(rooms.tiles[lock, t.OPENERS]).bit_length() - 1]
        for is_drawn in [rooms.kit.holds[:, key].any()]
    ]
    return t.Plan(
        np.array(facts, np.int64), np.array(rows, np.int64).reshape(-1, 4),
        np.array([m.weight * (not m.from_start) for m in metrics], float),
        np.array(groups, np.int64).reshape(-1, 5), np.array(locks, np.int64).reshape(-1, 4),
    )  # fmt: skip


def goal_for(rooms: RoomSet, size: Size, ours: Sequence[str], goal: Mapping[str, Range]) -> Floats:
    """Returns a goal as a table, with the game's metrics and then `ours`."""
    usual = {m.name: ANY if m.in_goal else m.target for m in rooms.problem.metrics_at(size)}
    names = [*usual, *ours]
    return np.array([(*goal.get(n, usual.get(n, ANY)), n in goal) for n in names], float)


def new_attempt(rooms: RoomSet, size: Size, plan: t.Plan, goal: Floats) -> Attempt:
    """Returns an attempt with space for any level of `size`, which is yet to `restart`."""
    problem, rules, lattice = rooms.problem, rooms.rules, rooms.lattice(size)
    has_art = any(room.art for room in rooms.rooms)  # a shared wall could show only one room's
    lowest = min(pose.grid.shape[0] for pose in rooms.poses)
    settings = (
        *size, problem.floor, rooms.wall, t.NONE if problem.border is None else problem.border,
        rooms.player, rooms.exit, rooms.side_view, 0,
        lattice[-1] < 0 or not (has_art or rooms.side_view), rooms.usual_count(size), 0, 0, 0,
        rooms.side_view and size.height < 2 * lowest - 1, *lattice, 0,
        not rules or rules.jump.pits, bool(rules and rules.movement == FLIES),
    )  # fmt: skip
    cells, most, shape = size.cells, min(t.MOST_PLACED, size.cells // 4 + 1), size[::-1]

    def zeros(*shapes: Any, kind: type = np.int64) -> list[Any]:
        return [np.zeros(each, kind) for each in shapes]

    ask = t.Wishes(np.array(settings, np.int64), *zeros((4, 2), (len(plan.groups), 4), (most, 4)))
    arrays = zeros(
        t.MARKS, (most, t.PLACED_COLUMNS), (2 * most, 4), (cells, 3), (12 * cells, 4),
        len(problem.tiles), len(rooms.rooms), len(rooms.kit.doorways), (cells, 4),
    )  # fmt: skip
    lay = t.Layout(*arrays, *zeros(cells, kind=np.uint8), *zeros(cells), *zeros(1, kind=np.uint64))
    level, bare, grid, trial = zeros(*[shape] * 4, kind=np.uint8)
    route, locks, fixed = zeros(cells, shape, shape, kind=bool)
    notes, places, faults = zeros(NOTES, (most + 1, 4), cells + 1)
    return Attempt(
        rooms.kit, plan, ask, lay, goal, notes, np.zeros(2), level, places, bare, grid, trial,
        np.zeros(len(goal)), route, faults, locks, fixed,
    )  # fmt: skip
