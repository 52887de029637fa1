"""The callback that ends a run on time, and reports how it is going."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from pcgrl.training.clock import RunClock

REPORT_SECONDS = 1.0
RECENT_EPISODES = 1000


@dataclass(frozen=True)
class Progress:
    fraction: float
    steps: int
    steps_per_second: float
    success_rate: float | None  # over the last RECENT_EPISODES of training
    seconds_left: float | None


class ReportCallback(BaseCallback):
    """Writes a line of the logs about once a second, and tells `on_progress`."""

    def __init__(self, clock: RunClock, on_progress: Callable[[Progress], None] | None) -> None:
        super().__init__()
        self._clock, self._on_progress = clock, on_progress
        self._recent: deque[tuple[float, ...]] = deque(maxlen=RECENT_EPISODES)
        self._episodes = 0
        self._reported = 0.0

    def _on_training_start(self) -> None:
        self._clock.start()

    def _on_step(self) -> bool:
        for row in np.flatnonzero(self.locals["dones"]).tolist():
            info = self.locals["infos"][row]
            episode = info["episode"]
            self._recent.append((info["is_success"], episode["r"], episode["l"], info["edits"]))
            self._episodes += 1
        return not self._clock.must_stop

    def _on_rollout_start(self) -> None:
        evaluated = "eval/success_rate" in self.logger.name_to_value
        if evaluated or self._clock.elapsed - self._reported >= REPORT_SECONDS:
            self._report()

    def _on_training_end(self) -> None:
        self._report()

    def _report(self) -> None:
        clock, steps = self._clock, self.model.num_timesteps
        self._reported = elapsed = clock.elapsed
        self.logger.record("time/total_timesteps", steps)
        self.logger.record("time/time_elapsed", round(elapsed, 3))
        self.logger.record("time/fps", round(steps / elapsed))
        self.logger.record("time/episodes", self._episodes)
        means = [fmean(column) for column in zip(*self._recent, strict=True)]
        names = ("success_rate", "ep_rew_mean", "ep_len_mean", "ep_edits_mean")
        for name, mean in zip(names, means, strict=False):
            self.logger.record(f"rollout/{name}", mean)
        self.logger.dump(steps)
        if self._on_progress:
            success = means[0] if means else None
            self._on_progress(
                Progress(clock.fraction, steps, steps / elapsed, success, clock.seconds_left)
            )
