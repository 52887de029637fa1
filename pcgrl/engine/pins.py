"""Pins: tiles that each start has on random cells, which no edit may change."""

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.engine.task import Task
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below
from pcgrl.problems.starts.staged import Stage

_UNIQUE, _GROUNDED, _SOLID = range(3)


def pinning(task: Task) -> Stage:
    """Returns what lays the task's pins on starts. A landmark that the user keeps stays."""
    problem, sketch = task.problem, task.sketch
    kept = sketch.grid[sketch.locks] if sketch else ()
    pins = [
        number
        for number, tile in enumerate(problem.tiles)
        if not (tile.unique and number in kept)
        for _ in range(task.pins.get(tile.name, 0))
    ]
    traits = np.array([(tile.unique, tile.grounded, tile.solid) for tile in problem.tiles])
    return _pin, np.array(pins, np.int64), traits, problem.floor


@kernel
def _pin(
    grids: Bytes, locks: Flags, streams: Streams, rows: Ints, pins: Ints, traits: Flags, floor: int
) -> None:
    """A tile that belongs on the ground takes an open cell that has some, if there is one."""
    height, width = grids.shape[1:]
    cells = np.empty((2, height * width), np.int64)
    for row in rows:
        grid, locked = grids[row], locks[row]
        for tile in pins:
            free = standing = 0
            for y in range(height):
                for x in range(width):
                    if grid[y, x] == tile and traits[tile, _UNIQUE]:
                        grid[y, x], locked[y, x] = floor, False
                    if locked[y, x] or traits[grid[y, x], _UNIQUE]:
                        continue
                    cells[0, free], free = y * width + x, free + 1
                    is_open = y + 1 < height and not traits[grid[y, x], _SOLID]
                    if traits[tile, _GROUNDED] and is_open and traits[grid[y + 1, x], _SOLID]:
                        cells[1, standing], standing = y * width + x, standing + 1
            if free:
                cell = cells[int(standing > 0), below(streams, row, standing or free)]
                y, x = divmod(cell, width)
                grid[y, x], locked[y, x] = tile, True
