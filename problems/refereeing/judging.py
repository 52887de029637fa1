"""The metrics and the verdict of a game that the explorer plays, by the kernels of `Level`."""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.core.problem import Problem
from pcgrl.kernels.addresses import call, call_for
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p
from pcgrl.problems.metrics import play_kinds as k
from pcgrl.problems.metrics import reader as reading
from pcgrl.problems.metrics.table import NO_FAULTS, Reader
from pcgrl.problems.refereeing.playing import play_of
from pcgrl.problems.rules import exact_verdict
from pcgrl.problems.rules.exact_player import FRAME_MOVES
from pcgrl.problems.rules.own_rules import OwnRules
from pcgrl.problems.rules.tile_rules import FLIES, TileRules
from pcgrl.problems.solving.compiled import move_address, search_address
from pcgrl.problems.solving.explorer import part
from pcgrl.problems.solving.graph import MOVE
from pcgrl.problems.solving.plays import LENGTH, no_plays
from pcgrl.problems.solving.searching import NEAR, WIN

_BATCH = p.GRID[None], p.STATE, p.STATE[None], p.GRID[None, None], p.STATE, NO_FAULTS, 0


def referee_for(problem: Problem, rules: TileRules | OwnRules, reader: Reader | None) -> p.Referee:
    """Returns the referee of a game with these `tile_rules`, whose `reader` has every metric."""
    later, exact = (p.GRID, p.MOVES, 0), 0
    if not problem.has_win:
        landmarks = np.flatnonzero([tile.unique for tile in problem.tiles])
        solve = Bound(_can_begin, later, move_address(), rules.table(), landmarks)
    else:
        if isinstance(rules, TileRules) and rules.movement == FLIES:
            exact = Bound(_solve_exactly, later, rules.timing, len(problem.moves))  # type: ignore[assignment]
        wanted = NEAR if isinstance(rules, TileRules) else WIN
        solve = Bound(_solve, later, search_address(), rules.table(), wanted, exact)
    assert reader
    return play_of(problem, rules).referee(measure_of(reader), solve, FRAME_MOVES * bool(exact))


def measure_of(reader: Reader, first: Bound | int = 0) -> Bound:
    """Returns a `Referee.measure` that fills the columns of `reader`, after `first` has run."""
    return Bound(_measure, (p.GRID, p.VALUES, 0), faults_of(reader), first)


def faults_of(reader: Reader) -> Bound:
    """Returns (GRID, VALUES, LOCKS, cap), which also marks each metric's cells at fault.

    They are `[place among the reader's metrics, y * width + x]`, in an array that may be empty.
    """
    measure = Bound(reading.measure, _BATCH)
    return Bound(_read, (p.GRID, p.VALUES, p.LOCKS, 0), measure, reader.table)


@kernel
def _measure(grid: Bytes, values: Floats, cap: int, read: int, first: int) -> None:
    if first:
        call(first, grid, values, cap)
    call(read, grid, values, np.empty((0, 0), np.bool_), cap)


@kernel
def _read(grid: Bytes, values: Floats, faults: Flags, cap: int, measure: int, table: Ints) -> None:
    grids, whole = grid.reshape(1, *grid.shape), np.zeros((1, len(values)), np.int64)
    planes = np.empty((0, 0, 0, 0), np.uint8)
    call(measure, grids, np.zeros(1, np.int64), whole, planes, table, faults, cap)
    for column in part(table, k.ROWS)[k.COLUMN :: k.ROW]:
        values[column] = whole[0, column]


@kernel
def _solve(
    grid: Bytes, moves: Bytes, cap: int, search: int, rules: Ints, wanted: int, exact: int
) -> int:
    plays = call_for(no_plays(), search, rules, grid, rules[:0], wanted, cap)
    if plays.notes[LENGTH] == p.NO_WIN and exact:
        return call(exact, grid, moves, cap)
    for step in range(min(len(plays.win), len(moves))):
        moves[step] = plays.win[step, MOVE]
    return int(plays.notes[LENGTH]) if len(plays.win) <= len(moves) else p.CAPPED


@kernel
def _solve_exactly(grid: Bytes, moves: Bytes, cap: int, timing: Ints, first_frame: int) -> int:
    why, _, frames = exact_verdict.verdict(timing, grid, cap)
    if why or len(frames) > len(moves):
        return p.NO_WIN if why == p.NO_WIN else p.CAPPED
    for step in range(len(frames)):
        moves[step] = first_frame + frames[step]
    return len(frames)


@kernel
def _can_begin(
    grid: Bytes, moves: Bytes, cap: int, moved: int, rules: Ints, landmarks: Ints
) -> int:
    is_playable = len(call_for((rules, rules), moved, rules, grid, rules[:0], 0)[0]) > 0
    for tile in landmarks:
        count = 0
        for cell in range(grid.size):
            count += grid.flat[cell] == tile
        is_playable &= count == 1
    return 0 if is_playable else p.NO_WIN
