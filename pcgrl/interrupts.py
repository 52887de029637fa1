"""Ctrl-C as a request to stop, so that work in hand can be saved."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stop_requests(on_request: Callable[[], None]) -> Iterator[None]:
    """Call `on_request` at the first SIGINT, SIGTERM or SIGHUP. A second acts as usual."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    earlier = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def handle(*_: object) -> None:
        restore()
        on_request()

    for number in earlier:
        signal.signal(number, handle)
    try:
        yield
    finally:
        restore()
