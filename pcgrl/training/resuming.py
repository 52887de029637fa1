"""What `--resume` reads from a run folder. All of it is checked before anything is written."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pcgrl.core import InputError
from pcgrl.core.duration import clock_time
from pcgrl.models import runs
from pcgrl.models.description import with_parts
from pcgrl.models.model import Model, load_model, load_trainer_state
from pcgrl.models.model_files import Bookmark, TrainerState
from pcgrl.models.task_config import TaskConfig
from pcgrl.problems import PUZZLE_OPTIONS, STYLE_KEYS, MissingGameError
from pcgrl.system.settings import flattened
from pcgrl.system.user_parts import Parts
from pcgrl.training import hardware
from pcgrl.training.config.overrides import build_config, recorded_settings
from pcgrl.training.config.schema import TrainConfig
from pcgrl.training.optimizers import fits_optimizer
from pcgrl.training.process_group import ProcessGroup

_MAY_CHANGE = ("time", "steps", "threads", "device", "precision")
_START_ANEW = "--init-from starts a new run from its weights"
_REMEDIES = {
    runs.BEST: "move best/ away, and resume again",
    runs.LATEST: "--init-from starts a new run from best/",
}


@dataclass(frozen=True)
class Checkpoint:
    """Where a run goes on from. By default, its very beginning."""

    model: Model | None = None
    trainer: TrainerState | None = None
    best_score: float | None = None
    has_best: bool = False

    @property
    def steps(self) -> int:
        """The steps that the run has taken."""
        return self.model.steps if self.model else 0

    @property
    def bookmark(self) -> Bookmark:
        """How far the run's clock and logs had come."""
        return self.trainer.bookmark if self.trainer else Bookmark(tried_edits=0)

    @property
    def was_evaluated(self) -> bool:
        """Whether the latest model has been scored, as it is at a run's end."""
        return self.has_best and self.model is not None and self.model.score is not None


def with_examples_of(recorded: object, game: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the record `game`, with the examples and options of `recorded` that it lacks."""
    earlier = recorded if isinstance(recorded, Mapping) else {}
    if earlier.get("like") == game.get("like"):
        game = {key: value for key, value in game.items() if key not in STYLE_KEYS}
    return {key: earlier[key] for key in (*STYLE_KEYS, *PUZZLE_OPTIONS) if key in earlier} | {
        **game
    }


def recorded_config(folder: Path, parts: Parts = ()) -> TrainConfig:
    """Returns the settings in a run's config.json. Raises InputError if one is wrong or lost."""
    content, path = runs.read_run_config(folder), folder / runs.CONFIG
    content = with_parts(content, parts, path)
    try:
        stored = TrainConfig.parse_whole(recorded_settings(content, path))
        return build_config(stored.model_dump())
    except MissingGameError as error:
        raise MissingGameError(f"{path}: {error}") from None
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def resumed_config(
    folder: Path, given: Mapping[str, Any], team: ProcessGroup, parts: Parts = ()
) -> TrainConfig:
    """Returns the run's settings under `given`. Raises InputError for one that may not change."""
    before = recorded_config(folder, parts)
    if latest := _model_in(folder, runs.LATEST, before):  # the game may have gained metrics since
        before = before.model_copy(update={"network": latest.config})
    if before.hooks != given["hooks"]:
        # A run folder may come from anyone, so the code that it names is never imported unasked.
        raise InputError(
            f"{folder} was trained with hooks={','.join(before.hooks) or '(none)'}; "
            "to resume it, give the same hooks again"
        )
    if before.problem != given["problem"]:
        raise InputError(f"{folder} was trained on {before.problem}, not {given['problem']}")
    stays = "device" in given or before.device == "auto"
    is_here = stays or hardware.is_available(team.device(before.device))
    moved = {} if is_here else {"device": hardware.automatic_device()}
    game = with_examples_of(before.game, given["game"])
    config = build_config(before.model_dump(), moved, given, {"game": game})
    if before.game != config.game:
        raise InputError(
            f"{folder} was trained on another version of the game, or with other --like levels; "
            f"{_START_ANEW}"
        )
    if difference := _difference(before.model_dump(), config.model_dump(), _MAY_CHANGE):
        name, old, new = difference
        raise InputError(
            f"{folder} was trained with {name}={old}, so it cannot resume with {new}; {_START_ANEW}"
        )
    return config


def read_checkpoint(folder: Path, config: TrainConfig) -> Checkpoint:
    """Returns where a locked run goes on from. Raises InputError if it cannot go on."""
    model, best = (_model_in(folder, name, config) for name in (runs.LATEST, runs.BEST))
    if model is None:
        if best:
            raise InputError(f"{folder} has no {runs.LATEST}/ to resume; use --init-from")
        return Checkpoint()
    latest = folder / runs.LATEST
    trainer, kind = load_trainer_state(latest, model), config.optimizer.kind
    if not fits_optimizer(trainer.optimizer, model.network, kind):
        raise InputError(f"{latest} holds no state of optimizer.kind={kind}; {_START_ANEW}")
    if len(trainer.bookmark.monitor_bytes) != config.envs:
        raise InputError(f"{latest} is not of a run with envs={config.envs}; {_START_ANEW}")
    recorded, seconds = recorded_config(folder, config.parts), trainer.bookmark.seconds
    passed = config.steps <= model.steps if config.steps else (config.time or 0) <= seconds
    if passed and (config.time, config.steps) != (recorded.time, recorded.steps):
        raise InputError(
            f"{folder} has trained for {model.steps:,} steps and {clock_time(seconds)} "
            "already; --time and --steps give the length of the whole run, so ask for more"
        )
    if config.algorithm == "ppo":  # no teacher, though an old run's bookmark does not say so
        trainer = trainer._replace(bookmark=trainer.bookmark.model_copy(update={"tried_edits": 0}))
    return Checkpoint(model, trainer, has_best=best is not None)


def _model_in(folder: Path, name: str, config: TrainConfig) -> Model | None:
    """The run's `best` or `latest` model, which must be whole and of the run's own task."""
    if not (path := folder / name).exists():
        return None
    try:
        model = load_model(path, config.parts)
    except InputError as error:
        raise InputError(f"{error}; {_REMEDIES[name]}") from None
    found = TaskConfig.describe(model.task) | {"network": model.config.model_dump()}
    wanted = config.model_dump(include=set(found))
    if difference := _difference(found, wanted, ("network.unseen",)):
        setting, its, ours = difference
        raise InputError(
            f"{path} is not this run's model: its {setting} is {its!s:.60}, and {runs.CONFIG} "
            f"says {ours!s:.60}; {_REMEDIES[name]}"
        )
    return model


def _difference(
    old: Mapping[str, Any], new: Mapping[str, Any], free: tuple[str, ...]
) -> tuple[str, Any, Any] | None:
    """The first setting that differs and is not `free` to, with its two values."""
    old, new = flattened(old), flattened(new)
    names = (name for name in old | new if name not in free and old.get(name) != new.get(name))
    return next(((name, old.get(name), new.get(name)) for name in names), None)
