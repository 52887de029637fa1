"""Sokoban's referee. A state also holds how many crates there are, and the cell of each."""

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p
from pcgrl.problems.games.referees.capped import measure_and_solve
from pcgrl.problems.games.referees.parts import draw, written
from pcgrl.problems.rules import any_win
from pcgrl.problems.rules.pushing import PLAYER, PLAYER_ON_TARGET, TARGET
from pcgrl.problems.rules.pushing_play import find_crates, player_in, step, with_crates
from pcgrl.problems.solving.breadth_first import NO_WIN
from pcgrl.problems.solving.capped import CappedProblem

_COUNT, _CRATES = p.OWN, p.OWN + 1
_LONGEST_WIN = 1 << 16  # of which a hint is given


def sokoban_referee(problem: CappedProblem) -> p.Referee:
    """Returns the referee. Past the cap, it has a verdict by `any_win`, but no hint."""
    measure, shortest = measure_and_solve(problem)
    return p.Referee(
        Bound(_begin, (p.GRID, p.STATE)),
        Bound(_move, (p.GRID, p.STATE, 0)),
        Bound(_show, (p.GRID, p.STATE, p.PICTURE)),
        measure,
        Bound(_solve, (p.GRID, p.MOVES, 0), shortest, any_win.MOST_STATES),
        Bound(_hint, (p.GRID, p.STATE, 0), shortest),
        _CRATES + p.MOST_CELLS,
        problem.tiles,
    )


@kernel
def _begin(grid: Bytes, state: Ints) -> int:
    state[p.Y], state[p.X] = divmod(player_in(grid), grid.shape[1])
    state[_COUNT], has_won = find_crates(grid, state[_CRATES:])
    return p.NO_START if state[p.Y] < 0 else p.WON if has_won else p.PLAYING


@kernel
def _crates(state: Ints) -> Ints:
    return state[_CRATES : _CRATES + state[_COUNT]]


@kernel
def _move(grid: Bytes, state: Ints, move: int) -> int:
    state[p.X], state[p.Y], has_won = step(grid, _crates(state), state[p.X], state[p.Y], move)
    return p.WON if has_won else p.PLAYING


@kernel
def _show(grid: Bytes, state: Ints, picture: Cells) -> None:
    draw(with_crates(grid, _crates(state)), state, PLAYER, picture)


@kernel
def _solve(grid: Bytes, moves: Bytes, cap: int, shortest: int, most: int) -> int:
    count = call(shortest, grid, moves, cap)
    if count != p.CAPPED:
        return count
    found, win = any_win.any_win_at_once(grid, min(cap, most) if cap else most)
    return written(win, moves) if found in (0, NO_WIN) else p.CAPPED


@kernel
def _hint(grid: Bytes, state: Ints, cap: int, shortest: int) -> int:
    now, cell = with_crates(grid, _crates(state)), (state[p.Y], state[p.X])
    now[cell] = PLAYER_ON_TARGET if now[cell] == TARGET else PLAYER
    moves = np.empty(_LONGEST_WIN, np.uint8)
    count = call(shortest, now, moves, cap)
    return int(moves[0]) if count > 0 else min(count, p.NO_WIN)
