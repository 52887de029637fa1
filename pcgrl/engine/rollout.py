"""The one loop in which a policy edits levels."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from pcgrl.core import Hooks
from pcgrl.core.arrays import Floats, Ints
from pcgrl.engine import Engine, Task
from pcgrl.engine.policy import Actor, AnyPolicy, Policy
from pcgrl.kernels.streams import choose

_MOST_IN_A_BLOCK = 1024
_BLOCK_CELLS = 65_536
_FIRST_HELD_OUT_STREAM = 2**62  # past the rank of any env, and the number of any attempt


def rollout(engine: Engine, policy: AnyPolicy) -> Iterator[Ints]:
    """Plays the episodes of a freshly reset engine to their ends, pausing after each step.

    Yields the rows that acted. A start that already meets its goal is left as it is.
    """
    engine.leave_open_goals_to_a_policy()
    rows = np.flatnonzero(~engine.goal_met)
    forget: Callable[[list[int]], None]
    if isinstance(policy, Actor):
        choose_actions, forget = policy.player(engine), lambda _: None
    else:
        choose_actions, forget = partial(_drawn_actions, engine, policy), policy.forget
    try:
        while len(rows):
            engine.step(choose_actions(rows), rows)
            ended = engine.terminated[rows] | engine.truncated[rows]
            forget(engine.agent_ids(engine.agents_of(rows[ended])))
            acted, rows = rows, rows[~ended]
            yield acted
    finally:  # the caller may stop early
        forget(engine.agent_ids(engine.agents_of(rows)))


def _drawn_actions(engine: Engine, policy: Policy, rows: Ints) -> Ints:
    """Each row draws from its own stream."""
    task, weights = engine.task, policy.action_weights(engine, engine.agents_of(rows))
    drawn_by = rows.repeat(task.agents * task.draws)
    return task.unflatten(choose(engine.streams, drawn_by, weights.reshape(len(drawn_by), -1)))


class MostLikely:
    """Takes the action that `policy` gives the most weight; of equals, the first."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self.needs_analysis, self.forget = (
            policy,
            policy.needs_analysis,
            policy.forget,
        )

    def action_weights(self, engine: Engine, agents: Ints) -> Floats:
        """Returns 1 for the most likely action in each draw, and 0 for the rest."""
        weights = self._policy.action_weights(engine, agents)
        by_draw = weights.reshape(len(agents), engine.task.draws, -1)
        is_best = np.arange(by_draw.shape[2]) == by_draw.argmax(axis=2)[..., None]
        return np.array(is_best, float).reshape(weights.shape)


def fresh_blocks(
    task: Task,
    seed: int,
    episodes: int,
    analysis: bool,
    hooks: Iterable[Hooks] = (),
    growing: bool = False,
    most: int = _MOST_IN_A_BLOCK,
) -> Iterator[Engine]:
    """Yields engines that hold, in order, the first held-out starts of `seed`. No env draws these.

    With `growing` they hold 1, 2, 4 and so on, for a caller that may run out of time.
    """
    scale = 4 if task.representation.has_cursor else 1  # a cursor's view is cheap
    most, first = max(1, min(most, scale * _BLOCK_CELLS // task.size.cells)), 0
    while size := min(most, episodes - first, first + 1 if growing else most):
        engine = Engine(task, size, analysis=analysis, hooks=hooks)
        engine.seed(seed, _FIRST_HELD_OUT_STREAM + first)
        engine.reset()
        yield engine
        first += size
