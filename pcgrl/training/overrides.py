"""From presets, a config file and overrides to one checked TrainConfig."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pcgrl.core import InputError
from pcgrl.runs import RUN_FORMAT_VERSION
from pcgrl.storage import PathLike, check_format_version, read_json_object, read_small_text
from pcgrl.training.config import TaskConfig, TrainConfig
from pcgrl.training.presets import preset

DEFAULT_SECONDS = 300.0


def build_config(
    file: PathLike | Mapping[str, Any] | None, *overrides: Mapping[str, Any]
) -> TrainConfig:
    """Later sources win: the pairing's preset, then `file`, then each of `overrides`."""
    from_file = file if isinstance(file, Mapping) else _read(Path(file)) if file else {}
    given: dict[str, Any] = {"time": DEFAULT_SECONDS}
    for source in (from_file, *overrides):
        if source.get("time") is not None or source.get("steps") is not None:
            given |= {"time": None, "steps": None}
        given = _merged(given, source)
    task = TaskConfig.parse({k: v for k, v in given.items() if k in TaskConfig.model_fields}).task()
    config = TrainConfig.parse(_merged(_merged({}, preset(task)), given))
    return config.model_copy(update=TaskConfig.describe(config.task()))


def _merged(base: Mapping[str, Any], update: Mapping[str, Any]) -> dict[str, Any]:
    """`update` may be nested, or have dotted keys."""
    merged = dict(base)
    for key, value in update.items():
        name, _, inner = str(key).partition(".")
        change = {inner: value} if inner else value
        if isinstance(change, Mapping):
            old = merged.get(name)
            change = _merged(old if isinstance(old, Mapping) else {}, change)
        merged[name] = change
    return merged


def _read(path: Path) -> dict[str, Any]:
    """A TOML file, or a JSON one such as a run's config.json."""
    if path.suffix.lower() == ".json":
        content = read_json_object(path)
    else:
        try:
            content = tomllib.loads(read_small_text(path))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"{path} is not valid TOML: {error}") from None
    check_format_version(content.pop("format_version", 1), RUN_FORMAT_VERSION, path)
    content.pop("pcgrl_version", None)
    return content
