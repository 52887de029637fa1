"""The edits that finish a good level: they undo what it does not need, and bring hazards near."""

import numpy as np

from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below
from pcgrl.problems.builders.placing import copy
from pcgrl.problems.design import chain as c
from pcgrl.problems.design.chain import FLOOR, GROUP, IN_GROUP, KIND, ROUTE, TURN, WALL, Chain, Plan
from pcgrl.problems.design.edits import count_of, move, near, paint, tile_at
from pcgrl.problems.design.looks import ugliness

MAY_COST = 6.0  # in looks, for each edit
_TRIES_PER_PIECE, _DRAWS, _TRIES_NEARBY, _MOST_AT_ONCE = 3, 12, 20, 8
_REACHES = 3  # an undo is tried in a square of 5 cells a side, then of 3, then of 1
_LAST = _REACHES + _TRIES_PER_PIECE + 3  # of the stages, each of which goes over all cells


@kernel
def polish(plan: Plan, chain: Chain) -> bool:
    """Makes the next such edits in the trial, and returns False once there are none.

    Most moves of hazards are good, so they are tried in groups, which grow while they are kept.
    """
    cells, marks = chain.trial.size, chain.marks
    if marks[IN_GROUP] > 1:  # it was refused
        marks[TURN], marks[GROUP] = marks[c.FIRST_TURN], marks[IN_GROUP] // 2
    elif not marks[IN_GROUP]:
        marks[GROUP] *= 2
    marks[c.FIRST_TURN], marks[IN_GROUP] = marks[TURN], 0
    while True:
        stage, cell = divmod(marks[TURN], cells)
        if marks[IN_GROUP] and (marks[IN_GROUP] >= marks[GROUP] or cell == 0):
            return True
        marks[TURN] += 1
        marks[GROUP] = min(marks[GROUP], _MOST_AT_ONCE) if _REACHES < stage < _LAST - 1 else 1
        if stage < _REACHES:
            marks[IN_GROUP] += _undone(plan, chain, cell, _REACHES - 1 - stage)
        elif stage in (_REACHES, _LAST - 2, _LAST - 1):  # the moves between may leave a tool idle
            marks[IN_GROUP] += _dropped(plan, chain, cell, stage != _LAST - 2)
        elif stage < _LAST:
            marks[IN_GROUP] += _is_astray(plan, chain, cell) and _brought_near(plan, chain, cell)
        else:
            return stage == _LAST and cell == 0 and _filled(plan, chain)


@kernel
def furnish(plan: Plan, chain: Chain) -> bool:
    """Adds, beside the route, a tile of which there are too few. Returns whether it could."""
    route = chain.aims[ROUTE]
    for tile in range(len(plan.tiles)):
        if count_of(chain.trial, tile) < plan.tiles[tile, c.LEAST]:
            cell = route[1 + below(chain.streams, 0, route[0])]
            reach = 1 + chain.marks[c.TRIED] // _TRIES_NEARBY
            return move(plan, chain.trial, -1, tile, near(chain, cell, reach))
    return False


@kernel
def _undone(plan: Plan, chain: Chain, cell: int, reach: int) -> bool:
    """Puts the start's terrain back round a cell that has been painted."""
    grid, (y, x), count = chain.trial, divmod(cell, chain.trial.shape[1]), 0
    if plan.tiles[grid[y, x], KIND] >= c.PIECE or grid[y, x] == _terrain(plan, chain, x, y):
        return False
    for row in range(y, min(grid.shape[0], y + 2 * reach + 1)):
        for column in range(max(0, x - reach), min(grid.shape[1], x + reach + 1)):
            count += paint(plan, grid, column, row, _terrain(plan, chain, column, row))
    chain.marks[TURN] += reach * (count > 0)
    return count > 0


@kernel
def _terrain(plan: Plan, chain: Chain, x: int, y: int) -> int:
    tile = chain.start[y, x]
    return int(plan.settings[FLOOR] if plan.tiles[tile, KIND] >= c.PIECE else tile)


@kernel
def _is_astray(plan: Plan, chain: Chain, cell: int) -> bool:
    """Returns whether a cell has a hazard that is not by the route, or loot out of reach."""
    width, tile = chain.trial.shape[1], tile_at(chain.trial, cell)
    if plan.tiles[tile, KIND] != c.PIECE or plan.locks[cell]:
        return False
    reach = 1 - plan.tiles[tile, c.IS_LOOT]
    aim = chain.aims[ROUTE if reach else c.REACHED]
    for index in range(1, aim[0] + 1):
        across, down = abs(aim[index] % width - cell % width), cell // width - aim[index] // width
        if across <= reach and -reach <= down <= reach * (1 + 2 * plan.settings[c.SIDE_VIEW]):
            return False
    return True


@kernel
def _brought_near(plan: Plan, chain: Chain, cell: int) -> bool:
    tile = tile_at(chain.trial, cell)
    reach = 1 - plan.tiles[tile, c.IS_LOOT]
    aim = chain.aims[ROUTE if reach else c.REACHED]
    before, allowed = chain.trial.copy(), ugliness(plan, chain.trial) + MAY_COST
    for _ in range(_DRAWS):
        place = near(chain, aim[1 + below(chain.streams, 0, aim[0])], reach)
        if move(plan, chain.trial, cell, tile, place):
            if ugliness(plan, chain.trial) <= allowed:  # or the whole group would be refused
                return True
            copy(before, chain.trial)
    return False


@kernel
def _dropped(plan: Plan, chain: Chain, cell: int, only_tools: bool) -> bool:
    """Takes away a tool, or else a tile that is still astray, if its count allows that."""
    tile = tile_at(chain.trial, cell)
    if plan.tiles[tile, KIND] != c.PIECE or plan.locks[cell]:
        return False
    goes = plan.tiles[tile, c.IS_TOOL] != 0 if only_tools else _is_astray(plan, chain, cell)
    if not goes or count_of(chain.trial, tile) <= plan.tiles[tile, c.LEAST]:
        return False
    is_built_in = plan.settings[c.SIDE_VIEW] and plan.tiles[tile, c.IS_SOLID]
    chain.trial.flat[cell] = plan.settings[WALL if is_built_in and not plan.fixed[cell] else FLOOR]
    return True


@kernel
def _filled(plan: Plan, chain: Chain) -> bool:
    """Fills each sealed room in which there is no counted tile, and no play."""
    grid, (height, width), changed = chain.trial, chain.trial.shape, False
    is_open, queue, count = np.zeros(grid.size, np.bool_), np.empty(grid.size, np.int64), 0
    for cell in range(grid.size):
        if plan.tiles[grid.flat[cell], KIND] >= c.PIECE or plan.locks[cell]:
            is_open[cell] = grid.flat[cell] != plan.settings[WALL]
    for index in range(1, chain.aims[c.REACHED, 0] + 1):
        is_open[chain.aims[c.REACHED, index]] = True
    for cell in range(grid.size):
        queue[count], count = cell, count + is_open[cell]
    while count:
        cell, count = queue[count - 1], count - 1
        y, x = divmod(cell, width)
        for step in (-(x > 0), int(x + 1 < width), -width * (y > 0), width * (y + 1 < height)):
            if not is_open[cell + step] and grid.flat[cell + step] != plan.settings[WALL]:
                is_open[cell + step], queue[count], count = True, cell + step, count + 1
    for cell in range(grid.size):
        if not is_open[cell]:
            changed |= paint(plan, grid, cell % width, cell // width, plan.settings[WALL])
    return changed
