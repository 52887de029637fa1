"""Rollout buffers for the feature batch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.buffers import DictRolloutBuffer
from torch import Tensor

from pcgrl.training.sb3.vec_wrappers import LearnerRewards


class LeanBuffer(DictRolloutBuffer):
    """A rollout buffer that copies each transition once, where SB3's copies it twice."""

    def add(  # type: ignore[override]
        self,
        obs: dict[str, NDArray[Any]],
        action: NDArray[Any],
        reward: NDArray[Any],
        episode_start: NDArray[Any],
        value: Tensor,
        log_prob: Tensor,
    ) -> None:
        step = self.pos
        for name, part in obs.items():
            self.observations[name][step] = part
        self.actions[step] = action.reshape(self.n_envs, -1)
        self.rewards[step], self.episode_starts[step] = reward, episode_start
        self.values[step] = value.cpu().numpy().ravel()
        self.log_probs[step] = log_prob.cpu().numpy()
        self.pos, self.full = step + 1, step + 1 == self.buffer_size


class IdleDiscountBuffer(LeanBuffer):
    """A step that edits nothing has a discount of its own.

    Edits are scarce and steps are not. With one discount, waiting for the right cell costs as
    much as a wasted edit, and a cursor spends its budget where it happens to be.
    """

    def __init__(self, *args: Any, env: LearnerRewards, idle_gamma: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._env, self._idle_gamma = env, idle_gamma
        self._gammas = np.zeros((self.buffer_size, self.n_envs), np.float32)

    def add(self, *transition: Any, **named: Any) -> None:
        self._gammas[self.pos] = np.where(self._env.edited, self.gamma, self._idle_gamma)
        super().add(*transition, **named)

    def compute_returns_and_advantage(self, last_values: Tensor, dones: NDArray[Any]) -> None:
        following = np.vstack([self.values[1:], last_values.cpu().numpy().flatten()])
        discounts = self._gammas * (1 - np.vstack([self.episode_starts[1:], dones]))
        self.advantages[:] = self.rewards + discounts * following - self.values
        for step in reversed(range(self.buffer_size - 1)):
            self.advantages[step] += self.gae_lambda * discounts[step] * self.advantages[step + 1]
        self.returns = self.advantages + self.values
