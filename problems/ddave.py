"""The published platformer task: from noise, make a level with a long route and some jumps."""

from dataclasses import replace

import numpy as np

from pcgrl.core import Metric, Range, Size
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import uniform
from pcgrl.problems.platformer import Platformer, PlatformRules

_START_SHARES = (0.5, 0.3, 0.02, 0.02, 0.04, 0.02, 0.1)
_THRESHOLDS = np.cumsum(_START_SHARES)[:-1]


class DDave(PlatformRules):
    name = "ddave"
    summary = "published task: turn noise into a Dangerous Dave level"
    default_size = Size(11, 7)
    tiles = tuple(replace(tile, grounded=False) for tile in Platformer.tiles)
    metrics = (
        Metric("players", Range(1, 1), weight=3),
        Metric("exits", Range(1, 1), weight=3),
        Metric("keys", Range(1, 1), weight=3),
        Metric("diamonds"),
        Metric("spikes"),
        Metric("regions", Range(1, 1), weight=3),
        Metric("floating"),
        Metric("solution_length", Range(20), weight=0.5, scales_with="length"),
        Metric("jumps", Range(3), scales_with="length"),
        Metric("out_of_reach", Range(0, 0), in_goal=False),
        Metric("clutter"),
    )

    def draw_starts(self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        _draw_noise(grids, streams, rows, _THRESHOLDS)


@kernel
def _draw_noise(grids: Bytes, streams: Streams, rows: Ints, thresholds: Floats) -> None:
    for row in rows:
        for y in range(grids.shape[1]):
            for x in range(grids.shape[2]):
                drawn, tile = uniform(streams, row), 0
                for threshold in thresholds:
                    tile += drawn >= threshold
                grids[row, y, x] = tile
