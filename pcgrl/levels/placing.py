"""Sorts a game's tiles into those that an engine keeps in a grid, and those that are objects."""

from pcgrl.core import Problem
from pcgrl.drawing.sprite_choice import sprite_choices

_GRID_SPRITES = ("ladder", "vine", "plank", "cloud", "lava", "water", "ice", "cracked")


def is_object(problem: Problem, number: int) -> bool:
    """Returns whether a tile is a thing in the level, such as a key, and no part of its terrain."""
    tile = problem.tiles[number]
    if number == problem.floor or tile.name in problem.tile_mapping.terrains:
        return False
    is_terrain = tile.role in ("ladder", "rope", "plank") or tile.solid
    return tile.unique or not (
        is_terrain or sprite_choices(problem)[number].sprite in _GRID_SPRITES
    )
