"""A PuzzleScript game's referee. A state ends with the words of a `Position`."""

from typing import Any

import numpy as np

import pcgrl.problems.portable as p
import pcgrl.problems.puzzlescript.layout as at
from pcgrl.core.arrays import Bytes, Cells, Floats, Ints
from pcgrl.core.metric import UNKNOWN
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.puzzlescript.game import Lines
from pcgrl.problems.puzzlescript.matching import Words, bit_of
from pcgrl.problems.puzzlescript.measuring import (
    LENGTH,
    UNNEEDED,
    Rulebook,
    add_searches,
    fill_metrics,
    laid,
    searched,
)
from pcgrl.problems.puzzlescript.puzzle_rules import PuzzleRules
from pcgrl.problems.puzzlescript.searching import EXHAUSTED, WON, WON_IN_DOUBT
from pcgrl.problems.puzzlescript.tiles import look_of
from pcgrl.problems.puzzlescript.turns import START, STAY, play_moves, wake_planes

_MOST_CAP = 2_000_000  # the arrays of a larger search might not fit in a page's memory


def referee_for(problem: PuzzleRules) -> p.Referee:
    """Returns the referee of `problem`."""
    game, cap = problem.puzzlescript, problem.state_cap
    book = problem.rulebook(problem.uses.values(), problem.needs)
    can_win, objects = not game.why_never_won, len(game.objects)
    move = Bound(_move, (p.GRID, p.STATE, 0), book)
    return p.Referee(
        Bound(_begin, (p.GRID, p.STATE), move),
        move,
        Bound(_show, (p.GRID, p.STATE, p.PICTURE), objects, len(problem.tiles)),
        Bound(_measure, (p.GRID, p.VALUES, 0), book, cap),
        Bound(_solve, (p.GRID, p.MOVES, 0), book, cap, can_win),
        Bound(_hint, (p.GRID, p.STATE, 0), book, cap, can_win),
        p.OWN + 2 * objects * -(-p.MOST_CELLS // 64),
        (*problem.tiles, *(look_of(game.source, name) for name in game.objects)),
    )


def measurer_for(problem: PuzzleRules, is_use: bool, lines: Lines) -> Bound:
    """Returns (GRID, cap) -> the metric of the kind `uses`, or else `needs`, of some rules."""
    book = problem.rulebook([lines] * is_use, () if is_use else lines)
    measure = Bound(_measure, (p.GRID, p.VALUES, 0), book, problem.state_cap)
    return Bound(
        _of_rules, (p.GRID, 0), measure, len(problem.metrics) + 1, len(lines) * (not is_use)
    )


@kernel
def _of_rules(grid: Bytes, cap: int, measure: Any, count: int, needs: int) -> int:
    values = np.zeros(count)
    if call(measure, grid, values, cap):
        return UNKNOWN
    return int(needs - values[UNNEEDED] if needs else values[-1] * (values[LENGTH] > 0))


@kernel
def _begin(grid: Bytes, state: Ints, move: Any) -> int:
    return call(move, grid, state, START)


@kernel
def _move(grid: Bytes, state: Ints, move: int, book: Rulebook) -> int:
    code, board, notes = laid(book, grid, 0)
    if move != START:
        _restore(code, board, notes, state)
    won = play_moves(code, board, notes, np.full(1, move))[1]
    for word in range(2 * code[at.OBJECT_WORDS]):
        state[p.OWN + word] = np.int64(board[word])
    (height, width), players, first = grid.shape, code[at.PLAYER_OBJECTS], grid.size
    for index in range(players + 1, players + 1 + code[players], 2):
        for cell in range(first):
            if _holds(state, grid, code[index], cell // width, cell % width):
                first = cell
                break
    if first < height * width:
        state[p.X], state[p.Y] = first % width, first // width
    return p.WON if won else p.LOST if notes[at.TROUBLE] else p.PLAYING


@kernel
def _restore(code: Ints, board: Words, notes: Ints, state: Ints) -> None:
    for word in range(2 * code[at.OBJECT_WORDS]):
        board[word] = np.uint64(state[p.OWN + word])
    wake_planes(code, board, notes)


@kernel
def _holds(state: Ints, grid: Bytes, plane: int, y: int, x: int) -> bool:
    bit, words = x * len(grid) + y, (grid.size + 63) // 64
    return bool(np.uint64(state[p.OWN + plane * words + (bit >> 6)]) & bit_of(bit))


@kernel
def _show(grid: Bytes, state: Ints, picture: Cells, objects: int, tiles: int) -> None:
    """A cell with more objects than there are layers shows its lowest, and then its highest."""
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            left = layer = 0
            for plane in range(objects):
                left += _holds(state, grid, plane, y, x)
            for plane in range(objects):
                if _holds(state, grid, plane, y, x):
                    if layer == 0 or layer + left <= len(picture):
                        picture[layer, y, x], layer = tiles + plane, layer + 1
                    left -= 1


@kernel
def _measure(grid: Bytes, values: Floats, cap: int, book: Rulebook, usual_cap: int) -> int:
    """Returns whether any search gave up."""
    (code, board, notes), cap = laid(book, grid, 0), min(cap or usual_cap, _MOST_CAP)
    ending = searched(book, code, code[:0], board, notes, cap, START)[0]
    is_exact = ending in (WON, EXHAUSTED)
    fill_metrics(grid, values, notes[at.LENGTH], notes[at.UNMET], book)
    gave_up = add_searches(grid, values, is_exact, cap, book)
    return int(gave_up or ending > EXHAUSTED)


@kernel
def _solve(
    grid: Bytes, moves: Bytes, cap: int, book: Rulebook, usual_cap: int, can_win: bool
) -> int:
    if not can_win:
        return p.NO_WIN
    (code, board, notes), cap = laid(book, grid, 0), min(cap or usual_cap, _MOST_CAP)
    ending, found = searched(book, code, code[:0], board, notes, cap, START)
    if ending > WON_IN_DOUBT or notes[at.LENGTH] > len(moves):
        return p.NO_WIN if ending == EXHAUSTED else p.CAPPED
    for index in range(notes[at.LENGTH]):
        moves[index] = found[index]
    return int(notes[at.LENGTH])


@kernel
def _hint(grid: Bytes, state: Ints, cap: int, book: Rulebook, usual_cap: int, can_win: bool) -> int:
    if not can_win:
        return p.NO_WIN
    (code, board, notes), cap = laid(book, grid, 0), min(cap or usual_cap, _MOST_CAP)
    _restore(code, board, notes, state)
    ending, found = searched(book, code, code[:0], board, notes, cap, STAY)
    return int(
        found[0] if ending <= WON_IN_DOUBT else p.NO_WIN if ending == EXHAUSTED else p.CAPPED
    )
