"""The one record that the designer's kernels work on, and the steps that they share.

Python fills it in once, and the kernels allocate nothing. A cell is `y * width + x`, and a set of
objects has a bit for each.
"""

from typing import Any

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Flags, Floats
from pcgrl.core.size import MAX_CELLS
from pcgrl.kernels.references import called_kernel
from pcgrl.kernels.streams import below, uniform

Plan = Any  # a record of PLAN
Marks = Any  # an array of 0 or 1, since Numba's records cannot hold Booleans
Trial = Any  # a record of TRIAL: a level, and what its searches found

NONE = -1
MOST_OBJECTS = 62  # the kernels do not see any more, in the rarest tiles
MOST_MOVES = 1024  # of a win, that are kept to be replayed
MOST_PICTURES = 256
MOST_LONE_PLAYERS = 3  # more are a formation, which is kept as the game's own levels have it
EDITED, BEGUN = 1, 2  # the values of `news`
_TILES = 256


def _record(*groups: tuple[str, Any, Any]) -> np.dtype[Any]:
    fields = [(name, kind, shape) for names, kind, shape in groups for name in names.split()]
    return np.dtype(fields, align=True)


STYLE = _record(
    # `wall` is what rooms are carved from, or NONE. `padding` surrounds a small level of the game.
    ("floor wall border padding placeable aims restart_key_matters unpaired_row", np.int64, ()),
    ("players counted", np.int64, ()),  # sets of objects
    # By tile: its objects, and how often it is laid as terrain or added as a piece.
    # Each of the game's levels has its fittings: inert objects, such as those of a menu.
    ("contents", np.int64, _TILES),
    ("terrain_weight piece_weight", np.float64, _TILES),
    ("is_piece is_player is_wall is_patchy is_filled has_fitting is_fitting", np.int8, _TILES),
    ("plainest", np.int64, _TILES),  # the tiles, by how many objects they hold
    # By object: the one that it is paired with, or NONE; and whether it is the first of the two.
    ("partner leads", np.int64, MOST_OBJECTS),
    # The row in a goal of its count, or of the one that it follows; and how many a start would have
    ("row follows usual", np.int64, MOST_OBJECTS),
    ("aim", np.int64, (MOST_OBJECTS, 2)),  # a target, and the plane of what belongs on it
    # The game's own levels and then their formations of players, each as where it begins in
    # `pictured`, its height and its width.
    ("levels formations", np.int64, ()),
    ("picture", np.int64, (MOST_PICTURES, 3)),
    ("pictured", np.int32, MAX_CELLS),
)
TRIAL = _record(
    ("length signature is_won", np.int64, ()),  # of its shortest win; `is_won` if that is sure
    ("states", np.int64, ()),  # of its largest search
    # A shortcut is a search that did not show a rule to be needed, or used. `moves` and `easy_way`
    # are its win, by the rules of `table`; or the level's own win, if there is none.
    ("has_shortcut table move_count", np.int64, ()),
    ("moves", np.int64, MOST_MOVES + 1),
    ("idle_count", np.int64, ()),  # the pieces that play no part, and that the counts demand
    ("misses", np.float64, ()),  # 0 if the level meets the goal
    ("shortfall", np.float64, ()),  # the part of them that the game's own metrics do not show
    ("cost", np.float64, ()),  # the misses, and what makes a level cluttered or slow to search
    ("grid", np.int32, MAX_CELLS),
    # The cells that change in any position, and on the way to the win
    ("reached route easy_way idle", np.int8, MAX_CELLS),
)
PLAN = _record(
    ("style", STYLE, ()),
    # The request. It `asks` if Python must add a shortfall to each level that is won.
    ("width height cells asks only_clears", np.int64, ()),
    ("shortest longest least_unpaired most_unpaired", np.float64, ()),
    ("least most", np.float64, MOST_OBJECTS),
    ("first counts", np.int64, MOST_OBJECTS),  # by object: in a new room, and as last counted
    ("stream", np.uint64, 1),
    ("phase work began gained_at is_asking states most_moves", np.int64, ()),
    ("table most_found work_before", np.int64, ()),  # of the trial that is being measured
    # In a level of the user's rooms: into how many parts walls cut their `fixed` floor; or else 0
    ("parts", np.int64, ()),
    ("patience state_work", np.float64, ()),  # the second for each position of the last trial
    # While one of the game's own levels is varied, it is the `original`. Until then that is NONE.
    ("is_varying levels_tried original_signature least_changes", np.int64, ()),
    ("stage most_idle cursor other_cursor has_changed", np.int64, ()),  # of clearing
    # For a guide: the work of the edit that it chose, and any `news` of the current level. Of the
    # last trial: the positions found, and the fewest unmet cells in any. By cell, the first move
    # that changes it, and in how many positions a player is there, or something else has changed.
    ("is_guided edit_work news found unmet", np.int64, ()),
    ("seen_cost wait", np.float64, ()),  # `wait` multiplies the patience
    ("depth visits stirs", np.int32, MAX_CELLS),
    ("approaches entries", np.int64, _TILES),  # how often a player was beside a tile, and on it
    ("trial current best cleared", TRIAL, ()),
    ("start original queue", np.int32, MAX_CELLS),
    ("free fixed focus area walled may_vary marked spare room", np.int8, MAX_CELLS),
)


