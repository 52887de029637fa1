"""The `measure` and `solve` of a `CappedProblem`."""

import numpy as np

from pcgrl.core.arrays import Bytes, Floats, Ints
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p
from pcgrl.problems.games.referees.parts import BATCH, batch_of
from pcgrl.problems.measures.measuring import GAVE_UP
from pcgrl.problems.solving import capped

_Game = tuple[int, int, int]  # the address of its `measure_kernel`, its metrics, and its cap


def measure_and_solve(problem: capped.CappedProblem) -> tuple[Bound, Bound]:
    """Returns those two parts of its referee."""
    search = Bound(problem.measure_kernel, (*BATCH, 0, p.MOVES))
    game = search, len(problem.metrics), max(capped.VERDICT_STATE_CAP, problem.state_cap)
    out_of_reach = problem.metric_names.index("out_of_reach")
    return (
        Bound(_measure, (p.GRID, p.VALUES, 0), game, np.zeros(0, np.uint8)),
        Bound(_solve, (p.GRID, p.MOVES, 0), game, out_of_reach),
    )


@kernel
def _searched(grid: Bytes, moves: Bytes, cap: int, game: _Game) -> tuple[int, Ints]:
    search, metrics, most = game
    grids, rows, values, planes = batch_of(grid, metrics)
    return call(search, grids, rows, values, planes, min(cap, most) if cap else most, moves), values


@kernel
def _measure(grid: Bytes, values: Floats, cap: int, game: _Game, no_moves: Bytes) -> None:
    whole = _searched(grid, no_moves, cap, game)[1]
    for metric in range(whole.shape[1]):
        values[metric] = whole[0, metric]


@kernel
def _solve(grid: Bytes, moves: Bytes, cap: int, game: _Game, out_of_reach: int) -> int:
    length, values = _searched(grid, moves, cap, game)
    if length == GAVE_UP or length > len(moves):
        return p.CAPPED
    return p.NO_WIN if values[0, out_of_reach] else length
