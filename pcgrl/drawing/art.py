"""Which pictures a tile has: the user's own, a sprite of ours, or a token."""

import functools

import numpy as np
from PIL import Image, ImageOps

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes
from pcgrl.drawing.sprites import PALETTE, SPRITE_PIXELS, SPRITES
from pcgrl.drawing.tokens import token
from pcgrl.system.tile_sheets import cut_tile

_EDGES = {"earth": "grass", "stone": "stone_face", "tube": "tube_rim"}
_TERRAIN = ("sky", "floor", "grass", "stone_face", "tube_rim", "lock")  # not for tiles of that name


@functools.lru_cache(maxsize=256)
def sprite(name: str, pixels: int) -> Image.Image:
    """RGBA. Shared between callers, so it must not be drawn on."""
    art = np.zeros((SPRITE_PIXELS, SPRITE_PIXELS, 4), np.uint8)
    for y, row in enumerate(SPRITES[name].split()):
        for x, letter in enumerate(row):
            if letter != ".":
                art[y, x] = (*PALETTE[letter], 255)
    return _resized(Image.fromarray(art), pixels)


@functools.lru_cache(maxsize=256)
def tile_art(problem: Problem, number: int, pixels: int) -> list[Image.Image]:
    """What lies over the ground, from the bottom up."""
    tile, mapping = problem.tiles[number], problem.tile_mapping
    if mapping.sheet and (tile_id := mapping.first_id(tile.name) or 0) > 0:
        return [_resized(cut_tile(mapping.sheet, tile_id), pixels)]
    if name := _sprite_name(problem, number):
        return [sprite(name, pixels)]
    if tile.stacks or number == problem.floor:
        return [art for part in tile.stacks for art in tile_art(problem, part, pixels)]
    return [token(number, tile.char, tile.solid, pixels)]


def player_art(problem: Problem, pixels: int) -> Image.Image:
    names = [tile.name for tile in problem.tiles]
    if problem.player in names:
        return tile_art(problem, names.index(problem.player), pixels)[-1]
    return sprite("player", pixels)


@functools.lru_cache(maxsize=32)
def atlas(problem: Problem, pixels: int) -> Bytes:
    """`[look, tile, y, x, 3]`. A look is 1 if exposed, plus 2 with the same tile on its left."""
    ground = sprite("sky" if problem.side_view else "floor", pixels)
    pictures = np.zeros((4, len(problem.tiles), pixels, pixels, 3), np.uint8)
    for look, number in np.ndindex(pictures.shape[:2]):
        is_users = problem.tile_mapping.sheet and problem.tile_mapping.first_id(
            problem.tiles[number].name
        )
        name, image = "" if is_users else _sprite_name(problem, number), ground
        edge = [sprite(_EDGES[name], pixels)] if look & 1 and name in _EDGES else []
        for tile in dict.fromkeys((problem.floor, number)):
            for layer in (*tile_art(problem, tile, pixels), *edge * (tile == number)):
                image = Image.alpha_composite(image, layer)
        is_right_half = look & 2 and name == "tube"
        pictures[look, number] = np.asarray(ImageOps.mirror(image) if is_right_half else image)[
            ..., :3
        ]
    return pictures


def _sprite_name(problem: Problem, number: int) -> str:
    tile = problem.tiles[number]
    if tile.sprite or (tile.name in SPRITES and tile.name not in _TERRAIN):
        return tile.sprite or tile.name
    # Only the first tile of a kind gets its sprite, so that no two look alike.
    alike = [each for each in problem.tiles if (each.solid, each.role) == (tile.solid, tile.role)]
    if tile != alike[0] or tile.role in {each.sprite or each.name for each in problem.tiles}:
        return ""
    return ("earth" if problem.side_view else "stone") if tile.solid else tile.role


def _resized(image: Image.Image, pixels: int) -> Image.Image:
    method = Image.Resampling.NEAREST if pixels >= image.width else Image.Resampling.BOX
    return image.resize((pixels, pixels), method)
