"""The base of games whose search can blow up."""

import functools
from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcgrl.core import Problem, Verdict
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.kernels.compiler import template
from pcgrl.problems.measures.measuring import GAVE_UP, Measuring

VERDICT_STATE_CAP = 4_000_000
_FIRST_ROOM = 512
_GROWTH = 16
_USUAL_MOVES, _NO_MOVES = 4096, np.zeros(0, np.uint8)


class Outcome(NamedTuple):
    """What the search for a level's shortest win found."""

    metrics: dict[str, int]
    moves: Bytes  # of the best win
    is_capped: bool


class CappedProblem(Problem):
    """Each edit is measured within `state_cap`, and a finished level within VERDICT_STATE_CAP."""

    state_cap = 50_000
    # A kernel of (grid, a win's moves), if `judge` spells some as capitals: it renumbers those.
    mark_capitals: Callable[[Bytes, Bytes], None] | None = None

    @property
    @abstractmethod
    def measure_kernel(self) -> Callable[..., int]:
        """The game's own copy of `measure_up_to`, which takes all its arguments but the first."""

    @abstractmethod
    def judge(self, grid: Bytes, outcome: Outcome) -> Verdict:
        """Returns the verdict from a search that came to its end."""

    def judge_past_cap(self, grid: Bytes) -> Verdict | None:
        """Returns the verdict on a level whose shortest win is out of reach, or None."""
        return None

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> bool:
        found = self.measure_kernel(grids, rows, values, planes, self.state_cap, _NO_MOVES)
        return found == GAVE_UP

    def measuring(self, planes: Bytes) -> Measuring:
        """Returns the kernel of `measure`, for search."""
        return self.measure_kernel, (planes, self.state_cap, _NO_MOVES)

    def measure_level(self, grid: Bytes) -> dict[str, int]:
        return dict(_outcome(self, grid.shape, grid.tobytes()).metrics)

    def solve(self, grid: Bytes) -> Verdict:
        outcome = _outcome(self, grid.shape, grid.tobytes())
        if outcome.is_capped:
            cap = f"{VERDICT_STATE_CAP:,} states, or fewer in a large level"
            unknown = Verdict("unknown", f"the search reached its cap of {cap}")
            return self.judge_past_cap(grid) or unknown
        return self.judge(grid, outcome)


@template
def measure_up_to(
    within: Callable[[int, Bytes, Ints, Ints, Bytes], tuple[Ints, Bytes]],
    grids: Bytes,
    rows: Ints,
    values: Ints,
    planes: Bytes,
    cap: int,
    moves: Bytes,
) -> int:
    """Measures the levels, and retries with larger tables where one overflows, up to `cap` states.

    `within` measures in so many states, and returns the rows that needed more and the last row's
    best win. This writes as much of that as fits in `moves`, and returns its length, or GAVE_UP.
    """
    room, left = cap if cap < 2 * _FIRST_ROOM else _FIRST_ROOM, rows
    while True:
        left, win = within(room, grids, left, values, planes)
        if not len(left) or room == cap:
            break
        room = min(cap, room * _GROWTH)
    for index in range(min(len(win), len(moves))):
        moves[index] = win[index]
    return GAVE_UP if len(left) else len(win)


@functools.lru_cache(maxsize=64)  # a level's metrics and its verdict come from one search
def _outcome(problem: CappedProblem, shape: tuple[int, ...], tiles: bytes) -> Outcome:
    grids = np.frombuffer(tiles, np.uint8).reshape(1, *shape).copy()
    values, planes = np.zeros((1, len(problem.metrics)), np.int64), np.zeros((1, *shape, 0), "u1")
    cap = max(VERDICT_STATE_CAP, problem.state_cap)
    given, moves = (grids, np.zeros(1, np.int64), values, planes, cap), np.empty(_USUAL_MOVES, "u1")
    while (length := problem.measure_kernel(*given, moves)) > len(moves):
        moves = np.empty(length, np.uint8)
    metrics = dict(zip(problem.metric_names, values[0].tolist(), strict=True))
    return Outcome(metrics, moves[: max(0, length)], length == GAVE_UP)
