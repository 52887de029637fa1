"""Many levels to choose from, and one of them up close."""

from collections.abc import Callable, Sequence
from functools import partial

from pcgrl.core import Level, Size
from pcgrl.drawing.board import Board
from pcgrl.viewer.app import ARROWS, Action, Screen, key_help
from pcgrl.viewer.scene import Line, Scene, Shelf, Thumbnail, level_lines
from pcgrl.viewer.screens.play import PlayScreen


class GalleryScreen(Screen):
    """Enter opens the chosen level or, given `on_choice`, hands it over and closes."""

    def __init__(
        self,
        title: str,
        levels: Sequence[Level],
        notes: Sequence[str],
        on_choice: Callable[[Level], None] | None = None,
    ) -> None:
        super().__init__()
        self._title, self.levels, self.notes, self._on_choice = title, levels, notes, on_choice
        self._largest = Size(*map(max, zip(*(level.size for level in levels), strict=True)))
        self.selected = 0

    @property
    def level(self) -> Level:
        return self.levels[self.selected]

    def select(self, change: int) -> None:
        self.selected = min(max(self.selected + change, 0), len(self.levels) - 1)

    def actions(self) -> list[Action]:
        columns, rows = self.app.shelf_shape
        return [
            key_help("arrows", "choose"),
            *(
                Action(key, partial(self.select, dx + dy * columns))
                for key, (dx, dy) in ARROWS.items()
            ),
            Action("pageup", partial(self.select, -columns * rows)),
            Action("pagedown", partial(self.select, columns * rows), "page", "pgup pgdn"),
            Action("enter space", self._open, "use this one" if self._on_choice else "open"),
            *self.play_actions(),
        ]

    def play_actions(self) -> list[Action]:
        return [
            Action("p", lambda: self.app.open(PlayScreen(self.level)), "play"),
            Action(
                "r", lambda: self.app.open(PlayScreen(self.level, replay=True)), "replay solution"
            ),
        ]

    def scene(self) -> Scene:
        shelf = Shelf(len(self.levels), self.selected, self._largest, self._thumbnail)
        return Scene(self.heading(), shelf, self.lines())

    def heading(self) -> str:
        return f"{self._title}: {self.selected + 1} of {len(self.levels):,}"

    def lines(self) -> list[Line]:
        return [Line(self.notes[self.selected], "dim"), *level_lines(self.level)]

    def pick(self, index: int) -> None:
        if index == self.selected:
            self._open()
        self.selected = index

    def scroll(self, dx: float, dy: float) -> None:
        self.select(round(dy) * self.app.shelf_shape[0])

    def _open(self) -> None:
        if self._on_choice:
            self.app.back()
            self._on_choice(self.level)
        else:
            self.app.open(LevelScreen(self))

    def _thumbnail(self, index: int) -> Thumbnail:
        level = self.levels[index]
        if level.solution is None:
            caption = Line(f"{index + 1} {level.verdict.status}", "bad")
        else:
            caption = Line(
                f"{index + 1}: {len(level.solution)} moves", "good" if level.goal_met else "plain"
            )
        return Thumbnail(Board.of(level), caption)


class LevelScreen(Screen):
    """The level that is selected in a gallery."""

    def __init__(self, gallery: GalleryScreen) -> None:
        super().__init__()
        self._gallery, self._shows_route = gallery, False

    def actions(self) -> list[Action]:
        return [
            *self._gallery.play_actions(),
            Action("o", self._toggle_route, "show solution"),
            Action("n ] pagedown", partial(self._gallery.select, 1), "next"),
            Action("b [ pageup", partial(self._gallery.select, -1), "previous"),
            key_help("arrows", "scroll"),
        ]

    def scene(self) -> Scene:
        gallery = self._gallery
        board = Board.of(gallery.level, route=self._shows_route)
        return Scene(gallery.heading(), board, gallery.lines())

    def _toggle_route(self) -> None:
        self._shows_route = not self._shows_route