@called_kernel
def take_goal(plan: Plan, goal: Floats) -> None:
    """Aims at `goal`, which has a row of (least, most) for each metric."""
    style = plan.style
    plan.shortest, plan.longest = goal[0, 0], goal[0, 1]
    plan.least_unpaired, plan.most_unpaired = -np.inf, np.inf
    row = style.unpaired_row
    if row != NONE:
        plan.least_unpaired, plan.most_unpaired = goal[row, 0], goal[row, 1]
    for number in range(MOST_OBJECTS):
        plan.least[number], plan.most[number], row = 0, np.inf, style.row[number]
        if row != NONE:
            plan.first[number] = first_count(goal[row, 0], goal[row, 1], style.usual[number])
        if row != NONE and not style.follows[number]:
            plan.least[number], plan.most[number] = goal[row, 0], goal[row, 1]


@called_kernel
def take_level(plan: Plan, grid: Bytes, locks: Flags, fixed: Flags) -> None:
    """Starts from a level, as a `SearchRequest` gives it. Its border stays."""
    height, width = grid.shape
    for cell in range(plan.cells):
        y, x = divmod(cell, width)
        is_edge = min(height, width) > 2 and not (0 < y < height - 1 and 0 < x < width - 1)
        plan.free[cell] = not (locks[y, x] or (is_edge and grid[y, x] == plan.style.border))
        plan.start[cell], plan.fixed[cell] = grid[y, x], plan.free[cell] & fixed[y, x]
    plan.parts = count_parts(plan, plan.start)


@called_kernel
def first_count(least: float, most: float, usual: int) -> int:
    """Returns how many of an object a start should have."""
    return int(max(0.0, least, min(most, float(usual))))


@called_kernel
def chance(plan: Plan) -> float:
    """Draws a number in [0, 1)."""
    return uniform(plan.stream, 0)


@called_kernel
def one_below(plan: Plan, limit: int) -> int:
    """Draws a whole number in [0, limit)."""
    return below(plan.stream, 0, limit)


@called_kernel
def count_set(plan: Plan, cells: Marks) -> int:
    """Returns how many cells are set."""
    count = 0
    for cell in range(plan.cells):
        count += cells[cell]
    return count


@called_kernel
def any_cell(plan: Plan, cells: Marks) -> int:
    """Draws one of the cells that are set, or returns NONE."""
    left = one_below(plan, count_set(plan, cells))
    for cell in range(plan.cells):
        left -= cells[cell]
        if left < 0:
            return cell
    return NONE


@called_kernel
def neighbour(plan: Plan, cell: int, way: int) -> int:
    """Returns the next cell in one of four ways, or the same cell at the edge."""
    if way < 2:
        other = cell + 2 * way - 1
        return other if 0 <= cell % plan.width + 2 * way - 1 < plan.width else cell
    other = cell + (2 * way - 5) * int(plan.width)
    return other if 0 <= other < plan.cells else cell


