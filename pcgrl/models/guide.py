"""A trained guide, which chooses the edits of a search; and its folder."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.numpy
from pydantic import Field

from pcgrl.core import InputError
from pcgrl.engine import Task
from pcgrl.models.description import weights_do_not_fit
from pcgrl.models.guide_network import Arrays, guidance_of, weight_shapes
from pcgrl.models.model_files import Bookmark, Sha256, read_arrays, write_folder
from pcgrl.models.runs import MODEL
from pcgrl.models.shipped import FOLDER
from pcgrl.models.task_config import MAX_STEPS, TaskConfig
from pcgrl.problems import MissingGameError
from pcgrl.problems.guiding.guide import Guidance
from pcgrl.problems.guiding.inputs import PLANES, TRAITS
from pcgrl.system.parsing import check_format_version, read_json_object
from pcgrl.system.settings import Settings
from pcgrl.version import __version__

FORMAT_VERSION, _FIRST_TRAITS = 2, 14  # the first format had so many traits
GENERAL = FOLDER / "general"  # the guide that comes with pcgrl
_WEIGHT_BYTES = 4 * sum(map(math.prod, weight_shapes().values()))


class StoredGuide(Settings):
    """The content of a guide's model.json."""

    format_version: int
    kind: Literal["guide"]
    pcgrl_version: str
    task: TaskConfig | None  # None: it was trained on many games
    steps: int = Field(ge=0, le=MAX_STEPS)
    # Levels for each million explored states on held-out starts, and how many levels that counts
    rate: float | None = Field(ge=0)
    rate_levels: int = Field(ge=0)
    search_rate: float | None = Field(ge=0)  # the same with no guide
    weights_sha256: Sha256
    optimizer_sha256: Sha256 | None
    bookmark: Bookmark | None


@dataclass
class GuideModel:
    """A guide's weights, the task that it was trained on, and how well it did there."""

    weights: Arrays
    task: Task | None = None
    steps: int = 0
    rate: float | None = None
    rate_levels: int = 0
    search_rate: float | None = None

    @property
    def guidance(self) -> Guidance:
        """The weights, as a search uses them."""
        return guidance_of(self.weights)

    @property
    def score(self) -> float | None:
        """The share of plain search's solver work that it saved on held-out starts."""
        if not self.rate or self.search_rate is None:
            return None
        return max(0.0, 1 - self.search_rate / self.rate)

    def save(self, folder: Path, trainer: tuple[Bookmark, Arrays] | None = None) -> None:
        """Writes it to `folder`, with a bookmark and an optimiser's state for resuming."""
        parts = {"weights": self.weights} | ({"optimizer": trainer[1]} if trainer else {})
        task = self.task and TaskConfig.parse(TaskConfig.describe(self.task))

        def described(digests: dict[str, str]) -> Settings:
            return StoredGuide(
                format_version=FORMAT_VERSION, kind="guide", pcgrl_version=__version__, task=task,
                steps=self.steps, rate=self.rate, rate_levels=self.rate_levels,
                search_rate=self.search_rate, weights_sha256=digests["weights"],
                optimizer_sha256=digests.get("optimizer"), bookmark=trainer and trainer[0],
            )  # fmt: skip

        files = {kind: safetensors.numpy.save(dict(arrays)) for kind, arrays in parts.items()}
        write_folder(folder, files, described)


def load_guide(folder: Path) -> GuideModel:
    """Returns the guide in a model folder. Raises InputError if it is damaged or too new."""
    stored = _stored(folder)
    try:
        weights = read_arrays(folder, "weights", stored.weights_sha256, _WEIGHT_BYTES)
    except InputError:  # a running trainer may have replaced it between our two reads
        stored = _stored(folder)
        weights = read_arrays(folder, "weights", stored.weights_sha256, _WEIGHT_BYTES)
    weights = _with_all_traits(weights)
    shapes = {name: each.shape for name, each in weights.items()}
    if shapes != weight_shapes() or any(each.dtype != np.float32 for each in weights.values()):
        raise weights_do_not_fit(folder)
    try:
        task = stored.task.task() if stored.task else None
    except MissingGameError as error:
        raise MissingGameError(f"{folder / MODEL}: {error}") from None
    except InputError as error:
        raise InputError(f"{folder / MODEL} is damaged: {error}") from None
    rates = stored.rate, stored.rate_levels, stored.search_rate
    return GuideModel(weights, task, stored.steps, *rates)


def load_guide_trainer(folder: Path) -> tuple[Bookmark, Arrays]:
    """Returns what resuming needs beside the weights. Raises InputError if `folder` lacks it."""
    stored = _stored(folder)
    if stored.bookmark is None or stored.optimizer_sha256 is None:
        raise InputError(f"{folder} has no optimiser to resume with; use --init-from")
    optimizer = read_arrays(folder, "optimizer", stored.optimizer_sha256, 3 * _WEIGHT_BYTES)
    return stored.bookmark, _with_all_traits(optimizer)


def _with_all_traits(arrays: Arrays) -> Arrays:
    """Gives the traits that an earlier guide did not see weights of zero."""
    ends = {PLANES + _FIRST_TRAITS: (1,), 2 * _FIRST_TRAITS: (0.5, 1)}  # of each list of traits
    found = dict(arrays)
    for name, each in arrays.items():
        for end in reversed(ends.get(each.shape[1], ()) if each.ndim > 1 else ()):
            places = [int(end * each.shape[1])] * (TRAITS - _FIRST_TRAITS)
            found[name] = np.insert(found[name], places, 0, axis=1)
    return found


@functools.cache
def general_guide() -> GuideModel:
    """Returns the guide that comes with pcgrl, for any game."""
    return load_guide(GENERAL)


def _stored(folder: Path) -> StoredGuide:
    content = read_json_object(folder / MODEL)
    check_format_version(content.get("format_version"), FORMAT_VERSION, folder / MODEL)
    try:
        return StoredGuide.parse(content)
    except InputError as error:
        raise InputError(f"{folder / MODEL} is damaged: {error}") from None
