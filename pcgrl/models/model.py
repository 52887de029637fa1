"""A trained generator."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pcgrl.core import InputError
from pcgrl.core.arrays import Floats, Ints, Singles
from pcgrl.engine import Engine, Task
from pcgrl.engine.features import Features
from pcgrl.engine.placement import useful_actions
from pcgrl.models.compiled_network import (
    CompiledNetwork,
    can_compile,
    log_probabilities,
    weight_shapes,
)
from pcgrl.models.description import weights_do_not_fit
from pcgrl.models.idle_scores import IdleScores
from pcgrl.models.model_files import (
    Arrays,
    StoredModel,
    TrainerState,
    read_arrays,
    read_stored,
    write_model,
)
from pcgrl.models.network_config import NetworkConfig
from pcgrl.models.network_policy import NetworkPolicy
from pcgrl.models.runs import MODEL, holds_guide, model_folder
from pcgrl.models.shipped import shipped_folder
from pcgrl.system.storage import PathLike
from pcgrl.system.user_parts import Parts, is_reference

if TYPE_CHECKING:
    from pcgrl.models.networks import AnyNetwork


class _Weights(NamedTuple):
    """A network as it was read, which torch has not yet been given."""

    config: NetworkConfig
    arrays: Arrays


class Model(NetworkPolicy):
    """A policy for `rollout`, with the task that it was trained on.

    The usual networks run without torch, which takes a second to import.
    """

    def __init__(
        self,
        task: Task,
        network: "AnyNetwork | _Weights",
        steps: int = 0,
        score: float | None = None,
    ) -> None:
        self._network, self.config = network, network.config
        self.steps, self.score = steps, score
        # With this many episodes, `evaluate` gives the score. None where it may give another.
        self.score_episodes: int | None = None
        config = network.config
        super().__init__(task, config.sight, config.memory_shape, config.fits_any_size(task))
        self._can_compile = can_compile(task, config)
        self._idle = WeakKeyDictionary[Engine, IdleScores]()
        self._task_as_read = task
        self._as_read = CompiledNetwork(*network) if isinstance(network, _Weights) else None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": {}}

    @property
    def network(self) -> "AnyNetwork":
        """The torch module, whose weights the model follows from now on."""
        if not isinstance(self._network, _Weights):
            return self._network
        from pcgrl.models.tensors import as_tensors, network_of

        config, arrays = self._network
        self.network = network = network_of(self._task_as_read, config, as_tensors(arrays), MODEL)
        return network

    @network.setter
    def network(self, network: "AnyNetwork") -> None:
        self._network, self._as_read = network, None

    @property
    def parts(self) -> list[str]:
        """The `FILE.py:Class` of its own representation and middleware, where it has those."""
        names = self.task.representation.reference, self.config.middleware
        return list(filter(is_reference, names))

    def multiply_adds(self, task: Task) -> int:
        return self.config.multiply_adds(task)

    def action_weights(self, engine: Engine, agents: Ints) -> Floats:
        task, rows, idle = engine.task, agents // engine.task.agents, self._idle.get(engine)
        # Through an episode, the weights are taken to stay as they were at its start.
        if idle is None or idle.task is not task or not engine.steps[rows].all():
            if not (self.sight.sees_whole_level(task) and (compiled := self.compiled())):
                return super().action_weights(engine, agents)
            idle = self._idle[engine] = IdleScores(engine, compiled)
        idle.refresh(engine, rows, self.sight)
        cursors, steers = engine.cursors[agents], task.representation.steers_cursor
        logits = idle.network.cursor_logits(idle.scores, idle.placeable, rows, cursors, steers)
        mask = useful_actions(engine, agents, self.sight.edits_per_cell)
        return np.exp(log_probabilities(logits, mask)).astype(np.float64)

    def compiled(self) -> CompiledNetwork | None:
        """Returns the network as our kernels run it, if they can. Torch's weights are read anew."""
        if self._as_read or not self._can_compile:
            return self._as_read
        weights = dict(self.network.named_parameters())
        if not all(each.is_cpu for each in weights.values()):
            return None
        return CompiledNetwork(self.config, {k: v.detach().numpy() for k, v in weights.items()})

    def _run(self, features: Features, memory: Singles | None) -> tuple[Singles, Singles | None]:
        if not (compiled := self.compiled()):
            from pcgrl.models.tensors import run_network

            return run_network(self.network, features, memory)
        logits = compiled.scores(features)
        if "cursor_cell" in features:
            rows, steers = np.arange(len(logits)), self.task.representation.steers_cursor
            cells = features["cursor_cell"].reshape(len(rows), -1).argmax(1)
            cursors = np.column_stack(np.divmod(cells, logits.shape[2])[::-1])
            placeable = np.asarray(features["placeable"], bool).reshape(logits.shape)
            logits = compiled.cursor_logits(logits, placeable, rows, cursors, steers)
        task, mask = self.task, features["mask"]
        if task.representation.picks_cells:
            logits = logits.transpose(0, 3, 1, 2)
        return log_probabilities(logits, task.by_draw(mask)).reshape(mask.shape), None

    def save(self, folder: PathLike, trainer: TrainerState | None = None) -> None:
        """Writes the model, and the state of `trainer` if it is to be resumed, to `folder`.

        At every moment the folder is absent or holds a whole model: the earlier one or this.
        """
        about = {"steps": self.steps, "score": self.score, "score_episodes": self.score_episodes}
        write_model(Path(folder), self.task, self.network, trainer, **about)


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
    if holds_guide(folder):
        raise InputError(
            f"{source} holds a guide, which only chooses the edits of a search: give it to "
            "`generate`, or train a policy with -r wide"
        )
    stored = read_stored(folder, parts)
    try:
        return _load(folder, stored)
    except InputError:
        # A running trainer may have replaced the model between our two reads.
        if (newer := read_stored(folder, parts)) == stored:
            raise
        return _load(folder, newer)


def load_trainer_state(folder: Path, model: Model) -> TrainerState:
    """Returns what resuming `model` needs. Raises InputError if `folder` lacks it."""
    from pcgrl.models.tensors import as_tensors

    stored = read_stored(folder, model.parts)
    if stored.bookmark is None or stored.optimizer_sha256 is None:
        raise InputError(f"{folder} has no optimiser to resume with; use --init-from")
    most = 3 * sum(tensor.nbytes for tensor in model.network.parameters())
    arrays = read_arrays(folder, "optimizer", stored.optimizer_sha256, most)
    return TrainerState(stored.bookmark, as_tensors(arrays))


def _load(folder: Path, stored: StoredModel) -> Model:
    task, config = stored.task(), stored.network
    network: AnyNetwork | _Weights
    if can_compile(task, config):
        shapes = weight_shapes(task, config)
        most = 4 * sum(map(math.prod, shapes.values()))
        network = _Weights(config, read_arrays(folder, "weights", stored.weights_sha256, most))
        found = {name: each.shape for name, each in network.arrays.items()}
        if found != shapes or any(each.dtype != np.float32 for each in network.arrays.values()):
            raise weights_do_not_fit(folder)
    else:
        from pcgrl.models.tensors import as_tensors, network_of, weight_bytes

        arrays = read_arrays(folder, "weights", stored.weights_sha256, weight_bytes(task, config))
        network = network_of(task, config, as_tensors(arrays), folder)
    model = Model(task, network, stored.steps, stored.score)
    model.score_episodes = stored.score_episodes
    return model
