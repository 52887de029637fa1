"""Fits a guide's weights to lessons."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pcgrl.core.arrays import PLANE_ON, Ints, Singles
from pcgrl.models.guide_network import COST, GAIN, KEPT, Arrays, weight_shapes
from pcgrl.models.tensors import as_tensors
from pcgrl.problems.guiding.choosing import SUM_SCALE
from pcgrl.problems.guiding.guide import CELL, NEW, OLD
from pcgrl.training.guiding.lessons import Lesson, spans
from pcgrl.training.guiding.trunk import Looks, by_own_kernels, by_torch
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


class _Tries(NamedTuple):
    """What the head is given for a batch, and what it should foretell."""

    traits: Tensor  # [change]: of the old tile and the new
    of_try: Tensor  # [change]
    labels: Tensor  # [try]
    shares: Tensor  # [try]: of the loss, in which each lesson counts alike
    hopes: Tensor  # [look]


class GuideLearner:
    """A guide's weights and their optimiser, on a device."""

    def __init__(
        self, weights: Arrays, optimizer: Arrays | None = None, device: str = "cpu"
    ) -> None:
        names, self._device = weight_shapes(), device
        self.tensors = {
            k: torch.tensor(weights[k], device=device, requires_grad=True) for k in names
        }
        self.trunk = by_own_kernels if device == "cpu" else by_torch
        self._optimizer = Muon(self.tensors.values(), 0.0, _MUON_RATE, _MUON_DECAY)
        restore_optimizer(self._optimizer, as_tensors(optimizer or {}))

    @property
    def optimizer_state(self) -> dict[str, Singles]:
        """What resuming needs beside the weights."""
        return {k: each.cpu().numpy() for k, each in optimizer_tensors(self._optimizer).items()}

    @property
    def is_finite(self) -> bool:
        """Whether training has not diverged."""
        arrays = (*self.weights.values(), *self.optimizer_state.values())
        return all(np.isfinite(each).all() for each in arrays)

    @property
    def weights(self) -> dict[str, Singles]:
        """The weights as they stand. They may change with the next step."""
        return {name: each.detach().cpu().numpy() for name, each in self.tensors.items()}

    def backward(self, batch: Sequence[tuple[Lesson, Ints]]) -> dict[str, float]:
        """Finds the gradients for some looks of each of a few lessons, and returns the losses."""
        if not (batch := [(it, looks) for it, looks in batch if it.tries_at(looks).any()]):
            for weights in self.tensors.values():
                weights.grad = torch.zeros_like(weights)  # which the other workers wait for
            return {}
        seen, tries = self._joined(batch)
        cells, means = self.trunk(self.tensors, seen)
        losses = _losses(self._outcomes(cells, tries), self._layer("hope", means)[:, 0], tries)
        self._optimizer.zero_grad()
        torch.autograd.backward([_SHARES[name] * each for name, each in losses.items()])
        return dict(zip(losses, torch.stack(list(losses.values())).tolist(), strict=True))

    def step(self, rate: float, team: ProcessGroup) -> None:
        """Moves the weights along the mean of all the workers' gradients."""
        for weights in self.tensors.values() if team.size > 1 else ():
            assert weights.grad is not None
            torch.distributed.all_reduce(weights.grad.div_(team.size))
        torch.nn.utils.clip_grad_norm_(self.tensors.values(), _MOST_NORM)
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()

    def _joined(self, batch: Sequence[tuple[Lesson, Ints]]) -> tuple[list[Looks], _Tries]:
        seen, parts, before = [], [], 0
        for lesson, looks in batch:
            tries, owners = spans(lesson.first_tries, looks)
            numbers, of_try = spans(lesson.first_changes, tries)
            changes, of_look = lesson.changes[numbers], owners[of_try]
            seen.append(Looks(lesson.maps[looks], lesson.numbers[looks], of_look, changes[:, CELL]))
            traits = lesson.traits[looks[of_look, None], changes[:, [OLD, NEW]]]
            shares = np.full(len(tries), 1 / (len(tries) * len(batch)), np.float32)
            labels, hopes = lesson.labels[tries], lesson.hopes[looks]
            parts.append((traits, before + of_try, labels, shares, hopes))
            before += len(tries)
        joined = map(np.concatenate, zip(*parts, strict=True))
        return seen, _Tries(*(torch.as_tensor(each, device=self._device) for each in joined))

    def _layer(self, name: str, inputs: Tensor) -> Tensor:
        return functional.linear(
            inputs, self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]
        )

    def _outcomes(self, cells: Tensor, tries: _Tries) -> Tensor:
        """Does what the kernel `offer` does, given the `cells` that the tries changed."""
        values = (cells + self._layer("tiles", tries.traits.flatten(1) / PLANE_ON)).relu()
        owners, none = tries.of_try, values.new_zeros(len(tries.labels), values.shape[1])
        most = none.scatter_reduce(0, owners[:, None].expand_as(values), values, "amax")
        seen = torch.cat([most, SUM_SCALE * none.index_add(0, owners, values)], dim=1)
        return self._layer("outcome", self._layer("hidden", seen).relu())


def _losses(outcomes: Tensor, hopes: Tensor, tries: _Tries) -> dict[str, Tensor]:
    chances = functional.binary_cross_entropy_with_logits(outcomes, tries.labels, reduction="none")
    errors = functional.smooth_l1_loss(outcomes[:, COST], tries.labels[:, COST], reduction="none")
    return {
        "gain": chances[:, GAIN] @ tries.shares,
        "kept": chances[:, KEPT] @ tries.shares,
        "cost": errors @ tries.shares,
        "hope": functional.mse_loss(hopes, tries.hopes),
    }
