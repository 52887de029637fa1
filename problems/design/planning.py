"""From a game and a size to the numbers from which `briefing` makes the plan for any goal."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

import pcgrl.problems.design.attempt as a
import pcgrl.problems.design.briefing as b
import pcgrl.problems.design.chain as c
from pcgrl.core import Metric, Problem, Range
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams, edge_cells
from pcgrl.core.design import SearchRequest
from pcgrl.core.metric import ANY
from pcgrl.kernels.addresses import address_of
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems.design import holding, proving
from pcgrl.problems.design.looks import pattern_costs
from pcgrl.problems.metrics.kinds import KINDS
from pcgrl.problems.metrics.mechanics import effects_of
from pcgrl.problems.metrics.symmetry import FLIPS
from pcgrl.problems.rules.own_rules import OwnRules
from pcgrl.problems.rules.tile_rules import SURVIVAL, TileRules
from pcgrl.problems.solving.compiled import Effect
from pcgrl.problems.solving.explorer import STATES, Explorer, Space, most_contacts, new_space
from pcgrl.problems.solving.findings import compiled_rules, player_without, without_all
from pcgrl.problems.starts.furnishing import wall_tile

# Work is counted in explored states, so that a seed keeps its levels on any machine.
_WORK, _WORK_PER_CELL, _LESS_IN_PYTHON = 40_000_000, 100_000, 8  # for one attempt: the larger
_ROOM, _MOST_STATES = 4, 250_000  # the first is times the free states
_CELLS_FOR_PATTERNS, _LEAST_FREE_STATES, _MOST_FREE, _LEAST_WEIGHT = 60_000, 500, 60_000, 0.01
_FROM_ABOVE = c.Mix(0.4, 0.8, 0.0, 0.2, 0.35, 0.15, 0.05)
_FROM_THE_SIDE = c.Mix(0.4, 0.25, 0.6, 0.2, 0.0, 0.15, 0.05)
_HARMFUL_ROLES = ("spike", "hazard", "patrol")
_GROUND_ROLES = ("plank", "ladder", "spring")


def planner_for(problem: Problem, shape: tuple[int, ...]) -> "Planner":
    """Returns the planner of levels of a shape."""
    return _planner(problem, shape, compiled_rules(problem) is None)


@functools.lru_cache(maxsize=8)
def _planner(problem: Problem, shape: tuple[int, ...], is_in_python: bool) -> "Planner":
    return Planner(problem, shape)


class Planner:
    """What the designer knows of a game at one size.

    Attributes:
        switches: What each of the reader's switches turns off.
        explorers: By switch, unless the rules are in Python.
        is_held: By metric: whether `holding.measure` can measure it.
    """

    def __init__(self, problem: Problem, shape: tuple[int, ...]) -> None:
        self.problem, self.shape, self.rules = problem, shape, compiled_rules(problem)
        rules, cells = self.rules, math.prod(shape)
        health, heals = (rules.health, rules.tiles_of_health) if rules else (0, {})
        self.switches: list[Sequence[Effect]] = [()]
        self._needs: dict[Effect, int] = {}  # the switch of each
        self._listed: list[int] = []
        metrics = np.array([self._row(metric) for metric in problem.metrics], np.int64)
        self.switches += [[SURVIVAL]] * bool(health and heals.keys() & self._needs.keys())
        self.has_uses = len(self.switches) > 1 + len(self._needs)
        self.is_held = metrics[:, b.IS_HELD] > 0
        self.explorers = list(map(self._explorer, range(len(self.switches) if rules else 0)))
        tables = [each.table for each in self.explorers] or np.arange(len(self.switches))[:, None]
        switches = np.zeros((len(tables), 2), np.int64)
        for row, effects in zip(switches, self.switches, strict=True):
            row[b.TILES] = sum({1 << each for each in effects if isinstance(each, int)})
        for tile in heals.keys() & self._needs.keys() if health else ():
            switches[self._needs[tile], b.HEALS] = heals[tile]

        free = max(_LEAST_FREE_STATES, 2 * cells) * (1 + 3 * _falls(problem))
        free = min(free * _loot_factor(problem, shape), max(free, _MOST_FREE))
        settings = (
            problem.floor, wall_tile(problem), _falls(problem), problem.walled, 1, b.FAR, free, 0,
            len(getattr(rules, "stops", [0])) - 1,
        )  # fmt: skip
        self.first_room, work = _ROOM * free, max(_WORK, _WORK_PER_CELL * cells)
        self._is_proven = isinstance(rules, TileRules) and rules.generous is not rules
        numbers = (
            health, -min(heals.values(), default=0), len(tables) - 1,
            work if rules else work // _LESS_IN_PYTHON, self.first_room, _MOST_STATES,
            self._is_proven,
        )  # fmt: skip
        longest, tiles = max(map(len, tables)), _tile_table(problem)
        padded = [np.pad(table, (0, longest - len(table))) for table in tables]
        roles = [(t.role == "patrol", t.role == "exit" and t.unique) for t in problem.tiles]
        parts = metrics, self._listed, switches, padded, tiles, roles, settings, numbers
        self.reader = b.Reader(*(np.array(each, np.int64) for each in parts))
        starts = usual_starts(problem, shape, math.ceil(_CELLS_FOR_PATTERNS / cells))
        self.usual_start, self._patterns = starts[0].copy(), pattern_costs(tiles, starts)
        self._aims = np.array([(*ANY, max(m.weight, _LEAST_WEIGHT)) for m in problem.metrics])

    def _row(self, metric: Metric) -> tuple[int, ...]:
        """Returns a row of `Reader.metrics`, and lists the metric's switches."""
        problem, rules, what, which = self.problem, self.rules, b.OTHER, 0
        effects = effects_of(problem, metric)
        if metric.name == problem.win_metric or metric.kind == "solution_length":
            what = b.LENGTH
        elif metric.kind == "uses":
            what, which = b.USES, len(self.switches)
            self.switches.append(effects)
        elif metric.kind == "needs":
            what, which = b.NEEDS, len(self._listed)
            for effect in effects:
                self._listed.append(self._needs.setdefault(effect, len(self.switches)))
                self.switches += [[effect]] * (self._needs[effect] == len(self.switches))
        elif metric.kind == "border":
            what = b.BORDER
        elif (tile := _counted_tile(problem, metric)) is not None:
            what, which = b.COUNT, tile
        flips = FLIPS[metric.axis or "left_right"] if metric.kind == "symmetry" else 0
        turns_on_health = bool(rules and rules.health and not metric.counts and what != b.BORDER)
        may_be_missed = what in (b.OTHER, b.NEEDS) or turns_on_health
        return (
            what, which, len(effects), flips,
            metric.kind not in KINDS or KINDS[metric.kind].is_searched,
            bool(rules and metric.kind in KINDS and may_be_missed), turns_on_health,
        )  # fmt: skip

    def _explorer(self, switch: int) -> Explorer:
        """A need must hold against perfect timing."""
        assert self.rules is not None
        variant = without_all(self.rules, self.switches[switch])
        return (variant.generous if switch in self._needs.values() else variant).explorer

    @functools.cached_property
    def entry(self) -> int:
        """The address of the rules' kernel."""
        entry, table, _ = self.explorers[0]
        return address_of(entry, table, self.usual_start, new_space(1, 1, 1), 0)

    @functools.cached_property
    def answerers(self) -> dict[int, tuple[Callable[..., None], Ints]]:
        """The kernel that can answer each of some questions, for any goal, and its table."""
        found: dict[int, tuple[Callable[..., None], Ints]] = {}
        if held := np.flatnonzero(self.is_held).tolist():
            found[a.MISS] = holding.measure, holding.table_for(self.problem, held)
        if self._needs and self._is_proven and isinstance(self.rules, TileRules):
            needs = {switch: need for need, switch in self._needs.items()}
            by_switch = list(map(needs.get, range(len(self.switches))))
            found[a.PROOF] = proving.prove, proving.table_for(self.rules, by_switch)
        return found

    def blank(self, locks: Flags, fixed: Flags, grid: Bytes) -> tuple[c.Plan, a.Attempt]:
        """Returns what `plan_attempt` fills, with room for any goal."""
        reader, mix = self.reader, _FROM_THE_SIDE if _falls(self.problem) else _FROM_ABOVE
        plan = c.Plan(
            reader.settings.copy(), reader.tiles.copy(), np.zeros_like(reader.tables),
            np.zeros_like(reader.switches), np.zeros_like(self._patterns), locks.flatten(), mix,
            (locks | fixed).flatten(),
        )  # fmt: skip
        attempt = a.new_attempt(grid, plan.tiles, self._patterns, self._aims, len(plan.tables))
        tables = list(attempt.tables)
        for asked, (_, table) in self.answerers.items():
            tables[asked] = table
        return plan, attempt._replace(tables=tuple(tables))

    def planned(
        self, brief: SearchRequest, streams: Streams, starts: int
    ) -> tuple[c.Plan, a.Attempt, int]:
        """Returns the plan of a request, its attempt, and the outlook that `plan_attempt` gives."""
        fixed = brief.locks if brief.fixed is None else brief.fixed
        plan, attempt = self.blank(brief.locks, fixed, brief.grid)
        given = streams, starts, bool(brief.shortfall), self.reader, plan, attempt
        outlook = b.plan_attempt(goal_rows(self.problem, brief.goal), *given)
        tables, uses = attempt.notes[[a.TABLES, a.USES]]
        return plan._replace(tables=plan.tables[:tables], uses=plan.uses[:uses]), attempt, outlook

    def new_space(self, grid: Bytes, room: int) -> Space:
        """Returns room for so many states of levels like `grid`."""
        width = len(self.explorers[0].first_state(grid)[0]) if self.explorers else 1
        return new_space(room, 2 * max(width, 4), most_contacts(grid))


