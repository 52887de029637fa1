"""Draws what a guide sees of the designer's level, from the explorations that scored it."""

import math

import numpy as np

from pcgrl.core.arrays import PLANE_ON, Bytes, Cells, Singles
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.design import chain as c
from pcgrl.problems.design.chain import Chain, Plan
from pcgrl.problems.design.scoring import is_unprovable, may_float
from pcgrl.problems.guiding import inputs as seen
from pcgrl.problems.solving.graph import CELL, DEPTH, PARENT

_LONG_DETOUR, _LEAST_GOAL = 20, 8


@kernel
def draw_sight(
    plan: Plan, chain: Chain, ties: Bytes, planes: Bytes, traits: Bytes, numbers: Singles
) -> None:
    """Fills a guide's inputs for the trial. `ties[table, tile]`: how far that need turns on it."""
    grid, settings, marks, firsts = chain.trial, plan.settings, chain.marks, chain.firsts
    states, goal = chain.states[0], max(_LEAST_GOAL, settings[c.SHORTEST])
    last, top = firsts[0, marks[c.BEST]], chain.worth[marks[c.BEST]]
    visits, behind = np.zeros(grid.size, np.int32), np.zeros(marks[c.ALL_STATES] + 1, np.int32)
    for state in range(marks[c.ALL_STATES] - 1, -1, -1):
        cell = states[state, CELL]
        visits[cell] += 1
        behind[state] += firsts[0, cell] == state
        behind[states[state, PARENT]] += behind[state]
    planes[:] = 0
    for cell in range(grid.size):
        at, state = planes[cell], firsts[0, cell]
        at[seen.LOCKED] = PLANE_ON * plan.locks[cell]
        if state >= 0:
            at[seen.REACHED], at[seen.DISTANCE] = (
                PLANE_ON,
                seen.as_byte(states[state, DEPTH] / goal),
            )
            at[seen.TRAFFIC] = seen.as_byte(math.sqrt(behind[state] / max(1, behind[0])))
            at[seen.WORTH] = seen.as_byte(1 / (1 + 3 * max(0.0, top - chain.worth[cell])))
        at[seen.STATES] = seen.as_byte(math.sqrt(math.sqrt(visits[cell])) / 3)
    numbers[:] = 0
    traits[:, seen.OF_UNMET] = traits[:, seen.OF_MET] = traits[:, seen.OF_IDLE] = 0
    way, way_to = 0, last
    for table in range(1, 1 if is_unprovable(plan, chain) else len(plan.tables)):
        is_use, there = table <= len(plan.uses), firsts[table, marks[c.BEST]]
        is_met = last >= 0 and (there >= plan.uses[table - 1, 0] if is_use else there < 0)
        numbers[seen.MET if is_met else seen.UNMET] += 0.5
        trait = seen.OF_MET if is_met else seen.OF_UNMET
        matters = marks[c.NEEDS_THAT_MATTER] >> table & 1
        for tile in range(len(traits)):
            traits[tile, trait] = max(traits[tile, trait], ties[table, tile])
            if not (is_met or matters):
                traits[tile, seen.OF_IDLE] = max(traits[tile, seen.OF_IDLE], ties[table, tile])
        only_with = _draw_need(plan, chain, table, is_met, planes)
        if not is_met:
            numbers[seen.MATTERS] += matters
            numbers[seen.OPENS] += min(1, math.sqrt(only_with) / 4)
        if not (is_met or is_use) and last >= 0:
            way, way_to = table, there
            _draw_play(chain.states[table], there, planes, seen.SHORTCUT)
    moves = states[last, DEPTH] if last >= 0 else 0
    if last >= 0:
        planes[states[last, CELL], seen.END] = PLANE_ON
        _draw_play(states, last, planes, seen.ROUTE)
        _draw_steps_to(states[last, CELL], grid.shape[1], goal, planes)
        for cell in range(grid.size):
            tile = traits[grid.flat[cell]]
            is_tool = min(tile[seen.OF_UNMET], tile[seen.IS_ENTERED]) > PLANE_ON // 2
            planes[cell, seen.PAST_TOOLS] = is_tool
        _draw_cuts(chain.states[way], way_to, firsts[way], grid.shape[1], planes)
    if marks[c.ALL_STATES]:
        traits[grid.flat[states[0, CELL]], seen.IS_PLAYER] = PLANE_ON
    for tile in range(len(traits)):
        traits[tile, seen.IS_EXIT] = PLANE_ON * (tile == marks[c.EXIT])
    numbers[seen.TOO_SHORT] = math.sqrt(max(0, settings[c.SHORTEST] - moves) / goal)
    numbers[seen.TOO_LONG] = min(1, math.sqrt(max(0, moves - settings[c.LONGEST]) / goal))
    numbers[seen.LENGTH], numbers[seen.AREA] = math.log(goal / 32), math.log(grid.size / 300) / 2
    numbers[seen.CROWDING] = math.log((marks[c.ALL_STATES] + 50) / settings[c.FREE_STATES]) / 2
    numbers[seen.OVERFLOWS], numbers[seen.HAS_WIN] = marks[c.IS_FULL], firsts[0, -1] >= 0
    numbers[seen.HAS_GRAVITY], numbers[seen.EXIT_FLOATS] = settings[c.SIDE_VIEW], may_float(chain)
    numbers[seen.STOPS_LEFT] = (settings[c.ERRANDS] - marks[c.STOPS]) / 2


