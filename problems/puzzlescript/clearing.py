"""Clears away the pieces and the cells that play no part in a good level, `plan.cleared`.

`next_clearing` makes one trial at a time, and `settle_clearing` keeps it if the level is still won
in as many moves by the same rules.
"""

from pcgrl.kernels.references import called_kernel
from pcgrl.problems.puzzlescript.plan import (
    MOST_OBJECTS,
    NONE,
    Plan,
    copy_grid,
    copy_trial,
    count_beside,
    count_set,
    lacking_partners,
    spread,
    without,
)
from pcgrl.problems.puzzlescript.trials import (
    MOST_STATES,
    count_misses,
    lacking_changes,
    states_for,
)

# The stages take out pieces and then lone terrain; wall up the floor that is of no use, at once or
# else cell by cell; and take out the pieces that this has left with nothing to do.
NOT_CLEARING, _PIECES, _LONE_TERRAIN, _ALL_UNUSED, _EACH_UNUSED, _LAST_PIECES = range(6)
_FREEDOM = 5  # times the positions that an edit gets, since a piece less makes room for more
_WAYS = 1 + MOST_OBJECTS  # to take from a piece: all of it, or one object


@called_kernel
def begin_clearing(plan: Plan, most_idle: int) -> None:
    """Cells are cleared only if no more than `most_idle` pieces stay idle."""
    plan.most_idle = most_idle
    for cell in range(plan.cells):
        plan.walled[cell] = False
    _begin(plan, _PIECES)


@called_kernel
def next_clearing(plan: Plan) -> bool:
    """Makes the next trial, and returns whether there is one."""
    level, grid = plan.cleared, plan.trial.grid
    plan.states = min(2 * MOST_STATES, _FREEDOM * states_for(plan, level))
    plan.most_moves = level.length
    while plan.stage != NOT_CLEARING:
        copy_grid(plan, level.grid, grid)
        stage = plan.stage
        if stage in (_PIECES, _LAST_PIECES):
            if _remove_piece(plan):
                return True
            if not plan.has_changed:
                goes_on = stage == _PIECES and level.idle_count <= plan.most_idle and not plan.parts
                stage = _LONE_TERRAIN if goes_on else NOT_CLEARING
        elif _fill_cells(plan):
            return True
        elif stage != _ALL_UNUSED and plan.style.wall != NONE:
            stage = _ALL_UNUSED
        else:
            stage = _LAST_PIECES if plan.has_changed else NOT_CLEARING
        _begin(plan, stage)
    return False


@called_kernel
def settle_clearing(plan: Plan) -> None:
    """Keeps the trial if it is as good. A piece that the goal demands stays, and may be idle."""
    level, trial = plan.cleared, plan.trial
    is_same = trial.is_won > 0 and trial.length == level.length and not trial.has_shortcut
    if plan.stage not in (_PIECES, _LAST_PIECES):
        is_same = is_same and not trial.misses
    elif is_same and (trial.shortfall or count_misses(plan, trial.grid)):
        is_same = False
        for cell in range(0 if _may_stay(plan) else plan.cells):
            if trial.grid[cell] != level.grid[cell]:
                level.idle[cell], level.idle_count = True, level.idle_count + 1
    if is_same:
        copy_trial(plan, trial, level)
        plan.has_changed = 1
    if plan.stage == _ALL_UNUSED:
        _begin(plan, _ALL_UNUSED if is_same else _EACH_UNUSED)


