"""gym-pcgrl's options, turned into a Task."""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

from pcgrl.core import InputError, Metric, Problem, Range, Tile
from pcgrl.core.errors import checked_flag, one_of, unknown_name, whole_number
from pcgrl.core.identity import variant
from pcgrl.engine import Task
from pcgrl.engine.task import option_names
from pcgrl.problems import get_problem, problem_from_record
from pcgrl.representations import RepresentationLike, get_representation

_MOST = 10**9
_MOST_SOLVER_POWER = 10**7


class _End(NamedTuple):
    """An option that sets one end of a metric's range."""

    metric: str
    end: str  # "low" or "high"
    plus: int = 0  # 1 where gym-pcgrl asks for more than the number
    in_goal: bool = True


_SOLUTION = _End("solution_length", "low")
_TARGETS = {
    "binary": {"target_path": _End("path_length", "low")},
    "ddave": {
        "target_solution": _SOLUTION,
        "target_jumps": _End("jumps", "low", plus=1),
        "max_diamonds": _End("diamonds", "high", in_goal=False),
        "min_spikes": _End("spikes", "low", in_goal=False),
    },
    "zelda": {
        "target_path": _End("path_length", "low"),
        "target_enemy_dist": _End("nearest_enemy", "low"),
        "max_enemies": _End("enemies", "high"),
    },
    "sokoban": {
        "min_solution": _SOLUTION,
        "target_solution": _SOLUTION,
        "max_crates": _End("crates", "high"),
        "max_targets": _End("crates", "high"),
    },
    "dungeon": {
        "target_solution": _SOLUTION,
        "target_col_enemies": _End("killed_percent", "low", plus=1),
        "max_enemies": _End("enemies", "high"),
        "max_potions": _End("potions", "high", in_goal=False),
        "max_treasures": _End("treasures", "high", in_goal=False),
    },
    "sidescroller": {
        "min_jumps": _End("jumps", "low"),
        "min_enemies": _End("enemies", "low"),
        "max_enemies": _End("enemies", "high"),
        "min_empty": _End("empties", "low", in_goal=False),
    },
}
# A key of `rewards` -> our metric, where that is not the same word with _ for -
_METRICS = {
    "player": "players", "exit": "exits", "key": "keys", "door": "doors", "crate": "crates",
    "target": "targets", "ratio": "unpaired", "sol-length": "solution_length",
    "dist-win": "out_of_reach", "dist-floor": "floating", "num-jumps": "jumps",
    "col-enemies": "killed_percent", "disjoint-tubes": "broken_tubes", "noise": "clutter",
    "empty": "empties", "jumps-dist": "longest_walk",
}  # fmt: skip
# What gym-pcgrl rewards in the metrics that our games leave free. A weight turns it on.
_FREE_RANGES = {
    "diamonds": Range(0, 3), "spikes": Range(10), "floating": Range(0, 0), "empties": Range(900),
    "longest_walk": Range(0, 0),
}  # fmt: skip
# Terms that only help our own weights along. With the user's weights they are off unless named.
_HELPER_TERMS = {"binary": ("stray_cells",), "sidescroller": ("tube_tiles",)}
_PERCENT_PER_KILL = 25
# Each of these and its newer name say the same thing, so the later one replaces the earlier.
_SAME = {"width": "size", "height": "size", "change_percentage": "budget"}


def make_task(
    problem: str | Problem, representation: RepresentationLike, options: Mapping[str, Any]
) -> Task:
    """Returns the task for `options`: those of `Task.create`, and gym-pcgrl's.

    Raises InputError for an unknown option, a wrong value, or two names for one thing.
    """
    game, given = get_problem(problem), dict(options)
    if (preset := given.pop("preset", None)) is not None:
        if game.record().keys() - {"preset"}:
            raise InputError(f"a preset is for built-in games, and {game.name} is your own")
        game = problem_from_record(game.name, {"preset": preset})
    old_names = _old_names(game)
    for name in given:
        if name in ("random_tile", "warp") and name not in option_names(representation):
            kind = get_representation(representation).name
            raise InputError(f"unknown option {name!r}: {kind} has no use for it")
        if name not in (known := [*option_names(representation), *old_names]):
            raise unknown_name("option", name, known, list_all=False)
        if _SAME.get(name) in given:
            raise InputError(f"give {name} or {_SAME[name]}, not both")
    old = {name: given.pop(name) for name in old_names if name in given}
    if "width" in old or "height" in old:
        given["size"] = tuple(old.pop(k, v) for k, v in game.default_size._asdict().items())
    if "change_percentage" in old:
        share = _number("change_percentage", old.pop("change_percentage"), 0, 1)
        given["budget"] = share or math.ulp(0)  # none at all still allows one edit
    if not checked_flag("random_probs", old.pop("random_probs", old.get("probs") is None)):
        given.setdefault("starts", "noise")
    task = Task.create(game, representation, **given)
    if old.get("probs") and "starts" in options and task.starts != "noise":
        raise InputError(
            f"probs are for starts of noise, so they cannot go with starts={task.starts}"
        )
    return replace(task, problem=_adjusted(task, old)) if old else task


