"""From the user's rooms and the game's tiles to the tables that the assembler reads."""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from pcgrl.core import InputError, Problem, Range, Size
from pcgrl.core.arrays import Bytes, Flags, Ints, edge_cells
from pcgrl.core.metric import ANY
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.passages import (
    MOST_DOORWAYS,
    MOST_PLAYED,
    Doorway,
    Passages,
    doorways_of,
    played,
    walked,
)
from pcgrl.problems.assembly.room import ROLES, Placement, Room
from pcgrl.problems.design.planning import counted_by
from pcgrl.problems.metrics.layout import barriers
from pcgrl.problems.metrics.mechanics import effects_of
from pcgrl.problems.rules import traits
from pcgrl.problems.rules.tile_rules import TileRules
from pcgrl.problems.solving.compiled import Effect
from pcgrl.problems.solving.findings import compiled_rules
from pcgrl.problems.starts.furnishing import wall_tile

_HARMFUL, _GROUND = ("spike", "hazard", "patrol"), ("plank", "ladder", "spring", "platform")
_RUNS = {"plank": t.ACROSS, "spike": t.ACROSS, "ladder": t.DOWN}
_MOST_NEEDS = 60
_CLOCKWISE = ["arrow_up", "arrow_right", "arrow_down", "arrow_left"]


class Pose(NamedTuple):
    """A room as it may lie in a level."""

    how: Placement  # at 0,0
    grid: Bytes
    doorways: list[Doorway]


