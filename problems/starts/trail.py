"""Leads a platformer's pieces through the level: the route by a random tour, and then branches."""

import pcgrl.problems.starts.course as course
from pcgrl.kernels.compiler import large_lean_kernel
from pcgrl.problems.starts.plan import (
    FAR,
    GROUND,
    NONE,
    SHUT,
    Plan,
    between,
    cell_at,
    chance,
    one_of,
)

_NEAR = 3  # so many of the latest pieces may be met
_WALL_JUMP, _DASH = 1, 2  # as in `traits.ABILITIES`
_TRIES, _TOURS = 10, 12
_STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))


@large_lean_kernel
def draw_tour(plan: Plan, lane: int) -> int:
    """Lists places to head for, by a walk over a coarse grid that never crosses itself.

    The grid's rows are about `lane` high. Returns about how many moves the tour takes.
    """
    width, height = plan.width - 2 * plan.inset, plan.height - 2 * plan.inset
    columns = min(max(1 + (width > 12), width // between(plan, 8, 13)), 40)
    rows = min(max(1, int(height / lane + 0.3)), 40)
    first, last = plan.pin[plan.task[0]], plan.pin[plan.task[plan.stops - 1]]
    for _ in range(_TOURS):
        x, y = between(plan, 0, columns - 1), between(plan, 0, rows - 1)
        if chance(plan) < 0.8:
            x = x if rows > columns else (columns - 1) * between(plan, 0, 1)
            y = y if rows < columns else (rows - 1) * (not plan.descends)
        if first:
            x, y = _share(plan, first, columns, rows)
        end = _share(plan, last, columns, rows) if last else (NONE, NONE)
        for index in range(columns * rows):
            plan.links[index] = 0
        plan.vias, wanted = 0, columns * rows * (0.6 + 0.6 * chance(plan))
        across = down = 0
        while True:
            plan.via[plan.vias, 0], plan.via[plan.vias, 1], plan.links[y * columns + x] = x, y, 1
            plan.vias, across, down, ways = plan.vias + 1, across | 1 << x, down | 1 << y, 0
            spans = across + 1 >> columns and down + 1 >> rows
            if (x, y) == end or (not last and spans and plan.vias >= wanted):
                break
            for dx, dy in _STEPS:
                to_x, to_y = plan.via[plan.vias - 1, 0] + dx, plan.via[plan.vias - 1, 1] + dy
                if (
                    0 <= to_x < columns
                    and 0 <= to_y < rows
                    and not plan.links[to_y * columns + to_x]
                ):
                    ways += 1
                    x, y = (to_x, to_y) if between(plan, 1, ways) == 1 else (x, y)
            if not ways:
                break
        if (x, y) == end if last else spans and 2 * plan.vias > columns * rows:
            break
    moves, top = 0, min(plan.lift, height - 2)
    for index in range(plan.vias):
        via, is_end = plan.via[index], index == 0 or index == plan.vias - 1
        x = int((via[0] + chance(plan)) * width / columns)
        if (via[0] == 0 or via[0] == columns - 1) and chance(plan) < 0.3 + is_end * (
            width > height
        ):
            x = 0 if via[0] == 0 else width - 1  # or much of the level is unused
        share = chance(plan) if rows == 1 else (via[1] + chance(plan)) / rows
        y = top + int((via[1] + share) * (height - 1 - top) / rows)
        via[0], via[1] = plan.inset + x, plan.inset + max(0, y)
        pin = first if index == 0 else last if is_end else 0
        if pin:
            via[0], via[1] = pin % plan.stride - 1, pin // plan.stride - 1
        if index:
            moves += max(abs(via[0] - plan.via[index - 1, 0]), abs(via[1] - plan.via[index - 1, 1]))
    return moves


@large_lean_kernel
def _share(plan: Plan, cell: int, columns: int, rows: int) -> tuple[int, int]:
    x, y = cell % plan.stride - 1, cell // plan.stride - 1
    return int(x * columns // plan.width), int(y * rows // plan.height)


@large_lean_kernel
def dig_route(plan: Plan, usual: int, least: float, most: float) -> None:
    """Digs along the tour, for `least` to `most` moves, and notes each task's cell in `stop`."""
    plan.way, plan.root, plan.near = 1 if 2 * plan.via[0, 0] < plan.width else -1, NONE, 0
    plan.x, plan.y, plan.heat, plan.next_task = plan.via[0, 0] - plan.way, plan.via[0, 1], 0, 1
    is_pinned, end = plan.pin[plan.task[0]] > 0, plan.pin[plan.task[plan.stops - 1]]
    course.begin(plan)
    course.walk(plan, 1 if is_pinned else between(plan, 1, min(3, plan.width // 8)), 3)
    plan.stop[0], plan.moves = cell_at(plan, plan.x, plan.y), 0
    course.walk(plan, int(plan.width > 3), 3)
    if not course.keep(plan):
        return
    via, fails, length, phase = 1, 0, max(1.0, min(max(usual, least), most)), chance(plan)
    x, y = plan.via[min(1, plan.vias - 1), 0], plan.via[min(1, plan.vias - 1), 1]
    for _ in range(8 * int(min(length, plan.width * plan.height / 4)) + 40):
        plan.near, waiting = plan.pieces - _NEAR, plan.stops - 1 - plan.next_task
        if (abs(x - plan.x) < 4 and abs(y - plan.y) < 4) or fails == 4 * _TRIES:
            via, fails = via + 1, 0
            x, y = between(plan, 0, plan.width - 1), between(plan, 2, plan.height - 2)
            if via < plan.vias or end:
                x, y = plan.via[min(via, plan.vias - 1), 0], plan.via[min(via, plan.vias - 1), 1]
        if not waiting and end:
            if via >= plan.vias - 1 and _arrives(plan, end):
                break
        elif not waiting and plan.moves >= least and (via >= plan.vias or plan.moves >= most):
            break
        is_due = waiting > 0 and plan.moves * (plan.stops - 1) > (plan.next_task - phase) * length
        if is_due and chance(plan) < 0.6 and _do(plan, plan.task[plan.next_task], x):
            continue
        if not add_piece(plan, x, y + 2 * plan.lift * (is_due and plan.y < 2 * plan.lift + 2)):
            fails += 1
            if fails % _TRIES == 0 and plan.pieces > 1:
                course.take_back(plan, max(1, plan.pieces - between(plan, 1, 1 + fails // _TRIES)))
    for more in range(0 if end else 2, 0, -1):
        course.begin(plan)
        course.walk(plan, more, 3)
        if course.keep(plan):
            break
    plan.stop[plan.stops - 1] = cell_at(plan, plan.x, plan.y)


@large_lean_kernel
def _arrives(plan: Plan, cell: int) -> bool:
    """Adds the piece that ends on a cell close by, and returns whether it fitted."""
    x, height = cell % plan.stride - 1, plan.y + 1 - cell // plan.stride
    if max(abs(x - plan.x), abs(height)) > 10:
        return False
    course.begin(plan)
    way = 1 if x > plan.x else -1
    if abs(height) > plan.lift:
        course.shaft(plan, height, _tool_for(plan, height), way)
    elif height:
        plan.way = way
        course.leap(plan, 0, height, 1, plan.wall)
    plan.way = way
    course.walk(plan, (x - plan.x) * way, 2)
    plan.fits &= plan.x == x
    return course.keep(plan)


@large_lean_kernel
def _do(plan: Plan, tile: int, x: int) -> bool:
    """Adds the piece in which the next task is needed, and returns whether it fitted."""
    course.begin(plan)
    if plan.is_tool[tile]:
        most = plan.bounce[tile] or 2 * plan.lift + 2
        height = between(plan, min(most, plan.lift + 2), most)
        course.shaft(plan, height, tile, _way_to(plan, x))
    elif tile == plan.floor and plan.feat[plan.next_task] == _DASH:
        width = plan.gap + between(plan, min(3, plan.dash), plan.dash - 1)
        course.leap(plan, width, 0, 3, plan.wall)
    elif tile == plan.floor:
        most = 4 * plan.lift if plan.feat[plan.next_task] == _WALL_JUMP else 2 * plan.lift - 1
        course.shaft(
            plan, between(plan, max(plan.lift + 1, most // 2), most), NONE, _way_to(plan, x)
        )
    elif plan.lock[tile]:
        course.gate(plan, tile)
    else:
        course.walk(plan, 2, 2)
    plan.stop[plan.next_task] = cell_at(plan, plan.x, plan.y)
    plan.next_task += 1
    return course.keep(plan)


@large_lean_kernel
def _way_to(plan: Plan, x: int) -> int:
    return 1 if x + between(plan, -3, 3) > plan.x else -1


@large_lean_kernel
def _tool_for(plan: Plan, height: int) -> int:
    """Draws what leads through a shaft: a tool, or else ledges of wall; or NONE, for a fall."""
    if height < 0 and not plan.two_way:
        return NONE
    tools = lacking = 0
    for tool in range(plan.tiles):
        cells = (1 if plan.bounce[tool] else abs(height)) * (1 + plan.needed[tool])
        if plan.is_tool[tool] and not 0 < plan.bounce[tool] < abs(height):
            tools |= (plan.had[tool] + cells <= plan.most[tool]) << tool
            lacking |= (plan.had[tool] < plan.least[tool]) << tool
    has_ledges = not tools or chance(plan) > 0.5 + plan.planks
    return one_of(plan, lacking or (1 << plan.wall if has_ledges else tools))


@large_lean_kernel
def add_piece(plan: Plan, x: int, y: int) -> bool:
    """Adds a piece in the level's style that leads toward a place. Returns whether it fitted."""
    course.begin(plan)
    lift, up, way = plan.lift, plan.y - y, _way_to(plan, x)
    steep, plank, has_hazards = abs(up) / (abs(up) + abs(x - plan.x) + 1), plan.wall, False
    for tile in range(plan.tiles):
        has_hazards |= plan.harms[tile] > 0 and plan.left[tile] > 0
        if plan.one_way[tile] and not plan.bounce[tile] and lift > 1:
            is_spare = plan.had[tile] + 3 + 6 * plan.needed[tile] <= plan.most[tile]
            plank = tile if is_spare else plank
    turns, is_hard = way != plan.way, chance(plan) < plan.hardness
    if plan.heat > between(plan, 1, 5) / (1.4 - min(1.0, plan.hardness)) and chance(plan) < 0.7:
        course.rest(plan, between(plan, 3, 5))
    elif up > 1 and plank != plan.wall and chance(plan) < plan.hops * (steep + turns):
        plan.way = way
        course.leap(
            plan, between(plan, 1, plan.gap), between(plan, max(2, lift - 1), lift), 2, plank
        )
    elif chance(plan) < (0.6 if turns else plan.shafts * steep * (abs(up) > lift)):
        height = between(plan, lift + 1 + turns, max(min(abs(up) + 2, 4 * lift), 2 * lift + 1))
        height *= 1 if up + between(plan, -2, 2) > 0 else -1
        course.shaft(plan, height, _tool_for(plan, height), way)
    elif is_hard and has_hazards and chance(plan) < 0.35 * (1 - steep):
        course.thorns(plan)
    else:
        height = max(-lift, min(lift, int(up * chance(plan) * 0.8) + between(plan, -1, 1)))
        width = between(plan, (plan.gap + 1) // 2, plan.gap) * (is_hard and chance(plan) < 0.8)
        tile = plank if width and chance(plan) < plan.planks else plan.wall
        if width or height < 0 or (height and (is_hard or up > lift)):
            course.leap(plan, width, height, between(plan, 2, 3 - (tile != plan.wall)), tile)
        else:
            course.rest(plan, between(plan, 2, 4))
    return course.keep(plan)


@large_lean_kernel
def dig_branch(plan: Plan, pieces: int, depth: int) -> bool:
    """Digs about `depth` moves into the wall from one of the route's first `pieces`, and back.

    Returns whether it found room. The last spot is then the branch's end.
    """
    x, y = between(plan, 0, plan.width - 1), between(plan, 0, plan.height - 1)
    root, least, first, claimed = 0, FAR, plan.pieces, plan.before[pieces, 7]
    for _ in range(8 if claimed and plan.dug[cell_at(plan, x, y)] == SHUT else 0):
        cell = plan.log[between(plan, 0, claimed - 1)] & 0xFFFFF
        while plan.tile[cell + plan.stride] == plan.floor:
            cell += plan.stride
        under, (row, column) = plan.tile[cell + plan.stride], divmod(cell, plan.stride)
        stands = row < plan.height and plan.tile[cell] == plan.floor and not plan.bounce[under]
        far = abs(column - 1 - x) + abs(row - 1 - y)
        if stands and not plan.harms[under] and plan.owner[cell] < pieces and far < least:
            root, least = cell, far
    if not root:
        return False
    plan.x, plan.y, plan.root = root % plan.stride - 1, root // plan.stride - 1, plan.owner[root]
    plan.way, plan.moves, plan.heat, plan.two_way = _way_to(plan, x), 0, 0, True
    for _ in range(2 * _TRIES):
        plan.near = max(first, plan.pieces - 2)
        plan.root = plan.root if plan.pieces < first + 2 else NONE
        is_deep = plan.moves + 3 >= depth and plan.pieces > first
        if is_deep or (plan.pieces == first and chance(plan) < 0.4):
            course.begin(plan)
            course.walk(plan, 3, 2 + is_deep)
            course.mark(plan, course.SECRET, plan.x, plan.y, 3 * is_deep, -plan.way)
            if course.keep(plan) and is_deep:
                if plan.dug[root + plan.stride] == SHUT:  # the bed of a trench must now stay
                    plan.dug[root + plan.stride] = GROUND
                return True
        if not is_deep or chance(plan) < 0.5:
            add_piece(plan, x, y)
    if plan.pieces > first:
        course.take_back(plan, first)
    return False
