"""`Rooms` and `Platforms`: starts that kernels lay out, from a plan of what the game asks for."""

import functools
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import pcgrl.problems.starts.aiming as aiming
from pcgrl.core import Problem, Size, Starts
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.core.goals import metrics_with_targets
from pcgrl.kernels.addresses import address_of
from pcgrl.kernels.binding import Bound
from pcgrl.problems.portable import GOAL, GRID, LOCKS, STREAM, goal_table
from pcgrl.problems.rules import traits
from pcgrl.problems.rules.physics import EXTRA_RISE, Jump
from pcgrl.problems.rules.tile_rules import FLIES, TileRules
from pcgrl.problems.solving.findings import compiled_rules
from pcgrl.problems.starts.bare import draw_bare_platforms, draw_bare_rooms
from pcgrl.problems.starts.dungeons import draw_dungeon
from pcgrl.problems.starts.furnishing import wall_tile
from pcgrl.problems.starts.layout_drawer import draw_layout
from pcgrl.problems.starts.plan import ASKED, FAR, PLAN, Plan
from pcgrl.problems.starts.platforms import draw_platformer
from pcgrl.problems.starts.scaffold import LADDER, ROPE, draw_scaffold

Kernel = Callable[[Plan, Bytes], None]

_SMALLEST_WITH_RIM = 9
_WITHOUT_PHYSICS = Jump(2, 2)  # safely within the built-in platformer's jump
_TRAITS = "key lock deadly health collect one_way climbable bounce grants"
_KINDS = {
    "needs": aiming.NEEDS, "in_doorway": aiming.IN_DOORWAY, "detour": aiming.DETOUR,
    "dead_ends": aiming.DEAD_ENDS, "nearest": aiming.NEAREST,
}  # fmt: skip


@dataclass(frozen=True)
class GoalLayout(Starts):
    """Starts that are laid out for the game's goal. They pin nothing, and no solver checks them.

    A game whose move is not a table gets bare terrain, with its tiles placed at random.
    """

    cells_per_extra: ClassVar[int] = 0  # if any, a count passes its lowest by one for so many

    @abstractmethod
    def prepare(self, plan: Plan) -> Kernel:
        """Adds its own wishes to a plan with no goal yet, and returns the kernel that draws it."""

    def drawer(self, problem: Problem, shape: tuple[int, int]) -> Bound:
        """Returns one row of `draw`, for any goal. See `portable.drawer_of`."""
        draw, rules, reader = _without_goal(self, problem, shape)
        later, memory = (GOAL, STREAM, GRID, LOCKS), np.zeros(PLAN.itemsize // 8, np.int64)
        return Bound(draw_layout, later, address(draw), memory, rules.view(np.int64), *reader)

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
    draw, rules, reader = _without_goal(layout, problem, shape)
    goal = goal_table(metrics_with_targets(problem, Size(*shape[::-1]), problem.asked))
    _WORKSPACE.asked[:] = rules
    aiming.aim(_WORKSPACE.plan, goal, *reader)
    return draw, _WORKSPACE.asked.copy()


@functools.cache
def address(layout: Kernel) -> int:
    """Returns the address of a layout's kernel."""
    return address_of(layout, _WORKSPACE.plan, GRID)


def _without_goal(
    layout: GoalLayout, problem: Problem, shape: tuple[int, int]
) -> tuple[Kernel, Bytes, aiming.Reader]:
    """Returns the kernel, the first bytes of a plan with the rules and pins, and how to aim it."""
    asked, size, tiles = np.zeros(1, ASKED), Size(*shape[::-1]), problem.tiles
    plan: Plan = asked[0]
    plan["width"], plan["height"], plan["stride"] = *size, size.width + 2
    plan["inset"] = problem.border is not None and min(size) > 2
    plan["floor"], plan["tiles"] = problem.floor, len(tiles)
    for tile, (x, y) in problem.pinned.items():
        plan["pin"][tile] = (y + 1) * plan["stride"] + x + 1
    if isinstance(rules := compiled_rules(problem), TileRules):
        _note_rules(plan, rules)
    else:
        for number, each in enumerate(tiles):
            plan["climbable"][number] = {"ladder": LADDER, "rope": ROPE}.get(each.role, 0)
    plan["route_high"] = plan["jumps_high"] = plan["detour_high"] = FAR
    total = sum(each.start for each in tiles) or 1
    for number, each in enumerate(tiles):
        plan["most"][number], plan["share"][number] = 1 if each.unique else FAR, each.start / total
        plan["unique"][number], plan["solid"][number] = each.unique, each.solid
        plan["stands"][number] = each.grounded
    plain = (number for number, each in enumerate(tiles) if each.solid > plan["bounce"][number])
    walls = sorted(plain, key=lambda number: (-tiles[number].start, number != problem.border))
    plan["wall"] = walls[0] if walls else wall_tile(problem)
    extra = size.cells // layout.cells_per_extra if layout.cells_per_extra else -1
    reader = aiming.Reader(_metrics(plan, problem, size), np.array(walls, np.int64), extra)
    return layout.prepare(plan), asked.view(np.uint8), reader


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
    if len(through) > 1 and is_plain:
        plan["throughs"], plan["through"][: len(through)] = len(through), through
        plan["first"][through] = 1
    jump = rules.jump if rules.movement == FLIES else _WITHOUT_PHYSICS
    plan["lift"], plan["gap"], plan["pits"] = jump.height, jump.gap, jump.pits
    plan["gravity"], plan["extra_rise"] = jump.gravity, EXTRA_RISE
    plan["dash"], plan["full_health"] = jump.dash, rules.health


def _metrics(plan: Plan, problem: Problem, size: Size) -> Any:
    """Returns the game's metrics, as `aiming.Reader` has them."""
    metrics = problem.metrics_at(size)
    table = np.zeros(len(metrics), aiming.METRIC)
    in_order = sorted(enumerate(metrics), key=lambda each: len(each[1].counts))
    for found, (row, metric) in zip(table, in_order, strict=True):
        tiles = list(dict.fromkeys(_numbers(problem, metric.tiles)))
        counts, sources = _numbers(problem, metric.counts), _numbers(problem, metric.from_tiles)
        found["row"], found["kind"] = row, _KINDS.get(metric.kind, aiming.OTHER)
        if metric.name == problem.win_metric:
            found["kind"] = aiming.ROUTE
        elif metric.kind == "jumps" and not tiles:
            found["kind"] = aiming.JUMPS
        if metric.kind in ("needs", "uses"):
            feats = [traits.ABILITIES.index(m) for m in metric.mechanics if m in traits.ABILITIES]
            found["feats"] = _bits(feats) | sum({*plan["grants"][tiles].tolist()})
        found["listed"], found["tiles"][: len(tiles)] = len(tiles), tiles
        found["alone"] = _bits(counts) * (len(counts) == 1)
        found["counts"] = _bits(tile for tile in counts if not problem.tiles[tile].stacks)
        found["sources"], found["firsts"] = _bits(sources), _bits(sources[:1] + tiles[:1])
    return table


def _numbers(problem: Problem, names: Iterable[str]) -> list[int]:
    numbers = {tile.name: number for number, tile in enumerate(problem.tiles)}
    return [numbers[name] for name in names]


def _bits(tiles: Iterable[int]) -> int:
    return sum({1 << tile for tile in tiles})
