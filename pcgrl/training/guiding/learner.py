"""Fits a guide's weights to lessons."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pcgrl.core.arrays import PLANE_ON, Ints, Singles
from pcgrl.models.compiled_network import CompiledNetwork
from pcgrl.models.guide_network import COST, GAIN, KEPT, TRUNK, Arrays, weight_shapes
from pcgrl.models.network_config import NetworkConfig
from pcgrl.problems.guiding.choosing import SUM_SCALE
from pcgrl.problems.guiding.guide import CELL, NEW, OLD
from pcgrl.training.guiding.lessons import Lesson, spans
from pcgrl.training.optimizers import Muon

_MUON_RATE, _MUON_DECAY, _MOST_NORM = 3.0, 0.02, 2.0
_SHARES = {"gain": 4.0, "kept": 0.3, "cost": 0.2, "hope": 0.3}  # of the loss


class Forecast(NamedTuple):
    """The network's results for some looks, and for the `tries` that followed them."""

    tries: Ints
    outcomes: Tensor  # [try, GAIN or KEPT or COST]
    hopes: Tensor  # [look]


def first_weights(seed: int, trunk: NetworkConfig = TRUNK) -> dict[str, Singles]:
    """Returns an untrained guide, which has no liking for any edit."""
    random, weights = np.random.default_rng(seed), {}
    for name, shape in weight_shapes(trunk).items():
        is_zero = len(shape) == 1 or name.startswith(("outcome", "hope"))
        spread = 0 if is_zero else math.prod(shape[1:]) ** -0.5
        weights[name] = np.float32(random.normal(0, spread, shape))
    weights["outcome.bias"][GAIN] = -3
    return weights


class GuideLearner:
    """A guide's weights and their optimiser. The trunk runs in our own kernels."""

    def __init__(self, weights: Arrays, trunk: NetworkConfig = TRUNK) -> None:
        self.trunk = trunk
        self.tensors = {
            k: torch.tensor(weights[k], requires_grad=True) for k in weight_shapes(trunk)
        }
        self.optimizer = Muon(self.tensors.values(), 0.0, _MUON_RATE, _MUON_DECAY)

    @property
    def weights(self) -> dict[str, Singles]:
        """The weights as they stand. They change with the next step."""
        return {name: each.detach().numpy() for name, each in self.tensors.items()}

    def step(self, batch: Sequence[tuple[Lesson, Ints]], rate: float) -> Mapping[str, float]:
        """Learns from some looks of each of a few lessons, and returns the losses."""
        network, totals = CompiledNetwork(self.trunk, self.weights), dict.fromkeys(_SHARES, 0.0)
        self.optimizer.zero_grad()
        for lesson, looks in batch:
            seen = {"map": lesson.maps[looks], "metrics": lesson.numbers[looks]}
            done = network.forward(seen, learns=True)
            cells, means = (
                torch.from_numpy(done.scores),
                torch.tensor(done.means, requires_grad=True),
            )
            tries, owners = spans(lesson.first_tries, looks)
            changes, of_try = spans(lesson.first_changes, tries)
            where = owners[of_try] * cells[0, ..., 0].numel() + lesson.changes[changes, CELL]
            cells, rows = cells.view(-1, self.trunk.width), torch.from_numpy(where)
            edited = cells[rows].requires_grad_()
            tiles = lesson.changes[changes][:, [OLD, NEW]]
            traits = lesson.traits[looks[owners[of_try], None], tiles].reshape(len(tiles), -1)
            outcomes = self._outcomes(edited, traits, of_try, len(tries))
            losses = _losses(outcomes, self._layer("hope", means)[:, 0], lesson, looks, tries)
            (sum(_SHARES[name] * each for name, each in losses.items()) / len(batch)).backward()
            by_cells = cells.zero_().index_add_(0, rows, edited.grad).numpy()
            found = network.gradients(done, by_cells.reshape(done.scores.shape), means.grad.numpy())
            for name, gradient in found.items():
                weights, more = self.tensors[name], torch.from_numpy(gradient.copy())
                weights.grad = more if weights.grad is None else weights.grad + more
            for name, each in losses.items():
                totals[name] += each.item() / len(batch)
            self.last = outcomes.detach(), tries
        torch.nn.utils.clip_grad_norm_(self.tensors.values(), _MOST_NORM)
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.step()
        return totals

    def _layer(self, name: str, inputs: Tensor) -> Tensor:
        return functional.linear(
            inputs, self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]
        )

    def _outcomes(self, cells: Tensor, traits: Singles, of_try: Ints, count: int) -> Tensor:
        """Does what the kernel `offer` does, for the changed `cells` of so many tries."""
        values = (cells + self._layer("tiles", torch.from_numpy(traits) / PLANE_ON)).relu()
        owners, none = torch.from_numpy(of_try), values.new_zeros(count, values.shape[1])
        most = none.scatter_reduce(0, owners[:, None].expand_as(values), values, "amax")
        seen = torch.cat([most, SUM_SCALE * none.index_add(0, owners, values)], dim=1)
        return self._layer("outcome", self._layer("hidden", seen).relu())


def _losses(
    outcomes: Tensor, hopes: Tensor, lesson: Lesson, looks: Ints, tries: Ints
) -> dict[str, Tensor]:
    labels, chance = (
        torch.from_numpy(lesson.labels[tries]),
        functional.binary_cross_entropy_with_logits,
    )
    return {
        "gain": chance(outcomes[:, GAIN], labels[:, GAIN]),
        "kept": chance(outcomes[:, KEPT], labels[:, KEPT]),
        "cost": functional.smooth_l1_loss(outcomes[:, COST], labels[:, COST]),
        "hope": functional.mse_loss(hopes, torch.from_numpy(lesson.hopes[looks])),
    }
