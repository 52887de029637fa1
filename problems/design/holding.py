"""Answers the driver's MISS: by how much a level misses the metrics that `climb` does not know."""

import functools
from collections.abc import Sequence

import numpy as np

import pcgrl.problems.metrics.reader as reader
from pcgrl.core import Metric, Problem
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.kernels.addresses import address_of, call
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.design.attempt import SPENT, TRIAL_MISS, Attempt, is_aimed_at
from pcgrl.problems.metrics.kinds import KINDS, read
from pcgrl.problems.metrics.play_kinds import COLUMN, ROW, ROWS
from pcgrl.problems.metrics.table import FIRST, NO_FAULTS, Reader
from pcgrl.problems.solving.explorer import STATES, Space, part, table_of
from pcgrl.problems.solving.findings import Inspection, tile_bits

_WORK_PER_CELL, _WORK_PER_STATE = 20, 4
_SEARCH_AGAIN = ("needs", "uses", "win_chance")


def table_for(problem: Problem, numbers: Sequence[int]) -> Ints:
    """Returns the table of `measure`, for some metrics that a `Reader` can measure.

    They are grouped, so that little is searched but for those that an attempt aims at.
    """
    groups: dict[object, dict[int, Metric]] = {}
    for number in numbers:
        metric = problem.metrics[number]
        shares = KINDS[metric.kind].is_searched, metric.in_goal
        groups.setdefault(number if metric.kind in _SEARCH_AGAIN else shares, {})[number] = metric
    grids = np.zeros((1, 1, 1), np.uint8)
    address = address_of(
        reader.measure, grids, FIRST, FIRST[None], grids[None], FIRST, NO_FAULTS, 0
    )
    searches = [KINDS[next(iter(group.values())).kind].is_searched for group in groups.values()]
    tables = (Reader(problem, group).table for group in groups.values())
    return table_of([address], searches, *tables)


@kernel
def measure(table: Ints, grid: Bytes, space: Space, attempt: Attempt) -> None:
    """Adds what the metrics of its table miss, and notes the cells that are at fault."""
    values, levels = np.zeros((1, len(attempt.aims)), np.int64), grid.reshape(1, *grid.shape)
    first, planes, searches = (
        np.zeros(1, np.int64),
        np.zeros((0, 0, 0, 0), np.uint8),
        part(table, 1),
    )
    attempt.notes[SPENT] += _WORK_PER_CELL * grid.size
    for group in range(len(searches)):
        own, is_wanted = part(table, 2 + group), False
        numbers = part(own, ROWS)[COLUMN::ROW]
        for number in numbers:
            is_wanted |= is_aimed_at(attempt, number)
        if is_wanted:
            faults = np.zeros((len(numbers), grid.size), np.bool_)
            call(part(table, 0)[0], levels, first, values, planes, own, faults, 0)
            attempt.notes[SPENT] += _WORK_PER_STATE * space.tally[STATES] * searches[group]
            for index in range(len(numbers)):
                _add(attempt, numbers[index], float(values[0, numbers[index]]), faults[index])


def measure_in_python(
    problem: Problem, numbers: Sequence[int], grid: Bytes, attempt: Attempt, states: int
) -> None:
    """Adds what other metrics miss, in a level that has about so many `states`."""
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
    """Does as `measure_in_python`, from a referee's `values`, for each metric that is not held."""
    attempt.notes[SPENT] += _WORK_PER_STATE * states + _WORK_PER_CELL * attempt.level.size
    for metric in range(len(values)):
        if not is_held[metric]:
            _add(attempt, metric, values[metric], is_held[:0])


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
