"""Chooses a terminal's colours for text and tiles, as near to those of the pictures as it can."""

import colorsys
import contextlib
import curses

from PIL import ImageColor

from pcgrl.core import Problem
from pcgrl.drawing.art import main_colour
from pcgrl.drawing.sprite_choice import HARMFUL, sprite_choices

_TONES = {"good": curses.COLOR_GREEN, "bad": curses.COLOR_RED, "accent": curses.COLOR_YELLOW}
_BY_HUE = (
    curses.COLOR_RED, curses.COLOR_YELLOW, curses.COLOR_GREEN, curses.COLOR_CYAN,
    curses.COLOR_BLUE, curses.COLOR_MAGENTA,
)  # fmt: skip
_CUBE = (0, 95, 135, 175, 215, 255)  # the levels of red, green and blue among 256 colours


class Styles:
    """Gives curses attributes. On a terminal with no colours, they are plain."""

    def __init__(self) -> None:
        self._pairs: dict[int, int] = {}
        with contextlib.suppress(curses.error):
            curses.use_default_colors()

    def __getitem__(self, tone: str) -> int:
        if tone in _TONES:
            return self._pair(_TONES[tone]) | curses.A_BOLD
        return curses.A_DIM * (tone == "dim")

    def of_tile(self, problem: Problem, number: int) -> int:
        """Returns the style of a tile: its own colour, or else that of its sprite."""
        tile, name = problem.tiles[number], sprite_choices(problem)[number].sprite
        weight = curses.A_REVERSE if tile.solid else curses.A_BOLD
        if number == problem.floor:
            return curses.A_DIM
        if tile.colour:
            return self._pair(_nearest(ImageColor.getrgb(tile.colour))) | weight
        if not name or name in HARMFUL or name == "player":
            return self["good" if name == "player" else "bad" if name else "accent"] | weight
        return self._pair(_by_hue(main_colour(name))) | weight

    def _pair(self, colour: int) -> int:
        if colour not in self._pairs:
            self._pairs[colour] = 0
            with contextlib.suppress(curses.error, ValueError):
                curses.init_pair(len(self._pairs), colour, -1)
                self._pairs[colour] = curses.color_pair(len(self._pairs))
        return self._pairs[colour]


def _nearest(colour: tuple[int, ...]) -> int:
    if getattr(curses, "COLORS", 0) < 256:
        return _by_hue(colour)
    red, green, blue = (min(range(6), key=lambda at: abs(_CUBE[at] - part)) for part in colour[:3])
    return 16 + 36 * red + 6 * green + blue


def _by_hue(colour: tuple[int, ...]) -> int:
    hue, saturation, _ = colorsys.rgb_to_hsv(*colour[:3])
    return _BY_HUE[round(hue * 6 + 0.1) % 6] if saturation > 0.2 else curses.COLOR_WHITE
