"""What a game gives an export: its rules and its search, as kernels that need no Python.

Each is a `Bound` whose arguments are those of one of the examples here. A kernel that is handed
one calls it by `call`. They run the code that Python runs, and add only what joins it up.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.core.errors import InputError
from pcgrl.core.metric import Metric
from pcgrl.core.problem import Problem, Starts
from pcgrl.core.tile import Tile
from pcgrl.kernels.binding import Bound

X, Y, OWN = range(3)  # a state begins with the player's cell; the rest is the referee's own
PLAYING, WON, LOST, NO_START = range(4)
NO_WIN, CAPPED = -1, -2  # in place of a count of moves, or of a move
NOTHING = -1  # in a picture
LOW, HIGH, HOW = range(3)  # the columns of a goal, which has a row for each metric
SHAPES, USUAL, ASKED = range(3)  # HOW: it only shapes the score; it counts; the user has set it
WORKING, FOUND, FAILED = range(3)
MOST_CELLS, LAYERS = 128 * 128, 8

GRID, LOCKS = np.zeros((1, 1), np.uint8), np.zeros((1, 1), bool)
STATE, STREAM, MOVES = np.zeros(1, np.int64), np.zeros(1, np.uint64), np.zeros(1, np.uint8)
VALUES, GOAL, PICTURE = np.zeros(1), np.zeros((1, 3)), np.zeros((1, 1, 1), np.int32)


class Referee(NamedTuple):
    """A game's rules, for any level of its tiles, however senseless, up to MOST_CELLS.

    None of them changes the grid, or keeps anything from call to call. A `cap` is about the most
    states of one search, and 0 stands for the caps that `Level` has.
    """

    begin: Bound  # (GRID, STATE) -> PLAYING, WON, LOST or NO_START. The state comes as zeros.
    move: Bound  # (GRID, STATE, move) -> PLAYING, WON or LOST. It changes the state.
    show: Bound  # (GRID, STATE, PICTURE): [layer, y, x] of `looks`, lowest first, over NOTHING
    measure: Bound  # (GRID, VALUES, cap): as `Level.metrics`
    # (GRID, MOVES, cap) -> how many moves it has written, NO_WIN or CAPPED: as `Level.verdict`.
    # It is CAPPED too if they have no room.
    solve: Bound
    hint: Bound  # (GRID, STATE, cap) -> the first move of a shortest win, NO_WIN or CAPPED
    words: int  # the longest state, in a level of MOST_CELLS
    looks: Sequence[Tile]  # the game's tiles, and then any others that a play shows
    # Those of the numbers after the game's moves. `solve` must itself replay a win that has any.
    more_letters: str = ""
    health: int = 0  # the word of a state that has the player's, in a game with health


class Maker(NamedTuple):
    """A search for levels of one size. An attempt depends on nothing that came before it."""

    # (GOAL, STREAM, attempt, GRID) -> WORKING; or FAILED if no attempt can meet the goal. All three
    # arrays are the attempt's own until it ends, and `step` is given them again.
    begin: Bound
    # (GOAL, STREAM, GRID) -> WORKING, FOUND or FAILED, after about a millisecond's counted work or
    # less. What it has FOUND is in the grid, tidied, and is then measured and solved afresh.
    step: Bound
    measure: Bound | None = None  # (GRID, VALUES) adds the metrics that need more than the grid
    rooms: Ints | None = None  # [i] = (room, x, y, how it is turned), up to the first room of -1


class MakerRequest(NamedTuple):
    """What is fixed when a designer's `maker` is made."""

    goal: Floats  # the usual one. An attempt's may differ in any row.
    kept: Bytes  # the tiles of the locked cells
    locks: Flags  # the user's kept cells, and the border
    # (GOAL, STREAM, GRID, LOCKS) draws a start, with the locked cells laid over it
    start: Bound | None
    referee: Referee
    guidance: Any = None


def goal_table(metrics: Sequence[Metric], asked: Sequence[str] = ()) -> Floats:
    """Returns the GOAL of `metrics`, of which the user has set those that are `asked`."""
    rows = [(*m.target, ASKED if m.name in asked else USUAL * m.in_goal) for m in metrics]
    return np.array(rows, float).reshape(-1, 3)


def referee_of(problem: Problem) -> Referee:
    """Returns the result of the game's method `referee`. Raises InputError if it has none."""
    rules = ("begin", "move", "solve", "measure", "measure_level", "measure_grid")
    if changed := _changed_since(problem, "referee", (*rules, "why_unplayable")):
        raise not_exportable(
            f"{problem.name} has its `{changed}` in plain Python",
            "write it as a game file, or as compiled rules with `pcgrl.Rules`",
        )
    found: Referee = problem.referee()  # type: ignore[attr-defined]
    return found


def drawer_of(starts: Starts, problem: Problem, shape: tuple[int, int]) -> Bound:
    """Returns the result of the method `drawer(problem, shape)` of `starts`.

    That is (GOAL, STREAM, GRID, LOCKS) -> work: one row of `draw`, where the goal says what is
    `asked`. Raises InputError if it has none.
    """
    if _changed_since(starts, "drawer", ("draw",)):
        raise not_exportable(
            f"the starts of {problem.name} are drawn in plain Python",
            "give it one of `pcgrl.starts`, or choose one with --starts",
        )
    found: Bound = starts.drawer(problem, shape)  # type: ignore[attr-defined]
    return found


def not_exportable(why: str, instead: str) -> InputError:
    """Returns the error for what only Python can run."""
    return InputError(f"{why}, which cannot be exported: {instead}")


def _changed_since(owner: object, method: str, others: Sequence[str]) -> str | None:
    """Returns one of `others` that was defined after `method` was, or in its absence."""
    for each in (owner, *type(owner).__mro__):
        if method in (own := getattr(each, "__dict__", {})):
            return None
        for name in (name for name in others if name in own):
            return name
    return others[0]
