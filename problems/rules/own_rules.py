"""The rules that a user has written: compiled where they can be, and else in Python."""

import functools
import math
import operator
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from pcgrl.core import InputError, PlayState, Problem
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.core.play import Outcome
from pcgrl.core.rules import Rules
from pcgrl.kernels.addresses import address_of
from pcgrl.kernels.guards import MOST_TURNS, EndlessLoopError, TooLargeError
from pcgrl.kernels.user_functions import UserFunctions
from pcgrl.problems.rules.own_step import entry_for
from pcgrl.problems.solving import searching as s
from pcgrl.problems.solving.by_move import PYTHON_STATE_CAP, Player, walk
from pcgrl.problems.solving.compiled import CompiledRules, Found
from pcgrl.problems.solving.explorer import (
    NO_MOVE,
    Entry,
    Explorer,
    new_space,
    table_of,
)
from pcgrl.problems.solving.switched_off import kinds_of, take_out

_OUTCOMES: dict[object, Outcome] = dict(enumerate(("playing", "won", "lost")))
_STATE = "a flat tuple of whole numbers that begins with the player's x and y"


class RulesError(InputError):
    """The user's functions are at fault, whatever the level."""


class NotCompiledError(RulesError):
    """The compiled rules cannot play a level that the plain ones can. The game is slow from now."""


class CheckedGrid(np.ndarray):
    """A level in which a read outside is an error. NumPy takes -1 for the last row."""

    reads_left = math.inf  # in one call, so that a loop in plain Python ends too

    def __getitem__(self, index: Any) -> Any:
        if not self.flags.writeable:  # so not an array that the user has worked out from it
            self.reads_left -= 1
            if self.reads_left < 0:
                raise RuntimeError("this loop does not end")
            if type(index) is tuple and len(index) == 2 == self.ndim:  # the usual case, quickly
                (y, x), (height, width) = index, self.shape
                if type(y) is type(x) is int and 0 <= y < height and 0 <= x < width:
                    return self.item(y, x)
            for axis, place in enumerate(index if type(index) is tuple else (index,)):
                is_number = type(place) is int or isinstance(place, np.integer)
                if is_number and axis < self.ndim and not 0 <= place < self.shape[axis]:
                    name = "x" if axis == self.ndim - 1 else "y"
                    raise IndexError(f"it reads outside the grid, at {name} = {place}")
        found = super().__getitem__(index)
        return int(found) if type(found) is np.int64 else found

    def __iter__(self) -> Any:
        return (self[index] for index in range(len(self)))


class Compilation:
    """The compiled form of some rules. `entry` is None where they run in Python."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._functions = rules, UserFunctions(rules.begin, rules.step)
        self.entry: Entry | None = entry_for(self._functions)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process finds the compiled code in the cache."""
        return Compilation, (self._rules,)

    def give_up(self, error: Exception) -> str:
        """Leaves the rules to Python from now on, and tells the user why."""
        if isinstance(error, TooLargeError):
            why = (
                f"{Path(error.args[0]).name}:{error.args[1]}: a number here passes 64 bits: give a "
                "bit to each thing and not to each cell, or use several numbers"
            )
        else:
            why = self._functions.why_not(error)
        self.entry, said = None, f"the rules cannot be compiled, and so run slowly. {why}"
        warnings.warn(said, stacklevel=1)
        return said


