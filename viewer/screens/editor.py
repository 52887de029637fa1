"""The editor's screen: paint, lock, and let the generator finish."""

import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from pcgrl.core import Level
from pcgrl.core.size import SizeLike
from pcgrl.drawing.board import Board, Cell
from pcgrl.engine import Engine
from pcgrl.levels import write_levels
from pcgrl.models.sources import Source
from pcgrl.viewer.app import ARROWS, Action, Button, Screen, key_help
from pcgrl.viewer.scene import Line, Scene, level_lines
from pcgrl.viewer.screens.assistant import Assistant
from pcgrl.viewer.screens.coach import Coach
from pcgrl.viewer.screens.gallery import GalleryScreen
from pcgrl.viewer.screens.play import PlayScreen
from pcgrl.viewer.screens.saving import ask_where, typed_path, unused_name
from pcgrl.viewer.screens.targets import TargetControls
from pcgrl.viewer.screens.workspace import Workspace

SUGGESTIONS = 6


def first_draft(source: Source, size: SizeLike | None = None, seed: int | None = None) -> Level:
    """One of the generator's own starts, to begin a new level from."""
    engine = Engine(source.task("generate", size))
    engine.seed(secrets.randbits(31) if seed is None else seed)
    engine.reset()
    return Level(engine.task.problem, engine.grids[0])


