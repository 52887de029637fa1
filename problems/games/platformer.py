"""A one-screen platformer: fetch the key, avoid the spikes, reach the exit."""

from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from pcgrl.core import Metric, Range, Size, Starts, Tile, Verdict
from pcgrl.core.arrays import PLANE_ON, Bytes, Flags, Ints, Streams
from pcgrl.core.tuning import Tuning
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.builders.platformer import PLATFORMS
from pcgrl.problems.games.played_by_tiles import PlayedByTiles
from pcgrl.problems.measures.bitboards import STRETCH, matching, ones
from pcgrl.problems.measures.counting import lowest_bits, survey
from pcgrl.problems.measures.floods import REGION_PLANES, Board, draw_region_planes, load, new_board
from pcgrl.problems.measures.measuring import Measuring
from pcgrl.problems.measures.regions import regions_of
from pcgrl.problems.rules import traits
from pcgrl.problems.rules.jumping import (
    DIAMOND,
    EXIT,
    JUMP,
    KEY,
    LEGS_PER_STOP,
    PLAYER,
    SOLID,
    SPIKE,
    STATES_PER_CELL,
    WITH_KEY,
    advance,
    is_solid,
    reach,
)
from pcgrl.problems.rules.tile_rules import HOPS, TileRules
from pcgrl.problems.solving.breadth_first import NO_WIN, Search, new_search, step_back
from pcgrl.problems.starts.ledges import Ledges

if TYPE_CHECKING:
    from pcgrl.problems.portable import Referee

_BLOCKING = 1 << SOLID | 1 << SPIKE
# Columns of `values`, in the order of `metrics`.
_PLAYERS, _EXITS, _KEYS, _DIAMONDS, _SPIKES, _REGIONS, _FLOATING = range(7)
_SOLUTION_LENGTH, _JUMPS, _OUT_OF_REACH, _CLUTTER, _TIGHT_JUMPS = range(7, 12)
_REACHED, _REACHED_WITH_KEY, _ROUTE, _ROUTE_WITH_KEY, _TAKE_OFF = range(3, 8)


class PlatformRules(PlayedByTiles):
    """The measures and moves that platformer and ddave share."""

    version = 2
    metrics_added = MappingProxyType({2: ("tight_jumps",)})
    side_view = True
    moves = {"w": "wait", "l": "left", "r": "right", "j": "jump"}
    generation_starts = Ledges(platformer_tiles=True)
    planes = (*REGION_PLANES, "reached", "reached_with_key", "route", "route_with_key", "take_off")

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> None:
        _measure(grids, rows, values, planes)

    def measuring(self, planes: Bytes) -> Measuring:
        """Returns the kernel of `measure`, for search."""
        return _measure, (planes,)

    def solve(self, grid: Bytes) -> Verdict:
        return self._solve_with_key(grid, KEY, EXIT, " with the key")

    def referee(self) -> "Referee":
        """Returns its rules, for an export."""
        from pcgrl.problems.games.referees import parts, route

        measure = parts.measure_by(_measure, len(self.metrics))
        return route.route_referee(
            self, self.tile_rules, 1 << PLAYER | 1 << KEY | 1 << EXIT, measure
        )

    @cached_property
    def tile_rules(self) -> TileRules:
        return self._rules([KEY, EXIT], {SPIKE: {traits.DEADLY: 1}}, movement=HOPS)