@dataclass(frozen=True, eq=False)
class OwnRules(CompiledRules):
    """A game's `Rules`, in which the mechanics in `off` and the tiles in `gone` do nothing."""

    problem: Problem
    rules: Rules
    compilation: Compilation
    counts: Sequence[int]  # by tile: the one number that its `count` is, or -1
    off: frozenset[str] = frozenset()
    gone: int = 0

    @functools.cached_property
    def explorer(self) -> Explorer:
        """The rules as the explorer takes them. They must be compiled."""
        names, tiles = list(self.problem.moves.values()), [tile.name for tile in self.problem.tiles]
        settings = (
            (1 << len(names)) - 1,
            names.index("wait") if "wait" in names else NO_MOVE,
            sum(name.startswith("jump") << move for move, name in enumerate(names)),
            tiles.index(self.problem.player) if self.problem.player else -1,
            self.gone,
        )
        assert self.compilation.entry is not None
        table = table_of(settings, self._on, kinds_of(self.problem))
        return Explorer(self.compilation.entry, table, self._explain)

    def compile(self) -> None:
        """Compiles the rules or loads them, or else leaves them to Python with a warning."""
        level = np.zeros((1, 1), np.uint8)
        try:
            address_of(self.explorer.entry, self.explorer.table, level, new_space(1, 1, 1), 0)
        except (NumbaError, UnsupportedBytecodeError) as error:
            self.compilation.give_up(error)

    def _describe(self, settings: Ints, tiles: Ints) -> Explorer:
        settings[[s.IS_OWN, s.WON_BITS, s.WON_AS]] = 1
        tiles[: len(self.counts), s.COUNT] = self.counts
        return replace(self, off=frozenset(), gone=0).explorer

    def asked(
        self, grid: Bytes, question: Callable[[], Found], others: Sequence[Any] = ()
    ) -> Found:
        try:
            return question()
        except Exception as error:
            failure = error
        self._explain(grid, failure, others)
        raise NotCompiledError(self.compilation.give_up(failure))

    @functools.cache  # noqa: B019  (a game has few, and they live as long as it does)
    def without(self, effect: int | str) -> "OwnRules":
        if isinstance(effect, str):
            return replace(self, off=self.off | {effect})
        return replace(self, gone=self.gone | 1 << effect)

    def begin(self, grid: Bytes) -> PlayState:
        """Returns the first position, by the user's plain function."""
        state = self.rules.begin(self._grids(grid)[1])
        return _position(state, "playing", f"begin must return {_STATE}")

    def move(self, grid: Bytes, position: PlayState, move: int) -> PlayState:
        """Returns the position after a move, by the user's plain function."""
        return self._moved(self._grids(grid)[0], position, move)

    def player(self, grid: Bytes) -> Player:
        """Returns the level, ready to be played by the user's plain functions."""
        played, numbers = self._grids(grid)[0], {k: i for i, k in enumerate(self.problem.moves)}
        try:
            self.problem.begin(grid)
        except RulesError:
            raise
        except InputError:
            first = None
        else:
            first = self.begin(grid)
        return Player(
            first, lambda at, move: self._moved(played, at, numbers[move]), self.problem.moves,
            grid.shape,
        )  # fmt: skip

    @functools.cached_property
    def _on(self) -> Sequence[bool]:
        return tuple(name not in self.off for name in self.rules.mechanics)

    def _grids(self, grid: Bytes) -> list[CheckedGrid]:
        grids = [grid.astype(np.int64)] * 2
        if self.gone:
            grids = list(take_out(grid.copy(), self.gone, kinds_of(self.problem)))
        for each in grids:
            each.flags.writeable = False
        return [each.view(CheckedGrid) for each in grids]

    def _moved(self, grid: CheckedGrid, position: PlayState, move: int) -> PlayState:
        grid.reads_left = grid.size * (grid.size + 1000)
        found = self.rules.step(grid, (position.x, position.y, *position.memory), move, self._on)
        if not (isinstance(found, tuple) and len(found) == 2 and isinstance(found[0], tuple)):
            raise RulesError(f"step must return (state, outcome); got {found!r}")
        if (outcome := _OUTCOMES.get(found[1])) is None:
            raise RulesError(f"step's outcome must be PLAYING, WON or LOST; got {found[1]!r}")
        after = _position(found[0], outcome, f"step's state must be {_STATE}")
        if len(after.memory) != len(position.memory) and outcome != "lost":
            raise RulesError(f"step's state must be as long as begin's; got {found[0]!r}")
        return after

    def _explain(self, grid: Bytes, error: Exception, others: Sequence["OwnRules"] = ()) -> None:
        """Plays in Python a level on which the compiled rules failed, to raise the user's error.

        It tries `others` of the same game too, and returns if the level has no place to begin.
        """
        if isinstance(error, EndlessLoopError):
            place = f"{Path(error.args[0]).name}:{error.args[1]}"
            level = "\n".join(self.problem.write_rows(grid))
            said = f"{place}: this loop had not ended after {MOST_TURNS:,} turns, in\n{level}"
            raise RulesError(said) from None
        if (player := self.player(grid)).first is None:
            return
        walk(player, PYTHON_STATE_CAP)
        for other in others:
            walk(other.player(grid), PYTHON_STATE_CAP)
        raise NotCompiledError(self.compilation.give_up(error)) from None


def _position(state: Any, outcome: Outcome, wanted: str) -> PlayState:
    try:
        x, y, *rest = (int(n) if isinstance(n, np.bool_) else operator.index(n) + 0 for n in state)
    except (TypeError, ValueError):
        raise RulesError(f"{wanted}; got {state!r}") from None
    return PlayState(x, y, outcome, tuple(rest))
