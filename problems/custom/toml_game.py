"""The game that a TOML file describes."""

import base64
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pcgrl.core import InputError, Metric, PlayState, Problem, Range, Size, Starts, Verdict
from pcgrl.core.arrays import PLANE_ON, Bytes, Flags, Ints, Streams
from pcgrl.core.design import Designer
from pcgrl.core.problem_base import explorer_plane_names
from pcgrl.core.tile_mapping import Ids, Sheet, TileMapping
from pcgrl.kernels.addresses import address_of
from pcgrl.problems.custom.conflicts import conflicts
from pcgrl.problems.custom.looks import tile_of
from pcgrl.problems.custom.schema import (
    MAX_STOPS,
    GameFile,
    MetricEntry,
    count_metrics,
    drafted_terrain,
    floors,
    is_harmless,
    named_by,
)
from pcgrl.problems.design.designer import GraphDesigner
from pcgrl.problems.games.maze import Maze
from pcgrl.problems.games.platformer import PlatformRules
from pcgrl.problems.measures.measuring import Measuring
from pcgrl.problems.metrics import batch
from pcgrl.problems.metrics import reader as reading
from pcgrl.problems.metrics.border import BORDER_GAPS, explain_border
from pcgrl.problems.metrics.kinds import KINDS, ONE, explain, read
from pcgrl.problems.metrics.table import FIRST, NO_FAULTS, SHORT_BY, Reader, is_compiled
from pcgrl.problems.rules import physics, traits
from pcgrl.problems.rules.general_walk import MOVES_WITH_WAIT
from pcgrl.problems.rules.jumping import LEGS_PER_STOP
from pcgrl.problems.rules.route_search import Layout, layout_of
from pcgrl.problems.rules.tile_rules import FLIES, HOPS, WALKS, TileRules
from pcgrl.problems.rules.walking import MOVES
from pcgrl.problems.solving.findings import Inspection
from pcgrl.problems.starts.layouts import Platforms, Rooms
from pcgrl.problems.starts.terrain import Terrain

if TYPE_CHECKING:
    from pcgrl.problems.portable import Referee
    from pcgrl.problems.solving.compiled import CompiledRules

_MAZE = Maze()
_TOOLS = [
    traits.KEY, traits.CLIMBABLE, traits.BOUNCE, traits.GRANTS, traits.PUSHABLE, traits.TELEPORT,
    traits.ARROW, traits.SLIPPERY, traits.CRUMBLES, traits.LEVER,
]  # fmt: skip
_DRAFTED = {"rooms": Rooms(), "caves": Rooms(caves=True), "platforms": Platforms()}


