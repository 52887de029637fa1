"""A PuzzleScript game's tiles, metrics and solver."""

import functools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pcgrl.core import InputError, Metric, PlayState, Problem, Range, Size, Tile, Verdict
from pcgrl.core.arrays import Bytes, Flags, Ints
from pcgrl.core.errors import printable, unknown_name
from pcgrl.core.metric import ANY, RangeLike
from pcgrl.core.play import Outcome
from pcgrl.core.problem import variant
from pcgrl.core.request import checked_uses
from pcgrl.core.size import MAX_CELLS
from pcgrl.core.tuning import Tuning
from pcgrl.kernels.binding import Bound
from pcgrl.problems.puzzlescript.game import (
    DEFAULT_STATES,
    MOVES,
    Lines,
    Position,
    PuzzleScript,
    SearchResult,
)
from pcgrl.problems.puzzlescript.measuring import (
    LENGTH,
    UNNEEDED,
    Rulebook,
    add_searches,
    fill_metrics,
)
from pcgrl.problems.puzzlescript.plan import first_count
from pcgrl.problems.puzzlescript.searching import search, search_scratch
from pcgrl.problems.puzzlescript.style import Style
from pcgrl.problems.puzzlescript.tiles import (
    MOST_CHARACTERS,
    characters_in_order,
    picture_of,
    tile_name,
    tiles_of,
)

_STATES_PER_EDIT = 1_000  # in an env; the last level of an episode gets the full search
_STATES_FOR_USUAL_LENGTH, _LEVELS_FOR_USUAL_LENGTH = 3_000, 12
_LONGEST_NAME = 40
_OWN_METRICS = r"solution_length|unmet|unneeded_rules|unpaired|uses(_\d+)+"
_CODE, _BOARD = np.zeros(1, np.int64), np.zeros(1, np.uint64)
_SEARCH = Bound(
    search, (_CODE, _CODE, _BOARD, _CODE, 0, 0, 0, False, search_scratch(0, 0), _BOARD[None])
)


