"""Rooms and platforms for a game whose move is not known: terrain, with the tiles strewn on it."""

from pcgrl.core.arrays import Bytes
from pcgrl.kernels.compiler import large_lean_kernel
from pcgrl.problems.starts.floorplan import draw_floorplan, join, room_beside
from pcgrl.problems.starts.plan import (
    NONE,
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
    fill_pockets,
    is_out_of_the_way,
    put,
    walk_from,
    write,
)

_TRIES = 300  # for a cell that suits a tile
_TERRAINS = 20  # for one whose air is nearly all in one piece


@large_lean_kernel
def draw_bare_rooms(plan: Plan, grid: Bytes) -> None:
    """Draws rooms or caves, as a tree or with loops."""
    cells = plan.width * plan.height
    draw_floorplan(plan, between(plan, 2 + (cells > 100), min(cells // (36 + 24 * plan.caves), 8)))
    loops = chance(plan) - 0.3
    for room in range(plan.rooms):
        other = room_beside(plan, room, True) if chance(plan) < loops else NONE
        if other != NONE:
            plan.loop[room] = other
            join(plan, room, other, PASSAGE)
    draw_counts(plan)
    draw_shares(plan)
    strew(plan)
    write(plan, grid)


@large_lean_kernel
def draw_bare_platforms(plan: Plan, grid: Bytes) -> None:
    """Draws ground with pits and walls, storeys with shafts between them, and ledges."""
    inset, height = plan.inset, plan.height - 2 * plan.inset
    for _ in range(_TERRAINS):
        dig(plan, -1, -1, plan.width + 1, plan.height + 1, SHUT)
        dig(plan, inset, inset, plan.width - inset, inset + height, ROOM)
        storeys = max(1, int(height / (5.5 + 4 * chance(plan)) + chance(plan) - 0.25))
        for storey in range(storeys):
            _draw_storey(
                plan, inset + height * storey // storeys, inset + height * (storey + 1) // storeys
            )
        for _ in range(int(plan.width * height * (0.02 + 0.1 * chance(plan)))):
            _hang_ledge(plan)
        air = start = 0
        for cell in range((plan.height + 2) * plan.stride):
            air += plan.dug[cell]
            start = cell if plan.dug[cell] and air < 2 + plan.width * height // 3 else start
        if start and walk_from(plan, start, 0) > 0.9 * air:
            fill_pockets(plan)
            break
    draw_counts(plan)
    draw_shares(plan)
    strew(plan)
    write(plan, grid)


@large_lean_kernel
def _draw_storey(plan: Plan, top: int, bottom: int) -> None:
    """Draws uneven ground with gaps and walls. Above the lowest storey it is a slab."""
    is_lowest, highest = bottom == plan.height - plan.inset, min(bottom - 1, top + 4)
    gaps = 0.7 * chance(plan) - 0.15 if is_lowest else 0.25 + 0.4 * chance(plan)
    walls, thickness = 0.1 + 0.3 * chance(plan), between(plan, 1, 2)
    x, y = -between(plan, 0, 2), between(plan, (highest + bottom) // 2, bottom - 1)
    x += 0 if is_lowest else between(plan, 0, 1) * between(plan, 3, 6)
    last = y
    for edge in (plan.inset, plan.width - plan.inset):  # a cliff at the side
        depth = between(plan, -1, min(3, plan.width // 7))
        dig(plan, edge - depth, top + between(plan, 0, 1) * 3, edge + depth, bottom, SHUT)
    while x < plan.width:
        end = x + between(plan, 3, 6)
        dig(plan, x, y, end, bottom if is_lowest else y + thickness, SHUT)
        dig(plan, x, y, x + 1, last + thickness, SHUT)  # a step is one piece with the last
        dig(plan, x - 1, last, x, y + thickness if y > last else last, SHUT)
        if chance(plan) < walls:
            left = between(plan, x, end - 2)
            right, length = left + between(plan, 1, 2), between(plan, 2, y - top - 1)
            if is_lowest or chance(plan) < 0.6:
                dig(plan, left, max(top + 1, y - length), right, y, SHUT)
            else:
                dig(plan, left, y, right, bottom + between(plan, 1, 2), SHUT)
        x, last, y = end, y, min(bottom - 1, max(highest, y + between(plan, -2, 2)))
        if chance(plan) < gaps:
            x, last = x + between(plan, 2, 3 if is_lowest else 5), y


@large_lean_kernel
def _hang_ledge(plan: Plan) -> None:
    """Adds a ledge at a random place, if there is air all round it."""
    x, y = between(plan, -1, plan.width - 2), between(plan, 2, plan.height - 3)
    end = x + between(plan, 3, 5)
    for row in range(y - 2, min(plan.height, y + 3)):
        side = 1 + (row == y)
        for column in range(max(plan.inset, x - side), min(plan.width - plan.inset, end + side)):
            if not plan.dug[cell_at(plan, column, row)]:
                return
    dig(plan, x, y, end, y + 1, SHUT)


@large_lean_kernel
def strew(plan: Plan) -> None:
    """Places the landmarks apart, and then the other tiles. None stands in a narrow way."""
    landmarks = plan.stops = 0
    for tile in range(plan.tiles):
        landmarks += plan.unique[tile]
        if plan.pin[tile]:
            plan.stop[plan.stops], plan.stops = plan.pin[tile], plan.stops + 1
            put(plan, tile, plan.pin[tile])
    for turn in range(2 * plan.tiles):
        tile, is_landmark = turn % plan.tiles, turn < plan.tiles
        apart = (plan.width + plan.height) / (1 + 0.5 * landmarks) if is_landmark else 3.0
        while plan.left[tile] > 0 and plan.unique[tile] == is_landmark:
            cell = _place_for(plan, tile, apart)
            if not cell:
                break
            put(plan, tile, cell)
            plan.dug[cell] = SHUT if plan.solid[tile] or plan.harms[tile] else PASSAGE
            if is_landmark:
                plan.stop[plan.stops], plan.stops = cell, plan.stops + 1


@large_lean_kernel
def _place_for(plan: Plan, tile: int, apart: float) -> int:
    """Returns a free cell for a tile, or 0. As tries fail it may come nearer to the landmarks."""
    inset, spare = plan.inset, 0
    for tries in range(_TRIES):
        x = between(plan, inset, plan.width - 1 - inset)
        y = between(plan, inset, plan.height - 1 - inset)
        cell = cell_at(plan, x, y)
        if plan.tile[cell] != plan.floor:
            spare = spare or cell * (plan.tile[cell] == plan.wall)
            continue
        spare, suits = cell, plan.dug[cell] == ROOM
        if plan.stands[tile]:
            suits &= y + 1 < plan.height and plan.solid[plan.tile[cell + plan.stride]] > 0
            suits &= not (y and plan.solid[plan.tile[cell - plan.stride]])
        for stop in range(plan.stops if suits else 0):
            down, across = plan.stop[stop] // plan.stride - 1, plan.stop[stop] % plan.stride - 1
            suits &= abs(down - y) + abs(across - x) >= apart * (1 - 1.5 * tries / _TRIES)
        if suits and is_out_of_the_way(plan, cell):
            return cell
    return spare if plan.unique[tile] else 0
