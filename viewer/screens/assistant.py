"""Runs the generator for the editor and the gallery, on a thread so that the screen stays alive."""

import atexit
import secrets
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np

from pcgrl.core import InputError, Level
from pcgrl.core.arrays import Bytes, Flags
from pcgrl.core.errors import counted
from pcgrl.core.size import SizeLike
from pcgrl.engine import Engine, Task
from pcgrl.engine.task import Sketch
from pcgrl.generation.stream import LevelStream
from pcgrl.levels.placing import is_object
from pcgrl.models.sources import Source
from pcgrl.viewer.scene import Line

SECONDS_FOR_EACH_KIND = 6.0  # repairs, and new levels
_REDRAW_SECONDS, _MOST_PATCHES = 0.1, 400


def first_draft(source: Source, size: SizeLike | None = None, seed: int | None = None) -> Level:
    """Returns one of the generator's own starts, to begin a new level from."""
    engine = Engine(source.task("generate", size))
    engine.seed(secrets.randbits(31) if seed is None else seed)
    engine.reset()
    return Level(engine.task.problem, engine.grids[0])


class Job(ABC):
    """A search for levels that begins at once, and ends after about `seconds` or when stopped."""

    def __init__(self, seconds: float | None) -> None:
        self.seconds, self.was_stopped = seconds or 2 * SECONDS_FOR_EACH_KIND, False
        self.result: Future[list[Level]] = Future()
        self._streams: list[LevelStream] = []
        self._began: float | None = None  # once the generator is loaded and compiled
        self._drawn = 0.0
        self._thread = threading.Thread(target=self._run, daemon=True)
        atexit.register(self.cancel)  # torch aborts if a thread is inside it at the exit
        self._thread.start()

    @property
    def share(self) -> float:
        """The share of the time limit that has passed."""
        return min(1, (time.monotonic() - self._began) / self.seconds) if self._began else 0

    @property
    def obstacle(self) -> str:
        """What kept the attempts from giving a level."""
        return next(filter(None, (each.obstacle for each in self._streams)), "the time limit")

    def status(self) -> Line:
        """Returns how far the work has come."""
        state = f"{self.share * self.seconds:.0f} of {self.seconds:g} s"
        if attempts := sum(each.attempts for each in self._streams):
            state += f", {counted(attempts, 'attempt')}"
            state += f", {sum(each.made for each in self._streams)} found"
        state = "stopping" if self.was_stopped else state if self._began else "getting ready"
        return Line(f"The generator is working: {state}")

    def has_news(self) -> bool:
        """Returns whether it is time to draw the status again."""
        last, self._drawn = self._drawn, time.monotonic() // _REDRAW_SECONDS
        return last != self._drawn

    def levels(self) -> list[Level]:
        """Returns the levels of a job that has ended. With none, it raises InputError."""
        if error := self.result.exception():
            raise InputError(f"The generator failed: {error}")
        if not self.result.result():
            cause = "it was stopped" if self.was_stopped else self.obstacle
            raise InputError(f"Found no good level: {cause}.")
        return self.result.result()

    def stop(self) -> None:
        """Asks for the result now, with the levels that are good by now."""
        self.was_stopped = True
        for stream in self._streams:
            stream.interrupt()

    def cancel(self) -> None:
        """Stops, and waits until the work has ended."""
        self.stop()
        self._thread.join()

    @abstractmethod
    def _find(self) -> list[Level]: ...

    def _made(
        self, source: Source, task: Task, wanted: int, until: float, **more: Any
    ) -> list[Level]:
        """Returns the levels of `task` that are made before the share `until` of the time."""
        if self.was_stopped or self.share >= until:
            return []
        seed = secrets.randbits(31)
        stream = LevelStream(
            task,
            source.policy,
            wanted,
            source=source.name,
            guidance=source.guidance,
            seed=seed,
            **more,
        )
        self._streams.append(stream)
        stream.compile()
        self._began = self._began or time.monotonic()
        stream.seconds = max(0.0, until - self.share) * self.seconds
        return [] if self.was_stopped else list(stream)

    def _run(self) -> None:
        try:
            self.result.set_result(self._find())
        except Exception as error:
            self.result.set_exception(error)
        finally:
            atexit.unregister(self.cancel)


