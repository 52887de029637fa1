"""The published puzzle task: a few crates that take many moves to push onto their targets."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from pcgrl.core import InputError, Metric, PlayState, Range, Size, Tile, Verdict
from pcgrl.core.arrays import PLANE_ON, Bytes, Ints
from pcgrl.core.tile import Spelling
from pcgrl.core.tuning import Published, RangeEnd, Tuning
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.builders.sokoban import BACKWARD_PLAY
from pcgrl.problems.measures.counting import survey
from pcgrl.problems.measures.floods import (
    REGION_PLANES,
    SOLID,
    draw_region_planes,
    load,
    new_board,
)
from pcgrl.problems.measures.regions import regions_of
from pcgrl.problems.rules.any_win import any_win
from pcgrl.problems.rules.pushes import mark_pushes
from pcgrl.problems.rules.pushing import (
    CRATE,
    CRATE_ON_TARGET,
    PLAYER,
    PLAYER_ON_TARGET,
    TARGET,
    Warehouse,
    best_win,
    first_dead_crate,
    new_warehouse,
    occupant,
    stock,
)
from pcgrl.problems.rules.pushing_play import find_crates, step, with_crates
from pcgrl.problems.rules.walking import (
    LETTERS,
    MOVES,
    draw_distances,
    offset,
    spelt,
    walk_from,
)
from pcgrl.problems.solving import state_table
from pcgrl.problems.solving.breadth_first import (
    CAPPED,
    NO_WIN,
    Search,
    moves_to,
    new_search,
    step_back,
)
from pcgrl.problems.solving.capped import CappedProblem, Outcome, measure_up_to
from pcgrl.problems.solving.state_table import place_of
from pcgrl.problems.starts.noise import Noise
from pcgrl.problems.starts.walls import Scatter, Walls

if TYPE_CHECKING:
    from pcgrl.problems.portable import Referee
    from pcgrl.problems.solving.compiled import CompiledRules

# Columns of `values`, in the order of `metrics`.
_PLAYERS, _CRATES, _TARGETS, _REGIONS, _SOLUTION_LENGTH = range(5)
_PUSHES, _UNPAIRED, _OUT_OF_REACH, _CRATE_CHANGES, _STATES_OPENED = range(5, 10)
_PUSHES_TO_TARGET, _FROM_PLAYER, _ROUTE, _CRATE_ROUTE = range(3, 7)
_NO_ORDER = Verdict("unplayable", "no order of pushes brings every crate to a target")


class Sokoban(CappedProblem):
    """The player pushes one crate at a time, and wins when each is on a target."""

    name = "sokoban"
    summary = "published task: push every crate onto a target"
    version = 2
    metrics_added = MappingProxyType({2: ("crate_changes", "states_opened")})
    default_size = Size(5, 5)
    tiles = (
        Tile("empty", "-", start=0.45),
        Tile("solid", "#", start=0.4, solid=True),
        Tile("player", "@", start=0.05, unique=True),
        Tile("crate", "$", start=0.05),
        Tile("target", ".", start=0.05),
        Tile("crate_on_target", "*", stacks=(TARGET, CRATE)),
        Tile("player_on_target", "+", stacks=(TARGET, PLAYER)),
    )
    starts = Noise()
    # In an open room every route covers much the same cells, so a corner is cut off.
    generation_starts = Walls(
        0.12, (PLAYER, TARGET), (Scatter(CRATE, 0.05), Scatter(TARGET, 0.02)), cut_corner=True
    )
    metrics = (
        Metric("players", Range(1, 1), weight=3, counts=("player", "player_on_target")),
        Metric(
            "crates",
            Range(1, 3),
            weight=2,
            scales_with="area",
            counts=("crate", "crate_on_target"),
            spread=(2, 4),
        ),
        Metric(
            "targets",
            Range(1, 3),
            weight=0.5,  # less than a crate, or more crates could not be asked for
            scales_with="area",
            in_goal=False,
            counts=("target", "crate_on_target", "player_on_target"),
        ),
        Metric("regions", Range(1, 1), weight=3, parted_by=("solid",)),
        Metric("solution_length", Range(18), weight=0.5, scales_with="length", spread=(10, 32)),
        Metric("pushes"),
        Metric("unpaired", Range(0, 0), weight=2, in_goal=False),
        Metric("out_of_reach", Range(0, 0), in_goal=False),
        Metric("crate_changes"),
        Metric("states_opened", weight=0.01),
    )
    moves = MOVES
    planes = (*REGION_PLANES, "pushes_to_target", "from_player", "route", "crate_route")
    spelling = Spelling("XSB", tuple(tile.char for tile in tiles), "xsb")
    builder = BACKWARD_PLAY
    mark_capitals = staticmethod(mark_pushes)
    tuning = Tuning(
        full_block_cells=25,  # the search grows much faster than the area
        mends="never",  # to get stuck is its puzzle
        training={
            "any": {"starts": "mixed"},  # `evaluate` uses the one kind, and `generate` the other
            "wide": {  # its levels are small, so larger batches cost little more
                "envs": 256, "network.width": 32, "optimizer.learning_rate": 5e-3,
                "ppo.batch_size": 512, "ppo.gamma": 0.98, "ppo.ent_coef": 0.05,
                "ppo.ent_decay": 0.04,
            },
            "cursor": {"edit_cost": 0, "ppo.gamma": 0.97, "ppo.gae_lambda": 0.5, "network.view": 7},
            "imitation": {  # one edit ahead says little of a puzzle's length
                "imitation.share": 0.03, "imitation.temperature": 1.5, "network.depth": 4,
                "ppo.ent_coef": 0.05, "ppo.ent_decay": 0.15, "ppo.gae_lambda": 0.6,
                "ppo.vf_coef": 0.35, "temperature": 1.5,
                "symmetric": True, "envs": 128, "ppo.batch_size": 256,
                "goal_reward": 30,  # a puzzle that is a move too short would earn nearly as much
            },
            "from_tiles": {"envs": 512, "ppo.ent_coef": 0.1, "ppo.ent_decay": 0.5},
            "muon": {
                "optimizer.learning_rate": 4e-3, "optimizer.muon_rate": 8,
                "optimizer.muon_decay": 0.03,
            },
        },
        whole_level="always",  # from a window, it is learnt too slowly
        published=Published(
            {
                "min_solution": RangeEnd("solution_length", "low"),
                "target_solution": RangeEnd("solution_length", "low"),
                "max_crates": RangeEnd("crates", "high"),
                "max_targets": RangeEnd("crates", "high"),
            },
            options=("solver_power",),
            same_range={"targets": "crates"},
            view=10,
        ),
    )  # fmt: skip

    @property
    def measure_kernel(self) -> Callable[..., int]:
        return _measure

    def judge(self, grid: Bytes, outcome: Outcome) -> Verdict:
        crates, targets = outcome.metrics["crates"], outcome.metrics["targets"]
        try:
            self.only(grid, PLAYER)
        except InputError as error:
            return Verdict("unplayable", str(error))
        if crates != targets or not crates:
            reason = f"it needs as many crates as targets, at least one; it has {crates} and "
            return Verdict("unplayable", f"{reason}{targets}")
        if outcome.metrics["out_of_reach"] == 0:
            return self._won_by(grid, spelt(outcome.moves))
        house = new_warehouse(grid.shape[0], grid.shape[1], 1)
        stock(house, grid.copy())
        if cell := first_dead_crate(house):
            y, x = divmod(cell, house.stride)
            return Verdict("unplayable", f"the crate at {x - 1},{y - 1} cannot reach any target")
        return _NO_ORDER

    def judge_past_cap(self, grid: Bytes) -> Verdict | None:
        if not (moves := any_win(grid)):
            return None if moves is None else _NO_ORDER
        found = self._won_by(grid, moves).solution
        reason = "the search for the fewest moves reached its cap, so a shorter win may exist"
        return Verdict("playable", reason, found and replace(found, is_shortest=False))

    def _won_by(self, grid: Bytes, moves: str) -> Verdict:
        steps = zip(moves, pairwise(self.replay(grid, moves)), strict=True)
        lurd = (move if old.memory == new.memory else move.upper() for move, (old, new) in steps)
        return self.proven(grid, "".join(lurd))

    def begin(self, grid: Bytes) -> PlayState:
        """`memory` is the cells of the crates, as `y * width + x`."""
        count, has_won = find_crates(grid.copy(), crates := np.empty(grid.size, np.int64))
        return _position(*self.only(grid, PLAYER), has_won, crates[:count])

    def move(self, grid: Bytes, state: PlayState, move: str) -> PlayState:
        crates = np.array(state.memory, np.int64)
        return _position(*step(grid.copy(), crates, state.x, state.y, LETTERS.index(move)), crates)

    def during_play(self, grid: Bytes, states: Sequence[PlayState]) -> Bytes:
        return with_crates(grid.copy(), np.array(states[-1].memory, np.int64))

    @property
    def plain_rules(self) -> "CompiledRules":
        """Its move, for the metrics that explore its plays."""
        from pcgrl.problems.rules.plain_plays import PlainRules, explore_sokoban

        return PlainRules(explore_sokoban)

    def referee(self) -> "Referee":
        """Returns its rules, for an export."""
        from pcgrl.problems.games.referees.sokoban import sokoban_referee

        return sokoban_referee(self)

    def play_notes(self, grid: Bytes, states: Sequence[PlayState]) -> list[str]:
        placed = (self.during_play(grid, states) == CRATE_ON_TARGET).sum()
        return [f"on target {placed} of {len(states[-1].memory)}"]


def _position(x: int, y: int, has_won: bool, crates: Ints) -> PlayState:
    return PlayState(x, y, "won" if has_won else "playing", tuple(crates.tolist()))


@kernel
def _measure(grids: Bytes, rows: Ints, values: Ints, planes: Bytes, cap: int, moves: Bytes) -> int:
    return measure_up_to(_measure_within, grids, rows, values, planes, cap, moves)


@kernel
def _measure_within(
    room: int, grids: Bytes, rows: Ints, values: Ints, planes: Bytes
) -> tuple[Ints, Bytes]:
    # Few levels need the solver, and setting it up costs a single env more than the rest.
    hopeful = _count(grids, rows, values)
    if planes.size or len(hopeful):
        return _solve(room, grids, rows if planes.size else hopeful, values, planes)
    return hopeful, np.empty(0, np.uint8)


@kernel
def _count(grids: Bytes, rows: Ints, values: Ints) -> Ints:
    """Measures each level as if it had no win. Returns the rows that have the pieces for one."""
    board, hopeful, count = new_board(grids.shape[1], grids.shape[2]), np.empty_like(rows), 0
    counts, places = np.empty(7, np.int64), np.empty(7, np.int64)
    regions = regions_of(board, grids, rows, 1 << SOLID)
    for i, row in enumerate(rows):
        grid, out = grids[row], values[row]
        survey(board, grid, counts, places)
        out[_PLAYERS] = counts[PLAYER] + counts[PLAYER_ON_TARGET]
        out[_CRATES] = counts[CRATE] + counts[CRATE_ON_TARGET]
        out[_TARGETS] = counts[TARGET] + counts[CRATE_ON_TARGET] + counts[PLAYER_ON_TARGET]
        out[_UNPAIRED] = abs(out[_CRATES] - out[_TARGETS])
        out[_REGIONS] = regions[i]
        out[_SOLUTION_LENGTH], out[_PUSHES], out[_OUT_OF_REACH] = 0, 0, 2
        out[_CRATE_CHANGES] = out[_STATES_OPENED] = 0
        hopeful[count] = row
        count += _has_pieces(out)
    return hopeful[:count]


@lean_kernel
def _has_pieces(out: Ints) -> bool:
    return bool(out[_PLAYERS] == 1 and out[_CRATES] > 0 and out[_UNPAIRED] == 0)


@kernel
def _solve(room: int, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> tuple[Ints, Bytes]:
    """Fills in what depends on a win, after `_count`. Returns what `_measure_within` does."""
    height, width = grids.shape[1:]
    board, counts, places = new_board(height, width), np.empty(7, np.int64), np.empty(7, np.int64)
    search, house = new_search(room), new_warehouse(height, width, room)
    from_player = np.empty(len(board.visits), np.int32)
    capped, capped_count, win = np.empty_like(rows), 0, NO_WIN
    for row in rows:
        grid, out, win = grids[row], values[row], NO_WIN
        survey(board, grid, counts, places)
        player = places[PLAYER if counts[PLAYER] else PLAYER_ON_TARGET]
        live = stock(house, grid)
        hopeful = _has_pieces(out) and not first_dead_crate(house)
        if hopeful:
            win = best_win(search, house, live, player, out[_CRATES])
        capped[capped_count] = row
        capped_count += win == CAPPED
        out[_SOLUTION_LENGTH] = search.length[win] if win >= 0 else 0
        out[_PUSHES] = search.tally[win] if win >= 0 else 0
        out[_OUT_OF_REACH] = (win < 0) + (not hopeful)
        if win >= 0:
            out[_CRATE_CHANGES] = _crate_changes(search, house, win)
            out[_STATES_OPENED] = state_table.count(house.table)
        if planes.size:
            load(board, grid, 1 << SOLID)
            draw_region_planes(board, planes[row])
            draw_distances(house.pushes, planes[row], _PUSHES_TO_TARGET)
            _draw_route(search, house, win, planes[row])
            if out[_PLAYERS] == 1:
                load(board, grid, 1 << SOLID | 1 << CRATE | 1 << CRATE_ON_TARGET)
                walk_from(board, player, from_player)
                draw_distances(from_player, planes[row], _FROM_PLAYER)
    return capped[:capped_count], moves_to(search, win)


@lean_kernel
def _crate_changes(search: Search, house: Warehouse, state: int) -> int:
    """Counts the pushes on the route to `state` that are of another crate than the last."""
    changes, pushed_next = 0, 0
    while state > 0:
        cell = place_of(house.table, state)
        state, move = step_back(search, state)
        if occupant(house, state, cell) == CRATE:
            changes += cell + offset(house.stride, move) != pushed_next
            pushed_next = cell
    return changes


@kernel
def _draw_route(search: Search, house: Warehouse, state: int, planes: Bytes) -> None:
    while state > 0:
        cell = place_of(house.table, state)
        y, x = divmod(cell, house.stride)
        planes[y - 1, x - 1, _ROUTE] = min(PLANE_ON, planes[y - 1, x - 1, _ROUTE] + PLANE_ON // 2)
        state, move = step_back(search, state)
        if occupant(house, state, cell) == CRATE:
            y, x = divmod(cell + offset(house.stride, move), house.stride)
            planes[y - 1, x - 1, _CRATE_ROUTE] = PLANE_ON
