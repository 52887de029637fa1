"""Fits a guide's weights to lessons."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pcgrl.core.arrays import PLANE_ON, Bytes, Ints, Singles
from pcgrl.engine.features import Features
from pcgrl.models.compiled_network import CompiledNetwork
from pcgrl.models.guide_network import COST, GAIN, KEPT, TRUNK, Arrays, weight_shapes
from pcgrl.models.tensors import as_tensors
from pcgrl.problems.guiding.choosing import SUM_SCALE
from pcgrl.problems.guiding.guide import CELL, NEW, OLD
from pcgrl.training.guiding.lessons import Lesson, spans
from pcgrl.training.optimizers import Muon, optimizer_tensors, restore_optimizer
from pcgrl.training.process_group import ProcessGroup

_MUON_RATE, _MUON_DECAY, _MOST_NORM = 1.0, 0.02, 2.0
_SHARES = {"gain": 8.0, "kept": 0.3, "cost": 0.2, "hope": 0.3}  # of the loss


def first_weights(seed: int) -> dict[str, Singles]:
    """Returns an untrained guide, which has no liking for any edit."""
    random, weights = np.random.default_rng(seed), {}
    for name, shape in weight_shapes().items():
        is_zero = len(shape) == 1 or name.startswith(("outcome", "hope"))
        spread = 0 if is_zero else math.prod(shape[1:]) ** -0.5
        weights[name] = random.normal(0, spread, shape).astype(np.float32)
    weights["outcome.bias"][GAIN] = -3
    return weights


class GuideLearner:
    """A guide's weights and their optimiser. The trunk runs in our own kernels."""

    def __init__(self, weights: Arrays, optimizer: Arrays | None = None) -> None:
        self.tensors = {k: torch.tensor(weights[k], requires_grad=True) for k in weight_shapes()}
        self._gradients = {name: torch.zeros_like(each) for name, each in self.tensors.items()}
        self._optimizer = Muon(self.tensors.values(), 0.0, _MUON_RATE, _MUON_DECAY)
        restore_optimizer(self._optimizer, as_tensors(optimizer or {}))

    @property
    def optimizer_state(self) -> dict[str, Singles]:
        """What resuming needs beside the weights."""
        return {name: each.numpy() for name, each in optimizer_tensors(self._optimizer).items()}

    @property
    def is_finite(self) -> bool:
        """Whether training has not diverged."""
        arrays = (*self.weights.values(), *self.optimizer_state.values())
        return all(np.isfinite(each).all() for each in arrays)

    @property
    def weights(self) -> dict[str, Singles]:
        """The weights as they stand. They change with the next step."""
        return {name: each.detach().numpy() for name, each in self.tensors.items()}

    def hopes(self, lesson: Lesson) -> Singles:
        """Returns what it takes each of a lesson's looks to be worth."""
        seen: Features = {"map": lesson.maps, "metrics": lesson.numbers}
        means = CompiledNetwork(TRUNK, weights := self.weights).forward(seen).means
        hopes: Singles = means @ weights["hope.weight"][0] + weights["hope.bias"]
        return hopes

    def backward(self, batch: Sequence[tuple[Lesson, Ints]]) -> dict[str, float]:
        """Finds the gradients for some looks of each of a few lessons, and returns the losses."""
        network, totals = CompiledNetwork(TRUNK, self.weights), defaultdict[str, float](float)
        for gradient in self._gradients.values():
            gradient.zero_()
        for name, weights in self.tensors.items():
            weights.grad = self._gradients[name]
        for lesson, looks in batch:
            if np.diff(lesson.first_tries)[looks].any():
                for name, loss in self._add(network, lesson, looks, 1 / len(batch)).items():
                    totals[name] += loss.item() / len(batch)
        return totals

    def step(self, rate: float, team: ProcessGroup) -> None:
        """Moves the weights along the mean of all the workers' gradients."""
        for gradient in self._gradients.values() if team.size > 1 else ():
            torch.distributed.all_reduce(gradient.div_(team.size))
        torch.nn.utils.clip_grad_norm_(self.tensors.values(), _MOST_NORM)
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()

    def _add(
        self, network: CompiledNetwork, lesson: Lesson, looks: Ints, share: float
    ) -> dict[str, Tensor]:
        """Adds a `share` of the gradients for one lesson's `looks`, and returns their losses."""
        seen: Features = {"map": lesson.maps[looks], "metrics": lesson.numbers[looks]}
        done = network.forward(seen, learns=True)
        tries, owners = spans(lesson.first_tries, looks)
        changes, of_try = spans(lesson.first_changes, tries)
        where = owners[of_try] * done.scores[0, ..., 0].size + lesson.changes[changes, CELL]
        cells, rows = torch.from_numpy(done.scores).view(-1, TRUNK.width), torch.from_numpy(where)
        edited, means = cells[rows].requires_grad_(), torch.tensor(done.means, requires_grad=True)
        tiles = lesson.changes[changes][:, [OLD, NEW]]
        traits = lesson.traits[looks[owners[of_try], None], tiles].reshape(len(tiles), -1)
        outcomes, hopes = (
            self._outcomes(edited, traits, of_try, len(tries)),
            self._layer("hope", means),
        )
        losses = _losses(outcomes, lesson.labels[tries], hopes[:, 0], lesson.hopes[looks])
        torch.autograd.backward([share * _SHARES[name] * each for name, each in losses.items()])
        assert edited.grad is not None
        assert means.grad is not None
        by_cells = cells.zero_().index_add_(0, rows, edited.grad).numpy().reshape(done.scores.shape)
        for name, gradient in network.gradients(done, by_cells, means.grad.numpy()).items():
            self._gradients[name] += torch.from_numpy(gradient.copy())
        return losses

    def _layer(self, name: str, inputs: Tensor) -> Tensor:
        return functional.linear(
            inputs, self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]
        )

    def _outcomes(self, cells: Tensor, traits: Bytes, of_try: Ints, count: int) -> Tensor:
        """Does what the kernel `offer` does, for the changed `cells` of so many tries."""
        values = (cells + self._layer("tiles", torch.from_numpy(traits) / PLANE_ON)).relu()
        owners, none = torch.from_numpy(of_try), values.new_zeros(count, values.shape[1])
        most = none.scatter_reduce(0, owners[:, None].expand_as(values), values, "amax")
        seen = torch.cat([most, SUM_SCALE * none.index_add(0, owners, values)], dim=1)
        return self._layer("outcome", self._layer("hidden", seen).relu())


def _losses(outcomes: Tensor, labels: Singles, hopes: Tensor, worth: Singles) -> dict[str, Tensor]:
    wanted, chance = torch.from_numpy(labels), functional.binary_cross_entropy_with_logits
    return {
        "gain": chance(outcomes[:, GAIN], wanted[:, GAIN]),
        "kept": chance(outcomes[:, KEPT], wanted[:, KEPT]),
        "cost": functional.smooth_l1_loss(outcomes[:, COST], wanted[:, COST]),
        "hope": functional.mse_loss(hopes, torch.from_numpy(worth)),
    }
