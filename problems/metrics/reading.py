"""What the function of a kind of metric returns."""

from collections.abc import Sequence
from typing import NamedTuple


class Reading(NamedTuple):
    """A metric's value in one level, and what keeps it from being better."""

    value: int
    # Cells, as `y * width + x`. For `needs`, the idle tiles, and mechanics numbered after them.
    faults: Sequence[int] = ()
