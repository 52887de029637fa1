"""The usual convolutional network, run by our own kernels. It needs no torch, and is quicker."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Ints, Singles
from pcgrl.engine import Task
from pcgrl.engine.features import Features, feature_shapes
from pcgrl.kernels import convolutions
from pcgrl.kernels.compiler import large_lean_kernel
from pcgrl.kernels.convolutions import CONTEXT, FIRST_MEANS, LAST_MEANS, Layout, Weights
from pcgrl.kernels.matmul import LANES, aligned
from pcgrl.models.network_config import MASKED_LOGIT, VALUE_UNITS, NetworkConfig

_WIDEST = 64  # torch's threads and blocking pay for wider ones
_STEM, _MIDDLE = "trunks.0.embedders.map", "trunks.0.middleware"
_CONTEXT = f"{_MIDDLE}.context"


def can_compile(task: Task, config: NetworkConfig) -> bool:
    """Returns whether `CompiledNetwork` can run the network that `config` describes."""
    inputs = {name: part.kind for name, part in config.embedders.items()}
    return (
        inputs in ({"map": "conv"}, {"map": "conv", "metrics": "raw"})
        and (config.middleware, config.merger, config.shared) == ("resconv", "concat", True)
        and (config.map.width or config.width) == config.width <= _WIDEST
        and (config.sight.sees_whole_level(task) or not task.representation.has_cursor)
        and 0 < config.scores_per_cell(task) <= max(_WIDEST, task.problem.placeable_count)
    )


def weight_shapes(task: Task, config: NetworkConfig) -> dict[str, tuple[int, ...]]:
    """Returns the shape of each weight of a network that can be compiled, by its name."""
    inputs, width = feature_shapes(task, config.sight), config.width
    summary = width + inputs.get("metrics", (0,))[0]
    layers: dict[str, tuple[int, ...]] = {
        _STEM: (width, inputs["map"][2], 3, 3),
        _CONTEXT: (width, summary),
        **{f"{_MIDDLE}.layers.{k}": (width, width, 3, 3) for k in range(config.depth)},
        "value.0": (VALUE_UNITS, summary + config.numbers_for_value(task)),
        "value.2": (1, VALUE_UNITS),
        "policy": (config.scores_per_cell(task), width),
    }
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in layers.items()}
    if config.sight.sees_whole_level(task):
        shapes |= {"aim.sharpness": (1,), "aim.delay": (1,)}
    return shapes


class Pass(NamedTuple):
    """The results of a forward pass, and what its gradients are computed from."""

    scores: Singles  # [i, y, x, tile]
    means: Singles  # [i, channel] of the last layer
    maps: Bytes
    numbers: Singles
    at: Layout
    kept: Singles
    summaries: Singles


class CompiledNetwork:
    """The trunk and the policy head of a `Network` that `can_compile`, with these `weights`."""

    def __init__(self, config: NetworkConfig, weights: Mapping[str, Singles]) -> None:
        self._given, self._dilations = weights, tuple(config.layer_dilations)
        self._width, self._tiles = config.width, len(weights["policy.bias"])
        self._channels = channels = -(-max(self._width, self._tiles) // LANES) * LANES
        self._layer_names = [f"{_MIDDLE}.layers.{k}" for k in range(config.depth)]
        self._planes = weights[f"{_STEM}.weight"].shape[1]
        self._numbers = weights[f"{_CONTEXT}.weight"].shape[1] - self._width
        inputs = 9 * self._planes, channels + self._numbers, 9 * channels, channels
        stem, context, layer, head = ((each + 1) * channels for each in inputs)
        self._shapes = (stem,), (context // channels, channels), (config.depth, layer), (head,)
        self._context_rows = np.r_[: self._width, channels : channels + self._numbers]
        self._weights = self._zeros()
        for name, view in self._views(self._weights).items():
            view[...] = weights[name]
        self._weights.context[self._context_rows, : self._width] = weights[f"{_CONTEXT}.weight"].T

    @property
    def weights(self) -> Weights:
        """Its weights, as the kernels take them."""
        return self._weights

    def _zeros(self) -> Weights:
        return Weights(*map(aligned, self._shapes))

    def _views(self, flat: Weights) -> dict[str, Singles]:
        """Returns the parts of `flat` in torch's shapes and by its names, but for one weight."""
        channels, width, head = self._channels, self._width, flat.head.reshape(-1, self._channels)
        views = {
            f"{_CONTEXT}.bias": flat.context[-1, :width],
            "policy.weight": head[:width, : self._tiles].T,
            "policy.bias": head[-1, : self._tiles],
        }
        for name, layer in zip([_STEM, *self._layer_names], [flat.stem, *flat.layers], strict=True):
            inputs = self._planes if name == _STEM else width
            taps = layer[:-channels].reshape(3, 3, -1, channels)[:, :, :inputs, :width]
            views[f"{name}.weight"] = taps.transpose(3, 2, 0, 1)
            views[f"{name}.bias"] = layer[-channels:][:width]
        return views

    def scores(self, features: Features) -> Singles:
        """Returns the score of every edit, as `[i, y, x, tile]`."""
        return self.forward(features).scores

    def forward(self, features: Features, *, learns: bool = False) -> Pass:
        """Runs the network. With `learns`, the result can be given to `gradients`.

        Raises:
            ValueError: The features have other planes or metrics than the network takes.
        """
        maps = np.ascontiguousarray(features["map"], np.uint8)
        count, planes = len(maps), maps.shape[3]
        given = features["metrics"] if self._numbers else np.zeros((count, 0))
        numbers = np.ascontiguousarray(given, np.float32)
        if (planes, *numbers.shape) != (self._planes, count, self._numbers):
            raise ValueError("these features are not those of this network's task")
        scores, arguments = self.arguments(maps, numbers, count if learns else 1)
        convolutions.forward(*arguments)
        maps, _, _, at, kept, summaries = arguments[:6]
        means = summaries[:, LAST_MEANS, : self._width]
        return Pass(scores, means, maps, numbers, at, kept, summaries)

    def arguments(
        self, maps: Bytes, numbers: Singles, kept: int = 1, make: Callable[..., Any] = np.empty
    ) -> tuple[Singles, tuple[Any, ...]]:
        """Returns the scores that `convolutions.forward` will write, and all its arguments."""
        count, height, width, _ = maps.shape
        at = convolutions.layout_of(maps.shape[1:], self._channels, self._tiles, self._dilations)
        scores = make((count, height, width, self._tiles), np.float32)
        return scores, (
            maps.reshape(count, height, width * self._planes), numbers, self._weights, at,
            aligned((kept, len(self._dilations) + 1, at.length), make),
            np.zeros((count, 3, self._channels), np.float32),
            scores.reshape(count, height * width, self._tiles), self._spare(at),
        )  # fmt: skip

    def gradients(self, done: Pass, by_scores: Singles, by_means: Singles) -> dict[str, Singles]:
        """Returns the gradient of each weight by its name, given those of the two results."""
        channels, width, tiles, flat = self._channels, self._width, self._tiles, self._weights
        taps = flat.layers[:, :-channels].reshape(len(flat.layers), 9, channels, channels)
        layers = aligned((len(taps), taps[0].size))
        layers.reshape(taps.shape)[:] = taps[:, ::-1].swapaxes(2, 3)
        mirrored = Weights(
            flat.stem, flat.context[:channels].T.copy(),
            layers,
            flat.head.reshape(-1, channels)[:-1, :tiles].T.flatten(),
        )  # fmt: skip
        by_summaries, found = np.zeros_like(done.summaries), self._zeros()
        by_summaries[:, LAST_MEANS, :width] = by_means / (done.scores[0].size // tiles)
        by_scores = np.ascontiguousarray(by_scores).reshape(len(by_scores), -1)
        convolutions.backward(
            done.maps, mirrored, done.at, done.kept, done.summaries, by_scores, by_summaries, found,
            self._spare(done.at),
        )  # fmt: skip
        by_context = by_summaries[:, CONTEXT, :width]
        told_of = np.hstack([done.summaries[:, FIRST_MEANS, :width], done.numbers])
        return self._views(found) | {
            f"{_CONTEXT}.weight": np.einsum("io,ik->ok", by_context, told_of),
            f"{_CONTEXT}.bias": by_context.sum(axis=0),
            "policy.weight": found.head.reshape(-1, channels)[:tiles, :width],
            "policy.bias": by_scores.sum(axis=0).reshape(-1, tiles).sum(axis=0),
        }

    def _spare(self, at: Layout) -> Singles:
        room = at.length // self._channels * max(self._channels, self._planes)
        return aligned((convolutions.SPARE_ROWS, -(-room // LANES) * LANES))

    def cursor_logits(
        self, scores: Singles, placeable: Flags, rows: Ints, cursors: Ints, steers: bool
    ) -> Singles:
        """Does what `CursorHead` does, for a cursor at `cursors[i]` in the level `rows[i]`."""
        logits = np.empty((len(rows), (4 if steers else 1) + self._tiles), np.float32)
        aim(scores, placeable, rows, np.ascontiguousarray(cursors), *self.aims, logits)
        return logits

    @property
    def aims(self) -> tuple[float, float]:
        """The sharpness and the delay of its `CursorHead`."""
        return float(self._given["aim.sharpness"][0]), float(self._given["aim.delay"][0])


def log_probabilities(logits: Singles, mask: Flags) -> Singles:
    """Returns the log-softmax of each row, among the actions that `mask` allows."""
    allowed = np.where(mask, logits.reshape(len(mask), -1), np.float32(MASKED_LOGIT))
    allowed -= allowed.max(axis=1, keepdims=True)
    allowed -= np.log(np.exp(allowed).sum(axis=1, keepdims=True))
    return allowed


@large_lean_kernel
def aim(
    scores: Singles,
    placeable: Flags,
    rows: Ints,
    cursors: Ints,
    sharpness: float,
    delay: float,
    logits: Singles,
) -> None:
    """The kernel of `cursor_logits`."""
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
