"""The usual network's layers, forward and back, one level at a time so that it stays in cache.

A level's cells lie in a flat array, inside a margin of zeros. Each has `channels` numbers, which
is the network's width rounded up to whole vectors. Weights are `[input, output]`, flattened.
"""

import functools
from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import PLANE_ON, Bytes, Ints, Singles
from pcgrl.kernels.compiler import large_lean_kernel
from pcgrl.kernels.matmul import LANES, multiply

FIRST_MEANS, CONTEXT, LAST_MEANS = range(3)
SPARE_ROWS = 5

_ZEROS, _FACTOR = 3, 4  # rows of `spare`
_NO_FLOOR = -np.inf


class Weights(NamedTuple):
    """A network's weights, or their gradients. The last input of each layer is its bias."""

    stem: Singles  # inputs by y, x and plane
    context: Singles  # not flattened. Inputs: the channels' means, and then the numbers
    layers: Singles  # [layer], each with inputs by y, x and channel
    head: Singles  # its first outputs are the tiles' scores


class Layout(NamedTuple):
    """Where things lie in the flat arrays."""

    cells: Ints
    inputs: Ints  # the same cells in the map, which has planes in place of channels
    scores: Ints  # and in the scores, which have tiles and no margin
    stem_taps: Ints  # from a cell to each of its inputs
    taps: Ints  # the same for each layer
    stem_rows: Ints  # where the weights of each input begin
    rows: Ints
    tiles: Ints  # 0, 1, 2 and so on
    tile_rows: Ints
    channels: Ints
    zeros: Ints
    length: int  # of a level's cells


@functools.lru_cache(maxsize=8)
def layout_of(
    shape: tuple[int, ...], channels: int, tiles: int, dilations: tuple[int, ...]
) -> Layout:
    """Returns the layout for maps whose `shape` is (height, width, planes)."""
    (height, width, planes), margin = shape, max(dilations)
    across = width + margin  # one row's right margin is the next one's left
    cells = ((np.arange(height)[:, None] + margin) * across + np.arange(width) + margin).ravel()
    around = (np.arange(-1, 2)[:, None] * across + np.arange(-1, 2)).reshape(9, 1)
    taps = [(each * around * channels + np.arange(channels)).ravel() for each in dilations]

    def steps(count: int, step: int) -> Ints:
        return np.arange(count) * step

    return Layout(
        cells * channels, cells * planes, steps(height * width, tiles),
        (around * planes + np.arange(planes)).ravel(), np.array(taps),
        steps(9 * planes, channels), steps(9 * channels, channels), steps(tiles, 1),
        steps(tiles, channels), np.arange(channels), np.zeros_like(cells),
        ((height + 2 * margin) * across + margin) * channels,
    )  # fmt: skip


