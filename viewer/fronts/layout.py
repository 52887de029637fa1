"""Lays out items for both the window and the terminal."""

from collections.abc import Callable, Sequence

Key = tuple[str, str]  # as it is shown, and what it does

_MORE = "?", "more keys"


def flow(widths: Sequence[int], room: int) -> list[tuple[int, int]]:
    """Returns the (offset, row) of items that are laid out like words on lines `room` wide."""
    places, offset, row = [], 0, 0
    for width in widths:
        if offset and offset + width > room:
            offset, row = 0, row + 1
        places.append((offset, row))
        offset += width
    return places


def key_page(
    keys: Sequence[Key], width_of: Callable[[Key], int], room: int, most_rows: int, page: int
) -> list[tuple[Key, int, int]]:
    """Returns entries of the key help with their offsets and rows: all, or one page of them."""
    pages, is_paged = [list[Key]()], flow(list(map(width_of, keys)), room)[-1][1] >= most_rows
    for key in keys:
        if (
            is_paged
            and pages[-1]
            and flow([*map(width_of, (*pages[-1], key, _MORE))], room)[-1][1] >= most_rows
        ):
            pages.append([])
        pages[-1].append(key)
    shown = pages[page % len(pages)] + [_MORE] * is_paged
    places = flow(list(map(width_of, shown)), room)
    return [(key, *place) for key, place in zip(shown, places, strict=True)]
