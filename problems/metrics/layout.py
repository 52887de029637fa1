"""The kinds of metric that look only at the grid."""

import numpy as np

from pcgrl.core import Metric, Problem
from pcgrl.problems.measures import floods
from pcgrl.problems.metrics.reading import Reading, per_cent
from pcgrl.problems.rules.tile_rules import TileRules
from pcgrl.problems.rules.traits import DEADLY, PATROL
from pcgrl.problems.solving.findings import Inspection, compiled_rules, tile_bits
from pcgrl.problems.style.symmetry import FLIPS, axes_of


def count(look: Inspection, metric: Metric) -> Reading:
    """Counts the cells that have one of the tiles."""
    return Reading(len(look.cells_of(metric.tiles)))


def symmetry(look: Inspection, metric: Metric) -> Reading:
    """Returns the per cent of cells that agree with their mirror image on having such a tile."""
    chosen = [t.name in metric.tiles if metric.tiles else t.solid for t in look.problem.tiles]
    has = np.array(chosen)[look.grid]
    mirrored = np.flip(has, axes_of(FLIPS[metric.axis or "left_right"]))
    return Reading(100 * int(np.count_nonzero(has == mirrored)) // has.size)


def regions(look: Inspection, metric: Metric) -> Reading:
    """Counts the connected groups of cells that neither block nor kill."""
    return Reading(_flooded(look)[0])


def longest_path(look: Inspection, metric: Metric) -> Reading:
    """Returns the length of the longest path through any region, as the maze measures it."""
    return Reading(_flooded(look)[2])


def in_doorway(look: Inspection, metric: Metric) -> Reading:
    """Returns the per cent of the tiles that are blocked on two opposite sides, and no other."""
    (height, width), kinds = look.grid.shape, look.problem.tiles

    def blocks(x: int, y: int) -> bool:
        if 0 <= x < width and 0 <= y < height:
            return kinds[int(look.grid[y, x])].solid
        return y < height or look.problem.walled

    def is_doorway(cell: int) -> bool:
        x, y = look.place_of(cell)
        return blocks(x - 1, y) == blocks(x + 1, y) != blocks(x, y - 1) == blocks(x, y + 1)

    return per_cent(look.cells_of(metric.tiles), is_doorway)


def on_ground(look: Inspection, metric: Metric) -> Reading:
    """Returns the per cent of the tiles that have something to stand on below."""
    grid, problem = look.grid, look.problem

    def stands(cell: int) -> bool:
        x, y = look.place_of(cell)
        if y + 1 == len(grid):
            return problem.walled
        below = problem.tiles[grid[y + 1, x]]
        return below.solid or below.role in ("plank", "ladder", "spring")

    return per_cent(look.cells_of(metric.tiles), stands)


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


def _flooded(look: Inspection) -> tuple[int, ...]:
    blocking = tile_bits(look.problem, barriers(look.problem))
    return floods.longest_path(floods.new_board(*look.grid.shape), look.grid.copy(), blocking)
