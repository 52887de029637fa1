"""The base of trained and exported policies."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from pcgrl.core import InputError, Size
from pcgrl.core.arrays import Floats, Ints, Singles
from pcgrl.engine import Engine, Task
from pcgrl.engine.features import Features, ObservationSpec, observe

_CELLS_IN_A_PASS = 16_384  # a forward pass that stays in the CPU's cache


class NetworkPolicy(ABC):
    """A network, and the memories of the agents that it is playing, if it is recurrent."""

    def __init__(
        self,
        task: Task,
        sight: ObservationSpec,
        memory_shape: tuple[int, ...] | None,
        any_size: bool,
    ) -> None:
        self.task, self.sight = task, sight
        self.memories: dict[Hashable, Singles] = {}
        self._memory_shape, self._any_size = memory_shape, any_size

    @abstractmethod
    def _run(self, features: Features, memory: Singles | None) -> tuple[Singles, Singles | None]:
        """Returns the logits and the next memory."""

    @abstractmethod
    def multiply_adds(self, task: Task) -> int:
        """Estimates the multiply-adds of one agent's step in `task`."""

    @property
    def needs_analysis(self) -> bool:
        """Whether the engine must be made with `analysis=True`."""
        return bool(self.sight.planes_of(self.task.problem))

    def check_size(self, size: Size) -> None:
        """Raises InputError if the network cannot edit levels of this size."""
        if not self._any_size and size != self.task.size:
            raise InputError(
                f"this model's dense network fits only size {self.task.size}, and not {size}"
            )

    def logits(self, features: Features, agent_ids: Sequence[Hashable]) -> Singles:
        """Takes one step for each agent, and returns the log-probabilities of its actions.

        `features` comes from `observe`. A recurrent network keeps a memory for each of `agent_ids`,
        which starts as zeros, and raises InputError if two are the same.
        """
        memory = None
        if self._memory_shape:
            if not len(set(agent_ids)) == len(agent_ids) == len(features["map"]):
                raise InputError("each row of the features needs an agent id of its own")
            blank = np.zeros(self._memory_shape, np.float32)
            memory = np.stack([self.memories.get(each, blank) for each in agent_ids])
        at_once = max(1, _CELLS_IN_A_PASS // features["map"][0, :, :, 0].size)
        logits = np.empty(features["mask"].shape, np.float32)
        for first in range(0, len(logits), at_once):
            some = slice(first, first + at_once)
            inputs = {name: part[some] for name, part in features.items()}
            logits[some], after = self._run(inputs, None if memory is None else memory[some])
            if after is not None:
                self.memories.update(zip(agent_ids[some], map(np.copy, after), strict=True))
        return logits

    def forget(self, agent_ids: Iterable[Hashable]) -> None:
        """Drops the memories of these agents, whose episodes have ended."""
        for each in agent_ids if self.memories else ():
            self.memories.pop(each, None)

    def action_weights(self, engine: Engine, agents: Ints) -> Floats:
        """Returns the probability of each flat action, for each of `agents`."""
        logits = self.logits(observe(engine, agents, self.sight), engine.agent_ids(agents))
        return np.exp(logits, dtype=np.float32).astype(np.float64)
