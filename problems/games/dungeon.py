"""The published dungeon task: a long way to the exit, through most of the enemies."""

from collections.abc import Callable, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pcgrl.core import InputError, Metric, PlayState, Range, Size, Tile, Verdict
from pcgrl.core.arrays import PLANE_ON, Bytes, Cells, Ints
from pcgrl.core.tuning import Published, RangeEnd, Tuning
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.builders.dungeon import GAUNTLETS
from pcgrl.problems.games.played_by_tiles import PlayedByTiles
from pcgrl.problems.measures.counting import survey
from pcgrl.problems.measures.floods import (
    EMPTY,
    REGION_PLANES,
    SOLID,
    draw_region_planes,
    load,
    new_board,
)
from pcgrl.problems.measures.regions import regions_of
from pcgrl.problems.rules import traits
from pcgrl.problems.rules.tile_rules import TileRules
from pcgrl.problems.rules.walking import (
    FAR,
    MOVES,
    draw_distances,
    draw_ways,
    offset,
    spelt,
    walk_from,
)
from pcgrl.problems.solving import state_table
from pcgrl.problems.solving.breadth_first import (
    CAPPED,
    NO_WIN,
    NOWHERE,
    Search,
    explore,
    moves_to,
    new_search,
    step_back,
)
from pcgrl.problems.solving.capped import CappedProblem, Outcome, measure_up_to
from pcgrl.problems.solving.state_table import FIRST_FLAG, Table, has_flag, new_table, place_of
from pcgrl.problems.starts.noise import Noise
from pcgrl.problems.starts.walls import Scatter, Walls

if TYPE_CHECKING:
    from pcgrl.problems.portable import Referee

PLAYER, EXIT, POTION, TREASURE, GOBLIN, OGRE = range(2, 8)
FULL_HEALTH = 5
_HEALS, _GOBLIN_HURTS, _OGRE_HURTS = 2, 1, 2
_HEALTHS = 8  # the place in a state is `cell * _HEALTHS + health`
# Columns of `values`, in the order of `metrics`.
_PLAYERS, _EXITS, _POTIONS, _TREASURES, _ENEMIES, _REGIONS = range(6)
_SOLUTION_LENGTH, _KILLS, _KILLED_PERCENT, _OUT_OF_REACH, _STATES_OPENED = range(6, 11)
_FROM_PLAYER, _FROM_EXIT, _WAY_TO_EXIT, _ROUTE = range(3, 7)
_LOOT = Scatter(POTION, 0.018), Scatter(TREASURE, 0.026)
# With no enemy pinned, a policy clears all but one.
_FOES = Scatter(GOBLIN, 0.02), Scatter(GOBLIN, 0.01, True), Scatter(OGRE, 0.008, True)


