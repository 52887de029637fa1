"""Ties a network's weights, so that it edits a turned or mirrored level in the same way.

One level then teaches it of all eight. Half of its channels come in fours, one for each direction,
which trade places as the level turns. The others have no direction. It is still a plain network,
so nothing that runs or stores it knows of this.
"""

from itertools import product

import numpy as np
import torch
from torch import Tensor

from pcgrl.core.arrays import Ints
from pcgrl.models.networks import Network

_SIDES = [1, 3, 5, 7]  # of a 3x3 square, whose cells are counted row by row


def tie_weights(network: Network, optimizer: torch.optim.Optimizer, *, is_new: bool) -> None:
    """Gives tied weights one gradient in each step; and, if the network `is_new`, one value."""
    tied: list[tuple[Tensor, Tensor, Tensor]] = []
    for name, weights in network.named_parameters():
        if name.startswith(("trunks.", "policy.", "value.0.")):
            found = _first_twins(name, tuple(weights.shape), network.config.width)
            twins = torch.as_tensor(found, device=weights.device)
            tied.append((weights, twins, twins.bincount()[twins]))
            if is_new:
                weights.data.copy_(weights.data.take(twins).view(weights.shape))

    def share_gradients(*_: object) -> None:
        for weights, twins, counts in tied:
            if (gradient := weights.grad) is not None:
                sums = gradient.new_zeros(len(twins)).index_add_(0, twins, gradient.flatten())
                gradient.copy_(sums.take(twins).div_(counts).view(weights.shape))

    optimizer.register_step_pre_hook(share_gradients)


def _first_twins(name: str, shape: tuple[int, ...], width: int) -> Ints:
    """Returns, for each number of a weight, the place of the first one that it is tied to."""
    places, images = np.arange(np.prod(shape)).reshape(*shape[:2], -1), []
    fours = np.arange(width - width // 8 * 4, width).reshape(-1, 4)
    for turns, way in product(range(4), (1, -1)):
        taps = np.rot90(np.arange(9).reshape(3, 3), turns)[::way].ravel()
        channels, image = np.arange(max(width, *shape[:2])), places
        channels[fours] = fours[:, taps[_SIDES] // 2]
        if name.startswith("trunks."):
            image = image[channels[:width]]
        if len(shape) > 1 and "embedders" not in name:
            image = image[:, channels[: shape[1]]]
        images.append(image[..., taps] if len(shape) == 4 else image)
    firsts: Ints = np.min(images, axis=0).ravel()
    return firsts
