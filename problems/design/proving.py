"""Answers the driver's PROOF: that not even perfect timing wins a level without a need."""

import functools
from collections.abc import Sequence

import numpy as np

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.kernels.addresses import address_of, call_for
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.design.attempt import ANSWER, SPENT, TABLES, USES, Attempt
from pcgrl.problems.rules import exact_entry
from pcgrl.problems.rules.exact_search import NO_WIN
from pcgrl.problems.rules.rule_table import next_start, unpacked
from pcgrl.problems.rules.tile_rules import TileRules
from pcgrl.problems.solving.compiled import Effect
from pcgrl.problems.solving.explorer import Space, part, table_of
from pcgrl.problems.solving.graph import NO_CELL

_WORK = 100  # for each cell, of one search


def table_for(rules: TileRules, needs: Sequence[Effect | None]) -> Ints:
    """Returns the table of `prove`, for rules with `[physics]`. `needs` are by switch."""
    tables = [() if need is None else rules.without(need).exact.table for need in needs]
    return table_of([_address()], rules.explorer.table, *tables)


@functools.cache
def _address() -> int:
    script, grid = np.zeros((1, 2), np.int64), np.zeros((1, 1), np.uint8)
    return address_of(exact_entry.entry, script[0], grid, 0, 0, script)


@kernel
def prove(table: Ints, grid: Bytes, space: Space, attempt: Attempt) -> None:
    """Answers no if a need may be done without, or if a search has reached its cap."""
    address, rules = part(table, 0)[0], unpacked(part(table, 1))
    script, spans = np.empty((0, 2), np.int64), np.empty((0, 0))
    for need in attempt.switches[attempt.notes[USES] + 1 : attempt.notes[TABLES]]:
        attempt.notes[SPENT] += _WORK * grid.size
        start, without = next_start(rules, grid, NO_CELL), part(table, 2 + need)
        while start != NO_CELL:
            given = without, grid, start, exact_entry.ROUGH, script
            if call_for((need, need, spans, script), address, *given)[0] != NO_WIN:
                attempt.notes[ANSWER] = 0
                return
            start = next_start(rules, grid, start)
