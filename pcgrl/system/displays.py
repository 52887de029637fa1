"""Whether a window or a terminal can be used here."""

import os
import sys

from pcgrl.core import InputError
from pcgrl.core.errors import one_of

FRONTS = ("window", "terminal")


class NoFrontError(InputError):
    """The window or the terminal cannot be used here. Callers add what to do instead."""


def check_front(front: str) -> None:
    """Raises NoFrontError if the "window" or "terminal" is sure to fail here."""
    if one_of("viewer", front, FRONTS) == "terminal":
        if not sys.stdout.isatty():
            raise NoFrontError("the output is not a terminal")
    elif sys.platform == "linux" and not any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    ):
        raise NoFrontError("there is no display for a window")