class Dungeon(CappedProblem, PlayedByTiles):
    """Enemies cost health and potions restore it. The player wins on the exit, alive."""

    name = "dungeon"
    summary = "published task: fight through goblins and ogres to the exit"
    version = 2
    metrics_added = MappingProxyType({2: ("states_opened",)})
    default_size = Size(7, 11)
    tiles = (
        Tile("empty", ".", start=0.4),
        Tile("solid", "#", start=0.4, solid=True),
        Tile("player", "@", start=0.02, unique=True),
        Tile("exit", "E", start=0.02, unique=True),
        Tile("potion", "!", start=0.03, collectible=True),
        Tile("treasure", "$", start=0.03, collectible=True),
        Tile("goblin", "g", start=0.05, collectible=True),
        Tile("ogre", "o", start=0.05, collectible=True),
    )
    starts = Noise()
    generation_starts = Walls(0.33, (PLAYER, EXIT), (*_LOOT, *_FOES), most_rooms=3)
    metrics = (
        Metric("players", Range(1, 1), weight=3, counts=("player",)),
        Metric("exits", Range(1, 1), weight=3, counts=("exit",)),
        Metric(
            "potions",
            Range(0, 2),
            weight=0.5,
            in_goal=False,
            scales_with="area",
            counts=("potion",),
        ),
        Metric(
            "treasures",
            Range(0, 3),
            weight=0.5,
            in_goal=False,
            scales_with="area",
            counts=("treasure",),
        ),
        Metric(
            "enemies",
            Range(1, 6),
            weight=2,
            scales_with="area",
            counts=("goblin", "ogre"),
            spread=(1, 6),
        ),
        Metric("regions", Range(1, 1), weight=3, parted_by=("solid",)),
        Metric("solution_length", Range(20), weight=0.5, scales_with="length", spread=(14, 40)),
        Metric("kills"),
        Metric("killed_percent", Range(51), weight=0.08, is_percent=True),
        Metric("out_of_reach", Range(0, 0), in_goal=False),
        Metric("states_opened", weight=0.05),
    )
    builder = GAUNTLETS
    moves = MOVES
    planes = (*REGION_PLANES, "from_player", "from_exit", "way_to_exit", "route")
    tuning = Tuning(
        mends="always",
        foes=(GOBLIN, OGRE),
        training={
            "any": {"starts": "mixed"},  # `evaluate` uses the one kind, and `generate` the other
            "wide": {"network.width": 32, "ppo.gamma": 0.98, "ppo.ent_coef": 0.04},
            "imitation": {"symmetric": True},
        },
        published=Published(
            {
                "target_solution": RangeEnd("solution_length", "low"),
                "target_col_enemies": RangeEnd("killed_percent", "low", plus=1),
                "max_enemies": RangeEnd("enemies", "high"),
                "max_potions": RangeEnd("potions", "high", in_goal=False),
                "max_treasures": RangeEnd("treasures", "high", in_goal=False),
            },
            options=("solver_power",),
        ),
    )

    @property
    def measure_kernel(self) -> Callable[..., int]:
        return _measure

    def judge(self, grid: Bytes, outcome: Outcome) -> Verdict:
        try:
            _, (x, y) = self.only(grid, PLAYER), self.only(grid, EXIT)
        except InputError as error:
            return Verdict("unplayable", str(error))
        if len(outcome.moves):
            return self.proven(grid, spelt(outcome.moves))
        alive = " alive" * (outcome.metrics["out_of_reach"] == 1)
        return Verdict("unplayable", f"the exit at {x},{y} cannot be reached{alive}")

    def referee(self) -> "Referee":
        """Returns its rules, for an export."""
        from pcgrl.problems.games.referees.capped import measure_and_solve
        from pcgrl.problems.refereeing.playing import play_of

        return play_of(self, self.tile_rules).referee(*measure_and_solve(self))

    @cached_property
    def tile_rules(self) -> TileRules:
        changes = {POTION: _HEALS, GOBLIN: -_GOBLIN_HURTS, OGRE: -_OGRE_HURTS}
        does = {tile: {traits.HEALTH: change} for tile, change in changes.items()}
        return self._rules([EXIT], does, health=FULL_HEALTH)

    def play_notes(self, grid: Bytes, states: Sequence[PlayState]) -> list[str]:
        health = states[-1].memory[1]
        return [f"health {health} of {FULL_HEALTH}", *super().play_notes(grid, states)]


class _World(NamedTuple):
    """By cell of a Board, but for the first three. A state has a flag for each thing used up."""

    table: Table
    stride: int
    hurries: bool  # only moves that bring the exit nearer are tried
    tiles: Cells
    flags: Cells  # 0 where there is nothing to use up
    from_exit: Cells


@lean_kernel
def _follow(world: _World, state: int, move: int) -> tuple[int, int]:
    cell, health = divmod(place_of(world.table, state), _HEALTHS)
    ahead = cell + offset(world.stride, move)
    if world.from_exit[ahead] >= (world.from_exit[cell] if world.hurries else FAR):
        return NOWHERE, 0
    flag = world.flags[ahead]
    tile = world.tiles[ahead] if flag and not has_flag(world.table, state, flag) else EMPTY
    health = min(FULL_HEALTH, health + _HEALS * (tile == POTION))
    health -= _GOBLIN_HURTS * (tile == GOBLIN) + _OGRE_HURTS * (tile == OGRE)
    if health <= 0:
        return NOWHERE, 0
    state_table.draft(world.table, state, ahead * _HEALTHS + health)
    if tile != EMPTY:
        state_table.flip(world.table, flag)
    return state_table.number(world.table), int(tile >= GOBLIN)


