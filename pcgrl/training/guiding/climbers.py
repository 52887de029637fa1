"""Small platformers with rules of their own, on which the general guide trains.

Their states cost a tenth of those with `[physics]`, so they teach it far more about gravity.
"""

import functools
from random import Random
from typing import Any

from pcgrl.core import Problem
from pcgrl.core.rules import LOST, PLAYING, WON, Rules
from pcgrl.engine import Task
from pcgrl.problems.custom.defined import define

_AIR, _ROCK, _HERO, _EXIT, _SPIKES, _FLAME, _PLANK = range(7)
_LEFT, _RIGHT, _WAIT, _JUMP, _LEAP_LEFT, _LEAP_RIGHT = range(6)
_ABILITIES = "air_jump", "leap", "cling"
_AIR_JUMP, _LEAP, _CLING = range(3)
_KITS = (2, _CLING), (3, _CLING), (3, _AIR_JUMP), (2, _LEAP)  # a jump's height, and what it lacks
_SIZES = "12x16", "12x20", "16x12", "16x16", "16x24", "20x12", "20x16", "26x14"
_TILES: dict[str, dict[str, Any]] = {
    "air": {"char": "."},
    "rock": {"char": "#", "blocks": True},
    "hero": {"char": "@", "count": 1},
    "exit": {"char": "E", "count": 1},
    "spikes": {"char": "^", "count": "3..12", "deadly": True},
    "flame": {"char": "f", "count": "1..3"},
    "plank": {"char": "-", "count": "1..4"},
}


def drawn_climb(seed: int) -> Task:
    """Returns the task of a seed, in which one or two abilities are needed."""
    chance = Random(seed)
    game, size = _game(*chance.choice(_KITS)), chance.choice(_SIZES)
    moves = round(sum(map(int, size.split("x"))) * chance.uniform(0.6, 1.3))
    targets = {"moves": f"{moves}..", "used": f"{chance.choice([1, 2, 2])}.."}
    return Task.create(game, size=size, targets=targets, starts="generate")


def _begin(grid: Any) -> tuple[int, ...]:
    ys, xs = (grid == _HERO).nonzero()
    return xs[0], ys[0], 0, 0, 0


def _tile(grid: Any, x: int, y: int) -> Any:
    """There is rock all round, but for a pit below."""
    if y >= grid.shape[0]:
        return _SPIKES
    return grid[y, x] if y >= 0 and 0 <= x < grid.shape[1] else _ROCK


def _stands(grid: Any, x: int, y: int) -> Any:
    return _tile(grid, x, y + 1) == _ROCK or _tile(grid, x, y + 1) == _PLANK


@functools.cache
def _game(height: int, lacks: int) -> Problem:
    def step(grid: Any, state: Any, move: int, on: Any) -> Any:
        x, y, rise, used, time = state  # `used` has a bit for each ability since the last landing
        used, time = 0 if _stands(grid, x, y) else used, (time + 1) % 3
        if move == _JUMP and _stands(grid, x, y):
            rise = height
        elif move == _JUMP and lacks != _AIR_JUMP and on[_AIR_JUMP] and not used & 1:
            rise, used = 2, used | 1
        leaps = move >= _LEAP_LEFT and lacks != _LEAP and on[_LEAP] and not used & 2
        way = 0 if move in (_WAIT, _JUMP) else 2 * (move % 2) - 1
        for _ in range(4 if leaps else 1):
            if _tile(grid, x, y) != _SPIKES and _tile(grid, x + way, y) != _ROCK:
                x += way
        has_roof = _tile(grid, x, y - 1) == _ROCK
        if leaps:
            rise, used = 0, used | 2
        elif rise and not has_roof:
            y, rise = y - 1, rise - 1
        else:
            clings = lacks != _CLING and on[_CLING] and has_roof and y > 0 and move != _WAIT
            y, rise = y if clings or _stands(grid, x, y) else y + 1, 0
        after, tile = (x, y, rise, used, time), _tile(grid, x, y)
        if tile == _SPIKES or (tile == _FLAME and not time):
            return after, LOST
        return after, WON if tile == _EXIT else PLAYING

    moves = dict(zip("lrwjad", ("left", "right", "wait", "jump", "back", "forth"), strict=True))
    metrics = {
        "moves": {"kind": "solution_length"},
        "used": {"kind": "needs", "mechanics": [n for k, n in enumerate(_ABILITIES) if k != lacks]},
        "standing": {"kind": "on_ground", "tiles": ["hero", "exit", "spikes", "flame"]},
    }
    return define(
        name=f"climber{height}{lacks}", size="16x16", terrain="platforms", tiles=_TILES,
        metrics=metrics, rules=Rules(_begin, step, moves=moves, mechanics=_ABILITIES),
    )  # fmt: skip
