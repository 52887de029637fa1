"""The published adventure task: a key and a door far apart, and no enemy near the start."""

from functools import cached_property, partial
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from pcgrl.core import Metric, Range, Size, Tile, Verdict
from pcgrl.core.arrays import PLANE_ON, Bytes, Cells, Ints
from pcgrl.core.problem import Builder
from pcgrl.core.tile import Spelling
from pcgrl.core.tuning import Published, RangeEnd, Tuning
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.builders.draft import Redrawn
from pcgrl.problems.builders.zelda import furnish
from pcgrl.problems.games.played_by_tiles import PlayedByTiles
from pcgrl.problems.measures.counting import survey
from pcgrl.problems.measures.floods import REGION_PLANES, SOLID, draw_region_planes, load, new_board
from pcgrl.problems.measures.measuring import Measuring
from pcgrl.problems.measures.regions import regions_of
from pcgrl.problems.rules import traits
from pcgrl.problems.rules.tile_rules import TileRules
from pcgrl.problems.rules.walking import (
    FAR,
    MOVES,
    draw_distances,
    draw_ways,
    nearest,
    offset,
    walk_from,
    walk_to_nearest,
)
from pcgrl.problems.starts.noise import Noise
from pcgrl.problems.starts.walls import Scatter, Walls

if TYPE_CHECKING:
    from pcgrl.problems.portable import Referee

PLAYER, KEY, DOOR, BAT, SCORPION, SPIDER = range(2, 8)
_HOSTILE = 1 << BAT | 1 << SCORPION | 1 << SPIDER
_BLOCKING = 1 << SOLID | 1 << DOOR
_SAFE_DISTANCE = 4
# Columns of `values`, in the order of `metrics`.
_PLAYERS, _KEYS, _DOORS, _ENEMIES, _REGIONS, _NEAREST_ENEMY, _PATH_LENGTH = range(7)
_TO_KEY, _TO_DOOR = range(7, 9)
_FROM_PLAYER, _FROM_KEY, _FROM_DOOR, _NEAR_PLAYER, _WAY_TO_KEY, _WAY_TO_DOOR = range(3, 9)
_FURNISH = partial(furnish, player=PLAYER, key=KEY, door=DOOR, enemies=(BAT, SPIDER))


