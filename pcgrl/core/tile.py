"""A kind of cell."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tile:
    """A tile's number is its place in `Problem.tiles`.

    `unique` and `grounded` narrow what the generators try. An env accepts any tile anywhere.
    """

    name: str
    char: str
    unique: bool = False  # a landmark: a level has exactly one
    grounded: bool = False  # belongs on top of a solid tile, and not under one
    solid: bool = False
    collectible: bool = False  # in play, it is gone once the player has been there
