"""Finds where the pushed pieces are, in a Python game that keeps them only in its memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from pcgrl.core import InputError, PlayState, Problem
from pcgrl.core.arrays import Bytes
from pcgrl.problems.game import Game

Spot = tuple[int, int]  # (y, x)


def level_after(problem: Problem, grid: Bytes, states: Sequence[PlayState]) -> Bytes:
    """Returns the level after `states`, without the player. A game's `during_play` decides."""
    now, game = problem.during_play(grid, states), problem
    while hasattr(game, "base"):
        game = game.base
    if not isinstance(game, Game) or type(game).during_play is not Problem.during_play:
        return now
    moved, stacks = _moved(game, grid, states), [tuple(tile.stacks) for tile in game.tiles]
    for origin in (*moved, (states[0].y, states[0].x)):
        if origin in moved or now[origin] != grid[origin]:
            now[origin] = (stacks[grid[origin]] or (game.floor,))[0]
    for origin, spot in moved.items():
        if spot:
            pile = now[spot], (stacks[grid[origin]] or (grid[origin],))[-1]
            now[spot] = stacks.index(pile) if pile in stacks else pile[1]
    return now


def _moved(game: Game, grid: Bytes, states: Sequence[PlayState]) -> dict[Spot, Spot | None]:
    """Returns where each piece began, and where it is, or None if it has gone.

    A piece went where `begin` agrees: on a level with the piece there, the memory differs just as
    it did in play. Tiles are swapped in that level, so that their counts stay right.
    """
    moved: dict[Spot, Spot | None] = {}
    trial = grid.copy()
    for before, after in pairwise(states):
        lost, gained = _change(before, after)
        spot = after.y, after.x
        for end in _ahead(grid, before, after) if lost or gained else ():
            swapped = trial.copy()
            swapped[spot], swapped[end] = trial[end], trial[spot]
            with suppress(InputError):
                would_lose, would_gain = _change(game.begin(trial), game.begin(swapped))
                arrived = (would_lose or would_gain) and would_lose <= lost and would_gain <= gained
                if arrived or (would_lose and would_lose <= lost and not gained):
                    origin = next((key for key, at in moved.items() if at == spot), spot)
                    moved[origin], trial = (end, swapped) if arrived else (None, trial)
                    break
    return moved


def _change(before: PlayState, after: PlayState) -> tuple[Counter[int], Counter[int]]:
    old, new = Counter(before.memory), Counter(after.memory)
    return old - new, new - old


def _ahead(grid: Bytes, before: PlayState, after: PlayState) -> Iterator[Spot]:
    """Yields the cells in a line beyond the player, and then the one behind."""
    (height, width), y, x = grid.shape, after.y, after.x
    dy, dx = np.sign((y - before.y, x - before.x)).tolist()
    if (dy or dx) and 0 <= y < height and 0 <= x < width:
        for steps in (*range(1, max(height, width)), -1):
            if 0 <= y + steps * dy < height and 0 <= x + steps * dx < width:
                yield y + steps * dy, x + steps * dx
