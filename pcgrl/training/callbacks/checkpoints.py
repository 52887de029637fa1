"""The callback that keeps a run's `best/` and `latest/` models."""

import copy
import math
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from pcgrl.core import Hooks, InputError
from pcgrl.engine import Engine, Task
from pcgrl.engine.rollout import fresh_blocks, rollout
from pcgrl.models.model import Model, load_model
from pcgrl.models.model_files import Bookmark, TrainerState
from pcgrl.models.runs import BEST, LATEST, model_files
from pcgrl.system.claims import Claim
from pcgrl.system.storage import PathLike
from pcgrl.system.user_parts import Parts
from pcgrl.training.clock import RunClock
from pcgrl.training.optimizers import optimizer_tensors
from pcgrl.training.sb3.policy import NetworkHolder

HELD_OUT_SEED = 2**64 - 1
SAVE_SECONDS = 15.0


def held_out(
    model: Model, episodes: int, clock: RunClock, in_full: bool, trained_in: Engine | None = None
) -> tuple[float, float]:
    """Returns the success that `evaluate` gives `model` with HELD_OUT_SEED, and its mean reward.

    An episode is cut when the clock's allowance is spent or, unless `in_full`, where training would
    cut it. It then counts as failed, and `model.score_episodes` becomes None. The reward counts
    the hooks that have paid in the engine `trained_in`.
    """
    task = replace(model.task, starts="task", random_start=True, max_steps=None)
    started, good, most = clock.elapsed, 0, (task if in_full else model.task).step_limit
    model.score_episodes, reward, paying = episodes, 0.0, dict[str, Any]()
    if trained_in:  # a hook may keep a state for each of its rows, and pay at an episode's end
        paying = {"hooks": _users_payers(trained_in), "most": trained_in.count}
        task = replace(task, max_steps=most)
    for engine in fresh_blocks(task, HELD_OUT_SEED, episodes, model.needs_analysis, **paying):
        for step, rows in enumerate(rollout(engine, model), 1):
            reward += engine.rewards[rows].sum() if trained_in else 0
            if step >= most or clock.elapsed - started > clock.evaluation_seconds(in_full):
                break
        is_cut = engine.truncated.any() and task.max_steps and not in_full
        if is_cut or not (engine.goal_met | engine.terminated | engine.truncated).all():
            model.score_episodes = None
        good += int(engine.goal_met.sum())
    return good / episodes, float(reward / episodes)


def _users_payers(engine: Engine) -> list[Hooks]:
    """Returns copies of the user's hooks that pay, so that those of training keep their state."""
    own = engine.task.problem, engine.task.representation
    payers = [each for each in engine.hooks.payers if not any(each is part for part in own)]
    with suppress(TypeError):  # one holds an open file or the like, and is then used as it is
        return copy.deepcopy(payers)
    return payers


def score_again(
    folder: Path, task: Task, episodes: int, clock: RunClock, parts: Parts = ()
) -> float | None:
    """Returns a saved model's score. One that was cut short is measured again, and saved."""
    model = load_model(folder, parts)
    if model.score is None or model.score_episodes is None:
        model.task = task  # with its kept cells, which a model's file does not hold
        score, _ = held_out(model, episodes, clock, in_full=True)
        if not clock.interrupted:
            model.score = score
            model.save(folder)
    return model.score


class CheckpointCallback(BaseCallback):
    """Keeps `best/` and `latest/` in `folder`, for a model whose policy is an EditorPolicy.

    It plays `episodes` held-out starts up to `evaluations` times, evenly over the run and last at
    its end. `best/` has the highest success or, once a hook has added a reward, the highest mean
    reward; of equals, the later model wins. Models that `folder` had stay until that end, and
    meanwhile the new ones are in NAME-new.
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
        self._in_full = self._best_was_cut = False
        self._reward: float | None = None  # of the last evaluation, where hooks pay
        self._best_reward: float | None = None
        self._claim: Claim | None = None
        self._held = ExitStack()

    def _on_training_start(self) -> None:
        is_new = self.best_score is None and not self._claim
        if is_new and not self._given_clock:  # `train` has claimed its folder
            self._claim = self._held.enter_context(
                Claim(self._folder, force=True, files=model_files)
            )
            self._folder = self._claim.workplace()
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
        self._in_full = self._clock.is_last_leg
        self._evaluate()
        self._in_full = False
        with self._held:
            if claim := self._claim:
                self._folder, self._claim = claim.adopt(finished=True), None

    def _evaluate(self) -> None:
        started, model = self._clock.elapsed, self.snapshot()
        model.network.eval()  # for a user's dropout; SB3 sets the mode before each update
        self._save_latest(model)  # an evaluation can be long
        best = self._folder / BEST
        if self._in_full and self._best_was_cut and not self._clock.was_interrupted:
            self.best_score = score_again(
                best, model.task, self._episodes, self._clock, model.parts
            )
        model.score_episodes = self._episodes
        with self._clock.stopwatch.timing("evaluation"):
            score = self.held_out_success(model)
        self._clock.note_evaluation(self._clock.elapsed - started)
        self.logger.record("eval/success_rate", score)
        model.score = score
        is_best = self.best_score is None or score >= self.best_score
        if (reward := self._reward) is not None:
            self.logger.record("eval/mean_reward", reward)
            is_best = self.best_score is None or reward >= self._reward_of_best(model)
        if is_best:
            model.save(best)
            self._best_reward = reward
            self.best_score, self._best_was_cut = score, model.score_episodes is None
        self._save_latest(model)

    def held_out_success(self, model: Model) -> float:
        """Returns the score by which `best/` is chosen, unless hooks pay."""
        paid = self._paid_engine()
        score, reward = held_out(model, self._episodes, self._clock, self._in_full, paid)
        self._reward = reward if paid else None
        return score

    def _paid_engine(self) -> Engine | None:
        engine: Engine | None = getattr(self.training_env.unwrapped, "engine", None)
        return engine if engine and engine.hooks.payers else None

    def _reward_of_best(self, model: Model) -> float:
        """It is not stored, since a resumed run's hooks may have changed."""
        if not (self._folder / BEST).exists():
            return -math.inf
        if self._best_reward is None or self._in_full:
            best = load_model(self._folder / BEST, model.parts)
            best.task, paid = model.task, self._paid_engine()
            _, self._best_reward = held_out(best, self._episodes, self._clock, self._in_full, paid)
        return self._best_reward

    def snapshot(self) -> Model:
        """Returns the policy as a Model that shares its weights."""
        policy = self.model.policy
        if not isinstance(policy, NetworkHolder):
            raise TypeError("CheckpointCallback saves an EditorPolicy, trained on a FeatureVecEnv")
        return Model(policy.task, policy.network, self.model.num_timesteps)

    def _save_latest(self, model: Model) -> None:
        optimizer = optimizer_tensors(self.model.policy.optimizer)
        tensors = (*model.network.state_dict().values(), *optimizer.values())
        if not all(each.isfinite().all() for each in tensors):
            raise InputError(
                f"training diverged by step {model.steps:,}, and {self._folder} is left as it was "
                "last saved: try smaller rewards, or a lower optimizer.learning_rate"
            )
        model.save(self._folder / LATEST, TrainerState(self._bookmark(), optimizer))
        self._saved = time.monotonic()
