"""One SplitMix64 random stream for each row of a batch."""

import numpy as np

from pcgrl.core.arrays import Floats, Ints, Streams
from pcgrl.kernels.compiler import kernel, lean_kernel

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)


def seeded_streams(seed: int, first: int, count: int) -> Streams:
    """Streams `first`, `first + 1`, ... of `seed`. Hashed, so that near seeds share none."""
    streams = np.empty(count, np.uint64)
    seed_streams(streams, np.uint64(seed), first)
    return streams


@kernel
def seed_streams(streams: Streams, seed: np.uint64, first: int) -> None:
    """Fills `streams` as `seeded_streams` does."""
    for row in range(len(streams)):
        streams[row] = _mix(_mix(seed + _INCREMENT) + np.uint64(first + row) * _INCREMENT)


@kernel
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIX
    return bits ^ (bits >> np.uint64(31))


@lean_kernel
def _fraction(state: np.uint64) -> float:
    return float(np.int64(_mix(state) >> np.uint64(11))) * 2.0**-53


@lean_kernel
def uniform(streams: Streams, row: int) -> float:
    """Draws a number in [0, 1) from the stream of `row`."""
    streams[row] += _INCREMENT
    return _fraction(streams[row])


@lean_kernel
def fill_uniform(streams: Streams, row: int, numbers: Floats) -> None:
    """Fills `numbers` as so many calls of `uniform` would, but several at a time."""
    state = streams[row]
    for k in range(len(numbers)):
        numbers[k] = _fraction(state + np.uint64(k + 1) * _INCREMENT)
    streams[row] = state + np.uint64(len(numbers)) * _INCREMENT


@lean_kernel
def below(streams: Streams, row: int, limit: int) -> int:
    """Draws a whole number in [0, limit) from the stream of `row`."""
    return int(uniform(streams, row) * limit)


@kernel
def choose(streams: Streams, rows: Ints, weights: Floats) -> Ints:
    """Draws a column for each i, in proportion to `weights[i]`, or 0 where all are zero."""
    chosen = np.zeros(len(rows), np.int64)
    for i in range(len(rows)):
        total = 0.0
        for column in range(weights.shape[1]):
            total += weights[i, column]
        left = uniform(streams, rows[i]) * total
        for column in range(weights.shape[1]):
            if weights[i, column] > 0:
                chosen[i] = column
                left -= weights[i, column]
                if left < 0:
                    break
    return chosen
