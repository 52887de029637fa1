"""What chooses the edits."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Protocol

from pcgrl.core.arrays import Floats, Ints

if TYPE_CHECKING:
    from pcgrl.engine import Engine


class Policy(Protocol):
    """Anything that `pcgrl.engine.rollout` can run: a network, a baseline or a user's agent."""

    @property
    def needs_analysis(self) -> bool:
        """Whether the engine must be made with `analysis=True`."""

    def action_weights(self, engine: "Engine", agents: Ints) -> Floats:
        """Returns `[i, flat action]`: for each of `agents`, weights to draw its action by."""

    def forget(self, agent_ids: Iterable[Hashable]) -> None:
        """Drops what it remembers of these agents, whose episodes have ended."""
