"""Settings under which each pairing learns. Dotted keys, as for `--set`."""

from typing import Any

from pcgrl.engine import Task

_CURSOR: dict[str, Any] = {
    "envs": 256,
    "precision": "float32",
    "reward_scale": 0.3,
    "network.width": 128,
    "network.depth": 2,
    "network.view": 5,
    "ppo.batch_size": 1024,
    "ppo.learning_rate": 2e-3,
    "ppo.gamma": 0.99,
    "ppo.gae_lambda": 0.8,
}

_BY_REPRESENTATION: dict[str, dict[str, Any]] = {
    # With less entropy, or a dearer edit, narrow learns to keep every tile.
    "narrow": _CURSOR
    | {"ppo.ent_coef": 0.2, "ppo.gamma": 0.98, "edit_cost": 0.2, "steps_per_cell": 8},
    "turtle": _CURSOR | {"ppo.ent_coef": 0.06},
}

_BY_PROBLEM: dict[str, dict[str, Any]] = {
    # `evaluate` uses the published starts and `generate` the pinned ones, so it learns both.
    "ddave": {"starts": "mixed"},
}

_BY_PAIRING: dict[tuple[str, str], dict[str, Any]] = {
    ("ddave", "wide"): {"network.width": 32, "ppo.gamma": 0.98},
}

# Memory goes with the cells that are in flight at once, so large levels get smaller batches.
_CELLS_IN_WIDE_ENVS = 128 * 400
_CELLS_IN_CURSOR_ENVS = 256 * 4096
_CELLS_IN_EVALUATION = 256 * 400


def preset(task: Task) -> dict[str, Any]:
    problem, representation, cells = task.problem.name, task.representation.name, task.size.cells
    settings = (
        _BY_REPRESENTATION.get(representation, {})
        | _BY_PROBLEM.get(problem, {})
        | _BY_PAIRING.get((problem, representation), {})
    )
    in_envs = _CELLS_IN_CURSOR_ENVS if task.representation.has_cursor else _CELLS_IN_WIDE_ENVS
    if cells * settings.get("envs", 128) > in_envs:
        envs = max(1, in_envs // cells)
        settings |= {"envs": envs, "ppo.batch_size": 2 * envs}
    if cells * 256 > _CELLS_IN_EVALUATION:
        settings["eval_episodes"] = max(1, _CELLS_IN_EVALUATION // cells)
    return settings
