"""The generator at work for the editor, on a thread so that the screen stays alive."""

import secrets
import threading
from concurrent.futures import Future

from pcgrl.core import Level
from pcgrl.core.arrays import Flags
from pcgrl.engine.task import Sketch
from pcgrl.generation.stream import LevelStream
from pcgrl.models.sources import Source

SECONDS_FOR_EACH_KIND = 6.0


class Assistant:
    """Finds good levels that keep `level`'s locked cells.

    First come repairs, the fewest changes first; then new levels drawn around the locks.
    """

    def __init__(self, source: Source, level: Level, locks: Flags, wanted: int) -> None:
        self._level, self._wanted, self.was_stopped = level, wanted, False
        task = source.task("generate", level.size, targets=level.goal)
        locks = locks | level.problem.outer_wall(level.grid)
        self._repairs, self._fresh = (
            LevelStream(
                task.with_sketch(Sketch(level.grid, locks, redraw)), source.policy, wanted,
                source=source.name, seed=secrets.randbits(31), seconds=SECONDS_FOR_EACH_KIND,
            )
            for redraw in (False, True)
        )  # fmt: skip
        self.result: Future[list[Level]] = Future()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def obstacle(self) -> str:
        return self._repairs.obstacle or self._fresh.obstacle or "the time limit"

    def changes(self, other: Level) -> int:
        return int((other.grid != self._level.grid).sum())

    def stop(self) -> None:
        """Asks for the result now, with the levels that are good by now."""
        self.was_stopped = True
        self._repairs.interrupt()
        self._fresh.interrupt()

    def cancel(self) -> None:
        """Stops, and waits until the work has ended."""
        self.stop()
        self._thread.join()

    def _work(self) -> None:
        try:
            repairs = [] if self._level.goal_met else list(self._repairs)
            half = (self._wanted + 1) // 2
            is_done = self.was_stopped or (repairs and self._wanted == 1)
            fresh = [] if is_done else list(self._fresh)
            found = dict.fromkeys([*repairs[:half], *fresh, *repairs[half:]])
            self.result.set_result([each for each in found if self.changes(each)][: self._wanted])
        except Exception as error:
            self.result.set_exception(error)
