"""A sweep's file, and the trials that it stands for."""

import hashlib
import itertools
import json
import math
from collections.abc import Container
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from pcgrl.core import InputError, Size
from pcgrl.core.duration import parse_duration
from pcgrl.core.errors import one_of, refuse_unused, unknown_name
from pcgrl.core.request import Request
from pcgrl.engine import Task
from pcgrl.engine.feasibility import check_feasible
from pcgrl.evaluation.scorecard import BASELINES, MAX_EPISODES
from pcgrl.problems import get_problem, is_game_file
from pcgrl.system.parsing import check_format_version, parse_toml, prefixed, read_small_text
from pcgrl.system.settings import Settings, flattened
from pcgrl.system.user_parts import is_reference, without_folder
from pcgrl.training.config.idle import idle_settings
from pcgrl.training.config.overrides import build_config, gathered
from pcgrl.training.config.schema import TrainConfig

FORMAT_VERSION = 1
MAX_TRIALS, MAX_CONDITIONS = 10_000, 256
_AXES = {"problem": "problems", "representation": "representations", "seed": "seeds"}


class Conditions(Settings):
    """The keys of `[evaluate]`. Each trial is evaluated at every size with each set of pins."""

    sizes: list[str] = []  # by default the trial's own, as for `pins`
    pins: list[dict[str, int]] = []


class SweepFile(Settings):
    """The keys of a sweep's TOML file."""

    format_version: int = FORMAT_VERSION
    problems: list[str] = Field(min_length=1)
    representations: list[str] = Field(["wide"], min_length=1)
    seeds: list[int] = Field([0], min_length=1)
    time: str | float | None = None
    steps: int | None = None
    episodes: int = Field(1000, ge=1, le=MAX_EPISODES)
    baselines: list[str] = list(BASELINES)
    greedy_time: Annotated[float, BeforeValidator(parse_duration)] | None = None
    deterministic: bool = False
    columns: list[str] | None = None  # settings for the table. None: all that differ
    settings: dict[str, Any] = {}  # of every trial
    grid: dict[str, Any] = {}  # setting -> its values
    evaluate: Conditions = Conditions()


class Trial(NamedTuple):
    """One training of a sweep, with its evaluation."""

    name: str  # of its folder
    point: dict[str, Any]  # problem, representation and the grid's values: all but the seed
    seed: int
    problem: str  # a name, or an absolute path
    settings: dict[str, Any]
    episodes: int
    deterministic: bool = False
    conditions: tuple[Request, ...] = ()  # the other sizes and pins that it is evaluated with


def read_sweep(path: Path) -> tuple[SweepFile, list[Trial]]:
    """Returns a sweep file and its trials. Raises InputError if any trial's settings are wrong."""
    content = parse_toml(read_small_text(path), path)
    check_format_version(content.get("format_version", 1), FORMAT_VERSION, path)
    with prefixed(path):
        file = SweepFile.parse(content)
        axes = _axes(file)
        points = (dict(zip(axes, each, strict=True)) for each in itertools.product(*axes.values()))
        trials = [_trial(file, point, seed, path.parent) for point in points for seed in file.seeds]
        trials = _without_idle_settings(file, trials)
        trials = _with_conditions(file.evaluate, trials)
        is_idle = file.greedy_time is not None and "greedy" not in file.baselines
        refuse_unused({"greedy_time": is_idle}, "needs greedy among the baselines")
        for name in (name for name in file.baselines if name not in BASELINES):
            raise unknown_name("baseline", name, BASELINES)
        known = flattened(config_of(trials[0]).model_dump())
        for name in file.columns or ():
            if name not in known and not name.startswith(("targets.", "options.")):
                raise unknown_name("setting in columns", name, known, list_all=False)
    return file, list({trial.name: trial for trial in trials}.values())


def config_of(trial: Trial) -> TrainConfig:
    """Returns all the settings that `trial` trains with."""
    game = get_problem(trial.problem)
    return build_config(trial.settings, {"problem": game.name, "game": game.record()})


def task_under(trial: Trial, condition: Request) -> Task:
    """Returns the task that `trial` is evaluated in, with the options of `condition`."""
    return config_of(trial).model_copy(update={**condition, "starts": "task"}).task()


def condition_name(condition: Request) -> str:
    """Returns the key under which a trial's result holds its report for `condition`."""
    return json.dumps(condition, sort_keys=True)


