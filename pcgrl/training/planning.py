"""Everything that is decided, and checked, before a run touches the disk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pcgrl.core import Hooks, InputError, Size
from pcgrl.engine import Task
from pcgrl.engine.feasibility import check_feasible
from pcgrl.engine.keeping import kept_cells
from pcgrl.models import runs
from pcgrl.models.model import Model, load_model
from pcgrl.models.task_config import TaskConfig
from pcgrl.system.settings import flattened
from pcgrl.system.storage import PathLike, unpacked
from pcgrl.system.user_parts import Parts, is_reference
from pcgrl.training import hardware
from pcgrl.training.config.overrides import build_config
from pcgrl.training.config.schema import TrainConfig
from pcgrl.training.config.user_hooks import load_hooks, name_of
from pcgrl.training.fine_tuning import check_weights_fit, fine_tuning_config
from pcgrl.training.footprint import check_memory
from pcgrl.training.process_group import ProcessGroup
from pcgrl.training.resuming import resumed_config
from pcgrl.training.sb3.algorithm import algorithm_for

_OF_THE_MACHINE = {"device", "threads", "precision"}


@dataclass(frozen=True)
class Plan:
    """A run that has been checked, and is ready to begin."""

    config: TrainConfig  # with its automatic choices made
    task: Task
    folder: Path
    hooks: Sequence[Hooks]
    initial: Model | None  # the weights to fine-tune
    team: ProcessGroup
    record: Mapping[str, Any] = field(default_factory=dict)  # config.json: the settings as asked


def plan_run(
    given: Mapping[str, Any],
    out: PathLike | None,
    hooks: Sequence[Hooks],
    resume: bool,
    team: ProcessGroup,
    parts: Parts = (),
) -> Plan:
    """Returns the plan for the settings `given`. Raises InputError for any that cannot work."""
    objects = {name_of(each): each for each in hooks}
    named = TrainConfig.hook_names(given.get("hooks", ()))
    given = {**given, "hooks": [*(name for name in named if name not in objects), *objects]}
    own = given.get("representation"), flattened(given).get("network.middleware")
    parts = [*(str(each) for each in own if is_reference(each)), *unpacked([parts])]
    if resume:
        folder = Path(out) if out else runs.usual_run_folder(TaskConfig.within(given).task().name)
        config = resumed_config(folder, given, team, parts)
        needs_weights = config.init_from and not (folder / runs.LATEST).exists()
        initial = load_model(str(config.init_from), parts) if needs_weights else None
    else:
        initial = load_model(str(given["init_from"]), parts) if given.get("init_from") else None
        config = fine_tuning_config(initial, given) if initial else build_config(given)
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
    algorithm_for(config)
    if initial:
        check_weights_fit(initial, task, config)
    loaded = [load_hooks(name) for name in config.hooks if name not in objects]
    fitted = hardware.fitted_to_machine(config, team)
    record = config.model_dump() | {runs.MACHINE: fitted.model_dump(include=_OF_THE_MACHINE)}
    return Plan(fitted, task, folder, [*loaded, *hooks], initial, team, record)


def other_sizes(task: Task, config: TrainConfig) -> list[Task]:
    """Returns `task` at each size in `vary_sizes`."""
    sized = (replace(task, size=Size.parse(size)) for size in config.vary_sizes)
    return [each.cut_at(config.steps_per_cell) for each in sized]
