"""The one record that a layout's kernels work on, and the steps that they share.

It is a plain block of memory: Python fills in what the game asks for, once, and the kernels need
nothing else and allocate nothing. A cell is `(y + 1) * stride + x + 1`, inside a rim of wall.
"""

from typing import Any

import numpy as np

from pcgrl.core.arrays import Bytes
from pcgrl.core.size import MAX_CELLS
from pcgrl.core.tile import MAX_TILES
from pcgrl.kernels.compiler import large_lean_kernel
from pcgrl.kernels.streams import uniform

Plan = Any  # a record of PLAN, or of its first part, ASKED

FAR = 10**6  # the moves to a cell that is out of reach, and the open end of a range
SHUT, ROOM, PASSAGE, GROUND = range(4)  # what a cell is `dug` as
NONE = -1
MOST_ROOMS, MOST_STOPS = 2048, 128
_CELLS = 3 * (MAX_CELLS + 2)  # with the rim of the thinnest level


def _fields(names: str, *shape: int, kind: type = np.int64) -> list[tuple[Any, ...]]:
    return [(name, kind, shape) for name in names.split()]


ASKED = np.dtype(
    [
        # `inset` cells at each edge stay wall. The `toll` is the percentage of
        # the tiles that hurt which a win must meet, and `potions` has a bit for each that it needs.
        *_fields("width height stride inset floor wall tiles caves is_fair full_health toll"),
        *_fields("potions route_low route_high jumps_low jumps_high lift gap pits dash"),
        *_fields("feats"),  # a bit for each of the player's abilities that must be needed
        *_fields("gravity extra_rise", kind=np.float64),
        # By tile. A level has at `first` so many, and the goal asks for `least` to `most`.
        *_fields("first least most unique solid harms stands pin needed in_doorway", MAX_TILES),
        *_fields("key lock deadly health collect one_way climbable bounce is_tool", MAX_TILES),
        *_fields("grants detour_low detour_high", MAX_TILES),
        *_fields("share", MAX_TILES, kind=np.float64),
        # Lists, each after its length: the tiles of the route, the counts in the goal with the
        # range to draw from, and the distances in it. A set of tiles has a bit for each.
        *_fields("throughs groups aparts"),
        *_fields("through group_tiles group_low group_high", MOST_STOPS),
        *_fields("apart_from apart_to apart_low apart_high", MOST_STOPS),
    ]
)
PLAN = np.dtype(
    [
        *ASKED.descr,
        # The level so far. By tile: how many are `left` to place, are placed, and the last cell.
        *_fields("stream", 1, kind=np.uint64),
        *_fields("left had where", MAX_TILES),
        # The start and what is to be visited after it, as tiles, cells and rooms
        *_fields("stops"),
        *_fields("task stop stop_room feat", MOST_STOPS),
        # By room: its rectangle, and the part that passages lead to, as [room, y or x].
        *_fields("rooms"),
        *_fields("low high core_low core_high", MOST_ROOMS, 2),
        *_fields("parent doorway links loop is_locked first_use", MOST_ROOMS),
        # A platformer, as `course.py` describes it, its style, and the places that it heads for
        *_fields("x y way moves heat next_task pieces logged spots fits near root two_way vias"),
        *_fields("descends"),
        *_fields("hardness shafts hops planks pit_share sky", kind=np.float64),
        *_fields("before", MOST_ROOMS, 8),
        *_fields("via", MOST_ROOMS, 2),
        *_fields("arc", 64, 64),
        *_fields("roof landing", MOST_ROOMS),
        *_fields("spot", 2 * MOST_ROOMS, 4),
        # By cell, and two lists of cells
        *_fields("tile dug owner walk visits detour cost queue listed log", _CELLS),
    ]
)


@large_lean_kernel
def chance(plan: Plan) -> float:
    """Draws a number in [0, 1)."""
    return uniform(plan.stream, 0)


@large_lean_kernel
def between(plan: Plan, low: int, high: int) -> int:
    """Draws a whole number from `low` to `high`, or returns `low` if that is the higher."""
    return low + int(uniform(plan.stream, 0) * max(1, high - low + 1))


@large_lean_kernel
def one_of(plan: Plan, tiles: int) -> int:
    """Draws a tile from a set, or returns NONE if that is empty."""
    found, choices = NONE, 0
    for tile in range(plan.tiles):
        if tiles >> tile & 1:
            choices += 1
            found = tile if between(plan, 1, choices) == 1 else found
    return found


@large_lean_kernel
def aim_within(plan: Plan, low: int, high: int, usual: float) -> float:
    """Draws a value well inside a range, or near `usual` where the range leaves that open."""
    first = max(low, 0.6 * usual) if high == FAR else low
    last = max(usual, 1.4 * low + 2) if high == FAR else high
    return first + (last - first) * (0.15 + 0.7 * chance(plan))


@large_lean_kernel
def cell_at(plan: Plan, x: int, y: int) -> int:
    """Returns the number of a cell."""
    return int((y + 1) * plan.stride + x + 1)


@large_lean_kernel
def dig(plan: Plan, left: int, top: int, right: int, bottom: int, kind: int) -> None:
    """Makes a rectangle floor of a `kind`, or wall for SHUT. Its ends are not included."""
    for y in range(max(-1, top), min(plan.height + 1, bottom)):
        for x in range(max(-1, left), min(plan.width + 1, right)):
            cell = (y + 1) * plan.stride + x + 1
            plan.dug[cell], plan.tile[cell] = kind, plan.floor if kind else plan.wall


