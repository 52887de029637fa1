"""The kernels that measure a level of any size."""

from typing import Any, NamedTuple

import numpy as np

import pcgrl.problems.puzzlescript.layout as at
from pcgrl.core.arrays import Bytes, Floats, Ints
from pcgrl.core.metric import UNKNOWN
from pcgrl.kernels.addresses import call
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.puzzlescript.matching import Words
from pcgrl.problems.puzzlescript.searching import (
    EXHAUSTED,
    MOST_WORDS,
    WON,
    search_scratch,
    search_spare,
)
from pcgrl.problems.puzzlescript.sizing import Template, code_for, workspace_for
from pcgrl.problems.puzzlescript.turns import START, lay_level

LENGTH, UNMET, UNNEEDED, COUNTS = range(4)  # among the metrics. Those of uses come last.

_scratch, _spare = kernel(search_scratch), kernel(search_spare)


class Rulebook(NamedTuple):
    """A game, and what is measured in its levels."""

    template: Template
    planes: Ints  # of `lay_level`
    lines: Ints  # [table] has those that are off, or 0: none; each of so many `uses`; each need
    uses: int
    holds: Ints  # [tile, object]
    counted: Ints  # the objects that have a metric
    tied: Ints  # pairs of objects
    may_restart: bool
    search: Any  # its address


@kernel
def laid(book: Rulebook, grid: Bytes, table: int) -> tuple[Ints, Words, Ints]:
    """Returns the `code` of a table, and a new `board` and `notes` that hold the level."""
    code = code_for(book.template, grid.shape[0], grid.shape[1], book.lines[table])
    board, notes = workspace_for(book.template, code)
    lay_level(code, board, notes, book.planes, grid.reshape(grid.size))
    return code, board, notes


@kernel
def searched(
    book: Rulebook, code: Ints, other: Ints, board: Words, notes: Ints, cap: int, opening: int
) -> tuple[int, Words]:
    """Returns how `search` ends, and its moves."""
    scratch = _scratch(cap, min(MOST_WORDS, (cap + 1) * 2 * code[at.OBJECT_WORDS]))
    ending = call(
        book.search, code, other, board, notes, cap, 0, opening, book.may_restart, scratch,
        _spare(code),
    )  # fmt: skip
    return ending, scratch[0]


@kernel
def fill_metrics(grid: Bytes, values: Floats, length: int, unmet: int, book: Rulebook) -> None:
    """Fills the `values` that take no other search than that for a win, which found these."""
    values[LENGTH], values[UNMET], values[UNNEEDED] = length, min(unmet, grid.size), 0
    counts = np.zeros(book.holds.shape[1], np.int64)
    for tile in grid.flat:
        for number in range(len(counts)):
            counts[number] += book.holds[tile, number]
    for index in range(len(book.counted)):
        values[COUNTS + index] = counts[book.counted[index]]
    unpaired = 0
    for pair in range(len(book.tied)):
        unpaired += abs(counts[book.tied[pair, 0]] - counts[book.tied[pair, 1]])
        values[COUNTS + len(book.counted)] = unpaired


@kernel
def add_searches(grid: Bytes, values: Floats, is_exact: bool, cap: int, book: Rulebook) -> bool:
    """Fills the rest of `values`, for the needs and uses. Returns whether a search gave up."""
    gave_up = False
    for table in range(1, len(book.lines)):
        is_use, uses = table <= book.uses, 0 if is_exact else UNKNOWN
        ending = WON
        if values[LENGTH]:
            code, board, notes = laid(book, grid, 0 if is_use else table)
            other = code_for(book.template, grid.shape[0], grid.shape[1], book.lines[table])
            other = other[: len(other) * is_use]
            ending = searched(book, code, other, board, notes, cap, START)[0]
            uses, gave_up = (
                notes[at.USES] if ending == WON else UNKNOWN,
                gave_up or ending > EXHAUSTED,
            )
        if is_use:
            values[len(values) - book.uses + table - 1] = uses
        else:
            values[UNNEEDED] += ending != EXHAUSTED
    return gave_up
