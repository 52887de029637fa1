"""What a game gives the toolkit."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.core.errors import InputError, one_of, unknown_name
from pcgrl.core.hooks import Hooks, Step
from pcgrl.core.metric import ANY, Metric, Range, Targets
from pcgrl.core.play import PlayState, Solution, Verdict
from pcgrl.core.size import Size
from pcgrl.core.tile import Tile
from pcgrl.core.tile_mapping import Skin


class Problem(Hooks, ABC):
    """The rules of one game, at any size. A problem holds no state.

    The batch methods get arrays with one level in each row, and work on the listed `rows` only.
    """

    name: str
    summary: str
    version: int = 1  # of its rules, metrics and planes, which a model records
    # For each version that only added metrics, those. Older models go on without seeing them.
    metrics_added: Mapping[int, tuple[str, ...]] = MappingProxyType({})
    default_size: Size
    tiles: tuple[Tile, ...]
    metrics: tuple[Metric, ...]  # with their targets at the default size
    moves: Mapping[str, str]  # letter in a solution -> name
    planes: tuple[str, ...] = ()  # what `measure` can tell a policy about each cell
    side_view: bool = False  # how pictures show it
    walled: bool = True  # False: there is air below the last row
    floor: int = 0  # the tile of a cell with nothing on it
    player: str = "player"  # the tile that play begins on, if the game has one
    win_metric: str = "solution_length"  # the length of a shortest win, and 0 with none
    goal_bonus: float = 10.0
    attempts_at_once: int = 256  # in `generate`; fewer where the rules are slow
    full_block_cells: int = 200  # larger levels get fewer attempts at once
    nanoseconds_per_cell: float = 200  # roughly, of `measure`; `generate` chooses its method by it
    hidden_metrics: int = 0  # so many of the last metrics are not shown to policies
    skin: Skin = Skin()
    is_built_in: bool = False
    family: str = ""  # the built-in game that it is or extends, whose level files it can read
    file: Path | None = None  # of a game in Python, as the user named it
    _is_variant = False

    @abstractmethod
    def draw_starts(self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        """Draw the task's start levels, and lock the cells that must stay."""

    def draw_generation_starts(
        self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints
    ) -> None:
        """Draw starts for making levels. A published task may have better ones than its own."""
        self.draw_starts(grids, locks, streams, rows)

    @abstractmethod
    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> bool | None:
        """Fill `values[row, metric]`, and `planes[row, y, x, plane]` unless it is empty.

        Returns True if it gave up on a level that `measure_level` would search further.
        """

    @abstractmethod
    def solve(self, grid: Bytes) -> Verdict:
        """A shortest win, or the reason why there is none."""

    @abstractmethod
    def begin(self, grid: Bytes) -> PlayState:
        """The player's first position. Raises InputError if the level has none."""

    @abstractmethod
    def move(self, grid: Bytes, state: PlayState, move: str) -> PlayState:
        """The position after one of `moves`."""

    def record(self) -> dict[str, Any]:
        """What a model stores, beside the game's name, to have the game again."""
        return {} if self.is_built_in else {"python": self.file.name if self.file else ""}

    def outer_wall(self, grid: Bytes) -> Flags:
        """The cells at the edge, if they are all solid and enclose something; or else none."""
        edge = np.ones(grid.shape, bool)
        edge[1:-1, 1:-1] = False
        is_solid = np.array([tile.solid for tile in self.tiles])[grid]
        closed: Flags = edge & (is_solid[edge].all() and not edge.all())
        return closed

    def objection(self, grid: Bytes) -> str | None:
        """Why a good level must not be handed out, in words that follow a number of attempts."""
        return None

    def changed(self, **attributes: Any) -> Self:
        """A copy, with other values for some attributes."""
        other = copy.copy(self)
        for cached in ("metric_names", "placeable_count", "tile_numbers"):
            vars(other).pop(cached, None)
        vars(other).update(attributes)
        return other

    def after_episode(self, step: Step) -> None:
        step.report_metrics_and_rewards()

    def during_play(self, grid: Bytes, states: Sequence[PlayState]) -> Bytes:
        """The level after `states`, without the player."""
        now = grid.copy()
        now[self._holding(grid, self.player)] = self.floor
        for x, y in _inside(grid, states):
            if self.tiles[now[y, x]].collectible:
                now[y, x] = self.floor
        return now

    def play_notes(self, grid: Bytes, states: Sequence[PlayState]) -> list[str]:
        """How the player stands after `states`, a few words to a line."""
        taken = grid[self.during_play(grid, states) != grid]
        return [
            f"{tile.name} {(taken == number).sum()} of {(grid == number).sum()}"
            for number, tile in enumerate(self.tiles)
            if tile.collectible and number in grid
        ]

    def only(self, grid: Bytes, tile: int) -> tuple[int, int]:
        """The (x, y) of a tile. Raises InputError unless there is exactly one."""
        name = self.tiles[tile].name
        ys, xs = np.nonzero(self._holding(grid, name))
        if len(xs) != 1:
            raise InputError(f"it needs exactly one {name}, and has {len(xs)}")
        return int(xs[0]), int(ys[0])

    def _holding(self, grid: Bytes, name: str) -> Flags:
        holds = [
            name in (t.name, *(self.tiles[part].name for part in t.stacks)) for t in self.tiles
        ]
        return np.array(holds)[grid]

    def read_moves(self, moves: str) -> list[str]:
        """A capital that is no move of its own, such as a push in sokoban, is its small letter."""
        letters = [move if move in self.moves else move.lower() for move in moves]
        for letter in letters:
            if letter not in self.moves:
                raise unknown_name("move", letter, self.moves)
        return letters

    def replay(self, grid: Bytes, moves: str) -> list[PlayState]:
        """Every position from the first, until the moves run out or the game ends."""
        states = [self.begin(grid)]
        for move in self.read_moves(moves):
            if states[-1].outcome != "playing":
                break
            states.append(self.move(grid, states[-1], move))
        return states

    def proven(self, grid: Bytes, moves: str) -> Verdict:
        """The verdict for a solver's answer, once it has been replayed to a win."""
        states = self.replay(grid, moves)
        if states[-1].outcome != "won":
            raise RuntimeError(f"the {self.name} solver's moves do not win: {moves}")
        return Verdict("playable", solution=Solution(moves, tuple(_inside(grid, states))))

    def measure_level(self, grid: Bytes) -> dict[str, int]:
        values = np.zeros((1, len(self.metrics)), np.int64)
        no_planes = np.zeros((1, *grid.shape, 0), np.uint8)
        self.measure(grid[None].copy(), np.zeros(1, np.int64), values, no_planes)
        return dict(zip(self.metric_names, values[0].tolist(), strict=True))

    @cached_property
    def metric_names(self) -> tuple[str, ...]:
        return tuple(metric.name for metric in self.metrics)

    @cached_property
    def placeable_count(self) -> int:
        """Actions place the tiles whose numbers are below this."""
        return sum(not tile.stacks for tile in self.tiles)

    def metrics_at(self, size: Size) -> tuple[Metric, ...]:
        """The metrics, with their targets scaled to `size`."""
        return scaled_metrics(self.metrics, size, self.default_size)

    def goal(self, size: Size) -> dict[str, Range]:
        """The ranges that a good level of this size lies in."""
        return goal_of(metrics_with_targets(self, size, {}))

    def parse_targets(self, targets: Targets | None) -> dict[str, Range]:
        if targets is None:
            return {}
        if not isinstance(targets, Mapping):
            raise InputError(f"targets must map metric names to ranges; got {targets!r}")
        return {
            one_of("metric", name, self.metric_names): Range.parse(wanted)
            for name, wanted in targets.items()
        }

    @cached_property
    def tile_numbers(self) -> dict[str, int]:
        return {tile.char: number for number, tile in enumerate(self.tiles)}

    def write_rows(self, grid: Bytes) -> list[str]:
        chars = dict(enumerate(tile.char for tile in self.tiles))
        return [row.tobytes().decode("latin-1").translate(chars) for row in grid]


