"""Starts that look like a maze with gaps."""

from dataclasses import dataclass

import numpy as np

from pcgrl.core import Problem, Size
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.kernels.streams import below, uniform
from pcgrl.problems.starts.furnishing import furnishing
from pcgrl.problems.starts.staged import Stage, Staged


@dataclass(frozen=True)
class Lattice(Staged):
    """Posts on every second row and column, with a wall between some pairs of them.

    Attributes:
        has_rooms: Whether half of the starts have some lines of posts farther apart, which gives
            rooms and wide passages.
    """

    has_rooms: bool = False

    def stages(self, problem: Problem, size: Size, count: int) -> list[Stage]:
        return [(_draw_lattice, self.has_rooms), *furnishing(problem, size)]


@kernel
def _draw_lattice(
    grids: Bytes, locks: Flags, streams: Streams, rows: Ints, has_rooms: bool
) -> None:
    """Draws it in tiles 0 and 1.

    . . . # .
    # # . # #
    . . . . .
    """
    lines, columns = np.empty(grids.shape[1], np.int64), np.empty(grids.shape[2], np.int64)
    for row in rows:
        wall_share = 0.3 + 0.35 * uniform(streams, row)
        wide_share = max(0.0, 1.6 * uniform(streams, row) - 0.8) if has_rooms else 0.0
        _draw_lines(columns, streams, row, wide_share)
        _draw_lines(lines, streams, row, wide_share)
        wall_share += (1 - wall_share) * wide_share * 0.6  # a long wall has more places for gaps
        for y in range(len(lines)):
            for x in range(len(columns)):
                wall_lines = columns[x] + lines[y]
                grids[row, y, x] = wall_lines == 2 or (
                    wall_lines == 1 and uniform(streams, row) < wall_share
                )


@lean_kernel
def _draw_lines(lines: Ints, streams: Streams, row: int, wide_share: float) -> None:
    """Marks every second place, but leaves two or three out after `wide_share` of the marks."""
    following = 1 - below(streams, row, 2)
    for place in range(len(lines)):
        lines[place] = place == following
        if place == following:
            is_wide = wide_share > 0 and uniform(streams, row) < wide_share
            following += 3 + below(streams, row, 2) if is_wide else 2