@large_lean_kernel
def forward(
    maps: Bytes,
    numbers: Singles,
    weights: Weights,
    at: Layout,
    kept: Singles,
    summaries: Singles,
    scores: Singles,
    spare: Singles,
) -> None:
    """Runs the network on `maps[i, y, x * plane]` and `numbers[i]`.

    Args:
        maps: The levels, as a policy sees them.
        numbers: Its other inputs.
        weights: The network.
        at: The layout for these maps.
        kept: Gets `[i, layer]`: each layer's input, and the last one's output. Where no gradient
            is wanted, one row serves every level.
        summaries: Gets `[i, FIRST_MEANS or CONTEXT or LAST_MEANS, channel]`. It begins as zeros.
        scores: Gets `[i, cell, tile]`.
        spare: SPARE_ROWS rows of zeros, each with room for a level's cells or its map.
    """
    count, channels, tiles = scores.shape[1], summaries.shape[2], scores.shape[2]
    stem, context, layers, head = weights
    inputs, out, cells = spare[0], spare[1], at.cells
    for i in range(len(maps)):
        x, means, told = kept[i % len(kept)], summaries[i, FIRST_MEANS], summaries[i, CONTEXT]
        _read_map(maps[i], at.inputs, count, inputs)
        for k in range(at.length):
            x[0, k] = 0
        shifts = at.stem_taps[: len(stem) // channels - 1]
        multiply(
            inputs, at.inputs, shifts, stem, at.stem_rows, stem[-channels:], x[0], cells, 0.0, 0.0
        )
        _add_cells(x[0], at, count, 1 / count, spare, means)
        for term in range(len(context)):
            value = means[term] if term < channels else np.float32(1)
            if channels <= term < len(context) - 1:
                value = numbers[i, term - channels]
            for k in range(channels):
                told[k] += value * context[term, k]
        _add_to_cells(told, at, x[0], 1.0)
        for n, layer in enumerate(layers):
            before, after = x[n], x[n + 1]
            for k in range(at.length):
                after[k] = before[k]
            shifts = at.taps[n, : 9 * channels]
            multiply(
                before, cells, shifts, layer, at.rows, layer[-channels:], after, cells, 0.0, 1.0
            )
        _add_cells(x[-1], at, count, 1 / count, spare, summaries[i, LAST_MEANS])
        bias = head[-channels:][: -(-tiles // LANES) * LANES]
        multiply(x[-1], cells, at.channels, head, at.rows, bias, out, cells, _NO_FLOOR, 0.0)
        for cell in range(count):
            for tile in range(tiles):
                scores[i, cell, tile] = out[np.uintp(cells[cell] + tile)]


@large_lean_kernel
def backward(
    maps: Bytes,
    mirrored: Weights,
    at: Layout,
    kept: Singles,
    summaries: Singles,
    by_scores: Singles,
    by_summaries: Singles,
    gradients: Weights,
    spare: Singles,
) -> None:
    """Adds the gradients of the stem, the layers and the head to `gradients`.

    Args:
        maps: As in `forward`, like `at`, `kept`, `summaries` and `spare`.
        mirrored: The weights as `[output, input]`, with no bias and with the taps in reverse.
        at: The layout.
        kept: As `forward` left it.
        summaries: As `forward` left them.
        by_scores: The gradient by `[i, cell * tile]`.
        by_summaries: The gradient by each cell's part in LAST_MEANS. It gets the other two.
        gradients: Its head is `[tile, channel]`, and gets no bias.
        spare: Zeros.
    """
    channels, tiles = summaries.shape[2], len(mirrored.head) // summaries.shape[2]
    count, cells = by_scores.shape[1] // tiles, at.cells
    inputs, flow, passed, none = spare[0], spare[1], spare[2], spare[_ZEROS, :channels]
    for i in range(len(maps)):
        x, given, by = kept[i], by_scores[i], by_summaries[i]
        multiply(
            given, at.scores, at.tiles[:tiles], mirrored.head, at.rows, by[LAST_MEANS],
            flow, cells, _NO_FLOOR, 0.0,
        )  # fmt: skip
        multiply(
            given, at.tiles, at.scores[:count], x[-1], cells, none,
            gradients.head, at.tile_rows, _NO_FLOOR, 1.0,
        )  # fmt: skip
        for n in range(len(x) - 2, -1, -1):
            before, after, into = x[n], x[n + 1], gradients.layers[n]
            for k in range(at.length):  # a ReLU was open where it added something
                passed[k] = flow[k] * np.float32(after[k] > before[k])
            multiply(
                before, at.taps[n], cells[:count], passed, cells, none,
                into, at.rows, _NO_FLOOR, 1.0,
            )  # fmt: skip
            _add_cells(passed, at, count, 1.0, spare, into[-channels:])
            shifts = at.taps[n, : 9 * channels]
            multiply(
                passed, cells, shifts, mirrored.layers[n], at.rows, none,
                flow, cells, _NO_FLOOR, 1.0,
            )  # fmt: skip
        _add_cells(flow, at, count, 1.0, spare, by[CONTEXT])
        for term in range(channels):
            value = by[CONTEXT, term] / np.float32(count)
            for k in range(channels):
                by[FIRST_MEANS, k] += value * mirrored.context[term, k]
        _add_to_cells(by[FIRST_MEANS], at, flow, 1.0)
        _add_to_cells(summaries[i, CONTEXT], at, passed, 0.0)
        after, into = x[0], gradients.stem
        for k in range(at.length):
            passed[k] = flow[k] * np.float32(after[k] > passed[k])
        _read_map(maps[i], at.inputs, count, inputs)
        multiply(
            inputs, at.stem_taps, at.inputs[:count], passed, cells, none,
            into, at.stem_rows, _NO_FLOOR, 1.0,
        )  # fmt: skip
        _add_cells(passed, at, count, 1.0, spare, into[-channels:])


@large_lean_kernel
def _read_map(rows: Bytes, places: Ints, count: int, inputs: Singles) -> None:
    for y, row in enumerate(rows):
        into = inputs[places[y * (count // len(rows))] :]
        for k in range(len(row)):
            into[k] = np.float32(row[k]) * np.float32(1 / PLANE_ON)


@large_lean_kernel
def _add_cells(
    cells: Singles, at: Layout, count: int, factor: float, spare: Singles, totals: Singles
) -> None:
    """Adds `factor` times the sum of the cells to `totals`."""
    one, none, first = spare[_FACTOR], spare[_ZEROS, : len(totals)], at.zeros[:1]
    one[0] = factor
    multiply(one, first, at.zeros[:count], cells, at.cells, none, totals, first, _NO_FLOOR, 1.0)


@large_lean_kernel
def _add_to_cells(vector: Singles, at: Layout, cells: Singles, carry: float) -> None:
    """Sets each cell to `vector` plus `carry` times itself."""
    places = at.cells
    multiply(cells, places, places[:0], cells, places, vector, cells, places, _NO_FLOOR, carry)
