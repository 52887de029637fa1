"""Scores a level from its explorations, and finds the cells that edits should be aimed at.

Each reached cell is scored as if the exit were there, so one exploration tries them all.
"""

import math

from pcgrl.core.arrays import Bytes, Cells
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.kernels.streams import below
from pcgrl.problems.design import chain as c
from pcgrl.problems.design.chain import BEST, EXIT, KIND, LANDMARK, Chain, Plan
from pcgrl.problems.design.looks import has_ground
from pcgrl.problems.solving.explorer import EXPANDED, IS_FULL, STATES, WIN, Space
from pcgrl.problems.solving.graph import CELL, DEPTH, PARENT, STOPS, WON, fewest_marked
from pcgrl.problems.solving.graph import KIND as STATE_KIND

_MOVE = 0.057  # what a move too few or too many costs, where a mechanic that is needed pays 1
_LONG_DETOUR, _MANY_CELLS = 20, 8
_SIGN = 0.2  # for each of two signs that a mechanic matters at all. Without them it is 4x as slow.
_OVERFLOW = 0.3
_ELSEWHERE = 0.1  # the weight of the best cell, where the exit cannot be moved there
_STOP, _NO_WIN, _NOWHERE = 2.0, 1.0, -1e9


@lean_kernel
def may_float(chain: Chain) -> bool:
    """Returns whether the exit may be put on the best cell. In some games that wins nothing."""
    is_sure = chain.marks[c.WRONG_EXITS] < c.MOST_WRONG_EXITS
    return bool(chain.marks[EXIT] >= 0 and is_sure and chain.marks[c.PHASE] == c.SEEKING)


@lean_kernel
def is_unprovable(plan: Plan, chain: Chain) -> bool:
    """Returns whether the trial has too many states for a need or a use to be shown in it."""
    return bool(chain.marks[c.IS_FULL] and len(plan.tables) > 1)


@kernel
def score_with(plan: Plan, chain: Chain, space: Space, table: int) -> float:
    """Takes in the exploration by one table, and returns the most that the trial can now score."""
    if table == 0:
        _score_lengths(plan, chain, space)
    elif table <= len(plan.uses):
        _score_uses(plan, chain, space, table)
    else:
        _score_need(chain, space, table)
    chain.marks[c.WORK] += space.tally[STATES]
    worth, win = chain.worth, len(chain.worth) - 1
    is_too_large = is_unprovable(plan, chain)
    for cell in range(win + 1 if is_too_large else 0):
        chain.lacks[cell] = 1
    if chain.marks[c.PHASE] != c.SEEKING:
        return _NOWHERE if chain.lacks[win] else 0.0
    best, top = win, _NOWHERE
    for cell in range(win):
        if worth[cell] > top:
            best, top = cell, worth[cell]
    if may_float(chain):
        best, top = (best, top) if top > worth[win] else (win, worth[win])
    elif worth[win] > _NOWHERE / 2:
        best, top = win, (1 - _ELSEWHERE) * worth[win] + _ELSEWHERE * top
    else:
        top = _ELSEWHERE * top - _NO_WIN
    chain.marks[BEST], left = best, len(plan.tables) - 1 - table
    if is_too_large or not left:
        chain.scores[c.TRIAL_SCORE] += top - _NO_WIN * is_too_large
        return float(chain.scores[c.TRIAL_SCORE])
    return float(chain.scores[c.TRIAL_SCORE] + top + left * (1 + 2 * _SIGN))


@lean_kernel
def _note_firsts(firsts: Cells, space: Space, stops: int) -> None:
    """Notes the first state on each cell, among those with so many `stops` behind them."""
    for cell in range(len(firsts)):
        firsts[cell] = -1
    for state in range(space.tally[STATES] - 1, -1, -1):
        if not stops or (state < space.tally[EXPANDED] and space.states[state, STOPS] >= stops):
            firsts[space.states[state, CELL]] = state
    firsts[-1] = space.tally[WIN]


@kernel
def _score_lengths(plan: Plan, chain: Chain, space: Space) -> None:
    settings, tiles, marks, grid = plan.settings, plan.tiles, chain.marks, chain.trial
    firsts, width, win = chain.firsts[0], grid.shape[1], grid.size
    marks[c.STOPS] = marks[c.NEEDS_THAT_MATTER] = 0
    for state in range(space.tally[EXPANDED] if settings[c.ERRANDS] else 0):
        marks[c.STOPS] = min(max(marks[c.STOPS], space.states[state, STOPS]), settings[c.ERRANDS])
    _note_firsts(firsts, space, marks[c.STOPS])
    if marks[EXIT] < 0 <= firsts[win] and marks[c.WRONG_EXITS] == 0:
        y, x = divmod(space.states[firsts[win], CELL], width)
        is_start = y * width + x == space.states[0, CELL]
        if tiles[grid[y, x], c.MOST] == 1 and not (is_start or plan.locks[y * width + x]):
            marks[EXIT] = grid[y, x]
    stands, met = tiles[marks[EXIT], c.STANDS] if marks[EXIT] >= 0 else settings[c.SIDE_VIEW], 0
    for cell in range(win + 1):
        is_open = firsts[cell] >= 0
        if is_open and cell < win:
            y, x = divmod(cell, width)
            met += tiles[grid[y, x], KIND] == LANDMARK
            is_open = grid[y, x] == settings[c.FLOOR] and not plan.locks[cell]
            is_open = is_open and (not stands or has_ground(plan, grid, x, y))
        chain.worth[cell], chain.lacks[cell] = _NOWHERE, 1
        if is_open:
            moves = space.states[firsts[cell], DEPTH]
            miss = max(0, settings[c.SHORTEST] - moves, moves - settings[c.LONGEST])
            chain.worth[cell] = _MOVE * (settings[c.SHORTEST] - miss)
            chain.lacks[cell] = miss > 0 or marks[c.STOPS] < settings[c.ERRANDS]
    size = math.log2(max(1, space.tally[STATES] / settings[c.FREE_STATES]))
    marks[c.OVERFLOWS] += space.tally[IS_FULL]
    # With no win in sight, it is a gain to get to more of the things that may bring one.
    guide = 0.0 if may_float(chain) else _ELSEWHERE * met * (firsts[win] < 0) / 2
    cost = plan.mix.twice_the_states * size + _OVERFLOW * space.tally[IS_FULL]
    chain.scores[c.TRIAL_SCORE] = min(guide, _NO_WIN / 2) + _STOP * marks[c.STOPS] - cost
    marks[c.ALL_STATES], marks[c.IS_FULL] = space.tally[STATES], space.tally[IS_FULL]


