"""A level as a picture."""

import functools

import numpy as np
from PIL import Image, ImageDraw

from pcgrl.core import Level, Problem
from pcgrl.core.arrays import Bytes
from pcgrl.viewer.sprites import PALETTE, SPRITE_PIXELS, SPRITES

_ROUTE_COLOUR = (240, 110, 50)
_LEAST_PIXELS_FOR_ROUTE = 6


def draw_level(
    level: Level, tile_pixels: int = SPRITE_PIXELS, *, route: bool = False
) -> Image.Image:
    """With `route`, the solver's solution is drawn on top as a line."""
    image = Image.fromarray(draw_grid(level.problem, level.grid, tile_pixels))
    solution = level.verdict.solution
    if solution is None:
        return image
    if route and tile_pixels >= _LEAST_PIXELS_FOR_ROUTE:
        centres = [((x + 0.5) * tile_pixels, (y + 0.5) * tile_pixels) for x, y in solution.cells]
        ImageDraw.Draw(image).line(centres, _ROUTE_COLOUR, max(1, tile_pixels // 8), "curve")
    # Sprites go back on top of the line. In a maze, no tile shows where play begins and ends.
    tiles = level.problem.tiles
    markers = {(x, y): tiles[level.grid[y, x]].name for x, y in solution.cells}
    if not any(tile.unique for tile in tiles):
        markers |= {solution.cells[0]: "player", solution.cells[-1]: "flag"}
    for (x, y), name in markers.items():
        if name != "empty":
            marker = sprite(name, tile_pixels)
            image.paste(marker, (x * tile_pixels, y * tile_pixels), marker)
    return image


def draw_grid(problem: Problem, grid: Bytes, tile_pixels: int = SPRITE_PIXELS) -> Bytes:
    """The tiles alone, as RGB `[y, x, 3]`."""
    solid = np.array([tile.solid for tile in problem.tiles])[grid]
    # Earth grows grass where it is open above; a wall shows its face where it is open below.
    padded = np.pad(solid, ((1, 1), (0, 0)), constant_values=True)
    exposed = solid & ~(padded[:-2] if problem.side_view else padded[2:])
    cells = _atlas(problem, tile_pixels)[exposed.astype(np.intp), grid]
    height, width = grid.shape
    picture: Bytes = cells.swapaxes(1, 2).reshape(height * tile_pixels, width * tile_pixels, 3)
    return picture


@functools.lru_cache(maxsize=256)
def sprite(name: str, pixels: int) -> Image.Image:
    """RGBA. Shared between callers, so it must not be drawn on."""
    art = np.zeros((SPRITE_PIXELS, SPRITE_PIXELS, 4), np.uint8)
    for y, row in enumerate(SPRITES[name].split()):
        for x, letter in enumerate(row):
            if letter != ".":
                art[y, x] = (*PALETTE[letter], 255)
    method = Image.Resampling.NEAREST if pixels >= SPRITE_PIXELS else Image.Resampling.BOX
    return Image.fromarray(art).resize((pixels, pixels), method)


@functools.lru_cache(maxsize=32)
def _atlas(problem: Problem, pixels: int) -> Bytes:
    """`[exposed, tile, y, x, 3]`."""
    ground, block, edge = (
        ("sky", "earth", "grass") if problem.side_view else ("floor", "stone", "stone_face")
    )
    atlas = np.zeros((2, len(problem.tiles), pixels, pixels, 3), np.uint8)
    for number, tile in enumerate(problem.tiles):
        layers = {"empty": [], "solid": [block]}.get(tile.name, [tile.name])
        for exposed in (0, 1):
            image = sprite(ground, pixels)
            for layer in [*layers, *[edge] * exposed]:
                image = Image.alpha_composite(image, sprite(layer, pixels))
            atlas[exposed, number] = np.asarray(image)[:, :, :3]
    return atlas
