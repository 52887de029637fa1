"""The size of a level, and its limit."""

import re
from typing import NamedTuple

from pcgrl.core.errors import InputError, whole_number

MAX_CELLS = 65_536


class Size(NamedTuple):
    """The width and height of a level, in cells."""

    width: int
    height: int

    @classmethod
    def parse(cls, value: object) -> "Size":
        """Reads `"16x9"` or `(16, 9)`. Raises InputError for anything else, or past MAX_CELLS."""
        if isinstance(value, str) and (
            match := re.fullmatch(r"\s*(\d{1,18})\s*[xX\u00d7]\s*(\d{1,18})\s*", value)
        ):
            value = int(match[1]), int(match[2])
        if not isinstance(value, tuple | list) or len(value) != 2:
            raise InputError(f"size must be WIDTHxHEIGHT, such as 16x9; got {value!r}")
        size = cls(whole_number("width", value[0], 1), whole_number("height", value[1], 1))
        if size.cells > MAX_CELLS:
            raise InputError(f"size {size} has {size.cells:,} cells; the limit is {MAX_CELLS:,}")
        return size

    @property
    def cells(self) -> int:
        return self.width * self.height

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


SizeLike = str | tuple[int, int]