@called_kernel
def count_beside(plan: Plan, cells: Marks, cell: int) -> int:
    """Returns how many of a cell's four neighbours are set."""
    count = 0
    for way in range(4):
        other = neighbour(plan, cell, way)
        count += other != cell and cells[other]
    return count


@called_kernel
def spread(plan: Plan, cells: Marks, allowed: Marks) -> None:
    """Leaves set the allowed cells that steps over allowed cells lead to, from those now set."""
    waiting = 0
    for cell in range(plan.cells):
        cells[cell] &= allowed[cell]
        plan.queue[waiting] = cell
        waiting += cells[cell]
    while waiting:
        waiting -= 1
        origin = plan.queue[waiting]
        for way in range(4):
            cell = neighbour(plan, origin, way)
            if allowed[cell] and not cells[cell]:
                cells[cell], plan.queue[waiting] = True, cell
                waiting += 1


@called_kernel
def count_parts(plan: Plan, grid: Cells) -> int:
    """Returns into how many parts the walls cut the fixed floor."""
    parts = 0
    for cell in range(plan.cells):
        plan.room[cell], plan.spare[cell] = not plan.style.is_wall[grid[cell]], False
    for cell in range(plan.cells):
        if plan.fixed[cell] and not plan.spare[cell]:
            plan.spare[cell], parts = True, parts + 1
            spread(plan, plan.spare, plan.room)
    return parts


@called_kernel
def copy_grid(plan: Plan, grid: Cells, into: Cells) -> None:
    """Copies a level."""
    for cell in range(plan.cells):
        into[cell] = grid[cell]


@called_kernel
def count_changes(plan: Plan, grid: Cells, other: Cells) -> int:
    """Returns in how many cells two levels differ."""
    count = 0
    for cell in range(plan.cells):
        count += grid[cell] != other[cell]
    return count


@called_kernel
def count_tiles(plan: Plan, grid: Cells, tiles: Marks) -> int:
    """Returns how many cells hold one of the tiles that are set."""
    count = 0
    for cell in range(plan.cells):
        count += tiles[grid[cell]]
    return count


@called_kernel
def count_objects(plan: Plan, grid: Cells) -> None:
    """Fills in `plan.counts`."""
    for number in range(MOST_OBJECTS):
        plan.counts[number] = 0
    for cell in range(plan.cells):
        objects, number = plan.style.contents[grid[cell]] & plan.style.counted, 0
        while objects:
            plan.counts[number] += objects & 1
            objects, number = objects >> 1, number + 1


@called_kernel
def tile_of(plan: Plan, objects: int) -> int:
    """Returns the tile that holds just these objects, or NONE if the legend has none."""
    for tile in range(plan.style.placeable if objects else 0):
        if plan.style.contents[tile] == objects:
            return tile
    return NONE if objects else int(plan.style.floor)


@called_kernel
def without(plan: Plan, tile: int, objects: int) -> int:
    """Returns the tile that is `tile` less `objects`, or NONE."""
    return tile_of(plan, plan.style.contents[tile] & ~objects)


@called_kernel
def lacking_partners(plan: Plan, objects: int) -> int:
    """Returns the objects that are paired with one of these, and are not among them."""
    partners = 0
    for number in range(MOST_OBJECTS):
        if objects >> number & 1 and plan.style.partner[number] != NONE:
            partners |= 1 << plan.style.partner[number]
    return partners & ~objects


@called_kernel
def copy_trial(plan: Plan, trial: Trial, into: Trial) -> None:
    """Copies as much of a trial as is in use."""
    into.length, into.signature, into.is_won = trial.length, trial.signature, trial.is_won
    into.has_shortcut, into.table, into.states = trial.has_shortcut, trial.table, trial.states
    into.misses, into.shortfall, into.cost = trial.misses, trial.shortfall, trial.cost
    into.move_count, into.idle_count = trial.move_count, trial.idle_count
    for index in range(trial.move_count + 1):
        into.moves[index] = trial.moves[index]
    for cell in range(plan.cells):
        into.grid[cell], into.idle[cell] = trial.grid[cell], trial.idle[cell]
        into.reached[cell], into.route[cell] = trial.reached[cell], trial.route[cell]
        into.easy_way[cell] = trial.easy_way[cell]