def _with_conditions(asked: Conditions, trials: list[Trial]) -> list[Trial]:
    """A game leaves out the pins of tiles that only the sweep's other games have."""
    if not (asked.sizes or asked.pins):
        return trials
    if (count := max(1, len(asked.sizes)) * max(1, len(asked.pins))) > MAX_CONDITIONS:
        raise InputError(f"[evaluate] has {count:,} combinations; the limit is {MAX_CONDITIONS}")
    games = {name: get_problem(name) for name in {trial.problem for trial in trials}}
    known = [tile.name for game in games.values() for tile in game.tiles]
    sets = [{one_of("tile to pin", k, known): v for k, v in each.items()} for each in asked.pins]

    def conditions(trial: Trial) -> tuple[Request, ...]:
        config, names = config_of(trial), [tile.name for tile in games[trial.problem].tiles]
        own, found = config.task(), dict[str, Request]()
        sizes = [*map(Size.parse, asked.sizes)] or [own.size]
        for size, pins in itertools.product(sizes, sets or [dict(own.pins)]):
            if size != own.size and not config.network.fits_any_size(own):
                raise InputError(f"the dense network of {own.name} fits only size {own.size}")
            condition = Request(size=str(size), pins={k: v for k, v in pins.items() if k in names})
            check_feasible(task_under(trial, condition))
            found[condition_name(condition)] = condition
        return tuple(found.values())

    by_point = {str(trial.point): trial for trial in trials}
    with prefixed("[evaluate]"):
        of_points = {point: conditions(trial) for point, trial in by_point.items()}
    return [trial._replace(conditions=of_points[str(trial.point)]) for trial in trials]


def _without_idle_settings(file: SweepFile, trials: list[Trial]) -> list[Trial]:
    """Keeps a fixed setting for the trials that use it. One that is varied must act in all."""
    idle = [idle_settings(config_of(trial)) for trial in trials]
    for name in (*flattened(file.settings), *flattened(file.grid)):
        reasons = [each[name] for each in idle if name in each]
        if reasons and (name in trials[0].point or len(reasons) == len(trials)):
            refuse_unused({name: True}, reasons[0])
    return [
        trial._replace(settings=_without(trial.settings, unused))
        for trial, unused in zip(trials, idle, strict=True)
    ]


def _without(settings: dict[str, Any], names: Container[str]) -> dict[str, Any]:
    return gathered({k: v for k, v in flattened(settings).items() if k not in names})


def _axes(file: SweepFile) -> dict[str, list[Any]]:
    grid, fixed = flattened(file.grid), flattened(file.settings)
    for name, values in grid.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"grid.{name} must be a list of values, at least one")
        if name in fixed:
            raise InputError(f"{name} is in both [settings] and [grid]")
    for name, plural in _AXES.items():
        if name in grid or name in fixed:
            raise InputError(f"give {plural} = [...] at the top of the file, in place of {name}")
    axes = {"problem": file.problems, "representation": file.representations, **grid}
    if (count := len(file.seeds) * math.prod(map(len, axes.values()))) > MAX_TRIALS:
        raise InputError(f"it has {count:,} trials, and the limit is {MAX_TRIALS:,}")
    return axes


def _trial(file: SweepFile, point: dict[str, Any], seed: int, home: Path) -> Trial:
    given = point["problem"]
    problem = str((home / given).absolute()) if is_game_file(given) else given
    game = get_problem(problem)
    length = {"time": file.time, "steps": file.steps}
    # A worker has one core.
    settings = gathered({"threads": 1} | length, file.settings, point | {"seed": seed})
    settings = {key: value for key, value in settings.items() if value is not None}
    if hooks := TrainConfig.hook_names(settings.get("hooks", ())):
        settings["hooks"] = [str((home / h).absolute()) if ".py:" in h else h for h in hooks]
    del settings["problem"]
    code = {}  # a trial is new when the file of one of its own parts has changed
    for group, key in ((settings, "representation"), (settings.get("network"), "middleware")):
        if isinstance(group, dict) and is_reference(group.get(key)):
            group[key] = str((home / group[key]).absolute())
            source = read_small_text(Path(group[key].rpartition(":")[0]))
            code[json.dumps(group[key])] = json.dumps([without_folder(group[key]), source])
    config = build_config(settings, {"problem": game.name, "game": game.record()})
    # From what the file says, so that an edited sweep keeps the trials that it still has.
    identity = json.dumps([game.record(), settings], sort_keys=True, default=str)
    for place, content in code.items():
        identity = identity.replace(place, content)
    digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
    name = f"{config.task().name}-{digest}-seed{seed}"
    return Trial(name, point, seed, problem, settings, file.episodes, file.deterministic)
