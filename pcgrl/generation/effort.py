"""Counts the work of making levels, in edits tried. `generate --method auto` chooses by it.

A clock would make the levels of a seed depend on the machine and its load.
"""

import math

from pcgrl.core.policy import Policy
from pcgrl.engine import Task
from pcgrl.models.network_policy import NetworkPolicy

# A policy's look at a whole level counts as so many tried edits. A user's own rules may be far
# slower to measure than ours, so there it counts as few, which favours the policy.
_TRIES_PER_LOOK, _TRIES_PER_LOOK_IN_OWN_GAME = 50, 5
_LEAST_BATCH = 16  # a step of fewer levels is no quicker


class Effort:
    """The work that has gone into one block of attempts."""

    def __init__(self, task: Task) -> None:
        self._task, self._tries = task, 0.0

    def add_policy_step(self, policy: Policy, levels: int) -> None:
        """Counts one step of `policy` in each of so many levels."""
        task = self._task
        side = policy.sight.window(task) if isinstance(policy, NetworkPolicy) else None
        seen = side**2 / task.size.cells if side else 1
        rate = _TRIES_PER_LOOK if task.problem.is_built_in else _TRIES_PER_LOOK_IN_OWN_GAME
        self._tries += levels * task.agents * seen * rate

    def add_search_step(self, levels: int) -> None:
        """Counts one tried edit in each of so many levels."""
        self._tries += max(levels, _LEAST_BATCH)

    def per_level(self, good: int) -> float:
        """Returns the work for each of `good` levels, which is infinite if there are none."""
        return self._tries / good if good else math.inf
