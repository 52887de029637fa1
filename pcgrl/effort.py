"""An estimate of the CPU time that making levels takes, from counts of work alone.

`generate --method auto` chooses by it. A clock would make the levels of a seed depend on the
machine's load. The constants are nanoseconds, fitted to the built-in games on one core.
"""

from pcgrl.engine import Task
from pcgrl.policies import NetworkPolicy, Policy

_POLICY_STEP, _SEARCH_STEP = 400_000, 20_000  # for a batch of any size
_MULTIPLY_ADD = 0.025
_OBSERVED_CELL = 250  # planes, features and a network's work beside its multiplications
_OBSERVED_WINDOW = 2_000
_CHECKED_LEVEL, _CHECKED_CELL = 250_000, 500


class Effort:
    """Of one block of attempts."""

    def __init__(self, task: Task) -> None:
        self._task, self._nanoseconds = task, 0.0
        self._measuring = task.size.cells * task.problem.nanoseconds_per_cell

    def add_policy_step(self, policy: Policy, rows: int) -> None:
        task = self._task
        each = self._measuring + task.size.cells * _OBSERVED_CELL
        if task.representation.has_cursor:  # most of its steps edit nothing
            each = _OBSERVED_WINDOW + each / 20
        if isinstance(policy, NetworkPolicy):
            each += policy.multiply_adds(task) * _MULTIPLY_ADD
        self._nanoseconds += _POLICY_STEP + rows * task.agents * each

    def add_search_step(self, rows: int) -> None:
        self._nanoseconds += _SEARCH_STEP + rows * self._measuring

    def per_level(self, good: int) -> float:
        """With `good` levels to show for it, each of which is then checked."""
        checking = _CHECKED_LEVEL + self._task.size.cells * _CHECKED_CELL + self._measuring
        return self._nanoseconds / good + checking if good else float("inf")
