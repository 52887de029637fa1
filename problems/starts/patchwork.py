"""Starts pieced together from example levels."""

from collections.abc import Sequence

import numpy as np

from pcgrl.core.arrays import Bytes, Ints, Streams
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below

_SEAM_TRIES = 200
_LONGEST_STRETCH = 18
_PATCH = 4  # cells on a side, on average


def draw_stretches(
    examples: Sequence[Bytes], empty: int, grids: Bytes, streams: Streams, rows: Ints
) -> None:
    """Draws side views from runs of the examples' columns, joined where two columns match."""
    height = grids.shape[1]
    fitted = [
        np.pad(grid[-height:], ((max(0, height - len(grid)), 0), (0, 0)), constant_values=empty)
        for grid in examples
    ]
    firsts = np.cumsum([0, *(grid.shape[1] for grid in examples[:-1])])
    _join(np.ascontiguousarray(np.hstack(fitted).T), firsts, grids, streams, rows)


@kernel
def _join(columns: Bytes, firsts: Ints, grids: Bytes, streams: Streams, rows: Ints) -> None:
    height, width = grids.shape[1:]
    longest = max(2, min(_LONGEST_STRETCH, width // 4))
    for row in rows:
        source, left = firsts[below(streams, row, len(firsts))], 1 + below(streams, row, longest)
        for x in range(width):
            for y in range(height):
                grids[row, y, x] = columns[source, y]
            for _ in range(_SEAM_TRIES if left <= 0 else 0):
                other, differs = below(streams, row, len(columns)), False
                for y in range(height):
                    differs |= columns[other, y] != columns[source, y]
                if not differs and other != source:
                    source, left = other, longest // 3 + below(streams, row, longest)
                    break
            source, left = (source + 1) % len(columns), left - 1


def draw_patches(examples: Sequence[Bytes], grids: Bytes, streams: Streams, rows: Ints) -> None:
    """Draws top views from rectangles of the examples. Edges come from edges, to keep walls."""
    shapes = np.array([grid.shape for grid in examples], np.int64)
    firsts = np.cumsum([0, *(grid.size for grid in examples[:-1])])
    _patch(
        np.concatenate([grid.ravel() for grid in examples]), firsts, shapes, grids, streams, rows
    )


@kernel
def _patch(
    tiles: Bytes, firsts: Ints, shapes: Ints, grids: Bytes, streams: Streams, rows: Ints
) -> None:
    height, width = grids.shape[1:]
    for row in rows:
        top = 0
        while top < height:
            bottom, left = _cut(streams, row, top, height), 0
            while left < width:
                right, example = _cut(streams, row, left, width), below(streams, row, len(firsts))
                down, across = shapes[example]
                ys = _sources(streams, row, top, bottom, height, down)
                xs = _sources(streams, row, left, right, width, across)
                for y in range(top, bottom):
                    for x in range(left, right):
                        cell = ys[y - top] * across + xs[x - left]
                        grids[row, y, x] = tiles[firsts[example] + cell]
                left = right
            top = bottom


@kernel
def _cut(streams: Streams, row: int, begin: int, whole: int) -> int:
    end = begin + _PATCH - 1 + below(streams, row, 3)
    return whole if end >= whole - 1 else end


@kernel
def _sources(streams: Streams, row: int, begin: int, end: int, whole: int, theirs: int) -> Ints:
    """Returns, along one axis, the example's places for ours from `begin` to `end`."""
    places, mirrors = np.empty(end - begin, np.int64), below(streams, row, 2)
    first = 1 + below(streams, row, max(1, theirs - 1 - len(places)))
    if begin == 0 or end == whole:
        first = 0 if begin == 0 else theirs - len(places)
    for index in range(len(places)):
        place = min(max(first + index, 1), theirs - 2)
        if begin + index in (0, whole - 1):
            place = 0 if begin + index == 0 else theirs - 1
        places[index] = theirs - 1 - place if mirrors else place
    return places
