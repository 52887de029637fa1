"""From a game and a goal to the numbers that the designer's kernels read."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from pcgrl.core import Metric, Problem, Range
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, edge_cells
from pcgrl.core.metric import ANY
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems.design import chain as c
from pcgrl.problems.design.looks import pattern_costs
from pcgrl.problems.metrics.mechanics import effects_of
from pcgrl.problems.metrics.symmetry import images_of
from pcgrl.problems.rules.own_rules import OwnRules
from pcgrl.problems.rules.tile_rules import SURVIVAL, TileRules
from pcgrl.problems.solving.compiled import Effect
from pcgrl.problems.solving.explorer import STATES
from pcgrl.problems.solving.findings import compiled_rules, player_without
from pcgrl.problems.starts.furnishing import wall_tile

_MOST_LANDMARKS, _LEAST_SPREAD = 2, 8  # of one kind
_CELLS_FOR_PATTERNS, _LEAST_FREE_STATES = 60_000, 500
_FAR, _MOST_FREE = 2**30, 60_000
_FROM_ABOVE = c.Mix(0.4, 0.8, 0.0, 0.2, 0.35, 0.15, 0.05)
_FROM_THE_SIDE = c.Mix(0.4, 0.25, 0.6, 0.2, 0.0, 0.15, 0.05)
_HARMFUL_ROLES = ("spike", "hazard", "patrol")
_GROUND_ROLES = ("plank", "ladder", "spring")


class Wishes(NamedTuple):
    """The parts of a goal that the designer's loop knows."""

    length: Range
    uses: list[tuple[Sequence[Effect], Range]]
    needs: list[Effect]
    others: list[Metric]  # what it does not know, and must have measured

    @property
    def switches(self) -> list[Sequence[Effect]]:
        """What is switched off in each of a level's explorations."""
        return [(), *(effects for effects, _ in self.uses), *([need] for need in self.needs)]


def wishes_in(problem: Problem, goal: Mapping[str, Range], chance: Random) -> Wishes:
    """Sorts a goal's metrics. Where only some of a list must be needed, `chance` picks them."""
    found = Wishes(Range(1), [], [], [])
    for metric in (each for each in problem.metrics if each.name in goal):
        wanted, effects = goal[metric.name], effects_of(problem, metric)
        if metric.name == problem.win_metric or metric.kind == "solution_length":
            low, high = max(found.length.low, wanted.low), min(found.length.high, wanted.high)
            found = found._replace(length=Range(low, high))
        elif metric.kind == "uses":
            found.uses.append((effects, wanted))
        elif metric.kind == "needs":
            chosen = chance.sample(effects, int(min(max(0, wanted.low), len(effects))))
            found.needs.extend(each for each in chosen if each not in found.needs)
            found.others.extend([metric] * (wanted.high < len(effects)))
        elif metric.kind != "border" and _counted_tile(problem, metric) is None:
            found.others.append(metric)
    if isinstance(rules := compiled_rules(problem), TileRules) and rules.health:
        _allow_for_health(found, rules, [m for m in problem.metrics if m.name in goal], goal)
    return found


def _allow_for_health(
    wishes: Wishes, rules: TileRules, asked: list[Metric], goal: Mapping[str, Range]
) -> None:
    """A graph leaves health aside, so wins are measured again. A potion is needed after hurts."""
    changes = rules.tiles_of_health
    for metric in asked:
        is_open = metric.kind == "uses" and goal[metric.name].high == math.inf
        is_met = metric.counts or is_open or metric.kind == "border"
        if metric not in wishes.others and not is_met:
            wishes.others.append(metric)
    heals = [changes[need] for need in wishes.needs if isinstance(need, int) and need in changes]
    wishes.needs[:] = [need for need in wishes.needs if need not in changes]
    if heals and (hurt := -min(changes.values())) > 0:
        hurts = math.ceil(rules.health / hurt), (rules.health - 1 + max(heals)) // hurt
        wishes.uses.append(([SURVIVAL], Range(hurts[0], max(hurts))))


