"""How far apart two solutions are: the share of their turns that they do not have in common."""

import functools
import itertools

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.kernels.compiler import kernel

_WAYS = ("right", "down", "left", "up")


class Solutions:
    """The solutions of a pack, from which a new one must be a `share` apart."""

    def __init__(self, problem: Problem, share: float) -> None:
        self._problem, self._share = problem, share
        self._turns, self._ends = np.zeros(0, np.uint8), np.zeros(1, np.int64)

    def add(self, moves: str) -> None:
        """Makes `moves` one of them."""
        self._turns = np.append(self._turns, turns(self._problem, moves))
        self._ends = np.append(self._ends, len(self._turns))

    def shortfall(self, moves: str, enough: float = np.inf) -> float:
        """Returns by how many turns in all `moves` is too like them. It stops past `enough`."""
        return _shortfall(turns(self._problem, moves), self._turns, self._ends, self._share, enough)


def turns(problem: Problem, moves: str) -> Bytes:
    """Returns a number for each run of one move. A solution's mirror images give the same."""
    runs = [move for move, _ in itertools.groupby(moves)]
    images = ([image.get(move, 255) for move in runs] for image in _images(problem))
    return np.array(min(images, key=lambda each: ([n // 2 for n in each], each)), np.uint8)


@functools.lru_cache(maxsize=8)
def _images(problem: Problem) -> list[dict[str, int]]:
    """Returns each letter's number in each image. A capital, as for a push, is another move."""
    names = sorted(problem.moves.values(), key=lambda name: (*_WAYS, name).index(name))
    found = []
    for first, step in itertools.product(range(4), (1, -1)):
        ways = {way: _WAYS[(first + step * index) % 4] for index, way in enumerate(_WAYS)}
        image = [" ".join(ways.get(w, w) for w in name.split()) for name in problem.moves.values()]
        if sorted(image) == sorted(names) and (ways["down"] == "down" or not problem.side_view):
            numbers = dict(
                zip(problem.moves, (2 * names.index(each) for each in image), strict=True)
            )
            found.append({move.upper(): n + 1 for move, n in numbers.items()} | numbers)
    return found


@kernel
def _shortfall(one: Bytes, others: Bytes, ends: Ints, share: float, enough: float) -> float:
    total, runs = 0.0, np.empty(max(len(one), len(others)) + 1, np.int64)
    parts = np.empty((len(one) + 2, 4), np.int64)
    for index in range(len(ends) - 1):
        other = others[ends[index] : ends[index + 1]]
        allowed = int((1 - share) * (len(one) + len(other)) / 2 + 1e-9)
        if min(len(one), len(other)) > allowed:
            common = max(_common(one, other, runs, parts), _common(other, one, runs, parts))
            total += max(0, common - allowed)
            if total > enough:
                break
    return total


@kernel
def _common(one: Bytes, other: Bytes, runs: Ints, parts: Ints) -> int:
    """Counts the turns in the longest common stretch, and likewise before it and after it."""
    parts[0, 0], parts[0, 1], parts[0, 2], parts[0, 3] = 0, len(one), 0, len(other)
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
            parts[waiting, 1], parts[waiting, 3] = end - longest, other_end - longest
            after, waiting = parts[waiting + 1], waiting + 2
            after[0], after[1], after[2], after[3] = end, high, other_end, right
    return total
