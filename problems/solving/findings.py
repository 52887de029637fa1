"""What the plays of a level show, in any game whose move we know: dead ends and lost items."""

from collections.abc import Collection, Sequence
from functools import cached_property, reduce
from typing import NamedTuple, cast

import numpy as np

from pcgrl.core import Level, Problem
from pcgrl.core.arrays import Bytes, Flags
from pcgrl.problems.solving.by_move import (
    Player,
    player_of,
    plays_by_move,
    shortest_win,
    without_tiles,
)
from pcgrl.problems.solving.compiled import CompiledRules, Effect, dead_end_search
from pcgrl.problems.solving.explorer import CapReachedError
from pcgrl.problems.solving.graph import MOVE
from pcgrl.problems.solving.plays import LENGTH, NO_WIN, Plays
from pcgrl.problems.solving.searching import WIN
from pcgrl.problems.solving.survey import DEAD_END, OUT_OF_REACH, REACHED, surveyed

Cell = tuple[int, int]  # (x, y)


def compiled_rules(problem: Problem, name: str = "tile_rules") -> CompiledRules | None:
    """Returns the game's rules of that `name`, if it has such and no subclass changed its move."""
    for each in type(problem).__mro__:
        if name in vars(each):
            rules: CompiledRules | None = getattr(problem, name)
            return rules
        if {"begin", "move"} & vars(each).keys():
            break
    return None


def without_all(rules: CompiledRules, effects: Sequence[Effect]) -> CompiledRules:
    """Returns the rules in which all of `effects` are switched off."""
    return reduce(lambda each, effect: each.without(effect), effects, rules)


def player_without(problem: Problem, grid: Bytes, effects: Sequence[Effect] = ()) -> Player:
    """Returns the moves of a level, in Python, with `effects` switched off."""
    if own := getattr(getattr(problem, "base", problem), "player_without", None):
        return cast(Player, own(grid, effects))
    return (
        without_tiles(problem, grid, list(map(int, effects)))
        if effects
        else player_of(problem, grid)
    )


def tile_bits(problem: Problem, names: Collection[str]) -> int:
    """Returns a bit for each of the game's tiles that is in `names`."""
    return sum(1 << number for number, tile in enumerate(problem.tiles) if tile.name in names)


class Inspection:
    """The plays of one level, explored once. Each question may raise CapReachedError.

    Args:
        problem: The game.
        grid: The level.
        watched: A bit for each tile that will be asked about.
    """

    def __init__(self, problem: Problem, grid: Bytes, watched: int = 0) -> None:
        self.problem, self.grid, self._watched = problem, grid, watched

    @cached_property
    def _plays(self) -> Plays | CapReachedError:
        try:
            if rules := compiled_rules(self.problem):
                return rules.watching(self._watched).plays(self.grid)
            return plays_by_move(player_without(self.problem, self.grid))
        except CapReachedError as error:
            return error

    @property
    def plays(self) -> Plays:
        """Everything that a player can do."""
        if isinstance(self._plays, CapReachedError):
            raise self._plays
        return self._plays

    @cached_property
    def shortest_win(self) -> str | None:
        """The letters of a shortest win, or None. The search goes no further than it must."""
        if not (rules := compiled_rules(self.problem)):
            return shortest_win(player_without(self.problem, self.grid))
        win, letters = rules.plays(self.grid, WIN).best_win, list(self.problem.moves)
        return None if win is None else "".join(letters[move] for move in win[:, MOVE].tolist())

    def place_of(self, cell: int) -> Cell:
        """Returns the (x, y) of a cell's number."""
        return cell % self.grid.shape[1], cell // self.grid.shape[1]


class Survey(NamedTuple):
    """What is unfair in a level that can be won.

    Attributes:
        dead_ends: The cells where the player can stand, alive, with no way left to win.
        out_of_reach: The cells with something to collect that no winning play touches.
        reached: By `[y, x]`, whether a player who could not be hurt can get there at all.
        is_complete: False if the lists may lack cells: a search reached its cap, or only exact
            timing wins, and such plays are not all listed.
    """

    dead_ends: list[Cell]
    out_of_reach: list[Cell]
    reached: Flags
    is_complete: bool


def survey(level: Level) -> Survey:
    """Explores every play of `level`, and returns what it finds."""
    problem, grid = level.problem, level.grid
    items = sum(tile.collectible << number for number, tile in enumerate(problem.tiles))
    look = Inspection(problem, grid, items)
    try:
        plays = look.plays
    except CapReachedError:
        return Survey([], [], np.zeros(grid.shape, bool), False)
    marks, is_known = surveyed(plays, grid.copy(), items, dead_end_search(compiled_rules(problem)))
    reached = (marks & REACHED > 0).reshape(grid.shape)
    if plays.notes[LENGTH] == NO_WIN and (exact := level.verdict.solution):
        reached[tuple(np.transpose(exact.cells)[::-1])] = True
        return Survey([], [], reached, False)
    ends, lost = (np.flatnonzero(marks & bit).tolist() for bit in (DEAD_END, OUT_OF_REACH))
    return Survey([*map(look.place_of, ends)], [*map(look.place_of, lost)], reached, is_known)
