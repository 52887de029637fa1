"""Lays some metrics of a game out as the table that the kernel in `reader.py` reads."""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from pcgrl.core import Metric, Problem
from pcgrl.core.arrays import Bytes, Flags, Ints
from pcgrl.core.metric import UNKNOWN
from pcgrl.kernels.addresses import address_of
from pcgrl.problems.metrics import chance, layout, reader, uses
from pcgrl.problems.metrics import play_kinds as k
from pcgrl.problems.metrics.grid_kinds import CHOSEN, GRID_KINDS, KIND, OTHERS, read_grid
from pcgrl.problems.metrics.mechanics import effects_of
from pcgrl.problems.rules.exact_verdict import bound_address
from pcgrl.problems.rules.tile_rules import FLIES, TileRules
from pcgrl.problems.solving import compiled
from pcgrl.problems.solving.compiled import CompiledRules
from pcgrl.problems.solving.explorer import table_of
from pcgrl.problems.solving.findings import compiled_rules, tile_bits, without_all
from pcgrl.problems.solving.searching import ALL, NEAR, WIN

SHORT_BY = "short_by"  # the kind of a game file's `out_of_reach`, which no file can ask for
NO_FAULTS, FIRST = np.zeros((0, 0), bool), np.zeros(1, np.int64)
_GRID = np.zeros((1, 1), np.uint8)
_KINDS = {  # with the plays that each wants
    "solution_length": (k.MOVES, WIN), "route": (k.MOVES, NEAR), "nearest": (k.MOVES, NEAR),
    "jumps": (k.JUMPS, NEAR), "dead_ends": (k.DEAD_ENDS, ALL), "reachable": (k.REACHABLE, ALL),
    "detour": (k.DETOUR, ALL), SHORT_BY: (k.SHORT_BY, NEAR), "needs": (k.NEEDS, WIN),
    "uses": (k.USES, ALL), "win_chance": (k.WIN_CHANCE, reader.NO_PLAYS),
}  # fmt: skip


def is_compiled(problem: Problem, metric: Metric) -> bool:
    """Returns whether a `Reader` can measure a metric that has a kind."""
    rules = compiled_rules if metric.kind in ("needs", "uses") else _explored_rules
    return metric.kind not in _KINDS or bool(rules(problem) or _route(problem, metric))


def _explored_rules(problem: Problem) -> CompiledRules | None:
    return compiled_rules(problem) or compiled_rules(problem, "plain_rules")


def row_of(problem: Problem, metric: Metric) -> tuple[Ints, Ints]:
    """Returns a metric as `read_grid` or `read_plays` takes it, and its stops."""
    row, stops = np.zeros(k.ROW, np.int64), _stops(problem, metric)
    row[k.IF_CAPPED] = 0 if metric.name == problem.win_metric else UNKNOWN
    row[k.IS_SURE] = metric.kind == "border" or metric.counts == (metric.name,)
    if metric.kind not in _KINDS:
        row[: k.ADDRESS], row[k.WANTED] = layout.numbers_of(problem, metric), reader.NO_PLAYS
    elif stops:
        row[KIND], row[k.WANTED] = k.VISIT_JUMPS if metric.kind == "jumps" else k.VISIT, ALL
        row[OTHERS] = _landmarks(problem, stops)
    else:
        row[[KIND, k.WANTED]], row[CHOSEN] = _KINDS[metric.kind], tile_bits(problem, metric.tiles)
    return row, np.array(stops, np.int64)


