"""The designer's loop: draw a room, propose an edit, search, score, keep or undo, and clear."""

import math

from pcgrl.core.arrays import Bytes
from pcgrl.kernels.references import called_kernel
from pcgrl.problems.guiding.guide import CALLS, SOLVER_WORK, Guide
from pcgrl.problems.puzzlescript.candidates import draw_candidate, is_harmless, take_aim
from pcgrl.problems.puzzlescript.clearing import (
    NOT_CLEARING,
    begin_clearing,
    next_clearing,
    settle_clearing,
)
from pcgrl.problems.puzzlescript.guided import WORK_OF_A_STATE, choose, review
from pcgrl.problems.puzzlescript.layout import IS_PAUSED
from pcgrl.problems.puzzlescript.plan import (
    BEGUN,
    EDITED,
    NONE,
    Plan,
    Trial,
    chance,
    copy_grid,
    copy_trial,
    count_set,
    one_below,
)
from pcgrl.problems.puzzlescript.rooms import draw_room
from pcgrl.problems.puzzlescript.trials import (
    LEAST_STATES,
    MOST_STATES,
    WORK_PER_TRY,
    Solver,
    count_misses,
    measure,
    states_for,
)

# The phases. The start is tried, or else a room is drawn, and that is edited. If the best edit has
# too many idle pieces, one of the game's own levels is chosen, measured as a variant, and edited.
OPENING, _DRAWING, EDITING, _DOUBTING, _CHOOSING, _VARYING, DONE = range(7)

_PATIENCE = 30_000_000  # work without a gain, beside as much as the gains so far took
_WITH_A_GUIDE = 0.4  # a share of that, since it finds a gain sooner or not at all
_QUICK_STATE = 400  # work for a position. A large level of a slower game needs more patience.
_TEMPERATURE = 0.3  # in moves of the solution
_CLEARING_MAY_SAVE = 1.0
_FEW_IDLE = 3  # edits can give so many idle pieces a part, but seldom more
_OWN_LEVELS_TO_TRY, _STATES_OF_OWN_LEVEL = 3, 10_000
_NEW_SHARE = 0.2  # of the open cells of an own level, in which a level made from it must differ
_ANY_NUMBER = 2**40


@called_kernel
def advance(plan: Plan, solver: Solver, guide: Guide, grids: Bytes, work: int) -> None:
    """Does about so much more work, or goes on until the phase is DONE, with `plan.best`.

    If it stops with `plan.is_asking` set, add any shortfall to the trial before the next call.
    """
    last = plan.work + work
    while plan.work < last and plan.phase != DONE:
        is_tried, plan.is_asking = plan.is_asking > 0, 0
        is_editing = plan.phase == EDITING and plan.stage == NOT_CLEARING
        if solver.notes[IS_PAUSED] or (
            not is_tried and (_edit(plan, solver, guide, grids) if is_editing else _propose(plan))
        ):
            is_tried = measure(plan, solver)
            if not is_tried:
                return
            guide.trace.counts[CALLS] += 1
            guide.trace.counts[SOLVER_WORK] += (plan.work - plan.work_before) // WORK_OF_A_STATE
            plan.edit_work += (plan.work - plan.work_before) * is_editing
            if plan.asks and plan.trial.is_won:
                plan.is_asking = 1
                return
        if is_tried:
            _settle(plan)
        if plan.is_guided and plan.stage == NOT_CLEARING:
            review(plan, solver, guide, grids, plan.phase == DONE)


@called_kernel
def _edit(plan: Plan, solver: Solver, guide: Guide, grids: Bytes) -> bool:
    """Makes the trial an edit of the current level, and returns whether it is to be searched."""
    share = _WITH_A_GUIDE if plan.is_guided else 1.0
    patience = share * plan.patience + 2 * (plan.gained_at - plan.began)
    if plan.work - plan.began > patience or not count_set(plan, plan.area):
        _conclude(plan)
        return False
    plan.work += WORK_PER_TRY
    plan.states, plan.most_moves, grid = states_for(plan, plan.current), 0, plan.trial.grid
    if plan.is_guided:
        return choose(plan, solver, guide, grids)
    return draw_candidate(plan, solver, grid) and not is_harmless(plan, solver, grid)


@called_kernel
def _propose(plan: Plan) -> bool:
    """Makes any other trial and sets its caps, or returns False to be called again."""
    grid = plan.trial.grid
    if plan.stage != NOT_CLEARING:
        if next_clearing(plan):
            return True
        _after_clearing(plan)
        return False
    plan.states, plan.most_moves = _STATES_OF_OWN_LEVEL, 0
    if plan.phase == OPENING:
        copy_grid(plan, plan.start, grid)
        may_be_good = plan.asks or plan.only_clears or (plan.parts and not count_misses(plan, grid))
        plan.states = MOST_STATES if may_be_good else LEAST_STATES
    elif plan.phase == _DRAWING:
        draw_room(plan, grid)
        plan.states = LEAST_STATES
    elif plan.phase == _CHOOSING:
        if not (plan.levels_tried < _OWN_LEVELS_TO_TRY and _lay_own_level(plan)):
            plan.phase = _VARYING if plan.levels_tried else DONE
            return False
    else:
        _vary(plan)
    return True


