"""A game that is written in plain Python, one level at a time."""

import functools
import math
import operator
from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from pcgrl.core import InputError, PlayState, Problem, Range, Size, Starts, Verdict
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.core.design import Designer
from pcgrl.core.tuning import IN_PYTHON, Tuning
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems.design.designer import GraphDesigner
from pcgrl.problems.rules.walking import MOVES
from pcgrl.problems.solving.by_move import Player, shortest_win
from pcgrl.problems.solving.explorer import CapReachedError
from pcgrl.problems.starts.terrain import Terrain

_PROBES = 3


class Game(Problem):
    """Declare `name`, `default_size`, `tiles` and `metrics`, and write three methods.

    They are `begin`, `move` and `measure_grid`. The solver, and a metric that is called
    `solution_length`, follow from the first two. That is 0 where a `unique` tile is missing or
    doubled. A game with no `move` has no win, and neither has one that says `has_win = False`.
    """

    summary = "a game of your own"
    moves: Mapping[str, str] = MOVES
    terrain = "noise"  # or "walls" or "ledges"
    state_cap = 100_000
    tuning = Tuning(mends="if asked", **IN_PYTHON)

    @abstractmethod
    def measure_grid(self, grid: Bytes) -> Mapping[str, float]:
        """Returns each metric of the level `grid[y, x]`. It may leave out `solution_length`."""

    def begin(self, grid: Bytes) -> PlayState:
        if self._has_moves:
            raise NotImplementedError(f"{type(self).__name__} has `move`, so it needs `begin`")
        raise InputError(f"{self.name} cannot be played: it has no `begin` and `move`")

    def move(self, grid: Bytes, state: PlayState, move: str) -> PlayState:
        raise NotImplementedError(f"{type(self).__name__} has `begin`, so it needs `move`")

    @property
    def _has_moves(self) -> bool:
        return type(self).begin is not Game.begin or type(self).move is not Game.move

    @functools.cached_property
    def has_win(self) -> bool:  # type: ignore[override]
        """Whether a good level must be won."""
        return self._has_moves

    @functools.cached_property
    def fractional_metrics(self) -> frozenset[str]:
        return super().fractional_metrics | seen_as_floats(self, self.measure_grid)

    @property
    def designer(self) -> Designer | None:  # type: ignore[override]
        """The general one, where there are walls to move, and a win that our search measures."""
        has_walls = any(tile.solid for tile in self.tiles)
        is_ours = self.win_metric in self.metric_names and self.has_win
        is_ours = is_ours and not self._measures_its_win
        return GraphDesigner(self) if has_walls and is_ours else None

    @functools.cached_property
    def _measures_its_win(self) -> bool:
        """Whether the game gives its win's length itself, perhaps in other units than moves."""
        blank = np.full(self.default_size[::-1], self.floor, np.uint8)
        return type(self).solve is not Game.solve or self.win_metric in self.measure_grid(blank)

    @property
    def usual_starts(self) -> Starts:
        """What `draw_starts` draws."""
        return self.starts or Terrain(self.terrain, _landmarks)

    def draw_starts(self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        self.usual_starts.draw(self, grids, locks, streams, rows)

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> None:
        for row in rows:
            grid = grids[row]
            grid.flags.writeable = False
            found = dict(self.measure_grid(grid))
            if self.win_metric in self.metric_names:
                if self._odd_landmarks(grid):
                    found[self.win_metric] = 0
                elif self.win_metric not in found:
                    found[self.win_metric] = len(self._search(grid)[0] or "")
            if found.keys() != set(self.metric_names):
                odd = ", ".join(sorted(found.keys() ^ set(self.metric_names)))
                raise InputError(f"measure_grid and metrics do not agree on: {odd}")
            values[row, : len(found)] = [
                checked_value(self, name, found[name]) for name in self.metric_names
            ]

    def explain(self, grid: Bytes, metric: str) -> list[str]:
        return self._odd_landmarks(grid) if metric == self.win_metric else []

    def _odd_landmarks(self, grid: Bytes) -> list[str]:
        """Returns a phrase for each landmark that is missing or doubled."""
        counts = np.bincount(grid.ravel(), minlength=len(self.tiles)).tolist()
        for number, tile in enumerate(self.tiles):
            for part in tile.stacks:
                counts[part] += counts[number]
        return [
            f"it needs exactly one {tile.name}, and has {count}"
            for tile, count in zip(self.tiles, counts, strict=True)
            if tile.unique and count != 1
        ]

    def solve(self, grid: Bytes) -> Verdict:
        if not self.has_win:
            return self._verdict_with_no_win(grid)
        moves, verdict = self._search(grid)
        return verdict if moves is None else self.proven(grid, moves)

    def _verdict_with_no_win(self, grid: Bytes) -> Verdict:
        try:
            if self._has_moves:
                self.begin(grid)
        except InputError as error:
            return Verdict("unplayable", str(error))
        for fault in self._odd_landmarks(grid):
            return Verdict("unplayable", fault)
        return Verdict("playable", "the game has no win")

    def _search(self, grid: Bytes) -> tuple[str | None, Verdict]:
        """Returns a shortest win or None, and the verdict if there is none."""
        try:
            first = self.begin(grid)
        except InputError as error:
            return None, Verdict("unplayable", str(error))
        if not isinstance(first, PlayState) or not isinstance(first.memory, tuple):
            raise InputError("begin must return a PlayState, whose memory is a tuple")
        player = Player(first, functools.partial(self.move, grid), self.moves, grid.shape)
        try:
            moves = shortest_win(player, self.state_cap)
        except CapReachedError:
            return None, Verdict("unknown", f"the search passed {self.state_cap:,} states")
        return moves, Verdict("unplayable", "no order of moves wins")


def seen_as_floats(
    problem: Problem, measure: Callable[[Bytes], Mapping[str, Any]]
) -> frozenset[str]:
    """Returns the metrics for which a user's `measure` gives a float, in a few of the starts."""
    grids, found = np.zeros((_PROBES, *problem.default_size[::-1]), np.uint8), set[str]()
    with suppress(Exception):  # a real level will show what is wrong
        streams, rows = seeded_streams(0, 0, _PROBES), np.arange(_PROBES)
        problem.draw_generation_starts(grids, np.zeros(grids.shape, bool), streams, rows)
        for grid in grids:
            found |= {k for k, v in measure(grid).items() if isinstance(v, float | np.floating)}
    return frozenset(found - {problem.win_metric})


def checked_value(problem: Problem, name: str, value: Any) -> float:
    """Returns a user's value of a metric. Raises InputError if the metric cannot have it."""
    if not isinstance(value, float | np.floating):
        with suppress(TypeError):
            return operator.index(int(value) if isinstance(value, np.bool_) else value)
    elif math.isfinite(value):
        if name in problem.fractional_metrics or not value % 1:
            return float(value)
        raise InputError(f"the metric {name} is {value}: give its Metric fractional=True")
    raise InputError(f"the metric {name} must be a finite number; got {value!r}")


def _landmarks(problem: Problem, size: Size) -> dict[int, Range]:
    return {number: Range(1, 1) for number, tile in enumerate(problem.tiles) if tile.unique}
