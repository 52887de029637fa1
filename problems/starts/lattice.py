"""Starts that look like a maze with gaps."""

from dataclasses import dataclass

from pcgrl.core import Problem, Starts
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below, uniform
from pcgrl.problems.starts.furnishing import furnish


@dataclass(frozen=True)
class Lattice(Starts):
    """Posts on every second row and column, with a wall between some pairs of them."""

    def draw(
        self, problem: Problem, grids: Bytes, locks: Flags, streams: Streams, rows: Ints
    ) -> None:
        _draw_lattice(grids, streams, rows)
        furnish(problem, grids, locks, streams, rows)


@kernel
def _draw_lattice(grids: Bytes, streams: Streams, rows: Ints) -> None:
    """Draws it in tiles 0 and 1.

    . . . # .
    # # . # #
    . . . . .
    """
    for row in rows:
        wall_share = 0.3 + 0.35 * uniform(streams, row)
        shift_x, shift_y = below(streams, row, 2), below(streams, row, 2)
        for y in range(grids.shape[1]):
            for x in range(grids.shape[2]):
                wall_lines = (x + shift_x) % 2 + (y + shift_y) % 2
                grids[row, y, x] = wall_lines == 2 or (
                    wall_lines == 1 and uniform(streams, row) < wall_share
                )
