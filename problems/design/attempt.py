"""What one attempt of the designer holds beside its chain, and what it asks for on its way."""

import math
from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Cells, Flags, Floats, Ints
from pcgrl.kernels.compiler import lean_kernel

# The questions. A START goes into the chain's trial. The trial's MISS of the rest of the goal is
# added to `misses[TRIAL_MISS]`, with its `faults`. The ANSWER is whether the PROOF of its needs
# holds, or what CLIMB returns. MORE_ROOM is for `notes[STATES]` states. The last two are the end.
START, MISS, PROOF, CLIMB, MORE_ROOM, GOOD, FAILED = range(7)
# The entries of `Attempt.notes`. These are given. With no MOST_STARTS, the level is only polished.
MOST_STARTS, MOST_WORK, STATES, EXIT, MAY_END_AT_WIN = range(5)
# What is ASKED IS_OPEN if the driver's caller must answer. SPENT is all work but the chain's own.
ASKED, IS_OPEN, ANSWER, PATIENCE, SPENT, STARTS, IDLE = range(5, 12)
LOW, HIGH, PROVING = range(12, 15)  # of the kept levels: LOW has a proof, and HIGH has none
# These are given too: how far STATES may grow, and how many TABLES and USES the plan has.
MOST_STATES, TABLES, USES, NOTES = range(15, 19)
LEAST, MOST, WEIGHT = range(3)  # the columns of `Attempt.aims`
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
    aims: Floats  # by metric, for a MISS. Both ends are open unless it must be measured.
    switches: Ints  # for each of the plan's tables, as in `briefing.Reader`


def new_attempt(grid: Bytes, tiles: Ints, patterns: Floats, aims: Floats, tables: int) -> Attempt:
    """Returns an attempt for `briefing` to fill. It leaves all questions open but for the PROOF."""
    return Attempt(
        grid.copy(), np.empty((_MOST_KEPT, *grid.shape), np.uint8), tiles.copy(), patterns,
        np.zeros(len(tiles), bool), np.zeros(grid.size + 1, np.int32), np.zeros(NOTES, np.int64),
        np.zeros(BEST_SCORE + 1), np.arange(FAILED + 1) != PROOF, np.zeros(FAILED + 1, np.int64),
        (np.zeros(0, np.int64),) * (PROOF + 1), aims.copy(), np.zeros(tables, np.int64),
    )  # fmt: skip


@lean_kernel
def is_aimed_at(attempt: Attempt, metric: int) -> bool:
    """Returns whether a MISS must measure a metric."""
    return bool(attempt.aims[metric, LEAST] > -math.inf or attempt.aims[metric, MOST] < math.inf)
