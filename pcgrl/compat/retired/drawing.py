"""Released helpers for drawing, in terms of today's."""

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes
from pcgrl.drawing.frames import draw_grid


def atlas(problem: Problem, pixels: int) -> Bytes:
    """Returns `[look, tile, y, x, 3]`. A look is 1 if exposed, plus 2 if it continues a row."""
    pictures = np.zeros((4, len(problem.tiles), pixels, pixels, 3), np.uint8)
    for look, number in np.ndindex(pictures.shape[:2]):
        grid = np.full((3, 1 + look // 2), number, np.uint8)
        grid[0 if problem.side_view else 2] = problem.floor if look & 1 else number
        pictures[look, number] = draw_grid(problem, grid, pixels, np.s_[1:2, -1:])
    return pictures
