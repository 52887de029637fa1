"""What `--init-from` takes over from a model, and from the run that trained it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pcgrl.core import InputError
from pcgrl.engine import Task
from pcgrl.models import runs
from pcgrl.models.model import Model
from pcgrl.models.networks import blank_network
from pcgrl.models.task_config import TaskConfig
from pcgrl.system.settings import flattened
from pcgrl.training.config.overrides import build_config, gathered, recorded_settings
from pcgrl.training.config.presets import preset
from pcgrl.training.config.schema import OPTIMIZER_NEEDS, TrainConfig

# Muon's steps are as long for a trained model as for a new one. At the full rate, 30,000 steps
# took the shipped maze model from 100% to 21%.
_MUON_SHARE = 0.25
_REWARDS = ("reward_scale", "edit_cost", "goal_reward")


def fine_tuning_config(model: Model, given: Mapping[str, Any]) -> TrainConfig:
    """Returns the settings `given`, over those with which `model` would go on learning."""
    of_model = _of_model(model, given)
    asked, run = flattened(gathered(of_model, given)), _run_of(Path(given["init_from"]))
    imitates = asked.pop("algorithm", None) == "imitation"
    task = TaskConfig.within(gathered(of_model, given)).task()
    if run and run.preset != asked.get("preset", "default"):
        run = None
    kept = _of_run(run, task, asked) if run else {}
    # The defaults that the model learnt under, though its imitation is over.
    algorithm = "imitation" if imitates else run and run.algorithm
    as_before = {"algorithm": algorithm} if algorithm else {}
    defaults = preset(task, as_before | kept | asked | {"init_from": None, "hooks": ()})
    if not imitates:
        defaults = {k: v for k, v in defaults.items() if not k.startswith("imitation.")}
        defaults["algorithm"] = "ppo"
    config = build_config(defaults, kept, of_model, given)
    is_lowered = run and run.init_from and "optimizer.kind" in kept
    if config.optimizer.kind != "muon" or imitates or is_lowered:
        return config
    lower = {"optimizer.learning_rate": config.optimizer.learning_rate * _MUON_SHARE}
    return build_config(defaults, kept, lower, of_model, given)


def summary(config: TrainConfig) -> str:
    """Returns a line that says how a fine-tuned model goes on learning."""
    rewards = ", ".join(f"{name} {getattr(config, name):g}" for name in _REWARDS)
    return (
        f"Fine-tuning {config.init_from} by {config.algorithm}, with {config.optimizer.kind} "
        f"from a learning rate of {config.optimizer.learning_rate:g}; {rewards}."
    )


def _run_of(source: Path) -> TrainConfig | None:
    """Returns the settings of the run that holds the model at `source`, if they can be read."""
    model = runs.model_folder(source)
    for folder in model.resolve().parents[:2] if model else ():
        if (folder / runs.CONFIG).is_file():
            try:
                return TrainConfig.parse(recorded_settings(runs.read_run_config(folder), folder))
            except InputError:  # fine-tuning is the way out of a damaged run
                break
    return None


def _of_run(run: TrainConfig, task: Task, asked: Mapping[str, Any]) -> dict[str, Any]:
    """The run's optimiser, unless another is asked for; and in its own pairing, its rewards."""
    optimizer = run.optimizer.model_dump()
    for name, (key, _) in OPTIMIZER_NEEDS.items():
        if asked.get(f"optimizer.{key}", optimizer[key]) != optimizer[key]:
            del optimizer[name]
    is_same = asked.get("optimizer.kind", run.optimizer.kind) == run.optimizer.kind
    kept = flattened({"optimizer": optimizer}) if is_same else {}
    editing = task.representation
    is_same = run.problem == task.problem.name and run.representation == (
        editing.reference or editing.name
    )
    return kept | {name: getattr(run, name) for name in (*_REWARDS, "temperature") if is_same}


def _of_model(model: Model, given: Mapping[str, Any]) -> dict[str, Any]:
    """Fine-tuning keeps the model's network and, within the same game, its task."""
    task, network = TaskConfig.describe(model.task), model.config.model_dump()
    if given["problem"] != model.task.problem.name:
        task = {name: task[name] for name in ("representation", "options", "agents")}
        seen = model.sight.metrics_of(model.task.problem)
        names = TaskConfig.within(gathered(task, given)).task().problem.metric_names
        has_them_all = set(seen) <= set(names)
        network["unseen"] = [name for name in names if has_them_all and name not in seen]
    if "preset" in task.get("game", ()):
        task["preset"] = task["game"]["preset"]
    if "targets" in given:
        task.pop("targets", None)
    return gathered(None, task | {"network": network})


def check_weights_fit(model: Model, task: Task, config: TrainConfig) -> None:
    """Raises InputError unless the network of `config` can take the weights of `model`."""
    wanted = blank_network(task, config.network).state_dict()
    found = model.network.state_dict()
    shapes = [{name: each.shape for name, each in part.items()} for part in (wanted, found)]
    if shapes[0] != shapes[1] or model.config.layer_dilations != config.network.layer_dilations:
        old, new = flattened(model.config.model_dump()), flattened(config.network.model_dump())
        changed = [f"network.{name}={old[name]}" for name in old if old[name] != new[name]]
        raise InputError(
            f"the weights of this {model.task.name} {model.task.size} model do not fit the "
            f"network for {task.name} {task.size}; keep its "
            f"{', '.join(changed) or 'game and representation'}"
        )
