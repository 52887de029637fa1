"""The pieces of a platformer, which are dug out of solid wall and spaced by the player's jump.

A piece leads from where the player stands to a new ledge. It claims the air that it needs as ROOM
and the wall that it stands on as GROUND, and it must not break into any but the latest pieces.
The plan holds:

    x, y, way    where the player stands, and faces: -1 or 1
    moves        about how many it takes to get here
    heat         how many hard pieces there have been since the last rest
    pieces       the number of the piece in hand, which is the `owner` of the cells that it claims
    near, root   it may meet the pieces from `near` on, and those beside its branch's `root`
    two_way      whether the player must be able to come back over it
    fits         whether it has found room so far
    log, before  the changes to cells, and the state before each piece, to take pieces back
    spot         runs of cells that may be filled later: the first, how many, the step, and for what
"""

from pcgrl.kernels.compiler import large_lean_kernel
from pcgrl.problems.starts.jumps import clears_thorns, rise, widest
from pcgrl.problems.starts.plan import GROUND, NONE, ROOM, SHUT, Plan, between, cell_at, chance

# What a spot is for. A secret is at a branch's end. A trench may be lined whole, and a chasm must.
LOOT, SECRET, THORNS, TRENCH, CHASM = range(5)
_DEEPEST_PIT = 12


@large_lean_kernel
def begin(plan: Plan) -> None:
    """Begins a piece. `keep` ends it."""
    was = plan.before[plan.pieces]
    was[0], was[1], was[2], was[3] = plan.x, plan.y, plan.way, plan.moves
    was[4], was[5], was[6], was[7] = plan.heat, plan.next_task, plan.spots, plan.logged
    plan.fits = plan.pieces + 1 < len(plan.before)


@large_lean_kernel
def keep(plan: Plan) -> bool:
    """Keeps the piece in hand if it fits and ends on new ground, or else takes it back."""
    if plan.fits and plan.owner[cell_at(plan, plan.x, plan.y + 1)] == plan.pieces:
        plan.landing[plan.pieces], plan.pieces = plan.y, plan.pieces + 1
        return True
    take_back(plan, plan.pieces)
    return False


@large_lean_kernel
def take_back(plan: Plan, piece: int) -> None:
    """Goes back to the state before a piece."""
    was, plan.pieces = plan.before[piece], piece
    plan.x, plan.y, plan.way, plan.moves = was[0], was[1], was[2], was[3]
    plan.heat, plan.next_task, plan.spots = was[4], was[5], was[6]
    while plan.logged > was[7]:
        plan.logged -= 1
        change = plan.log[plan.logged]
        cell, tile = change & 0xFFFFF, change >> 20 & 255
        plan.had[plan.tile[cell]] -= 1
        plan.had[tile] += 1
        plan.tile[cell], plan.dug[cell], plan.owner[cell] = tile, change >> 28 & 3, change >> 30


@large_lean_kernel
def _claim(plan: Plan, cell: int, tile: int, kind: int) -> None:
    plan.fits &= plan.logged < len(plan.log)
    plan.fits &= not plan.is_tool[tile] or plan.had[tile] < plan.most[tile]
    if plan.fits:
        old = plan.tile[cell]
        plan.log[plan.logged] = plan.owner[cell] << 30 | plan.dug[cell] << 28 | old << 20 | cell
        plan.had[old] -= 1
        plan.had[tile] += 1
        plan.tile[cell], plan.dug[cell], plan.owner[cell] = tile, kind, plan.pieces
        plan.logged += 1


