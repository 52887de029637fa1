"""`train`: from settings to a run folder."""

import math
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecEnv

from pcgrl import runs
from pcgrl.core import InputError
from pcgrl.core.errors import one_of
from pcgrl.core.size import SizeLike
from pcgrl.engine import Engine, Task
from pcgrl.engine.batch import checked_batch
from pcgrl.engine.features import feature_shapes
from pcgrl.interrupts import stop_requests
from pcgrl.rollout import rollout
from pcgrl.storage import PathLike
from pcgrl.training import hardware
from pcgrl.training.checkpoints import CheckpointCallback
from pcgrl.training.clock import RunClock
from pcgrl.training.config import TrainConfig
from pcgrl.training.live import LiveCallback
from pcgrl.training.model import Model
from pcgrl.training.networks import build_network
from pcgrl.training.overrides import build_config
from pcgrl.training.policy import EditorPolicy
from pcgrl.training.reporting import Progress, ReportCallback
from pcgrl.training.vec_env import FeatureVecEnv, LearnerRewards, VecRankMonitor
from pcgrl.viewer.fronts import FRONTS, NoFrontError
from pcgrl.viewer.live.link import LiveView

MAX_TRAINING_BYTES = 8 * 2**30
_UNBOUNDED_STEPS = 2**62


@dataclass(frozen=True)
class Run:
    """A finished run. It stands for its folder wherever a path is taken."""

    path: Path
    steps: int
    seconds: float
    best_score: float | None  # success on the held-out starts
    interrupted: bool

    def __fspath__(self) -> str:
        return str(self.path)


