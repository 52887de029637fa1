"""Makes a good level of rooms: lays them out, furnishes them, and moves things until it is one."""

import math
from collections.abc import Generator, Iterator, Mapping
from random import Random

import numpy as np

from pcgrl.core import Range, Size
from pcgrl.core.arrays import Bytes
from pcgrl.core.design import Designer, SearchRequest
from pcgrl.core.metric import ANY
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.furnishing import furnish, vary, write
from pcgrl.problems.assembly.growing import assemble
from pcgrl.problems.assembly.kit import RoomSet
from pcgrl.problems.assembly.room import Placement
from pcgrl.problems.assembly.shape import ROOM_CHANGES, SHAPE, graph_metrics, lock_metrics
from pcgrl.problems.assembly.wishes import new_layout, wishes_for
from pcgrl.problems.design.designer import GraphDesigner
from pcgrl.problems.metrics.kinds import KINDS, read
from pcgrl.problems.solving.findings import Inspection, tile_bits

_LAYOUTS, _TRIES = 18, 200  # for one attempt; of the assembler, for one layout
_PATIENCE, _PATIENCE_BEFORE_DESIGNER = 8, 2  # edits without a gain, in the first layouts
_MOST_HARM = 8  # tiles for each point of health; with more on the route, a proof takes seconds
_TRIAL_LAYOUTS, _SURELY = 16, 8  # a room that is expected so often is not missing by chance
_LONGEST_PATH = 0.65  # of the rooms, in the first layouts: the others hide keys and loot


class Assembler(Designer):
    """The designer of a game with `rooms`. `names` has its metric for each of the shape's."""

    hopeless_after, takes_guidance = 3, False

    def __init__(self, rooms: RoomSet, names: Mapping[str, str], is_fair: bool) -> None:
        self.rooms, self.names, self.is_fair = rooms, names, is_fair

    def search(self, brief: SearchRequest) -> Iterator[str | None]:
        if brief.shortfall is None:  # no edit that a room allows leads far from another level
            yield from _Attempt(self, brief).run()

    def clear(self, brief: SearchRequest) -> Iterator[None]:
        yield from ()


def why_stuck(
    rooms: RoomSet, size: Size, goal: Mapping[str, Range], shape: Mapping[str, Range]
) -> str | None:
    """Returns where the rooms cannot be joined in a `shape`, the same in every call; or None."""
    ask, lay = wishes_for(rooms, size, goal, shape, False, Random(0)), new_layout(rooms, size, 0)
    return None if assemble(rooms.kit, ask, lay, 2 * _TRIES) else _stuck(rooms, lay)


def left_out(rooms: RoomSet, size: Size, goal: Mapping[str, Range]) -> Iterator[str]:
    """Yields a line for each room that trial layouts lack, though its weight says otherwise."""
    ask, lay = wishes_for(rooms, size, goal, {}, False, Random(0)), new_layout(rooms, size, 0)
    used, roles = np.zeros(len(rooms.rooms)), np.array(rooms.roles)
    for _ in range(_TRIAL_LAYOUTS):
        used += assemble(rooms.kit, ask, lay, _TRIES) * lay.used
    weights = np.array([room.weight * (room.limit.high > 0) for room in rooms.rooms])
    firsts = dict(rooms.kit.poses[::-1, [t.ROOM, t.FIRST_DOORWAY]].tolist())
    for number in np.flatnonzero((used == 0) & (weights > 0)).tolist():
        alike = roles == roles[number]
        tries = max(used[alike].sum(), _TRIAL_LAYOUTS)
        if tries * weights[number] / weights[alike].sum() >= _SURELY:
            yield (
                f"No trial layout could join {rooms.doorway_named(firsts[number])}, or any other "
                "that it has: see that it meets another room's, and that counts allow its tiles."
            )


def _stuck(rooms: RoomSet, lay: t.Layout) -> str:
    owed = [room for room, used in zip(rooms.rooms, lay.used, strict=True) if used < room.limit.low]
    if owed and lay.marks[t.PLACED] > 1:
        return f"{owed[0]} could not be placed as often as its limit of {owed[0].limit} asks"
    first = [pose.how.room for pose in rooms.poses if rooms.roles[pose.how.room] <= t.START]
    if not first:
        return "a level begins in a room whose role is start, or that has none, and there is none"
    if not lay.stuck.any():
        room = rooms.rooms[max(first, key=rooms.roles.__getitem__)]
        return f"{room} leaves no space for a second, or has more of a tile than the goal allows"
    return (
        f"nothing could be joined to {rooms.doorway_named(int(lay.stuck.argmax()))}: no room that "
        "the roles, limits and counts allow has a doorway that fits there"
        + ", and that the player can get through"
        * rooms.side_view
    )