def goal_rows(problem: Problem, goal: Mapping[str, Range]) -> Floats:
    """Returns a goal as kernels read it."""
    return np.array([(*goal.get(m.name, ANY), m.name in goal) for m in problem.metrics], float)


@functools.cache
def answerer_at(answerer: Callable[..., None]) -> int:
    """Returns the address of a kernel that answers the driver."""
    table, grid = np.zeros((1, 1), np.int64), np.zeros((1, 1), np.uint8)
    attempt = a.new_attempt(grid, table, np.zeros(1), np.zeros((1, 3)), 1)
    return address_of(answerer, table[0], grid, new_space(1, 1, 1), attempt)


def _falls(problem: Problem) -> bool:
    """Returns whether a game has gravity. One in Python may show that only by its tiles."""
    return problem.side_view or any(tile.grounded for tile in problem.tiles)


def counted_by(problem: Problem, metric: Metric) -> tuple[str, ...]:
    """Returns the tiles that a metric counts, whether it says so or is seen to."""
    number = _seen_to_count(getattr(problem, "base", problem)).get(metric.name)
    return metric.counts if number is None else (problem.tiles[number].name,)


def _counted_tile(problem: Problem, metric: Metric) -> int | None:
    """Returns the tile that a metric counts, if that is one tile which the designer moves."""
    names, counted = [tile.name for tile in problem.tiles], counted_by(problem, metric)
    number = names.index(counted[0]) if len(counted) == 1 else None
    is_line = number is not None and problem.tiles[number].role in ("ladder", "rope")  # is painted
    return None if is_line or number in (problem.floor, wall_tile(problem)) else number


