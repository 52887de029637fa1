"""The one loop in which a policy edits levels."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from pcgrl.core.arrays import Floats, Ints
from pcgrl.engine import Engine, Task
from pcgrl.engine.placement import useful_actions
from pcgrl.kernels.streams import choose

_BLOCK_CELLS = 65_536


class Policy(Protocol):
    @property
    def needs_analysis(self) -> bool:
        """Whether the engine must be made with `analysis`."""

    def action_weights(self, engine: Engine, rows: Ints) -> Floats:
        """`[i, flat action]`: chances in proportion, for the levels in `rows`."""


class RandomPolicy:
    """Any useful action, with equal chance."""

    needs_analysis = False

    def action_weights(self, engine: Engine, rows: Ints) -> Floats:
        return useful_actions(engine, rows).astype(np.float64)


def rollout(engine: Engine, policy: Policy) -> Iterator[Ints]:
    """Play the episodes of a freshly reset engine to their ends, pausing after each step.

    Yields the rows that acted. Each row draws its actions from its own stream.
    """
    task = engine.task
    rows = np.flatnonzero(~engine.goal_met)
    while len(rows):
        flat = choose(engine.streams, rows, policy.action_weights(engine, rows))
        engine.step(task.representation.unflatten(task.size, len(task.problem.tiles), flat), rows)
        yield rows
        rows = rows[~(engine.terminated[rows] | engine.truncated[rows])]


def block_size(task: Task, most: int) -> int:
    """How many episodes to run at once: `most`, or fewer for large levels."""
    scale = 4 if task.representation.has_cursor else 1  # a cursor's view is cheap
    return max(1, min(most, scale * _BLOCK_CELLS // task.size.cells))


def fresh_blocks(task: Task, seed: int, episodes: int, analysis: bool) -> Iterator[Engine]:
    """Engines that hold, in order, the starts of attempts 0 to `episodes - 1` of `seed`."""
    size = block_size(task, 1024)
    for first in range(0, episodes, size):
        engine = Engine(task, min(size, episodes - first), analysis=analysis)
        engine.seed(seed, first)
        engine.reset()
        yield engine
