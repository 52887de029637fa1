"""Everything that is decided, and checked, before a run touches the disk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from pcgrl import runs
from pcgrl.core import Hooks, InputError, Size
from pcgrl.core.duration import clock_time
from pcgrl.engine import Task
from pcgrl.engine.feasibility import check_feasible
from pcgrl.sketches import kept_cells
from pcgrl.storage import PathLike
from pcgrl.training import hardware
from pcgrl.training.config import TaskConfig, TrainConfig
from pcgrl.training.footprint import check_memory
from pcgrl.training.model import Bookmark, Model, TrainerState, load_model, load_trainer_state
from pcgrl.training.networks import Network
from pcgrl.training.overrides import build_config, gathered, recorded_settings
from pcgrl.training.settings import flattened
from pcgrl.training.team import Team
from pcgrl.training.user_hooks import load_hooks, name_of

_MAY_CHANGE_ON_RESUME = ("time", "steps", "threads", "device", "precision")


@dataclass(frozen=True)
class Plan:
    config: TrainConfig
    task: Task
    folder: Path
    hooks: Sequence[Hooks]
    initial: Model | None  # the weights to fine-tune
    team: Team


@dataclass(frozen=True)
class Checkpoint:
    """Where a run goes on from. By default, its very beginning."""

    model: Model | None = None
    trainer: TrainerState | None = None
    best_score: float | None = None

    @property
    def steps(self) -> int:
        return self.model.steps if self.model else 0

    @property
    def bookmark(self) -> Bookmark:
        return self.trainer.bookmark if self.trainer else Bookmark()


def plan_run(
    given: Mapping[str, Any], out: PathLike | None, hooks: Sequence[Hooks], resume: bool, team: Team
) -> Plan:
    """`given` is the user's settings, from `gathered`."""
    objects = {name_of(each): each for each in hooks}
    named = TrainConfig.hook_names(given.get("hooks", ()))
    given = {**given, "hooks": [*(name for name in named if name not in objects), *objects]}
    if resume:
        folder = Path(out) if out else runs.usual_run_folder(TaskConfig.within(given).task().name)
        config = _resumed_config(folder, given)
        needs_weights = config.init_from and not (folder / runs.LATEST).exists()
        initial = load_model(config.init_from) if config.init_from and needs_weights else None
    else:
        initial = load_model(str(given["init_from"])) if given.get("init_from") else None
        config = build_config(_inherited(initial, given), given)
        folder = Path(out) if out else runs.unused_run_folder(config.task().name)
    if spare := -config.envs % team.size:
        if resume or "envs" in given:
            raise InputError(f"{team.size} workers cannot share envs={config.envs} evenly")
        config = config.model_copy(update={"envs": config.envs + spare})
    task = config.task().cut_at(config.steps_per_cell)
    if config.keep:
        task = task.with_sketch(kept_cells(task.problem, config.keep))
    if config.vary_sizes and not config.network.fits_any_size(task):
        raise InputError("vary_sizes needs a network that fits any size, and a dense one does not")
    for each in (task, *other_sizes(task, config)):
        if not config.hooks:  # with rewards of their own, users may put the goal out of reach
            check_feasible(each)
        check_memory(each, config)
    if initial:
        _check_weights_fit(initial, task, config)
    loaded = [load_hooks(name) for name in config.hooks if name not in objects]
    return Plan(hardware.fitted_to_machine(config), task, folder, [*loaded, *hooks], initial, team)


def with_examples_of(recorded: object, game: Mapping[str, Any]) -> dict[str, Any]:
    """The record of `game`. With no --like examples of its own, it keeps those of `recorded`."""
    if isinstance(recorded, Mapping) and "like" in recorded:
        return {"like": recorded["like"], **game}
    return dict(game)


def other_sizes(task: Task, config: TrainConfig) -> list[Task]:
    sized = (replace(task, size=Size.parse(size)) for size in config.vary_sizes)
    return [each.cut_at(config.steps_per_cell) for each in sized]


