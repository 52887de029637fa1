"""The optimiser, its schedule and L2 regularisation."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from pcgrl.training.config.schema import OptimizerConfig

_EPSILON = 1e-5  # SB3's, where torch's is 1e-8
_MOMENTUM = 0.9


def make_optimizer(parameters: Iterable[Tensor], config: OptimizerConfig) -> torch.optim.Optimizer:
    """Returns the optimiser that `config` describes."""
    rate = config.learning_rate
    if config.kind == "rmsprop":
        return torch.optim.RMSprop(parameters, rate, eps=_EPSILON)
    if config.kind == "adamw":
        decay = config.weight_decay
        return torch.optim.AdamW(parameters, rate, eps=_EPSILON, weight_decay=decay, fused=True)
    if config.kind == "muon":
        return Muon(parameters, rate, config.muon_rate, config.muon_decay)
    return torch.optim.Adam(parameters, rate, eps=_EPSILON, fused=True)


class Muon(torch.optim.Adam):
    """Keller Jordan's Muon for the weights of convolutions, at `factor` times the rate.

    It steps along the momentum with all its singular values made about equal. Adam has the rest.
    Without `decay`, a long run's weights grow until many channels never fire.
    """

    def __init__(
        self, parameters: Iterable[Tensor], rate: float, factor: float, decay: float = 0.0
    ) -> None:
        super().__init__(parameters, rate, eps=_EPSILON, fused=True)
        self._factor, self._decay = factor, decay

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        for weights in group["params"]:
            if weights.ndim == 4 and weights.grad is not None:
                if not (state := self.state[weights]):
                    state |= {"step": torch.zeros(()), "exp_avg": torch.zeros_like(weights)}
                ahead = weights.grad.lerp(
                    state["exp_avg"].lerp_(weights.grad, 1 - _MOMENTUM), _MOMENTUM
                )
                direction = _orthogonalised(ahead.flatten(1)).view_as(weights)
                weights.sub_(
                    direction.add_(weights, alpha=self._decay), alpha=group["lr"] * self._factor
                )
                weights.grad = None  # so that Adam passes it over
        return super().step(closure)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Five steps of a Newton-Schulz iteration, with Muon's published coefficients."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix


def scheduled_rate(config: OptimizerConfig, fraction: float, steps: int) -> float:
    """Returns the learning rate after `steps`, which are `fraction` of the run."""
    if config.schedule == "linear":
        return config.learning_rate * min(1.0, max(0.0, 1 - fraction))
    if config.schedule == "staircase":
        return config.learning_rate * config.decay_rate ** (steps // config.decay_steps)
    return config.learning_rate


def with_l2(values: Tensor, network: nn.Module, strength: float) -> Tensor:
    """Returns `values`, such that a loss made from them gains `strength` times the squared weights.

    SB3 builds the loss itself and has no place for another term.
    """
    if not strength:
        return values
    squares = [weights.square().sum() for weights in network.parameters() if weights.ndim > 1]
    carried: Tensor = _Carrier.apply(values, strength * torch.stack(squares).sum())  # type: ignore[no-untyped-call]
    return carried


class _Carrier(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, term: Tensor) -> Tensor:
        return values.clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        return gradients[0], gradients[0].new_ones(())


def optimizer_tensors(optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
    """Returns an optimiser's state as named tensors, which safetensors can store."""
    state = optimizer.state_dict()["state"]
    return {f"{i}.{name}": tensor for i, parts in state.items() for name, tensor in parts.items()}


def fits_optimizer(tensors: Mapping[str, Tensor], network: nn.Module, kind: str) -> bool:
    """Returns whether `tensors` could be the state of that `kind` of optimiser for `network`."""
    moments = ("square_avg",) if kind == "rmsprop" else ("exp_avg", "exp_avg_sq")
    shapes = {
        f"{index}.{name}": () if name == "step" else weights.shape
        for index, weights in enumerate(network.parameters())
        for name in ("step", *moments)
    }
    return all(shapes.get(name) == tensor.shape for name, tensor in tensors.items())


def restore_optimizer(optimizer: torch.optim.Optimizer, tensors: Mapping[str, Tensor]) -> None:
    """Gives `optimizer` the state that `optimizer_tensors` returned."""
    state: dict[int, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        index, name = key.split(".")
        state.setdefault(int(index), {})[name] = tensor.clone()
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
