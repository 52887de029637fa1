"""What a trained policy sees: the level as it stands, and the solver's analysis of it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgrl.core.arrays import PLANE_ON, Bytes, Flags, Floats, Ints
from pcgrl.engine.batch import Engine
from pcgrl.engine.placement import useful_actions
from pcgrl.engine.task import Task
from pcgrl.kernels.compiler import kernel

Features = dict[str, NDArray[Any]]

_PER_METRIC = 3
_HALF_WAY = 8.0  # the distance from a target that reads as 0.5


def feature_shapes(task: Task, view: int) -> dict[str, tuple[int, ...]]:
    """`view` is the side of the square seen around a cursor. With none, the whole map is seen."""
    problem, representation = task.problem, task.representation
    channels = len(problem.tiles) + 1 + len(problem.planes)
    window = (view, view) if representation.has_cursor else (task.size.height, task.size.width)
    shapes = {
        "map": (*window, channels),  # one-hot tiles, lock, analysis planes; zero off the level
        "metrics": (_PER_METRIC * len(problem.metrics) + 1,),  # under, over, how far; edits left
        "mask": (math.prod(task.action_sizes),),
    }
    if representation.steers_cursor:
        shapes["cursor"] = (2 + 4 * channels,)  # x, y; the way to each channel's nearest cell
    return shapes


def observe(engine: Engine, rows: Ints, view: int) -> Features:
    """Fresh arrays for `rows` of an engine that was made with `analysis`."""
    shapes = feature_shapes(engine.task, view)
    tile_count = len(engine.task.problem.tiles)
    features: Features = {
        "map": np.zeros((len(rows), *shapes["map"]), np.uint8),
        "metrics": np.empty((len(rows), *shapes["metrics"]), np.float32),
        "mask": useful_actions(engine, rows),
    }
    margin = view // 2 if engine.task.representation.has_cursor else 0
    _draw_map(
        engine.grids, engine.locks, engine.planes, engine.cursors, rows, margin, features["map"]
    )
    _draw_metrics(
        engine.values, engine.targets, engine.edits, engine.max_edits, rows, features["metrics"]
    )
    if "cursor" in shapes:
        features["cursor"] = np.zeros((len(rows), *shapes["cursor"]), np.float32)
        _draw_compass(
            engine.grids, engine.planes, engine.cursors, rows, tile_count, features["cursor"]
        )
    return features


@kernel
def _draw_map(
    grids: Bytes, locks: Flags, planes: Bytes, cursors: Ints, rows: Ints, margin: int, out: Bytes
) -> None:
    first_plane = out.shape[3] - planes.shape[3]
    for i, row in enumerate(rows):
        left, top = cursors[row, 0] - margin, cursors[row, 1] - margin
        for view_y in range(max(0, -top), min(out.shape[1], grids.shape[1] - top)):
            for view_x in range(max(0, -left), min(out.shape[2], grids.shape[2] - left)):
                y, x = np.uintp(top + view_y), np.uintp(left + view_x)
                out[i, view_y, view_x, grids[row, y, x]] = PLANE_ON
                out[i, view_y, view_x, first_plane - 1] = PLANE_ON * locks[row, y, x]
                for plane in range(planes.shape[3]):
                    out[i, view_y, view_x, np.uintp(first_plane + plane)] = planes[row, y, x, plane]


@kernel
def _draw_metrics(
    values: Ints, targets: Floats, edits: Ints, max_edits: int, rows: Ints, out: NDArray[np.float32]
) -> None:
    for i, row in enumerate(rows):
        for metric in range(values.shape[1]):
            under = max(targets[row, metric, 0] - values[row, metric], 0.0)
            over = max(values[row, metric] - targets[row, metric, 1], 0.0)
            out[i, _PER_METRIC * metric] = under > 0
            out[i, _PER_METRIC * metric + 1] = over > 0
            out[i, _PER_METRIC * metric + 2] = (under + over) / (under + over + _HALF_WAY)
        out[i, -1] = 1 - edits[row] / max_edits


@kernel
def _draw_compass(
    grids: Bytes,
    planes: Bytes,
    cursors: Ints,
    rows: Ints,
    tile_count: int,
    out: NDArray[np.float32],
) -> None:
    """Point from the cursor to the nearest cell of each channel, which may be out of view."""
    height, width, plane_count = planes.shape[1:]
    nowhere = (height + width) * height * width
    # distance * cells + cell, so that one minimum finds both
    nearest = np.empty(tile_count + 1 + plane_count, np.int64)
    for i, row in enumerate(rows):
        cursor_x, cursor_y = cursors[row, 0], cursors[row, 1]
        for channel in range(len(nearest)):
            nearest[channel] = nowhere
        for y in range(height):
            for x in range(width):
                here = (abs(x - cursor_x) + abs(y - cursor_y)) * height * width + y * width + x
                nearest[grids[row, y, x]] = min(nearest[grids[row, y, x]], here)
                for plane in range(plane_count):
                    slot = np.uintp(tile_count + 1 + plane)
                    found = here if planes[row, y, x, plane] == PLANE_ON else nowhere
                    nearest[slot] = min(nearest[slot], found)
        out[i, 0], out[i, 1] = cursor_x / width, cursor_y / height
        for channel in range(len(nearest)):
            if nearest[channel] < nowhere:
                y, x = divmod(nearest[channel] % (height * width), width)
                for way, lies in enumerate(
                    (x < cursor_x, x > cursor_x, y < cursor_y, y > cursor_y)
                ):
                    out[i, 2 + 4 * channel + way] = lies
