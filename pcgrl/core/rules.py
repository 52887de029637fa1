"""A game's own rules, as two plain functions."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pcgrl.core.errors import InputError

PLAYING, WON, LOST = range(3)
MOST_MOVES, MOST_MECHANICS = 32, 16
_USUAL_NAMES = {"l": "left", "r": "right", "u": "up", "d": "down", "w": "wait", "j": "jump"}


@dataclass(frozen=True)
class Rules:
    """How the player moves and wins, for `pcgrl.define`. `begin` and `step` are compiled.

    Attributes:
        begin: `begin(grid)` returns the first state: a tuple of whole numbers, of which the first
            two are the player's x and y. `grid[y, x]` is a tile's number.
        step: `step(grid, state, move, on)` returns the next state, and PLAYING, WON or LOST.
            `move` is a place in `moves`, and `on[k]` says whether mechanic k acts.
        moves: The letter of each move. Or, for each letter, its name, or its name and its key.
        mechanics: The names by which `needs` and `uses` can switch parts of `step` off.
        show: `show(grid, state)` changes a copy of the level to how it looks in that state, for
            the viewer, which adds the player.
        has_win: False for a game in which `step` never returns WON. Its metrics are its goal.
    """

    begin: Callable[..., Any]
    step: Callable[..., Any]
    moves: Sequence[str] | Mapping[str, str | tuple[str, str]] = "lrud"
    mechanics: Sequence[str] = ()
    show: Callable[..., Any] | None = None
    has_win: bool = True

    def __post_init__(self) -> None:
        if not (callable(self.begin) and callable(self.step)):
            raise InputError("Rules takes two functions: begin(grid), step(grid, state, move, on)")
        if not (self.show is None or callable(self.show)):
            raise InputError(f"show must be a function, show(grid, state); got {self.show!r}")
        letters, named = list(self.moves), self.mechanics
        if not all(isinstance(each, str) and re.fullmatch(r"\S", each) for each in letters):
            raise InputError(f'each move is one letter, as in moves="lrud"; got {self.moves!r}')
        if not 1 <= len(set(letters)) == len(letters) <= MOST_MOVES:
            raise InputError(f"a game has 1 to {MOST_MOVES} moves, each with a letter of its own")
        if any(not 1 <= len(said) <= 2 for said in self._described().values()):
            raise InputError('describe a move by its name, or as in {"a": ("dash left", "z")}')
        if len(set(self.move_names.values())) < len(letters):
            raise InputError("two moves have the same name")
        if isinstance(named, str) or not all(isinstance(each, str) for each in named):
            raise InputError(f"mechanics is a list of names; got {named!r}")
        if not len(set(named)) == len(named) <= MOST_MECHANICS:
            raise InputError(f"a game has up to {MOST_MECHANICS} mechanics, each with its own name")

    @property
    def move_names(self) -> dict[str, str]:
        """The name of each move, by its letter."""
        return {letter: said[0] for letter, said in self._described().items()}

    @property
    def move_keys(self) -> dict[str, str]:
        """The viewer's key for each move that has been given one, by its letter."""
        return {letter: said[1] for letter, said in self._described().items() if said[1:]}

    def _described(self) -> dict[str, tuple[str, ...]]:
        if isinstance(self.moves, Mapping):
            return {
                letter: tuple(map(str, said)) if isinstance(said, tuple | list) else (str(said),)
                for letter, said in self.moves.items()
            }
        usual = _USUAL_NAMES if "u" in self.moves else _USUAL_NAMES | {"d": "d"}
        return {letter: (usual.get(letter, letter),) for letter in self.moves}
