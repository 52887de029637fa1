"""The metric of a game that has a `border`: the outermost cells that lack that tile."""

import numpy as np

from pcgrl.core import Metric, Problem, Range
from pcgrl.core.arrays import Bytes, Ints, edge_cells

BORDER_GAPS = Metric("border_gaps", Range(0, 0), kind="border")


def border_gaps(problem: Problem, grid: Bytes) -> Ints:
    """Returns the (y, x) of each such cell."""
    return np.argwhere(edge_cells(*grid.shape) & (grid != problem.border))


def explain_border(problem: Problem, grid: Bytes) -> list[str]:
    """Returns a phrase for the first of them."""
    name = problem.tiles[problem.border or 0].name
    return [f"the border at {x},{y} is not {name}" for y, x in border_gaps(problem, grid)[:1]]
