"""Lays rooms on a canvas, and joins their doorways. All of it can be taken back."""

from pcgrl.core.arrays import Ints
from pcgrl.kernels.compiler import large_lean_kernel, lean_kernel
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.tables import (
    CORRIDOR,
    DOORWAY,
    JOINED,
    KIND,
    NONE,
    PAINT,
    ROCK,
    Kit,
    Layout,
    Wishes,
)

LONGEST_CORRIDOR, _LONGEST_STRAIGHT, _WIDEST_CORRIDOR = 16, 6, 3


@lean_kernel
def _paint(
    canvas: Ints, log: Ints, marks: Ints, cell: int, kind: int, tile: int, owner: int
) -> None:
    at = marks[t.LOGGED]
    log[at, 0], log[at, 1], log[at, 2] = canvas[cell, 0], canvas[cell, 1], canvas[cell, 2]
    log[at, 3], marks[t.LOGGED] = cell, at + 1
    canvas[cell, KIND], canvas[cell, PAINT], canvas[cell, t.OWNER] = kind, tile, owner


@lean_kernel
def _is_rim(settings: Ints, x: int, y: int) -> bool:
    return bool(min(x, y) <= 0 or x >= settings[t.WIDTH] - 1 or y >= settings[t.HEIGHT] - 1)


@large_lean_kernel
def fits(kit: Kit, settings: Ints, canvas: Ints, pose: int, left: int, top: int) -> bool:
    """Returns whether a pose may lie here. Where walls are shared, both rooms must stay whole."""
    wide, high, at = kit.poses[pose, t.WIDE], kit.poses[pose, t.HIGH], kit.poses[pose, t.AT]
    width, wall, border = settings[t.WIDTH], settings[t.WALL], settings[t.BORDER]
    if min(left, top) < 0 or left + wide > width or top + high > settings[t.HEIGHT]:
        return False
    for y in range(high):
        for x in range(wide):
            cell, tile = (top + y) * width + left + x, kit.cells[at + y * wide + x, t.TILE]
            kind, is_edge = canvas[cell, KIND], min(x, y) == 0 or x == wide - 1 or y == high - 1
            sealed = wall if tile == t.FREE or not kit.tiles[tile, t.IS_SOLID] else tile
            if border != NONE and sealed != border and _is_rim(settings, left + x, top + y):
                return False
            if kind == ROCK:
                continue
            if not (is_edge and settings[t.SHARES_WALLS]) or kind > DOORWAY:
                return False
            if sealed != (wall if kind == DOORWAY else canvas[cell, PAINT]):
                return False
    return True


@large_lean_kernel
def add(kit: Kit, settings: Ints, lay: Layout, pose: int, left: int, top: int) -> int:
    """Places a pose that fits, and returns its number among the placed rooms."""
    canvas, marks, room = lay.canvas, lay.marks, lay.marks[t.PLACED]
    wide, high, at = kit.poses[pose, t.WIDE], kit.poses[pose, t.HIGH], kit.poses[pose, t.AT]
    for column in range(t.PLACED_COLUMNS):
        lay.placed[room, column] = 0
    row, marks[t.PLACED] = lay.placed[room], room + 1
    row[t.POSE], row[t.X], row[t.Y], row[t.ENTRY], row[t.ONWARD] = pose, left, top, NONE, NONE
    row[t.FIRST_LINK], row[t.FIRST_LOGGED] = marks[t.LINKS], marks[t.LOGGED]
    _count(kit, lay, pose, 1)
    for y in range(high):
        for x in range(wide):
            cell = (top + y) * settings[t.WIDTH] + left + x
            kind, tile = t.INSIDE, kit.cells[at + y * wide + x, t.TILE]
            if min(x, y) == 0 or x == wide - 1 or y == high - 1:
                tile = settings[t.FLOOR] if tile == t.FREE else tile
                kind, was = t.EDGE if kit.tiles[tile, t.IS_SOLID] else DOORWAY, canvas[cell, KIND]
                if kind == DOORWAY and was != ROCK and canvas[cell, PAINT] != tile:
                    kind, tile = t.EDGE, settings[t.WALL]
            _paint(canvas, lay.log, marks, cell, kind, tile, room)
    return int(room)


@lean_kernel
def _count(kit: Kit, lay: Layout, pose: int, more: int) -> None:
    lay.used[kit.poses[pose, t.ROOM]] += more
    for tile in range(len(lay.have)):
        lay.have[tile] += more * kit.holds[pose, tile]


