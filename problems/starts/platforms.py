"""Platformer starts: a route with needed tools, branches with secrets, and caves or sky."""

from pcgrl.core.arrays import Bytes
from pcgrl.kernels.compiler import large_lean_kernel
from pcgrl.problems.starts.course import CHASM, LOOT, SECRET, THORNS, TRENCH
from pcgrl.problems.starts.jumps import may_be_won, note_arcs, rehearse
from pcgrl.problems.starts.plan import (
    FAR,
    GROUND,
    ROOM,
    SHUT,
    Plan,
    add_task,
    aim_within,
    between,
    chance,
    dig,
    doors_of,
    draw_counts,
    draw_tasks,
    first_task,
    one_of,
    put,
    write,
)
from pcgrl.problems.starts.scenery import draw_roofs, open_up
from pcgrl.problems.starts.trail import dig_branch, dig_route, draw_tour

_DRAFTS, _CHOOSY, _TRIES_PER_BRANCH, _CELLS_PER_BRANCH = 40, 6, 20, 350
_WORST = 1e9
_BROKEN = 20.0  # what a task, a need or a tile that is missing adds to a draft's miss


@large_lean_kernel
def draw_platformer(plan: Plan, grid: Bytes) -> None:
    """Drafts levels in one style until a rehearsal meets the goal; or leaves the best."""
    plan.hardness, plan.shafts = 0.6 + 0.35 * chance(plan), 0.2 + 1.3 * chance(plan)
    plan.hops, plan.planks = max(0.0, 1.3 * chance(plan) - 0.3), 0.5 * chance(plan)
    plan.pit_share, plan.sky = 1.3 * chance(plan) - 0.2, 2.2 * chance(plan) - 0.4
    plan.descends = chance(plan) < 0.25
    lane, least_miss = 2.0 * plan.lift + between(plan, 2, 7), _WORST
    wanted, stretch = aim_within(plan, plan.route_low, plan.route_high, 0.0), 1 + plan.dash / 4
    note_arcs(plan)
    for draft in range(_DRAFTS):
        plan.descends &= draft < _DRAFTS // 2  # a fall takes few jumps, and needs no tool
        miss = _draft(plan, int(lane), wanted * stretch, least_miss, draft < _CHOOSY)
        if plan.feats and miss < least_miss and plan.pieces:  # the rehearsal has no abilities
            miss += _BROKEN * (_rehearsed_route(plan)[0] < FAR)
        elif miss < least_miss and plan.pieces:
            moves, jumps = _rehearsed_route(plan)
            short = _outside(moves, plan.route_low, plan.route_high, 1 + moves // 25)
            few = _outside(jumps, plan.jumps_low, plan.jumps_high, 1)
            miss += _BROKEN if moves >= FAR else abs(short) / 4 + abs(few)
            if moves < FAR:  # the next draft makes up for it
                stretch = min(3.0, stretch * (max(1, moves + short) / max(1, moves)) ** 0.5)
                plan.hardness = min(1.0, plan.hardness * 1.15 ** max(-3, min(3, few)))
                lane = max(plan.lift + 3.0, lane - 0.5 * (short > 0 or few > 0))
            miss += _BROKEN * _idle_tasks(plan) if miss < least_miss else 0
        if miss < least_miss:
            least_miss = miss
            write(plan, grid)
        if not least_miss:
            break


@large_lean_kernel
def _outside(value: int, low: int, high: int, margin: int) -> int:
    """Returns what must be added to a rehearsed value, for it to be safely inside a range."""
    margin = min(margin, (high - low) // 2)
    return max(0, low + margin * (low > 1) - value) - max(0, value - high + margin)


@large_lean_kernel
def _draft(plan: Plan, lane: int, moves: float, enough: float, is_choosy: bool) -> float:
    """Draws one level, and returns by how much it is seen to miss the goal, up to `enough`.

    If it `is_choosy`, it gives up on a level with too few branches.
    """
    dig(plan, -1, -1, plan.width + 1, plan.height + 1, SHUT)
    for cell in range((plan.height + 2) * plan.stride):
        plan.owner[cell] = len(plan.before)
    draw_counts(plan)
    _list_tasks(plan)
    plan.pieces = plan.logged = plan.spots = plan.moves = plan.two_way = 0
    for index in range(1, plan.stops - 1):
        plan.two_way |= plan.is_fair and not _is_obstacle(plan, plan.task[index])
    dig_route(plan, draw_tour(plan, lane), moves, FAR if plan.route_high == FAR else moves)
    route, end = plan.pieces, plan.stops - 1
    if not route:  # the level is too small for any piece
        inset = plan.inset
        dig(plan, inset, inset, plan.width - inset, plan.height - inset, ROOM)
        return _WORST - 1
    miss = _BROKEN * (end - plan.next_task + (0 < plan.pin[plan.task[end]] != plan.stop[end]))
    if miss >= enough:
        return float(miss)
    plan.stop[end] = plan.pin[plan.task[end]] or plan.stop[end]
    draw_roofs(plan, 0, plan.sky)
    for index in range(1, plan.next_task):
        if plan.task[index] == plan.floor:  # from a height, a feat might be spared
            piece = plan.owner[plan.stop[index] + plan.stride]
            plan.roof[piece - 1] = plan.roof[piece] = 0
    _place_hazards(plan, 0)
    spots = plan.spots
    if _dig_branches(plan, route) and is_choosy:
        return _WORST
    _place_hazards(plan, spots)
    open_up(plan, route)
    for index in range(plan.stops):
        tile, is_done = plan.task[index], index < plan.next_task or index == end
        is_placed = _is_obstacle(plan, tile) or plan.left[tile] <= 0 < plan.had[tile]
        if is_done and (not is_placed or (index == end and plan.lock[tile])):
            put(plan, tile, plan.stop[index])
        plan.stop[index] = plan.where[tile] if is_done and is_placed else plan.stop[index]
    miss += _place_loot(plan)
    for tile in range(plan.tiles):
        if tile != plan.floor and tile != plan.wall:
            miss += max(0, plan.least[tile] - plan.had[tile])
    return float(miss)


@large_lean_kernel
def _list_tasks(plan: Plan) -> None:
    """Lists what must stand along the way: stops, keys, their doors, and the tools needed."""
    draw_tasks(plan)
    for tile in range(plan.tiles):
        doors = doors_of(plan, tile)
        for door in range(plan.tiles):
            wanted = plan.left[door] * (doors >> door & 1)
            for index in range(plan.stops):
                wanted -= plan.task[index] == door
            for _ in range(wanted):
                add_task(plan, door, first_task(plan, 1 << tile) % plan.stops + 1, FAR)
    for tile in range(plan.tiles):
        if plan.is_tool[tile] and plan.needed[tile]:
            add_task(plan, tile, 1, FAR)
    feats, first = plan.feats, 1
    for tile in range(plan.tiles):
        if plan.grants[tile] and plan.most[tile]:
            if first_task(plan, 1 << tile) == plan.stops:
                add_task(plan, tile, 1, 1)
            first = max(first, first_task(plan, 1 << tile) + 1)
    for bit in range(3):
        if feats >> bit & 1:
            add_task(plan, plan.floor, first, FAR)  # which stands for a feat
    for index in range(plan.stops):
        if plan.task[index] == plan.floor and feats:
            plan.feat[index] = max(0, one_of(plan, feats))
            feats &= ~(1 << plan.feat[index])


@large_lean_kernel
def _is_obstacle(plan: Plan, tile: int) -> bool:
    """Returns whether a task is a piece to get past, and not something to fetch."""
    return bool(plan.is_tool[tile] or plan.lock[tile] or tile == plan.floor)


@large_lean_kernel
def _is_loot(plan: Plan, tile: int) -> bool:
    is_special = plan.harms[tile] or plan.is_tool[tile] or plan.lock[tile]
    return bool(
        plan.left[tile] > 0 and not is_special and first_task(plan, 1 << tile) == plan.stops
    )


@large_lean_kernel
def _dig_branches(plan: Plan, route: int) -> bool:
    """Digs branches for what must be fetched, and for loot. Returns whether too few fitted."""
    loot, hidden, depth = 0, 0, 0.0
    for tile in range(plan.tiles):
        loot += plan.left[tile] * _is_loot(plan, tile)
        if plan.detour_low[tile] and _is_loot(plan, tile):
            hidden += (plan.left[tile] + 1) // 2
            depth = max(depth, aim_within(plan, plan.detour_low[tile], plan.detour_high[tile], 0.0))
    usual = int(plan.width * plan.height / _CELLS_PER_BRANCH * (0.5 + chance(plan)) + chance(plan))
    wanted, dug = max(hidden, min(loot, usual)), 0
    for index in range(1, plan.next_task + wanted):
        is_task, pieces, first = index < plan.next_task, route - 1, plan.pieces
        if is_task:
            if _is_obstacle(plan, plan.task[index]):
                continue
            pieces = min(pieces, plan.owner[plan.stop[index] + plan.stride] + 1)
        for tries in range(_TRIES_PER_BRANCH):
            more = between(plan, 0, 12 * (_TRIES_PER_BRANCH - tries) // _TRIES_PER_BRANCH)
            if dig_branch(plan, pieces, int(depth / 2) + 4 + more):
                draw_roofs(plan, first, plan.sky * (plan.y < plan.before[first, 1] - 1))
                dug += not is_task
                if is_task:
                    plan.spots -= 1
                    plan.stop[index] = plan.spot[plan.spots, 0]
                break
    return bool(dug < min(wanted - 1, 2) or dug < min(hidden, 2))


@large_lean_kernel
def _shuffle_spots(plan: Plan, first: int) -> int:
    """Lists the spots from `first` on in a random order, and returns their number."""
    for index in range(plan.spots - first):
        other = between(plan, 0, index)
        plan.listed[index] = plan.listed[other]
        plan.listed[other] = first + index
    return int(plan.spots - first)


@large_lean_kernel
def _place_hazards(plan: Plan, first: int) -> None:
    """Fills spots from `first` on with the hazards that are left."""
    spots = _shuffle_spots(plan, first)
    for index in range(2 * spots):  # the chasms come first
        spot = plan.spot[plan.listed[index % spots]]
        start, length, step, use, tile = spot[0], spot[1], spot[2], spot[3], -1
        for each in range(plan.tiles if use >= THORNS and (use == CHASM) == (index < spots) else 0):
            fits = use == THORNS or plan.had[each] + length <= plan.most[each]
            most = plan.left[tile] if tile >= 0 else -FAR * (use == CHASM)
            if plan.harms[each] and fits and plan.left[each] > most:
                tile = each
        length = length if use >= TRENCH or tile < 0 else min(length, plan.left[tile])
        for cell in range(start, start + length * step, step):
            is_bed = plan.tile[cell + plan.stride] == plan.wall and cell < plan.height * plan.stride
            is_bed &= use == THORNS or plan.dug[cell + plan.stride] == SHUT  # or a piece lies on it
            tile = tile if is_bed and plan.tile[cell] == plan.floor else -1
        for cell in range(start, start + length * step * (tile >= 0), step):
            put(plan, tile, cell)
            plan.dug[cell + plan.stride] = GROUND


@large_lean_kernel
def _place_loot(plan: Plan) -> float:
    """Puts loot in short rows, the secrets first. Returns by how much its detours seem to miss."""
    spots, miss, start, end = _shuffle_spots(plan, 0), 0.0, plan.stop[0], plan.stop[plan.stops - 1]
    for tile in range(plan.tiles):
        low, high, nearest = plan.detour_low[tile], plan.detour_high[tile], FAR
        direct = rehearse(plan, start, end)[0] if low and _is_loot(plan, tile) else 0
        for use, most in ((SECRET, 1), (SECRET, 3), (LOOT, 0), (LOOT, FAR)):
            for index in range(spots if _is_loot(plan, tile) and not (low and use == LOOT) else 0):
                spot, room = plan.spot[plan.listed[index]], most or between(plan, 1, 3)
                if spot[3] != use or plan.left[tile] <= 0:
                    continue
                if low and most == 1:
                    moves = rehearse(plan, start, spot[0])[0] + rehearse(plan, spot[0], end)[0]
                    plan.detour[index] = moves - direct if moves < FAR else FAR * (direct == FAR)
                detour = plan.detour[index] if low else FAR
                for cell in range(spot[0], spot[0] + min(room, spot[1]) * spot[2], spot[2]):
                    floats = plan.stands[tile] and plan.tile[cell + plan.stride] == plan.floor
                    is_free = plan.tile[cell] == plan.floor and not floats
                    if is_free and plan.left[tile] > 0 and detour >= low + 2:
                        put(plan, tile, cell)
                        nearest = min(nearest, detour)
                    detour -= 2
        miss += max(0, nearest - high) / 4 if low and nearest < FAR else 0
    return miss


@large_lean_kernel
def _rehearsed_route(plan: Plan) -> tuple[int, int]:
    moves, jumps, start = 0, 0, plan.stop[0]
    for index in range(1, plan.stops):
        tile, is_last = plan.task[index], index == plan.stops - 1
        if is_last or (index < plan.next_task and not _is_obstacle(plan, tile)):
            leg = rehearse(plan, start, plan.stop[index])
            moves, jumps, start = moves + leg[0], jumps + leg[1], plan.stop[index]
    return moves, jumps


@large_lean_kernel
def _idle_tasks(plan: Plan) -> int:
    """Counts the tools and keys that should be needed, and may not be."""
    idle = 0
    for tile in range(plan.tiles):
        off = (1 << tile if plan.is_tool[tile] else doors_of(plan, tile)) * plan.needed[tile]
        end = plan.stop[plan.stops - 1]
        if off and not off >> plan.tile[end] & 1:
            idle += may_be_won(plan, off)
    return idle
