"""The callback behind `train --render`."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from stable_baselines3.common.callbacks import BaseCallback

from pcgrl.core.errors import one_of
from pcgrl.engine import Engine
from pcgrl.envs.live_view import LiveView
from pcgrl.models.runs import CHECKPOINTS
from pcgrl.system.displays import FRONTS, NoFrontError
from pcgrl.training.callbacks.checkpoints import CheckpointCallback
from pcgrl.training.callbacks.reporting import Progress
from pcgrl.training.clock import RunClock

News = TypeVar("News")


def open_view(front: str, title: str) -> LiveView:
    """Starts the viewer in a window or the terminal. Raises NoFrontError if it cannot."""
    front = one_of("viewer", front, FRONTS)
    try:
        return LiveView(front, title, can_save=True)
    except NoFrontError as error:
        other = "terminal" if front == "window" else "window"
        raise NoFrontError(f"{error}: use --render {other}, or leave --render out") from None


def muted_by_view(show: Callable[[News], None], view: LiveView | None) -> Callable[[News], None]:
    """Returns a function that calls `show`, except while the viewer has the terminal."""

    def listener(news: News) -> None:
        if not (view and view.front == "terminal" and view.is_open):
            show(news)

    return listener


class Spectator:
    """Shows rank 0, and does what the viewer's keys ask. A pause stops the run's clock."""

    def __init__(
        self, view: LiveView, clock: RunClock, folder: Path, save: Callable[[Path], None]
    ) -> None:
        self._view, self._clock, self._folder, self._save = view, clock, folder, save

    def report(self, progress: Progress) -> None:
        """Passes `progress` on to the viewer."""
        self._view.status = [f"{progress.steps:,} steps", *progress.phrases()]
        if progress.success_rate is not None:
            self._view.add_to_curve(progress.success_rate)

    def show(self, engine: Engine) -> None:
        """Shows the first level of `engine`, and returns once the viewer is not paused."""
        self._view.show(engine)
        self._save_if_asked()
        if self._view.paused:
            with self._clock.stopped():
                self._view.wait_while_paused(engine, self._must_wake)

    def _must_wake(self) -> bool:
        self._save_if_asked()
        return self._clock.interrupted

    def _save_if_asked(self) -> None:
        if self._view.save_wanted:
            self._view.save_wanted = False
            # Not latest/, which the next save would replace.
            folder = self._folder / CHECKPOINTS / f"step-{self._clock.steps}"
            try:
                self._save(folder)
                self._view.message = f"Saved {folder}"
            except OSError as error:
                self._view.message = f"Could not save {folder}: {error.strerror}"


class LiveCallback(BaseCallback):
    """Lets a `Spectator` see each step."""

    def __init__(
        self,
        view: LiveView,
        engine: Engine,
        clock: RunClock,
        checkpoints: CheckpointCallback,
        folder: Path,
    ) -> None:
        super().__init__()
        self._engine = engine
        self._spectator = Spectator(view, clock, folder, lambda at: checkpoints.snapshot().save(at))
        self.report = self._spectator.report

    def _on_step(self) -> bool:
        self._spectator.show(self._engine)
        return True
