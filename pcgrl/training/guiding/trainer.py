"""Trains a guide into a run folder, with its logs, its `best/` and its `latest/`."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from stable_baselines3.common.logger import Logger

from pcgrl.core import InputError
from pcgrl.core.duration import clock_time
from pcgrl.engine import Engine
from pcgrl.engine.feasibility import check_feasible
from pcgrl.envs.live_view import LiveView
from pcgrl.models import runs
from pcgrl.models.guide import GuideModel, general_guide, load_guide, load_guide_trainer
from pcgrl.models.guide_network import Arrays
from pcgrl.models.model_files import Bookmark
from pcgrl.problems.guiding.guide import NO_GUIDE
from pcgrl.system.interrupts import stop_requests
from pcgrl.system.processes import cores
from pcgrl.system.storage import PathLike
from pcgrl.training import hardware
from pcgrl.training.callbacks.checkpoints import SAVE_SECONDS
from pcgrl.training.callbacks.distributed import sync_clock
from pcgrl.training.callbacks.live import Spectator, muted_by_view, open_view
from pcgrl.training.callbacks.reporting import Progress
from pcgrl.training.clock import RunClock
from pcgrl.training.guiding.config import GuideConfig, recorded_guide_config
from pcgrl.training.guiding.course import Course
from pcgrl.training.guiding.learner import GuideLearner, first_weights
from pcgrl.training.guiding.lessons import Lesson
from pcgrl.training.guiding.practice import practise, tally
from pcgrl.training.learning import Run
from pcgrl.training.process_group import ProcessGroup
from pcgrl.training.run_folder import COMPLETE, RunFolder
from pcgrl.training.sb3.logs import STEPS_COLUMN, RunLogger
from pcgrl.wrappers.episode_log import EpisodeLog

_MOST_THREADS, _FIRST_WORK = 4, 2_000_000


def train_guide(
    config: GuideConfig,
    out: PathLike | None,
    *,
    resume: bool = False,
    force: bool = False,
    render: str | None = None,
    on_message: Callable[[str], None] = lambda _: None,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> Run:
    """Does for a guide what `train` does. Under `torchrun`, every worker makes the same call."""
    task, team = config.own_task(), ProcessGroup.from_environment()
    if task:
        if not task.problem.designer:
            raise InputError(
                f"algorithm=guided is for a game whose levels the designer makes, and "
                f"{task.problem.name} has none: train its policy, and generate with --method guided"
            )
        check_feasible(task)
    name = f"{task.problem.name if task else 'general'}-guided"
    folder = Path(out) if out else runs.unused_run_folder(name)
    place = RunFolder(folder, team, resume=resume, force=force)
    device = hardware.own_device(config.device, team)
    if not team.is_main:
        render, on_message = None, lambda _: None
    with ExitStack() as cleanup:
        folder = place.meet(cleanup, device)
        cleanup.enter_context(hardware.torch_threads(1))
        trainer = _Trainer(config, team, device, folder if resume else None)
        if resume and trainer.is_complete:
            on_message(COMPLETE)
            return trainer.run(folder)
        hardware.keep_freed_memory()
        trainer.compile()
        view = open_view(render, f"Training {name}") if render else None
        if view:
            cleanup.callback(view.close)
        say = muted_by_view(on_message, view)
        say("Training a guide: it proposes the edits of a search, and the solver judges them.")
        cleanup.enter_context(stop_requests(trainer.clock.interrupt))
        folder = place.open(cleanup, config.model_dump(), say)
        trainer.learn(folder, view, muted_by_view(on_progress, view))
        return trainer.run(place.hand_over(finished=not trainer.clock.was_interrupted))


class _Trainer:
    """A run, from where it was left."""

    def __init__(
        self, config: GuideConfig, team: ProcessGroup, device: str, resumed: Path | None
    ) -> None:
        self._config, self._team, task = config, team, config.own_task()
        self._bookmark, self._best = Bookmark(), None
        optimizer: Arrays = {}
        if resumed and (latest := resumed / runs.LATEST).exists():
            self._model, (self._bookmark, optimizer) = (
                load_guide(latest),
                load_guide_trainer(latest),
            )
            self._best = load_guide(resumed / runs.BEST) if (resumed / runs.BEST).exists() else None
        elif resumed and (resumed / runs.BEST).exists():
            raise InputError(f"{resumed} has no {runs.LATEST}/ to resume; use --init-from")
        else:
            self._model = GuideModel(_first_guide(config).weights, task)
        self._learner = GuideLearner(self._model.weights, optimizer, device)
        steps, seconds = self._model.steps, self._bookmark.seconds
        self.clock = RunClock(config.time, config.steps, seconds, steps, config.clock == "cpu")
        sync_clock(team, self.clock)
        self.is_complete = self.clock.fraction >= 1 and self._model.rate is not None
        if resumed and self.clock.fraction >= 1:
            recorded = recorded_guide_config(resumed)
            if (config.time, config.steps) != (recorded.time, recorded.steps):
                raise InputError(
                    f"{resumed} has trained for {steps:,} steps and {clock_time(seconds)} "
                    "already; --time and --steps give the length of the whole run, so ask for more"
                )
        is_safe = task is None or task.problem.tuning.is_thread_safe
        threads = config.threads or min(_MOST_THREADS, max(1, cores() // team.size))
        self._course = Course(config, task, self._learner, team, threads if is_safe else 1, steps)

    def compile(self) -> None:
        """Compiles the kernels and tries the user's rules, before the clock starts."""
        for task in self._course.test_tasks():
            lesson, _ = practise(task, self._model.guidance, 0, lambda _: False, 0.01)
            tally(task, self._model.guidance, 0, _FIRST_WORK, lambda _: False, 1)
            self._learner.backward([lesson.all()] if lesson else [])

    def run(self, folder: Path) -> Run:
        """Returns the run as it stands."""
        clock, score = self.clock, self._best.score if self._best else None
        return Run(
            folder, clock.steps, clock.elapsed, score, clock.was_interrupted, {},
            clock.time_shares(), self._team.rank, is_guided=True,
        )  # fmt: skip

    def learn(self, folder: Path, view: LiveView | None, tell: Callable[[Progress], None]) -> None:
        """Trains until the clock ends the run."""
        clock, team, evaluations = self.clock, self._team, self._config.evaluations
        sizes = self._bookmark.monitor_bytes[team.rank :]
        self._folder, self._saved = folder, -math.inf
        self._log = EpisodeLog(folder / runs.MONITOR, [team.rank], (), sizes)
        self._log.clock = lambda: clock.elapsed
        self._spectator = view and Spectator(view, clock, folder, lambda at: self._now().save(at))
        with ExitStack() as cleanup:
            self._logger = RunLogger(folder, clock.steps) if team.is_main else Logger(None, [])
            cleanup.callback(self._logger.close)
            cleanup.callback(self._course.close)
            clock.start()
            tested = math.floor(clock.fraction * evaluations) if self._best else -1
            while True:
                is_over = clock.was_interrupted or clock.fraction >= 1
                due = math.floor(clock.fraction * evaluations)
                self._keep(is_tested=due > tested or is_over)
                if is_over:
                    return self._logger.dump(clock.steps)
                tested = due
                tell(self._round())

    def _round(self) -> Progress:
        clock, team = self.clock, self._team
        with clock.stopwatch.timing("env"):
            lessons, calls = self._course.practise(self._watch)
        counts = team.gather((calls, sum(len(each.maps) for each in lessons)))
        with clock.stopwatch.timing("update"):
            losses = list(self._course.learn(fmean(looks for _, looks in counts), clock.fraction))
        clock.steps += sum(calls for calls, _ in counts)
        sync_clock(team, clock)
        return self._report(lessons, [each for each in losses if each])

    def _watch(self, engine: Engine) -> bool:
        if self._spectator:
            self._spectator.show(engine)
        return self.clock.interrupted or self.clock.own_fraction >= 1

    def _report(self, lessons: Sequence[Lesson], losses: Sequence[dict[str, float]]) -> Progress:
        clock, record = self.clock, self._logger.record
        episodes = [episode for lesson in lessons for episode in lesson.episodes.tolist()]
        for has_won, reward, tries, kept in episodes:
            info = {"is_success": has_won, "edits": int(kept)}
            self._log.add(self._team.rank, reward, int(tries), info)
        count = self._bookmark.episodes + sum(self._team.gather(len(episodes)))
        self._bookmark = self._bookmark.model_copy(update={"episodes": count})
        means = [fmean(column) for column in zip(*episodes, strict=True)]
        names = "success_rate", "ep_rew_mean", "ep_len_mean", "ep_edits_mean"
        for name, mean in zip(names, means, strict=False):
            record(f"rollout/{name}", mean)
        for name in losses[0] if losses else ():
            record(f"train/{name}_loss", fmean(each[name] for each in losses))
        record("time/episodes", count)
        self._record_time()
        self._logger.dump(clock.steps)
        speed, success = clock.steps / clock.elapsed, means[0] if means else None
        progress = Progress(clock.fraction, clock.steps, speed, success, clock.seconds_left, {})
        if self._spectator:
            self._spectator.report(progress)
        return progress

    def _record_time(self) -> None:
        self._logger.record(STEPS_COLUMN, self.clock.steps)
        self._logger.record("time/time_elapsed", round(self.clock.elapsed, 3))
        self._logger.record("time/fps", round(self.clock.steps / self.clock.elapsed))

    def _now(self) -> GuideModel:
        weights, steps = self._learner.weights, self.clock.steps
        return replace(self._model, weights=weights, steps=steps, rate=None, rate_levels=0)

    def _keep(self, *, is_tested: bool) -> None:
        """Saves `latest/` if that is due; and tests the guide, which may become `best/`."""
        is_due = self._team.gather(time.monotonic() - self._saved > SAVE_SECONDS)[0]
        if not (is_due or is_tested):
            return
        sizes = [size for each in self._team.gather(self._log.sizes()) for size in each]
        if self._team.is_main:
            model = self._now()
            self._save_latest(model, sizes)
            if is_tested:
                with self.clock.stopwatch.timing("evaluation"):
                    self._test(model)
                self._save_latest(model, sizes)
        self._team.wait()

    def _save_latest(self, model: GuideModel, sizes: list[int]) -> None:
        if not self._learner.is_finite:
            raise InputError(
                f"training diverged by step {model.steps:,}, and {self._folder} is left as it was "
                "last saved: try a lower guide.learning_rate"
            )
        now = {"seconds": self.clock.elapsed, "monitor_bytes": sizes}
        trainer = self._bookmark.model_copy(update=now), self._learner.optimizer_state
        model.save(self._folder / runs.LATEST, trainer)
        self._saved = time.monotonic()

    def _test(self, model: GuideModel) -> None:
        """Levels are few and their costs vary, so a later guide wins unless it is clearly worse."""
        began, best = self.clock.elapsed, self._best

        def is_late(engine: Engine) -> bool:
            self._watch(engine)
            return self.clock.elapsed - began > self.clock.evaluation_seconds(in_full=True)

        if model.search_rate is None:
            plain = self._course.test(NO_GUIDE, is_late)
            model.search_rate = self._model.search_rate = 1e6 * plain.levels / plain.work
            began = self.clock.elapsed
        found = self._course.test(model.guidance, is_late)
        model.rate, model.rate_levels = 1e6 * found.levels / found.work, found.levels
        doubt = math.sqrt(1 / (found.levels + 1) + 1 / (1 + (best.rate_levels if best else 0)))
        if not best or (found.levels + 1) * 1e6 / found.work * math.exp(2 * doubt) >= (
            best.rate or 0
        ):
            model.save(self._folder / runs.BEST)
            self._best = model
        self.clock.note_evaluation(self.clock.elapsed - began)
        self._logger.record("eval/work_saved", model.score or 0.0)
        self._logger.record("eval/calls_per_level", found.calls / max(1, found.levels))
        self._record_time()


def _first_guide(config: GuideConfig) -> GuideModel:
    if config.init_from is None:
        return general_guide() if config.task else GuideModel(first_weights(config.seed))
    if not runs.holds_guide(folder := runs.model_folder(Path(config.init_from))):
        raise InputError(
            f"{config.init_from} holds no guide, so algorithm=guided cannot begin there"
        )
    assert folder
    return load_guide(folder)
