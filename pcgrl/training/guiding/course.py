"""The rounds of a guide's training: practise, learn from the lessons, and now and then test."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from pcgrl.engine import Task
from pcgrl.engine.step_threads import StepThreads
from pcgrl.models.guide_network import guidance_of
from pcgrl.problems.guiding.guide import Guidance
from pcgrl.training.callbacks.checkpoints import HELD_OUT_SEED
from pcgrl.training.guiding.collecting import TRAINING_GAMES, Collectors, drawn_task, practise_drawn
from pcgrl.training.guiding.config import GuideConfig
from pcgrl.training.guiding.learner import GuideLearner
from pcgrl.training.guiding.lessons import Lesson
from pcgrl.training.guiding.practice import Tally, Watcher, practise, tally
from pcgrl.training.process_group import ProcessGroup

_MOST_BYTES = 800_000_000  # of lessons
_LOOKS_OF_A_GAME = 20  # in a step, where there are many games
_TEST_WORK, _TEST_GAMES, _TEST_WORK_PER_STEP = 12_000_000, 12, 200


class Course:
    """One worker's share of the learning. With no `task`, each lesson is of a new game."""

    def __init__(
        self, config: GuideConfig, task: Task | None, learner: GuideLearner, team: ProcessGroup,
        threads: int, steps: int,
    ) -> None:  # fmt: skip
        self._config, self._task, self._learner, self._team = config, task, learner, team
        self._threads = StepThreads(threads)
        self._collectors = Collectors(threads) if threads > 1 and not task else None
        self._random = np.random.default_rng([config.seed, team.rank, steps])
        self._lessons: deque[Lesson] = deque()
        self._priced = 0  # so many of them, from the first

    def practise(self, watch: Watcher) -> tuple[list[Lesson], int]:
        """Returns a new lesson from each thread that tried something, and the solver's calls."""
        weights = self._learner.weights
        seeds = self._random.integers(TRAINING_GAMES, size=self._threads.count).tolist()
        if self._collectors:
            found = self._collectors.exchange(weights, seeds)
        elif (task := self._task) is None:
            found = [practise_drawn(weights, seeds[0])]
        else:
            guidance = guidance_of(weights)
            found = self._threads.each(
                lambda k: practise(task, guidance, seeds[k], watch if k == 0 else lambda _: False),
                len(seeds),
            )
        lessons = [lesson for lesson, _ in found if lesson]
        self._lessons += lessons
        while sum(each.size for each in self._lessons) > _MOST_BYTES and len(self._lessons) > 1:
            self._lessons.popleft()
            self._priced = max(0, self._priced - 1)
        return lessons, sum(calls for _, calls in found)

    def learn(self, looks: float, fraction: float) -> Iterator[dict[str, float]]:
        """Takes the steps that so many new looks are worth, and yields the losses of each."""
        settings, random = self._config.guide, self._random
        while fraction > settings.imitation_share and self._priced < len(self._lessons):
            self._lessons[self._priced] = self._lessons[self._priced].priced()
            self._priced += 1
        lessons = list(self._lessons)
        # Later lessons are of a better guide, and have been learnt from less often.
        weights = np.sqrt([len(each.maps) * (age + 1) for age, each in enumerate(lessons)])
        parts = 1 if self._task else max(1, settings.batch_size // _LOOKS_OF_A_GAME)
        rate = settings.learning_rate * max(0.02, 1 - fraction)
        for _ in range(math.ceil(looks * settings.replay / settings.batch_size)):
            chosen = (
                random.choice(len(lessons), parts, p=weights / weights.sum()) if lessons else ()
            )
            batch = [lessons[k].some(random, settings.batch_size // parts) for k in chosen]
            losses = self._learner.backward(batch)
            self._learner.step(rate, self._team)
            yield losses

    def close(self) -> None:
        """Ends any processes that collect lessons."""
        if self._collectors:
            self._collectors.close()

    def test(self, guidance: Guidance, watch: Watcher) -> Tally:
        """Makes levels from held-out starts; or, with no task, of held-out games."""
        steps, seconds = self._config.steps, self._config.time
        work = _TEST_WORK * min(1, (seconds or math.inf) / 120)
        work = min(work, _TEST_WORK_PER_STEP * (steps or math.inf))
        tasks = self.test_tasks()
        share, most = work / len(tasks), self._config.eval_episodes / len(tasks)
        tallies = [tally(each, guidance, HELD_OUT_SEED, share, watch, most) for each in tasks]
        return Tally(*map(sum, zip(*tallies, strict=True)))

    def test_tasks(self) -> list[Task]:
        """Returns the task; or, with none, those of some games that it never trains on."""
        held_out = range(TRAINING_GAMES, TRAINING_GAMES + _TEST_GAMES)
        return [self._task] if self._task else list(map(drawn_task, held_out))
