"""A trained generator, and its folder: JSON and safetensors, with no pickle."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import safetensors.torch
import torch
from pydantic import Field
from torch import Tensor

from pcgrl.core import InputError
from pcgrl.engine import Task
from pcgrl.engine.features import Features
from pcgrl.models.description import Description
from pcgrl.models.network_policy import NetworkPolicy, Singles
from pcgrl.models.networks import AnyNetwork, blank_network
from pcgrl.models.runs import MODEL, model_folder
from pcgrl.models.shipped import shipped_folder
from pcgrl.system.settings import Settings
from pcgrl.system.storage import PathLike, aside, read_json_object, write_atomically, write_json
from pcgrl.system.user_parts import Parts, is_reference

_HEADER_ALLOWANCE = 2**20
_Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Bookmark(Settings):
    """How far a run and its logs had come when a model was saved."""

    seconds: float = Field(0.0, ge=0, le=1e10)
    episodes: int = Field(0, ge=0)
    monitor_bytes: list[Annotated[int, Field(ge=0)]] = []  # by rank


class TrainerState(NamedTuple):
    """What resuming needs beside the weights."""

    bookmark: Bookmark
    optimizer: Mapping[str, Tensor]


class _Stored(Description):
    """The content of model.json."""

    weights_sha256: _Sha256
    optimizer_sha256: _Sha256 | None = None
    bookmark: Bookmark | None = None
    score_episodes: int | None = Field(None, ge=1)


class Model(NetworkPolicy):
    """A policy for `rollout`, with the task that it was trained on."""

    def __init__(
        self, task: Task, network: AnyNetwork, steps: int = 0, score: float | None = None
    ) -> None:
        self.network, self.config = network, network.config
        self.steps, self.score = steps, score
        # With this many episodes, `evaluate` gives the score. None where it may give another.
        self.score_episodes: int | None = None
        config = network.config
        super().__init__(task, config.sight, config.memory_shape, config.fits_any_size(task))

    @property
    def parts(self) -> list[str]:
        """The `FILE.py:Class` of its own representation and middleware, where it has those."""
        return list(
            filter(is_reference, (self.task.representation.reference, self.config.middleware))
        )

    def multiply_adds(self, task: Task) -> int:
        return self.config.multiply_adds(task)

    def _run(self, features: Features, memory: Singles | None) -> tuple[Singles, Singles | None]:
        device = next(self.network.parameters()).device
        with torch.inference_mode():
            inputs = {name: torch.as_tensor(part, device=device) for name, part in features.items()}
            before = None if memory is None else torch.as_tensor(memory, device=device)
            logits, _, after = self.network(inputs, before)
        return logits.cpu().numpy(), None if after is None else after.cpu().numpy()

    def save(self, folder: PathLike, trainer: TrainerState | None = None) -> None:
        """Writes the model, and the state of `trainer` if it is to be resumed, to `folder`.

        At every moment the folder is absent or holds a whole model: the earlier one or this.
        """
        folder = Path(folder)
        if folder.exists():
            self._write(folder, trainer)
            return
        temporary = aside(folder)
        try:
            temporary.mkdir(parents=True, exist_ok=True)
            self._write(temporary, trainer)
            temporary.rename(folder)
        finally:
            shutil.rmtree(temporary, ignore_errors=True)

    def _write(self, folder: Path, trainer: TrainerState | None) -> None:
        # Tensor files are named after their content, so that one rename switches them all.
        parts = {"weights": self.network.state_dict()}
        if trainer:
            parts["optimizer"] = dict(trainer.optimizer)
        digests = {}
        for kind, tensors in parts.items():
            data = safetensors.torch.save(portable(tensors))
            digests[kind] = hashlib.sha256(data).hexdigest()
            write_atomically(_tensor_path(folder, kind, digests[kind]), data)
        stored = _Stored.of(
            self.task, self.config, steps=self.steps, score=self.score,
            weights_sha256=digests["weights"], optimizer_sha256=digests.get("optimizer"),
            bookmark=trainer and trainer.bookmark, score_episodes=self.score_episodes,
        )  # fmt: skip
        write_json(folder / MODEL, stored.model_dump())
        current = {_tensor_path(folder, kind, digest) for kind, digest in digests.items()}
        for kind in ("weights", "optimizer"):
            for old in set(folder.glob(f"{kind}-*.safetensors")) - current:
                with suppress(PermissionError):  # Windows keeps an open file until the next save
                    old.unlink()


def portable(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Returns copies that safetensors takes: on the CPU, contiguous, and sharing no memory."""
    return {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}


