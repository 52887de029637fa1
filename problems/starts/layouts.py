"""`Rooms` and `Platforms`: starts that kernels lay out, from a plan of what the game asks for."""

import functools
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from pcgrl.core import Metric, Problem, Range, Size, Starts
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.core.goals import metrics_with_targets
from pcgrl.core.metric import ANY
from pcgrl.problems.rules import traits
from pcgrl.problems.rules.physics import EXTRA_RISE, Jump
from pcgrl.problems.rules.tile_rules import FLIES, TileRules
from pcgrl.problems.solving.findings import compiled_rules
from pcgrl.problems.starts.bare import draw_bare_platforms, draw_bare_rooms
from pcgrl.problems.starts.dungeons import draw_dungeon
from pcgrl.problems.starts.furnishing import wall_tile
from pcgrl.problems.starts.plan import ASKED, FAR, MOST_STOPS, PLAN, Plan
from pcgrl.problems.starts.platforms import draw_platformer
from pcgrl.problems.starts.scaffold import LADDER, ROPE, draw_scaffold

Kernel = Callable[[Plan, Bytes], None]

_SMALLEST_WITH_RIM = 9
_WITHOUT_PHYSICS = Jump(2, 2)  # safely within the built-in platformer's jump
_TRAITS = "key lock deadly health collect one_way climbable bounce grants"


@dataclass(frozen=True)
class GoalLayout(Starts):
    """Starts that are laid out for the game's goal. They pin nothing, and no solver checks them.

    A game whose move is not a table gets bare terrain, with its tiles placed at random.
    """

    @abstractmethod
    def prepare(self, plan: Plan) -> Kernel:
        """Adds its own wishes to a game's plan, and returns the kernel that draws from it."""

    def draw(
        self, problem: Problem, grids: Bytes, locks: Flags, streams: Streams, rows: Ints
    ) -> None:
        draw, asked = prepared(self, problem, grids.shape[1:])
        plan, stream, _WORKSPACE.asked[:] = _WORKSPACE.plan, _WORKSPACE.stream, asked
        for row in rows:
            stream[0] = streams[row]
            draw(plan, grids[row])
            streams[row] = stream[0]


@dataclass(frozen=True)
class Rooms(GoalLayout):
    """Rooms joined by corridors, with each door in a doorway and its key on the near side.

    Attributes:
        caves: Whether the rooms are ragged caves, joined by winding tunnels.
    """

    caves: bool = False

    def prepare(self, plan: Plan) -> Kernel:
        plan["caves"] = self.caves
        plan["inset"] |= min(plan["width"], plan["height"]) >= _SMALLEST_WITH_RIM
        return draw_dungeon if plan["throughs"] else draw_bare_rooms


@dataclass(frozen=True)
class Platforms(GoalLayout):
    """A route of ledges, gaps and shafts that are spaced by the game's jump, and its branches."""

    def prepare(self, plan: Plan) -> Kernel:
        if plan["throughs"]:
            return draw_platformer
        plan["stands"] |= plan["unique"]
        return (
            draw_scaffold
            if LADDER in plan["climbable"] and not plan["lift"]
            else draw_bare_platforms
        )


def lays_out_feats(problem: Problem, shape: tuple[int, ...]) -> bool:
    """Returns whether the game's own starts have a piece for each ability that must be needed."""
    if not isinstance(problem.starts, Platforms):
        return False
    plan = prepared(problem.starts, problem, shape)[1].view(ASKED)[0]
    return bool(plan["feats"] and plan["throughs"])


class _Workspace(threading.local):
    """Each thread's own plan, and views of its parts."""

    def __init__(self) -> None:
        memory = np.zeros(PLAN.itemsize, np.uint8)
        self.asked, self.plan = memory[: ASKED.itemsize], memory.view(PLAN)[0]
        self.stream = self.plan["stream"]


_WORKSPACE = _Workspace()


@functools.lru_cache(maxsize=16)
def prepared(layout: GoalLayout, problem: Problem, shape: tuple[int, int]) -> tuple[Kernel, Bytes]:
    """Returns the kernel of a layout, and the first bytes of its plan."""
    asked = _asked(problem, Size(*shape[::-1]))
    return layout.prepare(asked), np.frombuffer(asked.tobytes(), np.uint8)


def _asked(problem: Problem, size: Size) -> Plan:
    """Returns the part of a plan that holds the game's rules, its targets and its pins."""
    plan: Plan = np.zeros(1, ASKED)[0]
    aimed = metrics_with_targets(problem, size, problem.asked)
    goal = [each for each in aimed if each.in_goal and each.target != ANY]
    plan["width"], plan["height"], plan["stride"] = *size, size.width + 2
    plan["inset"] = problem.border is not None and min(size) > 2
    plan["floor"], plan["tiles"] = problem.floor, len(problem.tiles)
    for tile, (x, y) in problem.pinned.items():
        plan["pin"][tile] = (y + 1) * plan["stride"] + x + 1
    if isinstance(rules := compiled_rules(problem), TileRules):
        _note_rules(plan, rules)
    else:
        for number, each in enumerate(problem.tiles):
            plan["climbable"][number] = {"ladder": LADDER, "rope": ROPE}.get(each.role, 0)
    plan["wall"] = _wall(problem, goal, plan["bounce"])
    _note_targets(plan, problem, goal)
    _note_counts(plan, problem, goal)
    return plan


