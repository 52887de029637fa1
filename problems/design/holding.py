"""Answers the driver's MISS: by how much a level misses the metrics that `climb` does not know.

The kernel takes the kinds of the grid, and some of the graph where health plays no part. For
those it stands in for their functions, to which a test holds it equal. The game measures the rest.
"""

import functools
from collections.abc import Sequence

import numpy as np

from pcgrl.core import Metric, Problem
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.kernels.addresses import call
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.design.attempt import ANSWER, IS_OPEN, SPENT, TRIAL_MISS, Attempt, is_aimed_at
from pcgrl.problems.metrics import layout
from pcgrl.problems.metrics.grid_kinds import CHOSEN, GRID_KINDS, KIND, read_grid
from pcgrl.problems.metrics.kinds import KINDS, read
from pcgrl.problems.rules.own_rules import OwnRules
from pcgrl.problems.solving import graph as g
from pcgrl.problems.solving.compiled import CompiledRules
from pcgrl.problems.solving.explorer import EVERYTHING, IS_FULL, STATES, Space, part, table_of
from pcgrl.problems.solving.findings import Inspection, tile_bits

_DEAD_ENDS, _REACHABLE, _DETOUR, _JUMPS = range(GRID_KINDS, GRID_KINDS + 4)
_OF_THE_GRAPH = {"dead_ends": _DEAD_ENDS, "reachable": _REACHABLE, "detour": _DETOUR}
_NOT_HELD, _WORK_PER_CELL, _WORK_PER_STATE = -1, 20, 4


def numbers_of(problem: Problem, rules: CompiledRules, metric: Metric) -> Sequence[int] | None:
    """Returns a metric as the kernel reads it, or None if it cannot."""
    if metric.kind in KINDS and not KINDS[metric.kind].is_searched:
        return tuple(layout.numbers_of(problem, metric))
    kind = _JUMPS if metric.kind == "jumps" and not metric.tiles else _OF_THE_GRAPH.get(metric.kind)
    return None if rules.health or not kind else (kind, tile_bits(problem, metric.tiles), 0, 0)


def table_for(problem: Problem, rules: CompiledRules, entry: int) -> Ints:
    """Returns the table of `measure`. `entry` is the address of the rules' kernel."""
    found = (numbers_of(problem, rules, metric) for metric in problem.metrics)
    rows = np.array([numbers or (_NOT_HELD, 0, 0, 0) for numbers in found], np.int64)
    watching = rules.watching(int(np.bitwise_or.reduce(rows[rows[:, KIND] >= GRID_KINDS, CHOSEN])))
    return table_of((entry, isinstance(rules, OwnRules)), rows, watching.explorer.table)


def measure_in_python(
    problem: Problem, numbers: Sequence[int], grid: Bytes, attempt: Attempt, states: int
) -> None:
    """Adds what some metrics miss to the answer, in a level that has about so many `states`."""
    metrics = [problem.metrics[number] for number in numbers]
    look = Inspection(problem, grid, tile_bits(problem, [n for m in metrics for n in m.tiles]))
    measured = functools.cache(lambda: problem.measure_level(grid))
    attempt.notes[SPENT] += _WORK_PER_STATE * states + _WORK_PER_CELL * grid.size
    for number, metric in zip(numbers, metrics, strict=True):
        value, cells = read(look, metric) if metric.kind in KINDS else (None, ())
        value = measured()[metric.name] if value is None else value
        faults = np.zeros(grid.size, bool)
        faults[list(cells if metric.kind != "needs" else ())] = True
        _add(attempt, number, float(value), faults)


@kernel
def add_values(attempt: Attempt, values: Floats, is_held: Flags, states: int) -> None:
    """Adds what a referee's `values` miss, but for those that `measure` has answered for."""
    attempt.notes[SPENT] += _WORK_PER_STATE * states + _WORK_PER_CELL * attempt.level.size
    for metric in range(len(values)):
        if not (is_held[metric] and attempt.notes[ANSWER]):
            _add(attempt, metric, values[metric], is_held[:0])


