"""Lets the user choose a pack by eye: keep, reject, replace, sort, reorder and save levels."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcgrl.core import InputError, Level
from pcgrl.core.errors import counted, one_of
from pcgrl.core.metric import shown
from pcgrl.levels import FORMATS, LevelOutput
from pcgrl.models.sources import Source
from pcgrl.viewer.app import Action
from pcgrl.viewer.scene import Line, Scene, Thumbnail
from pcgrl.viewer.screens.assistant import Replacer
from pcgrl.viewer.screens.gallery import GalleryScreen
from pcgrl.viewer.screens.generating import Generating
from pcgrl.viewer.screens.history import History
from pcgrl.viewer.screens.saving import ask_where, save_recovery, unused_name


class _Card(NamedTuple):
    level: Level
    note: str
    mark: str = ""  # or "keep" or "reject"


class PackScreen(GalleryScreen):
    """A gallery whose levels can be changed and saved. `open_source` gives their generator."""

    def __init__(
        self,
        title: str,
        levels: Sequence[Level],
        notes: Sequence[str],
        open_source: Callable[[], Source],
        seconds: float | None = None,
    ) -> None:
        super().__init__(title, levels, notes)
        self._saved = tuple(map(_Card, levels, notes))
        self._history, self._open_source = History(self._saved), open_source
        self.generating, self._sorted_by = Generating(seconds), ""

    @property
    def _cards(self) -> tuple[_Card, ...]:
        return self._history.now

    def actions(self) -> list[Action]:
        if self.generating.job:
            return [*self.moving_actions(), *self.generating.actions(self.app)]
        return [
            *super().actions(),
            *self.marking_actions(),
            Action("g", self._replace, "replace"),
            Action("t", self._ask_to_sort, "sort"),
            Action("] shift-right", partial(self._move, 1), "reorder", "[ ]"),
            Action("[ shift-left", partial(self._move, -1)),
            Action("u z ctrl-z", partial(self._travel, "undo"), "undo"),
            Action("y ctrl-y", partial(self._travel, "redo"), "redo"),
            Action("s ctrl-s", self._ask_to_save, "save"),
            *self.generating.actions(self.app),
        ]

    def marking_actions(self) -> list[Action]:
        return [
            Action(key, partial(self._mark, mark), mark)
            for key, mark in (("k", "keep"), ("x", "reject"))
        ]

    def scene(self) -> Scene:
        return self.generating.shown_in(super().scene())

    def heading(self) -> str:
        kept, rejected = (len(self._places(mark)) for mark in ("keep", "reject"))
        counts = f", {kept} kept, {rejected} rejected" * bool(kept or rejected)
        return super().heading() + counts + "  (unsaved)" * (self._cards != self._saved)

    def lines(self) -> list[Line]:
        (note, *rest), mark = super().lines(), self._cards[self.selected].mark
        words = {
            "keep": Line(f"{note.text}: kept", "good"),
            "reject": Line(f"{note.text}: rejected", "bad"),
        }
        return [words.get(mark, note), *rest]

    def tick(self, seconds: float) -> bool:
        return self.generating.tick(self.app)

    def pick(self, index: int) -> None:
        if self.generating.job:
            self.selected = index
        else:
            super().pick(index)

    def leave(self, then: Callable[[], None]) -> None:
        self.generating.abandon()
        if self._cards == self._saved:
            then()
        else:
            save = partial(self._ask_to_save, then)
            self.app.ask(
                "The pack is not saved. Save it first?", y=("save", save), n=("discard it", then)
            )

    def rescue(self) -> str | None:
        if self._cards == self._saved or not (levels := self._levels("keep", "")):
            return None
        return f"The unsaved pack is in {save_recovery(levels, Path(self.level.problem.name))}"

    def thumbnail(self, index: int) -> Thumbnail:
        (board, (text, tone)), (level, _, mark) = super().thumbnail(index), self._cards[index]
        if self._sorted_by:
            text = f"{index + 1}: {shown(level.metrics[self._sorted_by])}"
        if mark == "keep":
            board.selection = 0, 0, *board.size  # which frames it
        if mark == "reject":
            board.unreached = np.ones(board.grid.shape, bool)  # which dims it
            return Thumbnail(board, Line(f"{index + 1} rejected", "bad"))
        return Thumbnail(board, Line("+" * bool(mark) + text, tone))

    def _places(self, *marks: str) -> list[int]:
        return [at for at, card in enumerate(self._cards) if card.mark in marks]

    def _levels(self, *marks: str) -> list[Level]:
        return [self.levels[at] for at in self._places(*marks)]

    def _change(self, cards: Iterable[_Card]) -> None:
        if (changed := tuple(cards)) != self._cards:
            self._history.record(changed)
        self._show()

    def _show(self) -> None:
        self.levels, self.notes = [e.level for e in self._cards], [e.note for e in self._cards]

    def _travel(self, way: str) -> None:
        if not getattr(self._history, way)():
            self.app.say(f"Nothing to {way}.")
        self._show()

    def _mark(self, mark: str) -> None:
        """Gives the chosen level the mark and goes on to the next, or takes the mark off."""
        cards, is_new = list(self._cards), self._cards[self.selected].mark != mark
        cards[self.selected] = cards[self.selected]._replace(mark=mark * is_new)
        self._change(cards)
        self.select(is_new)

    def _move(self, change: int) -> None:
        cards = list(self._cards)
        card = cards.pop(self.selected)
        self.select(change)
        self._change([*cards[: self.selected], card, *cards[self.selected :]])

    def _ask_to_sort(self) -> None:
        names = self.level.problem.metric_names

        def sort(text: str) -> None:
            name = self._sorted_by = one_of("metric", text.strip().lstrip("-"), names)
            falls = text.strip().startswith("-")
            self._change(sorted(self._cards, key=lambda e: e.level.metrics[name], reverse=falls))
            self.selected = 0
            self.app.say(f"Sorted by {name}, which each level now shows.", "good")

        win = self.level.problem.win_metric
        label = f"Sort by one of {', '.join(names)} (with - in front, the highest first):"
        self.app.ask_text(label, self._sorted_by or win * (win in names), sort)

    def _replace(self) -> None:
        """Replaces the rejected levels or, with none, the chosen one."""
        if not (places := self._places("reject")) and self._cards[self.selected].mark:
            raise InputError("This level is marked to keep. Reject those to replace, with x.")
        places = places or [self.selected]

        def take(levels: list[Level]) -> None:
            new = {at: e for at, e in zip(places, levels, strict=True) if e != self.levels[at]}
            self._change(
                _Card(new[at], "new") if at in new else e for at, e in enumerate(self._cards)
            )
            self.app.say(
                f"Replaced {len(new)} of {len(places)}.",
                "good" if len(new) == len(places) else "bad",
            )

        old = [self.levels[at] for at in places]
        self.generating.start(
            Replacer(self._open_source, old, self.levels, self.generating.seconds), take
        )

    def _ask_to_save(self, then: Callable[[], None] = lambda: None) -> None:
        kept, both = self._levels("keep"), self._levels("keep", "")
        if not both:
            raise InputError("Every level is rejected, so there is nothing to save.")
        name = unused_name(f"{self.level.problem.name}-pack")

        def where(levels: list[Level]) -> Callable[[], None]:
            return partial(ask_where, self.app, name, partial(self._save, levels, then))

        if 0 < len(kept) < len(both):
            choices = {"k": (f"the {len(kept)} kept", where(kept))}
            choices["a"] = f"all {len(both)} that are not rejected", where(both)
            self.app.ask("Which levels?", **choices)
        else:
            where(both)()

    def _save(
        self, levels: list[Level], then: Callable[[], None], path: Path, format: str | None = None
    ) -> None:
        if not format and (not path.suffix or path.is_dir()):
            label = (
                f"{path} is a folder, with a file for each level. Format ({', '.join(FORMATS)}):"
            )
            replaces = " It has files, and those of the same names are replaced." * any(
                path.glob("*")
            )
            self.app.ask_text(
                label.replace(" Format", f"{replaces} Format"),
                "",
                lambda text: self._save(levels, then, path, text.strip() or "?"),
            )
            return
        output = LevelOutput(path, format, force=True)
        kept = [each.rows for each in FORMATS[output.format].kept_levels(levels[0].problem, path)]
        levels = [level for level in levels if level.rows not in kept]
        if not levels:
            raise InputError(f"{path} keeps its own levels, in their order, and these add none.")
        output.expect(levels[0].problem, len(levels), self.largest)
        path = output.all_or_nothing().write(levels)
        self._saved = self._cards
        said = f"Saved {counted(len(levels), 'level')} to {path}"
        self.app.say(said + f", after all {len(kept)} of its own" * bool(kept), "good")
        then()
