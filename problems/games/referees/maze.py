"""The referee of a game that is played as a maze. A state also holds the exit's x and y."""

from collections.abc import Sequence

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.core.tile import Tile
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p
from pcgrl.problems.games.referees.parts import PLAYER_LOOK, draw, written
from pcgrl.problems.rules.maze_walk import ends, step, way

_EXIT_X, _EXIT_Y, _WORDS = range(p.OWN, p.OWN + 3)


def maze_referee(tiles: Sequence[Tile], blocking: int, measure: Bound) -> p.Referee:
    """Returns the referee of a maze whose walls have a bit in `blocking`."""
    return p.Referee(
        Bound(_begin, (p.GRID, p.STATE), blocking),
        Bound(_move, (p.GRID, p.STATE, 0), blocking),
        Bound(_show, (p.GRID, p.STATE, p.PICTURE), len(tiles)),
        measure,
        Bound(_solve, (p.GRID, p.MOVES, 0), blocking),
        Bound(_hint, (p.GRID, p.STATE, 0), blocking),
        _WORDS,
        (*tiles, PLAYER_LOOK, Tile("flag", "F", sprite="flag")),
    )


@kernel
def _begin(grid: Bytes, state: Ints, blocking: int) -> int:
    state[p.X], state[p.Y], state[_EXIT_X], state[_EXIT_Y] = ends(grid, blocking)
    return p.NO_START if state[p.X] < 0 else p.PLAYING


@kernel
def _move(grid: Bytes, state: Ints, move: int, blocking: int) -> int:
    x, y = state[p.X], state[p.Y] = step(grid, blocking, state[p.X], state[p.Y], move)
    return p.WON if x == state[_EXIT_X] and y == state[_EXIT_Y] else p.PLAYING


@kernel
def _show(grid: Bytes, state: Ints, picture: Cells, player: int) -> None:
    draw(grid, state, player, picture)
    picture[1, state[_EXIT_Y], state[_EXIT_X]] = player + 1


@kernel
def _solve(grid: Bytes, moves: Bytes, cap: int, blocking: int) -> int:
    x, y, exit_x, exit_y = ends(grid, blocking)
    return p.NO_WIN if x < 0 else written(way(grid, blocking, x, y, exit_x, exit_y), moves)


@kernel
def _hint(grid: Bytes, state: Ints, cap: int, blocking: int) -> int:
    moves = way(grid, blocking, state[p.X], state[p.Y], state[_EXIT_X], state[_EXIT_Y])
    return int(moves[0]) if len(moves) else p.NO_WIN
