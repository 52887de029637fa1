"""The render modes, for all three env adapters. The viewer is imported only when it is used."""

import hashlib
import multiprocessing
import re
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import BaseFileLock, FileLock, Timeout

from pcgrl.core.errors import one_of
from pcgrl.engine import Engine

if TYPE_CHECKING:
    from pcgrl.envs.live_view import LiveView

RENDER_FPS = 10
_MODES = ("ansi", "rgb_array", "human")
METADATA = {"render_modes": list(_MODES), "render_fps": RENDER_FPS}


class Renderer:
    """Shows the levels of an engine in one of Gymnasium's render modes."""

    def __init__(self, engine: Engine, mode: str | None) -> None:
        self._engine = engine
        self.use(mode)
        self._window: LiveView | None = None
        self._turn: BaseFileLock | None = None
        self._shown = 0.0

    def use(self, mode: str | None) -> None:
        """Changes the mode. Raises InputError for an unknown one."""
        self.mode = mode and one_of("render_mode", mode, _MODES)

    def render(self, row: int = 0, mode: str | None = None) -> Any:
        """Returns `row` as text or as an RGB array. In human mode it returns None."""
        engine, mode = self._engine, one_of("mode", mode, _MODES) if mode else self.mode
        if mode == "ansi":
            return f"{engine.level(row)}\n"
        if mode == "human" != self.mode:
            self._show()
        if mode != "rgb_array":
            return None
        from pcgrl.drawing.board import Board
        from pcgrl.drawing.frames import draw_board, fitting_tile_pixels

        board = Board.of(engine.level(row))
        board.last_edit, board.cursors = engine.last_edit_of(row), engine.cursors_of(row)
        return np.array(draw_board(board, fitting_tile_pixels(board.size, 16)))

    def after_step(self) -> None:
        """Updates the window, in human mode."""
        if self.mode == "human":
            self._show()

    def _show(self) -> None:
        """Row 0 in a window, at a pace that the eye can follow."""
        if not self._turn:
            self._turn = _turn_at_the_window()
            if self._turn:
                self._open_window()
        if self._window and self._window.is_open:
            time.sleep(max(0.0, self._shown + 1 / RENDER_FPS - time.monotonic()))
            self._shown = time.monotonic()
            self._window.show(self._engine, always=True)
            self._window.wait_while_paused(self._engine)

    def close(self) -> None:
        """Closes the window, if there is one."""
        if self._window:
            self._window.close()
        if self._turn:
            self._turn.release()
            with suppress(OSError):
                Path(self._turn.lock_file).unlink()
        self._window = self._turn = None

    def _open_window(self) -> None:
        from pcgrl.envs.live_view import LiveView
        from pcgrl.system.displays import NoFrontError

        try:
            self._window = LiveView("window", self._engine.task.name)
        except NoFrontError as error:
            # Not an error, or Gymnasium's check_env would fail on every server.
            warnings.warn(f"{error}: use render_mode 'ansi' or 'rgb_array'", stacklevel=5)


def _turn_at_the_window() -> BaseFileLock | None:
    """A program and its workers have one window, or a vector env would open one for each env."""
    process = multiprocessing.current_process()
    if re.fullmatch(r"Worker<\w+>-[1-9]\d*", process.name):  # Gymnasium's, after the first
        return None
    program = hashlib.sha256(process.authkey).hexdigest()[:16]  # which workers inherit
    lock = FileLock(Path(tempfile.gettempdir(), f"pcgrl-window-{program}"), thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        return None
    return lock
