"""What the toolkit derives from a game's tiles, metrics and moves. An author need not read it."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Ints, edge_cells
from pcgrl.core.design import Designer
from pcgrl.core.errors import InputError, one_of, unknown_name
from pcgrl.core.goals import goal_of, metrics_with_targets, scaled_metrics
from pcgrl.core.hooks import Hooks, Step
from pcgrl.core.metric import Metric, Range, Targets
from pcgrl.core.play import PlayState, Solution, Verdict
from pcgrl.core.size import Size
from pcgrl.core.tile import Spelling, Tile
from pcgrl.core.tile_mapping import TileMapping
from pcgrl.core.tuning import Tuning


class ProblemBase(Hooks):
    """The members of a `Problem` that have a default, or follow from its others."""

    name: str
    default_size: Size
    tiles: tuple[Tile, ...]
    metrics: tuple[Metric, ...]
    moves: Mapping[str, str]

    summary: str
    floor: int = 0  # the tile of a cell with nothing on it
    player: str = "player"  # the tile that play begins on, if the game has one
    side_view: bool = False  # False: levels are seen from above
    walled: bool = True  # False: there is air below the last row
    border: int | None = None  # the tile of the outermost cells, which are then never edited
    border_is_inferred: bool = False  # True: new levels get it, and a repair does not lay it
    tile_mapping: TileMapping = TileMapping()
    spelling: Spelling | None = None
    win_metric: str = "solution_length"  # the length of a shortest win, and 0 with none
    has_win: bool = True  # False: play has no way to win, and the metrics are the whole goal
    move_keys: Mapping[str, str] = MappingProxyType({})  # the viewer's, by the move's letter
    mechanics: tuple[str, ...] = ()  # what `needs` and `uses` can switch off, beside its tiles
    hidden_metrics: int = 0  # so many of the last metrics are not shown to policies
    designer: Designer | None = None  # its own search for good levels, if it has one
    tuning: Tuning = Tuning()

    version: int = 1  # of its rules, metrics and planes, which a model records
    # For each version that only added metrics, those. Older models go on without seeing them.
    metrics_added: Mapping[int, tuple[str, ...]] = MappingProxyType({})
    is_built_in: bool = False
    file: Path | None = None  # of a game in Python, as the user named it
    _is_variant = False
    # In the copy of a game that starts are drawn for: the user's targets, and the (x, y) of each
    # landmark that the user has kept, by its tile's number.
    asked: Mapping[str, Range] = MappingProxyType({})
    pinned: Mapping[int, tuple[int, int]] = MappingProxyType({})

    if TYPE_CHECKING:

        def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> bool | None: ...
        def begin(self, grid: Bytes) -> PlayState: ...
        def move(self, grid: Bytes, state: PlayState, move: str) -> PlayState: ...

    def record(self) -> dict[str, Any]:
        """Returns what a model must store, beside the game's name, to have the game again."""
        return {} if self.is_built_in else {"python": self.file.name if self.file else ""}

    def changed(self, **attributes: Any) -> Self:
        """Returns a copy of the game in which `attributes` have the given values."""
        other = copy.copy(self)
        for cached in ("metric_names", "placeable_count", "tile_numbers", "tile_rules"):
            vars(other).pop(cached, None)
        if "metrics" in attributes:
            vars(other).pop("fractional_metrics", None)
        vars(other).update(attributes)
        return other

    def after_episode(self, step: Step) -> None:
        """Reports the metrics and rewards of the episodes that have ended."""
        step.report_metrics_and_rewards()

    # Analysis

    @cached_property
    def planes(self) -> tuple[str, ...]:
        """What a policy is told about each cell: the explorer's, unless `measure` draws its own."""
        return explorer_plane_names(self.switches)

    @cached_property
    def switches(self) -> Mapping[str, tuple[int | str, ...]]:
        """By name, the tiles or mechanics without which the explorer draws its planes again."""
        asked = {n for each in self.metrics if each.kind in ("needs", "uses") for n in each.tiles}
        tiles = {
            f"{tile.name}{'_tile' * (tile.name in self.mechanics)}": (number,)
            for number, tile in enumerate(self.tiles)
            if tile.name in asked
        }
        return {**{name: (name,) for name in self.mechanics}, **tiles}

    @property
    def explorer_planes(self) -> int:
        """How many of the last `planes` are the explorer's, which `measure` need not draw."""
        names = explorer_plane_names(self.switches)
        return len(names) * (tuple(self.planes[-len(names) :]) == names)

    # Tiles

    @cached_property
    def tile_numbers(self) -> dict[str, int]:
        """The number of each tile, by its character."""
        return {tile.char: number for number, tile in enumerate(self.tiles)}

    @cached_property
    def placeable_count(self) -> int:
        """How many tiles an action can place. They are the first ones."""
        return sum(not tile.stacks for tile in self.tiles)

    def write_rows(self, grid: Bytes) -> list[str]:
        """Returns each row of `grid` as the characters of its tiles."""
        chars = dict(enumerate(tile.char for tile in self.tiles))
        return [row.tobytes().decode("latin-1").translate(chars) for row in grid]

    def only(self, grid: Bytes, tile: int) -> tuple[int, int]:
        """Returns the (x, y) of the one cell of `grid` that holds the tile numbered `tile`.

        Raises:
            InputError: No cell holds it, or several do.
        """
        name, has_stacks = self.tiles[tile].name, self.placeable_count < len(self.tiles)
        ys, xs = np.nonzero(self._holding(grid, name) if has_stacks else grid == tile)
        if len(xs) != 1:
            raise InputError(f"it needs exactly one {name}, and has {len(xs)}")
        return int(xs[0]), int(ys[0])

    def outer_wall(self, grid: Bytes) -> Flags:
        """Marks the edge of `grid` if it is all solid and encloses something, or else nothing."""
        edge = edge_cells(*grid.shape)
        is_solid = np.array([tile.solid for tile in self.tiles])[grid]
        closed: Flags = edge & (is_solid[edge].all() and not edge.all())
        return closed

    def _holding(self, grid: Bytes, name: str) -> Flags:
        holds = [
            name in (t.name, *(self.tiles[part].name for part in t.stacks)) for t in self.tiles
        ]
        return np.array(holds)[grid]

    # Goals

    @cached_property
    def metric_names(self) -> tuple[str, ...]:
        """The names of `metrics`, in order."""
        return tuple(metric.name for metric in self.metrics)

    @cached_property
    def fractional_metrics(self) -> frozenset[str]:
        """The names of the metrics whose values need not be whole."""
        return frozenset(m.name for m in self.metrics if m.fractional or not m.target.is_whole)

    def new_values(self, levels: int) -> Any:
        """Returns the `values` of `measure`. They are floats if any metric is fractional."""
        return np.zeros((levels, len(self.metrics)), float if self.fractional_metrics else np.int64)

    def named_values(self, values: Ints) -> dict[str, Any]:
        """Returns one row of `values` by name, with an int for each metric that is whole."""
        named = dict(zip(self.metric_names, values.tolist()))  # noqa: B905, as the keyword is slow
        if fractional := self.fractional_metrics:
            return {name: v if name in fractional else int(v) for name, v in named.items()}
        return named

    def measure_level(self, grid: Bytes) -> dict[str, int]:
        """Returns the value of each metric in the level `grid`, by its name."""
        values = self.new_values(1)
        no_planes = np.zeros((1, *grid.shape, 0), np.uint8)
        self.measure(grid[None].copy(), np.zeros(1, np.int64), values, no_planes)
        return self.named_values(values[0])

    def measure_with(self, grid: Bytes, details: Mapping[str, Any]) -> dict[str, int]:
        """Returns the metrics that also need a level's `details`, such as where its rooms lie."""
        return {}

    def metrics_at(self, size: Size) -> tuple[Metric, ...]:
        """Returns the metrics, with their targets scaled to `size`."""
        return scaled_metrics(self.metrics, size, self.default_size)

    def goal(self, size: Size) -> dict[str, Range]:
        """Returns the ranges that a good level of `size` lies in, by the metric's name."""
        return goal_of(metrics_with_targets(self, size, {}))

    def parse_targets(self, targets: Targets | None) -> dict[str, Range]:
        """Returns a user's `targets`, such as `{"route": "20..30"}`, as ranges.

        Raises:
            InputError: A name is not a metric of this game, or a value is not a range.
        """
        if targets is None:
            return {}
        if not isinstance(targets, Mapping):
            raise InputError(f"targets must map metric names to ranges; got {targets!r}")
        return {
            one_of("metric", name, self.metric_names): Range.parse(
                wanted, fractional=name in self.fractional_metrics
            )
            for name, wanted in targets.items()
        }

    def inferred(self, size: Size, targets: Mapping[str, Range]) -> list[str]:
        """Returns lines that tell the user what is asked of a level, where that was guessed."""
        return []

    def why_unplayable(self, grid: Bytes) -> str | None:
        """Returns why `generate` must not hand out a level that meets its goal, or None.

        The words follow a number of attempts, as in "12 were near copies of an example".
        """
        return None

    def needs_rule(self, grid: Bytes, effect: int | str) -> bool | None:
        """Returns whether every win needs a tile or a mechanic; or None, to ask the explorer."""
        return None

    def uses_of_rules(self, grid: Bytes, effects: Sequence[int | str]) -> int | None:
        """Returns the fewest moves of a win that use any of them; or None, to ask the explorer."""
        return None

    def is_own_level(self, grid: Bytes) -> bool:
        """Returns whether the game comes with this level. It may be a repair, but is not new."""
        return False

    def obstacles(self, size: Size, goal: Mapping[str, Range]) -> Iterator[str]:
        """Yields each reason, known from the game's own rules, why no level can meet `goal`."""
        yield from ()

    def explain(self, grid: Bytes, metric: str) -> list[str]:
        """Returns where the level `grid` falls short in `metric`, as `check` prints it.

        An example is "the coin at 14,3 is out of reach". A game need not say anything.
        """
        return []

    # Play

    def read_moves(self, moves: str) -> list[str]:
        """Returns the letters of `moves`. A capital that is no move itself is its small letter.

        Raises:
            InputError: A letter is not a move of this game.
        """
        letters = [move if move in self.moves else move.lower() for move in moves]
        for letter in letters:
            if letter not in self.moves:
                raise unknown_name("move", letter, self.moves)
        return letters

    def replay(self, grid: Bytes, moves: str) -> list[PlayState]:
        """Returns every position from the first, until `moves` run out or the game ends."""
        states = [self.begin(grid)]
        for move in self.read_moves(moves):
            if states[-1].outcome != "playing":
                break
            states.append(self.move(grid, states[-1], move))
        return states

    def proven(self, grid: Bytes, moves: str) -> Verdict:
        """Replays a solver's `moves`, and returns the verdict "playable" with them.

        Raises:
            RuntimeError: The moves do not win, so the solver is at fault.
        """
        states = self.replay(grid, moves)
        if states[-1].outcome != "won":
            raise RuntimeError(f"the {self.name} solver's moves do not win: {moves}")
        return Verdict("playable", solution=Solution(moves, tuple(_inside(grid, states))))

    def during_play(self, grid: Bytes, states: Sequence[PlayState]) -> Bytes:
        """Returns the level as it looks after the positions `states`, without the player."""
        now = grid.copy()
        now[self._holding(grid, self.player)] = self.floor
        if self.player and all(tile.name != self.player for tile in self.tiles):
            for x, y in _inside(grid, states[:1]):  # a landmark there is the player
                now[y, x] = self.floor if self.tiles[now[y, x]].unique else now[y, x]
        for x, y in _inside(grid, states):
            if self.tiles[now[y, x]].collectible:
                now[y, x] = self.floor
        return now

    def play_notes(self, grid: Bytes, states: Sequence[PlayState]) -> list[str]:
        """Returns short lines on how the player stands after `states`, such as "coin 2 of 5"."""
        taken = grid[self.during_play(grid, states) != grid]
        return [
            f"{tile.name} {(taken == number).sum()} of {(grid == number).sum()}"
            for number, tile in enumerate(self.tiles)
            if tile.collectible and number in grid
        ]


def explorer_plane_names(switches: Iterable[str]) -> tuple[str, ...]:
    """Returns the names of the explorer's planes, with everything on and then without each."""
    cases = ("", *(f"_without_{name}" for name in switches))
    return tuple(plane + case for case in cases for plane in ("reached", "distance", "win"))


def _inside(grid: Bytes, states: Sequence[PlayState]) -> list[tuple[int, int]]:
    """Returns the player's cells. A player can leave a level that has no walls."""
    height, width = grid.shape
    return [(x, y) for x, y, *_ in states if 0 <= x < width and 0 <= y < height]
