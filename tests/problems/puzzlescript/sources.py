"""Small PuzzleScript games, and a plain second statement of the example's rules."""

from collections import deque

from pcgrl.problems.puzzlescript.game import PuzzleScript
from tests.conftest import EXAMPLES

MAGNETS = EXAMPLES / "magnets.txt"
PUSH_LINE, PULL_LINE = 80, 81
YARD = """gate: start
###.###
#.....#
#..#...
#.....#
###.###

store: mirror turn
##.####
#.....#
..~~~.#
#.~~~..
#######
"""
_OBJECTS = ["Background .", "Player P", "Wall #", "A", "B", "T", "Mist M"]
_LEGEND = "Box = A or B\nThing = A or T\nOther = Box\n@ = A and T\nArrived = Player and T"


def source(rules="", level="p.", *, prelude="", win="", legend="", layers=""):
    objects = "".join(f"{name}\nred\n\n" for name in _OBJECTS)
    layers = layers or "Background\nT\nPlayer, Wall, Box\nMist"
    return (
        f"{prelude}\nOBJECTS\n\n{objects}LEGEND\n{_LEGEND}\n{legend}\nSOUNDS\n"
        f"COLLISIONLAYERS\n{layers}\nRULES\n{rules}\nWINCONDITIONS\n{win}\nLEVELS\n\n"
        + level.replace("/", "\n")
    )


def game(*arguments, **options):
    return PuzzleScript(source(*arguments, **options))


def drawn(position):
    """The position as rows of the characters above, joined by slashes."""
    chars = {"": ".", "player": "p", "wall": "#", "mist": "m", "a t": "@", "player t": "+"}
    names = [[" ".join(sorted(cell - {"background"})) for cell in row] for row in position.cells]
    return "/".join("".join(chars.get(name, name) for name in row) for row in names)


def fewest_magnet_moves(rows, *, pulls=True):
    """Breadth-first search of Magnet Yard, written without the engine. None if it has no win."""
    cells = {complex(x, y): char for y, row in enumerate(rows) for x, char in enumerate(row)}
    floor = {cell for cell, char in cells.items() if char != "#"}
    plates = {cell for cell, char in cells.items() if char in "O@"}
    (player,) = (cell for cell, char in cells.items() if char == "P")
    start = player, frozenset(cell for cell, char in cells.items() if char in "I@")
    depths, waiting = {start: 0}, deque([start])
    while waiting:
        state = player, ingots = waiting.popleft()
        following = []
        for step in (1, -1, 1j, -1j):
            if player + step in floor - ingots:
                following.append((player + step, ingots))
            elif player + step in ingots and player + 2 * step in floor - ingots:
                following.append((player + step, ingots ^ {player + step, player + 2 * step}))
        pulled = set(ingots)
        for step in (1, -1, 1j, -1j) if pulls else ():
            for far in (player + step * distance for distance in range(2, 12)):
                if far in ingots and far - step in floor - pulled:
                    pulled ^= {far, far - step}
        for after in (*following, (player, frozenset(pulled))):
            if plates <= after[1]:
                return depths[state] + 1
            if after not in depths:
                depths[after] = depths[state] + 1
                waiting.append(after)
    return None
