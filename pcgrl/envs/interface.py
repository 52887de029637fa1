"""The spaces, observations and info that all three env adapters share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from pcgrl.core import Problem
from pcgrl.core.arrays import PLANE_ON, Flags, Ints
from pcgrl.core.errors import InputError, checked_flag, one_of, unknown_name, whole_number
from pcgrl.engine import Engine, Task
from pcgrl.engine.placement import useful_actions
from pcgrl.engine.stepping import MAX_HEAT
from pcgrl.system.storage import unpacked

Observation = dict[str, NDArray[Any]]
Info = dict[str, Any]
SampleMask = NDArray[np.int8] | tuple[NDArray[np.int8], ...]

RESET_OPTIONS = ("level", "locks", "targets")
MAX_WINDOW = 255
BY_CELL = ("map", "heatmap", "locks", "analysis")  # the parts that a window cuts out
_LARGEST = 1e15  # the largest end that a range can have


def engine_of(env: Env[Any, Any] | VectorEnv[Any, Any, Any]) -> Engine:
    """Returns the engine inside `env`. Raises TypeError if it is not a pcgrl env."""
    engine = getattr(env.unwrapped, "engine", None)
    if not isinstance(engine, Engine):
        raise TypeError(f"this wrapper needs a pcgrl env; got {env.unwrapped}")
    return engine


def border_tile(problem: Problem) -> int:
    """Returns the number of the tile that stands for the outside of a level."""
    like_it = (n for n, tile in enumerate(problem.tiles) if tile.solid == problem.walled)
    return next(like_it, problem.floor)


def flat_sizes(task: Task) -> tuple[int, ...]:
    """Returns the number of choices in each part of one agent's flat action."""
    draws = task.draws
    return (len(task.first_logits) // draws,) * draws


def choice_space(sizes: Sequence[int]) -> spaces.Space[Any]:
    """Returns the space of an action whose parts have so many choices each."""
    return spaces.Discrete(sizes[0]) if len(sizes) == 1 else spaces.MultiDiscrete(list(sizes))


def sample_mask(space: spaces.Space[Any], masks: Flags) -> SampleMask:
    """Returns one env's `action_masks` in the form that `space.sample` takes."""
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(np.split(masks.astype(np.int8), np.cumsum(space.nvec)[:-1]))
    return masks.astype(np.int8)


def observation_space(task: Task) -> spaces.Dict:
    """Returns the observation space of one env that observes nothing extra."""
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
    """Returns the usual parts as copies, since trainers keep them past the next step."""
    if type(rows) is int:
        grids, heat = engine.grids[rows].copy(), engine.heatmaps[rows].copy()
    else:
        grids, heat = engine.threads.copies(engine.grids[rows], engine.heatmaps[rows])
    parts: Observation = {"map": grids, "heatmap": heat}
    if engine.task.representation.has_cursor:
        parts["pos"] = engine.cursors_by_row[rows].copy()
    return parts


class Interface:
    """What an env shows and takes, under its options `observe`, `flat_actions` and `window`."""

    def __init__(
        self, observe: Iterable[str] = (), flat_actions: bool = False, window: int | None = None
    ) -> None:
        self.window = None if window is None else whole_number("window", window, 1, MAX_WINDOW)
        names = unpacked([observe])
        self.extras = tuple(dict.fromkeys(one_of("part to observe", n, _EXTRAS) for n in names))
        self.is_flat = checked_flag("flat_actions", flat_actions)
        self.needs_analysis = "analysis" in self.extras

    def observation_space(self, task: Task) -> spaces.Space[Any]:
        """Returns the space of one env. Raises InputError if the game cannot give a part."""
        problem, cells, parts = task.problem, task.size[::-1], observation_space(task)
        if self.needs_analysis and not problem.planes:
            raise InputError(f"{problem.name} has no analysis planes to observe")
        boxes: dict[str, tuple[float, float, tuple[int, ...], Any]] = {
            "mask": (0, 1, (task.agents * len(task.first_logits),), np.bool_),
            "metrics": (-_LARGEST, _LARGEST, (len(problem.metrics),), np.float32),
            "targets": (-_LARGEST, _LARGEST, (len(problem.metrics), 2), np.float32),
            "locks": (0, 1, cells, np.bool_),
            "analysis": (0, 1, (*cells, len(problem.planes)), np.float32),
            "size": (1, max(task.size), (2,), np.int64),
        }
        found: dict[str, Any] = parts.spaces | {k: spaces.Box(*boxes[k]) for k in self.extras}
        if self.window and not task.representation.has_cursor:
            raise InputError(f"a window lies round a cursor, and {task.name} has none")
        for name in found.keys() & BY_CELL if self.window else ():
            box, views = found[name], (task.agents,) * (task.agents > 1)
            shape = (*views, *[self.window or 0] * 2, *box.shape[2:])
            found[name] = spaces.Box(0, int(box.high.max()), shape, box.dtype)
        return spaces.Dict(found)

    def action_sizes(self, task: Task) -> tuple[int, ...]:
        """Returns the number of choices in each part of one env's action."""
        return (flat_sizes(task) if self.is_flat else task.action_sizes) * task.agents

    def action_space(self, task: Task) -> spaces.Space[Any]:
        """Returns the action space of one env, with the parts of each agent in turn."""
        return choice_space(self.action_sizes(task))

    def observation(self, engine: Engine, rows: int | slice | Ints = slice(None)) -> Observation:
        """Returns copies of what `rows` show, with no batch axis for a single row."""
        parts = observation(engine, rows)
        for name in self.extras:
            part = _EXTRAS[name](engine, np.atleast_1d(engine.all_rows[rows]))
            parts[name] = part[0] if isinstance(rows, int) else part
        if self.window:
            cursors = engine.cursors.reshape(engine.count, -1, 2)[rows]
            outside = {"map": border_tile(engine.task.problem), "locks": True}
            for name in parts.keys() & BY_CELL:
                parts[name] = _around(parts[name], cursors, self.window, outside.get(name, 0))
        return parts

    def engine_actions(self, engine: Engine, actions: Any, count: int) -> Ints:
        """Returns `count` envs' actions as the engine takes them, or raises InputError."""
        if not self.is_flat:
            return engine.checked_actions(actions, count)
        sizes = np.array(self.action_sizes(engine.task))
        return engine.task.unflatten(engine.checked_actions(actions, count, sizes))

    def action_masks(self, engine: Engine, rows: Ints) -> Flags:
        """Returns `[row, choice]`, with the choices of each part of the action side by side.

        A choice is true if some useful action has it, which is all that sb3-contrib can express.
        """
        task, useful = engine.task, _flat_masks(engine, rows)
        if self.is_flat or task.action_sizes == flat_sizes(task):
            return useful
        representation, sizes = task.representation, task.action_sizes
        useful, draws = useful.reshape(len(rows) * task.agents, -1), task.draws
        flat = np.arange(useful.shape[1] // draws).repeat(draws)
        parts = representation.unflatten(task.size, task.problem.placeable_count, flat)
        # By flat action, its choices in the parts that its draw decides
        choices = (parts + np.cumsum([0, *sizes[:-1]])).reshape(len(parts), draws, -1)
        choices = choices.swapaxes(0, 1).reshape(useful.shape[1], -1)
        masks = np.zeros((len(useful), sum(sizes)), bool)
        agents, actions = useful.nonzero()
        masks[agents[:, None], choices[actions]] = True
        return masks.reshape(len(rows), -1)


def _around(cells: NDArray[Any], cursors: Ints, side: int, outside: int) -> NDArray[Any]:
    """Returns the square round each of `cursors[row, agent]`. Either axis may be left out."""
    if cursors.ndim == 2:
        return np.asarray(_around(cells[None], cursors[None], side, outside)[0])
    steps, (height, width) = np.arange(side) - side // 2, cells.shape[1:3]
    xs, ys = cursors[..., 0, None, None] + steps, cursors[..., 1, None, None] + steps[:, None]
    near_x, near_y = xs.clip(0, width - 1), ys.clip(0, height - 1)
    seen: NDArray[Any] = cells[np.arange(len(cells))[:, None, None, None], near_y, near_x]
    seen[(xs != near_x) | (ys != near_y)] = outside
    return seen if cursors.shape[1] > 1 else seen[:, 0]


def _flat_masks(engine: Engine, rows: Ints) -> Flags:
    return useful_actions(engine, engine.agents_of(rows)).reshape(len(rows), -1)


def _targets(engine: Engine, rows: Ints) -> NDArray[np.float32]:
    """A network cannot take infinity, so an open end is the nearest value inside the range."""
    ends = engine.targets[rows]
    nearest = engine.values[rows].clip(ends[..., 0], ends[..., 1])
    return np.where(np.isfinite(ends), ends, nearest[..., None]).astype(np.float32)


_EXTRAS: dict[str, Callable[[Engine, Ints], NDArray[Any]]] = {
    "mask": _flat_masks,
    "metrics": lambda engine, rows: engine.values[rows].astype(np.float32),
    "targets": _targets,
    "locks": lambda engine, rows: engine.locks[rows],
    "analysis": lambda engine, rows: engine.planes[rows] / np.float32(PLANE_ON),
    "size": lambda engine, rows: engine.sizes_of(rows),
}


def row_info(engine: Engine, row: int) -> Info:
    """Returns the `info` of the env in `row`."""
    info: Info = {
        "metrics": engine.metrics_of(row),
        "reward_terms": engine.reward_terms(row),
        "edits": engine.edits.item(row),
        "is_success": engine.goal_met.item(row),
    }
    if engine.agent_terms:
        info["agent_rewards"] = engine.agent_rewards(slice(row, row + 1))[0]
    if engine.terminated.item(row) or engine.truncated.item(row):
        info["level"] = engine.grid_of(row).copy()
    return info


def reset_options(options: Mapping[str, Any] | None) -> Mapping[str, Any]:
    """Returns the options of `reset`. Raises InputError for an unknown one."""
    for option in options or ():
        if option not in RESET_OPTIONS:
            raise unknown_name("reset option", option, RESET_OPTIONS)
    return options or {}
