"""The random edits that the search for a level tries. They cost little beside a search."""

from pcgrl.core.arrays import Cells
from pcgrl.kernels.references import called_kernel
from pcgrl.problems.puzzlescript.plan import (
    MOST_LONE_PLAYERS,
    MOST_OBJECTS,
    NONE,
    Plan,
    any_cell,
    chance,
    count_tiles,
    lacking_partners,
    neighbour,
    one_below,
    tile_of,
    without,
)

_FOCUSED_SHARE = 0.6
_LINE_LENGTHS = (1, 1, 1, 2, 3)
_REACHES = ((1, 1), (0, 2), (2, 0), (0, 1), (1, 0))  # of a patch, down and across


@called_kernel
def edit(plan: Plan, grid: Cells) -> None:
    """Makes one edit, most often at a cell of `plan.focus`, and otherwise in `plan.area`."""
    kind = chance(plan)
    cell = any_cell(plan, plan.focus) if chance(plan) < _FOCUSED_SHARE else NONE
    cell = any_cell(plan, plan.area) if cell == NONE else cell
    if kind < 0.4 and _lay_terrain(plan, grid, cell):
        return
    if kind < 0.75:
        _move_piece(plan, grid, cell)
    elif kind < 0.88:
        _add_piece(plan, grid, cell)
    elif kind < 0.94:
        _copy_patch(plan, grid, cell)
    else:
        _remove_piece(plan, grid)


@called_kernel
def relocate(plan: Plan, grid: Cells, objects: int) -> None:
    """Takes objects from every cell, and puts them in the marked ones, as far as the legend can."""
    for cell in range(plan.cells):
        rest = without(plan, grid[cell], objects)
        if rest != NONE and plan.free[cell] and plan.style.is_piece[grid[cell]]:
            grid[cell] = rest
        if plan.marked[cell]:
            _put(plan, grid, cell, objects)


@called_kernel
def put_back(plan: Plan, grid: Cells, cell: int) -> None:
    """Swaps the tile of `cell` into a cell that has lost it since `plan.original`."""
    for each in range(plan.cells):
        plan.marked[each] = plan.free[each] and plan.original[each] == grid[cell] != grid[each]
    home = any_cell(plan, plan.marked)
    if home != NONE:
        grid[home], grid[cell] = grid[cell], grid[home]


@called_kernel
def _lay_terrain(plan: Plan, grid: Cells, cell: int) -> bool:
    """Lays a short line of one kind of terrain, round any pieces. Returns whether the game can."""
    style, chosen, kinds = plan.style, NONE, 0
    for tile in range(style.placeable):
        kinds += style.terrain_weight[tile] > 0
    for is_choosy in range(1, -1, -1):
        total = 0.0
        for tile in range(style.placeable if kinds > 1 and chosen == NONE else 0):
            fits = not style.is_patchy[tile]
            for way in range(0 if fits else 4):
                fits |= grid[neighbour(plan, cell, way)] == tile
            if style.terrain_weight[tile] and (not is_choosy or (fits and tile != grid[cell])):
                total += style.terrain_weight[tile]
                chosen = tile if chance(plan) * total < style.terrain_weight[tile] else chosen
    for _ in range(_LINE_LENGTHS[one_below(plan, len(_LINE_LENGTHS))] if chosen != NONE else 0):
        if plan.free[cell] and not style.is_piece[grid[cell]]:
            grid[cell] = chosen
        cell = neighbour(plan, cell, one_below(plan, 4))
    return chosen != NONE


@called_kernel
def _any_movable(plan: Plan, grid: Cells, objects: int) -> int:
    """Marks the pieces that may be moved and hold `objects`, and draws one or returns NONE."""
    style = plan.style
    is_formation = count_tiles(plan, grid, style.is_player) > MOST_LONE_PLAYERS
    for cell in range(plan.cells):
        tile = grid[cell]
        may_move = plan.free[cell] and not (is_formation and style.is_player[tile])
        plan.marked[cell] = (
            may_move and style.is_piece[tile] and not objects & ~style.contents[tile]
        )
    return any_cell(plan, plan.marked)


