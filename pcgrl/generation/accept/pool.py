"""`--together`: chooses, from many levels, as many as it can whose solutions are all apart.

Levels that are taken one by one soon leave no room. Here a level that is too like just one of the
chosen may take its place, which now and then makes room for another. Walks from the chosen levels
keep the pool supplied.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pcgrl.core import Level
from pcgrl.core.arrays import Bytes
from pcgrl.engine import Engine
from pcgrl.generation.accept.pack import credited
from pcgrl.generation.attempts import Attempts, Result
from pcgrl.generation.improve.rerouting import Walk
from pcgrl.generation.improve.solutions import Solutions, turns
from pcgrl.system.time_limit import TimeLimit

_MOST_ROWS, _STEPS = 64, 16  # in a round, after which one row begins again
_ROUNDS_PER_LEVEL = 8  # for each level that the attempts make
_COMPARED_PER_TRY = 10  # pairs of solutions, in exchanges
_MOST_NEAR, _MOST_KEPT = 5, 100_000  # the chosen levels that a new one is too like; the pool
_BARRED = 10  # exchanges for which a level that has lost its place may not return
_PATIENCE, _LEAST_PATIENCE = 3, 200  # times the rounds until the last gain; and rounds


class Pool:
    """Chooses `wanted` levels that are apart from each other and from the `earlier` solutions."""

    def __init__(self, runner: Attempts, earlier: Solutions, wanted: int, limit: TimeLimit) -> None:
        self._wanted, self._limit, self._fixed = wanted, limit, earlier.count
        self._pack, self._all = (Solutions(earlier.problem, earlier.share) for _ in range(2))
        for index in range(earlier.count):
            self._pack[index] = earlier[index]
        self._seen: set[bytes] = set()
        self._levels: list[tuple[Level, Bytes]] = []  # what each was edited from, and its cells
        self._chosen: list[int] = []
        self._near: list[set[int]] = []  # for each place: the levels that are too like its own
        self._counts, self._barred = np.zeros((2, _MOST_KEPT), np.int64)  # by level
        self._exchanges = self._credit = self._rounds = self._gained_at = 0
        self._random = np.random.default_rng(runner.seed)
        self._walk: Walk | None = None
        self._origins: list[Level] = []  # by row
        self._rows = max(4, min(_MOST_ROWS, runner.block_size))
        if runner.searches and not runner.task.problem.designer:  # whose levels cells would spoil
            engine = Engine(runner.task, self._rows)
            engine.seed(runner.seed % 2**63)
            engine.reset()
            self._walk = Walk(engine, self._pack)

    def chosen(self, blocks: Iterator[list[Result] | None]) -> Iterator[list[Result] | None]:
        """Takes `blocks` until it has chosen. Yields its choice as one block, and then the rest."""
        failed: list[Result] = []
        for result in (each for block in blocks for each in block or ()):
            if not isinstance(result, Level):
                failed.append(result)
                continue
            self._add(result, result.grid, turns(result.problem, result.solution or ""))
            for number in range(_ROUNDS_PER_LEVEL):
                if not self._has_ended:
                    self._round(None if number and self._chosen else result)
            if self._has_ended:
                break
        levels = [
            credited(replace(origin, grid=cells.reshape(origin.grid.shape)), origin, "spacing")
            for origin, cells in (self._levels[index] for index in self._chosen)
        ]
        yield [*failed, *levels]
        yield from blocks

    @property
    def _has_ended(self) -> bool:
        is_stuck = self._rounds > (1 + _PATIENCE) * self._gained_at + _LEAST_PATIENCE
        return len(self._chosen) == self._wanted or is_stuck or self._limit.has_passed()

    def _round(self, fresh: Level | None) -> None:
        if walk := self._walk:
            row = self._rounds % self._rows
            origin, cells = (fresh, fresh.grid) if fresh else self._levels[self._promising()]
            self._origins = self._origins or [origin] * self._rows
            self._origins[row] = origin
            for each in [row] if self._rounds else range(self._rows):
                walk.begin(each, cells)
            for _ in range(_STEPS):
                for row in () if self._limit.has_passed() else walk.step().tolist():
                    found = walk.rows.moves[row, : walk.rows.counts[row]]
                    self._add(self._origins[row], walk.rows.tried[row], found)
        self._rounds += 1
        self._credit += _COMPARED_PER_TRY * _STEPS * self._rows
        while self._credit > 0 and len(self._chosen) < self._wanted and self._exchange():
            self._credit -= max(self._all.count, _STEPS * self._rows)
        self._credit = min(0, self._credit)

    def _promising(self) -> int:
        if self._random.integers(2):
            return self._chosen[self._random.integers(len(self._chosen))]
        drawn = self._random.integers(self._all.count, size=3)
        return int(drawn[self._counts[drawn].argmin()])

    def _add(self, origin: Level, cells: Bytes, turns: Bytes) -> None:
        if (key := turns.tobytes()) in self._seen or (index := self._all.count) == _MOST_KEPT:
            return
        near = np.flatnonzero(self._pack.shortfalls(turns)) - self._fixed
        if len(near) <= _MOST_NEAR and (near >= 0).all():
            self._seen.add(key)
            self._levels.append((origin, cells.copy()))
            self._all[index], self._counts[index] = turns, len(near)
            for place in near:
                self._near[place].add(index)
            if not len(near) and len(self._chosen) < self._wanted:
                self._choose(index, len(self._chosen))

    def _exchange(self) -> bool:
        """Chooses a level that is apart from all the chosen, or else from all but one."""
        counts, barred = self._counts[: self._all.count], self._barred[: self._all.count]
        self._exchanges += 1
        for near in (0, 1):
            if len(found := np.flatnonzero((counts == near) & (barred <= self._exchanges))):
                index = int(found[self._random.integers(len(found))])
                places = (place for place, each in enumerate(self._near) if index in each)
                self._choose(index, next(places, len(self._chosen)))
                return True
        return False

    def _choose(self, index: int, place: int) -> None:
        near = np.flatnonzero(self._all.shortfalls(self._all[index]))
        if place == len(self._chosen):
            self._gained_at = self._rounds
        else:
            self._counts[list(self._near[place])] -= 1
            self._barred[self._chosen[place]] = self._exchanges + _BARRED
        self._chosen[place : place + 1], self._near[place : place + 1] = (
            [index],
            [set(near.tolist())],
        )
        self._counts[near] += 1
        self._pack[self._fixed + place] = self._all[index]
        self._barred[index] = np.iinfo(np.int64).max
