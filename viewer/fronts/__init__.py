"""The front ends. Each draws scenes and reads keys, and knows nothing of what they mean."""

import contextlib
import os
import sys
from collections.abc import Callable

from pcgrl.core import InputError
from pcgrl.core.errors import one_of, printable
from pcgrl.viewer.app import App

FRONTS = ("window", "terminal")


class NoFrontError(InputError):
    """The window or the terminal cannot be used here. Callers add what to do instead."""


def check_front(front: str) -> None:
    """Refuse at once what is sure to fail, before models are loaded."""
    if one_of("viewer", front, FRONTS) == "terminal":
        if not sys.stdout.isatty():
            raise NoFrontError("the output is not a terminal")
    elif sys.platform == "linux" and not any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    ):
        raise NoFrontError("there is no display for a window")


def run(app: App, front: str, on_ready: Callable[[], None] = lambda: None) -> None:
    """Show `app` until its last screen closes."""
    check_front(front)
    try:
        _run(app, front, on_ready)
    finally:
        for screen in app.screens:  # none are left after a normal end
            with contextlib.suppress(OSError):
                if note := screen.rescue():
                    print(printable(note), file=sys.stderr)


def _run(app: App, front: str, on_ready: Callable[[], None]) -> None:
    if front == "window":
        from pcgrl.viewer.fronts.window import run_window

        run_window(app, on_ready)
        return
    try:
        from pcgrl.viewer.fronts.terminal import run_terminal
    except ModuleNotFoundError:
        raise NoFrontError("this Python has no curses (pip install windows-curses)") from None
    run_terminal(app, on_ready)
