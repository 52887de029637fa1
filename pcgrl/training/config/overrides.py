"""From presets, a config file and overrides to one checked TrainConfig."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pcgrl.core import InputError
from pcgrl.engine import Task
from pcgrl.models.network_config import PUBLISHED, NetworkConfig
from pcgrl.models.runs import MACHINE, RUN_FORMAT_VERSION
from pcgrl.models.task_config import TaskConfig
from pcgrl.problems import STYLE_KEYS
from pcgrl.problems.custom import published
from pcgrl.system.parsing import (
    MAX_DEPTH,
    check_format_version,
    parse_toml,
    read_json_object,
    read_small_text,
)
from pcgrl.system.processes import cores
from pcgrl.system.settings import flattened
from pcgrl.system.storage import PathLike
from pcgrl.training.config.presets import preset
from pcgrl.training.config.schema import TrainConfig

DEFAULT_SECONDS = 300.0
# What a run did if it is older than these settings, whatever today's presets say
_BEFORE_THE_CHOICE = {"algorithm": "ppo", "goal_reward": 0.0, "optimizer": {"muon_decay": 0.0}}
_BEFORE_THE_CHOICE |= {
    "network": {"explorer_planes": False},
    "temperature": 1.0,
    "symmetric": False,
}


def gathered(
    file: PathLike | Mapping[str, Any] | None, *overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """Merges a file's settings and `overrides`, whose keys may be dotted. Later ones win."""
    from_file = file if isinstance(file, Mapping) else _read(Path(file)) if file else {}
    given: dict[str, Any] = {}
    for source in (from_file, *overrides):
        if source.get("time") is not None or source.get("steps") is not None:
            given |= {"time": None, "steps": None}
        given = _merged(given, source)
    return given


def is_of_a_run(file: PathLike | Mapping[str, Any] | None) -> bool:
    """Returns whether `file` is a run's config.json, which lists idle settings with the others."""
    if not file or isinstance(file, Mapping) or Path(file).suffix.lower() != ".json":
        return False
    return "pcgrl_version" in read_json_object(Path(file))


def build_config(
    file: PathLike | Mapping[str, Any] | None, *overrides: Mapping[str, Any]
) -> TrainConfig:
    """Returns the pairing's defaults under the settings of `gathered`, checked.

    Raises InputError for an unknown setting, a wrong value or an impossible combination.
    """
    given = gathered(file, *overrides)
    if given.get("preset") == PUBLISHED and given.get("problem") in published.PUBLISHED:
        record = given.get("game") or {}
        if record.keys() <= STYLE_KEYS:  # and not a user's game of the same name
            given["game"] = {**record, "preset": PUBLISHED}
    defaults = preset(TaskConfig.within(given).task(), flattened(given))
    config = TrainConfig.parse(gathered({"time": DEFAULT_SECONDS}, defaults, given))
    config.network.check_against(config.task())
    return config.model_copy(update=TaskConfig.describe(config.task()))


def default_network(task: Task) -> NetworkConfig:
    """Returns the network that `pcgrl train` would use for `task`, with `algorithm=ppo`."""
    return NetworkConfig.parse(gathered(preset(task, {"algorithm": "ppo"}))["network"])


def recorded_settings(content: Mapping[str, Any], where: object) -> dict[str, Any]:
    """Returns the settings in a config file. Raises InputError if it is of a newer format."""
    check_format_version(content.get("format_version", 1), RUN_FORMAT_VERSION, where)
    notes = ("format_version", "pcgrl_version", MACHINE)
    settings = {k: v for k, v in content.items() if k not in notes}
    if settings.get("algorithm") == "guided":
        return settings
    if "pcgrl_version" in content:
        teacher = {"imitation": {"moves": 0}} if "imitation" in settings else {}
        settings = _merged(_BEFORE_THE_CHOICE | teacher, settings)
    if "pcgrl_version" in content and MACHINE not in content:
        # Such a run's file holds what `auto` took on its machine, which may not suit this one.
        if settings.get("precision") == "bfloat16":
            settings["precision"] = "auto"
        if isinstance(threads := settings.get("threads"), int) and threads > cores():
            settings["threads"] = None
    return settings


def _merged(base: Mapping[str, Any], update: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in update.items():
        if str(key).count(".") > MAX_DEPTH:
            raise InputError(f"the setting {str(key)[:40]}... has more than {MAX_DEPTH} parts")
        name, _, inner = str(key).partition(".")
        change = {inner: value} if inner else value
        if isinstance(change, Mapping) and name != "game":  # whose keys are the user's words
            old = merged.get(name)
            change = _merged(old if isinstance(old, Mapping) else {}, change)
        merged[name] = change
    return merged


def _read(path: Path) -> dict[str, Any]:
    """A TOML file, or a JSON one such as a run's config.json."""
    if path.suffix.lower() == ".json":
        return recorded_settings(read_json_object(path), path)
    return recorded_settings(parse_toml(read_small_text(path), path), path)
