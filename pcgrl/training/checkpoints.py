"""The callback that keeps a run's `best/` and `latest/` models."""

import math
import time
from collections.abc import Callable
from pathlib import Path

from stable_baselines3.common.callbacks import BaseCallback

from pcgrl.rollout import fresh_blocks, rollout
from pcgrl.runs import BEST, LATEST
from pcgrl.storage import PathLike
from pcgrl.training.clock import RunClock
from pcgrl.training.model import Bookmark, Model, TrainerState
from pcgrl.training.optimizers import optimizer_tensors
from pcgrl.training.policy import NetworkHolder

HELD_OUT_SEED = 2**64 - 1
SAVE_SECONDS = 15.0


class CheckpointCallback(BaseCallback):
    """`best/` goes by success on fixed held-out starts; of equals, the later model wins.

    It evaluates up to `evaluations` times, evenly over the run, the last time at its end.
    """

    def __init__(
        self,
        folder: PathLike,
        *,
        episodes: int = 256,
        evaluations: int = 10,
        clock: RunClock | None = None,
        best_score: float | None = None,
        bookmark: Callable[[], Bookmark] = Bookmark,
        within_rollouts: bool = True,
    ) -> None:
        """`best_score` is the one to beat, and `bookmark` is saved with `latest/`.

        Without `within_rollouts`, it saves only between them.
        """
        super().__init__()
        self._folder, self._episodes, self._evaluations = Path(folder), episodes, evaluations
        self._given_clock, self._within_rollouts = clock, within_rollouts
        self.best_score, self._bookmark = best_score, bookmark

    def _on_training_start(self) -> None:
        self._clock = self._given_clock or RunClock(steps=self.locals["total_timesteps"])
        self._clock.start()
        self._evaluated = math.floor(self._clock.fraction * self._evaluations)
        self._save_latest(self.snapshot())

    def _on_step(self) -> bool:
        self._clock.steps = self.num_timesteps
        if self._within_rollouts:
            self._save_if_due()
        return True

    def _save_if_due(self) -> None:
        if time.monotonic() - self._saved >= SAVE_SECONDS:
            self._save_latest(self.snapshot())

    def _on_rollout_start(self) -> None:
        # Here and not at a rollout's end, which comes before its update.
        due = math.floor(self._clock.fraction * self._evaluations)
        if self._evaluated < due < self._evaluations and self._clock.can_spare_evaluation:
            self._evaluated = due
            self._evaluate()
        self._save_if_due()

    def _on_training_end(self) -> None:
        self._evaluate()

    def _evaluate(self) -> None:
        started, model = time.monotonic(), self.snapshot()
        self._save_latest(model)  # an evaluation can be long
        score = self.held_out_success(model)
        self._clock.note_evaluation(time.monotonic() - started)
        self.logger.record("eval/success_rate", score)
        model.score = score
        if self.best_score is None or score >= self.best_score:
            model.save(self._folder / BEST)
            self.best_score = score
        self._save_latest(model)

    def held_out_success(self, model: Model) -> float:
        """Episodes still going when the clock's allowance is spent count as failed."""
        started, good = time.monotonic(), 0
        for engine in fresh_blocks(model.task, HELD_OUT_SEED, self._episodes, model.needs_analysis):
            for _ in rollout(engine, model):
                if time.monotonic() - started > self._clock.evaluation_seconds:
                    break
            good += int(engine.goal_met.sum())
        return good / self._episodes

    def snapshot(self) -> Model:
        policy = self.model.policy
        if not isinstance(policy, NetworkHolder):
            raise TypeError("CheckpointCallback saves an EditorPolicy, trained on a FeatureVecEnv")
        return Model(policy.task, policy.network, self.model.num_timesteps)

    def _save_latest(self, model: Model) -> None:
        optimizer = optimizer_tensors(self.model.policy.optimizer)
        model.save(self._folder / LATEST, TrainerState(self._bookmark(), optimizer))
        self._saved = time.monotonic()
