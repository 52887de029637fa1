"""The front ends. Each draws scenes and reads keys, and knows nothing of what they mean."""

import contextlib
import sys
from collections.abc import Callable

from pcgrl.core.errors import printable
from pcgrl.system.displays import NoFrontError, check_front
from pcgrl.viewer.app import App


def run(app: App, front: str, on_ready: Callable[[], None] = lambda: None) -> None:
    """Shows `app` until its last screen closes. Raises NoFrontError if `front` cannot be used."""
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
