"""Lets a guide choose among the designer's edits, and shows it the level as the solver saw it.

`grids` is the current level and a candidate, in the form that a guide takes.
"""

import math

import numpy as np

import pcgrl.problems.guiding.inputs as seen
import pcgrl.problems.puzzlescript.layout as at
from pcgrl.core.arrays import PLANE_ON, Bytes, Cells
from pcgrl.kernels.references import called_kernel
from pcgrl.problems.guiding.choosing import note_level, note_try, offer, pick, wanted
from pcgrl.problems.guiding.guide import GOOD, KEPT, WORSE, Guide
from pcgrl.problems.puzzlescript.candidates import draw_candidate, is_harmless
from pcgrl.problems.puzzlescript.matching import lowest_bit
from pcgrl.problems.puzzlescript.plan import BEGUN, Plan, neighbour
from pcgrl.problems.puzzlescript.trials import Solver, cell_of, is_player_plane, play
from pcgrl.problems.puzzlescript.turns import copy_words, play_moves

WORK_OF_A_STATE = 5  # of the explorer, which is a guide's unit
_WORK_PER_DRAW = 250
_COST_OF_A_NEED, _MOST_GAIN = 20.0, 1.5
_LEAST_GOAL, _USUAL_STATES = 8.0, 1000


@called_kernel
def choose(plan: Plan, solver: Solver, guide: Guide, grids: Bytes) -> bool:
    """Makes the trial the edit that the guide likes best, and returns whether there was one."""
    grid, count = plan.trial.grid, wanted(guide, grids[0])
    for _ in range(4 * count):
        plan.work += _WORK_PER_DRAW
        if draw_candidate(plan, solver, grid):
            _show(plan, grid, grids[1])
            offer(guide.head, guide.pool, guide.marks, guide.habits, grids[0], grids[1])
            count -= 1
        if not count:
            break
    while pick(guide.pool, guide.marks, grids[1]):
        for cell in range(plan.cells):
            grid[cell] = grids[1, cell // plan.width, cell % plan.width]
        if not is_harmless(plan, solver, grid):
            return True
    return False


@called_kernel
def review(plan: Plan, solver: Solver, guide: Guide, grids: Bytes, is_done: bool) -> None:
    """Tells the guide what came of the edit that it chose, and shows it any new current level."""
    cost = plan.current.cost + plan.current.idle_count
    gain = min(_MOST_GAIN, (plan.seen_cost - cost) / _COST_OF_A_NEED)
    if plan.edit_work:
        outcome = GOOD if is_done else KEPT if plan.news else WORSE
        work = plan.edit_work // WORK_OF_A_STATE
        note_try(guide.trace, guide.marks, grids[0], grids[1], outcome, gain, work)
    if plan.news and not is_done:
        _show(plan, plan.current.grid, grids[0])
        _draw_planes(plan, guide.planes)
        _draw_play(plan, solver, guide.planes)
        _describe(plan, solver, guide)
        note_level(guide, gain, plan.news == BEGUN)
    plan.seen_cost, plan.edit_work, plan.news = cost, 0, 0


@called_kernel
def _show(plan: Plan, grid: Cells, into: Bytes) -> None:
    for y in range(plan.height):
        for x in range(plan.width):
            into[y, x] = grid[y * plan.width + x]


@called_kernel
def _draw_planes(plan: Plan, planes: Bytes) -> None:
    """A cell is reached if it changes, has traffic where pieces move, and has worth unless idle."""
    level, goal = plan.current, max(_LEAST_GOAL, plan.shortest)
    for cell in range(plan.cells):
        for plane in range(seen.PLANES):
            planes[cell, plane] = 0
        planes[cell, seen.LOCKED] = 0 if plan.free[cell] else PLANE_ON
        planes[cell, seen.REACHED] = PLANE_ON * level.reached[cell]
        planes[cell, seen.DISTANCE] = seen.as_byte(plan.depth[cell] / goal)
        planes[cell, seen.STATES] = seen.as_byte(math.sqrt(math.sqrt(plan.visits[cell])) / 3)
        planes[cell, seen.TRAFFIC] = seen.as_byte(math.sqrt(plan.stirs[cell] / max(1, plan.found)))
        planes[cell, seen.WORTH] = 0 if level.idle[cell] else PLANE_ON * level.is_won
        planes[cell, seen.ROUTE] = PLANE_ON * level.route[cell]
        planes[cell, seen.SHORTCUT] = PLANE_ON * level.easy_way[cell] * level.has_shortcut


@called_kernel
def _draw_play(plan: Plan, solver: Solver, planes: Bytes) -> None:
    """Replays the easiest win, for when each cell last changes. It is cut where pieces move."""
    level, board, before = plan.current, solver.board, solver.spare[1]
    code, count = solver.codes[level.table], level.move_count
    play(plan, solver, level.grid, level.table, level.moves[:1])
    for move in range(1, count + 1):
        copy_words(board, 0, before, 0, code[at.OBJECT_WORDS])
        play_moves(code, board, solver.notes, level.moves[move : move + 1])
        nearness = seen.as_byte(1.5 - (count - move + 1) / max(_LEAST_GOAL, plan.shortest))
        for word in range(code[at.OBJECT_WORDS]):
            bits = board[word] ^ before[word]
            while bits:
                cell = cell_of(plan, word % code[at.WORDS] * 64 + lowest_bit(bits))
                bits &= bits - np.uint64(1)
                planes[cell, seen.TO_END], planes[cell, seen.END] = (
                    nearness,
                    PLANE_ON * (move == count),
                )
                if not is_player_plane(code, word // code[at.WORDS]):
                    planes[cell, seen.CUT] = PLANE_ON


@called_kernel
def _describe(plan: Plan, solver: Solver, guide: Guide) -> None:
    """Fills in the numbers, and the traits that depend on the levels so far."""
    level, traits, numbers = plan.current, guide.traits, guide.numbers
    for cell in range(plan.cells):
        is_near = False
        for way in range(4):
            is_near |= plan.visits[neighbour(plan, cell, way)] > 0
        plan.approaches[level.grid[cell]] += is_near
        plan.entries[level.grid[cell]] += is_near and plan.visits[cell] > 0
    needs = (len(solver.codes) - 1) / 2
    is_met = level.is_won > 0 and not level.has_shortcut
    for tile in range(len(traits)):
        traits[tile, seen.IS_ENTERED] = seen.as_byte(
            (plan.entries[tile] + 0.5) / (plan.approaches[tile] + 1)
        )
        traits[tile, seen.OF_MET] = guide.ties[0, tile] * is_met
        traits[tile, seen.OF_UNMET] = guide.ties[0, tile] * (not is_met)
    goal = max(_LEAST_GOAL, plan.shortest)
    numbers[seen.TOO_SHORT] = math.sqrt(max(0.0, plan.shortest - level.length) / goal)
    numbers[seen.TOO_LONG] = min(1.0, math.sqrt(max(0.0, level.length - plan.longest) / goal))
    numbers[seen.LENGTH], numbers[seen.AREA] = math.log(goal / 32), math.log(plan.cells / 300) / 2
    numbers[seen.MET], numbers[seen.UNMET] = needs * is_met, needs * (not is_met)
    numbers[seen.CROWDING] = math.log((plan.found + 50) / _USUAL_STATES) / 2
    numbers[seen.OVERFLOWS], numbers[seen.HAS_WIN] = plan.found >= plan.states, level.is_won
    numbers[seen.STOPS_LEFT] = min(plan.unmet, 4) / 2
