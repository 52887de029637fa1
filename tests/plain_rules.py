"""The rules again, slowly and on rows of text, sharing no code with the package."""

import heapq
from collections import deque

SIDES = [(1, 0), (-1, 0), (0, 1), (0, -1)]


def cells_of(rows, chars):
    """(y, x), in reading order."""
    return [(y, x) for y, row in enumerate(rows) for x, char in enumerate(row) if char in chars]


def distances(open_cells, start):
    found, waiting = {start: 0}, deque([start])
    while waiting:
        y, x = waiting.popleft()
        for dy, dx in SIDES:
            near = y + dy, x + dx
            if near in open_cells and near not in found:
                found[near] = found[y, x] + 1
                waiting.append(near)
    return found


def regions(open_cells):
    left, found = set(open_cells), []
    while left:
        found.append(set(distances(left, min(left))))
        left -= found[-1]
    return found


def maze_metrics(rows):
    longest, parts = 0, regions(cells_of(rows, "."))
    for part in parts:
        first = distances(part, min(part))
        end = min(part, key=lambda cell: (-first[cell], cell))
        longest = max(longest, *distances(part, end).values())
    return {"regions": len(parts), "path_length": longest}


def solid(rows, x, y):
    return not (0 <= y < len(rows) and 0 <= x < len(rows[0])) or rows[y][x] == "#"


def platform_move(rows, state, move):
    x, y, air, key = state
    jumped = False
    if move == "l" and not solid(rows, x - 1, y):
        x -= 1
    if move == "r" and not solid(rows, x + 1, y):
        x += 1
    if move == "j" and solid(rows, x, y + 1) and not solid(rows, x, y - 1):
        air, jumped = 3, True
    if air > 1:
        y, air = (y, 1) if solid(rows, x, y - 1) else (y - 1, air - 1)
    elif air == 1:
        air = 0
    elif not solid(rows, x, y + 1):
        y += 1
    return (x, y, air, key or rows[y][x] == "k"), jumped


def platform_start(rows):
    ((y, x),) = cells_of(rows, "@")
    return x, y, 0, False


def best_win(rows):
    """(moves, jumps), by Dijkstra's search."""
    waiting, done = [(0, 0, platform_start(rows))], set()
    while waiting:
        moves, jumps, state = heapq.heappop(waiting)
        x, y, _, key = state
        if state in done or rows[y][x] == "^":
            continue
        if key and rows[y][x] == "E":
            return moves, jumps
        done.add(state)
        for move in "wlrj":
            after, jumped = platform_move(rows, state, move)
            heapq.heappush(waiting, (moves + 1, jumps + jumped, after))
    return 0, 0


def platform_metrics(rows):
    names = {"players": "@", "exits": "E", "keys": "k", "diamonds": "$", "spikes": "^"}
    metrics = {name: len(cells_of(rows, char)) for name, char in names.items()}
    complete = metrics["players"] == metrics["exits"] == metrics["keys"] == 1
    metrics["solution_length"], metrics["jumps"] = best_win(rows) if complete else (0, 0)
    metrics["regions"] = len(regions(cells_of(rows, ".@E$k")))
    metrics["floating"] = sum(not solid(rows, x, y + 1) for y, x in cells_of(rows, "@E^"))
    return metrics


def platform_replay(rows, moves):
    """The jumps made if `moves` win on the last one, else None."""
    state, jumps = platform_start(rows), 0
    for move in moves:
        state, jumped = platform_move(rows, state, move)
        jumps += jumped
        if rows[state[1]][state[0]] == "^":
            return None
    return jumps if state[3] and rows[state[1]][state[0]] == "E" else None


def maze_replay(rows, entrance, moves):
    """Where `moves` lead, or None if one runs into a wall."""
    x, y = entrance
    for move in moves:
        x, y = x + (move == "r") - (move == "l"), y + (move == "d") - (move == "u")
        if solid(rows, x, y):
            return None
    return x, y


def metrics(problem, rows):
    return maze_metrics(rows) if problem in ("maze", "binary") else platform_metrics(rows)


def meets_default_goal(problem, rows):
    """For binary, only the least that any start could ask."""
    m = metrics(problem, rows)
    if m["regions"] != 1:
        return False
    if problem in ("maze", "binary"):
        return m["path_length"] >= (49 if problem == "maze" else 20)
    if problem == "ddave":
        return m["solution_length"] >= 20 and m["jumps"] >= 3
    tidy = m["floating"] == 0 and 1 <= m["diamonds"] <= 3 and 3 <= m["spikes"] <= 8
    return tidy and m["solution_length"] >= 24 and m["jumps"] >= 3