def merged_options(task: Task, old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the options `old` of `task`, updated by the `new` ones of `adjust_param`."""
    replaced = {*map(_SAME.get, new), *(name for name in _SAME if _SAME[name] in new)}
    merged = {name: value for name, value in old.items() if name not in replaced}
    if "width" in new or "height" in new:
        merged |= task.size._asdict()
    for name, value in new.items():
        adds = name in ("probs", "rewards") and isinstance(value, Mapping)
        merged[name] = {**(merged.get(name) or {}), **value} if adds else value
    return merged


def game_options(game: Problem, options: Mapping[str, Any]) -> dict[str, Any]:
    """Returns those of gym-pcgrl's `options` that change the game, which its record leaves out."""
    return {k: v for k, v in options.items() if k in _old_names(game) and k not in _SAME}


def _old_names(game: Problem) -> list[str]:
    names = [*_SAME, "probs", "rewards", *_TARGETS.get(game.family, ())]
    if game.family == "binary":
        names.append("random_probs")
    if game.family in ("ddave", "sokoban", "dungeon", "sidescroller"):
        names.append("solver_power")
    return names


def _adjusted(task: Task, options: Mapping[str, Any]) -> Problem:
    game, family, changes = task.problem, task.problem.family, dict[str, Any]()
    is_published = "preset" in game.record()
    if options.get("probs") is not None:
        changes["tiles"] = _tiles(game, options["probs"])
    if "solver_power" in options:  # the searches of ddave and smb always finish, and ignore it
        power = options["solver_power"]
        changes["state_cap"] = whole_number("solver_power", power, 1, _MOST_SOLVER_POWER)
    metrics = {metric.name: metric for metric in game.metrics}
    scaled = {metric.name: metric.target for metric in game.metrics_at(task.size)}
    rewards = _table("rewards", options.get("rewards") or {})
    for name in _HELPER_TERMS.get(family, ()) if rewards else ():
        metrics[name] = replace(metrics[name], weight=0)
    for key, weight in rewards.items():
        name = _METRICS.get(key, key.replace("-", "_"))
        name = one_of("reward", name if name in metrics else key, metrics)
        if is_published and name == game.win_metric:
            name = game.metric_names[-1]  # the length that is rewarded without end
        weight = _number(f"rewards[{key!r}]", weight, -_MOST, _MOST)
        metric = replace(metrics[name], weight=weight / _PERCENT_PER_KILL ** (key == "col-enemies"))
        if metric.target == Range() and family and name in _FREE_RANGES:
            metric = replace(metric, target=_FREE_RANGES[name], in_goal=False)
        if weight and metric.target == Range() and name not in task.targets:
            raise InputError(f"rewards[{key!r}] would do nothing: give {name} a range in `targets`")
        metrics[name] = metric
    for option, end in _TARGETS.get(family, {}).items():
        if option in options:
            if end.metric in task.targets:
                raise InputError(f"give {option} or targets[{end.metric!r}], not both")
            if is_published:
                end = end._replace(in_goal=metrics[end.metric].in_goal)
            metrics[end.metric] = _aimed(
                metrics[end.metric], scaled[end.metric], option, end, options
            )
            scaled[end.metric] = metrics[end.metric].target
    if family == "sokoban":  # a target for each crate
        crates = metrics["crates"]
        metrics["targets"] = replace(
            metrics["targets"], target=crates.target, scales_with=crates.scales_with
        )
    return variant(game, metrics=tuple(metrics.values()), **changes)


def _aimed(
    metric: Metric, now: Range, option: str, end: _End, options: Mapping[str, Any]
) -> Metric:
    if metric.name == "killed_percent":
        value = math.floor(round(100 * _number(option, options[option], 0, 1), 6)) + end.plus
    else:
        value = whole_number(option, options[option], 0, _MOST) + end.plus
    # The other end gives way, as when max_enemies is below the usual least.
    low, high = (value, max(value, now.high)) if end.end == "low" else (min(value, now.low), value)
    return replace(metric, target=Range(low, high), in_goal=end.in_goal, scales_with=None)


def _tiles(game: Problem, probs: object) -> tuple[Tile, ...]:
    names = [tile.name for tile in game.tiles[: game.placeable_count]]
    shares = {
        one_of("tile", name, names): _number(f"probs[{name!r}]", share, 0, _MOST)
        for name, share in _table("probs", probs).items()
    }
    tiles = tuple(replace(tile, start=shares.get(tile.name, tile.start)) for tile in game.tiles)
    if not any(tile.start for tile in tiles):
        raise InputError("probs leave no tile to draw")
    return tiles


def _table(name: str, value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise InputError(f"{name} must map names to numbers; got {value!r}")
    return value


def _number(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:,} to {high:,}; got {value!r}")
    return float(value)
