"""Ctrl-C as a request to stop, so that work in hand can be saved."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stop_requests(on_request: Callable[[], None]) -> Iterator[None]:
    """Call `on_request` at the first SIGINT or SIGTERM. A second one acts as it would have."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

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
