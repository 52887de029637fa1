"""Joins a game's referee and its makers into the one generator that every format stores."""

import math
from collections.abc import Sequence

import numpy as np

from pcgrl.core import Metric, Problem, Size
from pcgrl.exporting import loop
from pcgrl.kernels.binding import Bound
from pcgrl.problems import portable as p

MOST_MOVES = 1 << 16  # of a solution
MOST_STEPS = 20_000  # for a level, unless a host says otherwise
_WITH_PHYSICS = 5  # times as long a step takes, since an exact proof cannot be split


class Generator:
    """The kernels of `loop`, bound to a game.

    Args:
        problem: The game.
        size: That of the levels which it makes.
        metrics: The game's, with the export's own targets, of which the user has set `asked`.
        referee: The game's rules.
        makers: They take the attempts in turn.
        mend: See `loop.Game`.

    Attributes:
        desk: The arrays that a host writes and reads.
        entries: What a host calls, by name.
    """

    def __init__(
        self,
        problem: Problem,
        size: Size,
        metrics: Sequence[Metric],
        asked: Sequence[str],
        referee: p.Referee,
        makers: Sequence[p.Maker],
        mend: Bound | None = None,
    ) -> None:
        self.problem, self.size, self.metrics, self.referee = problem, size, metrics, referee
        rooms = next((m.rooms for m in makers if m.rooms is not None), np.full((1, 4), -1))
        self.desk = desk = loop.Desk(
            np.full((len(metrics), 2), math.nan), np.zeros(size[::-1], np.uint8),
            np.zeros(len(metrics)), np.zeros(MOST_MOVES, np.uint8), rooms,
            np.zeros(p.MOST_CELLS, np.uint8), np.zeros(len(metrics)),
            np.zeros(MOST_MOVES, np.uint8), np.zeros(p.LAYERS * p.MOST_CELLS, np.int32),
            np.zeros(loop.NOTES, np.int64),
        )  # fmt: skip
        goal, fractional = p.goal_table(metrics, asked), problem.fractional_metrics
        kinds = [
            (m.name == problem.win_metric, m.zero_is_none, m.may_be_unknown, m.name in fractional)
            for m in metrics
        ]
        begin, move, show, measure, solve, hint = (int(each) for each in referee[:6])
        game = loop.Game(
            begin, move, show, measure, solve, hint, int(mend or 0),
            np.array([[int(each or 0) for each in m[:3]] for m in makers], np.int64).reshape(-1, 3),
            len(problem.tiles), len(problem.moves), problem.has_win, referee.health,
            np.array(kinds, bool), goal, np.zeros_like(goal), np.zeros_like(goal),
            np.zeros(1, np.uint64), np.zeros(p.MOST_CELLS, np.uint8),
            np.zeros(referee.words, np.int64),
        )  # fmt: skip
        numbers = {"start": 2, "work": 0, "check": 3, "play": 2, "move": 1, "hint": 1}
        self.entries = {
            name: Bound(getattr(loop, name), (0,) * count, desk, game, keeps=(makers, mend))
            for name, count in numbers.items()
        }

    @property
    def most_steps(self) -> int:
        """After how many steps it gives up on a level, unless a host says otherwise."""
        return MOST_STEPS // (_WITH_PHYSICS if self.referee.more_letters else 1)

    @property
    def letters(self) -> str:
        """The letter of each move in a solution, by its number."""
        return "".join(self.problem.moves) + self.referee.more_letters
