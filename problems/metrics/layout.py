"""The kinds of metric that look only at the grid."""

import functools

import numpy as np

from pcgrl.core import Metric, Problem
from pcgrl.core.arrays import Ints
from pcgrl.problems.metrics import grid_kinds as kinds
from pcgrl.problems.metrics.reading import Reading
from pcgrl.problems.metrics.symmetry import FLIPS
from pcgrl.problems.rules.tile_rules import TileRules
from pcgrl.problems.rules.traits import DEADLY, PATROL
from pcgrl.problems.solving.findings import Inspection, compiled_rules, tile_bits

_NUMBERS = {
    "count": kinds.COUNT, "regions": kinds.REGIONS, "longest_path": kinds.LONGEST_PATH,
    "symmetry": kinds.ACROSS, "in_doorway": kinds.IN_DOORWAY, "on_ground": kinds.ON_GROUND,
    "border": kinds.GAPS,
}  # fmt: skip
_HOLDS_UP = ("plank", "ladder", "spring")


def of_grid(look: Inspection, metric: Metric) -> Reading:
    """Measures a count, a symmetry, regions, a longest path, or the per cent of tiles in place."""
    faults = np.zeros(look.grid.size, bool)
    value = kinds.read_grid(numbers_of(look.problem, metric), look.grid.copy(), faults)
    return Reading(value, np.flatnonzero(faults).tolist())


@functools.lru_cache(maxsize=256)
def numbers_of(problem: Problem, metric: Metric) -> Ints:
    """Returns such a metric as `read_grid` takes it."""
    kind, chosen = _NUMBERS[metric.kind], metric.tiles
    others = tuple(
        t.name
        for t in problem.tiles
        if t.solid or (kind == kinds.ON_GROUND and t.role in _HOLDS_UP)
    )
    if kind == kinds.ACROSS:
        kind, chosen = kind + FLIPS[metric.axis or "left_right"] - 1, chosen or others
    elif kind in (kinds.REGIONS, kinds.LONGEST_PATH):
        others = barriers(problem)
    elif kind == kinds.GAPS:
        chosen = (problem.tiles[problem.border or 0].name,)
    bits = tile_bits(problem, chosen), tile_bits(problem, others)
    return np.array([kind, *bits, problem.walled], np.int64)


def barriers(problem: Problem) -> tuple[str, ...]:
    """Returns the names of the tiles that part one region from another: they block, or kill."""
    rules = compiled_rules(problem)
    return tuple(
        tile.name
        for number, tile in enumerate(problem.tiles)
        if tile.solid
        or (
            rules.traits[number, DEADLY] > rules.traits[number, PATROL]
            if isinstance(rules, TileRules)
            else tile.role == "spike"
        )
    )
