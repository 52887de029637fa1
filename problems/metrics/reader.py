"""The kernel that measures every kind of metric, by any compiled rules."""

import numpy as np

from pcgrl.core.arrays import PLANE_ON, Bytes, Flags, Ints
from pcgrl.kernels.addresses import call, call_for
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.metrics import play_kinds as k
from pcgrl.problems.metrics.batch import FAULT, FIRST_LEG, FROM_START, Plan
from pcgrl.problems.metrics.grid_kinds import GRID_KINDS, KIND
from pcgrl.problems.rules.route_search import Layout
from pcgrl.problems.solving import graph as g
from pcgrl.problems.solving import plays as p
from pcgrl.problems.solving.explorer import part
from pcgrl.problems.solving.plays import CAPPED, FAILED, LENGTH, NO_WIN, Plays
from pcgrl.problems.solving.searching import ALL, NEAR, WIN

MOST_EFFECTS = 64  # of one `needs`. In its row of faults, they follow the cells.
NO_PLAYS, OWN_ROUTE = WIN + 1, WIN + 2  # what else may be WANTED


@kernel
def measure(
    grids: Bytes, rows: Ints, values: Ints, planes: Bytes, table: Ints, faults: Flags, cap: int
) -> None:
    """Measures the metrics of a `Reader`'s table, as `Problem.measure` does.

    `faults` is empty, or gets the cells that are at fault in the last level, as [metric, cell].
    """
    metrics = part(table, k.ROWS).reshape(-1, k.ROW)
    for level in rows:
        grid, out = grids[level], values[level]
        drawn = planes[level if planes.size else 0 :]
        whole, near, won = _shared_plays(table, grid, planes.size > 0, cap)
        has_failed = min(whole.notes[LENGTH], near.notes[LENGTH], won.notes[LENGTH]) == FAILED
        for index in range(len(metrics)):
            row, wanted = metrics[index], metrics[index, k.WANTED]
            marks = np.zeros(grid.size + MOST_EFFECTS, np.bool_)
            plays = near if wanted == NEAR else won if wanted == WIN else whole
            if wanted == OWN_ROUTE:
                plays = _searched(table, row[k.FIRST_PART], grid, NEAR, cap)
            if row[KIND] < GRID_KINDS:
                value = call(part(table, k.SETTINGS)[k.READ_GRID], row, grid, marks)
            elif row[KIND] < k.SHORT_BY:
                value = k.read_plays(row, part(table, row[k.FIRST_PART]), grid, plays, marks)
            elif row[KIND] == k.SHORT_BY:
                value = _short_by(part(table, row[k.FIRST_PART]), grid, near)
                if planes.size and near.notes[LENGTH] >= NO_WIN:
                    _draw_plays(near, drawn[0])
            elif row[KIND] == k.NEEDS:
                value = _needs(row, table, grid, won.notes[LENGTH], marks, cap)
            elif row[KIND] == k.USES and won.notes[LENGTH] < 0:
                value = 0 if won.notes[LENGTH] == NO_WIN else CAPPED
            else:
                value = call(row[k.ADDRESS], row, table, grid, whole, cap)
            out[row[k.COLUMN]] = row[k.IF_CAPPED] if value == CAPPED else value
            has_failed |= value == FAILED
            for cell in range(faults.shape[1] if faults.size else 0):
                faults[index, cell] = cell < len(marks) and marks[cell] and value >= 0
            for cell in range(grid.size if planes.size and row[k.IS_DRAWN] and value >= 0 else 0):
                if marks[cell]:
                    drawn[0, cell // grid.shape[1], cell % grid.shape[1], FAULT] = PLANE_ON
        for index in range(len(metrics) if has_failed else 0):
            out[metrics[index, k.COLUMN]] *= metrics[index, k.IS_SURE]


@kernel
def measure_after_batch(
    grids: Bytes, rows: Ints, values: Ints, planes: Bytes, plan: Plan, layout: Layout, rest: Ints
) -> None:
    """Calls `batch.measure` and then `measure`. `rest` is their addresses, and a table."""
    call(rest[0], grids, rows, values, planes, plan, layout)
    call(rest[1], grids, rows, values, planes, rest[2:], np.empty((0, 0), np.bool_), 0)


@kernel
def _searched(table: Ints, rules: int, grid: Bytes, wanted: int, cap: int) -> Plays:
    search = part(table, k.SETTINGS)[k.SEARCH]
    return call_for(p.no_plays(), search, part(table, rules), grid, table[:0], wanted, cap)


@kernel
def _shared_plays(table: Ints, grid: Bytes, draws: bool, cap: int) -> tuple[Plays, Plays, Plays]:
    """Returns the plays that are ALL, NEAR and WIN. Each stands for the next, where it can."""
    settings, whole = part(table, k.SETTINGS), p.no_plays()
    if settings[k.ALL_WANTED] >> ALL & 1:
        whole = _searched(table, k.RULES, grid, ALL, cap)
    near = whole
    if settings[k.ALL_WANTED] >> NEAR & 1 and (draws or whole.notes[LENGTH] == CAPPED):
        near = _searched(table, k.RULES, grid, NEAR, cap)
    won = near
    if settings[k.ALL_WANTED] >> WIN & 1 and near.notes[LENGTH] == CAPPED:
        won = _searched(table, k.RULES, grid, WIN, cap)
    return whole, near, won


@kernel
def _needs(row: Ints, table: Ints, grid: Bytes, length: int, faults: Flags, cap: int) -> int:
    """Counts the kinds of tile, and the mechanics, without which the level can no longer be won.

    Its first part has each one's tile or -1. The rules without each follow; under `[physics]`,
    they are for the kernel at its ADDRESS, which tries perfect timing.
    """
    tiles, count = part(table, row[k.FIRST_PART]), 0
    for index in range(len(tiles)):
        is_there, rules = tiles[index] < 0, row[k.FIRST_PART] + 1 + index
        for cell in range(grid.size):
            is_there |= grid.flat[cell] == tiles[index]
        without = length if is_there and length < NO_WIN else 0
        if is_there and length >= 0 and row[k.ADDRESS]:
            without = call(row[k.ADDRESS], part(table, rules), grid, cap)
        elif is_there and length >= 0:
            without = _searched(table, rules, grid, WIN, cap).notes[LENGTH]
        if without < NO_WIN:
            return without
        count, faults[grid.size + index] = count + (without == NO_WIN), without != NO_WIN
        for cell in range(grid.size if without != NO_WIN else 0):
            faults[cell] |= grid.flat[cell] == tiles[index]
    return count


@lean_kernel
def _short_by(stops: Ints, grid: Bytes, plays: Plays) -> int:
    """Returns a figure that falls as the player makes more of the `stops`, and nears the next."""
    states, (height, width), made = plays.graph.states, grid.shape, 0
    gap = most = 1 + (height + width) // 4
    if plays.notes[LENGTH] < NO_WIN or len(states) == 1:
        return int(len(stops) * most)
    for state in range(len(states) - 1):
        made = max(made, states[state, g.STOPS])
    if made == len(stops):
        return int(plays.notes[LENGTH] == NO_WIN)
    aim = 0
    while aim < grid.size and not stops[made] >> grid.flat[aim] & 1:
        aim += 1
    for state in range(len(states) - 1 if aim < grid.size else 0):
        if states[state, g.STOPS] == made:
            y, x = divmod(states[state, g.CELL], width)
            gap = min(gap, abs(x - aim % width) + abs(y - aim // width))
    return int((len(stops) - 1 - made) * most + max(1, gap) + 1)


@lean_kernel
def _draw_plays(plays: Plays, planes: Bytes) -> None:
    states, height, width = plays.graph.states, planes.shape[0], planes.shape[1]
    for state in range(len(states) - 2, -1, -1):
        y, x = divmod(states[state, g.CELL], width)
        shade = PLANE_ON // 2 + PLANE_ON * states[state, g.DEPTH] // (4 * (height + width))
        planes[y, x, FROM_START + (states[state, g.STOPS] > 0)] = min(shade, PLANE_ON)
    for step in range(len(plays.win) - 1):
        state = plays.win[step, g.TARGET]
        y, x = divmod(states[state, g.CELL], width)
        planes[y, x, FIRST_LEG + (states[state, g.STOPS] > 0)] = PLANE_ON
