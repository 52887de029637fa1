"""The one loop in which a policy edits levels."""

from collections.abc import Iterator

import numpy as np

from pcgrl.core.arrays import Ints
from pcgrl.core.policy import Policy
from pcgrl.engine import Engine, Task
from pcgrl.kernels.streams import choose

_MOST_IN_A_BLOCK = 1024
_BLOCK_CELLS = 65_536
_FIRST_HELD_OUT_STREAM = 2**62  # past the rank of any env, and the number of any attempt


def rollout(engine: Engine, policy: Policy) -> Iterator[Ints]:
    """Plays the episodes of a freshly reset engine to their ends, pausing after each step.

    Yields the rows that acted. Each row draws its actions from its own stream.
    """
    task = engine.task
    rows = np.flatnonzero(~engine.goal_met)
    try:
        while len(rows):
            agents = engine.agents_of(rows)
            weights = policy.action_weights(engine, agents)
            drawn_by = rows.repeat(task.agents * task.representation.draws)
            flat = choose(engine.streams, drawn_by, weights.reshape(len(drawn_by), -1))
            engine.step(task.unflatten(flat), rows)
            ended = engine.terminated[rows] | engine.truncated[rows]
            policy.forget(engine.agent_ids(engine.agents_of(rows[ended])))
            acted, rows = rows, rows[~ended]
            yield acted
    finally:  # the caller may stop early
        policy.forget(engine.agent_ids(engine.agents_of(rows)))


def fresh_blocks(task: Task, seed: int, episodes: int, analysis: bool) -> Iterator[Engine]:
    """Engines that hold, in order, the first held-out starts of `seed`, which no env draws."""
    scale = 4 if task.representation.has_cursor else 1  # a cursor's view is cheap
    size = max(1, min(_MOST_IN_A_BLOCK, scale * _BLOCK_CELLS // task.size.cells))
    for first in range(0, episodes, size):
        engine = Engine(task, min(size, episodes - first), analysis=analysis)
        engine.seed(seed, _FIRST_HELD_OUT_STREAM + first)
        engine.reset()
        yield engine