class Platformer(PlatformRules):
    """The player wins by reaching the exit with the key, and dies on a spike."""

    name = "platformer"
    summary = "ledges, spikes, a key and an exit, with jumps between"
    default_size = Size(16, 9)
    builder = PLATFORMS
    tuning = Tuning(mends="always")
    tiles = (
        Tile("empty", ".", start=0.5),
        Tile("solid", "#", start=0.3, solid=True),
        Tile("player", "@", start=0.02, unique=True, grounded=True),
        Tile("exit", "E", start=0.02, unique=True, grounded=True),
        Tile("diamond", "$", start=0.04, collectible=True),
        Tile("key", "k", start=0.02, unique=True, collectible=True),
        Tile("spike", "^", start=0.1, grounded=True),
    )
    metrics = (
        Metric("players", Range(1, 1), weight=3, counts=("player",)),
        Metric("exits", Range(1, 1), weight=3, counts=("exit",)),
        Metric("keys", Range(1, 1), weight=3, counts=("key",)),
        Metric(
            "diamonds",
            Range(1, 3),
            weight=2,
            scales_with="area",
            counts=("diamond",),
            spread=(0, 6),
        ),
        Metric(
            "spikes", Range(3, 8), weight=3, scales_with="area", counts=("spike",), spread=(0, 12)
        ),
        Metric("regions", Range(1, 1), weight=3, parted_by=("solid", "spike")),
        Metric("floating", Range(0, 0), weight=2),
        Metric(
            "solution_length",
            Range(24),
            weight=0.5,
            scales_with="length",
            spread=(18, 50),
            legs=2 * LEGS_PER_STOP,
        ),
        Metric("jumps", Range(3), scales_with="length", spread=(2, 8), legs=2 * LEGS_PER_STOP),
        Metric("out_of_reach", Range(0, 0), in_goal=False),
        Metric("clutter", Range(0, 0), in_goal=False),
        Metric("tight_jumps", weight=2, legs=2 * LEGS_PER_STOP),
    )

    @property
    def usual_starts(self) -> Starts | None:
        """What `draw_starts` draws."""
        return self.generation_starts

    def draw_starts(self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        self.draw_generation_starts(grids, locks, streams, rows)


@kernel
def _measure(grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> None:
    height, width = grids.shape[1:]
    board, search = new_board(height, width), new_search(height * width * STATES_PER_CELL)
    counts, places = np.empty(7, np.int64), np.empty(7, np.int64)
    is_inner = np.ones(height * width + STRETCH, np.uint8)
    moves = np.empty(len(search.queue), np.uint8)
    for y in range(height):
        is_inner[y * width] = is_inner[(y + 1) * width - 1] = 0
    regions = regions_of(board, grids, rows, _BLOCKING)
    for i, row in enumerate(rows):
        grid, out = grids[row], values[row]
        survey(board, grid, counts, places)
        out[_FLOATING], out[_CLUTTER] = _untidiness(board.flat_cells, is_inner, width)
        out[_PLAYERS], out[_EXITS], out[_KEYS] = counts[PLAYER], counts[EXIT], counts[KEY]
        out[_DIAMONDS], out[_SPIKES] = counts[DIAMOND], counts[SPIKE]
        out[_REGIONS] = regions[i]
        out[_SOLUTION_LENGTH] = out[_JUMPS] = out[_TIGHT_JUMPS] = 0
        # The worst value stands in while a landmark is missing, so that adding it never costs.
        out[_OUT_OF_REACH] = (width + height) // 2
        if planes.size:
            load(board, grid, _BLOCKING)
            draw_region_planes(board, planes[row])
        complete = counts[EXIT] == 1 and counts[KEY] == 1
        if counts[PLAYER] != 1 or not (complete or planes.size):
            continue
        reached, win = reach(search, grid, _in_reading_order(board, places[PLAYER]))
        if complete and win != NO_WIN:
            out[_SOLUTION_LENGTH], out[_JUMPS] = search.length[win], search.tally[win]
            out[_OUT_OF_REACH] = 0
            out[_TIGHT_JUMPS] = _tight_jumps(search, grid, win, moves)
        elif complete:
            gap = _gap(search, reached, width, places[KEY], places[EXIT])
            out[_OUT_OF_REACH] = min(out[_OUT_OF_REACH], gap)
        if planes.size:
            _draw_reach(search, reached, win if complete else NO_WIN, planes[row])


@lean_kernel
def _tight_jumps(search: Search, grid: Bytes, state: int, moves: Bytes) -> int:
    """Counts the jumps on the way to `state` that fail if they begin a cell to either side."""
    tight, width = 0, grid.shape[1]
    landed_after, landed_row = search.length[state], state // STATES_PER_CELL // width
    while search.length[state] > 0:
        after = state
        state, moves[search.length[after] - 1] = step_back(search, after)
        y, x = divmod(state // STATES_PER_CELL, width)
        if search.tally[after] > search.tally[state]:
            flight = moves[search.length[state] : landed_after]
            has_slack = _lands(grid, x - 1, y, flight, landed_row)
            tight += not (has_slack or _lands(grid, x + 1, y, flight, landed_row))
        if is_solid(grid, x, y + 1):
            landed_after, landed_row = search.length[state], y
    return tight


@lean_kernel
def _lands(grid: Bytes, x: int, y: int, moves: Bytes, row: int) -> bool:
    """Returns whether a player can stand at (x, y), and stands alive in `row` after `moves`."""
    if is_solid(grid, x, y) or grid[y, x] == SPIKE or not is_solid(grid, x, y + 1):
        return False
    air = 0
    for move in moves:
        x, y, air, _ = advance(grid, x, y, air, int(np.int64(move)))
        if grid[y, x] == SPIKE:
            return False
    return y == row and is_solid(grid, x, y + 1)


@lean_kernel
def _untidiness(flat_cells: Bytes, is_inner: Bytes, width: int) -> tuple[int, int]:
    """Returns `floating` and `clutter` of a flat level, outside which all is solid.

    Clutter is solids that touch no other, and spikes buried under a solid.
    """
    floating, clutter, cells = 0, 0, len(is_inner) - STRETCH
    for start in range(0, cells, STRETCH):
        here, within = width + start, lowest_bits(cells - start)
        hangs = ~matching(flat_cells, here + width, SOLID) & within
        covered, spikes = (
            matching(flat_cells, start, SOLID),
            matching(flat_cells, here, SPIKE) & within,
        )
        standing = spikes | matching(flat_cells, here, PLAYER) | matching(flat_cells, here, EXIT)
        beside = matching(flat_cells, here - 1, SOLID) | matching(flat_cells, here + 1, SOLID)
        lone = matching(flat_cells, here, SOLID) & matching(is_inner, start, 1) & hangs
        floating += ones(standing & hangs)
        clutter += ones(lone & ~covered & ~beside) + ones(spikes & covered)
    return floating, clutter


@lean_kernel
def _in_reading_order(board: Board, cell: int) -> int:
    y, x = divmod(cell, board.stride)
    return (y - 1) * (board.stride - 2) + x - 1


@lean_kernel
def _gap(search: Search, reached: int, width: int, key: int, way_out: int) -> int:
    """Returns by how many cells the player misses the key and the exit, two cells of a Board."""
    to_key = to_exit = to_exit_with_key = len(search.queue)
    (key_y, key_x), (exit_y, exit_x) = divmod(key, width + 2), divmod(way_out, width + 2)
    for state in search.queue[:reached]:
        y, x = divmod(state // STATES_PER_CELL, width)
        to_key = min(to_key, abs(x + 1 - key_x) + abs(y + 1 - key_y))
        distance = abs(x + 1 - exit_x) + abs(y + 1 - exit_y)
        to_exit = min(to_exit, distance)
        if state & WITH_KEY:
            to_exit_with_key = min(to_exit_with_key, distance)
    return to_key + to_exit if to_key else to_exit_with_key


@lean_kernel
def _draw_reach(search: Search, reached: int, win: int, planes: Bytes) -> None:
    width = planes.shape[1]
    for state in search.queue[:reached]:
        y, x = divmod(state // STATES_PER_CELL, width)
        planes[y, x, _REACHED_WITH_KEY if state & WITH_KEY else _REACHED] = PLANE_ON
    state = win
    while state != NO_WIN and search.length[state] > 0:
        state, move = step_back(search, state)
        y, x = divmod(state // STATES_PER_CELL, width)
        planes[y, x, _ROUTE_WITH_KEY if state & WITH_KEY else _ROUTE] = PLANE_ON
        if move == JUMP:
            planes[y, x, _TAKE_OFF] = PLANE_ON