@called_kernel
def _settle(plan: Plan) -> None:
    """Acts on a trial that has been measured."""
    trial = plan.trial
    if plan.stage != NOT_CLEARING:
        settle_clearing(plan)
        return
    if plan.phase == _CHOOSING:
        plan.phase = _VARYING if trial.length else _CHOOSING
        return
    is_hopeless = not trial.length or count_misses(plan, trial.grid) > 0
    if plan.phase == OPENING and is_hopeless and not plan.only_clears:
        plan.phase = _DRAWING
        return
    if plan.phase != EDITING:
        slowness = plan.state_work / _QUICK_STATE if plan.is_varying else 1.0
        plan.phase, plan.patience = EDITING, _PATIENCE * plan.wait * max(1.0, slowness)
        plan.began = plan.gained_at = plan.work
        copy_trial(plan, trial, plan.best)
        copy_trial(plan, trial, plan.current)
        take_aim(plan)
        plan.news = BEGUN
    if not trial.misses and _may_have_fewer_idle(plan):
        copy_trial(plan, trial, plan.cleared)
        begin_clearing(plan, _ANY_NUMBER if plan.only_clears else 0)
    elif plan.only_clears:
        plan.phase = DONE
    else:  # only a good level is searched for idle pieces, but a miss must not hide them
        trial.idle_count = plan.current.idle_count
        for cell in range(plan.cells):
            trial.idle[cell] = plan.current.idle[cell]
        _keep_or_undo(plan, trial)


@called_kernel
def _may_have_fewer_idle(plan: Plan) -> bool:
    """Returns whether a good trial is worth clearing, which takes a search for each piece."""
    trial, current, freed = plan.trial, plan.current, 0
    if current.misses or not current.idle_count:
        return True
    for cell in range(plan.cells):
        if current.idle[cell] and (trial.route[cell] or trial.grid[cell] != current.grid[cell]):
            freed += 1
    hope = current.idle_count * max(1, freed) / count_set(plan, current.idle) + _CLEARING_MAY_SAVE
    return bool((freed > 0 or trial.length != current.length) and trial.cost < current.cost + hope)


@called_kernel
def _keep_or_undo(plan: Plan, trial: Trial) -> None:
    """An idle piece costs as much as one move too few."""
    current, best = plan.current, plan.best
    most = current.cost + current.idle_count - _TEMPERATURE * math.log(1 - chance(plan))
    if trial.cost + trial.idle_count > most and (current.idle_count or not trial.idle_count):
        return
    copy_trial(plan, trial, current)
    take_aim(plan)
    plan.news = max(plan.news, EDITED)
    # A level that is not finished has idle pieces, or has not been searched for them.
    is_neater = trial.idle_count > 0 and not 0 < best.idle_count <= trial.idle_count
    is_neater = is_neater and (trial.idle_count <= _FEW_IDLE or not best.idle_count)
    if trial.misses < best.misses or (trial.misses == best.misses and is_neater):
        copy_trial(plan, trial, best)
        plan.gained_at = plan.work


@called_kernel
def _after_clearing(plan: Plan) -> None:
    if plan.phase == _DOUBTING:
        plan.phase = _CHOOSING if plan.cleared.idle_count > _FEW_IDLE else DONE
    elif plan.cleared.idle_count and not plan.only_clears:
        _keep_or_undo(plan, plan.cleared)
    else:
        copy_trial(plan, plan.cleared, plan.best)
        plan.phase = DONE


@called_kernel
def _conclude(plan: Plan) -> None:
    """Ends editing that has found no good level."""
    best = plan.best
    if plan.is_varying:
        plan.phase = DONE
    elif best.idle_count or best.length <= 1:
        plan.phase = _CHOOSING
    else:  # even a longer win would fail if many pieces stay idle
        plan.phase = _DOUBTING
        copy_trial(plan, best, plan.cleared)
        begin_clearing(plan, NONE)


@called_kernel
def _lay_own_level(plan: Plan) -> bool:
    """Makes a trial of one of the game's own levels that fits, and returns whether one was left.

    Some games need arrangements that random rooms never have.
    """
    style, level, choices = plan.style, NONE, 0
    for each in range(0 if plan.parts else style.levels):
        choices += plan.may_vary[each]
        level = each if plan.may_vary[each] and not one_below(plan, choices) else level
    if level == NONE:
        return False
    plan.may_vary[level], plan.levels_tried = False, plan.levels_tried + 1
    height, width = style.picture[level, 1], style.picture[level, 2]
    for cell in range(plan.cells):
        y = cell // plan.width - (plan.height - height) // 2
        x = cell % plan.width - (plan.width - width) // 2
        plan.trial.grid[cell] = style.padding if plan.free[cell] else plan.start[cell]
        if plan.free[cell] and 0 <= y < height and 0 <= x < width:
            plan.trial.grid[cell] = style.pictured[style.picture[level, 0] + y * width + x]
    return True


@called_kernel
def _vary(plan: Plan) -> None:
    """From now on, a good level keeps the trial's fittings, and differs from it and its win."""
    open_cells = 0
    for cell in range(plan.cells):
        tile = plan.original[cell] = plan.trial.grid[cell]
        plan.free[cell] &= not plan.style.is_fitting[tile]
        open_cells += plan.free[cell] and not plan.style.is_wall[tile]
    plan.is_varying, plan.original_signature = 1, plan.trial.signature
    plan.least_changes = max(4, math.ceil(_NEW_SHARE * open_cells))
