"""Trains the usual network through our own kernels, which are quicker on a CPU than torch's."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pcgrl.engine import Task
from pcgrl.engine.step_threads import StepThreads
from pcgrl.models.compiled_network import CompiledNetwork, can_compile
from pcgrl.models.network_config import NetworkConfig
from pcgrl.models.networks import Network
from pcgrl.models.parts import Output

_NUMBERS_IN_A_PART = 2**21  # what is kept for the gradients then comes from reused memory
_NEGLIGIBLE = 1e-20  # smaller gradients would become subnormal, and slow


def can_learn_compiled(task: Task, config: NetworkConfig) -> bool:
    """Returns whether `CompiledLearner` can stand in for the network that `config` describes."""
    return can_compile(task, config) and config.policy_gradient == config.value_gradient == 1


class CompiledLearner(nn.Module):
    """Gives the results and the gradients of `network`, with the levels shared among `threads`."""

    def __init__(self, network: Network, threads: int) -> None:
        super().__init__()
        self.network, self.threads = network, StepThreads(threads)
        named = network.named_parameters()
        self.trunk = {k: v for k, v in named if not k.startswith(("value.", "aim."))}
        self._acting: CompiledNetwork | None = None

    def forward(self, features: Mapping[str, Tensor], *_: object) -> Output:
        """Does what `Network.forward` does."""
        seen = {name: features[name].numpy() for name in self.network.config.embedders}
        learns = torch.is_grad_enabled()
        scores, means = _Trunk.apply(self, seen, learns, *self.trunk.values())  # type: ignore[no-untyped-call]
        summary = torch.cat([means, features["metrics"]], dim=1) if "metrics" in seen else means
        return self.network.output(scores, summary, features)

    def parts(self, maps: Any) -> list[slice]:
        """Returns the levels of a batch in even parts, the same number for each thread."""
        config, threads = self.network.config, self.threads.count
        numbers = maps[..., 0].size * config.width * (config.depth + 1)
        count = min(len(maps), -(-numbers // (_NUMBERS_IN_A_PART * threads)) * threads)
        return [slice(*ends) for ends in pairwise(len(maps) * k // count for k in range(count + 1))]

    def compiled(self, learns: bool) -> CompiledNetwork:
        """Returns the trunk. Its weights are taken to change only after a pass that `learns`."""
        arrays = ((name, each.detach().numpy()) for name, each in self.trunk.items())
        found = self._acting or CompiledNetwork(self.network.config, dict(arrays))
        self._acting = None if learns else found
        return found


class _Trunk(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, learner: CompiledLearner, seen: Mapping[str, Any], learns: bool, *weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        compiled, parts = learner.compiled(learns), learner.parts(seen["map"])
        passes = learner.threads.each(
            lambda k: compiled.forward({n: v[parts[k]] for n, v in seen.items()}, learns=learns),
            len(parts),
        )
        ctx.done = learner, compiled, parts, passes
        scores, means = (np.concatenate([each[result] for each in passes]) for result in (0, 1))
        return torch.from_numpy(scores), torch.from_numpy(means)

    @staticmethod
    def backward(ctx: Any, *given: Tensor) -> tuple[Tensor | None, ...]:
        learner, compiled, parts, passes = ctx.done
        by_scores, by_means = (each.hardshrink(_NEGLIGIBLE).numpy() for each in given)
        found = learner.threads.each(
            lambda k: compiled.gradients(passes[k], by_scores[parts[k]], by_means[parts[k]]),
            len(parts),
        )
        del ctx.done  # the next pass can then reuse the memory
        totals = (sum(each[name] for each in found) for name in learner.trunk)
        return None, None, None, *(torch.from_numpy(np.ascontiguousarray(t)) for t in totals)
