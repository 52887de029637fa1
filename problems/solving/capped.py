"""The base of games whose search can blow up."""

import functools
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from pcgrl.core import Problem, Verdict
from pcgrl.core.arrays import Bytes, Ints

VERDICT_STATE_CAP = 4_000_000
_FIRST_ROOM = 512
_GROWTH = 16


class Outcome(NamedTuple):
    """What the search for a level's shortest win found."""

    metrics: dict[str, int]
    moves: Bytes  # of the best win
    is_capped: bool


class CappedProblem(Problem):
    """Each edit is measured within `state_cap`, and a finished level within VERDICT_STATE_CAP."""

    state_cap = 50_000

    @abstractmethod
    def measure_within(
        self, room: int, grids: Bytes, rows: Ints, values: Ints, planes: Bytes
    ) -> tuple[Ints, Bytes]:
        """Measures as `measure` does, with `room` states for each level.

        Returns the rows that needed more, and the moves of the last row's best win.
        """

    @abstractmethod
    def judge(self, grid: Bytes, outcome: Outcome) -> Verdict:
        """Returns the verdict from a search that came to its end."""

    def judge_past_cap(self, grid: Bytes) -> Verdict | None:
        """Returns the verdict on a level whose shortest win is out of reach, or None."""
        return None

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> bool:
        return len(_measure_up_to(self, self.state_cap, grids, rows, values, planes)[0]) > 0

    def measure_level(self, grid: Bytes) -> dict[str, int]:
        return dict(_outcome(self, grid.shape, grid.tobytes()).metrics)

    def solve(self, grid: Bytes) -> Verdict:
        outcome = _outcome(self, grid.shape, grid.tobytes())
        if outcome.is_capped:
            cap = f"{VERDICT_STATE_CAP:,} states, or fewer in a large level"
            unknown = Verdict("unknown", f"the search reached its cap of {cap}")
            return self.judge_past_cap(grid) or unknown
        return self.judge(grid, outcome)


def _measure_up_to(
    problem: CappedProblem, cap: int, grids: Bytes, rows: Ints, values: Ints, planes: Bytes
) -> tuple[Ints, Bytes]:
    """Most levels need few states, and room for many takes long to prepare."""
    room = min(cap, _FIRST_ROOM)
    while True:
        rows, moves = problem.measure_within(room, grids, rows, values, planes)
        if not len(rows) or room == cap:
            return rows, moves
        room = min(cap, room * _GROWTH)


@functools.lru_cache(maxsize=64)  # a level's metrics and its verdict come from one search
def _outcome(problem: CappedProblem, shape: tuple[int, ...], tiles: bytes) -> Outcome:
    grids = np.frombuffer(tiles, np.uint8).reshape(1, *shape).copy()
    values, planes = np.zeros((1, len(problem.metrics)), np.int64), np.zeros((1, *shape, 0), "u1")
    cap = max(VERDICT_STATE_CAP, problem.state_cap)
    capped, moves = _measure_up_to(problem, cap, grids, np.zeros(1, np.int64), values, planes)
    metrics = dict(zip(problem.metric_names, values[0].tolist(), strict=True))
    return Outcome(metrics, moves, bool(len(capped)))