class EditorScreen(Screen):
    def __init__(self, source: Source, workspace: Workspace) -> None:
        super().__init__()
        self.coach, self.workspace, self._targets = Coach(source), workspace, TargetControls()
        self.cursor: Cell = (0, 0)
        self.brush, self._shows_route = 1, True
        self._locking = True  # what the present drag does to locks
        self._assistant: Assistant | None = None
        self._offers_choice = False

    @property
    def level(self) -> Level:
        return self.workspace.draft.level

    def actions(self) -> list[Action]:
        if self._assistant:
            return [Action("esc", self._assistant.stop, "stop the generator")]
        tiles, several = len(self.level.problem.tiles), len(self.workspace.drafts) > 1
        return [
            *(Action(key, partial(self._move, *step)) for key, step in ARROWS.items()),
            *(Action(str(tile + 1), partial(self.pick, tile)) for tile in range(min(9, tiles))),
            Action(".", lambda: self.pick((self.brush + 1) % tiles), "next tile" * (tiles > 9)),
            key_help("arrows", "move"),
            key_help(f"1-{min(9, tiles)}", "tile"),
            Action("space enter", lambda: self.point(self.cursor, "left", False), "paint"),
            Action("l", lambda: self.point(self.cursor, "right", False), "lock"),
            Action("u z ctrl-z", partial(self._travel, "undo"), "undo"),
            Action("y ctrl-y", partial(self._travel, "redo"), "redo"),
            Action("g", partial(self._ask_generator, 1), "finish"),
            Action("m", partial(self._ask_generator, SUGGESTIONS), "suggest"),
            *self._targets.actions(self.app, self.workspace.draft),
            *self.coach.actions(self.app, self.workspace.draft),
            Action("c", self._clear, "clear"),
            Action("o", self._toggle_route, "solution"),
            Action("p", lambda: self.app.open(PlayScreen(self.level)), "play"),
            Action("s ctrl-s", self._save, "save"),
            Action("a", self._save_as, "save as"),
            Action("f ctrl-o", lambda: self._put_away(self._ask_to_load), "load"),
            Action("] n", partial(self._switch, 1), "level" * several, "[ ]"),
            Action("[ b", partial(self._switch, -1)),
        ]

    def scene(self) -> Scene:
        workspace, board = self.workspace, Board.of(self.level, route=self._shows_route)
        board.locks, board.cursors = workspace.draft.locks, [self.cursor]
        title = f"Editing {workspace.path or 'a new level'}"
        if len(workspace.drafts) > 1:
            title += f": {workspace.index + 1} of {len(workspace.drafts)}"
        hint = f"At {self.cursor[0]},{self.cursor[1]}. Mouse: left paints, right locks."
        return Scene(
            title + "  (unsaved)" * workspace.is_unsaved,
            board,
            [*self.coach.lines(), *self._targets.marked(workspace.draft, level_lines(self.level))],
            self.coach.curve,
            brush=self.brush,
            message=Line("The generator is working...") if self._assistant else Line(hint, "dim"),
        )

    def pick(self, index: int) -> None:
        self.brush = index

    def point(self, cell: Cell, button: Button, dragged: bool) -> None:
        if self._assistant:
            return
        draft = self.workspace.draft
        if not dragged:
            draft.begin_stroke()
            self.cursor, self._locking = cell, not draft.locks[cell[1], cell[0]]
        # A quick drag skips cells, so fill in the line.
        steps = max(abs(cell[0] - self.cursor[0]), abs(cell[1] - self.cursor[1]))
        for x, y in np.linspace(self.cursor, cell, steps + 1).round().astype(int).tolist():
            if button == "left":
                draft.paint((x, y), self.brush)
            else:
                draft.lock((x, y), self._locking)
        self.cursor = cell

    def tick(self, seconds: float) -> bool:
        assistant, has_news = self._assistant, self.coach.tick(self.app, seconds)
        if not assistant or not assistant.result.done():
            return has_news
        self._assistant = None
        if error := assistant.result.exception():
            self.app.say(f"The generator failed: {error}", "bad")
        elif not (found := assistant.result.result()):
            cause = "it was stopped" if assistant.was_stopped else assistant.obstacle
            self.app.say(f"Found no good level around the locks: {cause}.", "bad")
        elif self._offers_choice:
            notes = [f"changes {assistant.changes(level)} cells" for level in found]
            self.app.open(GalleryScreen("Suggestions", found, notes, self._take))
        else:
            self._take(found[0])
        return True

    def leave(self, then: Callable[[], None]) -> None:
        def close() -> None:
            self.coach.close()
            then()

        def ask_about_training() -> None:
            if not self.coach.has_unsaved_training:
                close()
                return
            if self.coach.is_training:
                stop = partial(self.coach.stop, self.app)
                question = "A training is running. Stop it, so that you can save it?"
                self.app.ask(question, y=("stop it", stop), n=("discard it", close))
                return
            save = partial(self.coach.ask_to_save, self.app, close)
            question = "The generator's training is not saved. Save it first?"
            self.app.ask(question, y=("save", save), n=("discard it", close))

        self._put_away(ask_about_training)

    def _put_away(self, then: Callable[[], None]) -> None:
        self._cancel()
        if self.workspace.is_unsaved:
            self.app.ask(
                "There is unsaved work. Save it first?",
                y=("save", lambda: self._save(then)),
                n=("discard it", then),
            )
        else:
            then()

    def rescue(self) -> str | None:
        if not self.workspace.is_unsaved:
            return None
        name = (
            self.workspace.path.with_suffix("") if self.workspace.path else self.level.problem.name
        )
        path = unused_name(f"{name}-recovered")
        write_levels([draft.level for draft in self.workspace.drafts], path)
        return f"The unsaved work is in {path}"

    def _move(self, dx: int, dy: int) -> None:
        (x, y), (width, height) = self.cursor, self.level.size
        self.cursor = min(max(x + dx, 0), width - 1), min(max(y + dy, 0), height - 1)

    def _switch(self, change: int) -> None:
        self.workspace.index = (self.workspace.index + change) % len(self.workspace.drafts)
        self._move(0, 0)

    def _toggle_route(self) -> None:
        self._shows_route = not self._shows_route

    def _travel(self, way: str) -> None:
        if not getattr(self.workspace.draft, way)():
            self.app.say(f"Nothing to {way}.")

    def _clear(self) -> None:
        draft = self.workspace.draft
        draft.replace(np.where(draft.locks, self.level.grid, self.level.problem.floor))

    def _ask_generator(self, wanted: int) -> None:
        if wanted == 1 and self.level.goal_met:
            self.app.say("It meets the goal already. Press m for others around the locks.", "good")
            return
        self._offers_choice = wanted > 1
        self._assistant = Assistant(
            self.coach.source, self.level, self.workspace.draft.locks, wanted
        )

    def _cancel(self) -> None:
        if self._assistant:
            self._assistant.cancel()
            self._assistant = None

    def _take(self, level: Level) -> None:
        changes = int((level.grid != self.level.grid).sum())
        self.workspace.draft.replace(level.grid)
        self.app.say(f"The generator changed {changes} cell{'s' * (changes != 1)}.", "good")

    def _save(self, then: Callable[[], None] = lambda: None) -> None:
        if self.workspace.path is None or self.workspace.would_overwrite:
            self._save_as(then)
        else:
            self._write(then, self.workspace.path)

    def _save_as(self, then: Callable[[], None] = lambda: None) -> None:
        suggestion = self.workspace.path or unused_name(self.level.problem.name)
        ask_where(self.app, suggestion, partial(self._write, then))

    def _write(self, then: Callable[[], None], path: Path) -> None:
        self.workspace.save(path)
        loses_locks = path.suffix.lower() != ".jsonl" and any(
            draft.locks.any() or draft.level.targets for draft in self.workspace.drafts
        )
        self.app.say(
            f"Saved {path}" + ", without locks or targets: only .jsonl keeps them" * loses_locks,
            "good",
        )
        then()

    def _ask_to_load(self) -> None:
        def load(text: str) -> None:
            self.workspace = Workspace.load(self.level.problem, typed_path(text))
            self._move(0, 0)
            for error in self.workspace.errors[:1]:
                self.app.say(f"Left as it is: {error}", "bad")

        self.app.ask_text("Load:", "", load)
