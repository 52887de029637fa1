"""The rows of a sweep's table: its policies over their seeds, and the baselines of their tasks."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pcgrl.core import InputError
from pcgrl.core.request import Request
from pcgrl.engine import Task
from pcgrl.evaluation.scorecard import evaluate_baseline
from pcgrl.evaluation.seeds import RUNS, differing, label_of, setting_labels
from pcgrl.models import runs
from pcgrl.models.task_config import TaskConfig
from pcgrl.representations import get_representation
from pcgrl.sweeps.grid import (
    FORMAT_VERSION,
    SweepFile,
    Trial,
    condition_name,
    config_of,
    task_under,
)
from pcgrl.sweeps.table import ADDED_LATER, FIGURES, GENERALISATION, Row, Save, write_table
from pcgrl.system.parsing import check_format_version, read_json_object
from pcgrl.system.storage import write_json

_BASELINES = "baselines"  # in a sweep's folder
_OF_A_TASK: tuple[str, ...] = ("problem", "preset", "size", "budget", "targets", "pins")
_OF_A_CONDITION = ("eval_size", "eval_pins")
_OF_ITS_ACTIONS = ("representation", "options", "agents")  # which only `random` depends on


def tabulate(
    file: SweepFile,
    trials: Sequence[Trial],
    results: Mapping[str, Mapping[str, Any] | None],
    folder: Path,
    save: Save,
) -> None:
    """Writes the table of the finished trials. It measures the baselines that it has not stored."""
    points: dict[str, list[Trial]] = {}
    for trial in trials:
        points.setdefault(json.dumps(trial.point, default=str), []).append(trial)
    rows, baselines, elsewhere, their_baselines = [], dict[str, Row](), [], dict[str, Row]()
    for seeds in points.values():
        done = [result for each in seeds if "success_rate" in (result := results[each.name] or {})]
        rows.append(Row("policy", _settings(seeds, folder), done))
        if done:
            baselines |= dict(_baselines(file, seeds[0], Request(), rows[-1].settings, folder))
        for condition in seeds[0].conditions:
            pins = ", ".join(f"{k}={v}" for k, v in (condition["pins"] or {}).items())
            labels = dict(zip(_OF_A_CONDITION, (str(condition["size"]), pins), strict=True))
            reports = [each["conditions"][condition_name(condition)] for each in done]
            elsewhere.append(Row("policy", {**rows[-1].settings, **labels}, reports))
            shown = {
                k: v for k, v in elsewhere[-1].settings.items() if k.split(".")[0] not in condition
            }
            if done:
                their_baselines |= dict(_baselines(file, seeds[0], condition, shown, folder))
    varied = differing([row.settings for row in rows])
    axes = [name for name in trials[0].point if name in varied or name in _OF_A_TASK[:1]]
    others = [name for name in varied if name not in axes]
    if file.columns is not None:
        others = [name for name in file.columns if name not in axes]
    write_table([*rows, *baselines.values()], axes, others, save)
    if elsewhere:
        write_table(
            [*elsewhere, *their_baselines.values()], [*axes, *_OF_A_CONDITION], [],
            lambda name, data: save(GENERALISATION + name, data),
        )  # fmt: skip


def _settings(seeds: Sequence[Trial], folder: Path) -> dict[str, str]:
    """A run's own record is taken where there is one, as the defaults may have changed since."""
    run = folder / RUNS / seeds[0].name
    is_recorded = (run / runs.CONFIG).is_file()
    config = runs.read_run_config(run) if is_recorded else config_of(seeds[0]).model_dump()
    as_given = {name: label_of(value) for name, value in seeds[0].point.items()}
    return {"preset": "default"} | setting_labels(config) | as_given


def _baselines(
    file: SweepFile, trial: Trial, condition: Request, settings: Mapping[str, str], folder: Path
) -> Iterator[tuple[str, Row]]:
    own = task_under(trial, condition)
    for name in file.baselines:
        task, kept = own, _OF_A_TASK + _OF_ITS_ACTIONS
        if name != "random":
            task = replace(own, representation=get_representation("wide"), agents=1)
            kept = _OF_A_TASK
        greedy_time = name == "greedy" and file.greedy_time
        identity = [TaskConfig.describe(task), trial.episodes, greedy_time]
        identity += ["annealing"] * (name == "search")  # a stored hill climb's figures are weaker
        identity += [trial.name.rpartition("-")[0]] * bool(task.representation.reference)
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:8]
        path = folder / _BASELINES / f"{name}-{digest}.json"
        shown = {k: v for k, v in settings.items() if k.partition(".")[0] in kept + _OF_A_CONDITION}
        yield path.name, Row(name, shown, [_figures(path, task, name, file)])


def _figures(path: Path, task: Task, name: str, file: SweepFile) -> dict[str, Any]:
    if not path.exists():
        figures = evaluate_baseline(task, name, file.episodes, greedy_time=file.greedy_time)
        path.parent.mkdir(exist_ok=True)
        write_json(path, {"format_version": FORMAT_VERSION, **figures})
    figures = read_json_object(path)
    check_format_version(figures.get("format_version"), FORMAT_VERSION, path)
    needed = {"episodes", *FIGURES} - set(ADDED_LATER)
    if not all(isinstance(figures.get(name, ""), int | float | None) for name in needed):
        raise InputError(f"{path} is damaged; delete it to measure that baseline again")
    return figures