@called_kernel
def _begin(plan: Plan, stage: int) -> None:
    """Begins a stage, and marks the cells that it tries to fill."""
    style, level, is_open = plan.style, plan.cleared, plan.room
    plan.stage, plan.cursor, plan.other_cursor = stage, 0, 0
    for cell in range(plan.cells):
        tile = level.grid[cell]
        if stage in (_PIECES, _LAST_PIECES):
            level.idle[cell], level.idle_count, plan.has_changed = False, 0, 0
        elif stage == _LONE_TERRAIN:
            y, x = cell // plan.width, cell % plan.width
            is_open[cell] = tile != style.floor and not style.is_piece[tile]
            is_inner = 0 < y < plan.height - 1 and 0 < x < plan.width - 1
            plan.spare[cell] = style.wall != NONE and not is_inner
        elif stage == _ALL_UNUSED:
            is_open[cell], plan.spare[cell] = not style.is_wall[tile], style.is_piece[tile]
        elif stage == _EACH_UNUSED:
            plan.walled[cell] |= plan.marked[cell]
    if stage not in (_LONE_TERRAIN, _ALL_UNUSED):
        return
    spread(plan, plan.spare, is_open)
    for cell in range(plan.cells):
        tile = level.grid[cell]
        if stage == _LONE_TERRAIN:
            is_idle = not plan.spare[cell] and tile != plan.original[cell]
        else:
            is_dead_end = count_beside(plan, is_open, cell) <= 1 and not level.route[cell]
            is_idle = is_dead_end or not (plan.spare[cell] and level.reached[cell])
            is_idle = is_idle and not (style.is_piece[tile] or plan.walled[cell])
        plan.marked[cell] = is_idle and is_open[cell] and plan.free[cell]


@called_kernel
def _fill_cells(plan: Plan) -> bool:
    """Fills the next marked cell, or all of them. Returns whether there was any."""
    tile = plan.style.floor if plan.stage == _LONE_TERRAIN else plan.style.wall
    for cell in range(plan.cursor, plan.cells):
        if plan.marked[cell]:
            plan.trial.grid[cell], plan.cursor = tile, cell + 1
            if plan.stage != _ALL_UNUSED:
                return True
    return bool(plan.stage == _ALL_UNUSED) and count_set(plan, plan.marked) > 0


@called_kernel
def _remove_piece(plan: Plan) -> bool:
    """Takes out the next piece, part of one, or pair that go together. Returns whether it could."""
    style, level, grid = plan.style, plan.cleared.grid, plan.trial.grid
    while plan.cursor < plan.cells * _WAYS:
        cell, number = plan.cursor // _WAYS, plan.cursor % _WAYS - 1
        held = style.contents[level[cell]] & ~style.players
        if not (plan.free[cell] and style.is_piece[level[cell]] and held):
            plan.cursor = (cell + 1) * _WAYS
            continue
        taken = held if number < 0 else held & 1 << number
        rest = without(plan, level[cell], taken) if taken else NONE
        other = NONE
        if rest != NONE and number >= 0 and style.leads[number]:
            other = _next_partner(plan, cell, 1 << style.partner[number])
        if other == NONE:
            plan.cursor, plan.other_cursor = plan.cursor + 1, 0
            if rest == NONE or lacking_partners(plan, taken) or (number >= 0 and taken == held):
                continue
        grid[cell] = rest
        if not (_may_stay(plan) and (count_misses(plan, grid) or lacking_changes(plan, grid))):
            return True
        copy_grid(plan, level, grid)
    return False


@called_kernel
def _next_partner(plan: Plan, cell: int, objects: int) -> int:
    """Takes `objects` from the next other piece that has them. Returns its cell, or NONE."""
    for other in range(plan.other_cursor, plan.cells):
        tile = plan.cleared.grid[other]
        if plan.style.contents[tile] & objects and plan.style.is_piece[tile] and other != cell:
            rest = without(plan, tile, objects)
            if rest != NONE and plan.free[other]:
                plan.trial.grid[other], plan.other_cursor = rest, other + 1
                return other
    return NONE


@called_kernel
def _may_stay(plan: Plan) -> bool:
    """Returns whether the win touches what the trial takes out, or the author put it there."""
    level = plan.cleared
    for cell in range(plan.cells):
        is_taken = plan.trial.grid[cell] != level.grid[cell]
        if is_taken and (level.route[cell] or level.grid[cell] == plan.original[cell]):
            return True
    return False
