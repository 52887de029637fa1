"""Answers the driver's PROOF: that not even perfect timing wins a level without a need."""

from collections.abc import Sequence

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.kernels.addresses import call
from pcgrl.kernels.compiler import kernel
from pcgrl.problems.design.attempt import ANSWER, SPENT, TABLES, USES, Attempt
from pcgrl.problems.rules.exact_verdict import bound_address
from pcgrl.problems.rules.tile_rules import TileRules
from pcgrl.problems.solving.compiled import Effect
from pcgrl.problems.solving.explorer import Space, part, table_of
from pcgrl.problems.solving.plays import NO_WIN

_WORK = 100  # for each cell, of one search


def table_for(rules: TileRules, needs: Sequence[Effect | None]) -> Ints:
    """Returns the table of `prove`, for rules with `[physics]`. `needs` are by switch."""
    tables = (() if need is None else rules.without(need).timing for need in needs)
    return table_of([bound_address()], *tables)


@kernel
def prove(table: Ints, grid: Bytes, space: Space, attempt: Attempt) -> None:
    """Answers no if a need may be done without, or if a search has reached its cap."""
    for need in attempt.switches[attempt.notes[USES] + 1 : attempt.notes[TABLES]]:
        attempt.notes[SPENT] += _WORK * grid.size
        if call(part(table, 0)[0], part(table, 1 + need), grid, 0) != NO_WIN:
            attempt.notes[ANSWER] = 0
            return
