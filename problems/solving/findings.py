"""What the plays of a level show, in any game whose move we know: dead ends and lost items."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from pcgrl.core import Level, Problem
from pcgrl.core.arrays import Bytes, Flags
from pcgrl.problems.solving.by_move import (
    Player,
    can_win,
    fewest_changed,
    player_of,
    plays_by_move,
    shortest_win,
    without_tiles,
)
from pcgrl.problems.solving.compiled import CompiledRules, Effect
from pcgrl.problems.solving.explorer import CapReachedError, Space
from pcgrl.problems.solving.graph import CELL, CONTACT_KINDS, MOVE
from pcgrl.problems.solving.plays import Plays

Cell = tuple[int, int]  # (x, y)
Found = TypeVar("Found")


def compiled_rules(problem: Problem) -> CompiledRules | None:
    """Returns the game's `tile_rules`, unless it has none or a subclass has changed its move."""
    for each in type(problem).__mro__:
        if "tile_rules" in vars(each):
            rules: CompiledRules | None = problem.tile_rules  # type: ignore[attr-defined]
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
    player, letters = player_of(problem, grid), list(problem.moves)
    if not effects:
        return player
    if rules := compiled_rules(problem):
        other: Any = without_all(rules, effects)
        return player._replace(move=lambda at, move: other.move(grid, at, letters.index(move))[0])
    return without_tiles(problem, grid, list(map(int, effects)))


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
        self.problem, self.grid, self._numbers = problem, grid, grid.astype(np.int64)
        self._rules = (rules := compiled_rules(problem)) and rules.watching(watched)
        self._found: dict[str, Any] = {}

    def _once(self, name: str, search: Callable[[Bytes], Found]) -> Found:
        """Returns what `search` finds, or raises its CapReachedError, and never runs it again."""
        if name not in self._found:
            try:
                self._found[name] = search(self.grid)
            except CapReachedError as error:
                self._found[name] = error
        if isinstance(found := self._found[name], CapReachedError):
            raise found
        return cast(Found, found)

    def _space(self, rules: CompiledRules) -> Space:
        return self._once("space", rules.explorer.explore)

    @property
    def plays(self) -> Plays:
        """Everything that a player can do."""
        if rules := self._rules:
            return self._once("plays", lambda grid: rules.plays_in(self._space(rules), grid))
        return self._once("plays", lambda grid: plays_by_move(player_without(self.problem, grid)))

    @property
    def near_plays(self) -> Plays:
        """Enough plays to hold a best win, or all of them if there is none."""
        if self._rules and self._rules.is_general_walk:
            return self._once("near_plays", self._rules.near_plays)
        return self.plays

    @cached_property
    def shortest_win(self) -> str | None:
        """The letters of a shortest win, or None. The search goes no further than it must."""
        if not self._rules:
            return shortest_win(player_without(self.problem, self.grid))
        if self._rules.health or any(isinstance(each, Plays) for each in self._found.values()):
            win = self.near_plays.best_win
            moves = None if win is None else win[:, MOVE].tolist()
        else:
            moves = self._rules.explorer.shortest_win(self.grid)
        return None if moves is None else "".join(map(list(self.problem.moves).__getitem__, moves))

    def cells_with(self, tiles: int) -> list[int]:
        """Returns the cells, as `y * width + x`, of the tiles that have a bit in `tiles`."""
        cells: list[int] = np.flatnonzero(tiles >> self._numbers & 1).tolist()
        return cells

    def cells_of(self, names: Collection[str]) -> list[int]:
        """Returns the cells that have a tile of one of these names."""
        return self.cells_with(tile_bits(self.problem, names))

    def place_of(self, cell: int) -> Cell:
        """Returns the (x, y) of a cell's number."""
        return cell % self.grid.shape[1], cell // self.grid.shape[1]

    def needs(self, effect: Effect) -> bool:
        """Returns whether the level can be won, and cannot once `effect` is switched off.

        Raises:
            InputError: The game's `move` raises it once a tile is gone.
        """
        if (known := self.problem.needs_rule(self.grid, effect)) is not None:
            return known
        if not (isinstance(effect, str) or effect in self.grid) or self.shortest_win is None:
            return False
        if self._rules:
            return not self._rules.without(effect).may_be_won(self.grid)
        return not can_win(player_without(self.problem, self.grid, [effect]))

    def uses(self, effects: Sequence[Effect]) -> int:
        """Returns the fewest moves of a win that end otherwise without `effects`, or 0."""
        if (known := self.problem.uses_of_rules(self.grid, effects)) is not None:
            return known
        if self.shortest_win is None:
            return 0
        if (rules := self._rules) and not any(each in rules.tiles_of_health for each in effects):
            space = self._space(rules)
            space = space._replace(contacts=np.empty_like(space.contacts))  # it writes in them
            changed = without_all(rules, effects).explorer.compare(self.grid, space)
            if (fewest := self.plays.fewest_marked(changed)) is not None:
                return fewest
        other = player_without(self.problem, self.grid, effects)
        return fewest_changed(player_without(self.problem, self.grid), other)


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
    items = sum(tile.collectible << number for number, tile in enumerate(level.problem.tiles))
    look = Inspection(level.problem, level.grid, items)
    found = Survey([], [], np.zeros(level.grid.shape, bool), True)
    try:
        plays = look.plays
        found.reached.flat[plays.states[:, CELL]] = True
        found.reached.flat[plays.graph.contacts // CONTACT_KINDS] = True
        if not plays.can_win and (exact := level.verdict.solution):
            found.reached[tuple(np.transpose(exact.cells)[::-1])] = True
            return found._replace(is_complete=False)
        lost = (cell for cell in look.cells_with(items) if not plays.moves_through(cell))
        found.out_of_reach.extend(map(look.place_of, lost))
        found.dead_ends.extend(map(look.place_of, np.flatnonzero(plays.dead_ends).tolist()))
    except CapReachedError:
        return found._replace(is_complete=False)
    return found
