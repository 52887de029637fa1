"""The networks of the PCGRL paper, which see only the tiles and use no mask."""

import math
from collections.abc import Mapping
from itertools import pairwise

import torch
from torch import Tensor, nn

from pcgrl.engine import Task
from pcgrl.engine.features import feature_shapes, has_cell_actions
from pcgrl.envs.interface import border_tile
from pcgrl.models.network_config import NetworkConfig
from pcgrl.models.parts import Output, describe_parts

_RELU_GAIN = math.sqrt(2)
# The least sides that the strided convolutions fit. Below them, the small maps' layers are used.
_LARGE_VIEW, _LARGE_LEVEL = 15, 7


class PublishedNetwork(nn.Module):
    """With a cursor, three convolutions and a dense layer. For wide, eight convolutions."""

    aim = None

    def __init__(self, task: Task, config: NetworkConfig) -> None:
        super().__init__()
        config.check_against(task)
        self.config, self._draws = config, task.draws
        self._tiles, self._border = task.problem.placeable_count, border_tile(task.problem)
        shapes = feature_shapes(task, config.sight)
        cells, channels = shapes["map"][:2], self._tiles if self._tiles > 2 else 1
        if has_cell_actions(task):
            widths = [channels, 32, *[64] * 6, self._tiles]
            self.trunk = nn.Sequential(*(_conv(a, b, padding=1) for a, b in pairwise(widths)))
            self.policy: nn.Module = nn.Identity()
            second = [_conv(64, 64, 2, gain=math.sqrt(3))] if min(cells) >= _LARGE_LEVEL else []
            value = nn.Sequential(_conv(self._tiles, 64, 2), *second, _conv(64, 64, side=1))
            value.append(nn.Flatten())
            self.value = value.append(_dense(_outputs(value, self._tiles, cells), 1, gain=1))
        else:
            stride = 2 if min(cells) >= _LARGE_VIEW else 1
            layers = _conv(channels, 32, stride), _conv(32, 64, stride), _conv(64, 64)
            self.trunk = nn.Sequential(*layers, nn.Flatten())
            self.trunk.extend([_dense(_outputs(self.trunk, channels, cells), 512), nn.ReLU()])
            self.policy = _dense(512, shapes["mask"][0], gain=0.01)
            self.value = nn.Sequential(_dense(512, 1, gain=1))

    def image(self, features: Mapping[str, Tensor]) -> Tensor:
        """Returns gym-pcgrl's observation, as `[i, y, x, channel]`."""
        tiles = (features["map"][..., : self._tiles] > 0).float()
        is_border = torch.arange(self._tiles, device=tiles.device) == self._border
        tiles = tiles + (1 - tiles.sum(dim=3, keepdim=True)) * is_border  # outside the level
        return tiles if self._tiles > 2 else tiles[..., -1:]

    def forward(
        self, features: Mapping[str, Tensor], memory: Tensor | None = None, sequences: bool = False
    ) -> Output:
        """Runs the network, as `Network.forward` does."""
        hidden = self.trunk(self.image(features).permute(0, 3, 1, 2))
        logits = self.policy(hidden).movedim(1, -1).flatten(1).float()
        by_draw = torch.unflatten(logits, 1, (self._draws, -1)).log_softmax(dim=2)
        return Output(by_draw.flatten(1), self.value(hidden).float().flatten(), None)

    def describe(self) -> list[str]:
        """Returns a line for each part, with its number of parameters."""
        parts = {"trunk": self.trunk, "policy head": self.policy, "value head": self.value}
        rows = [(name, self.config.middleware, part) for name, part in parts.items()]
        return describe_parts([*rows, ("parameters", "", self)])


def _conv(
    inputs: int,
    outputs: int,
    stride: int = 1,
    side: int = 3,
    padding: int = 0,
    gain: float = _RELU_GAIN,
) -> nn.Module:
    return nn.Sequential(
        _orthogonal(nn.Conv2d(inputs, outputs, side, stride, padding), gain), nn.ReLU()
    )


def _dense(inputs: int, outputs: int, gain: float = _RELU_GAIN) -> nn.Module:
    return _orthogonal(nn.Linear(inputs, outputs), gain)


def _orthogonal(layer: nn.Module, gain: float) -> nn.Module:
    weights, bias = layer.parameters()
    nn.init.orthogonal_(weights, gain)
    nn.init.zeros_(bias)
    return layer


def _outputs(layers: nn.Module, channels: int, cells: tuple[int, ...]) -> int:
    return int(layers(torch.zeros(1, channels, *cells)).shape[1])
