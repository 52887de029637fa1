"""The viewer's side of the live view. Frames come on stdin, and commands go out on stdout."""

import contextlib
import json
import os
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

from pcgrl.core import Level, Problem, Range
from pcgrl.drawing.board import Board
from pcgrl.drawing.look import problem_with_look
from pcgrl.problems import get_problem
from pcgrl.system.displays import NoFrontError
from pcgrl.viewer import fronts
from pcgrl.viewer.app import Action, App, Screen
from pcgrl.viewer.scene import Line, Scene, metric_lines


class LiveScreen(Screen):
    """Shows the newest frame of a running env, and passes commands to `send`."""

    frame_seconds = 0.05

    def __init__(self, title: str, can_save: bool, send: Callable[[str], None]) -> None:
        super().__init__()
        self._title, self._can_save, self._send = title, can_save, send
        self._newest: bytes | None = b""  # None once the env's side has gone
        self._frame: dict[str, Any] = {}
        self._problem: Problem | None = None

    def receive(self, lines: Iterable[bytes]) -> None:
        """Reads the game's look and then its frames from `lines`, until they end."""
        for line in (each for each in lines if each.endswith(b"\n")):
            if self._problem:
                self._newest = line
            else:
                self._problem = problem_with_look(json.loads(line))
        self._newest = None

    def tick(self, seconds: float) -> bool:
        newest = self._newest
        if newest is None:
            self.app.quit()
        elif newest and (frame := json.loads(newest)) != self._frame:
            self._frame = frame
            return True
        return False

    def actions(self) -> list[Action]:
        pause = "resume" if self._frame.get("paused") else "pause"
        actions = [Action("space p", lambda: self._send("pause"), pause)]
        if self._can_save:
            actions.append(Action("s", lambda: self._send("save"), "save a checkpoint"))
        return [*actions, Action("q", self.app.quit, "close the viewer (the run goes on)")]

    def scene(self) -> Scene:
        frame = self._frame
        if not frame or not self._problem:
            return Scene(self._title, None, [Line("Starting...", "dim")])
        level = Level.from_rows(self._problem, frame["rows"])
        board = Board(level.problem, level.grid)
        board.cursors = [(x, y) for x, y in frame["cursors"]]
        board.last_edit = frame["last_edit"] and tuple(frame["last_edit"])
        goal = {name: Range(*ends) for name, ends in frame["goal"].items()}
        return Scene(
            self._title + "  (paused)" * frame["paused"],
            board,
            [*map(Line, frame["status"]), Line(""), *metric_lines(frame["metrics"], goal)],
            frame["curve"],
            message=Line(frame["message"]),
        )


def main(settings: dict[str, Any]) -> None:
    """Runs the viewer's process, with the `settings` that `LiveView` gave it."""
    frames, commands = os.fdopen(os.dup(0), "rb"), os.dup(1)
    if settings["front"] == "terminal":
        names = ("CONIN$", "CONOUT$") if sys.platform == "win32" else [settings["terminal"]] * 2
        for descriptor, name in enumerate(names):
            os.dup2(os.open(name, os.O_RDWR), descriptor)
    else:
        os.dup2(2, 1)  # nothing that a library prints may be taken for a command

    def send(command: str) -> None:
        with contextlib.suppress(OSError):
            os.write(commands, json.dumps(command).encode() + b"\n")

    get_problem("maze")  # the look needs it: now, and not on the trainer's time
    screen = LiveScreen(settings["title"], settings["can_save"], send)
    threading.Thread(target=screen.receive, args=(frames,), daemon=True).start()
    try:
        fronts.run(App(screen), settings["front"], lambda: send("ready"))
    except NoFrontError as error:
        send(str(error))
    except (SystemExit, KeyboardInterrupt):
        pass
    # The terminal is restored by now. A normal exit would wait on the reading thread's lock.
    os._exit(0)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