@large_lean_kernel
def take_back(kit: Kit, lay: Layout) -> None:
    """Removes the last room, with its links."""
    marks, log, room = lay.marks, lay.log, lay.marks[t.PLACED] - 1
    row = lay.placed[room]
    _count(kit, lay, row[t.POSE], -1)
    for link in range(row[t.FIRST_LINK], marks[t.LINKS]):
        lay.placed[lay.links[link, t.FROM], t.DEGREE] -= 1
        if lay.links[link, t.LINK_LOCK] != NONE:
            lay.have[lay.links[link, t.LINK_LOCK]] -= 1
    for at in range(marks[t.LOGGED] - 1, row[t.FIRST_LOGGED] - 1, -1):
        for column in range(3):
            lay.canvas[log[at, 3], column] = log[at, column]
    marks[t.PLACED], marks[t.LINKS], marks[t.LOGGED] = room, row[t.FIRST_LINK], row[t.FIRST_LOGGED]


@lean_kernel
def span(poses: Ints, doorways: Ints, pose: int, x: int, y: int, way: int) -> tuple[int, int, int]:
    """Returns the column or row of a doorway whose pose lies at x,y, and its two ends along it."""
    side, first, end = doorways[way, t.SIDE], doorways[way, t.FIRST], doorways[way, t.END]
    if side & 1:
        return x + (side == t.EAST) * (poses[pose, t.WIDE] - 1), y + first, y + end
    return y + (side == t.SOUTH) * (poses[pose, t.HIGH] - 1), x + first, x + end


@lean_kernel
def outward(side: int) -> int:
    """Returns the step, along its axis, that leads out of a side."""
    return 1 if side in (t.EAST, t.SOUTH) else -1


