"""Makes a good level of rooms: runs the driver, and answers what it asks of the game."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pcgrl.core import Range, Size
from pcgrl.core.design import Designer, SearchRequest
from pcgrl.kernels.streams import below, seeded_streams
from pcgrl.problems.assembly import driver as d
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.driver import Attempt, advance
from pcgrl.problems.assembly.kit import RoomSet
from pcgrl.problems.assembly.planning import goal_for, new_attempt, plan_for
from pcgrl.problems.assembly.room import Placement
from pcgrl.problems.design.designer import GraphDesigner
from pcgrl.problems.metrics.kinds import read
from pcgrl.problems.solving.findings import Inspection

if TYPE_CHECKING:
    from pcgrl.problems.portable import Maker, MakerRequest

_TRIAL_LAYOUTS, _SURELY = 16, 8  # a room that is expected so often is not missing by chance


class Assembler(Designer):
    """The designer of a game with `rooms`, whose metrics of shape have the names `ours`."""

    hopeless_after, takes_guidance, draws_its_starts = 3, False, True

    def __init__(self, rooms: RoomSet, ours: Sequence[str], is_fair: bool) -> None:
        self.rooms, self._ours, self._is_fair = rooms, ours, is_fair
        own, self._plans = rooms.problem.designer, dict[Size, t.Plan]()
        self._designer: Any = own if isinstance(own, GraphDesigner) or rooms.designed else None

    def search(self, brief: SearchRequest) -> Iterator[str | None]:
        if brief.shortfall is not None:  # no edit that a room allows leads far from another level
            return
        size = Size(*brief.grid.shape[::-1])
        at = self._attempt(size, brief.goal, brief.seed)
        while (asked := advance(at, d.TRIES)) < d.GOOD:
            _hand_in(at, brief)
            yield None
            yield from self._answer(asked, at, brief)
        if asked == d.STUCK:  # the misses of any level will show what was too much
            own = {k: v for k, v in brief.goal.items() if k not in self._ours}
            if _is_laid(at := self._attempt(size, own | {self._ours[0]: Range(2)}, brief.seed)):
                d.note(at)
        _hand_in(at, brief)
        if asked == d.STUCK:
            where = self.why_stuck(size, brief.goal)
            yield f"were stuck where {where}" if where else "found no layout of that shape"
        elif asked == d.FAILED:
            yield self.rooms.why_not_needed(int(at.notes[d.LACKED]))

    def clear(self, brief: SearchRequest) -> Iterator[None]:
        yield from ()

    def maker(self, request: "MakerRequest") -> "Maker":
        """Returns the same search, for an export."""
        from pcgrl.problems.assembly.making import maker_of

        size = Size(*request.locks.shape[::-1])
        at = new_attempt(self.rooms, size, self._plan(size), np.zeros_like(request.goal))
        return maker_of(self.rooms, at, request.referee, self._designer)

    def why_stuck(self, size: Size, goal: Mapping[str, Range]) -> str | None:
        """Returns where the rooms cannot be joined for a goal, the same in every call; or None."""
        at = self._attempt(size, goal, 0)
        at.notes[d.MOST_TRIES] *= 2
        return None if _is_laid(at) else _stuck(self.rooms, at.lay)

    def left_out(self, size: Size, goal: Mapping[str, Range]) -> Iterator[str]:
        """Yields a line for each room that trial layouts lack, though its weight says otherwise."""
        rooms, own = self.rooms, {k: v for k, v in goal.items() if k not in self._ours}
        attempts = (self._attempt(size, own, seed) for seed in range(_TRIAL_LAYOUTS))
        used, roles = (
            np.sum([_is_laid(at) * at.lay.used for at in attempts], 0),
            np.array(rooms.roles),
        )
        weights = np.array([room.weight * (room.limit.high > 0) for room in rooms.rooms])
        firsts = dict(rooms.kit.poses[::-1, [t.ROOM, t.FIRST_DOORWAY]].tolist())
        for number in np.flatnonzero((used == 0) & (weights > 0)).tolist():
            alike = roles == roles[number]
            tries = max(used[alike].sum(), _TRIAL_LAYOUTS)
            if tries * weights[number] / weights[alike].sum() >= _SURELY:
                yield (
                    f"No trial layout could join {rooms.doorway_named(firsts[number])}, or any "
                    "other that it has: see that it meets another room's, and that counts allow "
                    "its tiles."
                )

    def _plan(self, size: Size) -> t.Plan:
        if size not in self._plans:
            self._plans[size] = plan_for(self.rooms, size, self._is_fair, bool(self._designer))
        return self._plans[size]

    def _attempt(self, size: Size, goal: Mapping[str, Range], seed: int) -> Attempt:
        table = goal_for(self.rooms, size, self._ours, goal)
        at = new_attempt(self.rooms, size, self._plan(size), table)
        at.lay.stream[:] = seeded_streams(seed, 0, 1)
        d.restart(at)
        return at

    def _answer(self, asked: int, at: Attempt, brief: SearchRequest) -> Iterator[None]:
        problem, trial = self.rooms.problem, at.trial.copy()
        if asked == d.METRICS:
            at.values[: len(problem.metrics)] = [*problem.measure_level(trial).values()]
        elif asked == d.ROUTE and (solution := problem.solve(trial).solution):
            at.route[[y * trial.shape[1] + x for x, y in solution.cells]] = True
        elif asked == d.FAULTS:
            blamed, (low, high, counts) = at.plan.metrics[:, t.BLAMES], at.goal.T
            is_missed = (counts > 0) & ((at.values < low) | (at.values > high))
            missed = np.flatnonzero(blamed * is_missed[: len(blamed)])
            look = Inspection(problem, trial, int(np.bitwise_or.reduce(blamed[missed])))
            cells = {cell for each in missed for cell in read(look, problem.metrics[each]).faults}
            at.faults[: len(cells) + 1] = len(cells), *sorted(cells)
        elif asked == d.DESIGN and self._designer:
            goal = {k: v for k, v in brief.goal.items() if k not in self._ours}
            has_orders = brief.goal.keys() & {*self._ours[len(at.ask.shape) : -1]}
            orders = partial(d.orders_miss, at) if has_orders else None
            seed = below(at.lay.stream, 0, 2**53)
            request = SearchRequest(at.trial, at.locks, goal, seed, orders, fixed=at.fixed)
            yield from (None for _ in self._designer.search(request))


def _is_laid(at: Attempt) -> bool:
    return advance(at, at.notes[d.MOST_TRIES]) == d.LAID


def _hand_in(at: Attempt, brief: SearchRequest) -> None:
    """Leaves the best level so far in the request, since a time limit may end the search."""
    if brief.details is None or at.misses[d.LEAST_MISS] == math.inf:
        return
    if "rooms" not in brief.details or (brief.grid != at.level).any():
        rows = at.places[: (at.places[:, 0] == t.NONE).argmax()].tolist()
        places = [Placement(n, x, y, how > 3, how % 4).as_record() for n, x, y, how in rows]
        brief.grid[:] = at.level
        brief.details.update(method="rooms", rooms=places)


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
