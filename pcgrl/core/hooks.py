"""Where problems, representations and users' own code take part in a step."""

from collections.abc import Mapping
from typing import Protocol

from numpy.typing import ArrayLike

from pcgrl.core.arrays import Bytes, Flags, Ints
from pcgrl.core.stats import Stats


class Step(Protocol):
    """The levels that a hook is called for. Each array is a copy, with one entry for each level."""

    @property
    def rows(self) -> Ints:
        """Their rows in the batch."""

    @property
    def grids(self) -> Bytes: ...

    @property
    def starts(self) -> Bytes: ...

    @property
    def metrics(self) -> Mapping[str, Ints]: ...

    @property
    def actions(self) -> Ints:
        """`[level, agent, part]` of this step."""

    @property
    def edits(self) -> Ints:
        """Spent in the episode so far."""

    @property
    def steps(self) -> Ints:
        """Completed in the episode so far."""

    @property
    def goal_met(self) -> Flags: ...

    @property
    def stats(self) -> Stats: ...

    def add_reward(self, name: str, amount: ArrayLike) -> None:
        """Add to a reward term: one number, or one for each level. Nothing can overwrite it."""

    def report(self, name: str, value: ArrayLike, aggregation: str = "average") -> None:
        """Report a stat: one number, or one for each level."""

    def report_metrics_and_rewards(self) -> None:
        """Report every metric, and each reward term's total over the episode."""


class Hooks:
    """Override any of these. They are called for a whole batch at once."""

    def before_edit(self, step: Step) -> None:
        """The actions are known, and the levels not yet changed."""

    def after_edit(self, step: Step) -> None:
        """All agents have acted, and the levels are measured."""

    def after_episode(self, step: Step) -> None:
        """For the levels whose episodes have just ended. Rewards can no longer be added."""