@large_lean_kernel
def mouth(kit: Kit, settings: Ints, lay: Layout, room: int, way: int) -> int:
    """Returns the cell, near the middle of a doorway, that has rock before it; or NONE."""
    row, side, width = lay.placed[room], kit.doorways[way, t.SIDE], settings[t.WIDTH]
    line, low, high = span(kit.poses, kit.doorways, row[t.POSE], row[t.X], row[t.Y], way)
    along, across = (1, width) if side & 1 else (width, 1)
    if 0 <= line + outward(side) < settings[t.WIDTH if side & 1 else t.HEIGHT]:
        for step in range(high - low):
            cell = line * along + (low + (step + (high - low) // 2) % (high - low)) * across
            ahead = lay.canvas[cell + outward(side) * along, KIND]
            if lay.canvas[cell, KIND] == DOORWAY and ahead == ROCK:
                return int(cell)
    return NONE


@large_lean_kernel
def _may_dig(settings: Ints, canvas: Ints, cell: int) -> bool:
    """Returns whether a cell is rock that no other link touches."""
    width = settings[t.WIDTH]
    if canvas[cell, KIND] != ROCK or _is_rim(settings, cell % width, cell // width):
        return False
    sideways = max(canvas[cell - 1, KIND], canvas[cell + 1, KIND])
    return bool(max(sideways, canvas[cell - width, KIND], canvas[cell + width, KIND]) < JOINED)


@large_lean_kernel
def _is_clear(settings: Ints, canvas: Ints, cell: int, step: int, gap: int) -> bool:
    """Returns whether the doorway's `cell` faces another, with `gap` cells of rock between."""
    width = settings[t.WIDTH]
    for end in (cell, cell + (gap + 1) * step):
        is_border = settings[t.BORDER] != NONE and _is_rim(settings, end % width, end // width)
        if is_border or (canvas[end, KIND] != DOORWAY and canvas[end, KIND] != JOINED):
            return False
    for at in range(1, gap + 1):  # noqa: SIM110
        if not _may_dig(settings, canvas, cell + at * step):
            return False
    return True


@large_lean_kernel
def _open(settings: Ints, lay: Layout, cell: int) -> None:
    canvas = lay.canvas
    kind = CORRIDOR if canvas[cell, KIND] == ROCK else JOINED
    tile = settings[t.FLOOR] if kind == CORRIDOR else canvas[cell, PAINT]
    _paint(canvas, lay.log, lay.marks, cell, kind, tile, canvas[cell, t.OWNER])


@large_lean_kernel
def join_straight(
    kit: Kit, settings: Ints, lay: Layout, ends: tuple[int, int, int, int], longest: int, lock: int
) -> int:
    """Joins two doorways that face each other, by one cell if they get a `lock`.

    `ends` are a placed room and its doorway, twice. Returns a cell of the link, or NONE.
    """
    a, b, side = lay.placed[ends[0]], lay.placed[ends[2]], kit.doorways[ends[1], t.SIDE]
    line, low, high = span(kit.poses, kit.doorways, a[t.POSE], a[t.X], a[t.Y], ends[1])
    other, first, end = span(kit.poses, kit.doorways, b[t.POSE], b[t.X], b[t.Y], ends[3])
    low, high, gap = max(low, first), min(high, end), (other - line) * outward(side) - 1
    if kit.doorways[ends[3], t.SIDE] != side ^ 2 or not -1 <= gap <= longest:
        return NONE
    along, across = (1, settings[t.WIDTH]) if side & 1 else (settings[t.WIDTH], 1)
    step, base = along * outward(side), line * along
    while low < high and not _is_clear(settings, lay.canvas, base + (high - 1) * across, step, gap):
        high -= 1
    first = high
    while first > low and _is_clear(settings, lay.canvas, base + (first - 1) * across, step, gap):
        first -= 1
    widest = 1 if lock != NONE else _WIDEST_CORRIDOR if gap > 0 else t.FAR
    if high - first > widest:  # from the side, a doorway keeps its ground
        high -= 0 if settings[t.SIDE_VIEW] and side & 1 else (high - first - widest) // 2
        first = high - widest
    for lane in range(first, high):
        for at in range(gap + 2):
            _open(settings, lay, base + lane * across + at * step)
    return int(base + first * across + step * (gap > 0)) if first < high else NONE


@large_lean_kernel
def _join_round(kit: Kit, settings: Ints, lay: Layout, ends: tuple[int, int, int, int]) -> int:
    """Digs a shortest corridor between two doorways. Returns its first cell, or NONE."""
    width, search = settings[t.WIDTH], lay.search
    start = mouth(kit, settings, lay, ends[0], ends[1])
    goal = mouth(kit, settings, lay, ends[2], ends[3])
    apart = abs(start % width - goal % width) + abs(start // width - goal // width)
    if min(start, goal) == NONE or apart > LONGEST_CORRIDOR:
        return NONE
    for cell in (start, goal):
        if _is_rim(settings, cell % width, cell // width):
            return NONE
    lay.marks[t.SEARCHES] += 1
    head, tail, now = 0, 1, lay.marks[t.SEARCHES]
    search[0, 3], search[start, 0], search[start, 2] = start, now, 0
    while head < tail:
        cell, head = search[head, 3], head + 1
        for near in (cell - 1, cell + 1, cell - width, cell + width):
            if near == goal and cell != start:
                _open(settings, lay, goal)
                while cell != start:
                    _open(settings, lay, cell)
                    near, cell = cell, search[cell, 1]
                _open(settings, lay, start)
                return int(near)
            is_new = search[near, 0] != now and search[cell, 2] < LONGEST_CORRIDOR
            if is_new and _may_dig(settings, lay.canvas, near):
                search[near, 0], search[near, 1], search[near, 2] = now, cell, search[cell, 2] + 1
                search[tail, 3], tail = near, tail + 1
    return NONE


@large_lean_kernel
def link(kit: Kit, ask: Wishes, lay: Layout, ends: tuple[int, int, int, int], lock: int) -> bool:
    """Joins a doorway of an earlier room to one of the last, if it can, with a `lock` or NONE."""
    settings = ask.settings
    is_climb = settings[t.SIDE_VIEW] and not kit.doorways[ends[1], t.SIDE] & 1
    cell = join_straight(kit, settings, lay, ends, 0 if is_climb else _LONGEST_STRAIGHT, lock)
    if cell == NONE and not settings[t.SIDE_VIEW]:
        cell = _join_round(kit, settings, lay, ends)
    if cell == NONE:
        return False
    if lock != NONE:
        is_floor = lay.canvas[cell, PAINT] == settings[t.FLOOR]
        may_lie = kit.tiles[lock, t.IS_COUNTED] or lay.canvas[cell, KIND] == CORRIDOR
        lay.have[lock] += is_floor and may_lie
        lock = lock if is_floor and may_lie else NONE
    row = lay.links[lay.marks[t.LINKS]]
    row[t.FROM], row[t.TO], row[t.LINK_LOCK], row[t.LINK_CELL] = ends[0], ends[2], lock, cell
    lay.marks[t.LINKS] += 1
    lay.placed[ends[0], t.DEGREE] += 1
    lay.placed[ends[2], t.DEGREE] += 1
    return True
