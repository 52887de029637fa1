"""Default settings of training, under those in a game's `tuning`. Dotted keys, as for `--set`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pcgrl.engine import Task
from pcgrl.models.network_config import PUBLISHED
from pcgrl.representations import get_representation
from pcgrl.system.user_parts import is_reference
from pcgrl.training.config.schema import IMITATED, ImitationConfig

_CURSOR: dict[str, Any] = {
    "envs": 256,
    "reward_scale": 0.3,
    "edit_cost": 0.1,
    # An episode that cannot succeed is long, and would take most of the steps.
    "vary_targets": 0.1,
    "vary_locks": 0.05,
    "network.middleware": "dense",
    "network.width": 128,
    "optimizer.learning_rate": 2e-3,
    "ppo.batch_size": 512,
    "ppo.gamma": 0.9,
    "ppo.idle_gamma": 0.98,
    "ppo.gae_lambda": 0.4,
    "ppo.ent_coef": 0.1,
}
_NARROW = _CURSOR | {"steps_per_cell": 8}

_BY_REPRESENTATION: dict[str, dict[str, Any]] = {
    "wide": {"envs": 128},
    "narrow": _NARROW,
    "narrowcast": _NARROW,
    "narrowmulti": _NARROW | {"ppo.ent_coef": 0.04},  # its entropy is that of nine choices
    "turtle": _CURSOR,
    "turtlecast": _CURSOR,
    "patch": {"envs": 128},
    "swap": {"envs": 128},
    "cellular": {"envs": 128, "ppo.ent_coef": 0.002},  # its entropy is that of every cell
}

# For a cursor that sees the whole level
_WHOLE_LEVEL = {
    "network.view": "level",
    "wide_share": 0.9,
    "temperature": 1,  # the cursor head has a sharpness of its own
    "ppo.idle_gamma": 1,
    "ppo.ent_decay": 0.1,
    "steps_per_cell": 12,
}
_ANY_VIEW = [f"network.{e}" for e in ("sees", "width", "depth", "dilations", "edits_per_cell")]

# With algorithm=imitation, these go over the settings of wide above.
_IMITATION: dict[str, Any] = {"algorithm": "imitation", "ppo.ent_coef": 0.01, "ppo.gae_lambda": 0.7}
_MUON = {"optimizer.kind": "muon", "optimizer.learning_rate": 8e-3, "optimizer.muon_rate": 8}
# From tiles alone, a network must trace the paths by itself.
_FROM_TILES: dict[str, Any] = {
    "network.width": 32,
    "network.depth": 6,
    "network.dilations": [1, 1, 2, 1, 3, 1],
    "network.informed_value": True,
    "vary_targets": 0,  # it could not see them
    "envs": 512,
    "ppo.n_steps": 4,
    "ppo.gae_lambda": 0.6,
    "imitation.share": 0.3,
    "imitation.tries": 200,
    "imitation.batch_size": 64,
}
_MUON_FROM_TILES = _MUON | {"optimizer.learning_rate": 4e-3, "optimizer.muon_rate": 6}
_TRIES_WITH_SLOW_RULES = 16
_CURSOR_AFTER_IMITATION = {"wide_share": 0.98, "network.edits_per_cell": 2, "imitation.moves": 0}

# gym-pcgrl's train.py, which takes the defaults of PPO2 in Stable Baselines 2
_PUBLISHED: dict[str, Any] = {
    "budget": 0.2,
    "envs": 50,
    "precision": "float32",
    "reward_scale": 1,
    "vary_targets": 0,
    "vary_locks": 0,
    "steps_per_cell": 1e6,  # so that only the rules' own limit cuts an episode
    "eval_episodes": 100,
    "network.sees": "tiles",
    "optimizer.learning_rate": 2.5e-4,
    "optimizer.schedule": "constant",
    "ppo.n_steps": 128,
    "ppo.batch_size": 1600,  # a quarter of a rollout
    "ppo.n_epochs": 4,
    "ppo.gamma": 0.99,
    "ppo.gae_lambda": 0.95,
    "ppo.clip_range_vf": 0.2,
    "ppo.ent_coef": 0.01,
    "ppo.ent_decay": 1,
    "ppo.normalize_advantage": True,
    "ppo.vf_coef": 0.25,  # PPO2's 0.5, times the half that it has in its value loss
}

# Memory goes with the cells that are in flight at once, so large levels get smaller batches.
_CELLS_IN_WIDE_ENVS = 128 * 400
_CELLS_IN_CURSOR_ENVS = 256 * 4096
_CELLS_IN_EVALUATION = 256 * 400


def preset(task: Task, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Returns the defaults for `task`. Some follow the `network.` settings that are `given`."""
    representation, cells = task.representation, task.size.cells
    given = given or {}
    if given.get("preset") == PUBLISHED:
        return _published(task, given)
    imitates = given.get("algorithm", _usual_algorithm(task, given)) == "imitation"
    if _sees_the_level(task, given, imitates):
        as_wide = replace(task, representation=get_representation("wide"), agents=1)
        wide = preset(as_wide, given)
        if task.agents > 1 or _leaves_no_time_to_imitate({**wide, **given}):
            wide = preset(as_wide, {"algorithm": "ppo", **given})
        wide["envs"] = max(1, wide["envs"] // task.agents)
        wide |= _WHOLE_LEVEL | (_CURSOR_AFTER_IMITATION if "algorithm" in wide else {})
        return wide | ({} if task.agents == 1 else {"wide_share": 0})
    kind = _most_like(task)
    cases = ("any", "cursor", kind) if representation.has_cursor else ("any", "wide", kind)
    settings = _BY_REPRESENTATION[kind] | _games_own(task, *cases)
    if imitates and representation.name in IMITATED:
        settings |= _for_imitation(task, given)
    is_usual = given.get("network.middleware", "resconv") == "resconv"
    if kind == "cellular" and is_usual and given.get("optimizer.kind", "muon") == "muon":
        settings |= _MUON  # twice the success of Adam, in a short run
    if given.get("network.middleware") == "lstm":
        settings.pop("ppo.idle_gamma", None)
    plain = "dense" if given.get("network.merger") == "sum" else "raw"
    # A user's module is given cells with every representation, so that one module serves all.
    if representation.has_cursor and not is_reference(given.get("network.middleware")):
        settings["network.map.kind"] = plain
    if given.get("network.sees") != "tiles":
        settings["network.metrics.kind"] = plain
    if given.get("network.sees", "analysis") == "analysis" and task.problem.explorer_planes:
        settings["network.explorer_planes"] = True
    if representation.steers_cursor:
        settings["network.cursor.kind"] = plain

    in_envs = _CELLS_IN_CURSOR_ENVS if representation.has_cursor else _CELLS_IN_WIDE_ENVS
    shorter = 16 // settings.get("ppo.n_steps", 16)  # so many times the envs fit in a rollout
    if cells * settings["envs"] > in_envs * shorter:
        envs = max(1, in_envs // cells)
        settings |= {"envs": envs * shorter, "ppo.batch_size": 2 * envs}
        if "algorithm" in settings:
            settings["imitation.batch_size"] = min(envs, settings.get("imitation.batch_size", envs))
    settings["envs"] = max(1, settings["envs"] // task.agents)
    if cells * 256 > _CELLS_IN_EVALUATION:
        settings["eval_episodes"] = max(1, _CELLS_IN_EVALUATION // cells)
    return settings


def _games_own(task: Task, *cases: str) -> dict[str, Any]:
    """Returns the game's settings for `cases`, of which a later one goes over an earlier."""
    training = task.problem.tuning.training
    return {key: value for case in cases for key, value in training.get(case, {}).items()}


def _usual_algorithm(task: Task, given: Mapping[str, Any]) -> str:
    """A look-ahead knows nothing of a hook's rewards, and would undo what is fine-tuned."""
    is_plain = not (given.get("hooks") or given.get("init_from") or task.representation.reference)
    is_usual_network = given.get("network.middleware", "resconv") == "resconv"
    return "imitation" if is_plain and is_usual_network else "ppo"


def _leaves_no_time_to_imitate(settings: Mapping[str, Any]) -> bool:
    share = settings.get("imitation.share", ImitationConfig().share)
    try:
        return float(settings.get("wide_share", 1)) < float(share)
    except (TypeError, ValueError):  # the schema names the fault
        return False


def _for_imitation(task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
    if given.get("network.middleware", "resconv") != "resconv":
        return _IMITATION
    settings, muon = _IMITATION | _games_own(task, "imitation"), _MUON
    if given.get("network.sees") == "tiles":
        settings = _IMITATION | _FROM_TILES | _games_own(task, "imitation", "from_tiles")
        muon = _MUON_FROM_TILES
    if given.get("optimizer.kind", "muon") == "muon":
        settings |= muon | _games_own(task, "muon")
    if task.problem.record() or task.representation.name != "wide":
        settings.pop("symmetric", None)  # a user's changes to the game may have a direction
    if task.problem.tuning.has_slow_rules:
        settings["imitation.tries"] = _TRIES_WITH_SLOW_RULES
    return settings


def _most_like(task: Task) -> str:
    """A user's own representation takes the defaults of a built-in one."""
    representation = task.representation
    if not representation.reference:
        return representation.name
    if task.has_a_part_for_each_cell:
        return "cellular"
    if representation.steers_cursor:
        return "turtle"
    return "narrow" if representation.has_cursor else "wide"


def _published(task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
    if given.get("network.middleware", PUBLISHED) == PUBLISHED:
        view = task.problem.tuning.published.view
        return _PUBLISHED | {"network.middleware": PUBLISHED, "network.view": view}
    # Another network in the published setting sees the tiles alone, unless told otherwise.
    ours = preset(task, {"network.sees": "tiles", **given, "preset": None, "algorithm": "ppo"})
    return {k: v for k, v in ours.items() if k.startswith("network.")} | _PUBLISHED


def _sees_the_level(task: Task, given: Mapping[str, Any], imitates: bool) -> bool:
    """Settings that are meant for a window, several agents and hooks all keep the window."""
    if task.representation.reference or task.representation.name not in ("narrow", "turtle"):
        return False
    if "network.view" in given:
        return bool(given["network.view"] == "level")
    shapes_network = any(key.startswith("network.") and key not in _ANY_VIEW for key in given)
    is_plain = task.agents == 1 and not given.get("hooks") and not shapes_network
    when = task.problem.tuning.whole_level
    gains = when == "with imitation" or given.get("network.sees") == "tiles"
    return is_plain and (when == "always" or (imitates and gains))
