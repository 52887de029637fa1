"""The parts of a trunk. Cells are `[i, y, x, channel]` throughout: gradients that mix this
layout with torch's usual one are several times slower."""

import inspect
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pcgrl.core import InputError
from pcgrl.core.arrays import PLANE_ON
from pcgrl.models.network_config import Embedder, NetworkConfig
from pcgrl.system.user_parts import is_reference, load_class

_CAN_TRAIN = torch.__version__ >= "2.8"  # an Intel Mac's torch only runs models, in float32


class Output(NamedTuple):
    """What a network gives for a batch of agents."""

    logits: Tensor  # [i, flat action]: masked log-probabilities within each draw, in float32
    values: Tensor  # [i]
    memory: Tensor | None


class Signal(NamedTuple):
    """What a trunk gives the heads: a vector for each cell, and one for the whole level."""

    cells: Tensor | None
    vector: Tensor | None


class Trunk(nn.Module):
    """The embedders, merger and middleware of a network."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.embedders = nn.ModuleDict()
        widths = {}
        for name, part in config.embedders.items():
            self.embedders[name], widths[name] = _embedder(shapes[name], part, config.width)
        channels = widths.pop("map") if config.map.kind == "conv" else 0
        numbers = sum(widths.values()) if config.merger == "concat" else config.width * bool(widths)
        self.middleware: ResidualConvolutions | DenseLayers
        if config.is_spatial:
            self.middleware = ResidualConvolutions(channels, numbers, config)
        else:
            in_cells = channels * shapes["map"][0] * shapes["map"][1]
            joined = in_cells + numbers if config.merger == "concat" else in_cells or numbers
            self.middleware = DenseLayers(joined, config)

    def forward(
        self, features: Mapping[str, Tensor], memory: Tensor | None, sequences: bool
    ) -> tuple[Signal, Tensor | None]:
        embedded = {
            name: embedder(_scaled(features[name]) if name == "map" else features[name])
            for name, embedder in self.embedders.items()
        }
        cells = embedded.pop("map") if self.config.map.kind == "conv" else None
        vectors, vector = list(embedded.values()), None
        if vectors:
            summed = self.config.merger == "sum"
            vector = sum(vectors[1:], vectors[0]) if summed else torch.cat(vectors, dim=1)
        result: tuple[Signal, Tensor | None] = self.middleware(cells, vector, memory, sequences)
        return result


class DenseLayers(nn.Module):
    """Dense layers over all the inputs, flattened. With lstm, the last layer is the LSTM."""

    def __init__(self, inputs: int, config: NetworkConfig) -> None:
        super().__init__()
        self.outputs, self._sums = config.width, config.merger == "sum"
        sizes = [inputs, *[config.width] * config.depth]
        self.lstm = Lstm(sizes[-2], config.width) if config.middleware == "lstm" else None
        self.own = OwnLayers(config) if is_reference(config.middleware) else None
        dense = sizes[:1] if self.own else sizes[: -2 if self.lstm else -1]
        self.layers = nn.ModuleList(nn.Linear(size, config.width) for size in dense)

    def forward(
        self, cells: Tensor | None, vector: Tensor, memory: Tensor | None, sequences: bool
    ) -> tuple[Signal, Tensor | None]:
        if cells is not None and vector is None:
            vector = cells.flatten(1)
        elif cells is not None and self._sums:
            vector = (cells + vector[:, None, None]).flatten(1)
        elif cells is not None:
            vector = torch.cat([cells.flatten(1), vector], dim=1)
        for layer in self.layers:
            vector = layer(vector).relu_()
        if self.own:
            vector = self.own(vector)
        if self.lstm:
            vector, memory = self.lstm(vector, memory, sequences)
        return Signal(None, vector), memory


class ResidualConvolutions(nn.Module):
    """Each cell is first told about the whole: the map's mean, and the inputs that are not cells.

    With lstm, that summary also passes through an LSTM.
    """

    def __init__(self, channels: int, numbers: int, config: NetworkConfig) -> None:
        super().__init__()
        width, summary = config.width, config.width + numbers
        self._sums = config.merger == "sum"
        # Concatenated inputs reach the cells through `context`, and are not copied to each one.
        self.project = nn.Identity() if channels == width else nn.Linear(channels, width)
        self.lstm = Lstm(summary, width) if config.middleware == "lstm" else None
        self.context = nn.Linear(summary + width * bool(self.lstm), width)
        self.own = OwnLayers(config) if is_reference(config.middleware) else None
        dilations = [] if self.own else config.layer_dilations
        self.layers = nn.ModuleList(Convolution(width, width, each) for each in dilations)
        self.outputs = summary

    def forward(
        self, cells: Tensor, vector: Tensor | None, memory: Tensor | None, sequences: bool
    ) -> tuple[Signal, Tensor | None]:
        cells, others = self.project(cells), [] if vector is None else [vector]
        summary = torch.cat([_pooled(cells), *others], dim=1)
        if self.lstm:
            recalled, memory = self.lstm(summary, memory, sequences)
            summary = torch.cat([summary, recalled], dim=1)
        context = self.context(summary)
        if self._sums and vector is not None:
            context = context + vector
        # Row by row: broadcast over so few channels, the sum would not be vectorised.
        row = context[:, None].expand(-1, cells.shape[2], -1).flatten(1)
        cells = (cells.flatten(2) + row[:, None]).view_as(cells)
        for layer in self.layers:
            change = layer(cells)
            cells = cells + change if change.requires_grad else change.add_(cells)
        if self.own:
            cells = self.own(cells.movedim(3, 1)).movedim(1, 3)
        return Signal(cells, torch.cat([_pooled(cells), *others], dim=1)), memory


class OwnLayers(nn.Module):
    """The user's module in `network.middleware`, which must keep the shape of its input."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self._name = config.middleware
        kind = load_class(config.middleware, nn.Module, "network.middleware")
        signature = inspect.signature(kind)
        more = {"depth": config.depth} if "depth" in signature.parameters else {}
        try:
            signature.bind(config.width, **more)
            self.module = kind(config.width, **more)
        except TypeError as error:
            raise InputError(
                f"{self._name} must be made as {kind.__name__}(width), or with `depth` too: {error}"
            ) from error

    def forward(self, inputs: Tensor) -> Tensor:
        """Takes `[i, width, y, x]` after a conv map, and otherwise `[i, width]`."""
        outputs = self.module(inputs)
        if not isinstance(outputs, Tensor) or outputs.shape != inputs.shape:
            came = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
            raise InputError(
                f"{self._name} must return a tensor of the shape that it is given, "
                f"{tuple(inputs.shape)}; got {came}"
            )
        return outputs