@large_lean_kernel
def _clear(plan: Plan, x: int, top: int, bottom: int) -> None:
    """Claims the air of a column, from `top` or the level's top, to `bottom`."""
    inset = plan.inset
    plan.fits &= inset <= x < plan.width - inset and inset <= bottom < plan.height - inset
    for y in range(max(inset, top), bottom + 1):
        if not plan.fits:
            return
        cell = cell_at(plan, x, y)
        for other in (cell, cell - 1, cell + 1, cell - plan.stride, cell + plan.stride):
            if plan.dug[other] == ROOM and plan.owner[other] < plan.near:
                plan.fits &= plan.root != NONE and abs(plan.owner[other] - plan.root) < 2
        plan.fits &= plan.dug[cell] != GROUND and not plan.harms[plan.tile[cell]]
        if plan.dug[cell] == SHUT:
            _claim(plan, cell, plan.floor, ROOM)


@large_lean_kernel
def _lay(plan: Plan, x: int, y: int, tile: int) -> None:
    """Claims a cell as ground to stand on. Only a plank or a ladder may lie in claimed air."""
    plan.fits &= y < plan.height or (y == plan.height and not plan.pits and tile == plan.wall)
    if not plan.fits:
        return
    cell = cell_at(plan, x, y)
    if not (plan.solid[tile] or plan.bounce[tile]):
        plan.fits &= plan.tile[cell] == plan.floor
        _claim(plan, cell, tile, ROOM)
    elif plan.dug[cell] == SHUT:
        plan.fits &= tile == plan.wall or y < plan.height - plan.inset
        _claim(plan, cell, tile, GROUND)
    else:
        plan.fits &= plan.tile[cell] == tile


@large_lean_kernel
def mark(plan: Plan, use: int, x: int, y: int, length: int, step: int) -> None:
    """Notes a spot."""
    if plan.fits and length > 0 and plan.spots < len(plan.spot):
        spot, plan.spots = plan.spot[plan.spots], plan.spots + 1
        spot[0], spot[1], spot[2], spot[3] = cell_at(plan, x, y), length, step, use


@large_lean_kernel
def walk(plan: Plan, length: int, headroom: int) -> None:
    """Adds level ground."""
    for _ in range(length):
        plan.x, plan.moves = plan.x + plan.way, plan.moves + 1
        _clear(plan, plan.x, plan.y + 1 - headroom, plan.y)
        _lay(plan, plan.x, plan.y + 1, plan.wall)


@large_lean_kernel
def rest(plan: Plan, length: int) -> None:
    """Adds level ground with no danger, and with room for loot."""
    mark(plan, LOOT, plan.x + plan.way, plan.y, length, plan.way)
    walk(plan, length, between(plan, 2, 3))
    plan.heat = 0


@large_lean_kernel
def thorns(plan: Plan) -> None:
    """Adds level ground with room for hazards that the player can jump."""
    width, headroom = 1 + (clears_thorns(plan, 2) and chance(plan) < 0.7), plan.lift + 2
    plan.fits &= clears_thorns(plan, width) and plan.y + 1 - headroom >= plan.inset
    _clear(plan, plan.x, plan.y + 1 - headroom, plan.y)
    mark(plan, THORNS, plan.x + 2 * plan.way, plan.y, width, plan.way)
    walk(plan, width + 3, headroom)
    plan.heat += 1


@large_lean_kernel
def gate(plan: Plan, door: int) -> None:
    """Adds a door in a wall."""
    walk(plan, 1, 2)
    walk(plan, 1, 1)
    if plan.fits:
        _lay(plan, plan.x, plan.y - 1, plan.wall)
        _claim(plan, cell_at(plan, plan.x, plan.y), door, GROUND)
    walk(plan, 2, 2)