@kernel
def _score_uses(plan: Plan, chain: Chain, space: Space, table: int) -> None:
    least, most = plan.uses[table - 1, 0], plan.uses[table - 1, 1]
    count, fewest, top = space.tally[STATES], chain.firsts[table], 0
    by_state = fewest_marked(space.states, space.edges, space.changed, count)
    for cell in range(len(fewest)):
        fewest[cell] = count
    for state in range(count):
        cell, top = space.states[state, CELL], max(top, by_state[state])
        fewest[cell] = min(fewest[cell], by_state[state])
        if state < space.tally[EXPANDED] and space.states[state, STATE_KIND] == WON:
            fewest[-1] = min(fewest[-1], by_state[state])
    for cell in range(len(fewest)):
        miss = max(0, least - fewest[cell], fewest[cell] - most)
        chain.worth[cell] += 1 - miss / max(1, min(least, 4))
        chain.lacks[cell] += miss > 0
    chain.marks[c.NEEDS_THAT_MATTER] |= (top > 0) << table
    chain.scores[c.TRIAL_SCORE] += 2 * _SIGN * min(1, top / max(1, least))


@kernel
def _score_need(chain: Chain, space: Space, table: int) -> None:
    usual, firsts, only_with = chain.firsts[0], chain.firsts[table], 0
    _note_firsts(firsts, space, chain.marks[c.STOPS])
    is_known = not space.tally[IS_FULL]
    for cell in range(len(firsts)):
        if usual[cell] < 0:
            continue
        if firsts[cell] >= 0:
            extra = space.states[firsts[cell], DEPTH] - chain.states[0, usual[cell], DEPTH]
            chain.worth[cell] += 0.5 * min(1, max(0, extra) / _LONG_DETOUR)
        else:
            chain.worth[cell] += is_known
            only_with += is_known
        chain.lacks[cell] += firsts[cell] >= 0 or not is_known
    differs = space.tally[STATES] != chain.marks[c.ALL_STATES]
    chain.marks[c.NEEDS_THAT_MATTER] |= differs << table
    chain.scores[c.TRIAL_SCORE] += _SIGN * (differs + min(1, only_with / _MANY_CELLS))


@kernel
def good_exit(chain: Chain) -> int:
    """Returns a random one of the cells at which the exit would meet the goal, or -1."""
    found, count = -1, 0
    for cell in range(len(chain.lacks) - 1):
        if not chain.lacks[cell]:
            count += 1
            found = found if below(chain.streams, 0, count) else cell
    return found


@kernel
def take_aim(plan: Plan, chain: Chain) -> None:
    """Lists the cells that matter in the trial, which has just been scored."""
    aims, grid, reached = chain.aims, chain.trial, chain.firsts[0]
    (height, width), end = grid.shape, chain.marks[BEST]
    for aim in range(c.FAULTS):
        aims[aim, 0] = 0
    for y in range(height):
        for x in range(width):
            cell = y * width + x
            if reached[cell] >= 0:
                _add(aims[c.REACHED], cell)
                if grid[y, x] == plan.settings[c.FLOOR] and _is_doorway(plan, grid, x, y):
                    _add(aims[c.DOORWAYS], cell)
            elif grid[y, x] == plan.settings[c.WALL] and not plan.locks[cell]:
                beside = max(reached[cell - (x > 0)], reached[cell + (x < width - 1)])
                above, under = cell - width * (y > 0), cell + width * (y < height - 1)
                if max(beside, reached[above], reached[under]) >= 0:
                    _add(aims[c.FRONTIER], cell)
    for table in range(len(plan.tables)):
        is_way = table == 0 or (table > len(plan.uses) and not is_unprovable(plan, chain))
        state = chain.firsts[table, end] if is_way else -1
        while state >= 0:
            _add(aims[c.SHORTCUT if table else c.ROUTE], chain.states[table, state, CELL])
            state = chain.states[table, state, PARENT]


@lean_kernel
def _is_doorway(plan: Plan, grid: Bytes, x: int, y: int) -> bool:
    (height, width), wall = grid.shape, plan.settings[c.WALL]
    left, right = x == 0 or grid[y, x - 1] == wall, x + 1 == width or grid[y, x + 1] == wall
    above, under = y == 0 or grid[y - 1, x] == wall, y + 1 == height or grid[y + 1, x] == wall
    return bool(left == right and above == under and left != above)


@lean_kernel
def _add(cells: Cells, cell: int) -> None:
    if cells[0] + 1 < len(cells):
        cells[0] += 1
        cells[cells[0]] = cell
