"""Floors that are joined by ladders and ropes, for a game whose jump is not known.

Each is added to what the player can already get to, so all can be reached with no jump at all.
"""

from pcgrl.core.arrays import Bytes
from pcgrl.kernels.compiler import large_lean_kernel
from pcgrl.problems.starts.bare import strew
from pcgrl.problems.starts.plan import (
    PASSAGE,
    ROOM,
    SHUT,
    Plan,
    between,
    cell_at,
    chance,
    dig,
    draw_counts,
    draw_shares,
    put,
    write,
)

LADDER, ROPE = 1, 2  # how a tile is `climbable`
_USUAL_SHARE, _FLOOR_SHARE = 0.09, 0.22  # of the cells: for ladders with no count, and for floors
_LEAST = 3  # the rows from a floor to the next


@large_lean_kernel
def draw_scaffold(plan: Plan, grid: Bytes) -> None:
    """Draws the ground, and builds on it until the ladders and ropes are used up."""
    inset, cells = plan.inset, plan.width * plan.height
    dig(plan, -1, -1, plan.width + 1, plan.height + 1, SHUT)
    dig(plan, inset, inset, plan.width - inset, max(1, plan.height - 1), ROOM)
    draw_counts(plan)
    draw_shares(plan)
    plan.spots = lines = 0
    for tile in range(plan.tiles):
        if plan.climbable[tile] and not (plan.left[tile] or plan.most[tile] < cells):
            plan.left[tile] = int(
                cells * _USUAL_SHARE / plan.climbable[tile] * (0.5 + chance(plan))
            )
        lines += plan.left[tile] * (plan.climbable[tile] > 0)
    for x in range(inset, plan.width - inset if plan.height > 2 else 0):
        _note(plan, cell_at(plan, x, plan.height - 2))
    floors, longest = int(cells * _FLOOR_SHARE * (0.7 + 0.4 * chance(plan))), 6 + lines // 16
    for tries in range(12 * cells if plan.spots else 0):
        is_choosy = tries < 9 * cells  # and then a ladder or a rope must lead somewhere
        cell = plan.listed[max(between(plan, 0, plan.spots - 1), between(plan, 0, plan.spots - 1))]
        tile, way = between(plan, 0, plan.tiles - 1), 2 * between(plan, 0, 1) - 1
        end = 0
        if plan.climbable[tile] == LADDER and plan.left[tile] > 0:
            end = _ladder(plan, tile, cell, min(longest, 4 + plan.left[tile] // 8), is_choosy)
        elif plan.climbable[tile] == ROPE and plan.left[tile] > 0:
            end = _rope(plan, tile, cell, way, longest, is_choosy)
        elif plan.climbable[plan.tile[cell]] == LADDER and floors > 0 and chance(plan) < 0.02:
            end = cell
        for side in (-1, 1):
            most = between(plan, _LEAST, 4 + (7 * cells // (4 * lines + 40)) * (floors > 0))
            floors -= _floor(plan, end, side, most) if end else 0
    for tile in range(plan.tiles):
        plan.left[tile] *= not plan.climbable[tile]
    strew(plan)
    write(plan, grid)


@large_lean_kernel
def _note(plan: Plan, cell: int) -> None:
    """Lists a cell that the player can get to."""
    if plan.spots < len(plan.listed):
        plan.listed[plan.spots], plan.spots = cell, plan.spots + 1


@large_lean_kernel
def _lay(plan: Plan, tile: int, first: int, step: int, length: int) -> None:
    for cell in range(first, first + length * step, step):
        put(plan, tile, cell)
        plan.dug[cell] = PASSAGE
        _note(plan, cell)


@large_lean_kernel
def _ladder(plan: Plan, tile: int, foot: int, longest: int, is_choosy: bool) -> int:
    """Stands a ladder on a floor, if there is room. Returns the cell on its top, or 0."""
    stride, length = plan.stride, between(plan, _LEAST, longest)
    length = plan.left[tile] if plan.left[tile] < length + _LEAST else length
    top = foot - length * stride
    if plan.tile[foot + stride] != plan.wall or top // stride <= plan.inset:
        return 0
    for cell in range(top, foot + 1, stride):
        for near in range(cell - 1, cell + 2):
            if plan.climbable[plan.tile[near]] & (LADDER | ROPE * (near == cell)):
                return 0
    if plan.tile[top] != plan.floor or (is_choosy and not _leads_on(plan, top, (-1, 1))):
        return 0
    _lay(plan, tile, foot, -stride, length)
    _note(plan, top)
    return int(top)


@large_lean_kernel
def _rope(plan: Plan, tile: int, start: int, way: int, longest: int, is_choosy: bool) -> int:
    """Hangs a rope from beside a cell, over air. Returns its last cell, or 0."""
    length, most = 0, between(plan, 5, longest + 3)
    most = plan.left[tile] if plan.left[tile] < most + _LEAST else most
    while length < most and _is_free(plan, start + way * (length + 1), 1, 1):
        length += 1
    if length < min(most, 4) or plan.climbable[plan.tile[start]] == ROPE:
        return 0
    if is_choosy and not _leads_on(plan, start + way * length, (way, way)):
        return 0
    _lay(plan, tile, start + way, way, length)
    return int(start + way * length)


@large_lean_kernel
def _leads_on(plan: Plan, cell: int, ways: tuple[int, int]) -> bool:
    """Returns whether there is a floor or a ladder beside a cell, or room for a floor."""
    for way in ways:
        near = cell + way
        is_held = plan.tile[near + plan.stride] == plan.wall or plan.dug[near] == PASSAGE
        if (plan.dug[near] and is_held) or _room(plan, cell, way, _LEAST) == _LEAST:
            return True
    return False


@large_lean_kernel
def _room(plan: Plan, start: int, way: int, most: int) -> int:
    length = 0
    while length < most and _is_free(plan, start + way * (length + 1), 1, _LEAST):
        length += 1
    return length


@large_lean_kernel
def _floor(plan: Plan, start: int, way: int, most: int) -> int:
    """Lays up to `most` cells of floor to one side of a cell, and returns how many."""
    length = _room(plan, start, way, most)
    for cell in range(start + way, start + way * (1 + length * (length > 2)), way):
        plan.tile[cell + plan.stride], plan.dug[cell + plan.stride] = plan.wall, SHUT
        _note(plan, cell)
    return length * (length > 2)


@large_lean_kernel
def _is_free(plan: Plan, cell: int, above: int, below: int) -> bool:
    """Returns whether a cell is air, as are so many above it, or the edge, and below it."""
    for row in range(-above, below + 1):
        near = cell + row * plan.stride
        if plan.dug[near] != ROOM and (row >= 0 or near >= plan.stride):
            return False
    return True