@kernel
def measure(table: Ints, grid: Bytes, space: Space, attempt: Attempt) -> None:
    """Adds what its metrics miss, and answers 1; or leaves it open, if the graph is too large."""
    (entry, notes_no_contacts), rows = part(table, 0), part(table, 1).reshape(-1, 4)
    explores, count = False, 0
    for index in range(len(rows)):
        explores |= rows[index, KIND] >= GRID_KINDS and is_aimed_at(attempt, index)
    if explores:
        call(entry, part(table, 2), grid, space, EVERYTHING)
        count = space.tally[STATES]
        if space.tally[IS_FULL]:
            attempt.notes[IS_OPEN] = 1
            return
    edges = space.edges[: space.states[count, g.FIRST_EDGE] + 1 if explores else 0]
    for edge in range(len(edges) if notes_no_contacts else 0):  # as in `OwnRules.plays_in`
        edges[edge, g.FIRST_CONTACT] = edge
        cell = space.states[edges[edge, g.TARGET], g.CELL] if edge + 1 < len(edges) else 0
        space.contacts[edge] = cell * g.CONTACT_KINDS + g.SURE
    graph = g.Graph(space.states[: count + 1], edges, space.contacts)
    costs = g.costs_to_win(graph, g.edges_into(graph), g.NO_CELL) if explores else table
    for index in range(len(rows)):
        if rows[index, KIND] == _NOT_HELD or not is_aimed_at(attempt, index):
            continue
        faults = np.zeros(grid.size, np.bool_)
        if rows[index, KIND] < GRID_KINDS:
            value = read_grid(rows[index], grid, faults)
        else:
            value = _read_graph(rows[index], grid, graph, costs, faults)
        _add(attempt, index, float(value), faults)
    attempt.notes[SPENT] += _WORK_PER_STATE * count + _WORK_PER_CELL * grid.size
    attempt.notes[ANSWER] = 1


@kernel
def _read_graph(numbers: Ints, grid: Bytes, graph: g.Graph, costs: Ints, faults: Flags) -> int:
    """Reads a level that has a win."""
    kind, states, best, count = numbers[KIND], graph.states, g.NO_WAY, 0
    for state in range(len(states) - 1):
        best = min(best, costs[2 * state]) if states[state, g.DEPTH] == 0 else best
        is_stuck = states[state, g.KIND] == g.STANDING and costs[2 * state] == g.NO_WAY
        if kind == _DEAD_ENDS and is_stuck and not faults[states[state, g.CELL]]:
            faults[states[state, g.CELL]], count = True, count + 1
    if kind in (_DEAD_ENDS, _JUMPS):
        return int(count if kind == _DEAD_ENDS else best % g.ONE_MOVE)
    through, least, total = g.moves_through(graph, costs, grid.size), g.NO_WAY, 0
    through[states[0, g.CELL]] = best // g.ONE_MOVE
    for cell in range(grid.size):
        if numbers[CHOSEN] >> grid.flat[cell] & 1:
            least, total = min(least, through[cell]), total + 1
            count += through[cell] < g.NO_WAY
    if kind == _DETOUR and not count:
        return 0
    for cell in range(grid.size):
        is_at_fault = through[cell] == (least if kind == _DETOUR else g.NO_WAY)
        faults[cell] = is_at_fault and numbers[CHOSEN] >> grid.flat[cell] & 1 != 0
    if kind == _DETOUR:
        return int(least - best // g.ONE_MOVE)
    return 100 * count // total if total else 100


@lean_kernel
def _add(attempt: Attempt, metric: int, value: float, faults: Flags) -> None:
    low, high, weight = attempt.aims[metric, 0], attempt.aims[metric, 1], attempt.aims[metric, 2]
    if low <= value <= high:
        return
    attempt.misses[TRIAL_MISS] += weight * max(low - value, value - high)
    for cell in range(len(faults)):
        if faults[cell] and attempt.faults[0] + 1 < len(attempt.faults):
            attempt.faults[0] += 1
            attempt.faults[attempt.faults[0]] = cell
