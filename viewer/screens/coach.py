"""Trains the editor's generator, saves the result, and goes back to an earlier one."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from pcgrl.core import InputError
from pcgrl.models.sources import Source
from pcgrl.viewer.app import Action, App
from pcgrl.viewer.scene import Line
from pcgrl.viewer.screens.draft import Draft
from pcgrl.viewer.screens.saving import typed_path
from pcgrl.viewer.screens.tuning import Tuning, adopted

_POLL_SECONDS = 0.5


class Coach:
    """Holds the generator that the editor uses, as `source`, and any training of it."""

    def __init__(self, source: Source) -> None:
        self.source = self._first = source
        self.curve: list[float] = []
        self._running: Tuning | None = None
        self._finished: Tuning | None = None  # the one that `source` comes from
        self._is_saved, self._share, self._waited = True, 0.0, 0.0

    @property
    def is_training(self) -> bool:
        """Whether a training is running."""
        return self._running is not None

    @property
    def has_unsaved_training(self) -> bool:
        """Whether quitting now would lose a training."""
        return self.is_training or not self._is_saved

    def actions(self, app: App, draft: Draft) -> list[Action]:
        """Returns the keys for training on `draft`, saving and restoring."""
        if self._running:
            return [Action("t k", partial(self.stop, app), "stop training")]
        return [
            Action("t", lambda: self._start(draft), "train"),
            Action("k", lambda: self.ask_to_save(app), "save checkpoint" * bool(self._finished)),
            Action(
                "r", lambda: self._ask_to_restore(app), "restore" * (self.source is not self._first)
            ),
        ]

    def lines(self) -> list[Line]:
        """Returns a line on the training's progress, if one is running."""
        if not self._running:
            return []
        success = f", success {self.curve[-1]:.0%}" if self.curve else ""
        return [Line(f"Training {self._share:.0%}{success}", "good")]

    def tick(self, app: App, seconds: float) -> bool:
        """Looks in on the training, and returns whether there is something new to draw."""
        tuning, self._waited = self._running, self._waited + seconds
        if not tuning or self._waited < _POLL_SECONDS:
            return False
        self._waited, (self._share, self.curve) = 0.0, tuning.progress()
        if not tuning.is_running:
            self._running, self.curve = None, []
            try:
                self._use(tuning.generator(), tuning)
                app.say("Trained: g and m now use it. Press k to save it, or r to go back.", "good")
            except InputError as error:
                app.say(str(error), "bad")
        return True

    def ask_to_save(self, app: App, then: Callable[[], None] = lambda: None) -> None:
        """Asks where to save the finished training. Raises InputError if there is none."""
        if not (tuning := self._finished):
            raise InputError("There is no finished training to save. Press t to begin or stop one.")

        def save(text: str) -> None:
            tuning.save(path := typed_path(text))
            self._is_saved = True
            app.say(f"Saved {path}. It is a SOURCE for any command.", "good")
            then()

        names = (Path("runs", f"{self.source.problem.name}-tuned-{i}") for i in count(1))
        app.ask_text("Save checkpoint as:", str(next(n for n in names if not n.exists())), save)

    def stop(self, app: App) -> None:
        """Ends the training early, and keeps what it has learnt."""
        if self._running:
            self._running.stop()
            app.say("Stopping. What it has learnt will be there in a moment.")

    def close(self) -> None:
        """Ends any training, and removes its files."""
        for tuning in filter(None, (self._running, self._finished)):
            tuning.close()
        self._running = self._finished = None

    def _start(self, draft: Draft) -> None:
        self._running, self._share = Tuning(self.source, draft.level, draft.locks), 0.0

    def _ask_to_restore(self, app: App) -> None:
        def restore(text: str) -> None:
            self._use(adopted(self._first, typed_path(text)) if text.strip() else self._first, None)
            app.say(f"The generator is now {self.source.name}.", "good")

        lost = " The unsaved training is lost." * (not self._is_saved)
        app.ask_text(
            f"Restore a checkpoint, or with no name the first generator.{lost}", "", restore
        )

    def _use(self, source: Source, tuning: Tuning | None) -> None:
        if self._finished:
            self._finished.close()
        self.source, self._finished, self._is_saved = source, tuning, tuning is None
