"""Runs the main loop of both front ends."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pcgrl.viewer.app import App

_LONGEST_TICK = 0.1  # after a stall, a game goes on from where it was
_PATIENCE = 0.03


def run_loop(app: App, read_input: Callable[[], None], draw: Callable[[], None]) -> None:
    """Reads input, lets time pass and draws, until the last screen of `app` closes."""
    app.patience = _PATIENCE
    with _signals() as interrupts:
        last = time.monotonic()
        while app.screens:
            if app.dirty:
                app.dirty = False
                draw()
            time.sleep(max(0.0, last + app.screen.frame_seconds - time.monotonic()))
            read_input()
            if interrupts:
                interrupts.clear()
                app.quit()
            now = time.monotonic()
            app.tick(min(now - last, _LONGEST_TICK))
            last = now


@contextmanager
def _signals() -> Iterator[list[int]]:
    """Ctrl-C is a request to quit. Being terminated unwinds, so that the terminal is restored."""
    interrupts: list[int] = []

    def handle(number: int, _: object) -> None:
        if number != signal.SIGINT:
            raise SystemExit(128 + number)
        interrupts.append(number)

    in_main = threading.current_thread() is threading.main_thread()
    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK") if in_main else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]  # nohup
    earlier = {number: signal.signal(number, handle) for number in heeded}
    try:
        yield interrupts
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler or signal.SIG_DFL)
