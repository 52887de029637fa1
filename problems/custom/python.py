"""Games and metrics written in plain Python, or with Numba."""

import operator
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, cast, get_args

import numba
import numpy as np
from numba.extending import is_jitted

from pcgrl.core import InputError, PlayState, Problem, Range, Verdict
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.core.play import Outcome
from pcgrl.problems import get_problem
from pcgrl.problems.custom.extended import Extended, Extra
from pcgrl.problems.custom.extension import extra_of
from pcgrl.problems.custom.gamefile import checked_metrics
from pcgrl.problems.rules.walking import MOVES
from pcgrl.problems.starts.furnishing import place_counted
from pcgrl.problems.starts.terrain import draw_terrain


class Game(Problem):
    """Declare `name`, `default_size`, `tiles` and `metrics`, and write three methods.

    They are `begin`, `move` and `measure_grid`. The solver, and a metric that is called
    `solution_length`, follow from the first two.
    """

    summary = "a game of your own"
    moves: Mapping[str, str] = MOVES
    terrain = "noise"  # or "walls" or "ledges"
    state_cap = 100_000
    attempts_at_once = 16

    @abstractmethod
    def measure_grid(self, grid: Bytes) -> Mapping[str, int]:
        """Each metric of one level, `[y, x]`. It may leave out `solution_length`."""

    def draw_starts(self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        if self.starts:
            super().draw_starts(grids, locks, streams, rows)
            return
        draw_terrain(self, self.terrain, grids, locks, streams, rows)
        landmarks = {number: Range(1, 1) for number, tile in enumerate(self.tiles) if tile.unique}
        place_counted(self, landmarks, grids, locks, streams, rows)

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> None:
        for row in rows:
            grid = grids[row]
            grid.flags.writeable = False
            found = dict(self.measure_grid(grid))
            if self.win_metric in self.metric_names and self.win_metric not in found:
                found[self.win_metric] = len(self._search(grid)[0] or "")
            if found.keys() != set(self.metric_names):
                odd = ", ".join(sorted(found.keys() ^ set(self.metric_names)))
                raise InputError(f"measure_grid and metrics do not agree on: {odd}")
            values[row, : len(found)] = [_whole(name, found[name]) for name in self.metric_names]

    def solve(self, grid: Bytes) -> Verdict:
        moves, verdict = self._search(grid)
        return verdict if moves is None else self.proven(grid, moves)

    def _search(self, grid: Bytes) -> tuple[str | None, Verdict]:
        """A shortest win, or the verdict without one."""
        try:
            first = self.begin(grid)
        except InputError as error:
            return None, Verdict("unplayable", str(error))
        if not isinstance(first, PlayState) or not isinstance(first.memory, tuple):
            raise InputError("begin must return a PlayState, whose memory is a tuple")
        came_from: dict[PlayState, tuple[PlayState, str]] = {first: (first, "")}
        waiting = deque([first])
        while waiting:
            state = waiting.popleft()
            if state.outcome not in get_args(Outcome):
                raise InputError(f'an outcome is "playing", "won" or "lost"; got {state.outcome!r}')
            if state.outcome == "won":
                moves = []
                while state != first:
                    state, move = came_from[state]
                    moves.append(move)
                return "".join(reversed(moves)), Verdict("playable")
            if len(came_from) > self.state_cap:
                return None, Verdict("unknown", f"the search passed {self.state_cap:,} states")
            for move in self.moves if state.outcome == "playing" else ():
                if (after := self.move(grid, state, move)) not in came_from:
                    came_from[after] = state, move
                    waiting.append(after)
        return None, Verdict("unplayable", "no order of moves wins")


def extend(
    base: str | Problem,
    name: str,
    metrics: Mapping[Any, Callable[[Bytes], int] | Mapping[str, Any]],
) -> Problem:
    """Returns a game with more metrics.

    Args:
        base: The game, or its name or file.
        name: The new game's name.
        metrics: For each `Metric`, a function of one level's `grid[y, x]`. One that is compiled
            with `numba.njit` is run over whole batches in compiled code. Or, for each name, a
            table as in a game file, such as `{"stuck": {"kind": "dead_ends"}}`.

    Raises:
        InputError: A table is wrong.
    """
    game = get_problem(base)
    entries = checked_metrics(game, {k: v for k, v in metrics.items() if not callable(v)})
    extras = [
        Extra(key, _batched(key.name, each))
        if callable(each)
        else extra_of(game, key, entries[key])
        for key, each in metrics.items()
    ]
    extended = Extended(game, extras)
    extended.name, extended.family = name, extended.family or extended.name
    if not all(callable(each) and is_jitted(each) for each in metrics.values()):
        extended.attempts_at_once = Game.attempts_at_once
    return extended


def _batched(name: str, function: Callable[[Bytes], int]) -> Callable[[Bytes, Ints], Any]:
    if not is_jitted(function):
        return lambda grids, rows: [_whole(name, function(grid)) for grid in grids[rows]]

    def each_row(grids: Bytes, rows: Ints) -> Ints:
        found = np.empty(len(rows), np.int64)
        for index, row in enumerate(rows):
            found[index] = function(grids[row])
        return found

    return cast(Callable[[Bytes, Ints], Any], numba.njit(each_row))


def _whole(name: str, value: Any) -> int:
    try:
        return operator.index(int(value) if isinstance(value, np.bool_) else value)
    except TypeError:
        raise InputError(f"the metric {name} must be a whole number; got {value!r}") from None
