"""A trained network as kernels: from an engine's one row to the logits of each agent's actions."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgrl.core.arrays import PLANE_ON, Bytes, Flags, Ints, Singles
from pcgrl.engine import Engine, features
from pcgrl.engine.stepping import EDITS
from pcgrl.exporting.making.row import Row, clear
from pcgrl.kernels import convolutions
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel, large_lean_kernel
from pcgrl.models.compiled_network import aim
from pcgrl.models.model import Model
from pcgrl.problems.portable import not_exportable

INSTEAD = "train with the default network and wide, narrow or turtle, or give --method search"
_MOST_UNITS = 32_000


class Network(NamedTuple):
    """Its kernels take no arguments."""

    look: Bound  # after each edit; or at each step, if it sees a window
    aim: Bound | None  # at each step, if it scores the whole level for a cursor
    logits: Singles  # [agent, flat action]
    placeable: Flags  # [0, y, x, tile], which `aim` reads; or empty


class _Inputs(NamedTuple):
    """As `observe` gives them. One that the network does not take has no columns."""

    maps: Bytes
    metrics: Singles
    cursors: Singles


def network_of(model: Model, engine: Engine, row: Row, planes: Bytes) -> Network:
    """Returns the kernels of `model`. Raises InputError for a network that only torch can run."""
    task, sight, compiled = engine.task, model.sight, model.compiled()
    shapes, side = features.feature_shapes(task, sight), sight.window(task)
    count = task.agents if side else 1
    numbers = (np.zeros((count, *shapes.get(k, (0,))), np.float32) for k in ("metrics", "cursor"))
    inputs = _Inputs(np.zeros((count, *shapes["map"]), np.uint8), *numbers)
    logits, aiming = np.zeros((task.agents, *shapes["mask"]), np.float32), None
    placeable = np.zeros((1, *shapes.get("placeable", (0, 0, 0))), bool)
    if compiled:
        scores, given = compiled.arguments(inputs.maps, inputs.metrics, make=np.zeros)
        forward = Bound(_convolve, (), given)
        if sight.sees_whole_level(task):
            rows = np.zeros(task.agents, np.int64)
            aiming = Bound(aim, (), scores, placeable, rows, engine.cursors, *compiled.aims, logits)
        else:
            logits = scores.reshape(1, -1)
    else:
        forward = Bound(_dense, (), inputs, *_dense_layers(model), logits)
    names = task.problem.metric_names
    columns = np.array([names.index(name) for name in sight.metrics_of(task.problem)], np.int64)
    look = Bound(
        _look, (), row, planes, engine.cursors, engine.counters, engine.max_edits, side or 0,
        columns, len(task.problem.tiles), inputs, forward,
    )  # fmt: skip
    return Network(look, aiming, logits, placeable)


def _dense_layers(model: Model) -> tuple[NDArray[np.int16], Singles, Ints]:
    """Returns the layers' weights by input and then bias, in a row; their units; and the widths.

    A weight is a whole number of its layer's unit. As floats, they would fill most of the file.
    """
    config = model.config
    is_raw = all(part.kind == "raw" for part in config.embedders.values())
    if config.middleware != "dense" or not is_raw or "previous_action" in config.embedders:
        raise not_exportable("this policy has a network that only torch can run", INSTEAD)
    named = {name: each.detach().cpu().numpy() for name, each in model.network.named_parameters()}
    layers = [*(f"trunks.0.middleware.layers.{k}" for k in range(config.depth)), "policy"]
    parts = [np.vstack([named[f"{each}.weight"].T, named[f"{each}.bias"]]) for each in layers]
    units = np.array([np.abs(each).max() / _MOST_UNITS or 1 for each in parts], np.float32)
    whole = [np.rint(each.ravel() / unit) for each, unit in zip(parts, units, strict=True)]
    return np.concatenate(whole).astype(np.int16), units, np.array([w.shape[1] for w in parts])


@kernel
def _look(
    row: Row,
    planes: Bytes,
    cursors: Ints,
    counters: Ints,
    max_edits: int,
    side: int,
    columns: Ints,
    tiles: int,
    inputs: _Inputs,
    forward: int,
) -> int:
    rows = np.zeros(len(inputs.maps), np.int64)
    clear(inputs.maps)
    features.draw_map(row.grids, row.locks, planes, corners_of(cursors, side), rows, inputs.maps)
    if inputs.metrics.size:
        features.draw_metrics(row.values, row.targets, columns, rows, inputs.metrics)
        for agent in range(len(rows)):
            inputs.metrics[agent, -1] = 1 - counters[EDITS, 0] / max_edits
    if inputs.cursors.size:
        clear(inputs.cursors)
        for agent in range(len(rows)):
            inputs.cursors[agent, 0] = cursors[agent, 0] / row.grids.shape[2]
            inputs.cursors[agent, 1] = cursors[agent, 1] / row.grids.shape[1]
        if inputs.cursors.shape[1] > 2:
            features.draw_compass(row.grids, planes, cursors, rows, tiles, inputs.cursors)
    return call(forward)


@kernel
def corners_of(cursors: Ints, side: int) -> Ints:
    """Returns the top left of the square round each cursor; or with no `side`, of the level."""
    corners = np.zeros(cursors.shape, np.int64)
    for index in range(cursors.size if side else 0):
        corners.flat[index] = cursors.flat[index] - side // 2
    return corners


@large_lean_kernel
def _convolve(given: Any) -> int:
    clear(given[5])  # the summaries
    convolutions.forward(*given)
    return 0


@kernel
def _dense(
    inputs: _Inputs, weights: NDArray[np.int16], units: Singles, widths: Ints, logits: Singles
) -> int:
    seen, metrics = inputs.maps[0].size, inputs.metrics.shape[1]
    for agent in range(len(logits)):
        signal, at = np.zeros(seen + metrics + inputs.cursors.shape[1], np.float32), 0
        for k in range(seen):
            signal[k] = np.float32(inputs.maps.flat[agent * seen + k]) * np.float32(1 / PLANE_ON)
        for k in range(len(signal) - seen):
            is_metric = k < metrics
            signal[seen + k] = (
                inputs.metrics[agent, k] if is_metric else inputs.cursors[agent, k - metrics]
            )
        for layer, width in enumerate(widths):
            sums = np.zeros(width, np.float32)
            for k in range(len(signal) + 1):
                value = signal[k] if k < len(signal) else np.float32(1)
                if value > 0:  # which is the ReLU, since no input is negative. Most are zero.
                    own, factor = weights[at : at + width], value * units[layer]
                    for output in range(width):
                        sums[output] += factor * np.float32(own[output])
                at += width
            signal = sums
        for k in range(len(signal)):
            logits[agent, k] = signal[k]
    return 0
