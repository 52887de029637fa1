"""Finds the places in a perfectly timed win at which a player with slack would fail."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial

from pcgrl.core import PlayState
from pcgrl.core.arrays import Bytes
from pcgrl.core.play import Stretch
from pcgrl.problems.rules.tile_rules import TileRules, position_of
from pcgrl.problems.solving.explorer import CapReachedError
from pcgrl.problems.solving.graph import CELL, STOPS


def tight_stretches(rules: TileRules, grid: Bytes, footholds: Sequence[PlayState]) -> list[Stretch]:
    """Returns the stretches between `footholds` that need exact timing, in the order of play.

    The first foothold is the start, from which `rules` find no win, and the last is the win.
    Working back, a stretch is one from whose end the rest can be done, and not from its beginning.
    """
    stretches: list[Stretch] = []
    end = len(footholds) - 1
    while end > 0:
        gets_there: Callable[[PlayState], bool] = partial(_gets_to, rules, grid, footholds[end])
        if stretches and gets_there(footholds[0]):
            break
        after = bisect_left(footholds, True, 1, end, key=gets_there)
        stretches.append((footholds[after - 1][:2], footholds[after][:2]))
        end = after - 1
    return stretches[::-1]


def _gets_to(rules: TileRules, grid: Bytes, aim: PlayState, position: PlayState) -> bool:
    try:
        plays = rules.plays(grid, at=position_of(position))
        if aim.outcome == "won":
            return plays.can_win
    except CapReachedError:
        return False
    is_there = plays.states[:, CELL] == aim.y * grid.shape[1] + aim.x
    return bool((plays.states[is_there, STOPS] >= rules.stops_made(aim.memory[0])).any())
