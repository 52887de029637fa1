"""How far apart two solutions are: the share of their turns that they do not have in common."""

import functools
import itertools

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.generation.improve.turns import shortfall, write_turns

_WAYS = ("right", "down", "left", "up")
_OTHER = 255  # a letter that is none of the game's moves


class Solutions:
    """The turns of some solutions, from which a new one must be a `share` apart."""

    def __init__(self, problem: Problem, share: float) -> None:
        self.problem, self.share, self.count = problem, share, 0
        self._turns, self._lengths = np.zeros((1, 1), np.uint8), np.zeros(1, np.int64)

    def __getitem__(self, index: int) -> Bytes:
        return self._turns[index, : self._lengths[index]]

    def __setitem__(self, index: int, turns: Bytes) -> None:
        """An index of `count` adds one."""
        rows, width = self._turns.shape
        if index == rows or len(turns) > width:
            more = (0, rows * (index == rows)), (0, len(turns) * (len(turns) > width))
            self._turns, self._lengths = np.pad(self._turns, more), np.pad(self._lengths, more[0])
        self._turns[index, : len(turns)], self._lengths[index] = turns, len(turns)
        self.count = max(self.count, index + 1)

    @property
    def table(self) -> tuple[Bytes, Ints, float]:
        """They, as `shortfall` takes them."""
        return self._turns, self._lengths[: self.count], self.share

    def add(self, moves: str) -> None:
        """Makes `moves` one of them."""
        self[self.count] = turns(self.problem, moves)

    def shortfall(self, moves: str) -> int:
        """Returns by how many turns in all `moves` is too like them."""
        return int(self.shortfalls(turns(self.problem, moves)).sum())

    def shortfalls(self, turns: Bytes) -> Ints:
        """Returns by how many turns these are too like each of them."""
        shortfall(turns, self.table, np.inf, each := np.zeros(self.count, np.int64))
        return each


def numbered(problem: Problem, moves: str) -> Bytes:
    """Returns each move's place among the game's. Capitals, as for pushes, come after those."""
    letters = "".join(problem.moves)
    return np.array([(letters + letters.upper()).find(move) & _OTHER for move in moves], np.uint8)


def turns(problem: Problem, moves: str) -> Bytes:
    """Returns a number for each run of one move. A solution's mirror images give the same."""
    found = numbered(problem, moves)
    return found[: write_turns(found, images(problem))]


@functools.lru_cache(maxsize=8)
def images(problem: Problem) -> Bytes:
    """Returns `[image, move]`: a move's turn in each mirror image. That of a capital is odd."""
    names = sorted(problem.moves.values(), key=lambda name: (*_WAYS, name).index(name))
    found = []
    for first, step in itertools.product(range(4), (1, -1)):
        ways = {way: _WAYS[(first + step * index) % 4] for index, way in enumerate(_WAYS)}
        image = [" ".join(ways.get(w, w) for w in name.split()) for name in problem.moves.values()]
        if sorted(image) == sorted(names) and (ways["down"] == "down" or not problem.side_view):
            numbers = [2 * names.index(each) + odd for odd in (0, 1) for each in image]
            found.append(numbers + [_OTHER] * (_OTHER + 1 - len(numbers)))
    return np.array(found, np.uint8)
