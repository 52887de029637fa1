"""One stretch of learning, with its envs, callbacks and logs."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from pcgrl.engine import Task
from pcgrl.engine.step_threads import MAX_THREADS, StepThreads
from pcgrl.engine.variation import Variation
from pcgrl.envs.live_view import LiveView
from pcgrl.models import runs
from pcgrl.models.networks import Network
from pcgrl.training import hardware
from pcgrl.training.callbacks.checkpoints import CheckpointCallback
from pcgrl.training.callbacks.distributed import SyncCallback, averaged_gradients
from pcgrl.training.callbacks.live import LiveCallback
from pcgrl.training.callbacks.reporting import Progress, ReportCallback
from pcgrl.training.clock import RunClock
from pcgrl.training.compiled_learning import CompiledLearner
from pcgrl.training.optimizers import restore_optimizer
from pcgrl.training.planning import Plan, other_sizes
from pcgrl.training.resuming import Checkpoint
from pcgrl.training.sb3.algorithm import RunAlgorithm, algorithm_for, env_seed
from pcgrl.training.sb3.imitation import Imitation, PositionLog
from pcgrl.training.sb3.logs import RunLogger
from pcgrl.training.sb3.policy import NetworkHolder
from pcgrl.training.sb3.vec_env import FeatureVecEnv
from pcgrl.training.sb3.vec_wrappers import LearnerRewards, VecRankMonitor
from pcgrl.training.symmetry import tie_weights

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
    rank: int = 0  # of this worker. Only the first has a score and stats
    # By the teacher, on copies of the levels, and so beside `steps`. None if they were not counted
    tried_edits: int | None = 0
    is_guided: bool = False  # `best_score` is then the share of search's work that the guide saves

    def __fspath__(self) -> str:
        return str(self.path)


class Learner:
    """Runs the phases of one plan, on one clock."""

    def __init__(
        self,
        plan: Plan,
        clock: RunClock,
        view: LiveView | None,
        on_progress: Callable[[Progress], None],
    ) -> None:
        self._plan, self._clock, self._view, self._on_progress = plan, clock, view, on_progress
        self._envs = plan.config.envs // plan.team.size
        self._first_rank = plan.team.rank * self._envs
        self._uses_own_kernels = hardware.uses_own_kernels(plan.config)
        # Beside torch's own threads, which spin, more would gain nothing.
        may_share = self._uses_own_kernels and _is_all_ours(plan)
        self._threads = min(MAX_THREADS, plan.config.threads or 1) if may_share else 1

    def learn(self, task: Task, start: Checkpoint) -> Run:
        """Trains in `task` from `start`. Models are evaluated and saved for the plan's task."""
        plan, clock, team = self._plan, self._clock, self._plan.team

        # The envs, their monitor files, and PPO.
        features = self._batch_of(task)
        monitor = VecRankMonitor(
            features, plan.folder / runs.MONITOR, self._first_rank,
            resume_at=start.bookmark.monitor_bytes[self._first_rank :],
        )  # fmt: skip
        monitor.log.clock = lambda: clock.elapsed
        ppo = self._make_ppo(task, monitor, start)

        # What happens around each rollout, in this order.
        sync = SyncCallback(team, clock, monitor, features.stats, start.bookmark)
        report = ReportCallback(clock, features.stats, sync, [self._on_progress])
        checkpoints = CheckpointCallback(
            plan.folder, episodes=plan.config.eval_episodes, evaluations=plan.config.evaluations,
            clock=clock, best_score=start.best_score, bookmark=sync.bookmark,
            within_rollouts=team.size == 1,
        )  # fmt: skip
        callbacks: list[BaseCallback] = [sync]
        if team.is_main:
            callbacks += [checkpoints, report]
        if view := self._view:
            live = LiveCallback(view, features.engine, clock, checkpoints, plan.folder)
            callbacks.append(live)
            report.listeners.append(live.report)

        # Learn, until the clock or the number of steps ends the phase.
        with ExitStack() as cleanup:
            cleanup.callback(monitor.close)
            if team.size > 1:
                cleanup.enter_context(averaged_gradients(cast(NetworkHolder, ppo.policy)))
            ppo.set_logger(Logger(None, []))
            if team.is_main:
                ppo.set_logger(logger := RunLogger(plan.folder, start.steps))
                report.logged_steps = logger.logged_steps
                cleanup.callback(logger.close)
            ppo.learn(
                _UNBOUNDED_STEPS if clock.steps_left is None else clock.steps_left,
                callbacks,
                log_interval=_UNBOUNDED_STEPS,  # ReportCallback writes the logs
                reset_num_timesteps=False,
            )
        team.wait()  # for the last save
        return Run(
            plan.folder, ppo.num_timesteps, clock.elapsed, checkpoints.best_score,
            clock.was_interrupted, report.stats, clock.time_shares(), team.rank,
            sync.tried_edits,
        )  # fmt: skip

    def _batch_of(self, task: Task) -> FeatureVecEnv:
        config = self._plan.config
        env = FeatureVecEnv(
            task, self._envs, config.network, hooks=self._plan.hooks, first_rank=self._first_rank,
            variation=Variation(task, config.vary_targets, config.vary_locks),
            threads=self._threads,
        )  # fmt: skip
        env.stopwatch = self._clock.stopwatch
        return env

    def _make_ppo(self, task: Task, monitor: VecRankMonitor, start: Checkpoint) -> RunAlgorithm:
        plan, config, clock = self._plan, self._plan.config, self._clock
        imitates = config.algorithm == "imitation" and not clock.has_imitated
        imitates &= not task.representation.has_cursor
        batches: list[VecEnv] = [monitor, *map(self._batch_of, other_sizes(task, config))]
        for number, other in enumerate(batches[1:], 1):
            other.seed(env_seed(config, clock, number))
        logs = [PositionLog(each) for each in batches if imitates]
        envs = [
            LearnerRewards(each, config.reward_scale, config.edit_cost, config.goal_reward)
            for each in logs or batches
        ]
        imitation = Imitation(logs, config, clock, StepThreads(self._threads)) if logs else None
        ppo = algorithm_for(config)(envs, plan.task, config, clock, plan.team, imitation)
        policy = cast(NetworkHolder, ppo.policy)
        policy.stopwatch = clock.stopwatch
        if self._uses_own_kernels:
            policy.run_through(CompiledLearner(cast(Network, policy.network), config.threads or 1))
        if weights := start.model or plan.initial:
            policy.network.load_state_dict(weights.network.state_dict())
        if start.trainer:
            restore_optimizer(policy.optimizer, start.trainer.optimizer)
        if config.symmetric and config.can_be_symmetric:
            tie_weights(cast(Network, policy.network), policy.optimizer, is_new=not start.model)
        return ppo


def _is_all_ours(plan: Plan) -> bool:
    """A user's own Python may not be safe in threads."""
    problem = plan.task.problem
    is_ours = type(problem).__module__.startswith("pcgrl.") and "python" not in problem.record()
    return is_ours and problem.tuning.is_thread_safe and not plan.config.parts