@functools.lru_cache(maxsize=8)
def _seen_to_count(problem: Problem) -> dict[str, int]:
    """Returns the tile that each metric of a `Game` has counted in all of a few random levels."""
    if not (measure := getattr(problem, "measure_grid", None)) or problem.metrics[0].kind:
        return {}
    kinds, size = len(problem.tiles), problem.default_size
    grids = np.random.default_rng(0).integers(kinds, size=(4, *size[::-1]), dtype=np.uint8)
    values, counts = list(map(measure, grids)), (grids[..., None] == range(kinds)).sum(axis=(1, 2))
    return {
        name: tile
        for name in values[0]
        for tile in range(kinds)
        if [each[name] for each in values] == counts[:, tile].tolist()
    }


@functools.lru_cache(maxsize=8)
def _carried(problem: Problem) -> set[int]:
    """Returns the tiles, but for the player's, whose places are part of the first state."""
    start, found = usual_starts(problem, problem.default_size[::-1], 1)[0], set()
    first, floors = player_without(problem, start).first, np.flatnonzero(start == problem.floor)
    for tile, cell in zip(*np.unique(start, return_index=True), strict=True):
        moved = start.copy()
        moved.flat[[cell, *floors[-1:]]] = problem.floor, tile
        is_piece = tile != problem.floor and not problem.tiles[tile].solid
        other = player_without(problem, moved).first if is_piece else None
        if first and other and first[:3] == other[:3] and first != other:
            found.add(int(tile))
    return found


def _tile_table(problem: Problem) -> Ints:
    carried = _carried(problem)
    table, terrain = [], (problem.floor, wall_tile(problem), problem.border)
    for number, tile in enumerate(problem.tiles):
        kind = c.TERRAIN if number in terrain or tile.stacks else c.LOOSE
        counts = (c.PIECE, 1, 1) if tile.unique else (kind, 0, b.FAR)
        is_ground = tile.solid or tile.role in (*_GROUND_ROLES, "platform")
        stands = tile.grounded or (_falls(problem) and tile.role == "spike" and not is_ground)
        is_tool = tile.role not in ("", *_HARMFUL_ROLES) and not tile.collectible
        table.append((
            *counts, tile.solid, is_ground, stands, kind == c.LOOSE and not tile.collectible,
            tile.collectible, number in carried, is_tool, False,
        ))  # fmt: skip
    return np.array(table, np.int64)


def _loot_factor(problem: Problem, shape: tuple[int, ...]) -> int:
    """Returns by how much loot multiplies a start's states, where rules remember what is taken.

    To spread it out costs states, which must not count against a level.
    """
    is_loot = np.array([tile.collectible and not tile.unique for tile in problem.tiles])
    if not (is_loot.any() and isinstance(rules := compiled_rules(problem), OwnRules)):
        return 1
    factors = []
    for start in usual_starts(problem, shape, 3):
        bare = start.copy()
        bare.flat[np.flatnonzero(is_loot[start])[1:]] = problem.floor
        full, few = (rules.explorer.explore_up_to(each, _MOST_FREE) for each in (start, bare))
        factors.append(int(full.tally[STATES] // max(1, few.tally[STATES])))
    return max(1, sorted(factors)[1] // 8)


def usual_starts(problem: Problem, shape: tuple[int, ...], count: int) -> Bytes:
    """Returns the first starts of the seed 0."""
    grids = np.zeros((count, *shape), np.uint8)
    streams, rows = seeded_streams(0, 0, count), np.arange(count)
    problem.draw_generation_starts(grids, np.zeros(grids.shape, bool), streams, rows)
    if problem.border is not None:
        grids[:, edge_cells(*shape)] = problem.border
    return grids