@called_kernel
def _put(plan: Plan, grid: Cells, cell: int, objects: int) -> bool:
    """Adds objects to those in a cell, or in place of its terrain."""
    tile = tile_of(plan, plan.style.contents[grid[cell]] | objects)
    if tile == NONE and not plan.style.is_piece[grid[cell]]:
        tile = tile_of(plan, objects)
    if tile == NONE or tile == grid[cell] or not plan.free[cell]:
        return False
    grid[cell] = tile
    return True


@called_kernel
def _move_piece(plan: Plan, grid: Cells, target: int) -> None:
    origin = _any_movable(plan, grid, 0)
    if origin == NONE:
        return
    origin = target if plan.marked[target] else origin
    if chance(plan) < 0.4:
        target = neighbour(plan, origin, one_below(plan, 4))
    elif origin == target:
        target = any_cell(plan, plan.area)
    one = held = 0
    for number in range(MOST_OBJECTS):
        if plan.style.contents[grid[origin]] >> number & 1:
            held += 1
            one = one if one_below(plan, held) else 1 << number
    rest = without(plan, grid[origin], one)
    if rest != NONE and _put(plan, grid, target, one):
        grid[origin] = rest
    elif plan.free[target] and (plan.marked[target] or not plan.style.is_piece[grid[target]]):
        grid[origin], grid[target] = grid[target], grid[origin]


@called_kernel
def _add_piece(plan: Plan, grid: Cells, cell: int) -> None:
    style, chosen, total = plan.style, NONE, 0.0
    for tile in range(style.placeable):
        total += style.piece_weight[tile]
        chosen = tile if chance(plan) * total < style.piece_weight[tile] else chosen
    if chosen == NONE:
        return
    if style.is_player[chosen] and count_tiles(plan, grid, style.is_player) >= MOST_LONE_PLAYERS:
        return
    if _put(plan, grid, cell, style.contents[chosen]):
        partners = lacking_partners(plan, style.contents[chosen])
        while partners:
            _put(plan, grid, any_cell(plan, plan.area), partners & -partners)
            partners &= partners - 1


@called_kernel
def _remove_piece(plan: Plan, grid: Cells) -> None:
    cell = _any_movable(plan, grid, 0)
    if cell == NONE:
        return
    partners = lacking_partners(plan, plan.style.contents[grid[cell]])
    grid[cell] = plan.style.floor
    while partners:
        cell = _any_movable(plan, grid, partners & -partners)
        if cell != NONE:
            rest = without(plan, grid[cell], partners & -partners)
            grid[cell] = plan.style.floor if rest == NONE else rest
        partners &= partners - 1


@called_kernel
def _copy_patch(plan: Plan, grid: Cells, cell: int) -> None:
    """Copies the cells round a piece in one of the game's own levels."""
    style, middle, pieces = plan.style, NONE, 0
    level = one_below(plan, style.levels)
    begin, height, width = style.picture[level, 0], style.picture[level, 1], style.picture[level, 2]
    for each in range(height * width):
        tile = style.pictured[begin + each]
        if style.is_piece[tile] and not style.is_player[tile]:
            pieces += 1
            middle = middle if one_below(plan, pieces) else each
    if middle == NONE:
        return
    reach_y, reach_x = _REACHES[one_below(plan, len(_REACHES))]
    y, x, to_y, to_x = middle // width, middle % width, cell // plan.width, cell % plan.width
    for down in range(-min(reach_y, y, to_y), min(reach_y + 1, height - y, plan.height - to_y)):
        for across in range(-min(reach_x, x, to_x), min(reach_x + 1, width - x, plan.width - to_x)):
            tile = style.pictured[begin + middle + down * width + across]
            to = cell + down * plan.width + across
            is_open = plan.free[to] and not style.is_piece[grid[to]]
            if is_open and tile < style.placeable and not style.is_player[tile]:
                grid[to] = tile