class RoomSet:
    """The rooms of one game. One that could never be used raises InputError.

    `asked` names the metrics to which the user gives a target.
    """

    def __init__(self, problem: Problem, rooms: Sequence[Room], asked: Container[str]) -> None:
        self.problem, self.rooms = problem, list(rooms)
        self.side_view = problem.side_view or any(tile.grounded for tile in problem.tiles)
        rules = compiled_rules(problem)
        self.rules = rules if isinstance(rules, TileRules) else None
        self.player, self.exit = self._ends()
        own = getattr(problem, "base", problem)  # a puzzle's counted tiles are its designer's work
        self.designed: dict[str, tuple[str, ...]] = getattr(own, "designed_tiles", {})
        listed = (effects_of(problem, each) for each in problem.metrics if each.kind == "needs")
        self.needs = [*dict.fromkeys(need for each in listed for need in each)][:_MOST_NEEDS]
        edges = np.concatenate([room.grid[edge_cells(*room.grid.shape)] for room in rooms])
        counted = {name for m in problem.metrics if len(m.counts) == 1 for name in m.counts}
        self.wall = max(
            (number for number, tile in enumerate(problem.tiles) if tile.solid),
            key=lambda n: (
                problem.tiles[n].name not in counted, (edges == n).sum(), n == wall_tile(problem)
            ),
            default=t.NONE,
        )  # fmt: skip
        if self.wall == t.NONE:
            raise InputError(f"--rooms needs a tile that blocks, and {problem.name} has none")
        self.tiles = self.tile_table(asked)
        pieces, others = (
            [r for r in rooms if (r.role == "piece") == kind] for kind in (True, False)
        )
        if pieces and others:
            raise InputError(f"{pieces[0]} is a set piece, so all must be, and {others[0]} is not")
        self.are_pieces = bool(pieces)
        self.roles = [self._role(room) for room in rooms]
        self.poses = [pose for number in range(len(rooms)) for pose in self._poses_of(number)]
        if not self.poses:
            raise InputError("every room has a weight or a limit of 0")
        self.kit = self._kit()

    @property
    def locks(self) -> dict[int, str]:
        """The metric that gives the order of each lock, by the lock's tile."""
        locks = np.flatnonzero(self.tiles[:, t.OPENERS]).tolist()
        return {lock: f"{self.problem.tiles[lock].name}_order" for lock in locks}

    def posed(self, how: Placement) -> Bytes | None:
        """Returns a room's tiles as they lie in a level, or None if the game lacks a turned one."""
        grid, tiles = how.posed(self.rooms[how.room].grid), self.problem.tiles
        turned = grid.copy()
        for tile in np.unique(grid[grid != t.FREE]).tolist() if how.mirrored or how.turns else ():
            alike = [tile]
            if (role := tiles[tile].role) in _CLOCKWISE:
                wanted = _CLOCKWISE[(_CLOCKWISE.index(role) * (-1) ** how.mirrored + how.turns) % 4]
                alike = [
                    n for n, each in enumerate(tiles) if each.role == wanted and role != wanted
                ]
                alike += [tile] * (role == wanted)
            elif self.rules and how.turns % 2 and self.rules.traits[tile, traits.PATROL]:
                row = self.rules.traits[tile].copy()
                row[traits.PATROL] ^= traits.LEFT_RIGHT | traits.UP_DOWN
                alike = np.flatnonzero((self.rules.traits == row).all(1)).tolist()
            if not alike:
                return None
            turned[grid == tile] = alike[0]
        return turned

    def obstacles(self, size: Size) -> Iterator[str]:
        """Yields why a room can be in no level of `size`."""
        for number, room in enumerate(self.rooms):
            own = [pose for pose in self.poses if pose.how.room == number]
            if own and not any(np.less_equal(each.grid.shape[::-1], size).all() for each in own):
                shape = Size(*room.grid.shape[::-1])
                yield f"{room} is {shape}, too large for a level of {size}: give a larger --size"
        sides = {way.side for pose in self.poses for way in pose.doorways}
        for number, room in enumerate(self.rooms if self.side_view and not self.are_pieces else ()):
            own = [pose for pose in self.poses if pose.how.room == number]
            if own and not any(way.side ^ 2 in sides for pose in own for way in pose.doorways):
                way = own[0].doorways[0]
                yield (
                    f"{way.described(room.grid.shape)} of {room} can be joined to nothing, as no "
                    f"room has a doorway in its {('south', 'west', 'north', 'east')[way.side]} side"
                )

    def missing_needs(self, goal: Mapping[str, Range]) -> Iterator[str]:
        """Yields each tile that must be needed, and that no level of these rooms would have."""
        has = self.kit.holds.sum(0) + self.kit.tiles[:, [t.IS_COUNTED, t.OPENERS]].sum(1) > 0
        if any(t.FREE in pose.grid for pose in self.poses):  # a designer paints any tile there
            has |= (self.kit.tiles[:, t.RUNS] > 0) | bool(self.problem.designer)
        for metric in (each for each in self.problem.metrics if each.kind == "needs"):
            listed = effects_of(self.problem, metric)
            absent = [n for n in listed if isinstance(n, int) and not has[n]]
            if absent and goal.get(metric.name, ANY).low > len(listed) - len(absent):
                yield (
                    f"{metric.name} needs the {self.need_named(absent[0])}, and no room has one: "
                    "draw it where it is the only way from one doorway to another"
                )

    @property
    def offered(self) -> int:
        """A bit for each of `needs` that the way through some room of the route can have."""
        poses, offers = self.kit.poses, self.kit.doorways[:, t.OFFERS]
        is_plain = np.isin(poses[:, t.ROLE], (t.PLAIN, t.BOSS)).repeat(poses[:, t.DOORWAYS])
        return int(np.bitwise_or.reduce(offers * is_plain))

    @property
    def _drawn_needs(self) -> int:
        """A bit for each need that turns on how rooms are drawn, and not on where a tile is put."""
        is_drawn = (
            self.side_view
            if isinstance(need, str) or self._power(need)
            else not self.tiles[need, t.IS_COUNTED]
            for need in self.needs
        )
        return sum(each << at for at, each in enumerate(is_drawn))

    def why_not_needed(self, lacked: int) -> str | None:
        """Returns what the rooms lack, where an attempt has missed the needs with these bits."""
        lacked &= self._drawn_needs
        if not (bit := (lacked & ~self.offered or lacked).bit_length()):
            return None
        name, offers = self.need_named(self.needs[bit - 1]), self.kit.doorways[:, t.OFFERS]
        if not self.offered >> bit - 1 & 1:
            return (
                f"lacked a room with no role in which only the {name} leads from one doorway to "
                "another"
            )
        way = self.doorway_named(int((offers >> bit - 1 & 1).argmax()))
        return f"could not lead the route in at {way}, and on by the way that needs the {name}"

    def need_named(self, need: Effect) -> str:
        """Returns the words for a tile or a mechanic."""
        return (need if isinstance(need, str) else self.problem.tiles[need].name).replace("_", " ")

    def doorway_named(self, number: int) -> str:
        """Returns the words for a row of `kit.doorways`, as its room was drawn."""
        pose, way = [(pose, way) for pose in self.poses for way in pose.doorways][number]
        room = self.rooms[pose.how.room]
        side = (way.side - pose.how.turns) * (-1) ** pose.how.mirrored % 4
        cells = pose.how.posed(np.arange(room.grid.size).reshape(room.grid.shape))
        lanes = np.divmod(cells[way.cells(cells.shape)], room.grid.shape[1])[1 - side % 2]
        drawn = Doorway(side, lanes.min(), lanes.max() + 1)
        return f"{drawn.described(room.grid.shape)} of {room}"

    def _ends(self) -> tuple[int, int]:
        """Returns the tile on which play begins, and that on which it ends; or NONE."""
        tiles = list(enumerate(self.problem.tiles))
        last = int(self.rules.stops[-1]) if self.rules and len(self.rules.stops) else 0
        players = (n for n, tile in tiles if tile.name == self.problem.player)
        exits = (n for n, tile in tiles if tile.role == "exit" or last == 1 << n)
        return next(players, t.NONE), next(exits, t.NONE)

    def _role(self, room: Room) -> int:
        """A room in which the player or the only exit is drawn has its role by that."""
        role = ROLES.index(room.role)
        for tile, needed in ((self.player, t.START), (self.exit, t.GOAL)):
            if tile == t.NONE or tile not in room.grid or not self.problem.tiles[tile].unique:
                continue
            if role not in (t.PLAIN, needed):
                y, x = np.argwhere(room.grid == tile)[0]
                raise InputError(
                    f"{room} is a {ROLES[role]} room, but has the {self.problem.tiles[tile].name} "
                    f"at {x},{y}, which belongs in the {ROLES[needed]} room"
                )
            role = needed
        return role

    def tile_table(self, asked: Container[str]) -> Ints:
        """Returns `Kit.tiles`, with spare rows, where the metrics that are `asked` have targets."""
        problem, side = self.problem, self.side_view
        aimed = (each for each in problem.metrics if each.target != ANY or each.name in asked)
        counted = {name for metric in aimed for name in counted_by(problem, metric)}
        counted = counted.union(*self.designed.values())
        table = np.zeros((t.FREE + 1, t.GRANTS + 1), np.int64)
        does = self.rules.traits if self.rules else np.zeros((len(table), traits.COLUMNS), np.int64)
        powers = [*map(self._power, self.needs)]
        for number, tile in enumerate(problem.tiles):
            own, is_terrain = (
                does[number],
                number in (problem.floor, self.wall) or bool(tile.stacks),
            )
            harms = tile.role in _HARMFUL or own[traits.DEADLY] or own[traits.HEALTH] < 0
            harms = harms or number in problem.tuning.foes
            is_counted = (tile.unique or tile.name in counted) and not is_terrain
            opens = (
                does[:, traits.KEY] & own[traits.LOCK]
                | does[:, traits.LEVER] & own[traits.TOGGLED_BY]
            )
            openers = [*np.flatnonzero(opens).tolist(), int(own[traits.HELD_BY]) - 1]
            is_lock = number != self.exit and not own[traits.STARTS_OPEN]
            is_ground = tile.solid or tile.role in _GROUND
            table[number] = (
                tile.solid, tile.name in barriers(problem),
                tile.grounded or (side and not is_ground and (tile.unique or harms)), is_ground,
                is_counted, tile.unique, tile.collectible and not harms, harms,
                tile.collectible and harms and not side,
                sum(1 << each for each in openers if each >= 0) * is_lock,
                0 if is_counted else _RUNS.get(tile.role, 0),
                sum(1 << at for at, power in enumerate(powers) if power & own[traits.GRANTS]),
            )  # fmt: skip
        return table

    def _power(self, need: Effect) -> int:
        """Returns the bit of the ability that a need is, or grants; or 0."""
        if isinstance(need, str):
            return 1 << traits.ABILITIES.index(need) if need in traits.ABILITIES else 0
        return int(self.rules.traits[need, traits.GRANTS]) if self.rules else 0

    def _passages(self, grid: Bytes, ways: list[Doorway]) -> tuple[Passages, Ints]:
        """Returns those of a pose, and the needs of the way from each doorway to each other."""
        problem, rules, found = self.problem, compiled_rules(self.problem), None
        if self.rules:  # the player has the powers that are to be found
            powers, jump = sum({*map(self._power, self.needs)}), self.rules.jump
            rules = replace(self.rules, jump=jump._replace(hidden=jump.hidden & ~powers))
        play = partial(
            played, problem, self.tiles[: len(problem.tiles)], self.player, self.wall, grid, ways
        )
        if self.side_view and not self.are_pieces:
            found = play(rules)
        needed = np.zeros((len(ways), MOST_PLAYED), np.int64)
        for at, need in enumerate(self.needs):
            power = self._power(need)
            if found and rules and (power or isinstance(need, str) or need in grid):
                off = traits.ABILITIES[power.bit_length() - 1] if power else need
                left = play(rules.without(off).generous) or found
                lost = np.array(found.leads) & ~np.array(left.leads) & ~(1 << np.arange(len(ways)))
                needed |= (lost[:, None] >> np.arange(MOST_PLAYED) & 1) << at
        return found or walked(self.tiles[grid, t.BARS] == 0, ways), needed

    def _poses_of(self, number: int) -> Iterator[Pose]:
        room, seen = self.rooms[number], set()
        if room.turn and self.side_view:
            raise InputError(
                f"{room} cannot be turned, as {self.problem.name} is seen from the side"
            )
        for mirrored, turns in product((False, True)[: 1 + room.mirror], range(1 + 3 * room.turn)):
            if (grid := self.posed(how := Placement(number, 0, 0, mirrored, turns))) is None:
                continue
            ways = doorways_of(self.tiles[grid, t.BARS] == 0)
            if not ways:
                raise InputError(
                    f"{room} has no doorway: a cell on its edge must be open, with an open cell "
                    "behind it that is not on the edge"
                )
            if len(ways) > MOST_DOORWAYS:
                raise InputError(f"{room} has {len(ways)} doorways; the limit is {MOST_DOORWAYS}")
            looks = grid.shape, grid.tobytes(), room.art and how
            if looks not in seen and room.weight and room.limit.high:
                seen.add(looks)
                yield Pose(how, grid, ways)

    def _kit(self) -> t.Kit:
        problem, count = self.problem, len(self.problem.tiles)
        poses, cells, doorways, holds, at = [], list[Ints](), list[tuple[int, ...]](), [], 0
        weights = np.zeros((len(ROLES), len(self.poses)))
        each_has = np.bincount([pose.how.room for pose in self.poses])
        for index, ((room, _, _, mirrored, turns), grid, ways) in enumerate(self.poses):
            found, needed = self._passages(grid, ways)
            has_sky = self.side_view and problem.border is None
            has_sky = has_sky and not self.tiles[grid[0], t.IS_SOLID].any()
            own = len(doorways), len(ways), self.roles[room], has_sky, turns + 4 * mirrored
            poses.append((room, *grid.shape[::-1], at, *own))
            is_clear = self._is_clear(self.poses[index])
            by_cell: list[Ints] = [
                grid.astype(np.int64),
                found.reached * is_clear,
                found.leaving * is_clear,
            ]
            cells.append(np.stack(by_cell, -1).reshape(-1, 3))
            ends = [
                _bits(found.leaving, grid == self.player),
                _bits(found.reached, grid == self.exit),
            ]
            doorways += [
                (*way, 1 << n, found.leads[n], found.safe[n], *(each >> n & 1 for each in ends),
                 np.bitwise_or.reduce(needed[n]), *needed[n])
                for n, way in enumerate(ways)
            ]  # fmt: skip
            holds.append(
                np.bincount(np.where(grid == t.FREE, problem.floor, grid).flat, minlength=count)
            )
            weights[self.roles[room], index] = self.rooms[room].weight / each_has[room]
            at += grid.size
        limits = [[min(max(end, 0), t.FAR) for end in room.limit] for room in self.rooms]
        tables = [poses, limits, np.concatenate(cells), doorways, holds, self.tiles[:count]]
        numbers = [np.array(each, np.int64) for each in tables]
        return t.Kit(numbers[0], weights.cumsum(1), *numbers[1:])

    def _is_clear(self, pose: Pose) -> Flags:
        """Marks where no decoration would hide a counted tile, unless that is most of the floor."""
        room = self.rooms[pose.how.room]
        is_decorated = (
            np.zeros(room.grid.shape, bool) if room.art is None else room.art.is_decorated
        )
        is_floor = room.grid == self.problem.floor
        is_little = 2 * (is_decorated & is_floor).sum() < is_floor.sum()
        is_clear: Flags = ~pose.how.posed(is_decorated & is_little)
        return is_clear

    def lattice(self, size: Size) -> tuple[int, ...]:
        """Returns the settings from COLUMNS on, for rooms that all have one size; or else zeros."""
        if len({pose.grid.shape for pose in self.poses}) > 1:
            return (0,) * 6
        sides = self.poses[0].grid.shape[::-1]
        pairs = list(zip(size, sides, strict=True))
        is_shared = all((whole - 1) % (side - 1) == 0 for whole, side in pairs)
        is_shared &= any(whole % side not in (0, 2) for whole, side in pairs)
        found = []
        for whole, side in pairs:
            count = (whole - 1) // (side - 1) if is_shared else whole // side
            spare = (whole - count * side) // max(1, count - 1)
            gap = -1 if is_shared else 0 if self.side_view else min(spare, 2)
            found.append((count, (whole - count * (side + gap) + gap) // 2, gap))
        return tuple(each for pair in zip(*found, strict=True) for each in pair)

    def most_count(self, size: Size) -> int:
        """Returns a number of rooms that no level of `size` can have more of."""
        smallest = min(math.prod(side - 1 for side in pose.grid.shape) for pose in self.poses)
        allowed = sum(room.limit.high for room in self.rooms)
        return int(min(size.cells // smallest, t.MOST_PLACED, allowed))

    def usual_count(self, size: Size) -> int:
        """Returns about how many rooms fit a level of `size`, as far as their limits allow."""
        high, wide = np.mean([pose.grid.shape for pose in self.poses], 0)
        fit = size.width / wide if size.height < 2 * high else 0.7 * size.cells / (wide * high)
        once = {t.START, t.GOAL, t.BOSS}
        rooms = zip(self.rooms, self.roles, strict=True)
        most = sum(r.limit.high for r, role in rooms if r.weight and role not in once)
        return max(2, math.floor(min(fit, most + len(once & {*self.roles}))))


def _bits(by_cell: Ints, chosen: np.ndarray) -> int:
    """Returns the bits of the `chosen` cells, or if they have none, those of all inner cells."""
    return int(
        np.bitwise_or.reduce(by_cell[chosen]) or np.bitwise_or.reduce(by_cell[1:-1, 1:-1], None)
    )
