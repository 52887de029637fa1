"""Finds the pictures of a tile: the user's own, a sprite of ours, or a token."""

import functools
import math

import numpy as np
from PIL import Image, ImageColor

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.drawing.autotiling import autotiled
from pcgrl.drawing.edges import RIGHT, SHOWN_BITS, TOP, letters_of, shapes_of
from pcgrl.drawing.sprite_choice import sprite_choices
from pcgrl.drawing.sprites import PALETTE
from pcgrl.drawing.tokens import lettered, token
from pcgrl.system.tile_sheets import cut_tile

Colour = tuple[int, int, int]

_UNTINTED = ".KWMms"  # outlines, glints, metal and skin
_BRIGHTNESS = np.array([0.3, 0.59, 0.11])


@functools.lru_cache(maxsize=1024)
def sprite(name: str, pixels: int, colour: str = "", shape: int = 0) -> Image.Image:
    """Returns one of our sprites as RGBA. It is shared between callers, so do not draw on it.

    Args:
        name: One of `SPRITES`.
        pixels: Its width and height.
        colour: As #rrggbb. It replaces the sprite's main colour, and the others become shades.
        shape: Which of its edges show, as `edges` numbers them.
    """
    letters = letters_of(name, shape)
    art = np.zeros((*letters.shape, 4), np.uint8)
    main = _main_letter(name)
    for letter in set(letters.flat) - {"."}:
        is_tinted = colour and (letter not in _UNTINTED or (main in _UNTINTED and letter != "K"))
        shade = _shade(colour, letter, main) if is_tinted else PALETTE[letter]
        art[letters == letter] = (*shade, 255)
    return _resized(Image.fromarray(art), pixels)


def main_colour(name: str) -> Colour:
    """Returns the colour that most of the sprite `name` has, apart from its outline."""
    return PALETTE[_main_letter(name)]


def users_id(problem: Problem, number: int) -> int:
    """Returns the id of a tile's picture in the user's tile set, or 0 if it has none there."""
    mapping = problem.tile_mapping
    return max(0, mapping.first_id(problem.tiles[number].name) or 0) if mapping.sheet else 0


@functools.lru_cache(maxsize=1024)
def tile_art(problem: Problem, number: int, pixels: int, variant: int = 0) -> list[Image.Image]:
    """Returns the RGBA pictures of a tile that lie over the ground, from the bottom up.

    `variant` is one that `variants_of` gave: an id in the user's tile set, or a shape of ours.
    """
    tile, (name, is_lettered) = problem.tiles[number], sprite_choices(problem)[number]
    if (sheet := problem.tile_mapping.sheet) and (usual := users_id(problem, number)):
        return [_resized(cut_tile(sheet, variant or usual), pixels)]
    if data := bytes.fromhex(tile.picture):
        mode = "RGB" if len(data) == 3 * math.isqrt(len(data) // 3) ** 2 else "RGBA"
        side = math.isqrt(len(data) // len(mode))
        return [_resized(Image.frombytes(mode, (side, side), data).convert("RGBA"), pixels)]
    if name:
        art = sprite(name, pixels, tile.colour, variant)
        return [lettered(art, tile.char) if is_lettered else art]
    if tile.stacks or number == problem.floor:
        return [art for part in tile.stacks for art in tile_art(problem, part, pixels)]
    return [token(number, tile.char, tile.solid, pixels, tile.colour)]


def ground_art(problem: Problem, pixels: int, variant: int = 0) -> Image.Image:
    """Returns the opaque picture that lies under every tile."""
    is_users, colour = users_id(problem, problem.floor), problem.tiles[problem.floor].colour
    name = "sky" if problem.side_view else "floor"
    ground = sprite(name, pixels, colour, 0 if is_users else variant)
    over = tile_art(problem, problem.floor, pixels, variant if is_users else 0)
    return functools.reduce(Image.alpha_composite, over, ground)


def player_art(problem: Problem, pixels: int) -> Image.Image:
    """Returns the picture of the player, for play."""
    names = [tile.name for tile in problem.tiles]
    if problem.player in names:
        return tile_art(problem, names.index(problem.player), pixels)[-1]
    return sprite("player", pixels)


@functools.lru_cache(maxsize=4096)
def cell_art(problem: Problem, number: int, pixels: int, ground: int, variant: int) -> Bytes:
    """Returns a whole cell as RGB `[y, x, 3]`: a variant of a tile, on a variant of the ground."""
    over = tile_art(problem, number, pixels, variant) * (number != problem.floor)
    image = functools.reduce(Image.alpha_composite, over, ground_art(problem, pixels, ground))
    return np.asarray(image)[..., :3]


def variants_of(problem: Problem, grid: Bytes, seed: int) -> tuple[Ints, Ints]:
    """Returns which variant each cell shows of the ground, and which of its own tile."""
    ground, own = autotiled(problem, grid, seed)
    for number, (name, _) in enumerate(sprite_choices(problem)):
        if name not in SHOWN_BITS or users_id(problem, number) or number not in grid:
            continue
        inside = grid == number
        if name == "tube":  # its halves go in turn, left and right
            run = np.cumsum(inside, 1)
            is_right = (run - np.maximum.accumulate(run * ~inside, 1)) % 2 == 0
            own[inside] = (shapes_of(inside) & TOP | is_right * RIGHT)[inside]
        else:
            own[inside] = shapes_of(inside)[inside] & SHOWN_BITS[name]
        if name == "stone" and not (problem.side_view or users_id(problem, problem.floor)):
            ground[1:] |= inside[:-1] & ~inside[1:]
    return ground, own


@functools.cache
def _main_letter(name: str) -> str:
    """Returns the commonest letter that a tint changes. A sprite that is all metal has that."""
    letters = "".join(letters_of(name).flat)
    body = set(letters) - set(_UNTINTED)
    is_enough = 5 * sum(map(letters.count, body)) > len(letters.replace(".", ""))
    return max(sorted(body if is_enough else set(letters) - {".", "K"}), key=letters.count)


def _shade(colour: str, letter: str, main: str) -> Colour:
    """Returns `colour`, as much lighter or darker as `letter` is than the `main` letter."""
    wanted = np.array(ImageColor.getrgb(colour)[:3])
    own, usual = (_BRIGHTNESS @ PALETTE[each] for each in (letter, main))
    lighter = wanted + (255 - wanted) * (own - usual) / (255 - usual)
    red, green, blue = (lighter if own > usual else wanted * own / usual).round().astype(int)
    return red, green, blue


def _resized(image: Image.Image, pixels: int) -> Image.Image:
    method = Image.Resampling.NEAREST if pixels >= image.width else Image.Resampling.BOX
    return image.resize((pixels, pixels), method)
