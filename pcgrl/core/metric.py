"""What is measured in a level, and where it should lie."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, NamedTuple

import numpy as np

from pcgrl.core.errors import InputError

_MOST_DIGITS = 15  # the engine holds ranges as floats, which are exact up to here
_END = rf"-?\d{{1,{_MOST_DIGITS}}}(\.\d{{1,40}})?"


class _Ends(NamedTuple):
    low: float = -math.inf
    high: float = math.inf


class Range(_Ends):
    """The numbers from `low` to `high`, both included. An open end is None or infinite."""

    __slots__ = ()

    def __new__(cls, low: float | None = None, high: float | None = None) -> "Range":
        return super().__new__(
            cls, -math.inf if low is None else low, math.inf if high is None else high
        )

    @classmethod
    def parse(cls, value: object, *, fractional: bool = False) -> "Range":
        """Reads `40`, `"40"`, `"-5..60"`, `"40.."`, `"..60"`, `".."`, or a pair of ends.

        With `fractional`, an end may be such as 0.4. Raises InputError for anything else, and for
        a range that ends before it begins.
        """
        ends = value
        if isinstance(value, Real if fractional else Integral):
            ends = value, value
        elif isinstance(value, str):
            text = value.replace(" ", "")
            if re.fullmatch(rf"{_END}|({_END})?\.\.({_END})?", text):
                parts = [float(part) if part else None for part in text.split("..")]
                ends = parts[0], parts[-1]
        if isinstance(ends, tuple | list) and len(ends) == 2:
            low, high = _end(ends[0], -math.inf), _end(ends[1], math.inf)
            if low is not None and high is not None and (fractional or cls(low, high).is_whole):
                if low > high:
                    raise InputError(f"the range {value!r} ends before it begins")
                return cls(low, high)
        kind = (
            "numbers, such as 0.5, 0.4..0.6" if fractional else "whole numbers, such as 40, 40..60"
        )
        raise InputError(f"a range is {kind}, 40.. or ..60; got {value!r}")

    @property
    def is_whole(self) -> bool:
        """Whether each end is open, or a whole number."""
        return not any(math.isfinite(end) and end % 1 for end in self)

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def __str__(self) -> str:
        low, high = (
            np.format_float_positional(end, trim="-") if math.isfinite(end) else "" for end in self
        )
        return low if self.low == self.high else f"{low}..{high}"


def _end(value: object, open_end: float) -> float | None:
    if value is None or value == open_end:
        return open_end
    if isinstance(value, bool) or not isinstance(value, Real):
        return None
    if not -(10**_MOST_DIGITS) < value < 10**_MOST_DIGITS:
        return None
    return float(value) if float(value) % 1 else int(float(value))


def shown(value: float) -> str:
    """Returns a metric's value for people to read."""
    return f"{value:.4g}" if value % 1 and abs(value) < 1000 else f"{value:.0f}"


ANY = Range()
UNKNOWN = -1  # the value of a metric whose search reached its cap. It meets no goal.
RangeLike = float | str | tuple[float | None, float | None]
Targets = Mapping[str, RangeLike]


@dataclass(frozen=True)
class Metric:
    """A number measured in a level. The score loses `weight` per unit outside `target`."""

    name: str
    target: Range = ANY
    weight: float = 1.0
    in_goal: bool = True  # False: it only shapes the reward
    scales_with: Literal["length", "area"] | None = None
    from_start: bool = False  # the target is counted from the value in the episode's start
    spread: tuple[int, int] | None = None  # the least and most that training asks for at random
    # What it measures, where that shows a request to be impossible:
    counts: tuple[str, ...] = ()  # the tiles of these names
    legs: int = 0  # so many shortest walks, one after the other; or no more than they could be
    is_percent: bool = False
    parted_by: tuple[str, ...] = ()  # it counts the regions between the tiles of these names
    zero_is_none: bool = False  # it is a distance, and 0 where there is no way
    may_be_unknown: bool = False  # it is UNKNOWN where a search reaches its cap
    # As a game file says it:
    kind: str = ""
    tiles: tuple[str, ...] = ()  # for a route, its start and then its stops
    from_tiles: tuple[str, ...] = ()
    mechanics: tuple[str, ...] = ()  # abilities, or the names in a game's own rules
    axis: str = ""
    one_in: int = 0  # for `win_chance`: one move in so many is random
    # True allows values such as 0.4, where neither its target nor a first measurement shows that.
    fractional: bool = False