def train(
    problem: str,
    representation: str | None = None,
    *,
    time: str | float | None = None,
    steps: int | None = None,
    out: PathLike | None = None,
    budget: float | None = None,
    size: SizeLike | None = None,
    envs: int | None = None,
    threads: int | None = None,
    device: str | None = None,
    seed: int | None = None,
    config: PathLike | Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    force: bool = False,
    render: str | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Run:
    """Train a generator with PPO. Ctrl-C saves it and returns early.

    Named arguments win over `settings` (dotted keys, as for `--set`), those over `config`
    (a TOML or JSON file), and that over the pairing's defaults. `render` is "window" or
    "terminal", to watch rank 0.
    """
    named = {
        "problem": problem, "representation": representation, "time": time, "steps": steps,
        "budget": budget, "size": size, "envs": envs, "threads": threads, "device": device,
        "seed": seed,
    }  # fmt: skip
    chosen = build_config(config, settings or {}, {k: v for k, v in named.items() if v is not None})
    task = chosen.task().cut_at(chosen.steps_per_cell)
    _check_memory(task, chosen)
    chosen = _fitted_to_machine(chosen)
    folder = Path(out) if out else runs.unused_run_folder(chosen.problem, chosen.representation)
    runs.check_new_run(folder, force)

    clock = RunClock(chosen.time, chosen.steps)
    checkpoints = CheckpointCallback(
        folder, episodes=chosen.eval_episodes, evaluations=chosen.evaluations, clock=clock
    )
    with ExitStack() as cleanup:
        cleanup.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(chosen.threads or 1)
        hardware.keep_freed_memory()
        _compile_kernels(task, chosen)

        view = _open_view(render, f"Training {task.name}, rank 0") if render else None
        if view:
            cleanup.callback(view.close)
        cleanup.enter_context(stop_requests(lambda: setattr(clock, "interrupted", True)))
        runs.create_run(folder, chosen.model_dump())
        features = FeatureVecEnv(task, chosen.envs, chosen.network)
        env = LearnerRewards(
            VecRankMonitor(features, folder / runs.MONITOR), chosen.reward_scale, chosen.edit_cost
        )
        cleanup.callback(env.close)
        ppo = _make_ppo(env, features.policy_kwargs, chosen, clock)
        ppo.set_logger(configure(str(folder), ["csv", "tensorboard"]))
        cleanup.callback(ppo.logger.close)
        callbacks: list[BaseCallback] = [checkpoints]
        listeners = [_unless_covered(on_progress, view)] if on_progress else []
        if view:
            callbacks.append(
                live := LiveCallback(view, features.engine, clock, checkpoints, folder)
            )
            listeners.append(live.report)
        ppo.learn(
            chosen.steps or _UNBOUNDED_STEPS,
            [*callbacks, ReportCallback(clock, listeners)],
            log_interval=_UNBOUNDED_STEPS,  # ReportCallback writes the logs
        )
        return Run(
            folder, ppo.num_timesteps, clock.elapsed, checkpoints.best_score, clock.interrupted
        )


def _open_view(front: str, title: str) -> LiveView:
    front = one_of("viewer", front, FRONTS)
    try:
        return LiveView(front, title, can_save=True)
    except NoFrontError as error:
        other = "terminal" if front == "window" else "window"
        raise NoFrontError(f"{error}: use --render {other}, or leave --render out") from None


def _unless_covered(
    on_progress: Callable[[Progress], None], view: LiveView | None
) -> Callable[[Progress], None]:
    """A progress bar must keep quiet while the viewer has the terminal."""

    def listener(progress: Progress) -> None:
        if not (view and view.front == "terminal" and view.is_open):
            on_progress(progress)

    return listener


def _make_ppo(
    env: VecEnv, policy_kwargs: dict[str, Any], config: TrainConfig, clock: RunClock
) -> PPO:
    settings = config.ppo.model_dump()
    settings["batch_size"] = _even_minibatch(config)
    rate = settings.pop("learning_rate")
    rollout_steps = config.envs * config.ppo.n_steps

    def learning_rate(_: float) -> float:
        # A run of so many steps counts a rollout as begun, or its last update would be lost.
        begun = (clock.steps - rollout_steps) / config.steps if config.steps else clock.fraction
        return float(rate * min(1.0, max(0.0, 1 - begun)))

    ppo = PPO(
        EditorPolicy,
        env,
        learning_rate=learning_rate,
        policy_kwargs=policy_kwargs | {"bfloat16": config.precision == "bfloat16"},
        seed=config.seed % 2**32,
        device=config.device,
        **settings,
    )
    env.seed(config.seed)
    return ppo


def _even_minibatch(config: TrainConfig) -> int:
    """The largest size up to `ppo.batch_size` that splits a rollout evenly."""
    total = config.envs * config.ppo.n_steps
    sizes = range(min(total, config.ppo.batch_size), 1, -1)
    return next((size for size in sizes if total % size == 0), total)


def _fitted_to_machine(config: TrainConfig) -> TrainConfig:
    """`config` with its automatic choices made, as the run will record them."""
    device = hardware.checked_device(config.device)
    made = {"device": str(device), "threads": config.threads or hardware.default_threads()}
    if config.precision == "auto":
        made["precision"] = "bfloat16" if hardware.has_fast_bfloat16(device) else "float32"
    return config.model_copy(update=made)


def _check_memory(task: Task, config: TrainConfig) -> None:
    checked_batch(task, config.envs)
    shapes = feature_shapes(task, config.network.view)
    observation = sum(math.prod(shape) for shape in shapes.values())
    places = 1 if task.representation.has_cursor else task.size.cells
    activations = 16 * (places * config.network.width * config.network.depth + observation)
    rollout_bytes = 2 * config.envs * config.ppo.n_steps * observation
    needed = rollout_bytes + max(config.envs, _even_minibatch(config)) * activations
    if needed > MAX_TRAINING_BYTES:
        raise InputError(
            f"these settings need about {needed / 2**30:.0f} GiB, and the limit is "
            f"{MAX_TRAINING_BYTES // 2**30}: lower envs, ppo.batch_size or network.width"
        )


def _compile_kernels(task: Task, config: TrainConfig) -> None:
    """Take one step, so that compiling is over before the clock starts."""
    engine = Engine(task, analysis=True)
    engine.reset()
    engine.goal_met[:] = False
    next(rollout(engine, Model(task, config.network, build_network(task, config.network))))
