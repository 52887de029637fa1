"""Draws a start in the manner of a game's own levels: a room, with the fewest pieces that do."""

import math

from pcgrl.core.arrays import Bytes, Cells, Flags, Ints, Streams
from pcgrl.kernels.references import called_kernel
from pcgrl.problems.puzzlescript.plan import (
    MOST_OBJECTS,
    NONE,
    Marks,
    Plan,
    any_cell,
    chance,
    count_beside,
    count_objects,
    count_set,
    count_tiles,
    one_below,
)

_LEAST_ROOM, _MOST_ROOM = 24, 44  # beside the pieces. A larger room takes the solver far longer.
_BOXES = ((1, 3), (3, 1), (2, 2), (2, 3), (3, 2), (1, 4), (4, 1))


@called_kernel
def draw_starts(
    grids: Bytes, locks: Flags, streams: Streams, rows: Ints, plans: Plan, border: int
) -> None:
    """Draws a room in each of `rows`, within a locked `border` unless that is NONE."""
    plan, (_, height, width) = plans[0], grids.shape
    for row in rows:
        for cell in range(plan.cells):
            y, x = divmod(cell, width)
            if border != NONE and not (0 < y < height - 1 and 0 < x < width - 1):
                grids[row, y, x], locks[row, y, x] = border, True
            plan.start[cell], plan.free[cell] = grids[row, y, x], not locks[row, y, x]
        plan.stream[0] = streams[row]
        draw_room(plan, plan.start)
        streams[row] = plan.stream[0]
        for cell in range(plan.cells):
            grids[row, cell // width, cell % width] = plan.start[cell]


@called_kernel
def draw_room(plan: Plan, grid: Cells) -> None:
    """Redraws the free cells of `grid`, to hold `plan.first` of each object.

    In the user's rooms it keeps the terrain, and puts the objects in one part of the floor.
    """
    style, room, size = plan.style, plan.room, 0
    for cell in range(plan.cells):
        is_terrain = grid[cell] != style.floor and not style.contents[grid[cell]] & style.counted
        room[cell] = plan.free[cell] and not (plan.parts and is_terrain)
        if room[cell]:
            grid[cell] = style.floor
    if not _place_formation(plan, grid) and (style.wall != NONE or plan.parts):
        for number in range(MOST_OBJECTS):
            size += plan.first[number]
        size += _LEAST_ROOM + one_below(plan, _MOST_ROOM - _LEAST_ROOM + 1)
        for cell in range(plan.cells):
            plan.marked[cell], plan.walled[cell] = room[cell], style.is_player[grid[cell]]
        for cell in range(plan.cells):
            is_beside = count_beside(plan, plan.walled, cell) > 0
            plan.spare[cell] = is_beside and plan.parts > 0 and room[cell] > 0
        _carve(plan, plan.marked, min(size, math.ceil(0.85 * count_set(plan, room))), room)
        for cell in range(0 if plan.parts else plan.cells):
            if plan.free[cell] and not room[cell]:
                grid[cell] = style.wall
    for tile in range(style.placeable):
        size = 0
        for number in range(MOST_OBJECTS if style.is_filled[tile] else 0):
            size = max(size, plan.first[number] * (style.contents[tile] >> number & 1))
        for cell in range(plan.cells):
            plan.spare[cell] = False
        _carve(plan, room, size, plan.marked)
        for cell in range(plan.cells):
            if plan.marked[cell]:
                grid[cell], room[cell] = tile, False
    # The plainest tiles come first, so that nothing starts out on its target.
    for turn in range(2 * style.placeable):
        is_exact = turn < style.placeable
        tile = style.plainest[turn] if is_exact else turn - style.placeable
        while style.is_piece[tile] and _is_lacking(plan, grid, tile, is_exact):
            cell = any_cell(plan, room)
            if cell == NONE:
                return
            grid[cell], room[cell] = tile, False


@called_kernel
def _is_lacking(plan: Plan, grid: Cells, tile: int, is_exact: bool) -> bool:
    """Returns whether the level has too few of each of the tile's objects, or else of any."""
    count_objects(plan, grid)
    held, lacking = plan.style.contents[tile] & plan.style.counted, 0
    for number in range(MOST_OBJECTS):
        if plan.counts[number] < plan.first[number]:
            lacking |= 1 << number
    return bool(held & lacking) and not (is_exact and held & ~lacking != 0)


@called_kernel
def _place_formation(plan: Plan, grid: Cells) -> bool:
    """Copies the players of one of the game's own levels, and leaves the cells among them as room.

    Returns whether the game has a formation that fits.
    """
    style, top, left, bottom, right = plan.style, plan.height, plan.width, 0, 0
    for cell in range(plan.cells):
        if plan.free[cell]:
            y, x = cell // plan.width, cell % plan.width
            top, left, bottom, right = min(top, y), min(left, x), y + 1, max(right, x + 1)
    chosen, rank, total = NONE, 0, 0.0
    for each in range(style.levels, style.levels + style.formations):  # from the smallest
        if style.picture[each, 1] <= bottom - top and style.picture[each, 2] <= right - left:
            rank += 1
            total += 1 / (rank * rank)
            chosen = each if chance(plan) * total < 1 / (rank * rank) else chosen
    if chosen == NONE or count_tiles(plan, grid, style.is_player):
        return False
    height, width = style.picture[chosen, 1], style.picture[chosen, 2]
    top, left = (top + bottom - height) // 2, (left + right - width) // 2
    for cell in range(plan.cells):
        y, x = cell // plan.width - top, cell % plan.width - left
        plan.marked[cell] = not (plan.free[cell] and 0 <= y < height and 0 <= x < width)
        if not plan.marked[cell]:
            tile = style.pictured[style.picture[chosen, 0] + y * width + x]
            grid[cell] = tile if style.is_player[tile] else style.floor
    for is_among in range(1, -1, -1):
        for cell in range(plan.cells):
            is_outside = (
                is_among > 0 and plan.marked[cell] + count_beside(plan, plan.marked, cell) > 0
            )
            plan.room[cell] = plan.free[cell] and grid[cell] == style.floor and not is_outside
        if count_set(plan, plan.room):
            break
    return True


@called_kernel
def _carve(plan: Plan, allowed: Marks, size: int, carved: Marks) -> None:
    """Marks about so many of the allowed cells, as small rectangles that touch.

    The first is at a cell of `plan.spare`, if that has any.
    """
    is_anywhere = not count_set(plan, plan.spare)
    for cell in range(plan.cells):
        carved[cell] = False
        plan.spare[cell] |= is_anywhere and allowed[cell] > 0
    for _ in range(8 * size):
        at = any_cell(plan, plan.spare)
        if at == NONE or count_set(plan, carved) >= size:
            break
        height, width = _BOXES[one_below(plan, len(_BOXES))]
        top = max(0, at // plan.width - one_below(plan, height))
        left = max(0, at % plan.width - one_below(plan, width))
        for y in range(top, min(top + height, plan.height)):
            for x in range(left, min(left + width, plan.width)):
                carved[y * plan.width + x] = allowed[y * plan.width + x]
        for cell in range(plan.cells):
            is_left = allowed[cell] and not carved[cell]
            plan.spare[cell] = is_left and count_beside(plan, carved, cell) > 0
