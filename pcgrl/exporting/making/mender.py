"""Makes an exported level fair, by the rounds that `made_fair` takes."""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.core.problem import Problem
from pcgrl.generation.accept.fairness import table_for
from pcgrl.generation.accept.mending import CHANGED, FAIR, ITEMS, MOST_ROUNDS, mend_once
from pcgrl.kernels.addresses import call_for
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p
from pcgrl.problems.solving.compiled import search_address
from pcgrl.problems.solving.findings import compiled_rules, tile_bits
from pcgrl.problems.solving.plays import no_plays
from pcgrl.problems.solving.searching import ALL


def mender(problem: Problem, kept: Flags) -> Bound:
    """Returns the `mend` of a `loop.Game`. Raises InputError if the plays need Python."""
    if not (rules := compiled_rules(problem)):
        why = f"the dead ends of {problem.name} are found in plain Python"
        raise p.not_exportable(why, "leave out --fair")
    table = table_for(problem)
    counts = np.array([tile_bits(problem, metric.counts) for metric in problem.metrics], np.int64)
    searched = search_address(), rules.watching(int(table[ITEMS])).table()
    return Bound(_mend, (p.GRID, p.GOAL), kept, table, counts, *searched)


@kernel
def _mend(
    grid: Bytes, goal: Floats, kept: Flags, table: Ints, counts: Ints, search: int, rules: Ints
) -> int:
    start, counted = grid.copy(), 0
    for metric in range(len(counts)):
        if goal[metric, p.HOW] and (goal[metric, p.LOW] > -np.inf or goal[metric, p.HIGH] < np.inf):
            counted |= counts[metric]
    for _ in range(MOST_ROUNDS):
        plays = call_for(no_plays(), search, rules, grid, rules[:0], ALL, 0)
        found = mend_once(plays, grid, start, kept, table, counted)
        if found != CHANGED:
            return int(found == FAIR)
    return 0
