"""A trained generator, and its folder: JSON and safetensors, with no pickle."""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from pydantic import Field

from pcgrl.core import InputError
from pcgrl.core.arrays import Floats, Ints
from pcgrl.engine import Engine, Task
from pcgrl.engine.features import observe
from pcgrl.runs import MODEL, model_folder
from pcgrl.storage import (
    PathLike,
    aside,
    check_format_version,
    read_json_object,
    write_atomically,
    write_json,
)
from pcgrl.training.config import NetworkConfig, TaskConfig
from pcgrl.training.networks import Network, build_network
from pcgrl.version import __version__

FORMAT_VERSION = 1
_HEADER_ALLOWANCE = 2**20
_CELLS_IN_A_PASS = 16_384  # a forward pass that stays in the CPU's cache


class _Description(TaskConfig):
    """The content of model.json."""

    format_version: int
    pcgrl_version: str
    rules_version: int
    network: NetworkConfig
    steps: int = Field(ge=0)
    score: float | None
    weights_sha256: str = Field(pattern=r"^[0-9a-f]{64}$")


@dataclass(frozen=True)
class Model:
    """A policy for `rollout`, with the task that it was trained on."""

    task: Task
    config: NetworkConfig
    network: Network
    steps: int = 0
    score: float | None = None  # success on the held-out starts, where that was measured

    needs_analysis = True

    def action_weights(self, engine: Engine, rows: Ints) -> Floats:
        features = observe(engine, rows, self.config.view)
        device = next(self.network.parameters()).device
        at_once = max(1, _CELLS_IN_A_PASS // features["map"][0, :, :, 0].size)
        weights = np.empty(features["mask"].shape)
        with torch.inference_mode():
            for first in range(0, len(rows), at_once):
                some = slice(first, first + at_once)
                inputs = {k: torch.from_numpy(v[some]).to(device) for k, v in features.items()}
                weights[some] = self.network(inputs)[0].softmax(dim=1).cpu().numpy()
        return weights

    def save(self, folder: PathLike) -> None:
        """At every moment `folder` is absent, or a whole model: the earlier one or this."""
        folder = Path(folder)
        if folder.exists():
            self._write(folder)
            return
        temporary = aside(folder)
        try:
            temporary.mkdir(parents=True, exist_ok=True)
            self._write(temporary)
            temporary.rename(folder)
        finally:
            shutil.rmtree(temporary, ignore_errors=True)

    def _write(self, folder: Path) -> None:
        tensors = {k: v.cpu().contiguous() for k, v in self.network.state_dict().items()}
        weights = safetensors.torch.save(tensors)
        description = _Description(
            **TaskConfig.describe(self.task),
            format_version=FORMAT_VERSION,
            pcgrl_version=__version__,
            rules_version=self.task.problem.version,
            network=self.config,
            steps=self.steps,
            score=self.score,
            weights_sha256=hashlib.sha256(weights).hexdigest(),
        )
        # The weights are named after their content, so one rename switches both files.
        weights_path = _weights_path(folder, description)
        write_atomically(weights_path, weights)
        write_json(folder / MODEL, description.model_dump())
        for old in folder.glob("weights-*.safetensors"):
            if old != weights_path:
                old.unlink()


def load_model(source: PathLike) -> Model:
    """The model in a model folder, or a run's best."""
    folder = model_folder(Path(source))
    if folder is None:
        raise InputError(f"{source} holds no model: there is no {MODEL} in it or in its best/")
    description = _read_description(folder / MODEL)
    try:
        return _load(folder, description)
    except InputError:
        # A running trainer may have replaced the model between our two reads.
        if (newer := _read_description(folder / MODEL)) == description:
            raise
        return _load(folder, newer)


def _weights_path(folder: Path, description: _Description) -> Path:
    return folder / f"weights-{description.weights_sha256[:12]}.safetensors"


def _read_description(path: Path) -> _Description:
    content = read_json_object(path)
    check_format_version(content.get("format_version"), FORMAT_VERSION, path)
    try:
        description = _Description.parse(content)
        problem = description.task().problem
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if description.rules_version != problem.version:
        raise InputError(
            f"{path} was trained on version {description.rules_version} of {problem.name}'s "
            f"rules; this pcgrl has version {problem.version}"
        )
    return description


def _load(folder: Path, description: _Description) -> Model:
    task, path = description.task(), _weights_path(folder, description)
    with torch.device("meta"):  # shapes only, so that a wrong description allocates nothing
        network = build_network(task, description.network)
    expected = network.state_dict()
    try:
        with path.open("rb") as file:
            most = sum(tensor.nbytes for tensor in expected.values()) + _HEADER_ALLOWANCE
            weights = file.read(min(most, path.stat().st_size))
        if hashlib.sha256(weights).hexdigest() != description.weights_sha256:
            raise InputError(f"{path} is damaged: its checksum is not the one in {MODEL}")
        tensors = safetensors.torch.load(weights)
    except OSError as error:
        raise InputError(f"{folder} is damaged: {path.name}: {error.strerror}") from None
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    found, wanted = ({k: (v.shape, v.dtype) for k, v in t.items()} for t in (tensors, expected))
    if found != wanted:
        raise InputError(f"{folder} is damaged: its weights do not fit the network in {MODEL}")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path} is damaged: some weights are not finite numbers")
    network.load_state_dict(tensors, assign=True)
    return Model(task, description.network, network.eval(), description.steps, description.score)
