"""Shows an archive as its map, with a level in each bin."""

from functools import partial

import numpy as np

from pcgrl.core.metric import shown
from pcgrl.drawing.board import Board
from pcgrl.levels.archives import Archive, Bin
from pcgrl.viewer.app import ARROWS, Action, key_help
from pcgrl.viewer.scene import Line, Scene, Shelf, Thumbnail, level_lines
from pcgrl.viewer.screens.gallery import GalleryScreen


class ArchiveScreen(GalleryScreen):
    """The arrows move over the bins, with the low end of each metric at the bottom left."""

    def __init__(self, archive: Archive) -> None:
        self._archive, (self._columns, rows) = archive, archive.shape
        self._places = [(x, y) for y in reversed(range(rows)) for x in range(self._columns)]
        self._filled = [place for place in self._places if place in archive.bins]
        levels = [archive.bins[place] for place in self._filled]
        super().__init__(levels[0].problem.name, levels, list(map(self._ranges, self._filled)))
        self._at = self._filled[0]

    def _ranges(self, place: Bin) -> str:
        axes = zip(self._archive.axes, place, strict=True)
        return ", ".join(f"{axis.name} {axis.label(part)}" for axis, part in axes)

    def select(self, change: int) -> None:
        super().select(change)
        self._at = self._filled[self.selected]

    def _go_to(self, place: Bin) -> None:
        if place in self._places:
            self._at = place
        if place in self._archive.bins:
            self.selected = self._filled.index(place)

    def _move(self, dx: float, dy: float) -> None:
        self._go_to((self._at[0] + round(dx), self._at[1] - round(dy)))

    scroll = _move

    def actions(self) -> list[Action]:
        own = super().actions() if self._at in self._archive.bins else self.moving_actions()
        return [*own, Action("esc", self.app.back, "choose a pack")]

    def moving_actions(self) -> list[Action]:
        moves = (Action(key, partial(self._move, *step)) for key, step in ARROWS.items())
        return [key_help("arrows", "choose"), *moves]

    def pick(self, index: int) -> None:
        if self._places[index] == self._at and self._at in self._archive.bins:
            self._open()
        self._go_to(self._places[index])

    def heading(self) -> str:
        return f"{self._title}: {self._archive}"

    def scene(self) -> Scene:
        at, level = self._places.index(self._at), self._archive.bins.get(self._at)
        shelf = Shelf(len(self._places), at, self.largest, self.thumbnail, self._columns)
        axes = zip(("across", "up"), self._archive.axes, self._at, strict=True)
        lines = [Line(f"{way}: {axis.name} {axis.label(part)}") for way, axis, part in axes]
        lines += [Line(""), *(level_lines(level) if level else [Line("No level was found", "bad")])]
        return Scene(self.heading(), shelf, lines)

    def thumbnail(self, index: int) -> Thumbnail:
        archive = self._archive
        if level := archive.bins.get(self._places[index]):
            values = (level.metrics[axis.name] for axis in archive.axes)
            text = " ".join([",".join(map(shown, values)), archive.caption(level)])
            return Thumbnail(Board.of(level), Line(text, "good" if level.goal_met else "plain"))
        blank = np.full(self.largest[::-1], self.level.problem.floor, np.uint8)
        board = Board(self.level.problem, blank, unreached=np.ones(blank.shape, bool))
        return Thumbnail(board, Line("empty", "dim"))
