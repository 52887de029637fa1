"""The sidescroller's referee. A state also holds the air, and a bit for each cell stood in."""

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.core.problem import Problem
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p
from pcgrl.problems.games.referees.parts import PLAYER_LOOK, draw, written
from pcgrl.problems.rules.running import AIRS, cell_of, lay, moved, new_course, run, spot_at
from pcgrl.problems.solving.breadth_first import NOWHERE, moves_to, new_search

_AIR, _VISITED = p.OWN, p.OWN + 1


def running_referee(problem: Problem, measure: Bound) -> p.Referee:
    """Returns the referee of a game with the move of `running`."""
    taken = sum(tile.collectible << number for number, tile in enumerate(problem.tiles))
    return p.Referee(
        Bound(_begin, (p.GRID, p.STATE)),
        Bound(_move, (p.GRID, p.STATE, 0)),
        Bound(_show, (p.GRID, p.STATE, p.PICTURE), len(problem.tiles), taken, problem.floor),
        measure,
        Bound(_solve, (p.GRID, p.MOVES, 0)),
        Bound(_hint, (p.GRID, p.STATE, 0)),
        _VISITED + p.MOST_CELLS // 64,
        (*problem.tiles, PLAYER_LOOK),
    )


@kernel
def _begin(grid: Bytes, state: Ints) -> int:
    course = new_course(grid.shape[0], grid.shape[1])
    start = lay(course, grid)
    if start == NOWHERE:
        return p.NO_START
    state[p.X], state[p.Y] = cell_of(course, start)
    _note_visit(grid, state)
    return p.PLAYING


@kernel
def _move(grid: Bytes, state: Ints, move: int) -> int:
    after = moved(grid, state[p.X], state[p.Y], state[_AIR], move)
    state[p.X], state[p.Y], state[_AIR], has_fallen, has_won = after
    _note_visit(grid, state)
    return p.LOST if has_fallen else p.WON if has_won else p.PLAYING


@kernel
def _note_visit(grid: Bytes, state: Ints) -> None:
    if 0 <= state[p.Y] < grid.shape[0] and state[p.X] < grid.shape[1]:
        cell = state[p.Y] * grid.shape[1] + state[p.X]
        state[_VISITED + cell // 64] |= 1 << cell % 64


@kernel
def _show(grid: Bytes, state: Ints, picture: Cells, player: int, taken: int, floor: int) -> None:
    draw(grid, state, player, picture)
    for cell in range(grid.size):
        if (state[_VISITED + cell // 64] >> cell % 64) & (taken >> grid.flat[cell]) & 1:
            picture.flat[cell] = floor


@kernel
def _solve(grid: Bytes, moves: Bytes, cap: int) -> int:
    course = new_course(grid.shape[0], grid.shape[1])
    search = new_search(len(course.solids) * AIRS)
    return written(moves_to(search, run(search, course, lay(course, grid))[1]), moves)


@kernel
def _hint(grid: Bytes, state: Ints, cap: int) -> int:
    course = new_course(grid.shape[0], grid.shape[1])
    lay(course, grid)
    search = new_search(len(course.solids) * AIRS)
    start = spot_at(course, state[p.X], state[p.Y]) * AIRS + state[_AIR]
    moves = moves_to(search, run(search, course, start)[1])
    return int(moves[0]) if len(moves) else p.NO_WIN
