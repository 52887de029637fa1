"""Small PuzzleScript games drawn at random, on which the general guide trains.

No rule acts from afar or on the action key, so that it can be tested on games that have such rules.
"""

from dataclasses import replace
from random import Random
from typing import NamedTuple

from pcgrl.core import Problem, Range
from pcgrl.problems.puzzlescript.game import PuzzleScript
from pcgrl.problems.puzzlescript.problem import PuzzleProblem


class _Part(NamedTuple):
    """A mechanic or a goal. The first of its rules is the one that a level may need."""

    pieces: str  # their characters, once for each that a level has at the least
    rules: tuple[str, ...] = ()
    win: str = ""


_FLAT = {"t": "Target", "e": "Exit", "g": "Gem", "k": "Key", "i": "Ice", "c": "Crust", "l": "Plate"}
_SOLID = {"p": "Player", "#": "Wall", "b": "Box", "h": "Hole", "d": "Door", "s": "Stone"}

_PUSH = "[ > Player | Box ] -> [ > Player | > Box ]"
_PULL = "[ < Player | Box ] -> [ < Player | < Box ]"
_SWAP = "[ > Player | Box ] -> [ Box | Player ]"
_HOP = "[ > Player | Box | no Solid ] -> [ | Box | Player ]"
_WAYS_TO_MOVE_BOXES = (
    (_PUSH,),
    (_PUSH,),
    (_PUSH, "[ > Box | Box ] -> [ > Box | > Box ]"),
    (_PUSH, "[ > Box | no Solid ] -> [ | > Box ]"),
    (_PULL,),
    (_PULL, _PUSH),
    (_SWAP,),
    (_HOP, _PULL),
    ("[ > Player | Box ] -> [ Player | > Box ]",),
    (_PUSH, "late down [ Box | no Solid ] -> [ | Box ]"),
)
_TO_THE_EXIT = _Part("e", (), "some Player on Exit")
_GOALS = (
    _Part("bt", (), "all Target on Box"),
    _Part("bbtt", (), "all Target on Box"),
    _Part("bbtt", (), "all Target on Box"),
    _Part("bb", ("late [ Box | Box ] -> [ | ]",), "no Box"),
    _Part("bbb", ("late [ Box | Box | Box ] -> [ | | ]",), "no Box"),
    _Part("bbhh", ("late [ Box | Hole ] -> [ | ]",), "no Hole"),
    _Part("gg", ("late [ Player Gem ] -> [ Player ]",), "no Gem"),
    _TO_THE_EXIT,
    _TO_THE_EXIT,
)
_MECHANICS = (
    _Part("ss", ("[ > Player | Stone ] -> [ > Player | > Stone ]",)),
    _Part("ss", ("[ > Player | Stone | no Solid ] -> [ | | Player ]",)),
    _Part("sh", ("[ > Player | Stone | Hole ] -> [ > Player | | ]",)),
    _Part("iii", ("[ > Player | Ice no Solid ] -> [ | Ice > Player ]",)),
    _Part("cc", ("[ > Player Crust | no Solid ] -> [ Hole | Player ]",)),
    _Part("kd", ("late [ Player Key ] [ Door ] -> [ Player ] [ ]",)),
    _Part("bld", ("late [ Box Plate ] [ Door ] -> [ Box Plate ] [ ]",)),
    _Part("", ("[ > Player | no Solid ] -> [ | > Player ]",)),
)
_NEEDED_SHARE, _USED_SHARE = 0.4, 0.2


def drawn_puzzle(seed: int) -> Problem:
    """Returns the game of a seed. A few have goals that cannot be met."""
    chance = Random(seed)
    goal = chance.choice(_GOALS)
    count = chance.choice([0, 0, 1] if "b" in goal.pieces else [1, 1, 2])
    parts = chance.sample(_MECHANICS, count)
    if any("b" in part.pieces for part in (goal, *parts)):
        parts.insert(0, _Part("", chance.choice(_WAYS_TO_MOVE_BOXES)))
    width, height = chance.randint(7, 14), chance.randint(6, 11)
    text = _source([*parts, goal], width, height, chance)
    line, asked = text.splitlines().index(parts[-1].rules[0]) + 1, chance.random()
    problem = PuzzleProblem(
        PuzzleScript(text, f"puzzle{seed}"),
        needs=[line] * (asked < _NEEDED_SHARE),
        uses={line: Range(chance.randint(2, 5))} if asked > 1 - _USED_SHARE else None,
    )
    length, *others = problem.metrics
    is_maze = not any(char in part.pieces for part in (goal, *parts) for char in "bsgk")
    moves = round((width + height) * chance.uniform(1.2, 2.2) * (0.5 if is_maze else 1))
    return problem.changed(metrics=(replace(length, target=Range(moves)), *others))


def _source(parts: list[_Part], width: int, height: int, chance: Random) -> str:
    """Its one level only shows the size, the walls and the counts. It need not have a win."""
    pieces = "p" + "".join(part.pieces for part in parts)
    inner = (width - 2) * (height - 2)
    cells = list((pieces + "#" * (inner // 5)).ljust(inner, "."))
    chance.shuffle(cells)
    rows = ["".join(cells[at : at + width - 2]) for at in range(0, inner, width - 2)]
    legend = {".": "Background", **_FLAT, **_SOLID}
    return "\n".join([
        "noaction",
        "OBJECTS",
        *(f"{name}\n#{chance.getrandbits(24):06x}\n" for name in legend.values()),
        "LEGEND",
        *(f"{char} = {name}" for char, name in legend.items() if char in f".#{pieces}"),
        *["@ = Box and Target"] * ("t" in pieces),
        f"Solid = {' or '.join(_SOLID.values())}",
        "SOUNDS\nCOLLISIONLAYERS\nBackground",
        *(", ".join(layer.values()) for layer in (_FLAT, _SOLID)),
        "RULES",
        *(rule for part in parts for rule in part.rules),
        f"WINCONDITIONS\n{parts[-1].win}\nLEVELS\n",
        "#" * width, *(f"#{row}#" for row in rows), "#" * width,
    ])  # fmt: skip
