"""Finds out which tiles of a user's rules are ladders and ropes, by trying them in a bare room."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from pcgrl.core import PlayState, Problem
from pcgrl.core.arrays import Bytes

_HEIGHT, _WIDTH, _MOST_STATES = 14, 18, 600


def climbing_role(game: Problem, pieces: Bytes, tile: int) -> str:
    """Returns "ladder" if a column of the tile leads up, "rope" if a row leads across, or "".

    `pieces` is a sealed room with the tiles that any level has, which goes on top.
    """
    player, wall = [each.name for each in game.tiles].index(game.player), pieces[0, 0]
    top, right = len(pieces), max(_WIDTH, pieces.shape[1]) - 1
    room = np.full((top + _HEIGHT + 1, right + 1), wall, np.uint8)
    room[:top, : pieces.shape[1]] = np.where(pieces == player, wall, pieces)
    room[top:-1, 1:-1], middle = game.floor, room.shape[1] // 2

    def has_ladder(laid: int) -> bool:
        grid = room.copy()
        grid[top + 2 : -1, middle], grid[-2, middle - 1] = laid, player
        return _gets(game, grid, lambda at: at.y <= top + 3)

    def has_rope(laid: int) -> bool:
        grid = room.copy()
        grid[top + 3 :, 1], grid[top + 2, 1], grid[top + 2, 2:-1] = wall, player, laid
        return _gets(game, grid, lambda at: at.y == top + 2 and at.x == right - 2)

    for role, works in (("ladder", has_ladder), ("rope", has_rope)):
        if works(tile) and not works(game.floor):
            return role
    return ""


def _gets(game: Problem, grid: Bytes, is_there: Callable[[PlayState], bool]) -> bool:
    with suppress(Exception):  # a real level will show what is wrong
        queue = [game.begin(grid)]
        seen = set(queue)
        for state in queue:
            if is_there(state) or len(queue) > _MOST_STATES:
                return is_there(state)
            after = {game.move(grid, state, move) for move in game.moves} - seen
            queue += sorted(each for each in after if each.outcome == "playing")
            seen |= after
    return False