def plan_of(
    problem: Problem,
    goal: Mapping[str, Range],
    wishes: Wishes,
    tables: Sequence[Ints],
    locks: Flags,
    fixed: Flags | None = None,
) -> c.Plan:
    """Returns the plan for levels of the shape of `locks`. `tables` follow `wishes.switches`."""
    images = images_of([replace(m, target=goal[m.name], in_goal=True) for m in wishes.others])
    free_states = max(_LEAST_FREE_STATES, 2 * locks.size) * (1 + 3 * _falls(problem))
    free_states = min(
        free_states * _loot_factor(problem, locks.shape), max(free_states, _MOST_FREE)
    )
    settings = (
        problem.floor, wall_tile(problem), _falls(problem), problem.walled, *_ends(wishes.length),
        free_states, sum(1 << flips for flips in images[1:]),
        len(getattr(compiled_rules(problem), "stops", [0])) - 1,
    )  # fmt: skip
    padded = np.zeros((len(tables), max(map(len, tables))), np.int64)
    for row, table in zip(padded, tables, strict=True):
        row[: len(table)] = table
    uses = np.array([_ends(wanted) for _, wanted in wishes.uses], np.int64).reshape(-1, 2)
    costs, tiles = _usual_patterns(problem, locks.shape).copy(), _tile_table(problem, goal)
    asked = [each for effects in wishes.switches for each in effects if isinstance(each, int)]
    tiles[asked, c.IS_ASKED] = True
    mix = _FROM_THE_SIDE if _falls(problem) else _FROM_ABOVE
    numbers, fixed = np.array(settings, np.int64), locks if fixed is None else locks | fixed
    return c.Plan(numbers, tiles, padded, uses, costs, locks.flatten(), mix, fixed.flatten())


def _falls(problem: Problem) -> bool:
    """Returns whether a game has gravity. One in Python may show that only by its tiles."""
    return problem.side_view or any(tile.grounded for tile in problem.tiles)


def _ends(wanted: Range) -> tuple[int, int]:
    return int(min(max(0, wanted.low), _FAR)), int(min(wanted.high, _FAR))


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


def _tile_table(problem: Problem, goal: Mapping[str, Range]) -> Ints:
    counts = {number: Range(1, 1) for number, tile in enumerate(problem.tiles) if tile.unique}
    for metric in (each for each in problem.metrics if each.name in goal):
        if (number := _counted_tile(problem, metric)) is not None:
            known, wanted = counts.get(number, ANY), goal[metric.name]
            counts[number] = Range(max(known.low, wanted.low), min(known.high, wanted.high))
    carried = _carried(problem)
    table, terrain = [], (problem.floor, wall_tile(problem), problem.border)
    for number, tile in enumerate(problem.tiles):
        least, most = _ends(counts.get(number, ANY))
        kind = c.LANDMARK if least == most <= _MOST_LANDMARKS else c.PIECE
        if number not in counts:
            kind = c.TERRAIN if number in terrain or tile.stacks else c.LOOSE
        is_ground = tile.solid or tile.role in (*_GROUND_ROLES, "platform")
        is_set_down = kind == c.LANDMARK or tile.role == "spike"
        stands = tile.grounded or (_falls(problem) and is_set_down and not is_ground)
        spreads = not tile.collectible and (kind == c.LOOSE or least >= _LEAST_SPREAD)
        is_tool = tile.role not in ("", *_HARMFUL_ROLES) and not tile.collectible
        table.append((
            kind, least, most, tile.solid, is_ground, stands, spreads, tile.collectible,
            number in carried, is_tool, False,
        ))  # fmt: skip
    return np.array(table, np.int64)


@functools.lru_cache(maxsize=8)
def _loot_factor(problem: Problem, shape: tuple[int, int]) -> int:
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


@functools.lru_cache(maxsize=8)
def _usual_patterns(problem: Problem, shape: tuple[int, int]) -> Floats:
    starts = usual_starts(problem, shape, math.ceil(_CELLS_FOR_PATTERNS / math.prod(shape)))
    return pattern_costs(_tile_table(problem, {}), starts)


def usual_starts(problem: Problem, shape: tuple[int, ...], count: int) -> Bytes:
    """Returns the first starts of the seed 0."""
    grids = np.zeros((count, *shape), np.uint8)
    streams, rows = seeded_streams(0, 0, count), np.arange(count)
    problem.draw_generation_starts(grids, np.zeros(grids.shape, bool), streams, rows)
    if problem.border is not None:
        grids[:, edge_cells(*shape)] = problem.border
    return grids
