"""Draws levels on a map of two metrics."""

from collections.abc import Mapping, Sequence

from PIL import Image, ImageDraw, ImageFont

from pcgrl.core import Level, Size
from pcgrl.drawing.contact_sheets import BACKGROUND, INK
from pcgrl.drawing.frames import crisp_tile_pixels, draw_level

_MOST_PIXELS, _GAP, _LINE, _EMPTY = 24_000_000, 8, 18, (44, 44, 60)


def draw_map(
    levels: Mapping[tuple[int, int], tuple[Level, str]],
    across: tuple[str, Sequence[str]],
    up: tuple[str, Sequence[str]],
    title: str,
) -> Image.Image:
    """Draws each level, with its caption, at its (column, row). An axis is its name and labels."""
    shown, bins = [level for level, _ in levels.values()], len(across[1]) * len(up[1])
    size = Size(*map(max, zip(*(level.size for level in shown), strict=True)))
    sides = crisp_tile_pixels(shown[0].problem, 16), 8, 4, 2
    tile = next((side for side in sides if bins * size.cells * side**2 <= _MOST_PIXELS), 1)
    font, (width, height) = ImageFont.load_default(13), (side * tile for side in size)
    has_captions = any(caption for _, caption in levels.values())
    step = max(width, *(int(font.getlength(each)) for each in across[1])) + _GAP
    rise = max(height + _LINE * has_captions, _LINE) + _GAP
    left, top = int(max(map(font.getlength, [up[0], *up[1]]))) + 2 * _GAP, 2 * _LINE + _GAP
    bottom = top + rise * len(up[1])
    right = left + max(step * len(across[1]), int(font.getlength(title)) + _GAP)
    sheet = Image.new("RGB", (right, bottom + 2 * _LINE + _GAP), BACKGROUND)
    pen = ImageDraw.Draw(sheet)
    pen.text((left, _GAP), title, INK, font)
    pen.text((_GAP, top - _LINE), up[0], INK, font)
    pen.text((left + step * len(across[1]) / 2, bottom + _LINE), across[0], INK, font, "ma")
    for column, label in enumerate(across[1]):
        x = left + column * step
        pen.text((x + width / 2, bottom - _GAP / 2), label, INK, font, "ma")
        for row, name in enumerate(up[1]):
            y = bottom - (row + 1) * rise
            pen.rectangle((x, y, x + width - 1, y + height - 1), _EMPTY)
            if not column:
                pen.text((left - _GAP, y + height / 2), name, INK, font, "rm")
            if found := levels.get((column, row)):
                sheet.paste(draw_level(found[0], tile, route=True), (x, y))
                pen.text((x, y + height + 2), found[1], INK, font)
    return sheet
