"""Chooses the sprite for each tile, so that it shows what the tile does and no two look alike."""

import functools
import re
from typing import NamedTuple

from pcgrl.core import Problem, Tile
from pcgrl.drawing.sprites import SPRITES

# For each role, the sprites that its tiles get in turn.
_FROM_ABOVE = {
    "player": ("player",), "exit": ("exit", "stairs", "flag"), "key": ("key",), "door": ("door",),
    "spike": ("trap", "pit", "lava"), "hazard": ("embers", "thorns", "fire"),
    "potion": ("potion", "heart"), "treasure": ("treasure", "coin", "diamond", "star"),
    "ladder": ("ladder", "vine"), "plank": ("plank", "cloud"), "spring": ("spring",),
    "block": ("block", "crate"), "plate": ("plate", "target"), "gate": ("gate",),
    "lever": ("lever",), "teleporter": ("teleporter",), "ice": ("ice",), "crumbling": ("cracked",),
    "small_key": ("small_key",), "patrol": ("sentry", "bat", "spider"), "platform": ("platform",),
    "power": ("power", "star"), "rope": ("rope",),
    **{f"arrow_{way}": (f"arrow_{way}",) for way in ("left", "right", "up", "down")},
}  # fmt: skip
_FROM_THE_SIDE = _FROM_ABOVE | {
    "exit": ("exit", "flag"), "spike": ("spike", "thorns", "lava"),
    "treasure": ("coin", "diamond", "star", "treasure"),
}  # fmt: skip
HARMFUL = (
    "spike", "trap", "pit", "lava", "water", "embers", "hazard", "thorns", "fire", "monster",
    "enemy", "goblin", "ogre", "bat", "spider", "scorpion", "sentry",
)  # fmt: skip
_PICKUPS = ("treasure", "chest", "coin", "diamond", "gem", "star")
# Further sprites that are true of a role, for a tile that is named after one.
_ALSO_TRUE = {
    "exit": ("stairs", "door", "gate", "target", *_PICKUPS), "key": _PICKUPS, "door": ("gate",),
    "spike": HARMFUL, "hazard": HARMFUL, "treasure": (*_PICKUPS, "key", "potion", "heart"),
    "patrol": HARMFUL, "power": _PICKUPS, "platform": ("cloud",),
}  # fmt: skip
# These are not for tiles that only have their name.
_PARTS = ("sky", "floor", "grass", "stone_face", "tube_rim", "lock", "block", "platform", "hole")


class Choice(NamedTuple):
    """Says how one tile is drawn."""

    sprite: str  # with none, it is a token, or bare ground
    is_lettered: bool = False  # an earlier tile has this sprite in this colour


@functools.lru_cache(maxsize=32)
def sprite_choices(problem: Problem) -> list[Choice]:
    """Returns how each tile of `problem` is drawn, by its number."""
    by_role = _FROM_THE_SIDE if problem.side_view else _FROM_ABOVE
    wall = ("earth" if problem.side_view else "stone",)
    asked = [tile.sprite or _by_name(tile, by_role.get(tile.role, ())) for tile in problem.tiles]
    chosen: list[Choice] = []
    drawn: set[tuple[str, str]] = set()
    for tile, name in zip(problem.tiles, asked, strict=True):
        choices = by_role.get(tile.role, wall * tile.solid)
        named = {(each, t.colour) for each, t in zip(asked, problem.tiles, strict=True)}
        free = [each for each in choices if (_art(each), tile.colour) not in drawn]
        free = [each for each in free if (each, tile.colour) not in named]
        name = name or next(iter(free or choices[: bool(tile.role)]), "")
        look = _art(name), tile.colour
        chosen.append(Choice(name, bool(name) and not tile.sprite and look in drawn))
        drawn.add(look)
    return chosen


def _art(name: str) -> str:
    return SPRITES.get(name, "")  # some sprites have two names


def _by_name(tile: Tile, usual: tuple[str, ...]) -> str:
    """Returns the sprite that a tile is named after, unless that would belie its role."""
    if not tile.role:
        return tile.name if tile.name in SPRITES and tile.name not in _PARTS else ""
    words = re.split("[^a-z]+", tile.name.lower())[::-1]
    spellings = (form for word in words for form in (word, word.removesuffix("s"), f"{word}s"))
    return next(
        (each for each in spellings if each in (*usual, *_ALSO_TRUE.get(tile.role, ()))), ""
    )
