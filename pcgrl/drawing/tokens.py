"""Draws tiles that have no sprite as tokens, with a shape, a colour and a letter of their own."""

from PIL import Image, ImageDraw, ImageFont

from pcgrl.drawing.sprites import PALETTE

_COLOURS = "PycRgBrp"
_CORNERS = (8, 4, 6, 5, 24)
_SIDE = 64


def token(index: int, char: str, solid: bool, pixels: int, colour: str = "") -> Image.Image:
    """Returns the RGBA token of the tile numbered `index`. That of a solid tile fills its cell."""
    image = Image.new("RGBA", (_SIDE, _SIDE))
    pen, middle = ImageDraw.Draw(image), _SIDE // 2
    colours = {"fill": colour or PALETTE[_COLOURS[index % len(_COLOURS)]], "outline": PALETTE["K"]}
    if solid:
        pen.rectangle((0, 0, _SIDE - 1, _SIDE - 1), **colours, width=4)
    else:
        corners = _CORNERS[index % len(_CORNERS)]
        pen.regular_polygon((middle, middle, 31), corners, 45 * (corners == 4), **colours, width=4)
    font, white = ImageFont.load_default(36), PALETTE["W"]
    pen.text((middle, middle), char, white, font, "mm", stroke_width=1, stroke_fill=white)
    return image.resize((pixels, pixels), Image.Resampling.BOX)


def lettered(art: Image.Image, char: str) -> Image.Image:
    """Returns `art` with `char` in its corner, to tell it from a tile with the same sprite."""
    badge, half = Image.new("RGBA", (_SIDE, _SIDE)), _SIDE * 7 // 16
    pen, middle = ImageDraw.Draw(badge), (half + _SIDE) // 2
    pen.rectangle((half, half, _SIDE, _SIDE), PALETTE["K"])
    pen.text((middle, middle), char, PALETTE["W"], ImageFont.load_default(34), "mm", stroke_width=1)
    return Image.alpha_composite(art, badge.resize(art.size, Image.Resampling.BOX))
