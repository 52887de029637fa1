"""The published maze task: from noise, make one region and lengthen the path by 20."""

from types import MappingProxyType

from pcgrl.core import Metric, Range
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import uniform
from pcgrl.problems.games.maze import MazeRules


class Binary(MazeRules):
    name = "binary"
    summary = "published task: connect noise and lengthen its path"
    version = 2
    metrics_added = MappingProxyType({2: ("stray_cells",)})
    metrics = (
        Metric("regions", Range(1, 1), weight=3, parted_by=("solid",)),
        Metric(
            "path_length", Range(20), scales_with="length", from_start=True, spread=(20, 70), legs=1
        ),
        # Without it, nothing rewards filling in a region until its last cell.
        Metric("stray_cells", Range(0, 0), weight=0.7, in_goal=False),
    )

    def draw_starts(self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        _draw_noise(grids, streams, rows)


@kernel
def _draw_noise(grids: Bytes, streams: Streams, rows: Ints) -> None:
    for row in rows:
        empty_share = uniform(streams, row)
        for y in range(grids.shape[1]):
            for x in range(grids.shape[2]):
                grids[row, y, x] = uniform(streams, row) >= empty_share
