"""SB3's PPO, set up from a TrainConfig."""

import math
from typing import Any, cast

import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from pcgrl.core import InputError
from pcgrl.engine import Task
from pcgrl.engine.batch import checked_batch
from pcgrl.engine.features import feature_shapes
from pcgrl.training.clock import RunClock
from pcgrl.training.config import TrainConfig
from pcgrl.training.networks import Network
from pcgrl.training.optimizers import scheduled_rate
from pcgrl.training.policy import EditorPolicy, RecurrentEditorPolicy

MAX_TRAINING_BYTES = 8 * 2**30


def make_ppo(env: VecEnv, task: Task, config: TrainConfig, clock: RunClock) -> OnPolicyAlgorithm:
    def learning_rate(_: float) -> float:
        return scheduled_rate(config.optimizer, *_progress(config, clock))

    recurrent = config.network.memory_shape
    algorithm: Any = RecurrentPPO if recurrent else PPO
    # A resumed run must not meet its opening levels again.
    seed = (config.seed + clock.steps * 0x9E3779B97F4A7C15) % 2**64
    ppo: OnPolicyAlgorithm = algorithm(
        RecurrentEditorPolicy if recurrent else EditorPolicy,
        env,
        learning_rate=learning_rate,
        policy_kwargs={
            "task": task,
            "network": config.network,
            "optimizer": config.optimizer,
            "bfloat16": config.precision == "bfloat16",
        },
        seed=seed % 2**32,
        device=config.device,
        **config.ppo.model_dump(exclude={"ent_decay"}) | {"batch_size": _even_minibatch(config)},
    )
    env.seed(seed)
    ppo.num_timesteps = clock.steps
    return ppo


class EntropySchedule(BaseCallback):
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


def check_memory(task: Task, config: TrainConfig) -> None:
    checked_batch(task, config.envs)
    shapes, network = feature_shapes(task, config.network.sight), config.network
    with torch.device("meta"):
        weights = sum(tensor.nbytes for tensor in Network(task, network).parameters())
    observation = sum(math.prod(shape) for shape in shapes.values())
    places = math.prod(shapes["map"][:2]) if network.map.kind == "conv" else 1
    units = places * network.width * (network.depth + 1) * (1 if network.shared else 2)
    at_once = max(config.envs * config.agents, _even_minibatch(config))
    needed = 8 * weights + 2 * config.rollout_steps * observation
    needed += 16 * at_once * (units + observation)
    if needed > MAX_TRAINING_BYTES:
        raise InputError(
            f"these settings need about {needed / 2**30:.0f} GiB, and the limit is "
            f"{MAX_TRAINING_BYTES // 2**30}: lower envs, ppo.batch_size or network.width"
        )


def _even_minibatch(config: TrainConfig) -> int:
    """The largest size up to `ppo.batch_size` that splits a rollout evenly."""
    total = config.rollout_steps
    sizes = range(min(total, config.ppo.batch_size), 1, -1)
    return next((size for size in sizes if total % size == 0), total)
