"""The shape of play in a level of rooms, measured from its grid and the places of its rooms."""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.regions import regions_in

# Our metrics begin as the rows of `Wishes.shape`. In a game with locks these follow, with an order
# for each lock. The last counts the changes.
LOCK_DEPTH, FIRST_ORDER = 4, 5


@kernel
def measure(tiles: Ints, player: int, exit: int, grid: Bytes, boxes: Ints, values: Floats) -> None:
    """Writes all but the last of our metrics. `boxes` has each room's x, y, width and height."""
    height, width = grid.shape
    owners, count = np.full((height, width), t.NONE), len(boxes)
    for room in range(count):
        for y in range(boxes[room, 1], boxes[room, 1] + boxes[room, 3]):
            for x in range(boxes[room, 0], boxes[room, 0] + boxes[room, 2]):
                owners[y, x] = room
    near, start, has_exit = _neighbours(tiles, grid, owners, count), t.NONE, False
    rows = np.zeros((3, count + 1), np.int64)  # the last column is for no room
    steps, queue, exits = rows[0], rows[1], rows[2]
    for y in range(height):
        for x in range(width):
            start = owners[y, x] if start < 0 and grid[y, x] == player else start
            exits[owners[y, x]] |= grid[y, x] == exit
            has_exit |= grid[y, x] == exit
    start, goal, head, tail = max(start, 0), t.NONE, 0, 1
    queue[0], steps[start], ends, links = start, 1, 0, 0
    while head < tail:
        room, head, degree = queue[head], head + 1, 0
        for other in range(count):
            degree += near[room, other]
            if near[room, other] and not steps[other]:
                steps[other], queue[tail], tail = steps[room] + 1, other, tail + 1
        goal = room if goal < 0 and (exits[room] != 0 if has_exit else head == tail) else goal
        ends, links = ends + (degree == 1 and room != start and room != goal), links + degree
    values[t.ROOMS], values[t.MAIN_PATH] = count, steps[goal]
    values[t.BRANCHES], values[t.LOOPS] = ends, links // 2 - tail + 1
    measure_locks(tiles, player, exit, grid, values)


@kernel
def _neighbours(tiles: Ints, grid: Bytes, owners: Ints, count: int) -> Flags:
    """Marks the pairs of rooms that open cells join."""
    height, width = grid.shape
    is_corridor, near = np.zeros((height, width), np.bool_), np.zeros((count, count), np.bool_)
    for y in range(height):
        for x in range(width):
            is_corridor[y, x] = owners[y, x] < 0 and not tiles[grid[y, x], t.IS_SOLID]
    corridors = regions_in(is_corridor)
    is_outside = np.zeros(grid.size + 1, np.bool_)  # the sky and the pits join nothing
    for x in range(width):
        is_outside[corridors[0, x]] = is_outside[corridors[-1, x]] = True
    # A chain of the rooms that each corridor has met. The first of `lasts` counts the links.
    lasts, met = np.zeros(grid.size + 1, np.int64), np.zeros((2 * grid.size + 1, 2), np.int32)
    for cell in range(grid.size):
        (row, column), room = divmod(cell, width), owners.flat[cell]
        if room < 0 or tiles[grid[row, column], t.BARS]:
            continue
        for y, x in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if not (0 <= y < height and 0 <= x < width) or tiles[grid[y, x], t.IS_SOLID]:
                continue
            if owners[y, x] >= 0:
                near[room, owners[y, x]] |= owners[y, x] != room and not tiles[grid[y, x], t.BARS]
            if owners[y, x] >= 0 or is_outside[corridors[y, x]]:
                continue
            at = lasts[corridors[y, x]]
            while at and met[at, 0] != room:
                near[room, met[at, 0]] = near[met[at, 0], room] = True
                at = met[at, 1]
            if not at:
                lasts[0] += 1
                met[lasts[0], 0], met[lasts[0], 1] = room, lasts[corridors[y, x]]
                lasts[corridors[y, x]] = lasts[0]
    return near


@kernel
def measure_locks(tiles: Ints, player: int, exit: int, grid: Bytes, values: Floats) -> None:
    """Writes LOCK_DEPTH and the order of each lock, for a player who crosses any open cell."""
    orders, count = np.zeros(len(tiles), np.int64), 0
    for tile in range(len(tiles)):
        count += tiles[tile, t.OPENERS] != 0
    if not count:
        return
    opened = depth = 0
    for turn in range(1, count + 1):
        _, held, touched = _reach(tiles, player, grid, opened)
        for tile in range(len(tiles)):
            orders[tile] = turn if (held & touched & ~opened) >> tile & 1 else orders[tile]
        opened |= held & touched
    opened, count = 0, 0
    while True:
        seen, held, _ = _reach(tiles, player, grid, opened)
        if (exit >= 0 and seen >> exit & 1) or held == opened:
            break
        opened, depth = held, depth + 1
    values[LOCK_DEPTH] = depth
    for tile in range(len(tiles)):
        if tiles[tile, t.OPENERS]:
            values[FIRST_ORDER + count], count = orders[tile], count + 1


@kernel
def _reach(tiles: Ints, player: int, grid: Bytes, opened: int) -> tuple[int, int, int]:
    """Returns the bits of the tiles that the player gets to past the locks `opened`.

    With them come those of the locks whose keys lie there, and of the tiles beside them.
    """
    (height, width), cells = grid.shape, grid.ravel()
    queue, is_seen = np.zeros(len(cells), np.int64), np.zeros(len(cells), np.bool_)
    head = tail = seen = held = touched = 0
    for cell in range(len(cells)):
        if cells[cell] == player and not tail:
            queue[0], is_seen[cell], tail = cell, True, 1
    while head < tail:
        (row, column), head = divmod(queue[head], width), head + 1
        seen |= 1 << int(np.int64(grid[row, column]))
        for y, x in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if 0 <= y < height and 0 <= x < width:
                tile = int(np.int64(grid[y, x]))
                touched |= 1 << tile
                is_open = opened >> tile & 1 or not tiles[tile, t.IS_SOLID] | tiles[tile, t.OPENERS]
                if is_open and not is_seen[y * width + x]:
                    queue[tail], is_seen[y * width + x], tail = y * width + x, True, tail + 1
    for lock in range(len(tiles)):
        held |= (tiles[lock, t.OPENERS] & seen != 0) << lock
    return seen, held, touched


@kernel
def changes(
    tiles: Ints, floor: int, wall: int, grid: Bytes, cells: Ints, box: tuple[int, int, int, int]
) -> int:
    """Counts the cells of a room, drawn as in `Kit.cells`, that have changed as they may not."""
    (left, top, wide, high), wrong = box, 0
    for y in range(high):
        for x in range(wide):
            drawn, now = cells[y * wide + x, t.TILE], grid[top + y, left + x]
            if drawn != t.FREE and drawn != now:
                is_edge = min(x, y) == 0 or x == wide - 1 or y == high - 1
                is_sealed = is_edge and not tiles[drawn, t.IS_SOLID] and now == wall
                wrong += not (is_sealed or (drawn == floor and tiles[now, t.IS_COUNTED] > 0))
    return wrong


@kernel
def boxes_of(poses: Ints, placed: Ints) -> Ints:
    """Returns the boxes of some rows of `Layout.placed`."""
    boxes = np.zeros((len(placed), 4), np.int64)
    for room in range(len(placed)):
        pose = poses[placed[room, t.POSE]]
        boxes[room, 0], boxes[room, 1] = placed[room, t.X], placed[room, t.Y]
        boxes[room, 2], boxes[room, 3] = pose[t.WIDE], pose[t.HIGH]
    return boxes
