"""What every stage that edits levels has in common, and the one loop that runs such stages."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any

import numpy as np

from pcgrl.core import Level
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.engine import Engine

START = "start"  # the method of a level that no stage has edited
WORK_OF_A_START = 10
_LEAST_GOOD_SHARE = 1 / 6  # a smaller share of good levels may be luck


class Improver(ABC):
    """A stage that edits levels toward their goal. Its methods yield often, for time limits."""

    name: str  # in a level's record

    @abstractmethod
    def improve(self, batch: "Batch") -> Iterator[float]:
        """Edits the rows that miss their goal, and yields the work of each step, in tried edits."""

    def tidy(self, batch: "Batch", rows: Ints) -> Iterator[object]:
        """Takes out of `rows`, which meet their goal, what the goal does not need."""
        yield from ()

    def compile(self, batch: "Batch") -> None:
        """Takes one step of each kind in a batch of one row, which misses its goal."""
        next(self.improve(batch), None)


class Batch:
    """The attempts in the rows of `engine`, from the number `first_attempt` on.

    Its work is counted and not timed, or the levels of a seed would depend on the machine.

    Attributes:
        good: How many rows met their goal after the last step.
        least_cost: The least work for each good level so far: what fresh attempts would cost.
        untidy: The rows to tidy once they are good.
        measured: Levels that a stage has measured afresh, by row.
        reasons: Why a stage has failed, by row, where no metric shows it.
        details: What a stage has noted for the level's record, by row.
    """

    def __init__(self, engine: Engine, first_attempt: int = 0) -> None:
        self.engine, self.first_attempt = engine, first_attempt
        self._turns: list[tuple[str, Bytes]] = []  # each stage, with the levels that it was given
        self.work, self.least_cost = 0.0, math.inf
        self.untidy = np.zeros(engine.count, bool)
        self.measured: dict[int, Level] = {}
        self.reasons: dict[int, list[str]] = {}
        self.details: dict[int, dict[str, Any]] = {}
        self._count(WORK_OF_A_START * engine.count)

    @property
    def missing(self) -> Ints:
        """The rows that miss their goal."""
        return np.flatnonzero(~self.engine.goal_met)

    def run(self, plan: Iterable[Improver]) -> Iterator[str]:
        """Gives each stage its turn. Yields START, and then the stage's name after each step."""
        yield START
        for stage in plan:
            self._turns.append((stage.name, self.engine.grids.copy()))
            for work in stage.improve(self):
                self._count(work)
                yield stage.name

    def tidy(self, stage: Improver, rows: Ints) -> Iterator[object]:
        """Has `stage` tidy those of `rows` that need it. It may come between two steps of `run`."""
        if len(rows := rows[self.untidy[rows] & self.engine.goal_met[rows]]):
            paused = self._turns[-1][0] if self._turns else START
            self._turns.append((stage.name, self.engine.grids.copy()))
            try:
                yield from stage.tidy(self, rows)
            finally:  # a time limit may stop it
                self._turns.append((paused, self.engine.grids.copy()))

    def methods(self, rows: Ints) -> list[str]:
        """Returns, for each of `rows`, the stages whose edits are still in it, joined by +."""
        last = self.engine.grids[rows]
        grids = np.array([*(given[rows] for _, given in self._turns), last])
        lasting = (grids[1:] != grids[:-1]) & (grids[1:] == last)
        is_author = lasting.any(axis=(2, 3)) & (grids[0] != last).any(axis=(1, 2))
        return [
            "+".join({name: None for name, _ in compress(self._turns, row)}) or START
            for row in is_author.T.tolist()
        ]

    def _count(self, work: float) -> None:
        self.work, self.good = self.work + work, int(np.count_nonzero(self.engine.goal_met))
        if self.good >= _LEAST_GOOD_SHARE * self.engine.count:
            self.least_cost = min(self.least_cost, self.work / self.good)
