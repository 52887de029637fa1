"""The referee of a game that `route_search` solves."""

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.core.problem import Problem
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p
from pcgrl.problems.games.referees.parts import draw, written
from pcgrl.problems.rules import route_search
from pcgrl.problems.rules.route_search import _follow, _has_won
from pcgrl.problems.rules.rule_table import next_start, unpacked
from pcgrl.problems.rules.tile_rules import TileRules
from pcgrl.problems.solving.breadth_first import NOWHERE, explore, moves_to, new_search
from pcgrl.problems.solving.graph import NO_CELL

_WORD, _VISITED = p.OWN, p.OWN + 1


def route_referee(problem: Problem, rules: TileRules, single: int, measure: Bound) -> p.Referee:
    """Returns the referee. A win needs exactly one of each tile that has a bit in `single`."""
    strict, any_level = (
        rules.through(rules.starts, rules.stops.tolist(), each).explorer.table
        for each in (single, rules.starts)
    )
    taken = sum(tile.collectible << number for number, tile in enumerate(problem.tiles))
    given = rules.starts.bit_length() - 1, taken | rules.starts, problem.floor
    return p.Referee(
        Bound(_begin, (p.GRID, p.STATE), any_level),
        Bound(_move, (p.GRID, p.STATE, 0), any_level),
        Bound(_show, (p.GRID, p.STATE, p.PICTURE), *given),
        measure,
        Bound(_solve, (p.GRID, p.MOVES, 0), strict),
        Bound(_hint, (p.GRID, p.STATE, 0), any_level),
        _VISITED + p.MOST_CELLS // 64,
        problem.tiles,
    )


@kernel
def _solve(grid: Bytes, moves: Bytes, cap: int, table: Ints) -> int:
    y, x = divmod(next_start(unpacked(table), grid, NO_CELL), grid.shape[1])
    return p.NO_WIN if y < 0 else written(route_search.best_win(table, grid, x, y)[0], moves)


@kernel
def _begin(grid: Bytes, state: Ints, table: Ints) -> int:
    cell = next_start(unpacked(table), grid, NO_CELL)
    if cell == NO_CELL:
        return p.NO_START
    state[p.Y], state[p.X] = divmod(cell, grid.shape[1])
    state[_WORD] = route_search.follow(table, grid, state[p.X], state[p.Y], NOWHERE, table[:0])[0]
    state[_VISITED + cell // 64] |= 1 << cell % 64
    return p.PLAYING


@kernel
def _move(grid: Bytes, state: Ints, move: int, table: Ints) -> int:
    steps = route_search.follow(table, grid, 0, 0, state[_WORD], np.full(1, move))[1]
    state[_WORD], cell, stops = steps[0, 0], steps[0, 1], len(unpacked(table).stops)
    state[p.Y], state[p.X] = divmod(cell, grid.shape[1])
    state[_VISITED + cell // 64] |= 1 << cell % 64
    if state[_WORD] == NOWHERE:
        return p.LOST
    return p.WON if state[_WORD] % (1 << route_search.bit_length(stops)) == stops else p.PLAYING


@kernel
def _show(grid: Bytes, state: Ints, picture: Cells, player: int, taken: int, floor: int) -> None:
    draw(grid, state, player, picture)
    for cell in range(grid.size):
        if (state[_VISITED + cell // 64] >> cell % 64) & (taken >> grid.flat[cell]) & 1:
            picture.flat[cell] = floor


@kernel
def _hint(grid: Bytes, state: Ints, cap: int, table: Ints) -> int:
    trip = route_search.trip_of(table, grid)
    search = new_search(len(grid) << trip.layout.y)
    win = explore(search, trip, state[_WORD], 4, _follow, _has_won, False)[1]
    return int(moves_to(search, win)[0]) if win >= 0 else p.NO_WIN
