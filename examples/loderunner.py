"""Lode Runner: take all the gold, by ladders, ropes and digging. There is no jump.

Guards are placed and do not move, so a level is proven for a player who can dodge them.
"""

import pcgrl

AIR, BRICK, RUNNER, GOLD, GUARD, LADDER, ROPE = range(7)
LEFT, RIGHT, UP, DOWN, DIG_LEFT, DIG_RIGHT, WAIT = range(7)


def tile_at(grid, x, y):
    height, width = grid.shape
    return grid[y, x] if 0 <= x < width and 0 <= y < height else BRICK


def begin(grid):
    ys, xs = (grid == RUNNER).nonzero()
    return xs[0], ys[0], 0, (grid == GOLD).sum()  # a bit for each gold taken, and how many are left


def step(grid, state, move, on):
    x, y, taken, left = state
    here, under = grid[y, x], tile_at(grid, x, y + 1)
    dx = (move == RIGHT) - (move == LEFT)
    dy = -1 if move == UP and here == LADDER else int(move == DOWN)
    if here not in (LADDER, ROPE) and under not in (BRICK, LADDER):
        dx, dy = 0, 1
    elif move in (DIG_LEFT, DIG_RIGHT) and on[0]:
        # The runner drops through the hole, which closes again.
        side = x - 1 if move == DIG_LEFT else x + 1
        if tile_at(grid, side, y) == AIR and tile_at(grid, side, y + 1) == BRICK:
            dx, dy = side - x, 2
    if tile_at(grid, x + dx, y + dy) != BRICK:
        x, y = x + dx, y + dy
    if grid[y, x] == GOLD:
        bit = 1 << (grid.ravel()[: y * grid.shape[1] + x] == GOLD).sum()
        taken, left = taken | bit, left - (taken & bit == 0)
    return (x, y, taken, left), pcgrl.PLAYING if left else pcgrl.WON


MOVES = {
    "l": "left",
    "r": "right",
    "u": "up",
    "d": "down",
    "a": ("dig left", "x"),
    "b": ("dig right", "c"),
    "w": "wait",
}

problem = pcgrl.define(
    name="loderunner",
    size="32x21",
    movement="platformer",
    tiles={
        "air": {"char": "."},
        "brick": {"char": "#", "blocks": True, "sprite": "brick"},
        "runner": {"char": "@", "count": 1},
        "gold": {"char": "$", "count": "6..8", "collect": True},
        "guard": {"char": "g", "count": "3..5", "sprite": "goblin"},
        "ladder": {"char": "H", "count": "40..80"},
        "rope": {"char": "-", "count": "15..45"},
    },
    metrics={
        "moves": {"kind": "solution_length", "target": "60.."},
        "standing": {"kind": "on_ground", "tiles": ["runner", "gold", "guard"]},
    },
    rules=pcgrl.Rules(begin, step, moves=MOVES, mechanics=["dig"]),
)
