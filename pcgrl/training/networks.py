"""The default networks: features in, masked action logits and a value out."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from pcgrl.core.arrays import PLANE_ON
from pcgrl.engine import Task
from pcgrl.engine.features import feature_shapes
from pcgrl.training.config import NetworkConfig

_MASKED_LOGIT = -1e9  # finite, so that entropy and a row with no useful action stay finite
_VALUE_UNITS = 64


class Network(nn.Module):
    def forward(self, features: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Log-probabilities `[i, flat action]` and values `[i]`, in float32."""
        logits, values = self.heads(features)
        masked = torch.where(features["mask"].bool(), logits.float(), _MASKED_LOGIT)
        return masked.log_softmax(dim=1), values.float().flatten()

    def heads(self, features: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        raise NotImplementedError


class MapNetwork(Network):
    """Residual convolutions with a logit for each cell and tile. It fits a map of any size."""

    def __init__(self, channels: int, numbers: int, tiles: int, config: NetworkConfig) -> None:
        super().__init__()
        width = config.width
        self.stem = nn.Conv2d(channels, width, 3, padding=1)
        self.context = nn.Linear(width + numbers, width)
        self.body = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=1) for _ in range(config.depth - 1)
        )
        self.policy = nn.Linear(width, tiles)
        self.value = nn.Sequential(
            nn.Linear(width + numbers, _VALUE_UNITS), nn.ReLU(), nn.Linear(_VALUE_UNITS, 1)
        )
        _start_uniform(self.policy)

    def heads(self, features: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        metrics = features["metrics"]
        cells = _convolved(self.stem, _scaled(features["map"]))
        context = self.context(torch.cat([_pooled(cells), metrics], dim=1))
        cells = cells + context[:, None, None]
        for layer in self.body:
            cells = cells + _convolved(layer, cells)
        logits = self.policy(cells).flatten(1)
        return logits, self.value(torch.cat([_pooled(cells), metrics], dim=1))


class CursorNetwork(Network):
    """Dense layers over the window around the cursor."""

    def __init__(self, inputs: int, actions: int, config: NetworkConfig) -> None:
        super().__init__()
        self.body = nn.ModuleList(
            nn.Linear(config.width if layer else inputs, config.width)
            for layer in range(config.depth)
        )
        self.policy = nn.Linear(config.width, actions)
        self.value = nn.Linear(config.width, 1)
        _start_uniform(self.policy)

    def heads(self, features: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        numbers = [features[name] for name in ("metrics", "cursor") if name in features]
        hidden = torch.cat([_scaled(features["map"]).flatten(1), *numbers], dim=1)
        for layer in self.body:
            hidden = layer(hidden).relu_()
        return self.policy(hidden), self.value(hidden)


def build_network(task: Task, config: NetworkConfig) -> Network:
    shapes = feature_shapes(task, config.view)
    if task.representation.has_cursor:
        inputs = sum(torch.Size(shape).numel() for name, shape in shapes.items() if name != "mask")
        return CursorNetwork(inputs, shapes["mask"][0], config)
    return MapNetwork(shapes["map"][-1], shapes["metrics"][0], len(task.problem.tiles), config)


def _scaled(planes: Tensor) -> Tensor:
    device = planes.device.type
    low_precision = torch.is_autocast_enabled(device)
    return planes.to(torch.bfloat16 if low_precision else torch.float32).mul(1 / PLANE_ON)


def _convolved(layer: nn.Module, cells: Tensor) -> Tensor:
    """`cells` is `[i, y, x, channel]` throughout. Gradients in a mix of layouts are 5x slower."""
    convolved: Tensor = layer(cells.permute(0, 3, 1, 2))
    return convolved.permute(0, 2, 3, 1).relu()


def _pooled(cells: Tensor) -> Tensor:
    return cells.sum(dim=(1, 2)) / (cells.shape[1] * cells.shape[2])


def _start_uniform(head: nn.Linear) -> None:
    with torch.no_grad():
        head.weight.mul_(0.1)
        head.bias.zero_()
