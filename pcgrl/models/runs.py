"""The layout of a run folder."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any

from pcgrl.core import InputError
from pcgrl.system.claims import Claim, check_writable, take_lock
from pcgrl.system.parsing import check_format_version, read_json_object
from pcgrl.system.storage import write_json
from pcgrl.version import __version__

RUN_FORMAT_VERSION = 1
CONFIG, PROGRESS, MONITOR, BEST, LATEST = "config.json", "progress.csv", "monitor", "best", "latest"
TRIED_COLUMN = "time/tried_edits"  # of PROGRESS: the edits that the teacher has tried
CHECKPOINTS = "checkpoints"  # those saved by hand, from the viewer
MODEL = "model.json"
TENSOR_FILES = [f"{kind}-{'[0-9a-f]' * 12}.safetensors" for kind in ("weights", "optimizer")]
MACHINE = "machine"  # in CONFIG: the device, threads and precision that the last trainer took
EVENTS = "events.out.tfevents.*"
_LOCK = ".lock"


def check_trainer_is_installed() -> None:
    """Raises InputError without SB3, which needs a newer PyTorch than Intel Macs have."""
    if not find_spec("stable_baselines3"):
        raise InputError("training needs stable-baselines3, which pip cannot install on Intel Macs")


def usual_run_folder(name: str) -> Path:
    """Returns the folder of a run that was given no `--out`."""
    return Path("runs", name)


def unused_run_folder(name: str) -> Path:
    """Returns `runs/NAME`, or `runs/NAME-2` and so on where that is taken."""
    paths = (usual_run_folder(f"{name}-{number}" if number > 1 else name) for number in count(1))
    return next(path for path in paths if not path.exists())


def check_new_run(folder: Path, force: bool) -> None:
    """Raises InputError unless `folder` is free, or holds a run that `force` may replace."""
    is_run = (folder / CONFIG).is_file()
    if is_run and not force:
        raise InputError(f"{folder} already exists; pass --resume, --force or another --out")
    check_writable(folder, force=force, folder=True)
    if any(folder.glob("[!.]*")):
        try:
            read_run_config(folder)
        except InputError:
            raise InputError(f"{folder} is not a run, so --force will not replace it") from None


def claim_run(folder: Path, force: bool) -> Claim:
    """Claims `folder` for a new run. Raises InputError as `check_new_run` does."""
    check_new_run(folder, force)
    return Claim(folder, force=force, files=_run_files)


def model_files(folder: Path) -> list[Path]:
    """Returns the files of a run's two models, in an order of replacing that keeps each whole."""
    names = (*TENSOR_FILES, MODEL)
    return [
        path for each in (BEST, LATEST) for name in names for path in (folder / each).glob(name)
    ]


def _run_files(folder: Path) -> list[Path]:
    logs = (f"{MONITOR}/*.monitor.csv", EVENTS, PROGRESS, CONFIG)
    return [*model_files(folder), *(path for name in logs for path in folder.glob(name))]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds the folder's lock until exit or death. Raises InputError if another trainer has it."""
    with ExitStack() as held:
        if not take_lock(folder / _LOCK, held):
            raise InputError(f"another trainer is writing to {folder}")
        yield


def open_run(folder: Path, config: Mapping[str, Any]) -> None:
    """Records the settings, and removes the hidden files of a trainer that was killed."""
    unwanted = [
        path for part in (".", MONITOR, BEST, LATEST) for path in (folder / part).glob(".*.partial")
    ]
    for path in unwanted:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    versions = {"format_version": RUN_FORMAT_VERSION, "pcgrl_version": __version__}
    write_json(folder / CONFIG, versions | dict(config))


def read_run_config(folder: Path) -> dict[str, Any]:
    """Returns a run's config.json. Raises InputError if it is missing, damaged or too new."""
    if not (folder / CONFIG).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {CONFIG}")
    config = read_json_object(folder / CONFIG)
    check_format_version(config.get("format_version"), RUN_FORMAT_VERSION, folder / CONFIG)
    return config


def model_folder(source: Path) -> Path | None:
    """Returns `source` if it is a model folder, a run's best or else latest model, or None."""
    for folder in (source, source / BEST, source / LATEST):
        if (folder / MODEL).exists() or (folder != source and folder.is_dir()):
            return folder
    return None


def holds_guide(folder: Path | None) -> bool:
    """Returns whether a model folder holds a guide, and not a policy that edits by itself."""
    if folder is None or not (folder / MODEL).is_file():
        return False
    return read_json_object(folder / MODEL).get("kind") == "guide"