def read_checkpoint(plan: Plan) -> Checkpoint:
    """Call it with the run locked. A run that was killed before its first save begins again."""
    latest, best, config = plan.folder / runs.LATEST, plan.folder / runs.BEST, plan.config
    if not latest.exists():
        if best.exists():
            raise InputError(f"{plan.folder} has no {runs.LATEST}/ to resume; use --init-from")
        return Checkpoint()
    model = load_model(latest)
    _check_weights_fit(model, plan.task, config)
    found = Checkpoint(
        model, load_trainer_state(latest, model), load_model(best).score if best.exists() else None
    )
    recorded, seconds = runs.read_run_config(plan.folder), found.bookmark.seconds
    passed = config.steps <= found.steps if config.steps else (config.time or 0) <= seconds
    if passed and (config.time, config.steps) != (recorded.get("time"), recorded.get("steps")):
        raise InputError(
            f"{plan.folder} has trained for {found.steps:,} steps and {clock_time(seconds)} "
            "already; --time and --steps give the length of the whole run, so ask for more"
        )
    return found


def _resumed_config(folder: Path, given: Mapping[str, Any]) -> TrainConfig:
    recorded = recorded_settings(runs.read_run_config(folder), folder / runs.CONFIG)
    if (folder / runs.LATEST).exists():  # the game may have gained metrics since
        unseen = load_model(folder / runs.LATEST).config.unseen
        recorded = gathered(recorded, {"network.unseen": unseen})
    before = build_config(recorded)
    if before.hooks != given["hooks"]:
        # A run folder may come from anyone, so the code that it names is never imported unasked.
        raise InputError(
            f"{folder} was trained with hooks={','.join(before.hooks) or '(none)'}; "
            "to resume it, give the same hooks again"
        )
    device = given.get("device", before.device if hardware.is_available(before.device) else "auto")
    moved = {"device": device, "precision": "auto"} if device != before.device else {}
    game = with_examples_of(before.game, given["game"])
    config = build_config(recorded, moved, given, {"game": game})
    if before.game != config.game:
        raise InputError(
            f"{folder} was trained on another version of the game, or with other --like levels; "
            "--init-from starts a new run from its weights"
        )
    old, new = flattened(before.model_dump()), flattened(config.model_dump())
    for name in sorted(old.keys() | new.keys()):
        if name not in _MAY_CHANGE_ON_RESUME and old.get(name) != new.get(name):
            raise InputError(
                f"{folder} was trained with {name}={old.get(name)}, so it cannot resume with "
                f"{new.get(name)}; --init-from starts a new run from its weights"
            )
    return config


def _inherited(model: Model | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """Fine-tuning keeps the model's network and, within the same game, its task."""
    if model is None:
        return {}
    task, network = TaskConfig.describe(model.task), model.config.model_dump()
    if given["problem"] != model.task.problem.name:
        task = {name: task[name] for name in ("representation", "options", "agents")}
        seen = model.sight.metrics_of(model.task.problem)
        names = TaskConfig.within(gathered(task, given)).task().problem.metric_names
        has_them_all = set(seen) <= set(names)
        network["unseen"] = [name for name in names if has_them_all and name not in seen]
    if "targets" in given:
        task.pop("targets", None)
    return gathered(None, task | {"network": network})


def _check_weights_fit(model: Model, task: Task, config: TrainConfig) -> None:
    with torch.device("meta"):
        wanted = Network(task, config.network).state_dict()
    found = model.network.state_dict()
    if {k: v.shape for k, v in wanted.items()} != {k: v.shape for k, v in found.items()}:
        old, new = flattened(model.config.model_dump()), flattened(config.network.model_dump())
        changed = [f"network.{name}={old[name]}" for name in old if old[name] != new[name]]
        raise InputError(
            f"the weights of this {model.task.name} {model.task.size} model do not fit the "
            f"network for {task.name} {task.size}; keep its "
            f"{', '.join(changed) or 'game and representation'}"
        )
