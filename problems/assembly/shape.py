"""The shape of play in a level of rooms, measured from its grid and the places of its rooms."""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, edge_cells
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.kit import RoomSet
from pcgrl.problems.assembly.regions import regions_in
from pcgrl.problems.assembly.room import Placement

SHAPE = ("rooms", "main_path", "branches", "loops")  # as the rows of `Wishes.shape`
LOCK_DEPTH, ROOM_CHANGES = "lock_depth", "room_changes"


def locks_of(rooms: RoomSet) -> dict[int, str]:
    """Returns the metric that gives the order of each lock, by the lock's tile."""
    locks = np.flatnonzero(rooms.tiles[:, t.OPENERS]).tolist()
    return {lock: f"{rooms.problem.tiles[lock].name}_order" for lock in locks}


def graph_metrics(rooms: RoomSet, grid: Bytes, placed: list[Placement]) -> dict[str, int]:
    """Returns the metrics of `SHAPE`. Two rooms are neighbours if open cells join them."""
    owners, is_open = np.full(grid.shape, -1), rooms.tiles[grid, t.IS_SOLID] == 0
    for number, each in enumerate(placed):
        owners[each.box(rooms.rooms[each.room])] = number
    corridors, count = regions_in(is_open & (owners < 0)), len(placed)
    parts = np.where(is_open, np.where(corridors > 0, corridors + count, owners), -1)
    near: dict[int, set[int]] = {number: set() for number in range(count)}
    for one, other in ((parts[1:], parts[:-1]), (parts[:, 1:], parts[:, :-1])):
        meets = (one != other) & (one >= 0) & (other >= 0)
        for a, b in zip(one[meets].tolist(), other[meets].tolist(), strict=True):
            near.setdefault(a, set()).add(b)
            near.setdefault(b, set()).add(a)
    for corridor in [each for each in near if each > count]:
        for room in (ends := near.pop(corridor)):
            near[room] = (near[room] | ends) - {corridor, room}
    start = next((each for each in owners[grid == rooms.player].tolist() if each >= 0), 0)
    steps, queue = {start: 1}, [start]
    for room in queue:
        queue += (new := sorted(near[room] - steps.keys()))
        steps |= dict.fromkeys(new, steps[room] + 1)
    exits = owners[grid == rooms.exit].tolist()
    goal = next((room for room in queue if room in exits), None) if exits else queue[-1]
    branches = sum(len(near[room]) == 1 and room not in (start, goal) for room in steps)
    loops = sum(len(near[room]) for room in steps) // 2 - len(steps) + 1
    return dict(
        zip(SHAPE, (count, 0 if goal is None else steps[goal], branches, loops), strict=True)
    )


def lock_metrics(rooms: RoomSet, grid: Bytes) -> dict[str, int]:
    """Returns the order of each lock, and LOCK_DEPTH, for a player who crosses any open cell."""
    if not (names := locks_of(rooms)):
        return {}
    found, opened = dict.fromkeys([LOCK_DEPTH, *names.values()], 0), list[int]()
    for turn in range(1, len(names) + 1):
        reached, held = _reach(rooms, grid, opened)
        beside = np.pad(reached, 1)
        touched = grid[beside[2:, 1:-1] | beside[:-2, 1:-1] | beside[1:-1, 2:] | beside[1:-1, :-2]]
        opened += (new := [lock for lock in held if lock not in opened and lock in touched])
        found |= {names[lock]: turn for lock in new}
    opened = []
    while True:
        reached, held = _reach(rooms, grid, opened)
        if rooms.exit in grid[reached] or held == opened:
            return found
        found[LOCK_DEPTH], opened = found[LOCK_DEPTH] + 1, held


def _reach(rooms: RoomSet, grid: Bytes, opened: list[int]) -> tuple[Flags, list[int]]:
    """Returns where the player gets past the locks `opened`, and the locks whose keys lie there."""
    openers = rooms.tiles[:, t.OPENERS]
    is_open = (rooms.tiles[:, t.IS_SOLID] == 0) & (openers == 0)
    is_open[opened] = True
    labels = regions_in(is_open[grid])
    reached = labels == next(iter(labels[grid == rooms.player]), -1)
    seen = sum(1 << tile for tile in np.flatnonzero(np.bincount(grid[reached])).tolist())
    return reached, np.flatnonzero(openers & seen).tolist()


def changes(rooms: RoomSet, grid: Bytes, placed: list[Placement]) -> int:
    """Counts the cells of the rooms that have changed in a way that they may not."""
    wrong = 0
    for each in placed:
        drawn, now = rooms.posed(each), grid[each.box(rooms.rooms[each.room])]
        if drawn is None:
            return grid.size
        is_sealed = (
            edge_cells(*now.shape) & (rooms.tiles[drawn, t.IS_SOLID] == 0) & (now == rooms.wall)
        )
        is_furnished = (drawn == rooms.problem.floor) & (rooms.tiles[now, t.IS_COUNTED] > 0)
        wrong += int(
            np.count_nonzero((now != drawn) & (drawn != t.FREE) & ~is_sealed & ~is_furnished)
        )
    return wrong
