"""Which keys make a game's moves, and whether its time runs by itself."""

from collections.abc import Mapping
from string import ascii_lowercase

from pcgrl.core import Problem

MOVE_SECONDS = 0.12
# The name of a move -> its keys
USUAL_KEYS = {
    "left": "left a",
    "right": "right d",
    "up": "up w",
    "down": "down s",
    "jump": "up w space",
    "wait": "down s .",
    "jump left": "j",
    "jump right": "k",
}
_OTHER_KEYS = ["u", "z", "r", "t", "o", "q"]


def keys_of(moves: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """Returns the keys of each move by its name. A game's own move gets its letter, if free."""
    keys = {name: USUAL_KEYS[name] for name in moves.values() if name in USUAL_KEYS}
    if {"up", "down", "jump", "wait"} <= keys.keys():  # the arrows are for its ladders
        keys |= {"jump": "space", "wait": "."}
    elif {"down", "wait"} <= keys.keys():
        keys["wait"] = "space ."
    chosen = {moves[letter]: key.lower() for letter, key in given.items()}
    for name, usual in keys.items():
        keys[name] = " ".join(key for key in usual.split() if key not in chosen.values())
    keys = {name: usual for name, usual in keys.items() if usual} | chosen
    for letter, name in moves.items():
        if name not in keys:
            taken = [*_OTHER_KEYS, *" ".join(keys.values()).split()]
            free = [key for key in f"123456789{ascii_lowercase}" if key not in taken]
            keys[name] = letter.lower() if letter.lower() in free else "".join(free[:1])
    return keys


def runs_on(problem: Problem) -> bool:
    """Returns whether to do nothing is to wait. From above, that is a move like any other."""
    names = set(problem.moves.values())
    jumps = any(name.startswith("jump") for name in names)
    from_above = {"up", "down"} <= names and not problem.side_view
    return "wait" in names and (jumps or not from_above)
