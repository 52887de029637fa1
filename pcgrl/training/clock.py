"""How far a run has come, in time or in steps."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pcgrl.kernels.compiler import seconds_compiling
from pcgrl.training.stopwatch import Stopwatch

_LEAST_EVALUATION_SECONDS = 3.0
_EVALUATION_SHARE = 0.03
_LAST_SECONDS_IF_TIMED, _LAST_SECONDS = 30.0, 120.0


def _without_compiling() -> float:
    return time.monotonic() - seconds_compiling()


class RunClock:
    """Drives the learning rate, the evaluations and the end of a run."""

    def __init__(
        self,
        seconds: float | None = None,
        steps: int | None = None,
        seconds_done: float = 0.0,
        steps_done: int = 0,
        counts_cpu: bool = False,
    ) -> None:
        self._now = time.process_time if counts_cpu else _without_compiling
        self._seconds, self._total_steps, self.seconds_before = seconds, steps, seconds_done
        self.steps = steps_done
        self.tried_edits = 0  # by the teacher, in this worker and phase
        self._last_evaluation = self._all_evaluations = 0.0  # seconds
        self.interrupted = self.has_imitated = False
        self._leg_end = 1.0
        self._agreed: tuple[float, bool] | None = None
        self.stopwatch, self._resumed_at = Stopwatch(counts_cpu), seconds_done
        self.start()

    def start(self) -> None:
        """Starts counting time, from `seconds_before`."""
        self._started = self._now() - self.seconds_before

    @contextmanager
    def until(self, fraction: float) -> Iterator[None]:
        """Ends the phase inside the block at `fraction` of the run. The next goes on from there."""
        self._leg_end = fraction
        yield
        self._leg_end, self.seconds_before = 1.0, self.elapsed

    def interrupt(self) -> None:
        """Asks the run to save and stop. It is safe in a signal handler."""
        self.interrupted = True

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Leaves the time inside the block uncounted."""
        elapsed = self.elapsed
        yield
        self._started = self._now() - elapsed

    @property
    def elapsed(self) -> float:
        """The seconds of training so far."""
        return self._now() - self._started

    def time_shares(self) -> dict[str, float]:
        """Returns the `stopwatch`'s shares of the time since the run began, or was resumed."""
        return self.stopwatch.shares(self.elapsed - self._resumed_at)

    def agree(self, fraction: float, interrupted: bool) -> None:
        """Replaces this worker's own progress and interrupt by those that all workers share."""
        self._agreed = fraction, interrupted

    @property
    def was_interrupted(self) -> bool:
        """Whether the workers know of an interrupt."""
        return self._agreed[1] if self._agreed else self.interrupted

    @property
    def fraction(self) -> float:
        """The share of the run that has passed, as the workers last agreed it."""
        return self._agreed[0] if self._agreed else self.own_fraction

    @property
    def own_fraction(self) -> float:
        """The share of the run that has passed by this worker's own count."""
        if self._seconds is not None:
            # The final evaluation belongs to the run's time.
            return min(1.0, (self.elapsed + self._last_evaluation) / self._seconds)
        return min(1.0, self.steps / self._total_steps) if self._total_steps else 0.0

    @property
    def seconds_left(self) -> float | None:
        """An estimate of the time to the end, or None before there is one."""
        if self._seconds is not None:
            return max(0.0, self._seconds - self.elapsed)
        return self.elapsed * (1 / self.fraction - 1) if self.fraction else None

    @property
    def steps_left(self) -> int | None:
        """The steps to the end of this phase, or None in a timed run."""
        return self._total_steps and math.ceil(self._leg_end * self._total_steps) - self.steps

    @property
    def must_stop(self) -> bool:
        """Whether to stop now. A run of so many steps is ended by SB3, after its last update."""
        is_over = self._seconds is not None and self.fraction >= self._leg_end
        return self.was_interrupted or is_over

    def note_evaluation(self, seconds: float) -> None:
        """Records that an evaluation took `seconds`."""
        self._last_evaluation = seconds
        self._all_evaluations += seconds

    @property
    def can_spare_evaluation(self) -> bool:
        """Whether evaluations have stayed within their share of a timed run."""
        if self.must_stop:
            return False
        return self._seconds is None or self._all_evaluations <= _EVALUATION_SHARE * self.elapsed

    @property
    def is_last_leg(self) -> bool:
        """Whether this phase ends the run. Rounded up to rollouts, a first may take every step."""
        return self._leg_end == 1 or (self._seconds is None and self.fraction >= 1)

    def evaluation_seconds(self, in_full: bool) -> float:
        """Returns the most that one evaluation may take, so that it cannot stall the run."""
        if self.interrupted or self.was_interrupted:
            return _LEAST_EVALUATION_SECONDS
        if in_full:
            least = _LAST_SECONDS_IF_TIMED if self._seconds else _LAST_SECONDS
            return max(least, _EVALUATION_SHARE * self.elapsed)
        return max(_LEAST_EVALUATION_SECONDS, _EVALUATION_SHARE * (self._seconds or math.inf))
