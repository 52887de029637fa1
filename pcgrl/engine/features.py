"""What a trained policy sees: the level as it stands, and the solver's analysis of it."""

import functools
import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgrl.core import InputError, Problem, Size
from pcgrl.core.arrays import PLANE_ON, Bytes, Flags, Floats, Ints
from pcgrl.engine.batch import Engine
from pcgrl.engine.placement import placeable_in, useful_actions
from pcgrl.engine.task import Task
from pcgrl.kernels.compiler import kernel
from pcgrl.representations.wide import Wide

Features = dict[str, NDArray[Any]]

Sees = Literal["tiles", "metrics", "analysis"]

MASKS = ("mask", "placeable", "cursor_cell")  # the inputs that are true or false

_PLACE = ("x / width", "y / height")
_PER_METRIC = ("is under", "is over", "distance / (distance + 8)")
_HALF_WAY = 8.0  # the distance from a target that reads as 0.5


class ObservationSpec(NamedTuple):
    """The inputs that a network is given."""

    inputs: tuple[str, ...]  # map, and any of metrics, cursor and previous_action
    view: int | None  # the side of the square seen around a cursor. None: the whole map
    has_planes: bool  # whether the map includes the problem's analysis planes
    unseen: tuple[str, ...] = ()  # metrics that are left out
    edits_per_cell: int | None = None  # after which the masks rule a cell out
    has_masks: bool = True  # False: every action is allowed
    explorer_planes: bool = True  # False: it sees only those that the game's `measure` draws

    def planes_of(self, problem: Problem) -> tuple[str, ...]:
        """Returns the names of the analysis planes that are seen. They are the first ones."""
        unseen = 0 if self.explorer_planes else problem.explorer_planes
        return problem.planes[: len(problem.planes) - unseen] if self.has_planes else ()

    def window(self, task: Task) -> int | None:
        """Returns the side of the square that is seen, or None if the whole level is."""
        return self.view if task.representation.has_cursor else None

    def metrics_of(self, problem: Problem) -> list[str]:
        """Returns the names of the metrics that are seen."""
        shown = problem.metric_names[: len(problem.metrics) - problem.hidden_metrics]
        return [name for name in shown if name not in self.unseen]

    def sees_whole_level(self, task: Task) -> bool:
        """Returns whether a policy with a cursor scores every edit in the level."""
        return task.representation.has_cursor and self.view is None


def has_cell_actions(task: Task) -> bool:
    """Returns whether the flat actions are wide's: one for each tile on each cell."""
    representation, count = task.representation, task.size.cells * task.problem.placeable_count
    return representation.flat_order == Wide.flat_order and math.prod(task.action_sizes) == count


def choices_per_cell(task: Task) -> int:
    """Returns how many scores of each cell make up the flat actions, or 0 if they are not so."""
    editing = task.representation
    by_cell = editing.scores_cells or editing.picks_cells or task.has_a_part_for_each_cell
    return len(task.first_logits) // task.size.cells * (by_cell or has_cell_actions(task))


def feature_meanings(task: Task, sight: ObservationSpec) -> dict[str, list[str]]:
    """Returns the names along the last axis of each input. A mask has one phrase instead."""
    problem, representation = task.problem, task.representation
    tiles = [tile.name for tile in problem.tiles]
    channels = [*tiles, "locked", *sight.planes_of(problem)]
    ways = ("left", "right", "above", "below") if representation.steers_cursor else ()
    actions = [
        f"part {part} is {number}"
        for part, choices in enumerate(task.action_sizes)
        for number in range(choices)
    ]
    placed = [*_PLACE, *tiles[: problem.placeable_count]]
    compass = (
        "always 0" if place == len(tiles) else f"nearest {name} is {way}"  # it points to no lock
        for place, name in enumerate(channels)
        for way in ways
    )
    meanings = {
        "map": channels,
        "metrics": [
            *(f"{name} {part}" for name in sight.metrics_of(problem) for part in _PER_METRIC),
            "share of edits left",
        ],
        "cursor": [*_PLACE, *compass],
        "previous_action": placed if has_cell_actions(task) else actions,
    }
    seen = {name: meanings[name] for name in sight.inputs}
    if sight.sees_whole_level(task):
        seen["placeable"] = tiles[: problem.placeable_count]
        seen["cursor_cell"] = ["true on the cursor's cell, by y and x"]
    return seen | {"mask": [f"allowed, by {representation.flat_order}"]}


def feature_shapes(task: Task, sight: ObservationSpec) -> dict[str, tuple[int, ...]]:
    """Returns the shape of each input, for one agent."""
    lengths = {name: len(names) for name, names in feature_meanings(task, sight).items()}
    window = (side, side) if (side := sight.window(task)) else task.size[::-1]
    shapes: dict[str, tuple[int, ...]] = {name: (length,) for name, length in lengths.items()}
    if sight.sees_whole_level(task):
        shapes |= {"placeable": (*window, lengths["placeable"]), "cursor_cell": window}
    return shapes | {"map": (*window, lengths["map"]), "mask": task.first_logits.shape}


def blank_features(task: Task, sight: ObservationSpec, count: int) -> Features:
    """Returns inputs of zeros for `count` agents."""
    return _blank(feature_shapes(task, sight), count)


