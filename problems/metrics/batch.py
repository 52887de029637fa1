"""One kernel that measures a batch of a game file's levels, and draws their planes.

For some kinds it stands in for `reader.py`, to which a test holds it equal.
"""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import PLANE_ON, Bytes, Cells, Ints
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.measures.counting import survey
from pcgrl.problems.measures.floods import (
    REGION_PLANES,
    Board,
    draw_region_planes,
    flood,
    load,
    longest_path,
    new_board,
)
from pcgrl.problems.measures.regions import regions_of
from pcgrl.problems.rules.route_search import (
    Layout,
    RouteQuery,
    build_walls,
    parts_of,
    travel,
    winning_states,
)
from pcgrl.problems.rules.walking import FAR, draw_distances, draw_ways, nearest, walk_from
from pcgrl.problems.solving.breadth_first import NO_WIN, Search, new_search, step_back

COUNT, REGIONS, ROUTE, JUMPS, NEAREST, LONGEST_PATH, ON_GROUND, ACROSS, DOWN, SHORT_BY = range(10)
BORDER, REACHABLE, ELSEWHERE = 10, 11, 12  # the caller measures a metric that is ELSEWHERE
KIND_NUMBERS = {
    "count": COUNT, "regions": REGIONS, "route": ROUTE, "jumps": JUMPS, "nearest": NEAREST,
    "longest_path": LONGEST_PATH, "on_ground": ON_GROUND, "symmetry": ACROSS,
    "reachable": REACHABLE,
}  # fmt: skip
PLANES = (*REGION_PLANES, "from_start", "from_later_stop", "first_leg", "later_legs", "fault")
FROM_START, FROM_LATER_STOP, FIRST_LEG, LATER_LEGS, FAULT = range(3, 8)


class Plan(NamedTuple):
    """Sets of tiles are a bit for each."""

    # [metric] = kind, tiles, number of stops, and then the stops. JUMPS and SHORT_BY of the way
    # to win have no tiles.
    metrics: Ints
    traits: Ints
    win: int  # the metric that is the way to win
    blocking: int  # for regions
    ground: int
    unique: int
    falls: bool
    keys: int


class _Scratch(NamedTuple):
    board: Board
    search: Search
    walls: Bytes
    counts: Ints  # by tile
    places: Ints  # by tile: a cell of the board
    walks: Cells  # two sets of distances


@kernel
def measure(
    grids: Bytes, rows: Ints, values: Ints, planes: Bytes, plan: Plan, layout: Layout
) -> None:
    """Measures the `rows` of `grids` by a game's `plan`, as `Problem.measure` does."""
    height, width = grids.shape[1:]
    board, tiles = new_board(height, width), np.empty((2, len(plan.traits)), np.int64)
    walls = np.empty((1 << plan.keys, height, width), np.uint8)
    walks = np.empty((2, len(board.visits)), np.int32)
    scratch = _Scratch(board, new_search(height << layout.y), walls, tiles[0], tiles[1], walks)
    regions = regions_of(board, grids, rows, plan.blocking)
    for i, row in enumerate(rows):
        grid, out, drawn = grids[row], values[row], planes[row]
        survey(board, grid, scratch.counts, scratch.places)
        jumps, short_by = 0, 0
        load(board, grid, plan.blocking)
        if planes.size:
            draw_region_planes(board, drawn)
        if plan.metrics[plan.win, 0] == ROUTE:
            out[plan.win], jumps, short_by = _route(plan, layout, scratch, grid, plan.win, drawn)
        for metric in range(len(plan.metrics)):
            kind, chosen = plan.metrics[metric, 0], plan.metrics[metric, 1]
            if kind == COUNT:
                out[metric] = _count(scratch.counts, chosen)
            elif kind == REGIONS:
                out[metric] = regions[i]
            elif kind == SHORT_BY:
                out[metric] = short_by
            elif kind == LONGEST_PATH:
                out[metric] = _longest(plan, scratch, grid, drawn, metric == plan.win)
            elif kind == ON_GROUND:
                out[metric] = _on_ground(grid, chosen, plan.ground, drawn)
            elif kind in (ACROSS, DOWN):
                out[metric] = _symmetry(grid, chosen, kind == DOWN, drawn)
            elif kind == BORDER:
                out[metric] = _gaps(grid, chosen)
            elif kind >= REACHABLE:
                continue
            elif not chosen:
                out[metric] = jumps
            elif metric != plan.win:
                length, own_jumps, _ = _route(plan, layout, scratch, grid, metric, drawn)
                out[metric] = own_jumps if kind == JUMPS else length
        for metric in range(len(plan.metrics)):  # last, since it needs the length of the win
            if plan.metrics[metric, 0] == REACHABLE:
                touched = _touched(plan, layout, scratch, grid, out[plan.win] > 0)
                out[metric] = _per_cent_touched(grid, touched, plan.metrics[metric, 1], drawn)