@kernel
def _draw_need(plan: Plan, chain: Chain, table: int, is_met: bool, planes: Bytes) -> int:
    """Returns how many cells are reached only with it."""
    usual, firsts, only_with = chain.firsts[0], chain.firsts[table], 0
    plane = seen.WITHOUT_MET if is_met else seen.WITHOUT_UNMET
    for cell in range(len(planes)):
        if usual[cell] < 0 or firsts[cell] < 0:
            only_with += usual[cell] >= 0
            continue
        if table <= len(plan.uses):  # `firsts` then has the fewest uses
            part = firsts[cell] / max(1, plan.uses[table - 1, 0])
            is_reached, only_with = part < 1, only_with + (part > 0)
        else:
            extra = chain.states[table, firsts[cell], DEPTH] - chain.states[0, usual[cell], DEPTH]
            is_reached, part = True, extra / _LONG_DETOUR
        planes[cell, plane] = seen.as_byte(planes[cell, plane] / PLANE_ON + 0.5 * is_reached)
        if not is_met:
            planes[cell, seen.DETOUR] = max(planes[cell, seen.DETOUR], seen.as_byte(part))
    return only_with


@lean_kernel
def _draw_play(states: Cells, state: int, planes: Bytes, plane: int) -> None:
    while state >= 0:
        planes[states[state, CELL], plane], state = PLANE_ON, states[state, PARENT]


@lean_kernel
def _beside(cell: int, way: int, width: int, cells: int) -> int:
    """Returns one of a cell's four neighbours, or itself at the edge."""
    if way < 2:
        return cell + 2 * way - 1 if 0 <= cell % width + 2 * way - 1 < width else cell
    other = cell + (2 * way - 5) * width
    return other if 0 <= other < cells else cell


@kernel
def _draw_steps_to(end: int, width: int, goal: int, planes: Bytes) -> None:
    queue, steps = np.empty(len(planes), np.int32), np.zeros(len(planes), np.int32)
    queue[0], steps[end], head, count = end, 1, 0, 1
    while head < count:
        cell, head = queue[head], head + 1
        planes[cell, seen.TO_END] = seen.as_byte(1.5 - steps[cell] / goal)
        for way in range(4):
            other = _beside(cell, way, width, len(planes))
            if planes[other, seen.REACHED] and not steps[other]:
                queue[count], steps[other], count = other, steps[cell] + 1, count + 1


@kernel
def _draw_cuts(states: Cells, last: int, firsts: Cells, width: int, planes: Bytes) -> None:
    """Marks the cells of a play that no group of reached cells beside it leads round.

    It is given the tools in PAST_TOOLS, and draws that too.
    """
    cells, state, last_turning = len(planes), last, 0
    when, queue = np.zeros(cells, np.int32), np.empty(cells, np.int32)  # -1: in a group
    detours = np.zeros(states[last, DEPTH] + 3, np.int32)  # how many begin and end at each move
    while state >= 0:
        when[states[state, CELL]], state = states[state, DEPTH] + 1, states[state, PARENT]
    for first in range(cells):
        if firsts[first] < 0 or when[first] < 0:
            continue
        is_on_play = when[first] > 0
        early, late = (when[first], when[first]) if is_on_play else (len(detours), 0)
        queue[0], when[first], count = first, when[first] if is_on_play else -1, 1
        has_tool = 0
        while count:
            count -= 1
            cell = queue[count]
            has_tool |= planes[cell, seen.PAST_TOOLS]
            for way in range(4):
                other = _beside(cell, way, width, cells)
                if when[other] > 0:
                    early = early if is_on_play else min(early, when[other])
                    late = max(late, when[other])
                elif not (is_on_play or when[other]) and firsts[other] >= 0:
                    queue[count], when[other], count = other, -1, count + 1
        last_turning = max(last_turning, early * has_tool)
        if early + 1 < late:
            detours[early + 1], detours[late] = detours[early + 1] + 1, detours[late] - 1
    for move in range(1, len(detours)):
        detours[move] += detours[move - 1]
    for cell in range(cells):
        planes[cell, seen.CUT] = PLANE_ON * (when[cell] > 0 and not detours[when[cell]])
        planes[cell, seen.PAST_TOOLS] = PLANE_ON * (when[cell] > last_turning)
