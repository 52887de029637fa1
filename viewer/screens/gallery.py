"""Shows many levels to choose from, and one of them up close."""

from collections.abc import Callable, Sequence
from functools import partial

from pcgrl.core import Level, Size
from pcgrl.drawing.board import Board
from pcgrl.viewer.app import ARROWS, Action, Screen, key_help
from pcgrl.viewer.scene import Line, Scene, Shelf, Thumbnail, level_lines
from pcgrl.viewer.screens.analysis import Analysis
from pcgrl.viewer.screens.play import PlayScreen


class GalleryScreen(Screen):
    """Shows thumbnails. Enter opens the chosen level or, given `on_choice`, hands it over."""

    def __init__(
        self,
        title: str,
        levels: Sequence[Level],
        notes: Sequence[str],
        on_choice: Callable[[Level], None] | None = None,
    ) -> None:
        super().__init__()
        self._title, self.levels, self.notes, self._on_choice = title, levels, notes, on_choice
        self.largest = Size(*map(max, zip(*(level.size for level in levels), strict=True)))
        self.selected = 0

    @property
    def level(self) -> Level:
        """The level that is chosen."""
        return self.levels[self.selected]

    def select(self, change: int) -> None:
        """Moves the choice by `change` places, as far as there are levels."""
        self.selected = min(max(self.selected + change, 0), len(self.levels) - 1)

    def actions(self) -> list[Action]:
        return [
            *self.moving_actions(),
            Action("enter space", self._open, "use this one" if self._on_choice else "open"),
            *self.play_actions(),
        ]

    def moving_actions(self) -> list[Action]:
        """Returns the keys that choose a level."""
        columns, rows = self.app.shelf_shape
        return [
            key_help("arrows", "choose"),
            *(
                Action(key, partial(self.select, dx + dy * columns))
                for key, (dx, dy) in ARROWS.items()
            ),
            Action("pageup", partial(self.select, -columns * rows)),
            Action("pagedown", partial(self.select, columns * rows), "page", "pgup pgdn"),
        ]

    def marking_actions(self) -> list[Action]:
        """Returns the keys that mark the chosen level, where levels can be marked."""
        return []

    def play_actions(self) -> list[Action]:
        """Returns the keys that play the chosen level and replay its solution."""
        return [
            Action("p", lambda: self.app.open(PlayScreen(self.level)), "play"),
            Action(
                "r", lambda: self.app.open(PlayScreen(self.level, replay=True)), "replay solution"
            ),
        ]

    def scene(self) -> Scene:
        shelf = Shelf(len(self.levels), self.selected, self.largest, self.thumbnail)
        return Scene(self.heading(), shelf, self.lines())

    def heading(self) -> str:
        """Returns the title, with the place of the chosen level."""
        return f"{self._title}: {self.selected + 1} of {len(self.levels):,}"

    def lines(self) -> list[Line]:
        """Returns the chosen level's note, verdict and metrics."""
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

    def thumbnail(self, index: int) -> Thumbnail:
        """Returns the picture and the caption of a level."""
        level = self.levels[index]
        if (solution := level.verdict.solution) is None:
            caption = Line(
                f"{index + 1} {level.verdict.status}", "good" if level.goal_met else "bad"
            )
        else:
            caption = Line(
                f"{index + 1}: {solution.length_text}", "good" if level.goal_met else "plain"
            )
        return Thumbnail(Board.of(level), caption)


class LevelScreen(Screen):
    """Shows the level that is chosen in a gallery, up close."""

    def __init__(self, gallery: GalleryScreen) -> None:
        super().__init__()
        self._gallery, self._analysis = gallery, Analysis(shows_route=False)

    def actions(self) -> list[Action]:
        return [
            *self._gallery.play_actions(),
            *self._analysis.actions(),
            Action("n ] pagedown", partial(self._gallery.select, 1), "next"),
            Action("b [ pageup", partial(self._gallery.select, -1), "previous"),
            *self._gallery.marking_actions(),
            key_help("arrows", "scroll"),
            *self.zoom_actions(),
        ]

    def scene(self) -> Scene:
        gallery = self._gallery
        board, lines = self._analysis.of(gallery.level, self.app.patience)
        return Scene(gallery.heading(), board, [gallery.lines()[0], *lines])

    def tick(self, seconds: float) -> bool:
        return self._analysis.has_news()