def load_model(source: PathLike, parts: Parts = ()) -> Model:
    """Returns a trained model, which is a source for `evaluate` and `generate`.

    Args:
        source: A model folder; a run, for its best model; or a game, for its shipped one.
        parts: The files that hold its own representation or middleware. They are run.

    Raises:
        InputError: There is no whole model there, or it needs code that has not been named.
    """
    folder = model_folder(Path(source)) or shipped_folder(os.fspath(source))
    if folder is None and not Path(source).is_dir():
        raise InputError(f"{source} holds no model: give a run folder from `pcgrl train`")
    if folder is None:
        raise InputError(f"{source} holds no model: there is no {MODEL} in it or in its best/")
    stored = _read_stored(folder, parts)
    try:
        return _load(folder, stored)
    except InputError:
        # A running trainer may have replaced the model between our two reads.
        if (newer := _read_stored(folder, parts)) == stored:
            raise
        return _load(folder, newer)


def load_trainer_state(folder: Path, model: Model) -> TrainerState:
    """Returns what resuming `model` needs. Raises InputError if `folder` lacks it."""
    stored = _read_stored(folder, model.parts)
    if stored.bookmark is None or stored.optimizer_sha256 is None:
        raise InputError(f"{folder} has no optimiser to resume with; use --init-from")
    most = 3 * sum(tensor.nbytes for tensor in model.network.parameters())
    return TrainerState(
        stored.bookmark, _read_tensors(folder, "optimizer", stored.optimizer_sha256, most)
    )


def _tensor_path(folder: Path, kind: str, digest: str) -> Path:
    return folder / f"{kind}-{digest[:12]}.safetensors"


def _read_stored(folder: Path, parts: Parts) -> _Stored:
    return _Stored.read(read_json_object(folder / MODEL), folder / MODEL, parts)


def _read_tensors(folder: Path, kind: str, digest: str, most_bytes: int) -> dict[str, Tensor]:
    path = _tensor_path(folder, kind, digest)
    try:
        with path.open("rb") as file:
            data = file.read(min(most_bytes + _HEADER_ALLOWANCE, path.stat().st_size))
        if hashlib.sha256(data).hexdigest() != digest:
            raise InputError(f"{path} is damaged: its checksum is not the one in {MODEL}")
        tensors = safetensors.torch.load(data)
    except OSError as error:
        raise InputError(f"{folder} is damaged: {path.name}: {error.strerror}") from None
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path} is damaged: some of its numbers are not finite")
    return tensors


def _load(folder: Path, stored: _Stored) -> Model:
    most = sum(
        tensor.nbytes
        for tensor in blank_network(stored.task(), stored.network).state_dict().values()
    )
    tensors = _read_tensors(folder, "weights", stored.weights_sha256, most)
    model = Model(stored.task(), network_of(stored, tensors, folder), stored.steps, stored.score)
    model.score_episodes = stored.score_episodes
    return model


def network_of(stored: Description, tensors: Mapping[str, Tensor], where: object) -> AnyNetwork:
    """Returns the described network with these weights. Raises InputError if they do not fit."""
    network = blank_network(stored.task(), stored.network)
    expected = network.state_dict()
    found, wanted = ({k: (v.shape, v.dtype) for k, v in t.items()} for t in (tensors, expected))
    if found != wanted:
        raise InputError(f"{where} is damaged: its weights do not fit the network that it names")
    network.load_state_dict(tensors, assign=True)
    return network.eval()
