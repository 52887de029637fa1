"""The cells that the players came to, read from the states that a search has stored."""

import numpy as np

from pcgrl.core.arrays import Cells, Flags, Ints
from pcgrl.kernels.compiler import lean_kernel
from pcgrl.problems.puzzlescript import layout, searching
from pcgrl.problems.puzzlescript.game import Lines, PuzzleScript
from pcgrl.problems.puzzlescript.matching import Words
from pcgrl.problems.puzzlescript.turns import START, wake_planes


def visits(game: PuzzleScript, planes: Flags, states: int, without: Lines) -> Cells:
    """Returns `[2, y, x]`: a player's fewest moves to each cell plus one, and a shortest win.

    The search ends at that win, or after so many `states`.
    """
    _, height, width = planes.shape
    tables, board, notes, scratch = game.workspace(height, width, states)
    code, words = tables.code_without(without), tables.pack(planes)
    board[: len(words)] = words
    wake_planes(tables.code, board, notes)
    spare = searching.search_spare(code)
    ending = searching.search(code, code[:0], board, notes, states, 0, START, False, scratch, spare)
    is_won, length = ending <= searching.WON_IN_DOUBT, int(notes[layout.LENGTH])
    count, players = (
        int(notes[layout.STATES]),
        [*map(game.objects.index, game.source.player.objects)],
    )
    firsts = np.full((spare.shape[1] // tables.words, tables.words), -1)
    firsts[players] = 64 * np.arange(tables.words)
    marks = np.zeros((2, width * height), np.int32)
    _mark(scratch, count - is_won, length, spare[1], firsts.ravel(), marks)
    found: Cells = marks.reshape(2, width, height).transpose(0, 2, 1)
    first, last = (tables.unpack(at[: len(words)])[players].any(axis=0) for at in (spare[1], board))
    found[0, first], found[1, first] = 1, is_won
    if is_won:  # the board still holds that state, which is not stored
        found[0, last & (found[0] == 0)], found[1, last] = length + 1, 1
    return found


@lean_kernel
def _mark(
    scratch: tuple[Words, ...], count: int, length: int, first: Words, firsts: Ints, marks: Cells
) -> None:
    """Marks the cells, counted down the columns, that a player enters in the stored states.

    `firsts` holds the first cell of each word of a state that is a player's, and otherwise -1.
    """
    win, ends, steps, _, depths, _, places, changes = scratch
    on_win = depths[0] = 0
    for state in range(1, count):
        parent = steps[state] >> 3
        depths[state] = depth = depths[parent] + 1
        if parent == on_win and depth <= length and steps[state] & 7 == win[depth - 1]:
            on_win = state
        for index in range(ends[state], ends[state + 1]):
            cell = firsts[places[index]]
            entered = changes[index] & ~first[places[index]]
            while cell >= 0 and entered:
                if entered & np.uint64(1):
                    marks[0, cell] = marks[0, cell] or depth + 1
                    marks[1, cell] |= on_win == state
                entered, cell = entered >> np.uint64(1), cell + 1