class Convolution(nn.Conv2d):
    """A 3x3 convolution and a ReLU, over `[i, y, x, channel]`."""

    def __init__(self, inputs: int, outputs: int, dilation: int = 1) -> None:
        super().__init__(inputs, outputs, 3, padding=dilation, dilation=dilation)

    def forward(self, cells: Tensor) -> Tensor:
        cells = super().forward(cells.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return cells.relu() if cells.requires_grad else cells.relu_()


class Lstm(nn.Module):
    """An LSTM whose memory is `[agent, hidden or cell state, unit]`."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, width, batch_first=True)

    def forward(self, inputs: Tensor, memory: Tensor, sequences: bool) -> tuple[Tensor, Tensor]:
        """With `sequences`, `inputs` holds the same number of steps of each agent in turn."""
        with torch.autocast(inputs.device.type, enabled=False):
            if sequences:
                steps = inputs.float().reshape(len(memory), -1, inputs.shape[1])
                hidden, cell = memory.transpose(0, 1).contiguous()
                outputs, (hidden, cell) = self.lstm(steps, (hidden[None], cell[None]))
                return outputs.flatten(0, 1), torch.stack([hidden[0], cell[0]], dim=1)
            # One step by hand: it is quicker, and it exports with any number of agents.
            to_input, to_hidden, input_bias, hidden_bias = self.lstm.parameters()
            gates = nn.functional.linear(inputs.float(), to_input, input_bias)
            gates = gates + nn.functional.linear(memory[:, 0], to_hidden, hidden_bias)
            admit, keep, new, show = gates.chunk(4, dim=1)
            cell = keep.sigmoid() * memory[:, 1] + admit.sigmoid() * new.tanh()
            hidden = show.sigmoid() * cell.tanh()
            return hidden, torch.stack([hidden, cell], dim=1)


def describe_parts(rows: Iterable[tuple[str, str, nn.Module]]) -> list[str]:
    """Returns a line for each (name, kind, module), which ends in its number of parameters."""
    return [
        f"{name:<30}{kind:<18}{sum(each.numel() for each in module.parameters()):>10,}"
        for name, kind, module in rows
    ]


def _embedder(shape: tuple[int, ...], part: Embedder, usual_width: int) -> tuple[nn.Module, int]:
    """The module, and the width of what it gives."""
    width = part.width or usual_width
    if part.kind == "conv":
        return Convolution(shape[-1], width), width
    if part.kind == "dense":
        return nn.Sequential(nn.Flatten(), nn.Linear(math.prod(shape), width), nn.ReLU()), width
    return nn.Flatten(), math.prod(shape)


def _scaled(planes: Tensor) -> Tensor:
    low_precision = _CAN_TRAIN and torch.is_autocast_enabled(planes.device.type)
    dtype = torch.bfloat16 if low_precision else torch.float32
    return planes.to(dtype, copy=True).mul_(1 / PLANE_ON)


def _pooled(cells: Tensor) -> Tensor:
    return cells.sum(dim=(1, 2)) / (cells.shape[1] * cells.shape[2])
