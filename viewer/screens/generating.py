"""Gives a screen the keys and the progress of a generator that works in the background."""

from collections.abc import Callable

from pcgrl.core import InputError, Level
from pcgrl.core.duration import parse_duration
from pcgrl.viewer.app import Action, App
from pcgrl.viewer.scene import Scene
from pcgrl.viewer.screens.assistant import Job


class Generating:
    """Holds the running job, if there is one, and the time limit for the next."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds
        self.job: Job | None = None
        self._then: Callable[[list[Level]], None] = lambda _: None

    def start(self, job: Job, then: Callable[[list[Level]], None]) -> None:
        """Watches `job`, and passes its levels to `then` once it has ended with any."""
        self.job, self._then = job, then

    def actions(self, app: App) -> list[Action]:
        """Returns the key that stops the job or, with none running, that sets the time limit."""
        if self.job and self.job.was_stopped:
            return [Action("esc", self.abandon, "do not wait")]
        if self.job:
            return [Action("esc", self.job.stop, "stop the generator")]

        def set_limit(text: str) -> None:
            self.seconds = parse_duration(text)
            app.say(f"The generator now stops after {self.seconds:g} s.", "good")

        label = "The generator's time limit, such as 30s or 2m:"
        return [Action("ctrl-t", lambda: app.ask_text(label, "", set_limit), "time limit")]

    def abandon(self) -> None:
        """Stops the job, and drops whatever it finds."""
        if self.job:
            self.job.stop()
        self.job = None

    def shown_in(self, scene: Scene) -> Scene:
        """Returns `scene`, with the job's progress."""
        if self.job:
            scene.message, scene.progress = self.job.status(), self.job.share
        return scene

    def tick(self, app: App) -> bool:
        """Hands over the result of a job that has ended. Returns whether to draw again."""
        if not (job := self.job) or not job.result.done():
            return bool(job and job.has_news())
        self.job = None
        try:
            self._then(job.levels())
        except InputError as error:
            app.say(str(error), "bad")
        return True
