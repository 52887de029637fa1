"""The spaces, observations and info that all three env adapters share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from pcgrl.core.arrays import Ints
from pcgrl.core.errors import unknown_name
from pcgrl.engine import Engine, Task
from pcgrl.engine.stepping import MAX_HEAT

Observation = dict[str, NDArray[Any]]
Info = dict[str, Any]

_RESET_OPTIONS = ("level", "locks", "targets")


def engine_of(env: Env[Any, Any] | VectorEnv[Any, Any, Any]) -> Engine:
    engine = getattr(env.unwrapped, "engine", None)
    if not isinstance(engine, Engine):
        raise TypeError(f"this wrapper needs a pcgrl env; got {env.unwrapped}")
    return engine


def action_space(task: Task) -> spaces.Space[Any]:
    return choice_space(task.action_sizes * task.agents)


def choice_space(sizes: Sequence[int]) -> spaces.Space[Any]:
    return spaces.Discrete(sizes[0]) if len(sizes) == 1 else spaces.MultiDiscrete(list(sizes))


def observation_space(task: Task) -> spaces.Space[Any]:
    width, height = task.size
    parts: dict[str, spaces.Space[Any]] = {
        "map": spaces.Box(0, task.problem.placeable_count - 1, (height, width), np.uint8),
        "heatmap": spaces.Box(0, min(task.max_edits, MAX_HEAT), (height, width), np.uint16),
    }
    if task.representation.has_cursor:
        highest = np.tile([width - 1, height - 1], task.agents)
        parts["pos"] = spaces.Box(0, highest, dtype=np.int64)
    return spaces.Dict(parts)


def observation(engine: Engine, rows: int | slice | Ints = slice(None)) -> Observation:
    """Copies, since trainers keep an observation past the next step."""
    parts: Observation = {
        "map": engine.grids[rows].copy(),
        "heatmap": engine.heatmaps[rows].copy(),
    }
    if engine.task.representation.has_cursor:
        parts["pos"] = engine.cursors_by_row[rows].copy()
    return parts


def row_info(engine: Engine, row: int) -> Info:
    info: Info = {
        "metrics": engine.metrics_of(row),
        "reward_terms": engine.reward_terms(row),
        "edits": engine.edits.item(row),
        "is_success": engine.goal_met.item(row),
    }
    if engine.terminated.item(row) or engine.truncated.item(row):
        info["level"] = engine.grids[row].copy()
    return info


def reset_options(options: Mapping[str, Any] | None) -> Mapping[str, Any]:
    for option in options or ():
        if option not in _RESET_OPTIONS:
            raise unknown_name("reset option", option, _RESET_OPTIONS)
    return options or {}
