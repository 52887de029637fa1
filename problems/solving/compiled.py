"""What a game may have as its `tile_rules`, to be explored without calls to `move`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from pcgrl.core.arrays import Bytes
from pcgrl.problems.solving.explorer import Explorer, Space, graph_in
from pcgrl.problems.solving.plays import Plays

Effect = int | str  # a tile's number, or the name of a mechanic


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
        """Rules with a player who seldom fails where `may_be_won`, and is as quick to explore."""
        return self

    @property
    def is_general_walk(self) -> bool:
        """Whether its move is that of `general_walk`, whose metrics go by `near_plays`."""
        return False

    def watching(self, tiles: int) -> "CompiledRules":
        """Returns the same rules, with contacts recorded for each tile whose bit is in `tiles`."""
        return self

    def plays_in(self, space: Space, grid: Bytes) -> Plays:
        """Returns the plays that an exploration from the level's start has left in `space`."""
        return Plays(graph_in(space), grid.size)

    def near_plays(self, grid: Bytes) -> Plays:
        """Returns enough plays to hold a best win, or all of them if there is none."""
        return self.plays(grid)

    def plays(self, grid: Bytes) -> Plays:
        """Returns everything that a player can do."""
        return self.plays_in(self.explorer.explore(grid), grid)

    def may_be_won(self, grid: Bytes) -> bool:
        """Returns False only if not even perfect timing wins."""
        return self.explorer.shortest_win(grid) is not None
