"""SB3's PPO, set up from a TrainConfig."""

from typing import Any, cast

from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from pcgrl.engine import Task
from pcgrl.training.clock import RunClock
from pcgrl.training.config.schema import TrainConfig
from pcgrl.training.optimizers import scheduled_rate
from pcgrl.training.process_group import ProcessGroup
from pcgrl.training.sb3.buffers import IdleDiscountBuffer, LeanBuffer
from pcgrl.training.sb3.policy import EditorPolicy

_SEEDS_APART = 0x9E3779B9  # for the actions that two workers draw


def algorithm_and_policy(config: TrainConfig) -> tuple[Any, Any]:
    """Returns the classes that train this network. Raises InputError if they are not installed."""
    if not config.network.memory_shape:
        return PPO, EditorPolicy
    from pcgrl.training.sb3.recurrent import RecurrentEditorPolicy, RecurrentPPO

    return RecurrentPPO, RecurrentEditorPolicy


def make_ppo(
    env: VecEnv, task: Task, config: TrainConfig, clock: RunClock, team: ProcessGroup
) -> OnPolicyAlgorithm:
    """Returns PPO, or RecurrentPPO for an LSTM, set to go on from the steps on `clock`."""

    def learning_rate(_: float) -> float:
        return scheduled_rate(config.optimizer, *_progress(config, clock))

    algorithm, policy = algorithm_and_policy(config)
    seed = env_seed(config, clock)
    options = config.ppo.model_dump(exclude={"ent_decay", "idle_gamma"})
    if config.ppo.idle_gamma is not None:
        options["rollout_buffer_class"] = IdleDiscountBuffer
        options["rollout_buffer_kwargs"] = {"env": env, "idle_gamma": config.ppo.idle_gamma}
    elif algorithm is PPO:
        options["rollout_buffer_class"] = LeanBuffer
    ppo: OnPolicyAlgorithm = algorithm(
        policy,
        env,
        learning_rate=learning_rate,
        policy_kwargs={
            "task": task,
            "network": config.network,
            "optimizer": config.optimizer,
            "bfloat16": config.precision == "bfloat16",
        },
        seed=(seed + team.rank * _SEEDS_APART) % 2**32,
        device=config.device,
        **options | {"batch_size": even_minibatch(config, team.size)},
    )
    env.seed(seed)
    # ReportCallback keeps the statistics, without a look at every env in every step.
    vars(ppo)["_update_info_buffer"] = lambda *_: None
    ppo.num_timesteps = clock.steps
    ppo._n_updates = clock.steps // config.rollout_steps * config.ppo.n_epochs
    return ppo


def env_seed(config: TrainConfig, clock: RunClock, batch: int = 0) -> int:
    """Returns a seed for a batch of envs, such that a resumed run meets new levels."""
    return (config.seed + (clock.steps + batch) * 0x9E3779B97F4A7C15) % 2**64


class EntropySchedule(BaseCallback):
    """Lowers PPO's entropy bonus before each update, by `ppo.ent_decay`."""

    def __init__(self, config: TrainConfig, clock: RunClock) -> None:
        super().__init__()
        self._config, self._clock = config, clock

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        ppo, fraction = self._config.ppo, min(1.0, _progress(self._config, self._clock)[0])
        cast(PPO, self.model).ent_coef = ppo.ent_coef * ppo.ent_decay**fraction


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
