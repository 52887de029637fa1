"""Playing a level: a position, a way to win, and whether there is one."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from pcgrl.core.errors import counted

Outcome = Literal["playing", "won", "lost"]
Stretch = tuple[tuple[int, int], tuple[int, int]]  # from one (x, y) to another


class PlayState(NamedTuple):
    """One position in a play: the player's cell, and whether the game has ended."""

    x: int
    y: int
    outcome: Outcome = "playing"
    memory: tuple[int, ...] = ()  # whatever else the game tracks, such as a held key


@dataclass(frozen=True)
class Solution:
    """A way to win a level."""

    moves: str  # letters from `Problem.moves`
    cells: tuple[
        tuple[int, int], ...
    ]  # (x, y) at the start and after each move, if inside the level
    is_shortest: bool = True  # False: its length is only an upper bound on the fewest moves
    # Where a level with `[physics]` needs perfect timing. If anywhere, each move is one frame.
    exact_timing: tuple[Stretch, ...] = ()

    @property
    def is_bound(self) -> bool:
        """Whether its length is an upper bound on a win metric that could not be measured."""
        return not self.is_shortest and not self.exact_timing

    @property
    def length_text(self) -> str:
        """Its length in words, such as "31 moves", "at most 212 moves" or "59 frames"."""
        if self.exact_timing:
            return counted(len(self.moves), "frame")
        return f"{'' if self.is_shortest else 'at most '}{counted(len(self.moves), 'move')}"


@dataclass(frozen=True)
class Verdict:
    """Whether a level can be won, with a `solution` if so and a `reason` if not.

    In a game that has no win, a level is playable if play can begin, and has no solution.
    """

    status: Literal["playable", "unplayable", "unknown"]
    reason: str = ""
    solution: Solution | None = None
