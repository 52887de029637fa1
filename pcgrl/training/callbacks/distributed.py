"""Keeps several workers in step, with one clock, one set of weights and one set of logs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from stable_baselines3.common.callbacks import BaseCallback
from torch.nn.parallel import DistributedDataParallel

from pcgrl.core import Stats
from pcgrl.models.model_files import Bookmark
from pcgrl.system.user_parts import is_reference
from pcgrl.training.clock import RunClock
from pcgrl.training.process_group import ProcessGroup
from pcgrl.training.sb3.policy import NetworkHolder
from pcgrl.training.sb3.vec_wrappers import VecRankMonitor


class _WorkerState(NamedTuple):
    fraction: float
    interrupted: bool
    episodes: int
    tried_edits: int
    monitor_bytes: list[int]
    stats: Stats


def sync_clock(team: ProcessGroup, clock: RunClock) -> None:
    """Gives every worker the first one's progress, and any one's interrupt."""
    if team.size > 1:
        states = team.gather((clock.own_fraction, clock.interrupted))
        clock.agree(states[0][0], any(interrupted for _, interrupted in states))


@contextmanager
def averaged_gradients(policy: NetworkHolder) -> Iterator[None]:
    """Gives every worker the first one's weights, and averages their gradients in the block."""
    network = policy.network
    may_skip_some = network.aim is not None or is_reference(network.config.middleware)
    policy.learn_through(
        DistributedDataParallel(policy.module, find_unused_parameters=may_skip_some)
    )
    try:
        yield
    finally:
        policy.learn_through(policy.module)  # the wrapper holds on to the group


class SyncCallback(BaseCallback):
    """Exchanges progress and stats between the workers, before each rollout and at the end.

    It must be the first callback. The learning rate and the end of the run follow the first
    worker's clock, as of the last exchange.
    """

    def __init__(
        self,
        team: ProcessGroup,
        clock: RunClock,
        monitor: VecRankMonitor,
        stats: Stats,
        start: Bookmark,
    ) -> None:
        super().__init__()
        self._team, self._clock, self._monitor, self._stats = team, clock, monitor, stats
        self._start, clock.tried_edits = start, 0
        self._others: list[_WorkerState] = []

    @property
    def episodes(self) -> int:
        """The episodes that all workers have finished in the whole run."""
        others = sum(each.episodes for each in self._others)
        return self._start.episodes + self._monitor.episodes + others

    @property
    def tried_edits(self) -> int | None:
        """The edits that the teacher has tried in the whole run, unless some were not counted."""
        if (before := self._start.tried_edits) is None:
            return None
        return before + self._clock.tried_edits + sum(each.tried_edits for each in self._others)

    def bookmark(self) -> Bookmark:
        """Returns how far the run and all the workers' logs have come."""
        others = [size for each in self._others for size in each.monitor_bytes]
        sizes = [*self._monitor.log.sizes(), *others]
        return Bookmark(
            seconds=self._clock.elapsed, episodes=self.episodes, monitor_bytes=sizes,
            has_imitated=self._clock.has_imitated, tried_edits=self.tried_edits,
        )  # fmt: skip

    def _on_training_start(self) -> None:
        self._clock.start()
        self._synchronise()

    def _on_rollout_start(self) -> None:
        self._synchronise()

    def _on_step(self) -> bool:
        self.model.num_timesteps += (self._team.size - 1) * self.training_env.num_envs
        self._clock.steps = self.model.num_timesteps
        return not self._clock.must_stop

    def _on_training_end(self) -> None:
        self._synchronise()

    def _synchronise(self) -> None:
        if self._team.size == 1:
            return
        clock, monitor, is_main = self._clock, self._monitor, self._team.is_main
        stats = Stats() if is_main else self._stats.take()
        own = _WorkerState(
            clock.own_fraction, clock.interrupted, monitor.episodes, clock.tried_edits,
            monitor.log.sizes(), stats,
        )  # fmt: skip
        first, *self._others = states = self._team.gather(own)
        clock.agree(first.fraction, any(each.interrupted for each in states))
        for each in self._others if is_main else ():
            self._stats.absorb(each.stats)
