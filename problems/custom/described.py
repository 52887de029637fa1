"""The game that a TOML file describes."""

import base64
import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pcgrl.core import InputError, Metric, PlayState, Problem, Range, Size, Tile, Verdict
from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.core.metric import ANY
from pcgrl.core.tile_mapping import Ids, Sheet, TileMapping
from pcgrl.problems.custom import measures
from pcgrl.problems.custom.schema import MAX_STOPS, GameFile, MetricEntry, TileEntry, is_floor
from pcgrl.problems.custom.travel import (
    Trip,
    build_walls,
    has_won,
    layout_of,
    parts_of,
    step,
    travel,
)
from pcgrl.problems.games.maze import Maze
from pcgrl.problems.games.platformer import PlatformRules
from pcgrl.problems.rules.jumping import LEGS_PER_STOP
from pcgrl.problems.rules.walking import MOVES
from pcgrl.problems.solving.breadth_first import NO_WIN, moves_to, new_search
from pcgrl.problems.starts.furnishing import place_counted
from pcgrl.problems.starts.terrain import draw_terrain

_ONE = Range(1, 1)
_MAZE = Maze()
# kind -> its number in the kernel, its usual weight and target, and what it scales with
_KINDS: dict[str, tuple[int, float, Range, Any]] = {
    "count": (measures.COUNT, 2, ANY, "area"),
    "regions": (measures.REGIONS, 3, _ONE, None),
    "route": (measures.ROUTE, 0.5, Range(1), "length"),
    "jumps": (measures.JUMPS, 1, ANY, "length"),
    "nearest": (measures.NEAREST, 1, ANY, "length"),
    "longest_path": (measures.LONGEST_PATH, 1, Range(1), "length"),
    "on_ground": (measures.ON_GROUND, 0.2, Range(100, 100), None),
    "reachable": (measures.REACHABLE, 0.03, Range(100, 100), None),
    "symmetry": (measures.ACROSS, 0.5, Range(100, 100), None),
}


