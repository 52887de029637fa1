"""Draws a scene in a curses window. It needs only ASCII, and nothing rests on colour alone."""

import contextlib
import curses
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from pcgrl.core import Problem
from pcgrl.core.errors import printable
from pcgrl.drawing.board import Board, Cell
from pcgrl.viewer.app import App
from pcgrl.viewer.camera import Camera
from pcgrl.viewer.fronts.layout import flow, key_page
from pcgrl.viewer.fronts.terminal_styles import Styles
from pcgrl.viewer.scene import CURVE_TITLE, Scene, Shelf

LEAST_COLUMNS, LEAST_ROWS = 60, 16
_SIDEBAR, _CURVE_ROWS, _LEAST_CAPTION = 28, 4, 14
_USUAL_PIXELS = 16
_MARKER_CHARS = {"player": "@", "flag": "F"}


class Box(NamedTuple):
    """A rectangle of characters on the screen."""

    left: int
    top: int
    width: int
    height: int

    def holds(self, x: int, y: int) -> bool:
        """Returns whether the character at `x`, `y` is inside."""
        return 0 <= x - self.left < self.width and 0 <= y - self.top < self.height


class TerminalPainter:
    """Remembers where it drew things, so that clicks can be traced back to them."""

    def __init__(self, screen: curses.window) -> None:
        self._screen = screen
        self._styles = Styles()
        self._choices: dict[int, Box] = {}
        self._visible, self._corner = Box(0, 0, 0, 0), (0, 0)
        self._chars = 2  # across a cell

    def choice_at(self, x: int, y: int) -> int | None:
        """Returns the thumbnail or the tile of the palette that is at this place, if any is."""
        return next((index for index, box in self._choices.items() if box.holds(x, y)), None)

    def cell_at(self, x: int, y: int) -> Cell | None:
        """Returns the cell of the level that is at this place, if any is."""
        if not self._visible.holds(x, y):
            return None
        left, top = self._corner
        return left + (x - self._visible.left) // self._chars, top + y - self._visible.top

    def paint(self, app: App) -> None:
        """Draws the scene of `app` over the whole terminal."""
        height, width = self._screen.getmaxyx()
        self._screen.erase()
        self._choices, self._visible = {}, Box(0, 0, 0, 0)
        if width < LEAST_COLUMNS or height < LEAST_ROWS:
            advice = f"Make the terminal {LEAST_COLUMNS}x{LEAST_ROWS} or more, or use the window."
            for y, line in enumerate(textwrap.wrap(advice, width)):
                self._put(0, y, line)
        else:
            self._paint_scene(app, app.scene(), width, height)
        self._screen.refresh()

    def _paint_scene(self, app: App, scene: Scene, width: int, height: int) -> None:
        self._put(0, 0, f" {scene.title}".ljust(width), curses.A_REVERSE)
        bottom = self._paint_footer(scene, width, height, app.help_page)
        area = Box(1, 2, width - _SIDEBAR - 3, bottom - 2)
        if isinstance(scene.picture, Board):
            if scene.brush is not None:
                area = self._paint_palette(area, scene.picture.problem, scene.brush)
            self._paint_board(area, scene.picture, app.screen.camera)
        elif scene.picture:
            app.shelf_shape = self._paint_shelf(area, scene.picture)
        self._paint_sidebar(Box(width - _SIDEBAR, 2, _SIDEBAR, bottom - 2), scene)

    def _put(self, x: int, y: int, text: str, style: int | str = 0) -> None:
        attributes = self._styles[style] if isinstance(style, str) else style
        room = self._screen.getmaxyx()[1] - x
        # curses raises after it has written the last cell of the screen.
        with contextlib.suppress(curses.error, UnicodeEncodeError):
            self._screen.addnstr(y, x, printable(text), room, attributes)

    def _paint_footer(self, scene: Scene, width: int, height: int, page: int) -> int:
        """Draws the key help and the message above it, and returns where the free room ends."""
        most_rows = max(2, height // 7)
        keys = key_page(scene.keys, lambda key: len("".join(key)) + 3, width + 1, most_rows, page)
        top = height - max(2, keys[-1][2] + 1)
        for (key, help), offset, row in keys:
            self._put(1 + offset, top + row, key, "accent")
            self._put(2 + offset + len(key), top + row, help)
        if scene.progress is not None:
            top -= 1
            self._put(
                1, top, f"[{'#' * round(scene.progress * (width - 4)):.<{width - 4}}]", "good"
            )
        text, tone = scene.message or ("", "plain")
        lines = textwrap.wrap(printable(text), width - 2)[-3:] or [""]
        for row, line in enumerate(lines, top - len(lines)):
            self._put(1, row, line, tone)
        return top - len(lines)

    def _paint_board(self, area: Box, board: Board, camera: Camera) -> None:
        is_narrow = camera.pixels is not None and camera.pixels < _USUAL_PIXELS  # it has two zooms
        self._chars = chars = 1 if is_narrow else 2
        camera.pixels = camera.pixels and (_USUAL_PIXELS - 1 if is_narrow else None)
        columns, rows = (
            min(board.size.width, area.width // chars),
            min(board.size.height, area.height),
        )
        left, top = map(round, camera.corner(board, columns, rows))
        self._visible, self._corner = Box(area.left, area.top, chars * columns, rows), (left, top)
        route = set(board.route)
        for y in range(rows):
            for x in range(columns):
                text, style = self._look(board, (left + x, top + y), route)
                self._put(area.left + chars * x, area.top + y, text[:chars], style)
        if (columns, rows) != board.size:
            seen = f"x {left}-{left + columns - 1}, y {top}-{top + rows - 1} of {board.size}"
            self._put(area.left, area.top - 1, seen, "dim")

    def _look(self, board: Board, cell: Cell, route: set[Cell]) -> tuple[str, int]:
        """Returns two characters and their style: the tile, and a mark for what lies over it."""
        x, y = cell
        problem, number = board.problem, int(board.grid[y, x])
        tile, style = problem.tiles[number], self._styles.of_tile(problem, number)
        char, mark = tile.char, tile.char if tile.solid else " "
        is_player = board.player and (round(board.player[0]), round(board.player[1])) == cell
        if marker := "player" if is_player else board.markers.get(cell):
            is_covered = any(number in each.stacks[:1] for each in problem.tiles)
            mark = char if is_covered else mark
            char, style = _MARKER_CHARS[marker], self._styles["good"]
        elif cell in route and number == problem.floor:
            char, style = ":" if "o" in problem.tile_numbers else "o", self._styles["accent"]
        for cells, sign in (
            (board.unreached, "?"),
            (board.dead_ends, "!"),
            (board.lost_items, "?"),
        ):
            if cells is not None and cells[y, x]:
                mark, style = (
                    sign,
                    curses.A_DIM if cells is board.unreached else self._styles["bad"],
                )
        if (box := board.selection) and box[0] <= x < box[2] and box[1] <= y < box[3]:
            mark, style = "|" if x == box[2] - 1 else mark, style | curses.A_UNDERLINE
        if board.heat is not None and board.heat[y, x]:
            mark = str(min(9, board.heat[y, x]))
        if board.locks is not None and board.locks[y, x]:
            mark = "'"
        if cell == board.last_edit:
            mark, style = "*", self._styles["accent"] | curses.A_REVERSE
        if cell in board.cursors:
            mark, style = "<" if mark != "'" else mark, curses.A_REVERSE | curses.A_BOLD
        return char + mark, style

    def _paint_palette(self, area: Box, problem: Problem, brush: int) -> Box:
        """Draws the tiles along the bottom of `area`, and returns the room that is left."""
        labels = [f"{i + 1} {tile.char} {tile.name}" for i, tile in enumerate(problem.tiles)]
        if area.width < 40:
            labels = [f"{i + 1} {tile.char}" for i, tile in enumerate(problem.tiles)]
        places = flow([len(label) + 2 for label in labels], area.width + 1)
        area = area._replace(height=area.height - places[-1][1] - 1)
        for number, (label, (offset, row)) in enumerate(zip(labels, places, strict=True)):
            box = Box(area.left + offset, area.top + area.height + row, len(label) + 2, 1)
            self._choices[number] = box
            text, style = (f"[{label}]", "accent") if number == brush else (f" {label}", "dim")
            self._put(box.left, box.top, text, style)
        return area

    def _paint_shelf(self, area: Box, shelf: Shelf) -> tuple[int, int]:
        width, height = min(shelf.size.width, area.width), min(shelf.size.height, area.height - 1)
        slot = max(width, _LEAST_CAPTION) + 1, height + 1
        columns, rows = max(1, (area.width + 2) // slot[0]), max(1, area.height // slot[1])
        for index, column, row in shelf.page(columns, rows):
            board, caption = shelf.thumbnail(index)
            left, top = area.left + column * slot[0], area.top + row * slot[1]
            self._choices[index] = Box(left, top, width, height + 1)
            chosen = index == shelf.selected
            style = self._styles[caption.tone] | curses.A_REVERSE * chosen
            self._put(left, top, f"{'>' * chosen}{caption.text}"[: slot[0] - 1], style)
            for y in range(min(height, board.size.height)):
                for x in range(min(width, board.size.width)):
                    text, style = self._look(board, (x, y), set())
                    self._put(left + x, top + 1 + y, text[0], style)
        return columns, rows

    def _paint_sidebar(self, side: Box, scene: Scene) -> None:
        room = side.height - (_CURVE_ROWS + 1) * bool(scene.curve)
        lines = [
            (part, tone)
            for text, tone in scene.lines
            for part in textwrap.wrap(printable(text), side.width) or [""]
        ]
        if len(lines) > room:
            lines = [line for line in lines if line[0]]
        for row, (text, tone) in enumerate(lines[:room]):
            self._put(side.left, side.top + row, text, tone)
        for row, text in enumerate(_curve_rows(scene.curve, side.width - 2)):
            self._put(side.left, side.top + room + row, text, "good")


def _curve_rows(curve: Sequence[float], width: int) -> list[str]:
    if not curve:
        return []
    heights = [curve[(x + 1) * (len(curve) - 1) // width] * _CURVE_ROWS for x in range(width)]
    return [CURVE_TITLE] + [
        "|" + "".join(" .:#"[round(3 * min(1, max(0, height - row)))] for height in heights)
        for row in reversed(range(_CURVE_ROWS))
    ]