class Assistant(Job):
    """Finds good levels that keep the locked cells of `level`, and all outside any `region`.

    Where one is `wanted` and the level misses its goal, that is a small repair or nothing. Where
    several are, repairs come first, and then levels that are drawn afresh around the locks.
    """

    def __init__(
        self,
        source: Source,
        level: Level,
        locks: Flags,
        wanted: int,
        region: Flags | None = None,
        seconds: float | None = None,
    ) -> None:
        self._source, self._level, self._wanted, self._region = source, level, wanted, region
        self._locks = (
            locks | level.problem.outer_wall(level.grid) | (region is not None and ~region)
        )
        self.repairs: list[Level] = []
        super().__init__(seconds)

    def changes(self, other: Level) -> int:
        """Returns how many cells of the level `other` has changed."""
        return int((other.grid != self._level.grid).sum())

    def levels(self) -> list[Level]:
        if self.result.exception() or self._wanted > 1 or self._level.goal_met or self.repairs:
            return super().levels()
        search = next((each.repairs for each in self._streams), None)
        cause = "it was stopped" if self.was_stopped else "time ran out"
        if search and search.has_ended:
            cause = search.what_is_known()
        raise InputError(f"None found: {cause}. The level is unchanged, and m offers new ones.")

    def _find(self) -> list[Level]:
        source, level, wanted = self._source, self._level, self._wanted
        task, fresh = source.task("generate", level.size, targets=level.goal), list[Level]()
        if not level.goal_met:
            repair = task.with_sketch(Sketch(level.grid, self._locks, False))
            self.repairs = self._made(source, repair, wanted, 1 if wanted == 1 else 0.4)
            if wanted == 1:
                return self.repairs
        if self._region is not None:
            fresh = self._redrawn(task)
        elif wanted == 1:
            return [level]  # there is nothing to repair
        if len(fresh) < wanted:
            redraw = task.with_sketch(Sketch(level.grid, self._locks, True))
            fresh += self._made(source, redraw, wanted, 1)
        half = (wanted + 1) // 2
        found = dict.fromkeys([*self.repairs[:half], *fresh, *self.repairs[half:]])
        return [each for each in found if self.changes(each)][:wanted]

    def _redrawn(self, task: Task) -> list[Level]:
        """Returns good levels with new terrain in the region, where the things stay in place."""
        level, problem, found = self._level, self._level.problem, list[Level]()
        things = [number for number in range(len(problem.tiles)) if is_object(problem, number)]
        is_free = ~self._locks & ~np.isin(level.grid, things)

        def terrain() -> Bytes:
            drawn = first_draft(self._source, level.size).grid
            return np.where(np.isin(drawn, things), np.uint8(problem.floor), drawn)

        # Patches are quick and sure, so they are ready in case no whole repair succeeds.
        patched = [self._patched(terrain(), is_free) for _ in range(self._wanted * level.goal_met)]
        patched = [each for each in dict.fromkeys(patched) if self.changes(each)]
        until = 0.25 if patched else 0.75
        while len(found) < self._wanted and self.share < until and not self.was_stopped:
            sketch = Sketch(np.where(is_free, terrain(), level.grid), self._locks, False)
            ends = min(until, self.share + 0.25)
            made = self._made(self._source, task.with_sketch(sketch), 1, ends, budget=1)
            found += [each for each in made if self.changes(each) and each not in found]
        return found + patched

    def _patched(self, terrain: Bytes, is_free: Flags) -> Level:
        """Lays small patches of `terrain` on the level, and keeps those that leave it good."""
        level, random, cells = self._level, np.random.default_rng(), np.argwhere(is_free)
        deadline = time.monotonic() + self.seconds / 4 / self._wanted
        for y, x in random.permutation(cells)[:_MOST_PATCHES].tolist():
            if self.was_stopped or time.monotonic() > deadline:
                break
            patch, (rows, columns) = np.zeros_like(is_free), random.integers(1, 5, 2)
            patch[y : y + rows, x : x + columns] = True
            grid = np.where(patch & is_free, terrain, level.grid)
            other = Level(level.problem, grid, level.targets)
            if other != level and other.goal_met and not level.problem.why_unplayable(grid):
                level = other
        return level


class Replacer(Job):
    """Makes a level in place of each of `old`, with its size and targets, and unlike all of `pack`.

    Its result is in the order of `old`, and has the old level where no new one was found.
    """

    def __init__(
        self,
        open_source: Callable[[], Source],
        old: Sequence[Level],
        pack: Sequence[Level],
        seconds: float | None = None,
    ) -> None:
        self._open_source, self._old, self._pack = open_source, old, pack
        super().__init__(seconds)

    def _find(self) -> list[Level]:
        source, levels, kinds = self._open_source(), list(self._old), dict[object, list[int]]()
        for at, level in enumerate(levels):
            kinds.setdefault((level.size, *level.targets.items()), []).append(at)
        for done, places in enumerate(kinds.values(), 1):
            old = levels[places[0]]
            task = source.task("generate", old.size, targets=old.targets)
            others = [*self._pack, *levels]
            made = self._made(source, task, len(places), done / len(kinds), apart_from=others)
            for at, new in zip(places, made, strict=False):
                levels[at] = replace(new, problem=old.problem)
        return levels if levels != list(self._old) else []
