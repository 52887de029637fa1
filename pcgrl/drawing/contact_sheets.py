"""Draws many levels side by side."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from pcgrl.core import InputError, Level, Size
from pcgrl.drawing.frames import crisp_tile_pixels, draw_level

MAX_SHEET_LEVELS = 10_000
_MOST_PIXELS = 48_000_000
_TILE_PIXELS = (16, 8, 4, 2, 1)
_SHEET_ASPECT = 1.6
_CAPTION_PIXELS = 18
BACKGROUND, INK = (30, 30, 42), (214, 218, 230)


class Layout(NamedTuple):
    """A layout says where the levels go on a contact sheet."""

    columns: int
    tile_pixels: int
    gap: int
    slot: tuple[int, int]  # pixels from one level to the next
    pixels: tuple[int, int]


def sheet_layout(count: int, size: Size, largest: int = _TILE_PIXELS[0]) -> Layout:
    """Returns the layout with the largest tiles that fit. Raises InputError if none does."""
    columns = round(
        math.sqrt(min(count, MAX_SHEET_LEVELS) * _SHEET_ASPECT * size.height / size.width)
    )
    columns = min(count, max(1, columns))
    # Prefer a full last row.
    columns = next(
        (c for c in (columns, columns - 1, columns + 1) if c and count % c == 0), columns
    )
    for tile in (largest, *_TILE_PIXELS):
        gap = max(2, tile * 3 // 4)
        caption = _CAPTION_PIXELS if tile >= _TILE_PIXELS[0] else 0
        slot = size.width * tile + gap, size.height * tile + gap + caption
        pixels = columns * slot[0] + gap, -(-count // columns) * slot[1] + gap
        if count <= MAX_SHEET_LEVELS and math.prod(pixels) <= _MOST_PIXELS:
            return Layout(columns, tile, gap, slot, pixels)
    raise InputError(
        f"{count:,} levels of size {size} do not fit on a contact sheet (at most "
        f"{MAX_SHEET_LEVELS:,} levels and {_MOST_PIXELS:,} pixels); use .jsonl or a folder"
    )


def contact_sheet(levels: Sequence[Level], *, route: bool = True) -> Image.Image:
    """Draws levels side by side, each with its number and the length of its solution.

    Args:
        levels: The levels, which may differ in size.
        route: Whether each one's solution is drawn on it, as a line.

    Returns:
        An RGB image.

    Raises:
        InputError: There are no levels, or more than a sheet can hold.
    """
    if not levels:
        raise InputError("a contact sheet needs at least one level")
    largest = Size(*map(max, zip(*(level.size for level in levels), strict=True)))
    layout = sheet_layout(
        len(levels), largest, crisp_tile_pixels(levels[0].problem, _TILE_PIXELS[0])
    )
    sheet = Image.new("RGB", layout.pixels, BACKGROUND)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    for index, level in enumerate(levels):
        row, column = divmod(index, layout.columns)
        left, top = layout.gap + column * layout.slot[0], layout.gap + row * layout.slot[1]
        picture = draw_level(level, layout.tile_pixels, route=route)
        sheet.paste(picture, (left, top))
        if layout.tile_pixels >= _TILE_PIXELS[0]:
            solution = level.verdict.solution
            length = level.verdict.status if solution is None else solution.length_text
            for caption in (f"{index + 1}:  {length}", f"{index + 1}"):
                if font.getlength(caption) <= layout.slot[0]:
                    pen.text((left, top + picture.height + 3), caption, INK, font)
                    break
    return sheet