class _Attempt:
    """One attempt, which leaves its best level in the request."""

    def __init__(self, assembler: Assembler, brief: SearchRequest) -> None:
        self._rooms, self._brief, self._is_fair = assembler.rooms, brief, assembler.is_fair
        self._problem = problem = assembler.rooms.problem
        self._size, self._chance = Size(*brief.grid.shape[::-1]), Random(brief.seed)
        self._goal = {k: v for k, v in brief.goal.items() if k in problem.metric_names}
        self._shape = {k: brief.goal[v] for k, v in assembler.names.items() if v in brief.goal}
        self._orders = {k: v for k, v in self._shape.items() if k not in (*SHAPE, ROOM_CHANGES)}
        self._metrics = [m for m in problem.metrics_at(self._size) if not m.from_start]
        self._designer = problem.designer if isinstance(problem.designer, GraphDesigner) else None
        self._least, self._path, self._remoteness = math.inf, 0, 1

    def run(self) -> Iterator[str | None]:
        """Tries layout after layout, until one gives a good level."""
        for turn in range(_LAYOUTS):
            is_laid = self._lay_out(self._shape, turn)
            if not is_laid and self._least == math.inf:  # its misses will show what was too much
                where = why_stuck(self._rooms, self._size, self._goal, self._shape)
                if self._lay_out({SHAPE[t.ROOMS]: Range(2)}):
                    self._note(self._grid, 0)
                yield f"were stuck where {where}" if where else "found no layout of that shape"
                return
            yield None
            found = graph_metrics(self._rooms, self._grid, self._placed) if is_laid else {}
            has_shape = is_laid and not _miss(found, self._shape)
            if has_shape and (yield from self._improve(1 + turn // 6)):
                return

    def _lay_out(self, shape: Mapping[str, Range], turn: int = 0) -> bool:
        rooms, chance = self._rooms, self._chance
        self._ask = wishes_for(rooms, self._size, self._goal, shape, self._is_fair, chance, turn)
        self._lay = lay = new_layout(rooms, self._size, chance.getrandbits(53))
        self._ask.settings[[t.USUAL_PATH, t.REMOTENESS]] = self._path, self._remoteness
        if not assemble(rooms.kit, self._ask, lay, _TRIES):
            return False
        self._bare = np.empty(self._size[::-1], np.uint8)
        self._route = np.zeros(self._size.cells, bool)
        write(rooms.kit, self._ask, lay, self._bare.ravel())
        rows = lay.placed[: lay.marks[t.PLACED], : t.Y + 1].tolist()
        self._placed: list[Placement] = [rooms.poses[n].how._replace(x=x, y=y) for n, x, y in rows]
        self._grid = self._furnished()
        return True

    def _furnished(self) -> Bytes:
        grid = self._bare.copy()
        furnish(self._rooms.kit, self._ask, self._lay, grid.ravel(), self._route)
        return grid

    def _improve(self, effort: int) -> Generator[None, None, bool]:
        """Moves things about in the layout, and returns whether that met the goal."""
        grid, win = self._grid, self._problem.win_metric
        health, harms = getattr(self._rooms.rules, "health", 0), self._rooms.tiles[grid, t.HARMS]
        if 0 < _MOST_HARM * health < harms.sum() and self._find_route(grid):
            grid = self._furnished()
        miss, values = self._score(grid)
        if not values.get(win, 1) and not self._route.any() and self._find_route(grid):
            miss, values = self._score(grid := self._furnished())
        self._note(grid, miss)
        if not self._steer(values.get(win, 0), effort):
            return False
        patience = _PATIENCE_BEFORE_DESIGNER if self._designer else _PATIENCE * effort
        idle, faults = 0, self._faults(grid, values)
        while miss and idle < (patience if values.get(win, 1) else 2 * effort**2):
            yield None
            trial, aimed = grid.copy(), faults * (idle % 3 < 2)
            if not self._goal.get(win, ANY).holds(values.get(win, 0)) and idle % 2 == 0:
                stops = np.flatnonzero(
                    (self._rooms.tiles[grid, t.IS_UNIQUE] > 0).ravel() & (self._lay.uses > 0)
                )
                aimed = self._chance.sample(stops.tolist(), (len(stops) + 1) // 2)
            vary(
                self._rooms.kit,
                self._ask,
                self._lay,
                trial.ravel(),
                self._route,
                np.array(aimed, np.int64),
            )
            found, now = self._score(trial)
            idle = 0 if found < miss else idle + 1
            if found <= miss:
                grid, miss, values = trial, found, now
                faults = self._faults(grid, now) if not idle or len(aimed) else faults
                self._note(grid, miss)
        if miss and self._designer and (values.get(win, 1) or not self._rooms.side_view):
            yield from self._design(self._designer, grid)
            miss = self._score(grid)[0]
            self._note(grid, miss)
        return not miss

    def _steer(self, moves: int, effort: int) -> bool:
        """Aims later layouts nearer to the win's range. Returns whether this one is near enough."""
        low, high = self._goal.get(self._problem.win_metric, ANY)
        if not moves or low <= moves <= high:
            return True
        ratio = (1.1 * low if moves < low else 0.9 * high) / moves
        self._remoteness = min(max(self._remoteness + (2 if moves < low else -1), -2), 5)
        self._ask.settings[t.REMOTENESS] = self._remoteness
        most = len(self._placed) * (_LONGEST_PATH if effort == 1 and len(self._ask.locks) else 1)
        self._path = max(2, round(min(int(self._lay.marks[t.LENGTH]) * ratio, most)))
        return effort > 1 or 2 / 3 < ratio < 3 / 2

    def _score(self, grid: Bytes) -> tuple[float, dict[str, int]]:
        """Returns by how much a level misses its goal, or 0, and its metrics."""
        values = self._problem.measure_level(grid)
        miss = _miss(lock_metrics(self._rooms, grid), self._orders) if self._orders else 0.0
        is_good = (
            not (miss or _miss(values, self._goal)) and values.get(self._problem.win_metric) != 0
        )
        for metric in self._metrics:
            low, high = self._goal.get(metric.name, ANY if metric.in_goal else metric.target)
            miss += metric.weight * max(0, low - values[metric.name], values[metric.name] - high)
        return 0.0 if is_good else 1 + miss, values

    def _faults(self, grid: Bytes, values: Mapping[str, int]) -> list[int]:
        """Returns the cells whose tiles a missed metric blames."""
        missed = [
            metric
            for metric in self._metrics
            if metric.kind in KINDS and KINDS[metric.kind].fault and metric.kind != "needs"
            if not self._goal.get(metric.name, ANY).holds(values[metric.name])
        ]
        watched = tile_bits(self._problem, [name for metric in missed for name in metric.tiles])
        look = Inspection(self._problem, grid, watched)
        can_win = values.get(self._problem.win_metric)
        return [cell for metric in missed * bool(can_win) for cell in read(look, metric).faults]

    def _find_route(self, grid: Bytes) -> bool:
        """Notes the win of a level that is cleared of harm, and returns whether there is one."""
        is_added = (grid != self._bare) & (self._rooms.tiles[grid][..., [t.HARMS, t.BARS]].any(-1))
        if not is_added.any():
            return False
        solution = self._problem.solve(np.where(is_added, self._bare, grid)).solution
        for x, y in solution.cells if solution else ():
            self._route[y * self._size.width + x] = True
        self._bare = np.where(is_added, self._bare, grid)  # so that the route's stops stay
        return solution is not None

    def _design(self, designer: Designer, grid: Bytes) -> Iterator[None]:
        """Has the game's own designer move the tiles, but for those that hold the shape."""
        rooms, uses = self._rooms, self._lay.uses.reshape(grid.shape)
        has_shape = bool({"main_path", "branches"} & self._shape.keys())
        pinned = [rooms.player] * (has_shape or t.START in rooms.roles)
        pinned += [rooms.exit] * (has_shape or bool({t.GOAL, t.BOSS} & {*rooms.roles}))

        def shortfall(level: Bytes) -> float:
            return _miss(lock_metrics(rooms, level), self._orders)

        locks, seed = (uses == t.LOCKED) | np.isin(grid, pinned), self._chance.getrandbits(53)
        orders = shortfall if self._orders else None
        for _ in designer.search(
            SearchRequest(grid, locks, self._goal, seed, orders, fixed=uses == t.BARE)
        ):
            yield None

    def _note(self, grid: Bytes, miss: float) -> None:
        if miss < self._least and self._brief.details is not None:
            self._least, self._brief.grid[:] = miss, grid
            places = [each.as_record() for each in self._placed]
            self._brief.details.update(method="rooms", rooms=places)


def _miss(values: Mapping[str, int], goal: Mapping[str, Range]) -> float:
    known = ((values[name], wanted) for name, wanted in goal.items() if name in values)
    return sum(max(0, low - value, value - high) for value, (low, high) in known)