@lean_kernel
def _count(counts: Ints, chosen: int) -> int:
    total = 0
    for tile in range(len(counts)):
        total += counts[tile] * ((chosen >> tile) & 1)
    return total


@lean_kernel
def _gaps(grid: Bytes, border: int) -> int:
    (height, width), gaps = grid.shape, 0
    for y in range(height):
        for x in range(0, width, max(1, width - 1) if 0 < y < height - 1 else 1):
            gaps += 1 - (border >> grid[y, x] & 1)
    return gaps


@kernel
def _route(
    plan: Plan, layout: Layout, scratch: _Scratch, grid: Bytes, metric: int, planes: Bytes
) -> tuple[int, int, int]:
    """Returns a route's moves and jumps, and how far the player falls short of all its stops."""
    kind, starts = plan.metrics[metric, 0], plan.metrics[metric, 1]
    stops = plan.metrics[metric, 3 : 3 + plan.metrics[metric, 2]]
    is_win, worst = metric == plan.win, len(stops) * _most_per_stop(grid)
    draws, involved, singles = is_win and planes.size > 0, starts, 0
    repeats = False  # to visit a tile twice running, the player must step off it
    for index, stop in enumerate(stops):
        involved |= stop
        repeats |= stop == (stops[index - 1] if index else starts)
    for tile in range(len(scratch.counts)):
        singles |= (scratch.counts[tile] == 1) << tile
    if involved & plan.unique & ~singles or (is_win and starts & ~singles):
        return 0, 0, worst
    # Floods are quicker than the search, where nothing but walls matters.
    if not (plan.falls or plan.keys or involved & plan.blocking):
        if kind == NEAREST and _count(scratch.counts, starts) == 1:
            walk_from(scratch.board, _place(scratch, starts), scratch.walks[0])
            return nearest(grid, scratch.walks[0], stops[0]), 0, 0
        if kind != NEAREST and not involved & ~singles and not repeats:
            return _walk(scratch, grid, starts, stops, planes, draws)
    build_walls(grid, plan.traits, stops[0] if kind == NEAREST else 0, scratch.walls)
    trip = RouteQuery(grid, scratch.walls, plan.traits, stops, layout, plan.falls)
    search, best, jumps, short_by = scratch.search, FAR, 0, worst
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            if (starts >> grid[y, x]) & 1:
                reached, win = travel(search, trip, x, y, draws)
                if win != NO_WIN and (search.length[win], search.tally[win]) < (best, jumps):
                    best, jumps, short_by = search.length[win], search.tally[win], 0
                elif is_win:
                    short_by = _short_by(scratch, trip, reached)
                if draws:
                    _draw_search(search, layout, reached, win, planes)
    return best if best < FAR else 0, jumps, short_by


