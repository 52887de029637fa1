"""Draws the edited levels that annealing may give to the solver."""

import pcgrl.problems.puzzlescript.layout as at
from pcgrl.core.arrays import Cells
from pcgrl.kernels.references import called_kernel
from pcgrl.problems.puzzlescript.edits import edit, put_back, relocate
from pcgrl.problems.puzzlescript.plan import (
    Plan,
    any_cell,
    chance,
    copy_grid,
    count_beside,
    count_changes,
    count_parts,
    count_set,
    one_below,
)
from pcgrl.problems.puzzlescript.trials import Solver, count_misses, play, read_plane
from pcgrl.problems.puzzlescript.turns import START

_AIMED_SHARE = 0.2  # of the edits, in a game whose pieces must be brought to targets
_HARMLESS_SHARE = 0.15  # of the edits that the old solution survives, so many are still searched
_EDITS_AT_ONCE = (1, 1, 1, 2, 2, 3)


@called_kernel
def take_aim(plan: Plan) -> None:
    """Marks the cells of the current level that matter most, and those that could matter."""
    current = plan.current
    for cell in range(plan.cells):
        plan.spare[cell] = current.reached[cell] or plan.style.is_piece[current.grid[cell]]
        is_focus = current.idle[cell] if current.idle_count else current.easy_way[cell]
        plan.focus[cell] = is_focus and plan.free[cell]
    for cell in range(plan.cells):
        is_near = plan.spare[cell] or count_beside(plan, plan.spare, cell) > 0
        plan.area[cell] = is_near and plan.free[cell]
    for cell in range(0 if count_set(plan, plan.area) else plan.cells):
        plan.area[cell] = plan.free[cell]


@called_kernel
def draw_candidate(plan: Plan, solver: Solver, grid: Cells) -> bool:
    """Sets `grid` to the current level with a few edits. Returns whether it is worth a search."""
    current = plan.current
    copy_grid(plan, current.grid, grid)
    if current.idle_count and plan.is_varying and chance(plan) < _AIMED_SHARE:
        put_back(plan, grid, any_cell(plan, current.idle))
    elif plan.style.aims and chance(plan) < _AIMED_SHARE:
        _aim_at_random_play(plan, solver, grid)
    else:
        for _ in range(_EDITS_AT_ONCE[one_below(plan, len(_EDITS_AT_ONCE))]):
            edit(plan, grid)
    for cell in range(plan.cells if plan.is_varying else 0):
        if grid[cell] != current.grid[cell] and plan.style.has_fitting[grid[cell]]:
            return False
    if (plan.parts and not _keeps_to_rooms(plan, grid)) or not count_changes(
        plan, grid, current.grid
    ):
        return False
    return count_misses(plan, grid) <= count_misses(plan, current.grid)


@called_kernel
def _keeps_to_rooms(plan: Plan, grid: Cells) -> bool:
    """Sweeps all but counted tiles off the fixed floor. Returns whether that is still joined."""
    for cell in range(plan.cells):
        if plan.fixed[cell] and not plan.style.contents[grid[cell]] & plan.style.counted:
            grid[cell] = plan.style.floor
    return bool(count_parts(plan, grid) <= plan.parts)


@called_kernel
def is_harmless(plan: Plan, solver: Solver, grid: Cells) -> bool:
    """Mostly says so of an edit that leaves a win which is too easy."""
    current = plan.current
    is_too_easy = current.has_shortcut > 0 or current.move_count < plan.shortest
    if not (current.move_count and is_too_easy and chance(plan) > _HARMLESS_SHARE):
        return False
    return play(plan, solver, grid, current.table, current.moves[: current.move_count + 1])


@called_kernel
def _aim_at_random_play(plan: Plan, solver: Solver, grid: Cells) -> None:
    """Moves the targets to where random moves take the pieces that belong on them."""
    code, moves = solver.codes[0], plan.trial.moves
    count = 1 + one_below(plan, 3 * int(min(max(plan.shortest, 4.0), 100.0)))
    for index in range(count + 1):
        moves[index] = one_below(plan, code[at.MOVES]) if index else START
    play(plan, solver, grid, 0, moves[: count + 1])
    for aim in range(plan.style.aims):
        read_plane(plan, solver.board, plan.style.aim[aim, 1] * code[at.WORDS], plan.marked)
        relocate(plan, grid, 1 << plan.style.aim[aim, 0])
