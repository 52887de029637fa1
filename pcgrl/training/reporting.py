"""The callback that ends a run on time, and reports how it is going."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from pcgrl.core.duration import clock_time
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

    def phrases(self) -> list[str]:
        success = "-" if self.success_rate is None else f"{self.success_rate:.1%}"
        left = "-" if self.seconds_left is None else clock_time(self.seconds_left)
        return [f"success {success}", f"{self.steps_per_second:,.0f} steps/s", f"{left} left"]


class ReportCallback(BaseCallback):
    """Writes a line of the logs about once a second, and tells the listeners."""

    def __init__(self, clock: RunClock, listeners: Sequence[Callable[[Progress], None]]) -> None:
        super().__init__()
        self._clock, self._listeners = clock, listeners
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
        success = means[0] if means else None
        for listener in self._listeners:
            listener(Progress(clock.fraction, steps, steps / elapsed, success, clock.seconds_left))
