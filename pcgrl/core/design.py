"""A game's own way of searching for a good level, in place of single random edits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from pcgrl.core.arrays import Bytes, Flags
from pcgrl.core.metric import Range


class SearchRequest(NamedTuple):
    """One level to work on, and what is asked of it."""

    grid: Bytes  # it is edited in place
    locks: Flags  # the user's kept cells, and the border
    goal: Mapping[str, Range]
    seed: int
    # By how much a grid misses what else is asked: a distance from others, or an added metric
    shortfall: Callable[[Bytes], float] | None = None
    # Draws another start from the attempt's own stream, with the locked cells laid over it
    fresh: Callable[[], Bytes] | None = None
    attempt: int = 0  # its number, where the level is an attempt's
    fixed: Flags | None = None  # floor that may take a counted tile, and nothing else
    details: dict[str, Any] | None = None  # where a designer notes more for the level's record
    guidance: Any = None  # a `problems.guiding.guide.Guidance`, to choose among its edits


class Designer(ABC):
    """The value of `Problem.designer`. Its methods yield often, for time limits to stop them."""

    hopeless_after: int | None = None  # so many attempts without a first level
    takes_guidance = True
    needs_search = True  # a policy that edits by itself seldom reaches this game's goal
    state_cost = 1.0  # of exploring one state, beside that in a game of walking

    @abstractmethod
    def search(self, brief: SearchRequest) -> Iterator[str | None]:
        """Edits toward a level that meets the goal, and holds nothing that plays no part.

        If it fails for a reason that no metric shows, it yields that, as in "had too many states".
        """

    @abstractmethod
    def clear(self, brief: SearchRequest) -> Iterator[None]:
        """Takes out of a good level what plays no part in it, as far as the goal allows."""
