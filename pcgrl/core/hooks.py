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
        """The number of each level's row in the batch."""

    @property
    def grids(self) -> Bytes:
        """The levels as they stand, as `[level, y, x]`."""

    @property
    def starts(self) -> Bytes:
        """The levels at the start of their episodes, as `[level, y, x]`."""

    @property
    def metrics(self) -> Mapping[str, Ints]:
        """The values of each metric, as last measured."""

    @property
    def actions(self) -> Ints:
        """The actions of this step, as `[level, agent, part]`."""

    @property
    def cursors(self) -> Ints:
        """The (x, y) of each agent's cursor, as `[level, agent, 2]`."""

    @property
    def changed(self) -> Ints:
        """How many cells each agent's last action changed, as `[level, agent]`."""

    @property
    def edits(self) -> Ints:
        """The edits that each episode has spent so far."""

    @property
    def steps(self) -> Ints:
        """The steps that each episode has completed so far."""

    @property
    def goal_met(self) -> Flags:
        """Whether each level met its goal when it was last measured."""

    @property
    def terminated(self) -> Flags:
        """Whether this step ends each episode, by its goal or its budget. False before the edit."""

    @property
    def truncated(self) -> Flags:
        """Whether this step ends each episode by the limit on steps. False before the edit."""

    @property
    def ended(self) -> Flags:
        """Whether each episode is `terminated` or `truncated`."""

    @property
    def stats(self) -> Stats:
        """The batch's stats, which `report` adds to."""

    def add_reward(self, name: str, amount: ArrayLike) -> None:
        """Adds `amount`, which is one number or one for each level, to the reward term `name`.

        As `[level, agent]`, each agent gets its own, and the level's reward gains their mean.
        Raises InputError for numbers that are not finite.
        """

    def report(self, name: str, value: ArrayLike, aggregation: str = "average") -> None:
        """Reports `value`, which is one number or one for each level, as in `Stats.report`."""

    def report_metrics_and_rewards(self) -> None:
        """Reports every metric, and each reward term's total over the episode."""


class Hooks:
    """Code that takes part in each step. Each method is called once for the whole batch."""

    def before_edit(self, step: Step) -> None:
        """Runs when the actions are known, before they change the levels."""

    def after_edit(self, step: Step) -> None:
        """Runs when all agents have acted and the levels have been measured."""

    def after_episode(self, step: Step) -> None:
        """Runs for the levels whose episodes have just ended. Its rewards join the last step's."""
