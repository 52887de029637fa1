"""Draws a scene on a pygame surface."""

import functools
import math
from collections.abc import Sequence

import numpy as np
import pygame
from PIL import Image

from pcgrl.core import Problem
from pcgrl.core.errors import printable
from pcgrl.drawing.board import Board, Cell
from pcgrl.drawing.frames import draw_board
from pcgrl.viewer.app import App
from pcgrl.viewer.camera import WHOLE, Camera
from pcgrl.viewer.fronts.layout import flow, key_page
from pcgrl.viewer.scene import CURVE_TITLE, Scene, Shelf

Colour = tuple[int, int, int]

BACKGROUND, PANEL, ACCENT = (30, 30, 42), (42, 43, 60), (255, 208, 90)
TONES = {
    "plain": (228, 231, 240), "good": (126, 220, 140), "bad": (255, 128, 120),
    "dim": (146, 151, 172),
}  # fmt: skip
_LEAST_SIZE = (480, 320)
_MARGIN, _LINE, _SIDEBAR, _CURVE, _SWATCH = 12, 21, 240, 80, 28
_TILE_PIXELS = (16, 64)  # the least and the most; a level that needs less is scrolled
_THUMBNAIL = (256, 176)


class WindowPainter:
    """Remembers where it drew things, so that clicks can be traced back to them."""

    def __init__(self) -> None:
        self._text = functools.lru_cache(256)(self._render_text)
        self._font, self._title_font = pygame.font.Font(None, 23), pygame.font.Font(None, 30)
        self._choices: dict[int, pygame.Rect] = {}
        self._layout: object = None
        self._key_rows = 2  # the most that this screen has needed, so that its level stays put
        self._keys: dict[str, pygame.Rect] = {}
        self._visible = pygame.Rect()  # the part of the board that is in sight
        self._origin, self._tile = (0, 0), 1  # where cell 0,0 is, or would be

    def choice_at(self, position: tuple[int, int]) -> int | None:
        """Returns the thumbnail or the tile of the palette that is at this pixel, if any is."""
        return next((i for i, box in self._choices.items() if box.collidepoint(position)), None)

    def cell_at(self, position: tuple[int, int]) -> Cell | None:
        """Returns the cell of the level that is at this pixel, if any is."""
        if not self._visible.collidepoint(position):
            return None
        x, y = ((position[axis] - self._origin[axis]) // self._tile for axis in (0, 1))
        return x, y

    def key_at(self, position: tuple[int, int]) -> str | None:
        """Returns the one key whose entry in the key help is at this pixel, if any is."""
        keys = (key for key, box in self._keys.items() if box.collidepoint(position))
        return next((key for key in keys if " " not in key), None)

    def nearest_in_view(self, position: tuple[int, int]) -> tuple[int, int]:
        """Returns the pixel of the level that is nearest to this one."""
        return pygame.Rect(position, (1, 1)).clamp(self._visible).topleft

    def share_at(self, position: tuple[int, int]) -> tuple[float, float] | None:
        """Returns where this pixel is in the view of the level, as shares of its size."""
        view = self._visible
        if not view.collidepoint(position):
            return None
        return (position[0] - view.left) / view.width, (position[1] - view.top) / view.height

    def paint(self, surface: pygame.Surface, app: App) -> None:
        """Draws the scene of `app` over all of `surface`."""
        scene, (width, height) = app.scene(), surface.get_size()
        self._choices, self._keys, self._visible = {}, {}, pygame.Rect()
        if self._layout != (app.screen, width, height):
            self._layout, self._key_rows = (app.screen, width, height), 2
        surface.fill(BACKGROUND)
        if width < _LEAST_SIZE[0] or height < _LEAST_SIZE[1]:
            surface.blit(self._text("Make the window larger.", TONES["plain"], width), (4, 4))
            return
        title = self._title_font.render(printable(scene.title), True, TONES["plain"])
        surface.blit(title, (_MARGIN, _MARGIN))
        top = 2 * _MARGIN + title.get_height()
        bottom = self._paint_footer(surface, scene, app.help_page)
        side = pygame.Rect(width - _SIDEBAR - _MARGIN, top, _SIDEBAR, bottom - top)
        area = pygame.Rect(_MARGIN, top, side.left - 2 * _MARGIN, bottom - top)
        if isinstance(scene.picture, Board):
            if scene.brush is not None:
                area.height -= self._paint_palette(
                    surface, area, scene.picture.problem, scene.brush
                )
            self._paint_board(surface, area, scene.picture, app.screen.camera)
        elif scene.picture:
            app.shelf_shape = self._paint_shelf(surface, area, scene.picture)
        self._paint_sidebar(surface, side, scene)

    def _render_text(self, text: str, colour: Colour, wrap: int = 0) -> pygame.Surface:
        return self._font.render(printable(text), True, colour, wraplength=wrap)

    def _paint_footer(self, surface: pygame.Surface, scene: Scene, page: int) -> int:
        """Draws the key help and the message above it, and returns where the free room ends."""
        room, most_rows = surface.get_width() - 2 * _MARGIN, max(2, surface.get_height() // 150)
        keys = key_page(
            scene.keys, lambda key: self._font.size("".join(key))[0] + 24, room, most_rows, page
        )
        rows = self._key_rows = max(self._key_rows, keys[-1][2] + 1)
        top = surface.get_height() - rows * _LINE - _MARGIN // 2
        for (key, help), offset, row in keys:
            box = surface.blit(self._text(key, ACCENT), (_MARGIN + offset, top + row * _LINE))
            words = self._text(help, TONES["plain" if help.startswith("[") else "dim"])
            self._keys[key] = box.union(surface.blit(words, (box.right + 6, box.top)))
        if scene.progress is not None:
            surface.fill(PANEL, bar := pygame.Rect(_MARGIN, top - 7, room, 4))
            surface.fill(TONES["good"], (*bar.topleft, round(room * scene.progress), bar.height))
        height = _LINE
        if scene.message:
            message = self._text(scene.message.text, TONES[scene.message.tone], room)
            height = max(height, message.get_height())
            surface.blit(message, (_MARGIN, top - height - 4))
        return top - height - _MARGIN

    def _paint_board(
        self, surface: pygame.Surface, area: pygame.Rect, board: Board, camera: Camera
    ) -> None:
        columns, rows = board.size
        if area.height <= 0:
            return
        whole = max(1, min(area.width // columns, area.height // rows, _TILE_PIXELS[1]))
        usual = whole if camera.pixels == WHOLE else max(_TILE_PIXELS[0], whole)
        tile = camera.drawn_pixels = camera.pixels or usual
        visible = pygame.Rect(0, 0, min(area.width, columns * tile), min(area.height, rows * tile))
        visible.center = area.center
        x, y = camera.corner(board, visible.width / tile, visible.height / tile)
        origin = visible.left - round(x * tile), visible.top - round(y * tile)
        left, top = int(x), int(y)
        right = min(columns, math.ceil(x + visible.width / tile) + 1)
        bottom = min(rows, math.ceil(y + visible.height / tile) + 1)
        picture = _surface(draw_board(board, tile, (left, top, right, bottom)))
        surface.set_clip(visible)
        surface.blit(picture, (origin[0] + left * tile, origin[1] + top * tile))
        surface.set_clip(None)
        self._visible, self._origin, self._tile = visible, origin, tile
        # Scroll bars
        if visible.width < columns * tile:
            start, length = x / columns * visible.width, visible.width**2 / (columns * tile)
            surface.fill(ACCENT, (visible.left + start, visible.bottom + 3, max(4, length), 4))
        if visible.height < rows * tile:
            start, length = y / rows * visible.height, visible.height**2 / (rows * tile)
            surface.fill(ACCENT, (visible.right + 3, visible.top + start, 4, max(4, length)))

    def _paint_palette(
        self, surface: pygame.Surface, area: pygame.Rect, problem: Problem, brush: int
    ) -> int:
        """Draws the tiles along the bottom of `area`, and returns the height that they took."""
        labels = [
            self._text(f"{number + 1} {tile.name}", ACCENT if number == brush else TONES["dim"])
            for number, tile in enumerate(problem.tiles)
        ]
        places = flow([_SWATCH + label.get_width() + 16 for label in labels], area.width)
        row_height = _SWATCH + 8
        height = (places[-1][1] + 1) * row_height
        for number, (label, (offset, row)) in enumerate(zip(labels, places, strict=True)):
            swatch = _surface(
                draw_board(Board(problem, np.full((1, 1), number, np.uint8)), _SWATCH)
            )
            box = surface.blit(
                swatch, (area.left + offset, area.bottom - height + row * row_height + 8)
            )
            if number == brush:
                pygame.draw.rect(surface, ACCENT, box.inflate(6, 6), 2)
            self._choices[number] = box.union(surface.blit(label, (box.right + 6, box.top + 7)))
        return height + _MARGIN // 2

    def _paint_shelf(
        self, surface: pygame.Surface, area: pygame.Rect, shelf: Shelf
    ) -> tuple[int, int]:
        is_long = shelf.size.width > 4 * shelf.size.height  # then each has a row to itself
        most = min(area.width if is_long else _THUMBNAIL[0], area.width - _MARGIN), _THUMBNAIL[1]
        tile = max(2, min(most[0] // shelf.size.width, most[1] // shelf.size.height, 14))
        if shelf.columns:  # a map should be seen whole
            room = area.width // shelf.columns, area.height * shelf.columns // shelf.count - _LINE
            tile = min(tile, max(4, min((room[a] - _MARGIN) // shelf.size[a] for a in (0, 1))))
        least = 60 if shelf.columns else 110  # for a caption
        shown = [min(shelf.size[axis], most[axis] // tile) for axis in (0, 1)]
        slot = max(least, shown[0] * tile) + _MARGIN, shown[1] * tile + _LINE + _MARGIN
        columns, rows = max(1, area.width // slot[0]), max(1, area.height // slot[1])
        for index, column, row in shelf.page(columns, rows):
            board, caption = shelf.thumbnail(index)
            window = 0, 0, min(shown[0], board.size.width), min(shown[1], board.size.height)
            at = area.left + column * slot[0] + 4, area.top + row * slot[1] + 4
            box = self._choices[index] = surface.blit(_surface(draw_board(board, tile, window)), at)
            surface.blit(self._text(caption.text, TONES[caption.tone]), (box.left, box.bottom + 6))
            if index == shelf.selected:
                pygame.draw.rect(surface, ACCENT, box.inflate(8, 8), 3)
        return columns, rows

    def _paint_sidebar(self, surface: pygame.Surface, side: pygame.Rect, scene: Scene) -> None:
        surface.fill(PANEL, side)
        inner = side.inflate(-2 * _MARGIN, -2 * _MARGIN)
        if scene.curve:
            inner.height -= _CURVE + _MARGIN
            box = inner.move(0, inner.height + _MARGIN)
            _paint_curve(surface, box, scene.curve)
            surface.blit(self._text(CURVE_TITLE, TONES["dim"]), (box.left + 4, box.bottom - _LINE))
        surface.set_clip(inner)
        top = inner.top
        for text, tone in scene.lines:
            line = self._text(text, TONES[tone], inner.width)
            surface.blit(line, (inner.left, top))
            top += max(_LINE, line.get_height() + 4) if text else _LINE // 2
        surface.set_clip(None)


def _paint_curve(surface: pygame.Surface, box: pygame.Rect, curve: Sequence[float]) -> None:
    box.height = _CURVE
    surface.fill(BACKGROUND, box)
    shares = [*curve, curve[-1]]
    xs = np.linspace(box.left, box.right - 1, len(shares))
    points = [
        (x, box.bottom - 2 - share * (_CURVE - 4)) for x, share in zip(xs, shares, strict=True)
    ]
    pygame.draw.lines(surface, TONES["good"], False, points, 2)


def _surface(image: Image.Image) -> pygame.Surface:
    return pygame.image.frombuffer(image.tobytes(), image.size, "RGB")