def _note_rules(plan: Plan, rules: TileRules) -> None:
    for name in _TRAITS.split():
        plan[name][: len(rules.traits)] = rules.traits[:, getattr(traits, name.upper())]
    plan["harms"] = (plan["deadly"] > 0) | (plan["health"] < 0)
    plan["is_tool"] = plan["one_way"] | plan["climbable"] | plan["bounce"] > 0
    through = [bits.bit_length() - 1 for bits in (rules.starts, *rules.stops.tolist()) if bits]
    # A route that is laid out for plain moves is no start for one that needs other mechanics.
    is_plain = rules.traits[:, traits.LOCK].any() or not (
        rules.traits[:, traits.PATROL].any() if rules.movement == FLIES else rules.has_mechanics
    )
    for tile in through if len(through) > 1 and is_plain else ():
        _append(plan, "throughs", through=tile)
    jump = rules.jump if rules.movement == FLIES else _WITHOUT_PHYSICS
    plan["lift"], plan["gap"], plan["pits"] = jump.height, jump.gap, jump.pits
    plan["gravity"], plan["extra_rise"] = jump.gravity, EXTRA_RISE
    plan["dash"], plan["full_health"] = jump.dash, rules.health


def _note_targets(plan: Plan, problem: Problem, goal: list[Metric]) -> None:
    """Notes what the goal asks of the route and of places. A tile that it names is placed."""
    plan["route_high"] = plan["jumps_high"] = plan["detour_high"] = FAR
    plan["first"][plan["through"][: plan["throughs"]]] = 1
    for metric in goal:
        (low, high), tiles = _ends(metric.target), _numbers(problem, metric.tiles)
        if metric.kind in ("needs", "uses") and low:
            feats = [traits.ABILITIES.index(m) for m in metric.mechanics if m in traits.ABILITIES]
            plan["feats"] |= _bits(feats) | sum({*plan["grants"][tiles].tolist()})
        if metric.name == problem.win_metric:
            plan["route_low"], plan["route_high"] = low, high
        elif metric.kind == "jumps" and not tiles:
            plan["jumps_low"], plan["jumps_high"] = low, high
        elif metric.kind == "needs":
            plan["needed"][tiles[:low]] = plan["first"][tiles[:low]] = 1
        elif metric.kind == "in_doorway":
            plan["in_doorway"][tiles] |= low > 0
        elif metric.kind == "detour":
            plan["detour_low"][tiles], plan["detour_high"][tiles] = low, high
            plan["first"][tiles] = 1
        elif metric.kind == "dead_ends":
            plan["is_fair"] |= high < FAR
        elif metric.kind == "nearest":
            sources = _numbers(problem, metric.from_tiles)
            ends = {"apart_from": _bits(sources), "apart_to": _bits(tiles)}
            _append(plan, "aparts", **ends, apart_low=low, apart_high=high)
            plan["first"][sources[:1] + tiles[:1]] = 1
    plan["potions"] = _bits(np.flatnonzero(plan["needed"] & (plan["health"] > 0)).tolist())


def _note_counts(plan: Plan, problem: Problem, goal: list[Metric]) -> None:
    """Notes how many of each tile a level may have. One with no count has its `start` share."""
    total, cells = sum(tile.start for tile in problem.tiles) or 1, plan["width"] * plan["height"]
    for number, tile in enumerate(problem.tiles):
        plan["most"][number], plan["share"][number] = 1 if tile.unique else FAR, tile.start / total
        plan["unique"][number], plan["solid"][number] = tile.unique, tile.solid
        plan["stands"][number] = tile.grounded
    terrain = [plan["floor"], plan["wall"]]
    for metric in sorted(goal, key=lambda each: len(each.counts)):
        tiles = [t for t in _numbers(problem, metric.counts) if not problem.tiles[t].stacks]
        low, high = _ends(metric.target)
        plan["most"][tiles] = np.minimum(plan["most"][tiles], high)
        if tiles and not {*terrain} & {*tiles}:
            low, high = min(low, cells), min(high if high < FAR else 2 * low, cells)
            _append(plan, "groups", group_tiles=_bits(tiles), group_low=low, group_high=high)
            plan["least"][tiles] = np.maximum(plan["least"][tiles], low * (len(tiles) == 1))
            plan["share"][tiles] = 0
    is_lone_door = (plan["lock"] > 0) & (plan["most"] == FAR)
    plan["first"] = np.minimum(plan["first"] | plan["unique"] | is_lone_door, plan["most"])
    plan["first"][terrain] = plan["share"][terrain] = 0
    plan["share"][plan["first"] > 0] = 0


def _wall(problem: Problem, goal: list[Metric], bounces: Ints) -> int:
    """Returns the plain solid tile that has no count of its own, if there is one."""
    tiles, counted = problem.tiles, {each.counts[0] for each in goal if len(each.counts) == 1}
    return max(
        (number for number, tile in enumerate(tiles) if tile.solid and not bounces[number]),
        key=lambda i: (tiles[i].name not in counted, tiles[i].start, i == problem.border),
        default=wall_tile(problem),
    )


def _append(plan: Plan, length: str, **values: int) -> None:
    if plan[length] < MOST_STOPS:
        for name, value in values.items():
            plan[name][plan[length]] = value
        plan[length] += 1


def _ends(wanted: Range) -> tuple[int, int]:
    return int(min(max(wanted.low, 0), FAR)), int(min(max(wanted.high, 0), FAR))


def _numbers(problem: Problem, names: Iterable[str]) -> list[int]:
    numbers = {tile.name: number for number, tile in enumerate(problem.tiles)}
    return [numbers[name] for name in names]


def _bits(tiles: Iterable[int]) -> int:
    return sum({1 << tile for tile in tiles})
