"""The curses terminal: opening it, reading its keys and mouse, and putting it back."""

import contextlib
import curses
import os
import shutil
import sys
import time
from collections.abc import Callable

from pcgrl.viewer.app import App, Button
from pcgrl.viewer.fronts import NoFrontError
from pcgrl.viewer.fronts.loop import run_loop
from pcgrl.viewer.fronts.terminal_drawing import LEAST_COLUMNS, LEAST_ROWS, TerminalPainter

_KEY_NAMES: dict[int | str, str] = {
    curses.KEY_LEFT: "left", curses.KEY_RIGHT: "right", curses.KEY_UP: "up",
    curses.KEY_DOWN: "down", curses.KEY_SLEFT: "shift-left", curses.KEY_SRIGHT: "shift-right",
    curses.KEY_SR: "shift-up", curses.KEY_SF: "shift-down",
    curses.KEY_PPAGE: "pageup", curses.KEY_NPAGE: "pagedown",
    curses.KEY_ENTER: "enter", "\n": "enter", "\r": "enter", "\x1b": "esc", " ": "space",
    curses.KEY_BACKSPACE: "backspace", "\x7f": "backspace", "\b": "backspace", "\x15": "ctrl-u",
}  # fmt: skip
# Arrows in the mode that curses did not ask for, which some terminals send all the same.
_PLAIN_ARROWS = {"[A": "up", "[B": "down", "[C": "right", "[D": "left"}
_REPORT_DRAGS, _STOP_REPORTING_DRAGS = "\x1b[?1002h", "\x1b[?1002l"
_REPEAT_SECONDS = 0.06  # the same key again this soon is being held


def run_terminal(app: App, on_ready: Callable[[], None]) -> None:
    if not os.isatty(0):
        raise NoFrontError("the input is not a terminal")
    columns, rows = shutil.get_terminal_size()
    if columns < LEAST_COLUMNS or rows < LEAST_ROWS:
        raise NoFrontError(
            f"the terminal is {columns}x{rows}, and needs to be {LEAST_COLUMNS}x{LEAST_ROWS}"
        )
    try:
        curses.setupterm(fd=1)
        if not curses.tigetstr("cup"):
            raise curses.error
    except curses.error:
        kind = os.environ.get("TERM", "")
        raise NoFrontError(f"TERM={kind} cannot draw a screen (try TERM=xterm)") from None
    os.environ.setdefault("ESCDELAY", "25")
    curses.wrapper(_run, app, on_ready)


def _run(screen: curses.window, app: App, on_ready: Callable[[], None]) -> None:
    screen.nodelay(True)
    with contextlib.suppress(curses.error):  # not every terminal can hide its cursor
        curses.curs_set(0)
    curses.mouseinterval(0)
    has_mouse = curses.mousemask(curses.ALL_MOUSE_EVENTS | curses.REPORT_MOUSE_POSITION)[0]
    painter = TerminalPainter(screen)
    try:
        screen.refresh()
        print(_REPORT_DRAGS * bool(has_mouse), end="", file=sys.stdout, flush=True)
        on_ready()
        run_loop(app, _Input(screen, app, painter).read, lambda: painter.paint(app))
    finally:
        with contextlib.suppress(OSError):  # the connection may be gone
            print(_STOP_REPORTING_DRAGS * bool(has_mouse), end="", flush=True)


class _Input:
    def __init__(self, screen: curses.window, app: App, painter: TerminalPainter) -> None:
        self._screen, self._app, self._painter = screen, app, painter
        self._last_key, self._last_time = "", 0.0
        self._dragging: Button | None = None

    def read(self) -> None:
        # Keys that arrive together were typed ahead or pasted, so only the first can repeat.
        may_repeat = time.monotonic() - self._last_time < _REPEAT_SECONDS
        while self._app.screens and (code := self._next()) is not None:
            if code == curses.KEY_RESIZE:
                self._app.dirty = True
            elif code == curses.KEY_MOUSE:
                with contextlib.suppress(curses.error):  # a report that curses could not read
                    self._mouse(*curses.getmouse())
            elif key := self._name(code):
                self._app.press(key, repeating=may_repeat and key == self._last_key)
                self._last_key, self._last_time, may_repeat = key, time.monotonic(), False

    def _next(self) -> int | str | None:
        try:
            return self._screen.get_wch()
        except curses.error:
            return None

    def _name(self, code: int | str) -> str:
        if code == "\x1b" and (second := self._next()) is not None:
            if second in ("[", "O"):
                # Swallow the whole sequence, so that its letters are not taken for commands.
                sequence = "["
                while isinstance(part := self._next(), str) and not "@" <= part <= "~":
                    sequence += part
                return _PLAIN_ARROWS.get(f"{sequence}{part}", "")
            if isinstance(second, str):
                curses.unget_wch(second)
            else:
                curses.ungetch(second)
        typed = code if isinstance(code, str) and code.isprintable() else ""
        return _KEY_NAMES.get(code, typed)

    def _mouse(self, _device: int, x: int, y: int, _z: int, state: int) -> None:
        app, cell = self._app, self._painter.cell_at(x, y)
        if state & (curses.BUTTON1_PRESSED | curses.BUTTON3_PRESSED):
            button: Button = "left" if state & curses.BUTTON1_PRESSED else "right"
            if (index := self._painter.choice_at(x, y)) is not None:
                app.pick(index)
            elif cell:
                self._dragging = button
                app.point(cell, button, dragged=False)
        elif state & (curses.BUTTON1_RELEASED | curses.BUTTON3_RELEASED):
            self._dragging = None
        elif state & (curses.BUTTON4_PRESSED | getattr(curses, "BUTTON5_PRESSED", 0)):
            app.scroll(0, -1 if state & curses.BUTTON4_PRESSED else 1)
        elif self._dragging and cell:
            app.point(cell, self._dragging, dragged=True)