class Zelda(PlayedByTiles):
    """The player wins on the door, which blocks the way until the key is held."""

    name = "zelda"
    summary = "published task: a key and a door among walls and enemies"
    version = 2
    metrics_added = MappingProxyType({2: ("to_key", "to_door")})
    default_size = Size(11, 7)
    tiles = (
        Tile("empty", ".", start=0.58),
        Tile("solid", "#", start=0.3, solid=True),
        Tile("player", "@", start=0.02, unique=True),
        Tile("key", "k", start=0.02, unique=True, collectible=True),
        Tile("door", "D", start=0.02, unique=True),
        Tile("bat", "b", start=0.02),
        Tile("scorpion", "s", start=0.02),
        Tile("spider", "x", start=0.02),
    )
    starts = Noise()
    generation_starts = Walls(
        0.26,
        (PLAYER, KEY, DOOR),
        tuple(Scatter(tile, 0.014) for tile in (BAT, SCORPION, SPIDER)),
        most_rooms=4,
    )
    metrics = (
        Metric("players", Range(1, 1), weight=3, counts=("player",)),
        Metric("keys", Range(1, 1), weight=3, counts=("key",)),
        Metric("doors", Range(1, 1), weight=3, counts=("door",)),
        Metric(
            "enemies",
            Range(2, 5),
            weight=2,
            scales_with="area",
            counts=("bat", "scorpion", "spider"),
            spread=(1, 8),
        ),
        Metric("regions", Range(1, 1), weight=3, parted_by=("solid", "door")),
        Metric(
            "nearest_enemy",
            Range(_SAFE_DISTANCE),
            scales_with="length",
            spread=(2, 9),
            legs=1,
            zero_is_none=True,
        ),
        Metric("path_length", Range(16), weight=0.5, scales_with="length", spread=(12, 44), legs=2),
        Metric("to_key", weight=0.5, scales_with="length", spread=(4, 22), legs=1),
        Metric("to_door", weight=0.5, scales_with="length", spread=(4, 22), legs=1),
    )
    moves = MOVES
    win_metric = "path_length"
    planes = (
        *REGION_PLANES,
        *("from_player", "from_key", "from_door", "near_player", "way_to_key", "way_to_door"),
    )
    spelling = Spelling("GVGAI zelda", tuple(".wA+g132"))
    builder = Builder((Redrawn(_FURNISH),) * 4, patience=8)
    tuning = Tuning(
        mends="never",
        training={
            "any": {"starts": "mixed"},  # `evaluate` uses the one kind, and `generate` the other
            "imitation": {"symmetric": True},
            # It soon learns a favourite cell for the player. Entropy and labels spread it out.
            "from_tiles": {
                "imitation.share": 0.85, "ppo.ent_coef": 0.03, "ppo.ent_decay": 0.5,
                # Its misses were stray edits, loops, and landmarks that only a move could part.
                "temperature": 2, "network.edits_per_cell": 3, "imitation.moves": 16,
            },
        },
        published=Published(
            {
                "target_path": RangeEnd("path_length", "low"),
                "target_enemy_dist": RangeEnd("nearest_enemy", "low"),
                "max_enemies": RangeEnd("enemies", "high"),
            },
            view=22,
        ),
    )  # fmt: skip

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> None:
        _measure(grids, rows, values, planes, self._near(grids))

    def _near(self, batch: Bytes) -> int:
        return int(_SAFE_DISTANCE * (batch.shape[1] + batch.shape[2]) // sum(self.default_size))

    def measuring(self, planes: Bytes) -> Measuring:
        """Returns the kernel of `measure`, for search."""
        return _measure, (planes, self._near(planes))

    def solve(self, grid: Bytes) -> Verdict:
        return self._solve_with_key(grid, KEY, DOOR)

    def referee(self) -> "Referee":
        """Returns its rules, for an export."""
        from pcgrl.problems.games.referees import parts, route

        measure = parts.measure_by(_measure, len(self.metrics), 0)
        return route.route_referee(
            self, self.tile_rules, 1 << PLAYER | 1 << KEY | 1 << DOOR, measure
        )

    @cached_property
    def tile_rules(self) -> TileRules:
        return self._rules([DOOR], {KEY: {traits.KEY: 1}, DOOR: {traits.LOCK: 1}})


@kernel
def _measure(grids: Bytes, rows: Ints, values: Ints, planes: Bytes, near: int) -> None:
    """Measures by floods, which are quicker than the search."""
    height, width = grids.shape[1:]
    board, counts, places = new_board(height, width), np.empty(8, np.int64), np.empty(8, np.int64)
    walks = np.empty((3, len(board.visits)), np.int32)
    from_player, from_key, from_door = walks[0], walks[1], walks[2]
    regions = regions_of(board, grids, rows, _BLOCKING)
    for i, row in enumerate(rows):
        grid, out = grids[row], values[row]
        survey(board, grid, counts, places)
        out[_PLAYERS], out[_KEYS], out[_DOORS] = counts[PLAYER], counts[KEY], counts[DOOR]
        out[_ENEMIES] = counts[BAT] + counts[SCORPION] + counts[SPIDER]
        out[_REGIONS] = regions[i]
        out[_NEAREST_ENEMY] = out[_PATH_LENGTH] = out[_TO_KEY] = out[_TO_DOOR] = 0
        has_player, has_key, has_door = out[_PLAYERS] == 1, out[_KEYS] == 1, out[_DOORS] == 1
        to_key = to_door = FAR
        if has_player or planes.size:
            load(board, grid, _BLOCKING)
        if not (planes.size or (has_player and has_key and has_door)):
            if has_player:
                out[_NEAREST_ENEMY] = walk_to_nearest(board, grid, places[PLAYER], _HOSTILE)
            continue
        if has_key:
            walk_from(board, places[KEY], from_key)
            for move in range(4 * has_door):
                to_door = min(to_door, from_key[places[DOOR] + offset(board.stride, move)] + 1)
        if has_player:
            walk_from(board, places[PLAYER], from_player)
            out[_NEAREST_ENEMY] = nearest(grid, from_player, _HOSTILE)
            to_key = from_player[places[KEY]] if has_key else FAR
        if to_key + to_door < FAR:
            out[_PATH_LENGTH], out[_TO_KEY], out[_TO_DOOR] = to_key + to_door, to_key, to_door
        if not planes.size:
            continue
        drawn = planes[row]
        draw_region_planes(board, drawn)
        if has_player:
            draw_distances(from_player, drawn, _FROM_PLAYER)
            _draw_near(from_player, near, drawn)
        if has_key:
            draw_distances(from_key, drawn, _FROM_KEY)
            draw_ways(from_player, from_key, to_key, drawn, _WAY_TO_KEY)
        if has_door:
            load(board, grid, 1 << SOLID)
            walk_from(board, places[DOOR], from_door)
            draw_distances(from_door, drawn, _FROM_DOOR)
            draw_ways(from_key, from_door, to_door, drawn, _WAY_TO_DOOR)


@lean_kernel
def _draw_near(from_player: Cells, near: int, planes: Bytes) -> None:
    for y in range(planes.shape[0]):
        for x in range(planes.shape[1]):
            moves = from_player[np.uintp((y + 1) * (planes.shape[1] + 2) + x + 1)]
            planes[y, x, _NEAR_PLAYER] = PLANE_ON * (moves < near)
