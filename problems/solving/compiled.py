"""What a game may have as its `tile_rules`, to be explored without calls to `move`."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.core.tile import MAX_TILES
from pcgrl.kernels.addresses import address_of
from pcgrl.problems.solving import health_search
from pcgrl.problems.solving import searching as s
from pcgrl.problems.solving.explorer import CapReachedError, Explorer, new_space, table_of
from pcgrl.problems.solving.graph import Graph
from pcgrl.problems.solving.plays import CAP, CAPPED, HAS_GRAPH, LENGTH, Plays
from pcgrl.problems.solving.stepping import moved

Effect = int | str  # a tile's number, or the name of a mechanic
Found = TypeVar("Found")

HEALTH_STATE_CAP = 1_000_000  # for one question, and twice as many for all about one level
START = np.zeros(0, np.int64)  # in place of a position
_GRID, _ROWS = np.zeros((1, 1), np.uint8), np.zeros((1, 1), np.int32)
_HEALTH = health_search.Health(0, START, np.zeros(1, bool), 0)
_GRAPH = Graph(_ROWS, _ROWS, _ROWS[0])
LIKE_PLAYS = Plays(_GRAPH, _HEALTH, START, _ROWS[0], START, _ROWS, START, START)  # in type


class CompiledRules(ABC):
    """Rules that the explorer can walk. Each search may raise CapReachedError."""

    health: int = 0  # at the start, and at most; or 0 in a game without

    @property
    @abstractmethod
    def explorer(self) -> Explorer:
        """The rules as the explorer takes them, with health left aside."""

    @abstractmethod
    def without(self, effect: Effect) -> "CompiledRules":
        """Returns the rules in which a mechanic, or a tile, is switched off."""

    @property
    def tiles_of_health(self) -> Mapping[int, int]:
        """What each tile that hurts or heals adds to the health, by its number."""
        return {}

    @property
    def generous(self) -> "CompiledRules":
        """Rules with a player who seldom fails where exact timing wins, and is quick to explore."""
        return self

    @property
    def is_general_walk(self) -> bool:
        """Whether its move is that of `general_walk`, whose metrics go by the NEAR plays."""
        return False

    def watching(self, tiles: int) -> "CompiledRules":
        """Returns the same rules, with contacts recorded for each tile whose bit is in `tiles`."""
        return self

    @functools.lru_cache(maxsize=512)  # noqa: B019  (it holds addresses, so must not be pickled)
    def table(self, forgives: bool = False) -> Ints:
        """Returns the rules as the kernels of `searching` and `stepping` take them."""
        entry, played, _ = self.explorer
        settings, tiles = (
            np.zeros(s.FORGIVES + 1, "i8"),
            np.zeros((MAX_TILES, s.TILE_COLUMNS), "i8"),
        )
        settings[s.ENTRY] = address_of(entry, played, _GRID, new_space(1, 1, 1), 0)
        settings[[s.HEALTH, s.HEALTH_CAP]], tiles[:, s.COUNT] = (self.health, HEALTH_STATE_CAP), -1
        if self.health:
            search = health_search.best_win_alive
            settings[s.BEST_ALIVE] = address_of(search, _GRAPH, _HEALTH, START, 0, 0)
        begun = self._describe(settings, tiles)
        settings[s.FORGIVES] = forgives and settings[s.IS_OWN]
        return table_of(settings, played, begun.table, tiles)

    def _describe(self, settings: Ints, tiles: Ints) -> Explorer:
        """Fills in what is its own in a table, and returns the rules by which a play begins."""
        return self.explorer

    def asked(
        self, grid: Bytes, question: Callable[[], Found], others: Sequence["CompiledRules"] = ()
    ) -> Found:
        """Returns the answer of a kernel that plays `grid` by these rules, and by `others`."""
        return question()

    def plays(self, grid: Bytes, wanted: int = s.ALL, at: Ints = START, cap: int = 0) -> Plays:
        """Returns what `searching.search` does."""
        plays = self.asked(grid, lambda: s.search(self.table(), np.array(grid), at, wanted, cap))
        if plays.notes[LENGTH] == CAPPED and not plays.notes[HAS_GRAPH]:
            raise CapReachedError(int(plays.notes[CAP]))
        return plays


def dead_end_search(rules: CompiledRules | None) -> int:
    """Returns the address that `plays.dead_ends` takes."""
    search = health_search.dead_ends_alive
    return address_of(search, _GRAPH, _HEALTH, 0) if rules and rules.health else 0


def search_address() -> int:
    """Returns that of `searching.search`."""
    return address_of(s.search, START, _GRID, START, 0, 0)


def move_address() -> int:
    """Returns that of `stepping.moved`."""
    return address_of(moved, START, _GRID, START, 0)
