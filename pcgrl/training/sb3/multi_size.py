"""Training at several sizes: one batch of envs for each, which take turns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv


@dataclass
class _Batch:
    env: VecEnv
    buffer: RolloutBuffer
    observation: Any
    episode_starts: Any


def alternate_sizes(ppo: OnPolicyAlgorithm, others: Sequence[VecEnv]) -> None:
    """Makes every second rollout of `ppo` come from the next of `others`."""
    turns = cycle([turn for env in others for turn in (None, _batch(ppo, env))])
    collect, own_buffer = ppo.collect_rollouts, ppo.rollout_buffer

    def collect_in_turn(env: VecEnv, callback: BaseCallback, _: Any, n_rollout_steps: int) -> bool:
        batch = next(turns)
        ppo.rollout_buffer = batch.buffer if batch else own_buffer
        if batch is None:
            return collect(env, callback, own_buffer, n_rollout_steps)
        _swap_episodes(ppo, batch)
        goes_on = collect(batch.env, callback, batch.buffer, n_rollout_steps)
        _swap_episodes(ppo, batch)
        return goes_on

    vars(ppo)["collect_rollouts"] = collect_in_turn


def _batch(ppo: OnPolicyAlgorithm, env: VecEnv) -> _Batch:
    options = {name: env if name == "env" else v for name, v in ppo.rollout_buffer_kwargs.items()}
    buffer = type(ppo.rollout_buffer)(
        ppo.n_steps, env.observation_space, env.action_space, ppo.device, ppo.gae_lambda,
        ppo.gamma, env.num_envs, **options,
    )  # fmt: skip
    return _Batch(env, buffer, env.reset(), np.ones(env.num_envs, bool))


def _swap_episodes(ppo: OnPolicyAlgorithm, batch: _Batch) -> None:
    ppo._last_obs, batch.observation = batch.observation, ppo._last_obs
    ppo._last_episode_starts, batch.episode_starts = batch.episode_starts, ppo._last_episode_starts
