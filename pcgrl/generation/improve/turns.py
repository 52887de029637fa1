"""Counts the turns that two solutions have in common, as `difflib` does."""

import numpy as np

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.kernels.compiler import kernel, large_lean_kernel, lean_kernel

_MOST_BITS = 62  # a solution of so many turns is compared a word at a time, 5 times as fast


@kernel
def write_turns(moves: Bytes, images: Bytes) -> int:
    """Writes over `moves` the turns of their least image, and returns how many those are."""
    count = least = 0
    for move in moves:
        if not count or move != moves[count - 1]:
            moves[count], count = move, count + 1
    for image in range(1, len(images)):
        for index in range(count):
            one, other = images[image, moves[index]], images[least, moves[index]]
            if one != other:
                least = image if one < other else least
                break
    for index in range(count):
        moves[index] = images[least, moves[index]]
    return count


@kernel
def shortfall(one: Bytes, table: tuple[Bytes, Ints, float], enough: float, each: Ints) -> int:
    """Writes how far `one` is too like `each` of a table, until the sum passes `enough`."""
    others, lengths, share = table
    total, places = 0, np.zeros(256, np.int64)
    runs, parts = (
        np.empty(len(one) + others.shape[1], np.int64),
        np.empty((len(one) + 2, 4), np.int64),
    )
    for index in range(min(len(one), _MOST_BITS)):
        places[one[index]] |= 1 << index
    for index in range(len(lengths)):
        other = others[index, : lengths[index]]
        allowed, common = int((1 - share) * (len(one) + len(other)) / 2 + 1e-9), 0
        for order in range(2 * (min(len(one), len(other)) > allowed)):  # ties go to the first
            if len(one) <= _MOST_BITS:
                found = _common_bits(places, other, order == 1, runs, parts)
            else:
                found = _common(other if order else one, one if order else other, runs, parts)
            common = max(common, found)
        each[index] = max(0, common - allowed)
        total += each[index]
        if total > enough:
            break
    return total


@large_lean_kernel
def _common(one: Bytes, other: Bytes, runs: Ints, parts: Ints) -> int:
    """Counts the turns in the longest common stretch, and likewise before it and after it."""
    _set(parts, 0, 0, len(one), 0, len(other))
    waiting, total = 1, 0
    while waiting:
        waiting -= 1
        low, high, left, right = parts[waiting]
        longest = end = other_end = 0
        for j in range(left, right):
            runs[j] = 0
        for i in range(low, high):
            before = 0
            for j in range(left, right):
                runs[j], before = (before + 1) * (one[i] == other[j]), runs[j]
                if runs[j] > longest:
                    longest, end, other_end = runs[j], i + 1, j + 1
        total += longest
        if longest:
            _set(parts, waiting, low, end - longest, left, other_end - longest)
            _set(parts, waiting + 1, end, high, other_end, right)
            waiting += 2
    return total


@large_lean_kernel
def _common_bits(places: Ints, other: Bytes, is_second: bool, runs: Ints, parts: Ints) -> int:
    """Does as `_common`, where one solution is given as a bit for each of a turn's `places`."""
    _set(parts, 0, 0, len(other), -1, 0)
    waiting, total = 1, 0
    while waiting:
        waiting -= 1
        low, high, within = parts[waiting, 0], parts[waiting, 1], parts[waiting, 2]
        starts = longest = first = bit = 0
        for j in range(low, high):
            runs[np.uintp(j)] = places[other[np.uintp(j)]] & within
            starts |= runs[np.uintp(j)]
        while starts:  # `runs[j]` has the places where a stretch from j is longer than `longest`
            longest, first, wanted = longest + 1, low, starts if is_second else starts & -starts
            while not runs[np.uintp(first)] & wanted:
                first += 1
            bit, starts = runs[first] & -runs[first], 0
            for j in range(low, high - longest):
                runs[np.uintp(j)] &= runs[np.uintp(j + 1)] >> 1
                starts |= runs[np.uintp(j)]
        total += longest
        if longest:
            _set(parts, waiting, low, first, within & (bit - 1), 0)
            waiting += first > low
            _set(parts, waiting, first + longest, high, within & -(bit << longest), 0)
            waiting += first + longest < high
    return total


@lean_kernel
def _set(parts: Ints, row: int, low: int, high: int, left: int, right: int) -> None:
    parts[row, 0], parts[row, 1], parts[row, 2], parts[row, 3] = low, high, left, right
