"""SB3's PPO, set up from a TrainConfig."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecEnv

from pcgrl.engine import Task
from pcgrl.training.clock import RunClock
from pcgrl.training.config.schema import TrainConfig
from pcgrl.training.optimizers import scheduled_rate
from pcgrl.training.process_group import ProcessGroup
from pcgrl.training.sb3.buffers import IdleDiscountBuffer, LeanBuffer
from pcgrl.training.sb3.imitation import Imitation
from pcgrl.training.sb3.policy import EditorPolicy

_SEEDS_APART = 0x9E3779B9  # for the actions that two workers draw


@dataclass
class _Turn:
    """A batch of envs of another size, and where its episodes stand."""

    env: VecEnv
    buffer: RolloutBuffer
    observation: Any
    episode_starts: Any


class RunAlgorithm(OnPolicyAlgorithm):
    """What a run adds to PPO or RecurrentPPO: its schedules, its other sizes, and imitation.

    Args:
        envs: The batch of envs. Any others take every second rollout in turn.
        task: What the policy is made for.
        config: The run's settings.
        clock: The run's clock, from whose steps it goes on.
        team: The workers.
        imitation: Makes the updates, until the clock says that the run has imitated.
    """

    policy_type: type[ActorCriticPolicy]

    def __init__(
        self,
        envs: Sequence[VecEnv],
        task: Task,
        config: TrainConfig,
        clock: RunClock,
        team: ProcessGroup,
        imitation: Imitation | None,
    ) -> None:
        self._config, self._clock, self._imitation = config, clock, imitation
        (env, *others), seed = envs, env_seed(config, clock)
        options = config.ppo.model_dump(exclude={"ent_decay", "idle_gamma"})
        options["batch_size"] = even_minibatch(config, team.size)
        if config.ppo.idle_gamma is not None:
            options["rollout_buffer_class"] = IdleDiscountBuffer
            options["rollout_buffer_kwargs"] = {"env": env, "idle_gamma": config.ppo.idle_gamma}
        elif isinstance(self, PPO):
            options["rollout_buffer_class"] = LeanBuffer
        super().__init__(
            self.policy_type,
            env,
            learning_rate=lambda _: scheduled_rate(config.optimizer, *_progress(config, clock)),
            policy_kwargs={
                "task": task,
                "network": config.network,
                "optimizer": config.optimizer,
                "temperature": config.temperature,
                "bfloat16": config.precision == "bfloat16",
            },
            seed=(seed + team.rank * _SEEDS_APART) % 2**32,
            device=config.device,
            **options,
        )
        env.seed(seed)
        self.num_timesteps = clock.steps
        self._n_updates = clock.steps // config.rollout_steps * config.ppo.n_epochs
        self._own_buffer = self.rollout_buffer
        self._turns = cycle([turn for each in others for turn in (None, self._turn_of(each))])

    def _turn_of(self, env: VecEnv) -> _Turn:
        options = {k: env if k == "env" else v for k, v in self.rollout_buffer_kwargs.items()}
        buffer = type(self.rollout_buffer)(
            self.n_steps, env.observation_space, env.action_space, self.device, self.gae_lambda,
            self.gamma, env.num_envs, **options,
        )  # fmt: skip
        return _Turn(env, buffer, env.reset(), np.ones(env.num_envs, bool))

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, _: RolloutBuffer, n_rollout_steps: int
    ) -> bool:
        turn = next(self._turns, None)
        self.rollout_buffer = turn.buffer if turn else self._own_buffer
        if turn is None:
            return super().collect_rollouts(env, callback, self._own_buffer, n_rollout_steps)
        own = self._last_obs, self._last_episode_starts
        self._last_obs, self._last_episode_starts = turn.observation, turn.episode_starts
        goes_on = super().collect_rollouts(turn.env, callback, turn.buffer, n_rollout_steps)
        turn.observation, turn.episode_starts = self._last_obs, self._last_episode_starts
        self._last_obs, self._last_episode_starts = own
        return goes_on

    def _update_info_buffer(self, *_: Any, **__: Any) -> None:
        """ReportCallback keeps the statistics, without a look at every env in every step."""

    def train(self) -> None:
        config, clock = self._config, self._clock
        fraction = min(1.0, _progress(config, clock)[0])
        self.ent_coef = config.ppo.ent_coef * config.ppo.ent_decay**fraction
        with clock.stopwatch.timing("update"):
            if self._imitation and not clock.has_imitated:
                self._update_learning_rate(self.policy.optimizer)
                self._imitation.update(self)
            else:
                super().train()


class _RunPPO(RunAlgorithm, PPO):
    policy_type = EditorPolicy


def algorithm_for(config: TrainConfig) -> type[RunAlgorithm]:
    """Returns the class that trains this network. Raises InputError if it is not installed."""
    if not config.network.memory_shape:
        return _RunPPO
    from pcgrl.training.sb3.recurrent import RecurrentEditorPolicy, RecurrentPPO

    class RunRecurrentPPO(RunAlgorithm, RecurrentPPO):
        policy_type = RecurrentEditorPolicy

    return RunRecurrentPPO


def env_seed(config: TrainConfig, clock: RunClock, batch: int = 0) -> int:
    """Returns a seed for a batch of envs, such that a resumed run meets new levels."""
    return (config.seed + (clock.steps + batch) * 0x9E3779B97F4A7C15) % 2**64


def _progress(config: TrainConfig, clock: RunClock) -> tuple[float, int]:
    """The share of the run that has passed, and its steps."""
    # Counted from where the rollout began, or a run of so many steps would waste its last.
    steps = max(0, clock.steps - config.rollout_steps)
    return steps / config.steps if config.steps else clock.fraction, steps


def even_minibatch(config: TrainConfig, workers: int = 1) -> int:
    """Returns a worker's part of the largest size, up to `ppo.batch_size`, to divide a rollout."""
    total = config.rollout_steps // workers
    sizes = range(min(total, max(2, config.ppo.batch_size // workers)), 1, -1)
    return next((size for size in sizes if total % size == 0), total)
