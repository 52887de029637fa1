"""Lode Runner: take all the gold, by ladders, ropes and digging. There is no jump.

Guards are placed and do not move, so a level is proven for a player who can dodge them. The goal
holds the PCG Benchmark's tests of quality, for a player who does not dig.
"""

import numba
import numpy as np

import pcgrl
from pcgrl import Metric, Range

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

game = pcgrl.define(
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

TURNS = 5000  # of a draft
WALKS, HANGS, CLIMBS, FALLS = range(1, 5)
# The `spread` of each of these, in thousandths, in the benchmark's five levels of the first game.
CLASSIC = np.array([
    [0, 5, 5, 9, 17, 19, 21, 26, 28, 35, 31, 40, 40, 52, 47, 45,
     45, 50, 50, 43, 43, 45, 38, 35, 40, 28, 28, 33, 28, 24, 26, 24],
    [0, 0, 17, 26, 26, 35, 35, 35, 35, 43, 43, 52, 61, 52, 61, 52,
     52, 43, 43, 43, 35, 35, 35, 35, 35, 17, 9, 9, 9, 9, 9, 9],
    [0, 0, 3, 41, 66, 66, 76, 76, 73, 63, 70, 60, 57, 54, 63, 57,
     47, 44, 41, 28, 9, 3] + [0] * 10,
    [0, 21, 50, 61, 60, 59, 63, 64, 64, 64, 65, 57, 50, 49, 53, 48,
     50, 46, 35, 32, 5, 2] + [0] * 10,
])  # fmt: skip


@numba.njit
def explore(grid):
    """Marks what a player who never digs, or steps down onto a ladder, does in each cell."""
    height, width = grid.shape
    deeds = np.zeros((height + 1, width), np.uint8)  # with the ground below the level
    waiting = [(x, y) for y in range(height) for x in range(width) if grid[y, x] == RUNNER]
    while waiting:
        x, y = waiting.pop()
        if not (0 <= x < width and 0 <= y < height) or deeds[y, x] or grid[y, x] == BRICK:
            continue
        is_held = y + 1 == height or grid[y + 1, x] == BRICK or grid[y + 1, x] == LADDER
        deed = WALKS if is_held else FALLS
        deeds[y, x] = deed = (
            CLIMBS if grid[y, x] == LADDER else HANGS if grid[y, x] == ROPE else deed
        )
        for dx, dy in ((-1, 0), (1, 0), (0, 1), (0, -1)):
            if deed != FALLS if dx else deed != WALKS if dy > 0 else deed == CLIMBS:
                waiting.append((x + dx, y + dy))
    return deeds


@numba.njit
def novelty(deeds, deed):
    """Returns the Jensen-Shannon distance of a deed's spread from the classic one.

    A spread counts the other cells of each row or column, by how far they are past its first.
    """
    spread, total = np.zeros(CLASSIC.shape[1]), 0.0
    for line in deeds.T if deed >= CLIMBS else deeds:
        first = -1
        for place in range(len(line)):
            if line[place] == deed:
                first = place if first < 0 else first
            elif first >= 0:
                spread[min(place - first, len(spread) - 1)] += 1
    count = max(1, spread.sum())
    for far in range(len(spread)):
        ours, theirs = spread[far] / count, CLASSIC[deed - 1, far] / 1000
        for share in (ours, theirs):
            total += share * np.log2(2 * share / (ours + theirs)) if share else 0
    return (max(0, total) / 2) ** 0.5


@numba.njit
def survey(grid):
    """Returns the metrics of `TESTS`."""
    deeds, cells, buried, built, used, pieces = explore(grid), 0, 0, 0, 0, 0
    for (y, x), tile in np.ndenumerate(grid):
        above, left = grid[y - 1, x] if y else -1, grid[y, x - 1] if x else -1
        is_floor, is_line = tile == BRICK and y > 0 and above != BRICK, tile >= LADDER
        cells += deeds[y, x] > 0
        buried += tile == GOLD and not deeds[y, x]
        built += is_floor or is_line
        used += (is_floor or is_line) and deeds[y - is_floor, x] > 0
        pieces += (tile == BRICK or is_line) and tile != (above if tile == LADDER else left)
    novel = 0.0
    for deed in range(WALKS, FALLS + 1):
        novel += (10 if deed == FALLS else 90) * novelty(deeds, deed)
    return 100 * cells // grid.size, buried, 100 * used // max(1, built), pieces, round(novel)


TESTS = (
    Metric("in_reach", Range(20, 100)),  # per cent of the cells
    Metric("buried_gold", Range(0, 0)),
    Metric("in_use", Range(75, 100)),  # per cent of the floors, ladders and ropes
    Metric("pieces", Range(0, 66), scales_with="area"),  # how many of those there are
    Metric("novelty", Range(77, 98)),
)
problem = pcgrl.extend(
    game, game.name, {test: lambda grid, k=k: survey(grid)[k] for k, test in enumerate(TESTS)}
)


def level_with(ladders, ropes, seed=0):
    """Returns a good level with each count to within 13, where the designer would be slow."""
    counts = {"ladder": ladders, "rope": ropes}
    targets = {name: Range(max(0, n - 13), n + 13) for name, n in counts.items()}
    rng = np.random.default_rng(seed)
    for _ in range(100):
        level = pcgrl.Level(problem, draft(rng, *problem.default_size, ladders, ropes), targets)
        if level.goal_met:
            return level
    raise ValueError(f"no level was found with {ladders} cells of ladder and {ropes} of rope")


@numba.njit
def below(rng, limit):
    return int(rng.random() * limit)


@numba.njit
def draft(rng, width, height, ladders, ropes):
    """Anneals whole floors, ropes and ladders toward `TESTS`, and then places the rest."""
    storeys, runner = [height - 1], below(rng, width)
    while storeys[-1] > 5:
        storeys.append(storeys[-1] - 3 - below(rng, 2))
    lines = np.zeros((64, 5), np.int64)  # (tile, left, right, top, bottom)
    grid, cost = np.zeros((height, width), np.uint8), np.inf
    for turn in range(TURNS):
        line, tile = lines[below(rng, len(lines))], (BRICK, LADDER, ROPE, AIR)[below(rng, 4)]
        was, x, half = line.copy(), below(rng, width), 2 + below(rng, 9)
        y, foot = storeys[below(rng, len(storeys))], storeys[below(rng, len(storeys))]
        y -= (tile == ROPE) * (1 + below(rng, 2))
        if was[0] in (BRICK, ROPE) and rng.random() < 0.7:  # one end moves
            line[1 + turn % 2] = min(width, max(0, was[1 + turn % 2] + below(rng, 7) - 3))
        elif tile == LADDER:
            line[0], line[1], line[2], line[3], line[4] = tile, x, x + 1, min(y, foot), max(y, foot)
        else:
            line[0], line[1], line[2], line[3], line[4] = tile, max(0, x - half), x + half, y, y + 1
        tried = np.zeros_like(grid)
        for layer in (ROPE, BRICK, LADDER):
            for k in range(len(lines)):
                if lines[k, 0] == layer:
                    tried[lines[k, 3] : lines[k, 4], lines[k, 1] : lines[k, 2]] = layer
        tried[-1], tried[-2, runner] = BRICK, RUNNER
        found = faults(tried, ladders, ropes)
        if found < cost - 3 * (1 - turn / TURNS) * np.log(rng.random()):
            grid, cost = tried, found
        else:
            for k in range(len(line)):
                line[k] = was[k]
    deeds, placed = explore(grid), 0
    for _ in range(10 * grid.size):
        x, y = below(rng, width), below(rng, height - 1)
        if placed < 9 and deeds[y, x] == WALKS and grid[y, x] == AIR and grid[y + 1, x] == BRICK:
            grid[y, x], placed = GOLD if placed < 6 else GUARD, placed + 1
    return grid


@numba.njit
def faults(grid, ladders, ropes):
    """Sums what a draft misses, with room to spare, and what is badly built."""
    in_reach, _, in_use, pieces, novel = survey(grid)
    total = max(0, 26 - in_reach) + 100 - in_use + 2 * max(0, pieces - 58)
    total += 2 * max(0, 81 - novel, novel - 94)
    bricks = 0
    for y in range(len(grid) - 1):
        for x in range(grid.shape[1]):
            tile, under = grid[y, x], grid[y + 1, x]
            left, right = (
                grid[y, x - 1] if x else -1,
                grid[y, x + 1] if x + 1 < grid.shape[1] else -1,
            )
            bricks, ladders, ropes = (
                bricks + (tile == BRICK),
                ladders - (tile == LADDER),
                ropes - (tile == ROPE),
            )
            if tile == LADDER:
                is_top = y == 0 or grid[y - 1, x] != LADDER
                total += (left == LADDER) + 6 * (under != LADDER and under != BRICK)
                total += 5 * (is_top and left != BRICK and right != BRICK)
            elif tile == ROPE:
                total += (under in (BRICK, ROPE)) + 3 * (left == AIR and right == AIR)
    for off in (abs(ladders), abs(ropes)):
        total += max(0, off - 9) + 4 * max(0, off - 13)
    return total + max(0, 100 - bricks) / 4
