"""A guide's weights, and the arrays in which it works during one attempt."""

from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Floats, Ints, Singles, Streams
from pcgrl.kernels.convolutions import SPARE_ROWS, Layout, Weights, layout_of
from pcgrl.kernels.matmul import LANES, aligned
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems.guiding.inputs import NUMBERS, PLANES, TRAITS

# The entries of `Guide.marks`. The view IS_STALE once the level has changed, and IS_DUE if the
# network must look again before the next try. IDLE is the work since its last look, and
# STARTS are those since its last good level.
IS_ON, IS_STALE, IS_DUE, IS_NEW, IDLE, POOLED, TRIES, STARTS, WORK = range(9)
# The entries of `Guide.habits`, which `models/guide_network.py` explains
TEMPERATURE, CHOICE, REFILL, LOOK_COST, PATIENCE, TRUST, DRIFT, SIFTED, UNGUIDED = range(9)
IS_PRACTICE, HABITS = 9, 10
# The entries of `Trace.counts`, in which a search counts its CALLS of the solver and all its
# SOLVER_WORK; and the columns of its tries and changes
LOOKS_KEPT, TRIES_KEPT, CHANGES_KEPT, CALLS, SOLVER_WORK = range(5)
LOOK, CHANGES, GAIN, COST, OUTCOME, TRY_COLUMNS = range(6)
WORSE, KEPT, GOOD = range(3)  # outcomes
CELL, OLD, NEW = range(3)
MOST_POOLED, _TRIED_SLOTS = 128, 1024
WORTH_A_LOOK = 0.1  # after a larger gain, the network looks again at once


class Head(NamedTuple):
    """The layers that score an edit. Each is `[input, output]`, and its last input is its bias."""

    tiles: Singles  # from the traits of a cell's old tile and its new one
    hidden: Singles  # from the most and the sum of that over the edit's cells
    score: Singles
    hope: Singles  # from the level's means, to what its chain is worth


class Trace(NamedTuple):
    """What a guide saw and tried, for training. It stops growing when one of its arrays is full."""

    counts: Ints
    maps: Bytes  # [look, y, x * plane]
    numbers: Singles  # [look]
    traits: Bytes  # [look, tile]
    begins: Ints  # [look]: 1 if it is the first from a start
    hopes: Singles  # [look]: what the guide took its chain to be worth
    tries: Floats
    changes: Ints


class Pool(NamedTuple):
    """The candidates that wait for the solver."""

    levels: Bytes
    keys: Floats  # the highest is next
    hashes: Ints
    tried: Ints  # hashes of the edits that were tried since the level last changed
    cells: Singles  # [1, cell, channel]: the network's view of each cell
    olds: Singles  # [tile, channel]
    news: Singles
    spare: Singles
    merits: Floats  # for the search's own use: how well each way of drawing edits has done
    streams: Streams


class Eye(NamedTuple):
    """The arguments of the network's forward pass."""

    maps: Bytes
    numbers: Singles
    weights: Weights
    layout: Layout
    kept: Singles
    summaries: Singles
    spare: Singles


class Guide(NamedTuple):
    """A network at work. A search fills the first three, as `inputs` describes them."""

    planes: Bytes  # [cell, plane]
    traits: Bytes  # [tile, trait]
    numbers: Singles
    ties: Bytes  # [need, tile], for the search's own use in filling the OF_ traits
    marks: Ints
    habits: Floats
    eye: Eye
    head: Head
    pool: Pool
    trace: Trace


class Guidance(NamedTuple):
    """A trained network, for levels of any shape. With a `trace`, its tries are recorded."""

    weights: Weights
    dilations: tuple[int, ...]
    head: Head
    habits: Floats
    trace: Trace | None = None

    @property
    def is_on(self) -> bool:
        """Whether it chooses any edit."""
        return bool(self.habits[CHOICE] > 0)


def new_guide(guidance: Guidance | None, shape: tuple[int, ...], tiles: int, seed: int) -> Guide:
    """Returns a guide for one attempt. With no `guidance` it is off, and a search passes it by."""
    if guidance is None:
        guidance, shape, tiles = NO_GUIDE, (1, 1), 1
    cells, channels, inputs = shape[0] * shape[1], guidance.head.tiles.shape[1], PLANES + TRAITS
    at = layout_of((*shape, inputs), channels, channels, guidance.dilations)
    room = at.length // channels * max(channels, inputs)
    eye = Eye(
        np.zeros((1, shape[0], shape[1] * inputs), np.uint8), np.zeros((1, NUMBERS), np.float32),
        guidance.weights, at, aligned((1, len(guidance.dilations) + 1, at.length)),
        np.zeros((1, 3, channels), np.float32), aligned((SPARE_ROWS, -(-room // LANES) * LANES)),
    )  # fmt: skip
    pool = Pool(
        np.empty((MOST_POOLED, cells), np.uint8), np.empty(MOST_POOLED),
        np.empty(MOST_POOLED, np.int64), np.zeros(_TRIED_SLOTS, np.int64),
        aligned((1, cells, channels)), aligned((tiles, channels)), aligned((tiles, channels)),
        aligned((2, max(2 * channels, guidance.head.hidden.shape[1]))), np.zeros(4),
        seeded_streams(seed, 1, 1),
    )  # fmt: skip
    marks = np.zeros(WORK + 1, np.int64)
    marks[IS_ON] = guidance.is_on
    return Guide(
        np.zeros((cells, PLANES), np.uint8), np.zeros((tiles, TRAITS), np.uint8), eye.numbers[0],
        np.zeros((1, tiles), np.uint8), marks, guidance.habits, eye, guidance.head, pool,
        guidance.trace or new_trace(shape, 1, 0),
    )  # fmt: skip


def new_trace(shape: tuple[int, ...], tiles: int, looks: int) -> Trace:
    """Returns an empty trace, with room for so many looks and their usual tries."""
    return Trace(
        np.zeros(SOLVER_WORK + 1, np.int64),
        np.empty((looks, shape[0], shape[1] * (PLANES + TRAITS)), np.uint8),
        np.empty((looks, NUMBERS), np.float32), np.empty((looks, tiles, TRAITS), np.uint8),
        np.empty(looks, np.int64), np.empty(looks, np.float32),
        np.empty((32 * looks, TRY_COLUMNS)), np.empty((512 * looks, 3), np.int64),
    )  # fmt: skip


_ROW, _TABLE = np.zeros(LANES, np.float32), np.zeros((1, LANES), np.float32)
# It chooses nothing. With a trace, it counts what plain search does.
NO_GUIDE = Guidance(
    Weights(_ROW, _TABLE, _TABLE, _ROW), (1,), Head(_TABLE, _TABLE, _ROW, _ROW), np.zeros(HABITS)
)
