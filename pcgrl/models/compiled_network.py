"""The usual convolutional network, run by our own kernels. It needs no torch, and is quicker."""

import functools
from collections.abc import Mapping

import numpy as np

from pcgrl.core.arrays import PLANE_ON, Bytes, Ints
from pcgrl.engine import Task
from pcgrl.engine.features import Features, feature_shapes, has_cell_actions
from pcgrl.kernels.compiler import kernel, large_lean_kernel
from pcgrl.kernels.convolution import CELLS_AT_ONCE, LANES, Singles, convolve, packed
from pcgrl.models.network_config import MASKED_LOGIT, VALUE_UNITS, NetworkConfig

_WIDEST = 64  # torch's threads and blocking pay for wider ones
_STEM, _MIDDLE = "trunks.0.embedders.map", "trunks.0.middleware"


def can_compile(task: Task, config: NetworkConfig) -> bool:
    """Returns whether `CompiledNetwork` can run the network that `config` describes."""
    inputs = {name: part.kind for name, part in config.embedders.items()}
    return (
        inputs in ({"map": "conv"}, {"map": "conv", "metrics": "raw"})
        and (config.middleware, config.merger, config.shared) == ("resconv", "concat", True)
        and (config.map.width or config.width) == config.width <= _WIDEST
        and (config.sight.sees_whole_level(task) or not task.representation.has_cursor)
        and (config.sight.sees_whole_level(task) or has_cell_actions(task))
        and task.representation.draws == 1
    )


def weight_shapes(task: Task, config: NetworkConfig) -> dict[str, tuple[int, ...]]:
    """Returns the shape of each weight of a network that can be compiled, by its name."""
    inputs, width = feature_shapes(task, config.sight), config.width
    summary = width + inputs.get("metrics", (0,))[0]
    layers: dict[str, tuple[int, ...]] = {
        _STEM: (width, inputs["map"][2], 3, 3),
        f"{_MIDDLE}.context": (width, summary),
        **{f"{_MIDDLE}.layers.{k}": (width, width, 3, 3) for k in range(config.depth)},
        "value.0": (VALUE_UNITS, summary),
        "value.2": (1, VALUE_UNITS),
        "policy": (task.problem.placeable_count, width),
    }
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in layers.items()}
    if config.sight.sees_whole_level(task):
        shapes |= {"aim.sharpness": (1,), "aim.delay": (1,)}
    return shapes