@large_lean_kernel
def leap(plan: Plan, width: int, height: int, length: int, tile: int) -> None:
    """Adds a gap of up to `width`, and a ledge of a `tile` beyond it, `height` higher or lower.

    A gap that is wider than any jump is a chasm, for a dash.
    """
    x, y, way, lift, landing = plan.x, plan.y, plan.way, plan.lift, plan.y - height
    top = max(plan.inset, min(y - lift - between(plan, 0, 1) if width else y, landing) - 1)
    is_chasm = width > plan.gap
    if not is_chasm:
        back = widest(plan, landing + 1 - top, -height) if plan.two_way else width
        width = min(width, widest(plan, y + 1 - top, height), back)
    plan.fits &= width >= 0 and landing < plan.height - plan.inset
    low, last = max(y, landing), plan.height - 1 - plan.inset
    depth, floating = 1 if is_chasm else between(plan, 1, lift), tile != plan.wall
    bed = max(low, min(low + depth, last - 1))
    is_pit = plan.pits and not plan.inset and last - low < _DEEPEST_PIT
    if is_pit and (bed == low or chance(plan) < plan.pit_share):
        bed = last
    _clear(plan, x, top, y)
    for column in range(1, width + length + 1):
        across, is_ledge = x + way * column, column > width
        _clear(plan, across, top if column <= width + 1 else landing - 1, landing)
        for row in range(landing + 1, (bed if floating or not is_ledge else 0) + 1):
            if not plan.fits or (row > y and plan.dug[cell_at(plan, across, row)] != SHUT):
                break
            _clear(plan, across, row, row)
        if is_ledge:
            _lay(plan, across, landing + 1, tile)
    if bed > low and width:
        mark(plan, TRENCH + is_chasm, x + way, bed, width + length * floating, way)
    if 1 < width <= plan.gap and y - top > lift and not height:
        middle = (width - 1) // 2
        mark(
            plan, LOOT, x + way * (middle + 1), y - int(rise(plan, lift, middle + 0.6) + 0.4), 1, 1
        )
    else:
        mark(plan, LOOT, x + way * (width + 1), landing, length, way)
    plan.x, plan.y, plan.heat = x + way * (width + length), landing, plan.heat + 1
    plan.moves += max(width + 1, height) + length - 1


@large_lean_kernel
def shaft(plan: Plan, height: int, tool: int, way_out: int) -> None:
    """Adds a shaft up or down, with a ladder, a spring, planks or ledges of wall; or with NONE."""
    x, way, landing = plan.x, plan.way, plan.y - height
    high, low, reach = min(plan.y, landing), max(plan.y, landing), widest(plan, 99, plan.lift)
    has_ledges = tool != NONE and not (plan.bounce[tool] or plan.climbable[tool])
    length = 2 if tool != NONE and plan.one_way[tool] else 1
    width = between(plan, 1 + (tool == NONE), 3)
    if has_ledges:
        width = between(plan, min(3, 2 * length + reach), 2 * length + min(reach, 2))
    plan.fits &= high > plan.inset and not (has_ledges and plan.lift < 2 and length < 2)
    for column in range(1, width + 1):
        _clear(plan, x + way * column, high - 2, low)
    plan.x = x + way * (width if way_out == way else 1)
    side, inward = (plan.x, -way_out) if height > 0 else (x + way, way)
    if tool != NONE and plan.bounce[tool]:
        _lay(plan, side, low + 1, tool)
    for column in range(width):
        if column or tool == NONE or not plan.bounce[tool]:
            _lay(plan, side + inward * column, low + 1, plan.wall)
    for row in range(high + 1, low + 1 if tool != NONE and plan.climbable[tool] else 0):
        _lay(plan, side, row, tool)
    hops = (low - high + plan.lift - 1) // plan.lift if has_ledges else 0
    for hop in range(1, hops):
        row, first = high + 1 + (low - high) * hop // hops, (width - length) * (1 - hop % 2)
        for column in range(first, first + length if plan.fits else 0):
            cell = cell_at(plan, side + inward * column, row)
            plan.fits &= plan.owner[cell] == plan.pieces or tool != plan.wall
            _claim(plan, cell, tool, GROUND if tool == plan.wall else ROOM)
    plan.y, plan.way, plan.heat = landing, way_out, plan.heat + (height > 0)
    plan.moves += width + (height if height > 0 else -height // 3)
    walk(plan, 2, 2)