class PuzzleRules(Problem):
    """The levels of `game`, in the manner of its own.

    Args:
        game: The game, from `load_puzzlescript`.
        needs: The lines of the rules that a good level cannot be won without.
        border: The character of the outermost cells, or "none". By default it is inferred.
        uses: For the lines of some rules, the range of their metric, as `--uses` takes it.

    Raises:
        InputError: A line holds no rule, or the legend has no such character.
    """

    tuning = Tuning(
        attempts_at_once=8, full_block_cells=MAX_CELLS, has_slow_rules=True, is_thread_safe=False
    )
    state_cap = DEFAULT_STATES

    def __init__(
        self,
        game: PuzzleScript,
        needs: Collection[int] = (),
        border: str | None = None,
        uses: Mapping[Any, RangeLike] | None = None,
    ) -> None:
        self.puzzlescript, self.needs = game, game.checked_rule_lines(needs)
        self._wanted_uses = {
            game.checked_rule_lines(k): v for k, v in checked_uses(uses or {}).items()
        }
        self.uses = {"_".join(map(str, ("uses", *lines))): lines for lines in self._wanted_uses}
        as_text = {",".join(map(str, k)): str(v) for k, v in self._wanted_uses.items()}
        asked = {"needs": list(self.needs), "uses": as_text, "border": border}
        self.asked: dict[str, Any] = {key: value for key, value in asked.items() if value}
        title = game.source.prelude.get("title", Path(game.name).stem)
        self.name = "_".join(re.findall(r"\w+", title))[:_LONGEST_NAME] or "puzzlescript"
        self.summary = f"The PuzzleScript game {printable(Path(game.name).name)}."
        characters = characters_in_order(game)
        if not characters:
            raise InputError(f"{printable(game.name)}: its legend has no characters for levels")
        self._in_game = np.array([game.characters.index(char) for char in characters])
        self.style = style = Style(game, characters)
        self.tiles = tiles_of(game.source, characters, style.walls)
        self.default_size, self.floor, self.border = style.size, style.floor, style.border
        self.border_is_inferred = border is None
        if border is not None:
            if border.lower() not in ("none", *characters):
                raise unknown_name("border", border, ["none", *characters])
            self.border = None if border.lower() == "none" else characters.index(border.lower())
        self.player = self.tiles[int(style.is_player.argmax())].name
        self.moves = {letter: MOVES[letter] for letter in game.moves}
        self._counted = [n for n, name in enumerate(style.objects) if name not in style.ties]
        self._tied = [[style.objects.index(name) for name in pair] for pair in style.ties.items()]
        self.count_names = (
            *(_count_name(style.objects[number]) for number in self._counted),
            *["unpaired"] * bool(self._tied),
        )
        self.needed_objects = game.objects_in_rules(
            {*self.needs, *(lines[0] for lines, v in self._wanted_uses.items() if v.low > 0)}
        )
        if style.cleared_edge:  # version 1 did not count it
            names = map(_count_name, sorted(style.cleared_edge))
            self.version = 2
            self.metrics_added = {2: tuple(name for name in names if name in self.count_names)}

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:  # type: ignore[override]
        """They are made on first use, because the usual length takes a search."""
        style, none = self.style, Range(0, 0)
        metrics = [
            Metric("solution_length", Range(self._usual_length()), scales_with="length"),
            Metric("unmet", none, weight=2, in_goal=False),
            Metric("unneeded_rules", none, weight=5),
        ]
        for name in (style.objects[number] for number in self._counted):
            low, high = style.counts[name]
            is_fixed = high <= 1 or name in style.players
            wanted = Range(low, max(high, self.needed_objects[name]))
            if name in style.players and low != high:
                wanted = Range(min(low, 1), high)
            metric = Metric(_count_name(name), wanted, weight=3)
            metrics.append(metric if is_fixed else replace(metric, scales_with="area"))
        metrics += [Metric("unpaired", none, weight=3)] * bool(self._tied)
        uses = zip(self.uses, self._wanted_uses.values(), strict=True)
        return *metrics, *(Metric(name, wanted, 3, may_be_unknown=True) for name, wanted in uses)

    def metrics_at(self, size: Size) -> tuple[Metric, ...]:
        """Each object multiplies the positions, so no size demands more than the game's levels."""
        seen = {_count_name(name): most for name, most in self.style.most_seen.items()}
        found = []
        for own, scaled in zip(self.metrics, super().metrics_at(size), strict=True):
            low = min(scaled.target.low, max(own.target.low, seen.get(own.name, math.inf)))
            found.append(replace(scaled, target=Range(low, scaled.target.high)))
        return tuple(found)

    def _usual_length(self) -> int:
        """Returns the median of the fewest moves, in the game's first levels that are easy."""
        levels = self.style.own_levels[:_LEVELS_FOR_USUAL_LENGTH]
        found = (self.search(grid, _STATES_FOR_USUAL_LENGTH).moves for grid in levels)
        lengths = sorted(len(moves) for moves in found if moves)
        return lengths[(len(lengths) - 1) // 2] if lengths else sum(self.default_size) // 2

    def record(self) -> dict[str, Any]:
        # Bytes that are not UTF-8 have no place in JSON, so each is stored as one character.
        data = self.puzzlescript.source.text.encode(self.puzzlescript.encoding, "surrogateescape")
        return {"puzzlescript": data.decode("latin-1")} | self.asked

    def inferred(self, size: Size, targets: Mapping[str, Range]) -> list[str]:
        goal = {each.name: targets.get(each.name, each.target) for each in self.metrics_at(size)}
        tied = {
            _count_name(upper): f" (and as many {low})" for low, upper in self.style.ties.items()
        }
        ranges = [
            f"{name}={goal[name]}{tied.get(name, '')}"
            for name in ("solution_length", *self.uses, *self.count_names)
            if name in self.uses or goal[name] not in (Range(0, 0), ANY)
        ]
        border = "none" if self.border is None else printable(self.tiles[self.border].char)
        typed = self.puzzlescript.source.typed
        return [
            f"Size {size} (--size) and border {border} (--border).",
            f"Goal (--target): {', '.join(ranges)}.",
            *(f"Needs line {n}: {printable(typed[n - 1].strip())}" for n in self.needs),
            *(
                f"{name} counts line {n}: {printable(typed[n - 1].strip())}"
                for name, lines in self.uses.items()
                for n in lines
            ),
        ]

    def obstacles(self, size: Size, goal: Mapping[str, Range]) -> Iterator[str]:
        if reason := self.puzzlescript.why_never_won:
            yield reason
        for name in self.uses:
            if goal.get(name, ANY).low > goal.get(self.win_metric, ANY).high:
                yield f"{name} cannot be more than the {self.win_metric}"
        counts = {
            name: first_count(float(low), float(high), usual)
            for name, (metric, usual) in self.start_counts.items()
            for low, high in [goal.get(metric, ANY)]
        }
        layers = self.puzzlescript.source.names.layers
        needed = max(sum(counts.get(name, 0) for name in layer) for layer in layers)
        rim = 2 * (self.border is not None)
        if needed > (room := max(0, size.width - rim) * max(0, size.height - rim)):
            yield f"its counts need {needed} cells, and {size} has room for {room}"

    def planes_of(self, grid: Bytes) -> Flags:
        """Returns `[object, y, x]` for a grid of this problem's tiles."""
        return self.puzzlescript.planes_of(self._in_game[grid])

    def search(
        self, grid: Bytes, states: int = 0, without: Lines = (), using: Lines = ()
    ) -> SearchResult:
        """Searches as `PuzzleScript.solve` does, in up to `states` positions or the usual cap."""
        if states:
            return self.puzzlescript.solve_planes(self.planes_of(grid), states, without, using)
        cells = self._in_game[grid].tobytes()
        return _remembered(self.puzzlescript, cells, len(grid), self.state_cap, without, using)

    @cached_property
    def start_counts(self) -> dict[str, tuple[str, int]]:
        """By object: the metric that counts it or its pair, and how many a start would have."""
        style, found = self.style, {}
        for name in style.objects:
            leader = style.ties.get(name, name)
            usual = style.counts[leader].low if name in style.players else 0
            found[name] = _count_name(leader), int(max(usual, self.needed_objects[leader]))
        return found

    @cached_property
    def designed_tiles(self) -> dict[str, tuple[str, ...]]:
        """The tiles that hold each counted object, which its designer places in a user's rooms."""
        holds = self.style.holds[self.style.placeable]
        return {
            _count_name(name): tuple(self.tiles[n].name for n in np.flatnonzero(holds[:, number]))
            for number, name in enumerate(self.style.objects)
        }

    @cached_property
    def tile_planes(self) -> Ints:
        """The `planes` of `lay_level`."""
        game, source = self.puzzlescript, self.puzzlescript.source
        usual = source.background.objects[0]
        grounds = source.names.layers[source.names.objects[usual].layer]
        planes = np.zeros((len(self.tiles), 3 + len(game.objects)), np.int64)
        for row, tile in zip(planes, self.style.characters, strict=True):
            held = [*source.characters[tile]]
            own = [name for name in grounds if name in held]
            row[:3] = bool(own), game.objects.index([*own, usual][0]), len(held)
            row[3 : 3 + len(held)] = [game.objects.index(name) for name in held]
        return planes

    def rulebook(self, uses: Collection[Lines], needs: Lines) -> Rulebook:
        """Returns what its kernels need for a level of any size, to measure those of the rules."""
        game, tables = self.puzzlescript, [(), *uses, *((line,) for line in needs)]
        lines = np.zeros((len(tables), max(map(len, tables))), np.int64)
        for row, each in zip(lines, tables, strict=True):
            row[: len(each)] = each
        return Rulebook(
            game.template, self.tile_planes, lines, len(uses), self.style.holds,
            np.array(self._counted, np.int64), np.array(self._tied, np.int64).reshape(-1, 2),
            game.restart_key_matters, _SEARCH,
        )  # fmt: skip

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> bool:
        gave_up = False
        for row in rows:
            values[row, : len(self.metrics)], is_open = self._values(grids[row], _STATES_PER_EDIT)
            gave_up |= is_open
        return gave_up

    def measure_level(self, grid: Bytes) -> dict[str, int]:
        return dict(zip(self.metric_names, self._values(grid)[0], strict=True))

    def _values(self, grid: Bytes, states: int = 0) -> tuple[list[int], bool]:
        """Returns the metrics, and whether a search up to the usual cap could change them."""
        result, values = self.search(grid, states), np.zeros(len(self.metrics))
        tiles, (fill, add) = np.array(grid, np.uint8, order="C"), _measurers(self)
        fill(tiles, values, len(result.moves), result.unmet)
        has_more = self.needs or self.uses
        gave_up = has_more and add(tiles, values, result.is_exact, states or self.state_cap)
        if is_open := bool(states and (gave_up or result.status == "unknown")):
            values[LENGTH] = values[UNNEEDED] = values[len(values) - len(self.uses) :] = 0
        return values.astype(int).tolist(), is_open

    def solve(self, grid: Bytes) -> Verdict:
        if reason := self.puzzlescript.why_never_won:
            return Verdict("unplayable", reason)
        result = self.search(grid)
        if result.status != "playable":
            return Verdict(result.status, result.reason)
        doubt = result.reason and f"there may be a shorter win: {result.reason}"
        return replace(self.proven(grid, result.moves), reason=doubt)

    def explain(self, grid: Bytes, metric: str) -> list[str]:
        if metric not in ("unneeded_rules", *self.uses) or not self.search(grid).moves:
            return []
        if metric in self.uses:
            return [f"it is won by {self.search(grid, using=self.uses[metric]).moves}"]
        others = {line: self.search(grid, without=(line,)) for line in self.needs}
        return [
            f"without the rule on line {line}, "
            + (other.reason if other.status == "unknown" else f"it is won by {other.moves}")
            for line, other in others.items()
            if other.status != "unplayable"
        ]

    def why_unplayable(self, grid: Bytes) -> str | None:
        return "had moves that do not settle" if self.search(grid).reason else None

    def is_own_level(self, grid: Bytes) -> bool:
        return any(np.array_equal(grid, own) for own in self.own_views(grid.shape))

    def own_views(self, shape: tuple[int, ...]) -> list[Bytes]:
        """Returns those of the game's levels, their mirror images and turns, that have `shape`."""
        turned = (view for own in self.style.levels for view in (own, own.T) if view.shape == shape)
        return [
            view for each in turned for half in (each, each[::-1]) for view in (half, half[:, ::-1])
        ]

    def begin(self, grid: Bytes) -> PlayState:
        return self._state(self.puzzlescript.play_planes(self.planes_of(grid), ""), PlayState(0, 0))

    def move(self, grid: Bytes, state: PlayState, move: str) -> PlayState:
        return self._state(self.puzzlescript.play_on(self._position(grid, state), move), state)

    def _position(self, grid: Bytes, state: PlayState) -> Position:
        return self.puzzlescript.position_of(np.array(state.memory, np.uint64), *grid.shape)

    def _state(self, position: Position, before: PlayState) -> PlayState:
        """The state's place is that of the first player, or where the last one was."""
        players = [
            self.puzzlescript.objects.index(name)
            for name in self.puzzlescript.source.player.objects
        ]
        places = np.argwhere(position.planes[players].any(axis=0)).tolist()
        y, x = places[0] if places else (before.y, before.x)
        outcome: Outcome = "won" if position.won else "lost" if position.unknown else "playing"
        return PlayState(x, y, outcome, tuple(position.words.tolist()))

    def objects_in_play(self, grid: Bytes, state: PlayState) -> Flags:
        """Returns `[object, y, x]` in a position, which is what a play env shows."""
        return self._position(grid, state).planes

    def drawn_in_play(self, grid: Bytes, state: PlayState) -> tuple[Problem, Bytes]:
        cells = [frozenset(cell) for row in self._position(grid, state).cells for cell in row]
        kinds = [kind for kind, _ in Counter(cells).most_common(MOST_CHARACTERS)]
        numbers = {kind: number for number, kind in enumerate(sorted(kinds, key=sorted))}
        shown = np.array([numbers.get(cell, 0) for cell in cells], np.uint8).reshape(grid.shape)
        return _with_tiles_for(self, tuple(numbers)), shown

    def play_notes(self, grid: Bytes, states: Sequence[PlayState]) -> list[str]:
        return ["the rules never settle"] * (states[-1].outcome == "lost")


@functools.lru_cache(maxsize=8)
def _measurers(problem: PuzzleRules) -> tuple[Bound, Bound]:
    book = problem.rulebook(problem.uses.values(), problem.needs)
    return Bound(fill_metrics, (), book), Bound(add_searches, (), book)


def _count_name(name: str) -> str:
    return f"{name}_count" if re.fullmatch(_OWN_METRICS, name) else name


@functools.lru_cache(maxsize=64)
def _remembered(
    game: PuzzleScript, cells: bytes, height: int, states: int, without: Lines, using: Lines
) -> SearchResult:
    """A level's metrics, verdict and explanation all ask for the same search."""
    grid = np.frombuffer(cells, np.int64).reshape(height, -1)
    return game.solve_planes(game.planes_of(grid), states, without, using)


@functools.lru_cache(maxsize=64)
def _with_tiles_for(problem: PuzzleRules, kinds: tuple[frozenset[str], ...]) -> Problem:
    """Returns a copy for drawing alone. In play, a cell can hold what no character stands for."""
    source = problem.puzzlescript.source
    known = {tile.name: tile for tile in reversed(problem.tiles)}
    tiles = []
    for kind in kinds:
        name = tile_name(source, kind)
        like = known.get(name) or known.get(name.split("_on_")[0]) or Tile(name, name[:1] or " ")
        picture, colour = picture_of(source, kind)
        tiles.append(Tile(name, like.char, solid=like.solid, colour=colour, picture=picture))
    names = [tile.name for tile in tiles]
    floor = problem.tiles[problem.floor]
    tiles += [floor] * (floor.name not in names)
    return variant(problem, tiles=tuple(tiles), floor=[*names, floor.name].index(floor.name))
