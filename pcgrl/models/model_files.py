"""A model's folder: JSON and safetensors, with no pickle."""

import hashlib
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field

from pcgrl.core import InputError
from pcgrl.engine import Task
from pcgrl.models.description import Description
from pcgrl.models.runs import MODEL, TENSOR_FILES
from pcgrl.system.parsing import read_json_object
from pcgrl.system.settings import Settings
from pcgrl.system.storage import temp_path, write_atomically, write_json
from pcgrl.system.user_parts import Parts

if TYPE_CHECKING:
    from torch import Tensor

    from pcgrl.models.networks import AnyNetwork

Arrays = Mapping[str, NDArray[Any]]
_Describer = Callable[[dict[str, str]], Settings]  # is given each tensor file's checksum

_HEADER_ALLOWANCE = 2**20
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Bookmark(Settings):
    """How far a run and its logs had come when a model was saved."""

    seconds: float = Field(0.0, ge=0, le=1e10)
    episodes: int = Field(0, ge=0)
    monitor_bytes: list[Annotated[int, Field(ge=0)]] = []  # by rank
    has_imitated: bool = False  # so that a run that is made longer does not go back to that
    tried_edits: int | None = Field(None, ge=0)  # by the teacher. None: they were not counted


class TrainerState(NamedTuple):
    """What resuming needs beside the weights."""

    bookmark: Bookmark
    optimizer: Mapping[str, "Tensor"]


class StoredModel(Description):
    """The content of model.json."""

    weights_sha256: Sha256
    optimizer_sha256: Sha256 | None = None
    bookmark: Bookmark | None = None
    score_episodes: int | None = Field(None, ge=1)


def write_model(
    folder: Path, task: Task, network: "AnyNetwork", trainer: TrainerState | None, **about: Any
) -> None:
    """Writes a policy. `about` holds more of model.json."""
    from pcgrl.models.tensors import as_bytes

    def described(digests: dict[str, str]) -> Settings:
        return StoredModel.of(
            task, network.config, weights_sha256=digests["weights"],
            optimizer_sha256=digests.get("optimizer"), bookmark=trainer and trainer.bookmark,
            **about,
        )  # fmt: skip

    parts = {"weights": network.state_dict()} | ({"optimizer": dict(trainer[1])} if trainer else {})
    write_folder(folder, {kind: as_bytes(tensors) for kind, tensors in parts.items()}, described)


def write_folder(folder: Path, files: Mapping[str, bytes], described: _Describer) -> None:
    """Writes tensor `files` by their kind, and model.json, so that no part is ever seen alone."""
    if folder.exists():
        _write(folder, files, described)
        return
    temporary = temp_path(folder)
    try:
        temporary.mkdir(parents=True, exist_ok=True)
        _write(temporary, files, described)
        temporary.rename(folder)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def _write(folder: Path, files: Mapping[str, bytes], described: _Describer) -> None:
    # Tensor files are named after their content, so that one rename switches them all.
    digests = {kind: hashlib.sha256(data).hexdigest() for kind, data in files.items()}
    for kind, data in files.items():
        write_atomically(_tensor_path(folder, kind, digests[kind]), data)
    write_json(folder / MODEL, described(digests).model_dump())
    current = {_tensor_path(folder, kind, digest) for kind, digest in digests.items()}
    for name in TENSOR_FILES:
        for old in set(folder.glob(name)) - current:
            with suppress(PermissionError):  # Windows keeps an open file until the next save
                old.unlink()


def _tensor_path(folder: Path, kind: str, digest: str) -> Path:
    return folder / f"{kind}-{digest[:12]}.safetensors"


def read_stored(folder: Path, parts: Parts) -> StoredModel:
    """Returns the content of model.json. Raises InputError if it is damaged, or needs `parts`."""
    return StoredModel.read(read_json_object(folder / MODEL), folder / MODEL, parts)


def read_arrays(folder: Path, kind: str, digest: str, most_bytes: int) -> Arrays:
    """Returns the tensors of a `kind`. Raises InputError if their file is damaged."""
    path = _tensor_path(folder, kind, digest)
    try:
        with path.open("rb") as file:
            data = file.read(min(most_bytes + _HEADER_ALLOWANCE, path.stat().st_size))
        if hashlib.sha256(data).hexdigest() != digest:
            raise InputError(f"{path} is damaged: its checksum is not the one in {MODEL}")
        arrays = safetensors.numpy.load(data)
    except OSError as error:
        raise InputError(f"{folder} is damaged: {path.name}: {error.strerror}") from None
    except (safetensors.SafetensorError, KeyError) as error:  # the key is a type of number
        raise InputError(f"{path} is damaged: {error}") from None
    if not all(np.isfinite(each).all() for each in arrays.values()):
        raise InputError(f"{path} is damaged: some of its numbers are not finite")
    return arrays
