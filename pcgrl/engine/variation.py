"""Random targets and locked shapes for training, so that one policy serves any request."""

import math

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.engine.task import Task
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below, uniform

_MOST_SHAPES = 3
_WIDEST_BAND = 0.12  # of a target's middle, on either side


class Variation:
    """Gives the share `targets` of episodes a random target, and `locks` of them locked cells."""

    def __init__(self, task: Task, targets: float, locks: float) -> None:
        self._target_share, self._lock_share = targets, locks
        problem = task.problem
        spreads = [
            (index, *metric.spread)
            for index, metric in enumerate(task.metrics())
            if metric.spread and metric.name not in task.targets
        ]
        self._spreads = np.array(spreads, np.int64).reshape(-1, 3)
        self._unique = np.array([tile.unique for tile in problem.tiles])
        walls = [number for number, tile in enumerate(problem.tiles) if tile.solid]
        self._floor, self._wall = problem.floor, next(iter(walls), problem.floor)

    def vary_starts(self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        """Draws locked shapes on some of the starts in `rows`."""
        if self._lock_share:
            tiles = self._unique, self._floor, self._wall
            _lock_shapes(grids, locks, streams, rows, self._lock_share, *tiles)

    def vary_targets(self, targets: Floats, in_goal: Flags, streams: Streams, rows: Ints) -> None:
        """Gives some of `rows` a random range for one metric."""
        if self._target_share and len(self._spreads):
            _draw_targets(targets, in_goal, streams, rows, self._target_share, self._spreads)


@kernel
def _draw_targets(
    targets: Floats, in_goal: Flags, streams: Streams, rows: Ints, share: float, spreads: Ints
) -> None:
    """One metric gets a band, a single value, or a least value."""
    for row in rows:
        if uniform(streams, row) < share:
            metric, least, most = spreads[below(streams, row, len(spreads))]
            middle = least + below(streams, row, most - least + 1)
            slack = int(middle * _WIDEST_BAND * uniform(streams, row) + uniform(streams, row))
            targets[row, metric, 0] = max(least, middle - slack)
            targets[row, metric, 1] = middle + slack if below(streams, row, 5) else math.inf
            in_goal[row, metric] = True


@kernel
def _lock_shapes(
    grids: Bytes,
    locks: Flags,
    streams: Streams,
    rows: Ints,
    share: float,
    unique: Flags,
    floor: int,
    wall: int,
) -> None:
    """Rooms, straight walls and scraps of the start, as a designer might keep them."""
    height, width = grids.shape[1:]
    for row in rows:
        if uniform(streams, row) >= share:
            continue
        grid, locked = grids[row], locks[row]
        # What a designer keeps may cover a landmark, and the policy must then place it.
        lost = below(streams, row, 2 * len(unique))
        for y in range(height if lost < len(unique) and unique[lost] else 0):
            for x in range(width):
                if grid[y, x] == lost:
                    grid[y, x], locked[y, x] = floor, False
        for _ in range(1 + below(streams, row, min(_MOST_SHAPES, 1 + grid.size // 40))):
            kind = below(streams, row, 4)
            across = 1 + below(streams, row, max(1, min(8, width // 3)))
            down = 1 + below(streams, row, max(1, min(8, height // 3)))
            if kind >= 2:
                across, down = (across + 1, 1) if kind == 2 else (1, down + 1)
            left, top = below(streams, row, width), below(streams, row, height)
            for y in range(top, min(height, top + down)):
                for x in range(left, min(width, left + across)):
                    if locked[y, x] or unique[grid[y, x]]:
                        continue
                    if kind:
                        grid[y, x] = floor if kind == 1 else wall
                    # Of a scrap only the floor is kept: its walls may shut a cell in for good.
                    locked[y, x] = kind > 0 or grid[y, x] == floor
