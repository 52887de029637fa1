"""A grappling hook pulls the player over pits to a post; a lamp lights bridges for 8 moves."""

import pcgrl

FLOOR, WALL, HERO, EXIT, PIT, POST, LAMP, BRIDGE = range(8)
HOOK_ACTS, LAMP_ACTS = range(2)  # places in `mechanics`
WAYS = ("left", "right", "up", "down")
MOVES = dict(zip("lrudaswz", (*WAYS, *(f"hook {way}" for way in WAYS)), strict=True))
STEPS = ((-1, 0), (1, 0), (0, -1), (0, 1))


def begin(grid):
    ys, xs = (grid == HERO).nonzero()
    return xs[0], ys[0], 0


def step(grid, state, move, on):
    x, y, light = state
    dx, dy = STEPS[move % 4]
    light = max(0, light - 1)
    if move >= 4:
        if not on[HOOK_ACTS]:
            return state, pcgrl.PLAYING
        far = 1
        while grid[y + far * dy, x + far * dx] not in (WALL, POST):
            far += 1
        if grid[y + far * dy, x + far * dx] == WALL or far == 1:
            return state, pcgrl.PLAYING
        x, y = x + (far - 1) * dx, y + (far - 1) * dy
    else:
        if grid[y + dy, x + dx] in (WALL, POST):
            return state, pcgrl.PLAYING
        x, y = x + dx, y + dy
    tile = grid[y, x]
    if tile == LAMP and on[LAMP_ACTS]:
        light = 9
    if tile == PIT or (tile == BRIDGE and not light):
        return (x, y, light), pcgrl.LOST
    return (x, y, light), pcgrl.WON if tile == EXIT else pcgrl.PLAYING


problem = pcgrl.define(
    name="hook",
    size="18x12",
    terrain="rooms",
    border="wall",
    tiles={
        "floor": {"char": "."},
        "wall": {"char": "#", "blocks": True},
        "hero": {"char": "@", "count": 1},
        "exit": {"char": "E", "count": 1},
        "pit": {"char": "o", "count": "4..10"},
        "post": {"char": "P", "count": "1..2"},
        "lamp": {"char": "L", "count": 1},
        "bridge": {"char": "=", "count": "1..2"},
    },
    metrics={
        "moves": {"kind": "solution_length", "target": "30.."},
        "used": {"kind": "needs", "mechanics": ["hook", "lamp"]},
    },
    rules=pcgrl.Rules(begin, step, moves=MOVES, mechanics=["hook", "lamp"]),
)