class TomlGame(Problem):
    """The game of a checked game file, with its tile set `sheet` if it has one.

    Its first route is the way to win. With none, it is played as a maze.
    """

    _reads_all = False  # True: its `reader` has every metric, and `batch` only draws planes

    def __init__(self, game: GameFile, sheet: Sheet | None = None) -> None:
        self._game, self._numbers = game, {name: i for i, name in enumerate(game.tiles)}
        self.name, self.summary, self.default_size = game.name, game.summary, Size.parse(game.size)
        self.side_view = game.movement == "platformer"
        self.moves = PlatformRules.moves if self.side_view else MOVES
        if any(tile.patrol for tile in game.tiles.values()):
            self.moves = MOVES_WITH_WAIT
        if game.physics:
            self.moves = physics.MOVES | (physics.DASHES if game.physics.dash else {})
            self.walled, self.mechanics = not game.physics.pits, game.physics.mechanics
        self.floor = self._numbers[floors(game)[0]]
        self.border = self._numbers[game.border] if game.border else None
        ids = {name: Ids.parse(tile.id) for name, tile in game.tiles.items() if tile.id}
        self.tile_mapping = TileMapping(ids, sheet)

        self._entries = entries = _all_metrics(game)
        kinds = [entry.kind for entry in entries.values()]
        win = kinds.index("route" if "route" in kinds else "longest_path")
        self.win_metric = list(entries)[win]
        self._stops = entries[self.win_metric].through
        self.player = self._stops[0] if self._stops else ""
        self._keys = named_by(game, "opened_by")
        self.tiles = tuple(tile_of(game, name, self._stops) for name in game.tiles)
        self._rules = self._rules_of(game)
        self.metrics = tuple(self._metric(name, entry) for name, entry in entries.items())
        self._explored = [i for i, kind in enumerate(kinds) if self._is_explored(kind)]
        table = [self._row(entry) for entry in entries.values()]
        if self._stops:
            self.metrics += (Metric("out_of_reach", Range(0, 0), weight=0.5, in_goal=False),)
            table.append([batch.SHORT_BY, *[0] * (1 + MAX_STOPS)])
        if game.border:
            self.metrics += (BORDER_GAPS,)
            table.append([batch.BORDER, self._bits([game.border]), *[0] * MAX_STOPS])
        self._plan = self._planned(np.array(table, np.int64), win)
        self._most_stops = int(self._plan.metrics[:, 2].max())
        self.starts = _DRAFTED.get(drafted_terrain(game) or "")

    @property
    def tile_rules(self) -> TileRules | None:
        """The game's move, and the route that wins. A maze has none."""
        return self._rules if self._stops else None

    @functools.cached_property
    def planes(self) -> tuple[str, ...]:
        """Those of `measure`, and the explorer's where a player does more than walk or hop."""
        does_more = self._game.physics or self._rules.has_mechanics or self.switches
        return batch.PLANES + explorer_plane_names(self.switches) * bool(self._stops and does_more)

    @functools.cached_property
    def switches(self) -> Mapping[str, tuple[int | str, ...]]:
        """Also each tile that moves the player, or that opens or gives something."""
        does, is_plain = self._rules.traits, not (self._game.physics or self._rules.has_mechanics)
        plates = does[:, traits.HELD_BY] - 1
        tools = {
            tile.name: (number,)
            for number, tile in enumerate(self.tiles)
            if not is_plain and (does[number, _TOOLS].any() or number in plates)
        }
        asked = super().switches
        return {**asked, **{k: v for k, v in tools.items() if v not in asked.values()}}

    @property
    def designer(self) -> Designer | None:  # type: ignore[override]
        """The general one, where the goal turns on mechanics that no layout knows."""
        is_new = self._rules.has_mechanics or self._rules.has_abilities
        counts_uses = any(metric.kind == "uses" for metric in self.metrics)
        return GraphDesigner(self) if self._stops and (is_new or counts_uses) else None

    @property
    def maze_rules(self) -> TileRules:
        """How the player walks between tiles, where no route wins."""
        return self._rules

    def record(self) -> dict[str, Any]:
        game = self._game.model_dump(by_alias=True, exclude_unset=True)
        record: dict[str, Any] = {"toml": {"format_version": self._game.format_version} | game}
        if self._game.tileset and self.tile_mapping.sheet:
            record["picture"] = base64.b64encode(self.tile_mapping.sheet.png).decode()
        return record

    @property
    def usual_starts(self) -> Starts:
        """What `draw_starts` draws."""
        usual = "noise" if any(tile.start for tile in self.tiles) else "walls"
        kind = self._game.terrain or ("ledges" if self.side_view else usual)
        return self.starts or Terrain(kind, _counts)

    def draw_starts(self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        self.usual_starts.draw(self, grids, locks, streams, rows)

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> None:
        if planes.size or not self._reads_all:
            batch.measure(grids, rows, values, *self._given(grids, planes))
        reader, in_python = _reader_of(self) if self._explored else (None, [])
        for row in rows.tolist() if reader else ():
            if planes.size or not self._reads_all:
                reader.measure(grids[row], values[row], planes[row])  # type: ignore[union-attr]
            else:
                values[row, : len(self.metrics)] = _values(
                    self, grids.shape[1:], grids[row].tobytes()
                )
        for row in rows if in_python else ():
            self._finish(Inspection(self, grids[row]), in_python, values[row], planes[row])

    def measuring(self, planes: Bytes) -> Measuring | None:
        """Returns the kernel of `measure`, for search, unless it leaves any metric to Python."""
        given, (reader, in_python) = self._given(planes, planes), _reader_of(self)
        if in_python or not reader:
            return None if in_python else (batch.measure, given)
        own = planes, reader.table, NO_FAULTS, 0
        if self._reads_all and not planes.size:
            return reading.measure, own
        first = np.zeros((1, 1, 1), np.uint8), FIRST, FIRST[None]
        both = address_of(batch.measure, *first, *given), address_of(reading.measure, *first, *own)
        return reading.measure_after_batch, (*given, np.array([*both, *reader.table]))

    @property
    def reader(self) -> Reader | None:
        """What measures the metrics that `batch` leaves, as far as they are compiled."""
        return _reader_of(self)[0]

    def _given(self, grids: Bytes, planes: Bytes) -> tuple[Bytes, batch.Plan, Layout]:
        layout = layout_of(grids.shape[2], self.side_view, self._most_stops, len(self._keys))
        return planes, self._plan, layout

    def _is_explored(self, kind: str) -> bool:
        """Returns whether a kind of metric is measured by its function, and not in batches."""
        return kind not in batch.KIND_NUMBERS

    def _finish(self, look: Inspection, columns: list[int], values: Ints, planes: Bytes) -> None:
        """Measures what needs the plays of a maze, which are found in Python."""
        for index in columns:
            values[index], faults = read(look, metric := self.metrics[index])
            if planes.size and faults:
                cells = np.isin(look.grid, faults).ravel() if metric.kind == "needs" else faults
                planes.reshape(-1, planes.shape[2])[cells, batch.FAULT] = PLANE_ON

    def explain(self, grid: Bytes, metric: str) -> list[str]:
        found = self.metrics[self.metric_names.index(metric)]
        if found.kind == "border":
            return explain_border(self, grid)
        return explain(Inspection(self, grid), found)

    def obstacles(self, size: Size, goal: Mapping[str, Range]) -> Iterator[str]:
        return conflicts(self._game, self._entries, self._stops, goal, size.cells)

    def solve(self, grid: Bytes) -> Verdict:
        if not self._stops:
            return _MAZE.solve(self._as_maze(grid))
        try:
            for tile in map(self._numbers.__getitem__, self._stops):
                if self.tiles[tile].unique or self.tiles[tile].name == self.player:
                    self.only(grid, tile)
        except InputError as error:
            return Verdict("unplayable", str(error))
        return self._search(grid)

    def _search(self, grid: Bytes) -> Verdict:
        (moves, made), letters = self._rules.quick_win(grid, self.begin(grid)), list(self.moves)
        if moves:
            return self.proven(grid, "".join(letters[move] for move in moves))
        return self._cannot_reach(grid, made + 1)

    def _cannot_reach(self, grid: Bytes, stop: int, how: str = "") -> Verdict:
        name = self._stops[stop]
        places = np.argwhere(grid == self._numbers[name]).tolist()
        if len(places) != 1:
            return Verdict("unplayable", f"no {name} can be reached{how}")
        ((y, x),) = places
        return Verdict("unplayable", f"the {name} at {x},{y} cannot be reached{how}")

    def begin(self, grid: Bytes) -> PlayState:
        if not self._stops:
            return _MAZE.begin(self._as_maze(grid))
        self.only(grid, self._numbers[self.player])
        return self._rules.begin(grid)

    def move(self, grid: Bytes, state: PlayState, move: str) -> PlayState:
        if not self._stops:
            return _MAZE.move(self._as_maze(grid), state, move)
        return self._rules.move(grid, state, list(self.moves).index(move))[0]

    @property
    def plain_rules(self) -> "CompiledRules":
        """Its move where it has no route, for the metrics that explore its plays."""
        from pcgrl.problems.rules.plain_plays import PlainRules, explore_maze

        return PlainRules(explore_maze, self._plan.blocking)

    def referee(self) -> "Referee":
        """Returns its rules, for an export."""
        from pcgrl.problems.games.referees import game_file, maze, route
        from pcgrl.problems.portable import not_exportable
        from pcgrl.problems.refereeing.judging import measure_of

        measure, (reader, in_python) = game_file.measure_by_plan(self._plan), _reader_of(self)
        for index in in_python:
            why = f"the metric {self.metrics[index].name} plays a maze in plain Python"
            raise not_exportable(why, "leave it out, or give the game a route")
        measure = measure_of(reader, measure) if reader else measure
        if not self._stops:
            return maze.maze_referee(self.tiles, self._plan.blocking, measure)
        return route.route_referee(self, self._rules, self._rules.single, measure)

    def play_notes(self, grid: Bytes, states: Sequence[PlayState]) -> list[str]:
        return [*self._route_notes(states[-1]), *super().play_notes(grid, states)]

    def _route_notes(self, state: PlayState) -> list[str]:
        made = self._rules.stops_made(state.memory[0])
        health = [f"health {state.memory[1]} of {self._game.health}"] * bool(self._game.health)
        return [*health, *(f"next: {name}" for name in self._stops[made + 1 :][:1])]

    def _as_maze(self, grid: Bytes) -> Bytes:
        return (self._plan.blocking >> grid.astype(np.int64) & 1).astype(np.uint8)

    def _bits(self, names: Iterable[str]) -> int:
        return sum(1 << self._numbers[name] for name in set(names))

    def _rules_of(self, game: GameFile) -> TileRules:
        movement = HOPS if self.side_view else WALKS
        hidden = sum({self._traits(name)[traits.GRANTS] for name in game.tiles})
        jump = game.physics and physics.Jump(*game.physics.model_dump().values())._replace(
            hidden=hidden
        )
        return TileRules.of(
            self.tiles,
            [self._numbers[name] for name in self._stops] or [self.floor],
            dict(enumerate(map(self._traits, game.tiles))),
            health=game.health or 0,
            **({"movement": FLIES, "jump": jump} if jump else {"movement": movement}),
        )

    def _traits(self, name: str) -> dict[int, int]:
        tile, keys = self._game.tiles[name], {key: 1 << i for i, key in enumerate(self._keys)}
        return {
            traits.BLOCKS: tile.blocks,
            traits.DEADLY: tile.deadly,
            traits.KEY: keys.get(name, 0),
            traits.LOCK: keys.get(tile.opened_by or "", 0),
            traits.ONE_WAY: tile.one_way,
            traits.CLIMBABLE: tile.climbable,
            traits.BOUNCE: tile.bounce,
            traits.HEALTH: tile.heal - tile.damage,
            traits.COLLECT: tile.collect or (name in keys and tile.patrol is not None),
            traits.PATROL: (None, "left_right", "up_down").index(tile.patrol),
            traits.REACH: tile.reach if tile.patrol else 0,
            traits.GRANTS: 1 << traits.ABILITIES.index(tile.grants) if tile.grants else 0,
        } | self._traits_from_above(name)

    def _traits_from_above(self, name: str) -> dict[int, int]:
        game, tile = self._game, self._game.tiles[name]
        levers = {lever: 1 << i for i, lever in enumerate(named_by(game, "toggled_by"))}
        is_ground = not tile.count or tile.teleport or tile.arrow or tile.slippery or tile.crumbles
        is_plain = is_harmless(tile) and name not in (*levers, *self._keys, *self._stops)
        is_left = tile.pushable or tile.patrol or name == self.player
        return {
            traits.PUSHABLE: tile.pushable,
            traits.HELD_BY: self._numbers.get(tile.held_by or "", -1) + 1,
            traits.TOGGLED_BY: levers.get(tile.toggled_by or "", 0),
            traits.TELEPORT: tile.teleport,
            traits.ARROW: (None, *MOVES.values()).index(tile.arrow),
            traits.SLIPPERY: tile.slippery,
            traits.CRUMBLES: tile.crumbles,
            traits.SPENDS_KEY: tile.spends_key,
            traits.LEVER: levers.get(name, 0),
            traits.STARTS_OPEN: tile.starts_open,
            traits.SMALL_KEY: any(
                t.spends_key and t.opened_by == name for t in game.tiles.values()
            ),
            traits.BARE: any([is_ground and is_plain, is_left, name in named_by(game, "held_by")]),
            traits.FENCE: tile.is_wall or (tile.opens and not tile.patrol),
        }

    def _metric(self, name: str, entry: MetricEntry) -> Metric:
        stops = entry.through or (self._stops if entry.kind == "jumps" else ())
        legs = (max(1, len(stops) - 1) + len(self._keys)) * (LEGS_PER_STOP if self.side_view else 1)
        # With potions to fetch or arcs to follow, a shortest win is no chain of shortest walks.
        is_walk = KINDS[entry.kind].scales_with == "length" and not self._is_explored(entry.kind)
        metric = replace(entry.metric(name, self._parting()), legs=legs * is_walk)
        is_pair = name in self._game.tiles and self._game.tiles[name].teleport  # at any size
        return replace(metric, scales_with=None, spread=None) if is_pair else metric

    def _parting(self) -> tuple[str, ...]:
        """Returns the names of the tiles that part one region from another."""
        tiles = self._game.tiles.items()
        return tuple(name for name, t in tiles if t.is_wall or (t.deadly and not t.patrol))

    def _row(self, entry: MetricEntry) -> list[int]:
        kind = batch.ELSEWHERE
        if not self._is_explored(entry.kind):
            kind = batch.KIND_NUMBERS[entry.kind] + (entry.axis == "top_bottom")
        tiles = entry.tiles or entry.from_ or entry.through[:1]
        if entry.kind == "symmetry" and not tiles:
            tiles = [tile.name for tile in self.tiles if tile.solid]
        stops = [self._bits(entry.to)] if entry.to else [self._bits([s]) for s in entry.through[1:]]
        return [kind, self._bits(tiles), len(stops), *stops, *[0] * (MAX_STOPS - 1 - len(stops))]

    def _planned(self, table: Ints, win: int) -> batch.Plan:
        solid = self._bits(tile.name for tile in self.tiles if tile.solid)
        return batch.Plan(
            table,
            self._rules.traits,
            win,
            blocking=self._bits(self._parting()),
            ground=solid,
            unique=self._bits(tile.name for tile in self.tiles if tile.unique),
            falls=self.side_view,
            keys=len(self._keys),
        )


def _all_metrics(game: GameFile) -> dict[str, MetricEntry]:
    """Adds a metric for each tile's count, and a longest path if nothing else is a way to win."""
    entries = count_metrics(game) | game.metrics
    if not any(entry.kind in ("route", "longest_path") for entry in entries.values()):
        name = "longest_path"
        while name in entries:
            name = f"the_{name}"
        entries[name] = MetricEntry.model_validate({"kind": "longest_path"})
    return entries


@functools.lru_cache(maxsize=32)
def _reader_of(game: TomlGame) -> tuple[Reader | None, list[int]]:
    """Returns the game's `reader`, and the columns that are left to Python."""
    columns = range(len(game.metrics)) if game._reads_all else game._explored
    metrics = {i: game.metrics[i] for i in columns if is_compiled(game, game.metrics[i])}
    metrics = {
        i: each if each.kind else replace(each, kind=SHORT_BY) for i, each in metrics.items()
    }
    reader = Reader(game, metrics, game._explored) if metrics else None
    return reader, [index for index in columns if index not in metrics]


@functools.lru_cache(maxsize=256)  # a generated level is measured in its batch, and again by itself
def _values(game: TomlGame, shape: tuple[int, ...], tiles: bytes) -> Ints:
    values, reader = np.zeros(len(game.metrics), np.int64), game.reader
    assert reader
    reader.measure(np.frombuffer(tiles, np.uint8).reshape(shape), values)
    return values


@functools.lru_cache(maxsize=8)
def _counts(game: TomlGame, size: Size) -> dict[int, Range]:
    numbers, goal = game._numbers, game.goal(size)
    counted = [name for name, tile in game._game.tiles.items() if tile.number and name in goal]
    # Landmarks first, while there is room.
    return {numbers[name]: goal[name] for name in sorted(counted, key=lambda n: goal[n] != ONE)}