class Reader:
    """Measures metrics with one exploration for all that can share it.

    Args:
        problem: The game whose rules are played.
        metrics: By their columns in the values. Each must be one that `is_compiled`.
        drawn: The columns whose faults go into a game file's plane for them.
        forgives: Where a user's rule fails in a level with wrong counts, the other metrics are 0.

    Attributes:
        table: For `reader.measure`. It holds addresses, so it serves this process alone.
    """

    def __init__(
        self,
        problem: Problem,
        metrics: Mapping[int, Metric],
        drawn: Collection[int] = (),
        forgives: bool = False,
    ) -> None:
        touched = (m.tiles for m in metrics.values() if m.kind in ("reachable", "detour"))
        rules = (
            _explored_rules(problem) if _KINDS.keys() & {m.kind for m in metrics.values()} else None
        )
        self._rules = rules = rules and rules.watching(tile_bits(problem, sum(touched, ())))
        self._problem, self._others = problem, list[CompiledRules]()
        self._forgives = forgives
        self._parts: list[Sequence[int] | Ints] = []
        rows = np.array([self._row(metric) for metric in metrics.values()])
        rows[:, k.COLUMN], rows[:, k.IS_DRAWN] = list(metrics), [each in drawn for each in metrics]
        wanted = {*rows[:, k.WANTED].tolist(), *[WIN] * (k.USES in rows[:, KIND])}
        if rules and rules.health and WIN in wanted:
            wanted = wanted - {WIN} | {NEAR}
        if rules and not rules.is_general_walk and NEAR in wanted:
            wanted = wanted - {NEAR} | {ALL}
        settings = [0, 0, 0, len(problem.moves), sum(1 << each for each in wanted)]
        if (rows[:, KIND] >= GRID_KINDS).any():
            settings[k.SEARCH] = compiled.search_address()
        if rules and rules.health and k.USES in rows[:, KIND]:
            settings[k.MOVE] = compiled.move_address()
        if (rows[:, KIND] < GRID_KINDS).any():
            settings[k.READ_GRID] = address_of(read_grid, FIRST, _GRID, np.zeros(1, bool))
        self.table = table_of(
            settings, rows, rules.table(self._forgives) if rules else [], *self._parts
        )

    def measure(
        self, grid: Bytes, values: Ints, planes: Bytes | None = None, faults: Flags = NO_FAULTS
    ) -> None:
        """Measures one level, as `reader.measure` does."""
        drawn = _GRID[None, None, :0] if planes is None else planes[None]
        given = np.array(grid[None]), FIRST, values[None], drawn, self.table, faults, 0
        if self._rules:
            self._rules.asked(grid, lambda: reader.measure(*given), self._others)
        else:
            reader.measure(*given)

    def _row(self, metric: Metric) -> Ints:
        problem, (row, stops) = self._problem, row_of(self._problem, metric)
        rules: Any = self._rules
        row[k.FIRST_PART], parts = k.OWN_PARTS + len(self._parts), [stops]
        if route := _route(problem, metric):
            row[KIND], row[k.WANTED] = _KINDS[metric.kind]
            if route is not compiled_rules(problem):
                row[k.WANTED], parts = reader.OWN_ROUTE, [route.table()]
        elif row[KIND] == k.DEAD_ENDS:
            row[k.ADDRESS] = compiled.dead_end_search(rules)
        elif row[KIND] == k.SHORT_BY:
            parts = [rules.stops]
        elif row[KIND] == k.NEEDS:
            effects = effects_of(problem, metric)
            self._others += (others := [rules.without(effect) for effect in effects])
            parts = [np.array([-1 if isinstance(each, str) else each for each in effects])]
            if isinstance(rules, TileRules) and rules.movement == FLIES:
                row[k.ADDRESS] = bound_address()
            parts += [
                each.timing if row[k.ADDRESS] else each.table(self._forgives) for each in others
            ]
        elif row[KIND] == k.USES:
            effects = effects_of(problem, metric)
            self._others.append(without_all(rules, effects))
            parts, row[OTHERS] = (
                [self._others[-1].table(self._forgives)],
                rules.health and _at(uses.by_positions),
            )
            if any(each in rules.tiles_of_health for each in effects):
                row[k.ADDRESS], row[k.WANTED] = row[OTHERS], WIN
            else:
                row[k.ADDRESS] = _at(uses.by_graph)
        elif row[KIND] == k.WIN_CHANCE:
            row[k.ADDRESS], row[OTHERS] = _at(chance.by_rules), metric.one_in
        self._parts += parts
        return row


def _at(kind: Any) -> int:
    return address_of(kind, FIRST, FIRST, _GRID, compiled.LIKE_PLAYS, 0)


def _stops(problem: Problem, metric: Metric) -> list[int]:
    """Returns the tiles of the start and of each stop, for a route that is not the way to win."""
    if metric.kind not in ("route", "nearest", "jumps") or metric.name == problem.win_metric:
        return []
    ends = [metric.from_tiles, metric.tiles] if metric.from_tiles else zip(metric.tiles)
    return [tile_bits(problem, end) for end in ends]


def _landmarks(problem: Problem, stops: Sequence[int]) -> int:
    unique = tile_bits(problem, [tile.name for tile in problem.tiles if tile.unique])
    return unique & functools.reduce(int.__or__, stops)


def _route(problem: Problem, metric: Metric) -> TileRules | None:
    """Returns the rules that such a route itself wins, where the game's move is a table."""
    rules = compiled_rules(problem) or getattr(problem, "maze_rules", None)
    if not (isinstance(rules, TileRules) and (stops := _stops(problem, metric))):
        return None
    if metric.from_tiles:
        return rules.toward(stops[0], stops[1], _landmarks(problem, stops))
    return rules.through(stops[0], stops[1:], _landmarks(problem, stops))