class DescribedGame(Problem):
    """Its first route is the way to win. With none, it is played as a maze."""

    planes = measures.PLANES

    def __init__(self, game: GameFile, sheet: Sheet | None = None) -> None:
        self._game, self._numbers = game, {name: i for i, name in enumerate(game.tiles)}
        self.name, self.summary, self.default_size = game.name, game.summary, Size.parse(game.size)
        self.side_view = game.movement == "platformer"
        self.moves = PlatformRules.moves if self.side_view else MOVES
        self.floor = next(i for i, tile in enumerate(game.tiles.values()) if is_floor(tile))
        ids = {name: Ids.parse(tile.id) for name, tile in game.tiles.items() if tile.id}
        self.tile_mapping = TileMapping(ids, sheet)

        entries = _all_metrics(game)
        kinds = [entry.kind for entry in entries.values()]
        win = kinds.index("route" if "route" in kinds else "longest_path")
        self.win_metric = list(entries)[win]
        self._stops = entries[self.win_metric].through
        self.player = self._stops[0] if self._stops else ""
        self._keys = sorted({tile.opened_by for tile in game.tiles.values() if tile.opened_by})
        self.tiles = tuple(self._tile(name, tile) for name, tile in game.tiles.items())
        self.metrics = tuple(self._metric(name, entry) for name, entry in entries.items())
        table = [self._row(entry) for entry in entries.values()]
        if self._stops:
            self.metrics += (Metric("out_of_reach", Range(0, 0), weight=0.5, in_goal=False),)
            table.append([measures.SHORT_BY, *[0] * (1 + MAX_STOPS)])
        self._plan = self._planned(np.array(table, np.int64), win)
        self._most_stops = int(self._plan.metrics[:, 2].max())

    def record(self) -> dict[str, Any]:
        game = self._game.model_dump(by_alias=True, exclude_unset=True)
        record: dict[str, Any] = {"toml": {"format_version": self._game.format_version} | game}
        if self._game.tileset and self.tile_mapping.sheet:
            record["picture"] = base64.b64encode(self.tile_mapping.sheet.png).decode()
        return record

    def draw_starts(self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints) -> None:
        if self.starts:
            super().draw_starts(grids, locks, streams, rows)
            return
        usual = "noise" if any(tile.start for tile in self.tiles) else "walls"
        kind = self._game.terrain or ("ledges" if self.side_view else usual)
        draw_terrain(self, kind, grids, locks, streams, rows)
        place_counted(self, _counts(self, Size(*grids.shape[:0:-1])), grids, locks, streams, rows)

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> None:
        layout = layout_of(grids.shape[2], self.side_view, self._most_stops, len(self._keys))
        measures.measure(self._plan, layout, grids, rows, values, planes)

    def solve(self, grid: Bytes) -> Verdict:
        if not self._stops:
            return _MAZE.solve(self._as_maze(grid))
        try:
            for tile in map(self._numbers.__getitem__, self._stops):
                if self.tiles[tile].unique:
                    self.only(grid, tile)
            x, y, *_ = self.begin(grid)
        except InputError as error:
            return Verdict("unplayable", str(error))
        trip = self._trip(grid)
        search = new_search(len(grid) << trip.layout.y)
        reached, win = travel(search, trip, x, y, False)
        if win != NO_WIN:
            return self.proven(
                grid, "".join(map(list(self.moves).__getitem__, moves_to(search, win)))
            )
        made = (search.queue[:reached] & (1 << trip.layout.keys) - 1).max() >> trip.layout.stop
        name = self._stops[made + 1]
        places = np.argwhere(grid == self._numbers[name]).tolist()
        if len(places) != 1:
            return Verdict("unplayable", f"no {name} can be reached")
        return Verdict(
            "unplayable", f"the {name} at {places[0][1]},{places[0][0]} cannot be reached"
        )

    def begin(self, grid: Bytes) -> PlayState:
        if not self._stops:
            return _MAZE.begin(self._as_maze(grid))
        (x, y), layout = self.only(grid, self._numbers[self.player]), self._trip(grid).layout
        return PlayState(x, y, memory=(y << layout.y | x << layout.x,))

    def move(self, grid: Bytes, state: PlayState, move: str) -> PlayState:
        if not self._stops:
            return _MAZE.move(self._as_maze(grid), state, move)
        trip = self._trip(grid)
        after, _, dies = step(trip, state.memory[0], list(self.moves).index(move))
        x, y, *_ = parts_of(trip.layout, after)
        if dies:
            return PlayState(x, y, "lost", (after,))
        return PlayState(x, y, "won" if has_won(trip, after) else "playing", (after,))

    def play_notes(self, grid: Bytes, states: Sequence[PlayState]) -> list[str]:
        made = parts_of(self._trip(grid).layout, states[-1].memory[0])[3] if self._stops else 0
        next_stop = [f"next: {name}" for name in self._stops[made + 1 :][:1]]
        return [*next_stop, *super().play_notes(grid, states)]

    def _as_maze(self, grid: Bytes) -> Bytes:
        return (self._plan.blocking >> grid.astype(np.int64) & 1).astype(np.uint8)

    def _trip(self, grid: Bytes) -> Trip:
        return _trip_in(self, grid.shape, grid.tobytes())

    def _bits(self, names: Iterable[str]) -> int:
        return sum(1 << self._numbers[name] for name in set(names))

    def _tile(self, name: str, tile: TileEntry) -> Tile:
        roles = {
            "player": name == self.player,
            "exit": [name] == self._stops[-1:] and not tile.opened_by,
            "door": bool(tile.opened_by),
            "key": name in self._keys,
            "spike": tile.deadly,
        }
        return Tile(
            name,
            tile.char,
            start=tile.start,
            unique=tile.count == "1",
            grounded=any(
                entry.kind == "on_ground" and name in entry.tiles and entry.target in (None, "100")
                for entry in self._game.metrics.values()
            ),
            solid=tile.blocks and not tile.opened_by,
            collectible=tile.collect or name in self._keys,
            sprite=tile.sprite or "",
            role=next((role for role, plays in roles.items() if plays), ""),
        )

    def _metric(self, name: str, entry: MetricEntry) -> Metric:
        _, weight, usual, scale = _KINDS[entry.kind]
        target = usual if entry.target is None else Range.parse(entry.target)
        is_landmark, spread = entry.kind == "count" and target == _ONE, None
        if scale and not is_landmark and entry.in_goal and target.low > 1:
            most = 1.3 * target.high if math.isfinite(target.high) else 1.7 * target.low
            spread = math.ceil(0.6 * target.low), math.ceil(most)
        stops = entry.through or (self._stops if entry.kind == "jumps" else ())
        legs = (max(1, len(stops) - 1) + len(self._keys)) * (LEGS_PER_STOP if self.side_view else 1)
        return Metric(
            name,
            target,
            weight + is_landmark if entry.weight is None else entry.weight,
            entry.in_goal,
            None if is_landmark or entry.target is None else scale,
            spread=spread,
            counts=tuple(entry.tiles) if entry.kind == "count" else (),
            legs=legs * (scale == "length"),
            is_percent=entry.kind in ("on_ground", "symmetry", "reachable"),
            parted_by=tuple(self._parting()) if entry.kind == "regions" else (),
            zero_is_none=entry.kind in ("route", "nearest", "longest_path"),
        )

    def _parting(self) -> list[str]:
        """Returns the names of the tiles that part one region from another."""
        return [t.name for t in self.tiles if t.solid or self._game.tiles[t.name].deadly]

    def _row(self, entry: MetricEntry) -> list[int]:
        kind = _KINDS[entry.kind][0] + (entry.axis == "top_bottom")
        tiles = entry.tiles or entry.from_ or entry.through[:1]
        if entry.kind == "symmetry" and not tiles:
            tiles = [tile.name for tile in self.tiles if tile.solid]
        stops = [self._bits(entry.to)] if entry.to else [self._bits([s]) for s in entry.through[1:]]
        return [kind, self._bits(tiles), len(stops), *stops, *[0] * (MAX_STOPS - 1 - len(stops))]

    def _planned(self, table: Ints, win: int) -> measures.Plan:
        tiles, keys = self._game.tiles, {name: 1 << i for i, name in enumerate(self._keys)}
        traits = [
            (tile.blocks, tile.deadly, keys.get(name, 0), keys.get(tile.opened_by or "", 0))
            for name, tile in tiles.items()
        ]
        solid = self._bits(tile.name for tile in self.tiles if tile.solid)
        return measures.Plan(
            table,
            np.array(traits, np.int64),
            win,
            blocking=self._bits(self._parting()),
            ground=solid,
            unique=self._bits(tile.name for tile in self.tiles if tile.unique),
            falls=self.side_view,
            keys=len(keys),
        )