class CompiledNetwork:
    """The policy head of a `Network` that `can_compile`, with a copy of its `weights`."""

    def __init__(self, config: NetworkConfig, weights: Mapping[str, Singles]) -> None:
        def layer(name: str) -> Singles:
            return packed(np.moveaxis(weights[f"{name}.weight"], 1, -1), weights[f"{name}.bias"])

        self._width, self._dilations = config.width, tuple(config.layer_dilations)
        self._stem, self._head, self._tiles = layer(_STEM), layer("policy"), len(weights["policy.bias"])
        self._layers = np.stack([layer(f"{_MIDDLE}.layers.{k}") for k in range(config.depth)])
        context = weights[f"{_MIDDLE}.context.weight"].T, weights[f"{_MIDDLE}.context.bias"]
        self._context = np.ascontiguousarray(np.vstack(context))
        self._aim = [float(weights[name][0]) for name in ("aim.sharpness", "aim.delay") if name in weights]

    def scores(self, features: Features) -> Singles:
        """Returns the score of every edit, as `[i, y, x, tile]`."""
        maps = np.ascontiguousarray(features["map"], np.uint8)
        count, height, width, channels = maps.shape
        numbers = np.ascontiguousarray(features.get("metrics", np.zeros((count, 0))), np.float32)
        expected = (self._stem.shape[1] // 9, (count, len(self._context) - 1 - self._width))
        if (channels, numbers.shape) != expected:  # the kernel checks no bounds
            raise ValueError("these features are not those of this network's task")
        stride = LANES * -(-max(channels, self._width, self._tiles) // LANES)
        size, places, first, later = _layout(
            height, width, stride, channels, self._width, self._dilations
        )
        scores = np.empty((count, height, width, self._tiles), np.float32)
        _score(
            maps.reshape(count, -1, channels), numbers, np.zeros((2, size), np.float32), places,
            first, later, self._stem, self._context, self._layers, self._head,
            scores.reshape(count, -1, self._tiles),
        )  # fmt: skip
        return scores

    def cursor_logits(
        self, scores: Singles, placeable: np.ndarray, rows: Ints, cursors: Ints, steers: bool
    ) -> Singles:
        """Does what `CursorHead` does, for a cursor at `cursors[i]` in the level `rows[i]`."""
        logits = np.empty((len(rows), (4 if steers else 1) + self._tiles), np.float32)
        sharpness, delay = self._aim
        _aim(scores, placeable, rows, np.ascontiguousarray(cursors), sharpness, delay, logits)
        return logits


def log_probabilities(logits: Singles, mask: np.ndarray) -> Singles:
    """Returns the log-softmax of each row, among the actions that `mask` allows."""
    allowed = np.where(mask, logits.reshape(len(mask), -1), np.float32(MASKED_LOGIT))
    allowed -= allowed.max(axis=1, keepdims=True)
    allowed -= np.log(np.exp(allowed).sum(axis=1, keepdims=True))
    return allowed


@functools.lru_cache(maxsize=4)
def _layout(
    height: int, width: int, stride: int, inputs: int, channels: int, dilations: tuple[int, ...]
) -> tuple[int, Ints, Ints, Ints]:
    """A level's length with its margin, its cells' places, and the shifts of stem and layers."""
    margin = max(dilations)
    across = width + margin  # one row's right margin is the next one's left
    cells = (np.arange(height)[:, None] + margin) * across + np.arange(width) + margin
    places = np.pad(cells.ravel(), (0, -cells.size % CELLS_AT_ONCE), "edge") * stride
    taps = (np.arange(-1, 2)[:, None] * across + np.arange(-1, 2)).reshape(9, 1) * stride
    later = [(dilation * taps + np.arange(channels)).ravel() for dilation in dilations]
    size = ((height + 2 * margin) * across + margin) * stride
    return size, places, (taps + np.arange(inputs)).ravel(), np.array(later)


@kernel
def _score(
    maps: Bytes,
    numbers: Singles,
    buffers: Singles,
    places: Ints,
    first: Ints,
    later: Ints,
    stem: Singles,
    context: Singles,
    layers: Singles,
    head: Singles,
    scores: Singles,
) -> None:
    """One level at a time, so that all its layers stay in the nearest caches."""
    cells, width = maps.shape[1], context.shape[1]
    own, sums = np.arange(width), np.empty((2, width), np.float32)
    for i in range(len(maps)):
        source, target = buffers[0], buffers[1]
        for cell in range(cells):
            for channel in range(maps.shape[2]):
                value = np.float32(maps[i, cell, channel]) * np.float32(1 / PLANE_ON)
                target[np.uintp(places[cell] + channel)] = value
        convolve(target, source, places, first, stem, 0.0, 0.0)
        _add_context(source, places[:cells], numbers[i], context, sums)
        for layer in range(len(layers)):
            convolve(source, target, places, later[layer], layers[layer], 0.0, 1.0)
            source, target = target, source
        convolve(source, target, places, own, head, -np.inf, 0.0)
        for cell in range(cells):
            for tile in range(scores.shape[2]):
                scores[i, cell, tile] = target[np.uintp(places[cell] + tile)]


@large_lean_kernel
def _add_context(
    cells: Singles, places: Ints, numbers: Singles, context: Singles, sums: Singles
) -> None:
    """Adds to each cell a dense layer of the cells' mean and `numbers`."""
    totals, told, width = sums[0], sums[1], context.shape[1]
    for channel in range(width):
        totals[channel], told[channel] = 0, context[-1, channel]
    for place in places:
        for channel in range(width):
            totals[channel] += cells[np.uintp(place + channel)]
    for term in range(len(context) - 1):
        value = totals[term] / np.float32(len(places)) if term < width else numbers[term - width]
        for channel in range(width):
            told[channel] += value * context[term, channel]
    for place in places:
        for channel in range(width):
            cells[np.uintp(place + channel)] += told[channel]


@large_lean_kernel
def _aim(
    scores: Singles,
    placeable: np.ndarray,
    rows: Ints,
    cursors: Ints,
    sharpness: float,
    delay: float,
    logits: Singles,
) -> None:
    tiles = scores.shape[3]
    ways = logits.shape[1] - tiles
    for i, row in enumerate(rows):
        at_x, at_y = cursors[i, 0], cursors[i, 1]
        for way in range(ways):
            logits[i, way] = MASKED_LOGIT / 2
        for tile in range(tiles):
            logits[i, ways + tile] = sharpness * scores[row, at_y, at_x, tile]
        for y in range(scores.shape[1]):
            for x in range(scores.shape[2]):
                best = MASKED_LOGIT
                for tile in range(tiles):
                    if placeable[row, y, x, tile]:
                        best = max(best, sharpness * scores[row, y, x, tile])
                if ways == 1:
                    logits[i, 0] = max(logits[i, 0], best - delay)
                    continue
                best -= delay * (abs(x - at_x) + abs(y - at_y))
                for way, lies in enumerate((x < at_x, x > at_x, y < at_y, y > at_y)):
                    if lies:
                        logits[i, way] = max(logits[i, way], best)
