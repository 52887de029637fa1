"""A kind of cell."""

from dataclasses import dataclass
from typing import Literal

MAX_TILES = 32


@dataclass(frozen=True)
class Tile:
    """A tile's number is its place in `Problem.tiles`.

    `unique` and `grounded` narrow what the generators try. An env accepts any tile anywhere,
    but for one that `stacks`: files may hold those, and no action places them.
    """

    name: str
    char: str
    start: float = 0.0  # its share of a start that is noise
    unique: bool = False  # a landmark: a level has exactly one
    grounded: bool = False  # belongs on top of a solid tile, and not under one
    solid: bool = False
    collectible: bool = False  # in play, it is gone once the player has been there
    sprite: str = ""  # a built-in one; by default that of its name
    role: str = ""  # what its sprite must show, such as player, exit, key, door, spike or ladder
    stacks: tuple[int, ...] = ()  # two tiles on one cell, lower first. Such tiles are listed last.
    colour: str = ""  # as #rrggbb. It tints the sprite, so that a key matches its door.
    picture: str = ""  # a square picture in place of a sprite: each pixel as rrggbb or rrggbbaa


@dataclass(frozen=True)
class Spelling:
    """How well-known collections of levels write a game's tiles."""

    name: str
    chars: tuple[str, ...]  # for each tile, with the one to write first
    dialect: Literal["plain", "mario", "xsb"] = "plain"  # what else their files are read by
    common: str = ""  # the characters that tell a row from a title; by default all


FREE = Tile("free to choose", "~")  # in a file of cells to keep
