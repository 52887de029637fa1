"""The layout of a run folder."""

import shutil
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from pcgrl.core import InputError
from pcgrl.storage import check_format_version, check_writable, read_json_object, write_json
from pcgrl.version import __version__

RUN_FORMAT_VERSION = 1
CONFIG, PROGRESS, MONITOR, BEST, LATEST = "config.json", "progress.csv", "monitor", "best", "latest"
CHECKPOINTS = "checkpoints"  # those saved by hand, from the viewer
MODEL = "model.json"


def unused_run_folder(problem: str, representation: str) -> Path:
    """`runs/maze-wide`, or `runs/maze-wide-2` and so on where that is taken."""
    endings = (f"-{number}" if number > 1 else "" for number in count(1))
    paths = (Path("runs", f"{problem}-{representation}{ending}") for ending in endings)
    return next(path for path in paths if not path.exists())


def check_new_run(folder: Path, force: bool) -> None:
    check_writable(folder, force=force, folder=True)
    if folder.exists() and any(folder.iterdir()):
        try:
            read_run_config(folder)
        except InputError:
            raise InputError(f"{folder} is not a run, so --force will not replace it") from None


def create_run(folder: Path, config: Mapping[str, Any]) -> None:
    """Start a run. Of an earlier one in `folder`, only what training wrote is removed."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (MONITOR, BEST, LATEST):
        shutil.rmtree(folder / name, ignore_errors=True)
    for log in (folder / PROGRESS, *folder.glob("events.out.tfevents.*")):
        log.unlink(missing_ok=True)
    versions = {"format_version": RUN_FORMAT_VERSION, "pcgrl_version": __version__}
    write_json(folder / CONFIG, versions | dict(config))


def read_run_config(folder: Path) -> dict[str, Any]:
    if not (folder / CONFIG).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {CONFIG}")
    config = read_json_object(folder / CONFIG)
    check_format_version(config.get("format_version"), RUN_FORMAT_VERSION, folder / CONFIG)
    return config


def model_folder(source: Path) -> Path | None:
    """`source` if it is a model folder; a run's best model, or its latest while it has none."""
    for folder in (source, source / BEST, source / LATEST):
        if (folder / MODEL).exists() or (folder != source and folder.is_dir()):
            return folder
    return None