def observe(engine: Engine, agents: Ints, sight: ObservationSpec) -> Features:
    """Returns the inputs of a network that has `sight`, as new arrays with a row for each agent.

    Raises InputError if it sees analysis planes and the engine was made without `analysis`.
    """
    task, (shapes, columns, count) = engine.task, _layout(engine, engine.task.size, sight)
    rows, cursors = agents // task.agents, engine.cursors[agents]
    planes = engine.planes if count else engine.no_planes
    if planes.shape[3] < count:
        raise InputError("this policy sees analysis planes: make the engine with analysis=True")
    if planes.shape[3] > count:
        planes = np.ascontiguousarray(planes[..., :count])
    features = _blank(shapes, len(agents))
    if sight.has_masks:
        features["mask"] = useful_actions(engine, agents, sight.edits_per_cell)
    else:
        features["mask"][:] = True
    corners = cursors - side // 2 if (side := sight.window(task)) else 0 * cursors
    draw_map(engine.grids, engine.locks, planes, corners, rows, features["map"])
    if sight.sees_whole_level(task):
        features["placeable"] = placeable_in(
            engine, rows, corners, *task.size, sight.edits_per_cell
        )
        features["cursor_cell"][np.arange(len(agents)), cursors[:, 1], cursors[:, 0]] = True
    if (out := features.get("metrics")) is not None:
        out[:, -1] = 1 - engine.edits[rows] / engine.max_edits
        draw_metrics(engine.values, engine.targets, columns, rows, out)
    if (out := features.get("cursor")) is not None:
        out[:, :2] = cursors / task.size
        if task.representation.steers_cursor:
            draw_compass(engine.grids, planes, cursors, rows, len(task.problem.tiles), out)
    if (out := features.get("previous_action")) is not None:
        last = engine.last_actions[agents]
        acted, place = np.flatnonzero(last[:, 0] >= 0), 2 if has_cell_actions(task) else 0
        out[acted, :place] = last[acted, :place] / task.size[:place]
        firsts = np.cumsum([place, *task.action_sizes[place:-1]])
        out[acted[:, None], firsts + last[acted, place:]] = 1
    return features


@functools.lru_cache(maxsize=1)  # one engine is observed over and over, though it may be resized
def _layout(
    engine: Engine, size: Size, sight: ObservationSpec
) -> tuple[dict[str, tuple[int, ...]], Ints, int]:
    """The shapes, the engine's columns of the metrics that are seen, and how many planes are."""
    problem = engine.task.problem
    columns = [problem.metric_names.index(name) for name in sight.metrics_of(problem)]
    planes = len(sight.planes_of(problem))
    return feature_shapes(engine.task, sight), np.array(columns, np.int64), planes


def _blank(shapes: dict[str, tuple[int, ...]], count: int) -> Features:
    types: dict[str, Any] = {"map": np.uint8} | dict.fromkeys(MASKS, np.bool_)
    return {k: np.zeros((count, *shape), types.get(k, np.float32)) for k, shape in shapes.items()}


@kernel
def draw_map(
    grids: Bytes, locks: Flags, planes: Bytes, corners: Ints, rows: Ints, out: Bytes
) -> None:
    """Draws into zeros the window of each of `rows` that has its top left at `corners[i]`."""
    first_plane = out.shape[3] - planes.shape[3]
    for i, row in enumerate(rows):
        left, top = corners[i, 0], corners[i, 1]
        for view_y in range(max(0, -top), min(out.shape[1], grids.shape[1] - top)):
            for view_x in range(max(0, -left), min(out.shape[2], grids.shape[2] - left)):
                y, x = np.uintp(top + view_y), np.uintp(left + view_x)
                out[i, view_y, view_x, grids[row, y, x]] = PLANE_ON
                out[i, view_y, view_x, first_plane - 1] = PLANE_ON * locks[row, y, x]
                for plane in range(planes.shape[3]):
                    out[i, view_y, view_x, np.uintp(first_plane + plane)] = planes[row, y, x, plane]


@kernel
def draw_metrics(
    values: Ints, targets: Floats, columns: Ints, rows: Ints, out: NDArray[np.float32]
) -> None:
    """Writes how each metric of `columns` lies to its target."""
    for i, row in enumerate(rows):
        for place, metric in enumerate(columns):
            under = max(targets[row, metric, 0] - values[row, metric], 0.0)
            over = max(values[row, metric] - targets[row, metric, 1], 0.0)
            out[i, 3 * place] = under > 0
            out[i, 3 * place + 1] = over > 0
            out[i, 3 * place + 2] = (under + over) / (under + over + _HALF_WAY)


@kernel
def draw_compass(
    grids: Bytes,
    planes: Bytes,
    cursors: Ints,
    rows: Ints,
    tile_count: int,
    out: NDArray[np.float32],
) -> None:
    """Points from the cursor to the nearest cell of each channel, which may be out of view."""
    height, width, plane_count = planes.shape[1:]
    nowhere = (height + width) * height * width
    # distance * cells + cell, so that one minimum finds both
    nearest = np.empty(tile_count + 1 + plane_count, np.int64)
    for i, row in enumerate(rows):
        cursor_x, cursor_y = cursors[i, 0], cursors[i, 1]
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
        for channel in range(len(nearest)):
            if nearest[channel] < nowhere:
                y, x = divmod(nearest[channel] % (height * width), width)
                for way, lies in enumerate(
                    (x < cursor_x, x > cursor_x, y < cursor_y, y > cursor_y)
                ):
                    out[i, 2 + 4 * channel + way] = lies
