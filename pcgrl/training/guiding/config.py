"""The settings of a run that trains a guide, and which runs those are."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pcgrl.core import InputError, Problem
from pcgrl.core.duration import parse_duration
from pcgrl.core.errors import MAX_SEED
from pcgrl.engine import Task
from pcgrl.engine.keeping import kept_cells
from pcgrl.models import runs
from pcgrl.models.task_config import MAX_STEPS, TaskConfig
from pcgrl.system.settings import Settings, flattened
from pcgrl.training.config.overrides import DEFAULT_SECONDS, gathered
from pcgrl.training.config.schema import TrainConfig
from pcgrl.training.hardware import is_available
from pcgrl.training.resuming import with_examples_of

GUIDED = "guided"
_OF_A_POLICY = {"representation", "options", "agents", "budget"}
_MAY_CHANGE = ("time", "steps", "threads", "device")


class GuideSettings(Settings):
    """The `guide.` settings."""

    learning_rate: float = Field(0.005, gt=0, le=1)  # it falls to zero at the run's end
    replay: float = Field(2.5, gt=0, le=1000)  # how often each look is learnt from
    batch_size: int = Field(64, ge=1, le=4096)  # looks in a step
    imitation_share: float = Field(0.25, ge=0, le=1)  # of the run, before gains are priced


class GuideConfig(Settings):
    """All the settings of such a run."""

    algorithm: Literal["guided"] = "guided"
    task: TaskConfig | None = None  # None: games are drawn at random
    keep: list[str] = []
    time: Annotated[float, BeforeValidator(parse_duration)] | None = None  # seconds
    steps: int | None = Field(None, ge=1, le=MAX_STEPS)  # calls of the solver
    clock: Literal["wall", "cpu"] = "wall"
    seed: int = Field(0, ge=0, le=MAX_SEED)
    threads: int | None = Field(None, ge=1, le=1024)
    device: str = "cpu"  # where it learns. The search is always on the CPU
    eval_episodes: int = Field(256, ge=1, le=100_000)  # the most levels in a test
    evaluations: int = Field(3, ge=1, le=10_000)
    init_from: str | None = None  # None: the general guide; or, for many games, no weights
    guide: GuideSettings = GuideSettings()

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if (self.time is None) == (self.steps is None):
            raise InputError("give either time or steps, not both")
        return self

    def own_task(self) -> Task | None:
        """Returns the task, with its kept cells."""
        task = self.task.task() if self.task else None
        return task.with_sketch(kept_cells(task.problem, self.keep)) if task and self.keep else task


def is_guided(game: Problem, given: Mapping[str, Any], resumed: Path | None) -> bool:
    """Returns whether a run with the settings `given` trains a guide, and not a policy."""
    if resumed:
        has_config = (resumed / runs.CONFIG).is_file()
        return has_config and runs.read_run_config(resumed).get("algorithm") == GUIDED
    if "algorithm" in given:
        return bool(given["algorithm"] == GUIDED)
    if given.get("init_from"):
        return runs.holds_guide(runs.model_folder(Path(given["init_from"])))
    shared = {*GuideConfig.model_fields, *TaskConfig.model_fields} - _OF_A_POLICY
    asks_for_policy = any(
        name in TrainConfig.model_fields and name not in shared and value is not None
        for name, value in given.items()
    )
    return bool(game.designer and game.designer.needs_search and not asks_for_policy)


def guide_config(given: Mapping[str, Any], resumed: Path | None = None) -> GuideConfig:
    """Returns the settings `given` over the defaults, or over those of the run that is `resumed`.

    Raises InputError for one that is wrong, or may not change.
    """
    own = {k: v for k, v in given.items() if k not in TaskConfig.model_fields}
    asked = {k: v for k, v in given.items() if k not in own and v is not None}
    for name in (_OF_A_POLICY & asked.keys()) | (TrainConfig.model_fields.keys() & own.keys()):
        if name not in GuideConfig.model_fields:
            raise InputError(f"{name} is for a policy, and algorithm=guided has no use for it")
    before: dict[str, Any] = {"time": DEFAULT_SECONDS}
    if resumed:
        before = recorded_guide_config(resumed).model_dump()
        if not is_available(before["device"]):
            before["device"] = "auto"
    task = own.pop("task", None) or before.get("task") or {"starts": "generate"}
    if asked:
        asked["game"] = with_examples_of(task.get("game"), asked.get("game") or {})
        own["task"] = TaskConfig.describe(TaskConfig.parse(task | asked).task())
    config = GuideConfig.parse(
        gathered(before, {k: v for k, v in own.items() if k != "task"}) | {"task": own.get("task")}
    )
    old, new = flattened(before), flattened(config.model_dump())
    for name in old | new if resumed else ():
        if name not in _MAY_CHANGE and old.get(name) != new.get(name):
            raise InputError(
                f"{resumed} was trained with {name}={old.get(name)!s:.60}, so it cannot resume "
                f"with {new.get(name)!s:.60}; --init-from starts a new run from its weights"
            )
    return config


def recorded_guide_config(folder: Path) -> GuideConfig:
    """Returns the settings in a run's config.json. Raises InputError if one is wrong."""
    content = runs.read_run_config(folder)
    try:
        return GuideConfig.parse({k: v for k, v in content.items() if not k.endswith("_version")})
    except InputError as error:
        raise InputError(f"{folder / runs.CONFIG} is damaged: {error}") from None
