"""Lays out items for both the window and the terminal."""

from collections.abc import Sequence


def flow(widths: Sequence[int], room: int) -> list[tuple[int, int]]:
    """Returns the (offset, row) of items that are laid out like words on lines `room` wide."""
    places, offset, row = [], 0, 0
    for width in widths:
        if offset and offset + width > room:
            offset, row = 0, row + 1
        places.append((offset, row))
        offset += width
    return places
