"""Our networks as an SB3 policy."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor

from pcgrl.engine import Task
from pcgrl.training.config import NetworkConfig
from pcgrl.training.networks import build_network


class EditorPolicy(ActorCriticPolicy):
    """For a FeatureVecEnv. Pass `policy_kwargs=env.policy_kwargs` to PPO."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        *,
        task: Task,
        network: NetworkConfig,
        bfloat16: bool = False,
        use_sde: bool = False,
    ) -> None:
        # ActorCriticPolicy's own constructor would build an MLP over the flattened map.
        BasePolicy.__init__(self, observation_space, action_space)
        self.task, self.network_config, self.low_precision = task, network, bfloat16
        self.network = build_network(task, network)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self._run(obs)
        if deterministic:
            actions = log_probs.argmax(dim=1, keepdim=True)
        else:
            # One random number for each row, where `multinomial` draws one for each action.
            cumulative = log_probs.softmax(dim=1).cumsum(dim=1)
            drawn = (1 - torch.rand_like(values))[:, None] * cumulative[:, -1:]
            actions = torch.searchsorted(cumulative, drawn).clamp_(max=log_probs.shape[1] - 1)
        return actions.flatten(), values, log_probs.gather(1, actions).flatten()

    def evaluate_actions(self, obs: PyTorchObs, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self._run(obs)
        # softmax and not exp, which takes a slow path on the masked entries
        entropy = -(log_probs.softmax(dim=1) * log_probs).sum(dim=1)
        return values, log_probs.gather(1, actions[:, None]).flatten(), entropy

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        return self._run(obs)[1]

    def _predict(self, observation: PyTorchObs, deterministic: bool = False) -> Tensor:
        return self.forward(observation, deterministic)[0]

    def _run(self, features: Any) -> tuple[Tensor, Tensor]:
        with torch.autocast(
            features["map"].device.type, torch.bfloat16, enabled=self.low_precision
        ):
            log_probs, values = self.network(features)
        return log_probs, values
