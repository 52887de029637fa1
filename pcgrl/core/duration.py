"""Lengths of time as people type them."""

import math
import re

from pcgrl.core.errors import InputError

_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"
_DURATION = re.compile(rf"(?:{_NUMBER}h)?(?:{_NUMBER}m(?:in)?)?(?:{_NUMBER}s?)?")


def parse_duration(value: str | float) -> float:
    """Seconds in `90`, `"90s"`, `"5m"` or `"1h30m"`."""
    seconds = 0.0
    if isinstance(value, str):
        if match := _DURATION.fullmatch(value.lower().replace(" ", "")):
            hours, minutes, rest = (float(part or 0) for part in match.groups())
            seconds = 3600 * hours + 60 * minutes + rest
    elif isinstance(value, int | float) and not isinstance(value, bool):
        seconds = float(value)
    if not 0 < seconds < math.inf:
        raise InputError(f"time must be above zero, such as 90s, 5m or 1h30m; got {value!r}")
    return seconds


def clock_time(seconds: float) -> str:
    """Returns a length of time as a clock shows it, such as 2:05."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}"
