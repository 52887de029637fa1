"""Gives our own walls and ground their edges, corners and shadows.

A cell's shape has one bit for each neighbour that is of another kind, clockwise from the top.
"""

import numpy as np

from pcgrl.core.arrays import Flags, Ints
from pcgrl.drawing.sprites import SPRITE_PIXELS, SPRITES

STEPS = ((0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1))  # (dx, dy)
TOP, RIGHT, BOTTOM, LEFT = 1, 4, 16, 64
# The bits of a shape that each sprite shows
SHOWN_BITS = {"earth": 255, "stone": 255, "tube": TOP | RIGHT, "floor": TOP}
_RIMS = {"earth": ("K", "d"), "stone": ("K", "l")}  # the colours of an edge, from the outside in
_FACE_ROWS = 4


def neighbours(cells: Ints | Flags) -> Ints:
    """Returns `[y, x, 8]`: the values around each cell. Beyond the edge, they repeat."""
    (height, width), padded = cells.shape, np.pad(cells, 1, "edge").astype(np.int64)
    return np.stack([padded[1 + dy :, 1 + dx :][:height, :width] for dx, dy in STEPS], -1)


def shapes_of(inside: Flags) -> Ints:
    """Returns the shape of each cell of a region. A corner is open if an edge beside it is."""
    is_open = 1 - neighbours(inside)
    edges = is_open[..., ::2]
    is_open[..., 1::2] |= edges | np.roll(edges, -1, -1)
    shapes: Ints = is_open @ (1 << np.arange(8))
    return shapes


def all_shapes(name: str) -> list[int]:
    """Returns every shape that the sprite `name` is drawn in. The first has no edges."""
    sides = [(1 << at, 1 << (at + 1) | 1 << (at - 1) % 8) for at in (0, 2, 4, 6)]
    whole = (n for n in range(256) if all(n & ends == ends for side, ends in sides if n & side))
    return sorted({shape & SHOWN_BITS.get(name, 0) for shape in whole})


def letters_of(name: str, shape: int = 0) -> np.ndarray:
    """Returns the sprite `name` in one shape, as the palette's letter for each pixel."""
    art = np.full((SPRITE_PIXELS, SPRITE_PIXELS), ".")
    _lay(art, name)
    if name == "floor" and shape:
        art[:3] = "h"  # the shadow of a wall
    elif name == "tube":
        if shape & TOP:
            _lay(art, "tube_rim")
        return art[:, ::-1] if shape & RIGHT else art
    elif name in _RIMS and shape:
        _add_edges(art, name, shape)
    return art


def _lay(art: np.ndarray, name: str) -> None:
    over = np.array([list(row) for row in SPRITES[name].split()])
    np.copyto(art[: len(over)], over, where=over != ".")


def _add_edges(art: np.ndarray, name: str, shape: int) -> None:
    """Colours each pixel by how far it is from the open neighbours, and rounds outer corners."""
    ys, xs = np.indices(art.shape)
    last = SPRITE_PIXELS - 1
    depth = np.full(art.shape, last)
    for bit, (dx, dy) in enumerate(STEPS):
        across, down = (xs, 0 * xs, last - xs)[dx + 1], (ys, 0 * ys, last - ys)[dy + 1]
        if shape >> bit & 1:
            depth = np.minimum(depth, np.maximum(across, down))
        if bit % 2 and shape >> (bit - 1) & shape >> (bit + 1) % 8 & 1:
            depth = np.minimum(depth, across + down - (2 if name == "earth" else 1))
    outline, rim = _RIMS[name]
    art[depth == 1] = rim
    if name == "earth" and shape & TOP:
        _lay(art[1:], "grass")
    if name == "stone" and shape & BOTTOM:
        _lay(art, "stone_face")
        art[last - _FACE_ROWS] = rim
    art[depth == 0], art[depth < 0] = outline, "."