@large_lean_kernel
def walk_from(plan: Plan, start: int, tiles: int) -> int:
    """Fills `walk` with the moves from a cell, or from a set of tiles. Counts the cells reached."""
    head = tail = 0
    for cell in range((plan.height + 2) * plan.stride):
        plan.walk[cell] = FAR
    for cell in range(plan.stride, (plan.height + 1) * plan.stride if tiles else 0):
        if tiles >> plan.tile[cell] & 1 and 0 < cell % plan.stride <= plan.width:
            plan.walk[cell], plan.queue[tail], tail = 0, cell, tail + 1
    if not tiles:
        plan.walk[start], plan.queue[0], tail = 0, start, 1
    while head < tail:
        cell, head = plan.queue[head], head + 1
        for near in (cell - plan.stride, cell - 1, cell + 1, cell + plan.stride):
            if plan.dug[near] and plan.walk[near] == FAR:
                plan.walk[near], plan.queue[tail], tail = plan.walk[cell] + 1, near, tail + 1
    return tail


@large_lean_kernel
def fill_pockets(plan: Plan) -> None:
    """Walls in the floor that the last walk did not reach."""
    for cell in range((plan.height + 2) * plan.stride):
        if plan.walk[cell] == FAR:
            plan.dug[cell], plan.tile[cell] = SHUT, plan.wall


@large_lean_kernel
def is_out_of_the_way(plan: Plan, cell: int) -> bool:
    """Returns whether the open neighbours of a cell can reach each other round it."""
    sides = corners = 0
    ahead, aside = plan.stride, 1
    for _ in range(4):
        if plan.dug[cell + ahead]:
            sides += 1
            corners += plan.dug[cell + ahead + aside] > 0 and plan.dug[cell + aside] > 0
        ahead, aside = aside, -ahead
    return sides > 0 and sides - corners <= 1


@large_lean_kernel
def put(plan: Plan, tile: int, cell: int) -> None:
    """Places a tile, and counts it."""
    plan.tile[cell], plan.where[tile] = tile, cell
    plan.left[tile] -= 1
    plan.had[tile] += 1


@large_lean_kernel
def draw_counts(plan: Plan) -> None:
    """Draws how many of each tile that the goal counts the level gets."""
    for tile in range(plan.tiles):
        plan.left[tile], plan.had[tile], plan.where[tile] = plan.first[tile], 0, 0
    for group in range(plan.groups):
        tiles, high = plan.group_tiles[group], plan.group_high[group]
        wanted, had = between(plan, plan.group_low[group], high), 0
        for tile in range(plan.tiles):
            had += plan.left[tile] * (tiles >> tile & 1)
        for _ in range(20 * plan.tiles * (wanted + had)):
            if wanted <= had <= high:
                break
            tile, change = between(plan, 0, plan.tiles - 1), 1 if had < wanted else -1
            number, fewest = plan.left[tile] + change, max(plan.first[tile], plan.least[tile])
            if tiles >> tile & 1 and (
                number <= plan.most[tile] if change > 0 else number >= fewest
            ):
                plan.left[tile], had = number, had + change


@large_lean_kernel
def draw_shares(plan: Plan) -> None:
    """Draws how many the level gets of each tile that has a `start` share, and no count."""
    cells = 0
    for cell in range((plan.height + 2) * plan.stride):
        cells += plan.dug[cell] == ROOM
    for tile in range(plan.tiles):
        if plan.share[tile]:
            number = cells * plan.share[tile] * (0.7 + 0.8 * chance(plan)) + chance(plan)
            plan.left[tile] += min(plan.most[tile], int(number))


@large_lean_kernel
def doors_of(plan: Plan, key: int) -> int:
    """Returns the set of tiles that a tile opens."""
    doors = 0
    for door in range(plan.tiles):
        doors |= (0 < plan.key[key] == plan.lock[door] and plan.most[door] > 0) << door
    return doors


@large_lean_kernel
def first_task(plan: Plan, tiles: int) -> int:
    """Returns the place of the first task that is in a set of tiles, or else their number."""
    for index in range(plan.stops):
        if tiles >> plan.task[index] & 1:
            return index
    return int(plan.stops)


@large_lean_kernel
def add_task(plan: Plan, tile: int, low: int, high: int) -> None:
    """Slips a task in at a place from `low` to `high`, but after the start and before the end."""
    last = plan.stops - 1
    place = between(plan, max(1, min(low, last)), min(high, last))
    if plan.stops < MOST_STOPS:
        for index in range(plan.stops, place, -1):
            plan.task[index] = plan.task[index - 1]
        plan.task[place], plan.stops = tile, plan.stops + 1


@large_lean_kernel
def draw_tasks(plan: Plan) -> None:
    """Lists the tiles of the route, with each key somewhere before its doors."""
    plan.stops = plan.throughs
    for index in range(plan.stops):
        plan.task[index] = plan.through[index]
    for key in range(plan.tiles):
        if plan.key[key] and plan.most[key] and first_task(plan, 1 << key) == plan.stops:
            add_task(plan, key, 1, first_task(plan, doors_of(plan, key)))


@large_lean_kernel
def write(plan: Plan, grid: Bytes) -> None:
    """Copies the level out, as `[y, x]`."""
    for y in range(plan.height):
        for x in range(plan.width):
            grid[y, x] = plan.tile[(y + 1) * plan.stride + x + 1]
