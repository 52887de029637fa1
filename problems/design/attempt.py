"""What one attempt of the designer holds beside its chain, and what it asks for on its way."""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Flags, Floats, Ints

# The questions. A START goes into the chain's trial. The trial's MISS of the rest of the goal is
# added to `misses[TRIAL_MISS]`, with its `faults`. The ANSWER is whether the PROOF of its needs
# holds, or what CLIMB returns. MORE_ROOM is for `notes[STATES]` states. The last two are the end.
START, MISS, PROOF, CLIMB, MORE_ROOM, GOOD, FAILED = range(7)
# The entries of `Attempt.notes`. These are given. With no MOST_STARTS, the level is only polished.
MOST_STARTS, MOST_WORK, STATES, EXIT, MAY_END_AT_WIN = range(5)
# What is ASKED IS_OPEN if the driver's caller must answer. SPENT is all work but the chain's own.
ASKED, IS_OPEN, ANSWER, PATIENCE, SPENT, STARTS, IDLE = range(5, 12)
LOW, HIGH, PROVING = range(12, 15)  # of the kept levels: LOW has a proof, and HIGH has none
TRIAL_MISS, LEVEL_MISS, BEST_SCORE = range(3)  # the entries of `Attempt.misses`
_MOST_KEPT = 64


class Attempt(NamedTuple):
    """The driver's state. A kernel that answers it takes (table, trial, space, attempt)."""

    level: Bytes  # the best so far
    kept: Bytes  # the levels that polishing has passed through
    tiles: Ints  # the plan's own, which change during a start
    patterns: Floats
    is_late: Flags  # by tile: whether it is added only once the rest of the level is good
    faults: Cells  # a count, and then so many cells
    notes: Ints
    misses: Floats
    is_open: Flags  # by question: whether it goes to the driver's caller
    answerers: Ints  # by question: the address of a kernel that answers it first, or 0
    tables: tuple[Ints, ...]  # for those of the first three


def new_attempt(grid: Bytes, tiles: Ints, patterns: Floats) -> Attempt:
    """Returns an attempt that has asked for its first start, and leaves all questions open."""
    return Attempt(
        grid.copy(), np.empty((_MOST_KEPT, *grid.shape), np.uint8), tiles.copy(), patterns.copy(),
        np.zeros(len(tiles), bool), np.zeros(grid.size + 1, np.int32),
        np.zeros(PROVING + 1, np.int64), np.full(BEST_SCORE + 1, -np.inf),
        np.ones(FAILED + 1, bool), np.zeros(FAILED + 1, np.int64),
        (np.zeros(0, np.int64),) * (PROOF + 1),
    )  # fmt: skip