def _all_metrics(game: GameFile) -> dict[str, MetricEntry]:
    """With one for each tile's count, and a longest path where nothing else is a way to win."""
    entries = {
        name: MetricEntry.model_validate({"kind": "count", "tiles": name, "target": tile.count})
        for name, tile in game.tiles.items()
        if tile.count
    } | game.metrics
    if not any(entry.kind in ("route", "longest_path") for entry in entries.values()):
        entries["longest_path"] = MetricEntry.model_validate({"kind": "longest_path"})
    return entries


@functools.lru_cache(maxsize=8)
def _counts(game: DescribedGame, size: Size) -> dict[int, Range]:
    numbers, goal = game._numbers, game.goal(size)
    counted = [name for name, tile in game._game.tiles.items() if tile.count and name in goal]
    # Landmarks first, while there is room.
    return {numbers[name]: goal[name] for name in sorted(counted, key=lambda n: goal[n] != _ONE)}


@functools.lru_cache(maxsize=4)  # a replay asks at every move
def _trip_in(game: DescribedGame, shape: tuple[int, ...], tiles: bytes) -> Trip:
    plan, grid = game._plan, np.frombuffer(tiles, np.uint8).reshape(shape).copy()
    walls = np.empty((1 << plan.keys, *shape), np.uint8)
    build_walls(grid, plan.traits, 0, walls)
    layout = layout_of(shape[1], plan.falls, game._most_stops, plan.keys)
    stops = plan.metrics[plan.win, 3 : 2 + len(game._stops)]
    return Trip(grid, walls, plan.traits, stops, layout, plan.falls)