def _inside(grid: Bytes, states: Sequence[PlayState]) -> list[tuple[int, int]]:
    """A player can leave a level that has no walls."""
    height, width = grid.shape
    return [(x, y) for x, y, *_ in states if 0 <= x < width and 0 <= y < height]


def variant(problem: Problem, **attributes: Any) -> Problem:
    """Returns a changed copy for one call's own use. No stored model is ever opened with it."""
    return problem.changed(_is_variant=True, **attributes)


def metrics_with_targets(
    problem: Problem, size: Size, targets: Mapping[str, Range]
) -> tuple[Metric, ...]:
    """Returns the metrics at `size`, with `targets` in the goal in place of their own ranges.

    Levels and the engine both take their goals from here. A distance of 0 means that there is
    no way, so it is not a short one: "at most 45" becomes 1..45.
    """
    metrics = []
    for metric in problem.metrics_at(size):
        if metric.name in targets:
            metric = replace(metric, target=targets[metric.name], in_goal=True, from_start=False)
        low, high = metric.target
        needs_a_way = metric.name == problem.win_metric or (metric.zero_is_none and low < 0)
        if needs_a_way and low < 1 <= high and metric.target != ANY and not metric.from_start:
            metric = replace(metric, target=Range(1, high))
        metrics.append(metric)
    return tuple(metrics)


def goal_of(metrics: Sequence[Metric]) -> dict[str, Range]:
    """Returns the ranges that a good level must lie in, by the metric's name."""
    return {each.name: each.target for each in metrics if each.in_goal and each.target != ANY}


def scaled_metrics(metrics: Sequence[Metric], size: Size, default: Size) -> tuple[Metric, ...]:
    ratios = {"length": (sum(size), sum(default)), "area": (size.cells, default.cells)}
    return tuple(_scaled(m, *ratios[m.scales_with]) if m.scales_with else m for m in metrics)


def _scaled(metric: Metric, new: int, default: int) -> Metric:
    def scaled(end: Any) -> Any:
        if end < 0:
            return -scaled(-end)
        return max(1, end * new // default) if 0 < end < math.inf else end

    spread = metric.spread and (scaled(metric.spread[0]), scaled(metric.spread[1]))
    return replace(metric, target=Range(*map(scaled, metric.target)), spread=spread)