@lean_kernel
def _has_won(world: _World, state: int) -> bool:
    return bool(world.from_exit[place_of(world.table, state) // _HEALTHS] == 0)


@kernel
def _best_win(search: Search, table: Table, grid: Bytes, scratch: Cells, player: int) -> int:
    tiles, flags, from_exit = scratch[0], scratch[1], scratch[2]
    stride, things = grid.shape[1] + 2, 0
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            cell, tile = (y + 1) * stride + x + 1, grid[y, x]
            counts = (tile == POTION or tile >= GOBLIN) and from_exit[cell] < FAR
            tiles[cell], flags[cell] = tile, (FIRST_FLAG + things) * counts
            things += counts
    win = NO_WIN
    # If one of the shortest walks can be survived, the many detours need no look.
    for hurries in (True, False):
        if win == NO_WIN:
            state_table.clear(table, things, player * _HEALTHS + FULL_HEALTH)
            world = _World(table, stride, hurries, tiles, flags, from_exit)
            win = explore(search, world, state_table.number(table), 4, _follow, _has_won, False)[1]
    return win


@kernel
def _measure(grids: Bytes, rows: Ints, values: Ints, planes: Bytes, cap: int, moves: Bytes) -> int:
    return measure_up_to(_measure_within, grids, rows, values, planes, cap, moves)


@kernel
def _measure_within(
    room: int, grids: Bytes, rows: Ints, values: Ints, planes: Bytes
) -> tuple[Ints, Bytes]:
    height, width = grids.shape[1:]
    board, counts, places = new_board(height, width), np.empty(8, np.int64), np.empty(8, np.int64)
    search, table = new_search(room), new_table(room, height * width)
    scratch = np.empty((4, len(board.visits)), np.int32)
    from_exit, from_player = scratch[2], scratch[3]
    capped, capped_count, win = np.empty_like(rows), 0, NO_WIN
    regions = regions_of(board, grids, rows, 1 << SOLID)
    for i, row in enumerate(rows):
        grid, out = grids[row], values[row]
        survey(board, grid, counts, places)
        out[_PLAYERS], out[_EXITS] = counts[PLAYER], counts[EXIT]
        out[_POTIONS], out[_TREASURES] = counts[POTION], counts[TREASURE]
        out[_ENEMIES] = enemies = counts[GOBLIN] + counts[OGRE]
        out[_REGIONS] = regions[i]
        has_player, has_exit, walk, win = counts[PLAYER] == 1, counts[EXIT] == 1, FAR, NO_WIN
        if planes.size or (has_player and has_exit):
            load(board, grid, 1 << SOLID)
        if has_exit and (has_player or planes.size):
            walk_from(board, places[EXIT], from_exit)
            walk = from_exit[places[PLAYER]] if has_player else FAR
        if walk < FAR:
            win = _best_win(search, table, grid, scratch, places[PLAYER])
        capped[capped_count] = row
        capped_count += win == CAPPED
        out[_SOLUTION_LENGTH] = search.length[win] if win >= 0 else 0
        out[_KILLS] = search.tally[win] if win >= 0 else 0
        # Rounded up, so that 51 is exactly "more than half".
        out[_KILLED_PERCENT] = -(-100 * out[_KILLS] // max(1, enemies))
        out[_OUT_OF_REACH] = (win < 0) + (walk == FAR)
        out[_STATES_OPENED] = state_table.count(table) if win >= 0 else 0
        if not planes.size:
            continue
        drawn = planes[row]
        draw_region_planes(board, drawn)
        if has_exit:
            draw_distances(from_exit, drawn, _FROM_EXIT)
        if has_player:
            walk_from(board, places[PLAYER], from_player)
            draw_distances(from_player, drawn, _FROM_PLAYER)
            draw_ways(from_player, from_exit, walk, drawn, _WAY_TO_EXIT)
        state = win
        while state > 0:
            y, x = divmod(place_of(table, state) // _HEALTHS, board.stride)
            drawn[y - 1, x - 1, _ROUTE] = PLANE_ON
            state = step_back(search, state)[0]
    return capped[:capped_count], moves_to(search, win)
