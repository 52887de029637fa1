"""A shadow mirrors each move, and must stand on the rune as the player passes the seal."""

import pcgrl

FLOOR, WALL, HERO, EXIT, SHADOW, RUNE, SEAL = range(7)
STEPS = ((-1, 0), (1, 0), (0, -1), (0, 1))


def begin(grid):
    ys, xs = (grid == HERO).nonzero()
    vs, us = (grid == SHADOW).nonzero()
    return xs[0], ys[0], us[0], vs[0]


def step(grid, state, move, on):
    x, y, u, v = state
    dx, dy = STEPS[move]
    tile = grid[y + dy, x + dx]
    if tile == WALL or (tile == SEAL and not (on[0] and grid[v, u] == RUNE)):
        return state, pcgrl.PLAYING
    if grid[v + dy, u - dx] not in (WALL, SEAL):
        u, v = u - dx, v + dy
    return (x + dx, y + dy, u, v), pcgrl.WON if tile == EXIT else pcgrl.PLAYING


problem = pcgrl.define(
    name="twin",
    size="16x12",
    terrain="rooms",
    border="wall",
    tiles={
        "floor": {"char": "."},
        "wall": {"char": "#", "blocks": True},
        "hero": {"char": "@", "count": 1},
        "exit": {"char": "E", "count": 1},
        "shadow": {"char": "S", "count": 1},
        "rune": {"char": "r", "count": 1},
        "seal": {"char": "=", "count": 1},
    },
    metrics={
        "moves": {"kind": "solution_length", "target": "45.."},
        "used": {"kind": "needs", "mechanics": ["rune"]},
    },
    rules=pcgrl.Rules(begin, step, moves="lrud", mechanics=["rune"]),
)
