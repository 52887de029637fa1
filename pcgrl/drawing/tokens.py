"""Pictures for tiles that have no sprite: a shape and a colour of their own, and their letter."""

from PIL import Image, ImageDraw, ImageFont

from pcgrl.drawing.sprites import PALETTE

_COLOURS = "PycRgBrp"
_CORNERS = (8, 4, 6, 5, 24)
_SIDE = 64


def token(index: int, char: str, solid: bool, pixels: int) -> Image.Image:
    """RGBA. A solid tile fills its cell."""
    image = Image.new("RGBA", (_SIDE, _SIDE))
    pen, middle = ImageDraw.Draw(image), _SIDE // 2
    colours = {"fill": PALETTE[_COLOURS[index % len(_COLOURS)]], "outline": PALETTE["K"]}
    if solid:
        pen.rectangle((0, 0, _SIDE - 1, _SIDE - 1), **colours, width=4)
    else:
        corners = _CORNERS[index % len(_CORNERS)]
        pen.regular_polygon((middle, middle, 31), corners, 45 * (corners == 4), **colours, width=4)
    font, white = ImageFont.load_default(36), PALETTE["W"]
    pen.text((middle, middle), char, white, font, "mm", stroke_width=1, stroke_fill=white)
    return image.resize((pixels, pixels), Image.Resampling.BOX)