@lean_kernel
def _most_per_stop(grid: Bytes) -> int:
    return int(1 + (grid.shape[0] + grid.shape[1]) // 4)


@lean_kernel
def _place(scratch: _Scratch, chosen: int) -> int:
    """Returns a cell that has one of these tiles, or 0."""
    place = 0
    for tile in range(len(scratch.counts)):
        if (chosen >> tile) & 1 and scratch.counts[tile]:
            place = scratch.places[tile]
    return place


@kernel
def _walk(
    scratch: _Scratch, grid: Bytes, start: int, stops: Ints, planes: Bytes, draws: bool
) -> tuple[int, int, int]:
    board, here, length = scratch.board, _place(scratch, start), 0
    from_here, from_there = scratch.walks[0], scratch.walks[1]
    for index, stop in enumerate(stops):
        there = _place(scratch, stop)
        walk_from(board, here, from_here)
        if draws:
            walk_from(board, there, from_there)
            draw_distances(from_here, planes, FROM_LATER_STOP if index else FROM_START)
            leg = LATER_LEGS if index else FIRST_LEG
            draw_ways(from_here, from_there, from_here[there], planes, leg)
        if from_here[there] == FAR:
            return 0, 0, (len(stops) - index) * _most_per_stop(grid) // 2
        length, here = length + from_here[there], there
    return length, 0, 0


@lean_kernel
def _short_by(scratch: _Scratch, trip: RouteQuery, reached: int) -> int:
    """Falls as the player makes more stops, and comes nearer to the next."""
    most, best = _most_per_stop(trip.grid), FAR
    for index in range(reached):
        x, y, _, stop, _ = parts_of(trip.layout, scratch.search.queue[index])
        at_y, at_x = divmod(_place(scratch, trip.stops[stop]), scratch.board.stride)
        gap = abs(at_x - 1 - x) + abs(at_y - 1 - y) if at_y else most
        best = min(best, (len(trip.stops) - 1 - stop) * most + max(1, min(most, gap)))
    return best


@kernel
def _draw_search(search: Search, layout: Layout, reached: int, win: int, planes: Bytes) -> None:
    span = 2 * (planes.shape[0] + planes.shape[1])
    for index in range(reached - 1, -1, -1):
        state = search.queue[index]
        x, y, _, stop, _ = parts_of(layout, state)
        shade = min(PLANE_ON, PLANE_ON // 2 + PLANE_ON * search.length[state] // (2 * span))
        planes[y, x, FROM_LATER_STOP if stop else FROM_START] = shade
    while win != NO_WIN and search.length[win] > 0:
        win = step_back(search, win)[0]
        x, y, _, stop, _ = parts_of(layout, win)
        planes[y, x, LATER_LEGS if stop else FIRST_LEG] = PLANE_ON


@kernel
def _longest(plan: Plan, scratch: _Scratch, grid: Bytes, planes: Bytes, is_win: bool) -> int:
    _, _, length, entrance, way_out = longest_path(scratch.board, grid, plan.blocking)
    if is_win and length and planes.size:
        walk_from(scratch.board, entrance, scratch.walks[0])
        walk_from(scratch.board, way_out, scratch.walks[1])
        draw_distances(scratch.walks[0], planes, FROM_START)
        draw_distances(scratch.walks[1], planes, FROM_LATER_STOP)
        draw_ways(scratch.walks[0], scratch.walks[1], length, planes, FIRST_LEG)
    return length


@kernel
def _touched(plan: Plan, layout: Layout, scratch: _Scratch, grid: Bytes, can_win: bool) -> Bytes:
    """Returns 1 for each cell that some winning play touches."""
    touched, board, row = np.zeros(grid.shape, np.uint8), scratch.board, plan.metrics[plan.win]
    if can_win and row[0] == ROUTE:
        build_walls(grid, plan.traits, 0, scratch.walls)
        trip = RouteQuery(grid, scratch.walls, plan.traits, row[3 : 3 + row[2]], layout, plan.falls)
        y, x = divmod(_place(scratch, row[1]), board.stride)
        for state in winning_states(scratch.search, trip, x - 1, y - 1):
            x, y, _, _, _ = parts_of(layout, state)
            touched[y, x] = 1
    elif can_win:  # a maze, whose play ends at its exit
        _, _, _, entrance, way_out = longest_path(board, grid, plan.blocking)
        board.visits[way_out] = board.visits[0]
        for cell in board.queue[: flood(board, entrance)[0]]:
            touched[cell // board.stride - 1, cell % board.stride - 1] = 1
        touched[way_out // board.stride - 1, way_out % board.stride - 1] = 1
    return touched


@kernel
def _per_cent_touched(grid: Bytes, touched: Bytes, chosen: int, planes: Bytes) -> int:
    total = reached = 0
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            if (chosen >> grid[y, x]) & 1:
                total, reached = total + 1, reached + int(touched[y, x])
                if planes.size and not touched[y, x]:
                    planes[y, x, FAULT] = PLANE_ON
    return 100 * reached // total if total else 100


@kernel
def _on_ground(grid: Bytes, chosen: int, ground: int, planes: Bytes) -> int:
    total = standing = 0
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            if (chosen >> grid[y, x]) & 1:
                stands = y + 1 == grid.shape[0] or (ground >> grid[y + 1, x]) & 1 != 0
                total, standing = total + 1, standing + stands
                if planes.size and not stands:
                    planes[y, x, FAULT] = PLANE_ON
    return 100 * standing // total if total else 100


@kernel
def _symmetry(grid: Bytes, chosen: int, top_to_bottom: bool, planes: Bytes) -> int:
    height, width = grid.shape
    alike = 0
    for y in range(height):
        for x in range(width):
            other = grid[height - 1 - y, x] if top_to_bottom else grid[y, width - 1 - x]
            same = (chosen >> grid[y, x]) & 1 == (chosen >> other) & 1
            alike += same
            if planes.size and not same:
                planes[y, x, FAULT] = PLANE_ON // 2
    return 100 * alike // grid.size
