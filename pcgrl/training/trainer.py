"""`train`: from settings to a run folder."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch
from stable_baselines3.common.callbacks import BaseCallback

from pcgrl import runs
from pcgrl.core import Hooks, InputError
from pcgrl.core.size import SizeLike
from pcgrl.engine import Engine, Task
from pcgrl.engine.variation import Variation
from pcgrl.interrupts import stop_requests
from pcgrl.levels.examples import styled
from pcgrl.problems import ProblemLike, get_problem
from pcgrl.representations import get_representation
from pcgrl.rollout import rollout
from pcgrl.storage import PathLike
from pcgrl.training import hardware
from pcgrl.training.algorithm import EntropySchedule, env_seed, make_ppo
from pcgrl.training.checkpoints import CheckpointCallback
from pcgrl.training.clock import RunClock
from pcgrl.training.live import LiveCallback, open_view, unless_covered
from pcgrl.training.logs import RunLogger
from pcgrl.training.model import Bookmark, Model
from pcgrl.training.networks import Network
from pcgrl.training.optimizers import restore_optimizer
from pcgrl.training.overrides import gathered
from pcgrl.training.planning import Checkpoint, Plan, other_sizes, plan_run, read_checkpoint
from pcgrl.training.policy import NetworkHolder
from pcgrl.training.reporting import Progress, ReportCallback
from pcgrl.training.rotation import take_turns
from pcgrl.training.stopwatch import Stopwatch
from pcgrl.training.vec_env import FeatureVecEnv
from pcgrl.training.vec_wrappers import LearnerRewards, VecRankMonitor
from pcgrl.viewer.live.link import LiveView

_UNBOUNDED_STEPS = 2**62


@dataclass(frozen=True)
class Run:
    """A run as `train` left it. It stands for its folder wherever a path is taken."""

    path: Path
    steps: int
    seconds: float
    best_score: float | None  # success on the held-out starts
    interrupted: bool
    stats: Mapping[str, float]  # the last value of each
    time_shares: Mapping[str, float] = field(default_factory=dict)  # env, update and so on

    def __fspath__(self) -> str:
        return str(self.path)


def train(
    problem: ProblemLike,
    representation: str | None = None,
    *,
    time: str | float | None = None,
    steps: int | None = None,
    out: PathLike | None = None,
    budget: float | None = None,
    size: SizeLike | None = None,
    agents: int | None = None,
    envs: int | None = None,
    threads: int | None = None,
    device: str | None = None,
    seed: int | None = None,
    config: PathLike | Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    like: Sequence[PathLike] = (),
    hooks: Sequence[Hooks] = (),
    init_from: PathLike | None = None,
    resume: bool = False,
    force: bool = False,
    render: str | None = None,
    on_message: Callable[[str], None] = lambda _: None,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> Run:
    """Train a generator with PPO. Ctrl-C saves it and returns early.

    Named arguments win over `settings` (dotted keys, as for `--set`), those over `config`
    (a TOML or JSON file), and that over the pairing's defaults. With `resume`, `time` and
    `steps` give the length of the whole run. `render` is "window" or "terminal".
    """
    if resume and force:
        raise InputError("--resume goes on with a run and --force replaces it; give one of them")
    game = styled(get_problem(problem), like)
    named = {
        "problem": game.name, "representation": representation, "time": time, "steps": steps,
        "budget": budget, "size": size, "agents": agents, "envs": envs, "threads": threads,
        "device": device, "seed": seed, "init_from": init_from and str(Path(init_from)),
    }  # fmt: skip
    given = gathered(config, settings or {}, {k: v for k, v in named.items() if v is not None})
    plan = plan_run(given | {"game": game.record()}, out, hooks, resume)
    if not resume:
        runs.check_new_run(plan.folder, force)

    with ExitStack() as cleanup:
        start = Checkpoint()
        if folder_existed := plan.folder.exists():
            cleanup.enter_context(runs.locked(plan.folder))
            start = read_checkpoint(plan) if resume else start
        clock = RunClock(plan.config.time, plan.config.steps, start.bookmark.seconds, start.steps)
        if start.model and start.model.score is not None and clock.fraction >= 1:
            on_message(
                "This run is complete. To train it further, give a longer --time or --steps."
            )
            return Run(
                plan.folder, start.steps, start.bookmark.seconds, start.best_score, False, {}
            )

        cleanup.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(plan.config.threads or 1)
        hardware.keep_freed_memory()
        network = _compile_kernels(plan)
        view = open_view(render, f"Training {plan.task.name}, rank 0") if render else None
        if view:
            cleanup.callback(view.close)
        for line in network.describe():
            unless_covered(on_message, view)(line)

        cleanup.enter_context(stop_requests(clock.interrupt))
        if not folder_existed:
            cleanup.enter_context(runs.locked(plan.folder))
        if not resume:
            runs.check_new_run(plan.folder, force)  # another trainer may have been quicker
        runs.open_run(plan.folder, plan.config.model_dump(), keep=resume)
        learn = partial(
            _learn, plan, clock, view, unless_covered(on_progress, view), Stopwatch(clock)
        )
        if clock.fraction < plan.config.wide_share:
            with clock.until(plan.config.wide_share):
                run = learn(replace(plan.task, representation=get_representation("wide")), start)
            if run.interrupted or clock.fraction >= 1:
                return run
            start = read_checkpoint(plan)
        return learn(plan.task, start)


def _learn(
    plan: Plan,
    clock: RunClock,
    view: LiveView | None,
    on_progress: Callable[[Progress], None],
    stopwatch: Stopwatch,
    task: Task,
    start: Checkpoint,
) -> Run:
    """Train in `task`. The models that it saves are for the plan's task, and evaluated there."""
    config, folder = plan.config, plan.folder
    features = _batch_of(task, plan, stopwatch)
    monitor = VecRankMonitor(
        features, folder / runs.MONITOR, resume_at=start.bookmark.monitor_bytes
    )
    monitor.log.clock, monitor.episodes = lambda: clock.elapsed, start.bookmark.episodes
    env = LearnerRewards(monitor, config.reward_scale, config.edit_cost)
    ppo = make_ppo(env, plan.task, config, clock)
    if others := [_batch_of(each, plan, stopwatch) for each in other_sizes(task, config)]:
        for number, other in enumerate(others, 1):
            other.seed(env_seed(config, clock, number))
        take_turns(ppo, [LearnerRewards(e, config.reward_scale, config.edit_cost) for e in others])
    if weights := start.model or plan.initial:
        cast(NetworkHolder, ppo.policy).network.load_state_dict(weights.network.state_dict())
    if start.trainer:
        restore_optimizer(ppo.policy.optimizer, start.trainer.optimizer)

    report = ReportCallback(clock, features.engine.stats, monitor, [on_progress], stopwatch)
    checkpoints = CheckpointCallback(
        folder,
        episodes=config.eval_episodes,
        evaluations=config.evaluations,
        clock=clock,
        best_score=start.best_score,
        bookmark=lambda: Bookmark(
            seconds=clock.elapsed, episodes=monitor.episodes, monitor_bytes=monitor.log.sizes()
        ),
    )
    stopwatch.watch("inference", ppo.policy, "forward")
    stopwatch.watch("inference", ppo.policy, "predict_values")
    stopwatch.watch("update", ppo, "train")
    stopwatch.watch("evaluation", checkpoints, "held_out_success")
    callbacks: list[BaseCallback] = [checkpoints, report, EntropySchedule(config, clock)]
    if view:
        callbacks.append(live := LiveCallback(view, features.engine, clock, checkpoints, folder))
        report.listeners.append(live.report)

    with ExitStack() as cleanup:
        cleanup.callback(env.close)
        ppo.set_logger(logger := RunLogger(folder, start.steps))
        report.logged_steps = logger.logged_steps
        cleanup.callback(ppo.logger.close)
        ppo.learn(
            clock.steps_left if clock.steps_left is not None else _UNBOUNDED_STEPS,
            callbacks,
            log_interval=_UNBOUNDED_STEPS,  # ReportCallback writes the logs
            reset_num_timesteps=False,
        )
    return Run(
        folder, ppo.num_timesteps, clock.elapsed, checkpoints.best_score, clock.interrupted,
        report.stats, stopwatch.shares(),
    )  # fmt: skip


def _batch_of(task: Task, plan: Plan, stopwatch: Stopwatch) -> FeatureVecEnv:
    config = plan.config
    variation = Variation(task, config.vary_targets, config.vary_locks)
    env = FeatureVecEnv(task, config.envs, config.network, hooks=plan.hooks, variation=variation)
    stopwatch.watch("env", env, "step_wait")
    return env


def _compile_kernels(plan: Plan) -> Network:
    """Take one step, so that compiling is over before the clock starts."""
    model = Model(plan.task, Network(plan.task, plan.config.network))
    engine = Engine(plan.task, analysis=model.needs_analysis)
    engine.reset()
    engine.goal_met[:] = False
    next(rollout(engine, model))
    return model.network
