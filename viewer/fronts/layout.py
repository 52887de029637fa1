"""Layout that the window and the terminal share."""

from collections.abc import Sequence


def flow(widths: Sequence[int], room: int) -> list[tuple[int, int]]:
    """The (offset, row) of items laid out like words on lines `room` wide."""
    places, offset, row = [], 0, 0
    for width in widths:
        if offset and offset + width > room:
            offset, row = 0, row + 1
        places.append((offset, row))
        offset += width
    return places
