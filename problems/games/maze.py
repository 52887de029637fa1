"""A top-down maze. Its entrance and exit are the two ends of its longest path."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pcgrl.core import InputError, Metric, PlayState, Problem, Range, Size, Starts, Tile, Verdict
from pcgrl.core.arrays import PLANE_ON, Bytes, Cells, Flags, Ints, Streams
from pcgrl.core.tuning import Tuning
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.builders.maze import MAZES
from pcgrl.problems.measures.floods import (
    REGION_PLANES,
    SOLID,
    draw_region_planes,
    longest_path,
    new_board,
)
from pcgrl.problems.measures.measuring import Measuring
from pcgrl.problems.measures.regions import maze_figures
from pcgrl.problems.rules.maze_walk import ends, step, way
from pcgrl.problems.rules.walking import FAR, LETTERS, MOVES, draw_ways, spelt, walk_from
from pcgrl.problems.starts.lattice import Lattice

if TYPE_CHECKING:
    from pcgrl.problems.portable import Referee
    from pcgrl.problems.solving.compiled import CompiledRules

_BLOCKING = 1 << SOLID
_ON_PATH, _BOTTLENECK, _FROM_NEARER_END, _PATH_END, _OFF_PATH, _DETOUR = range(3, 9)
_STRAY_CELLS = 2  # its column of `values`, in binary
_NO_PATH = "no two empty cells touch, so there is no entrance and exit"
_PATH_LENGTH = Metric("path_length", Range(49), legs=1)
# With a lower gamma, a policy gains by making and undoing the same edit.
_CURSOR = {"ppo.gamma": 0.97, "ppo.gae_lambda": 0.3, "ppo.ent_decay": 0.3}


class MazeRules(Problem):
    """The tiles, measures and moves that maze and binary share."""

    default_size = Size(14, 14)
    tiles = (Tile("empty", ".", start=0.5), Tile("solid", "#", start=0.5, solid=True))
    moves = MOVES
    win_metric = "path_length"
    planes = (
        *REGION_PLANES,
        *("on_path", "bottleneck", "from_nearer_end", "path_end", "off_path", "detour"),
    )

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> None:
        _measure(grids, rows, values)
        if planes.size:
            _analyse(grids, rows, planes)

    def measuring(self, planes: Bytes) -> Measuring:
        """Returns the kernel of `measure`, for search."""
        return (_measure_and_analyse, (planes,)) if planes.size else (_measure, ())

    def solve(self, grid: Bytes) -> Verdict:
        if (cells := ends(grid := grid.copy(), _BLOCKING))[0] < 0:
            return Verdict("unplayable", _NO_PATH)
        return self.proven(grid, spelt(way(grid, _BLOCKING, *cells)))

    def begin(self, grid: Bytes) -> PlayState:
        if (cells := ends(grid.copy(), _BLOCKING))[0] < 0:
            raise InputError(_NO_PATH)
        return PlayState(*cells[:2], memory=cells[2:])

    def move(self, grid: Bytes, state: PlayState, move: str) -> PlayState:
        x, y = step(grid, _BLOCKING, state.x, state.y, LETTERS.index(move))
        return PlayState(x, y, "won" if (x, y) == state.memory else "playing", state.memory)

    @property
    def plain_rules(self) -> "CompiledRules":
        """Its move, for the metrics that explore its plays."""
        from pcgrl.problems.rules.plain_plays import PlainRules, explore_maze

        return PlainRules(explore_maze, _BLOCKING)

    def referee(self) -> "Referee":
        """Returns its rules, for an export."""
        from pcgrl.problems.games.referees import maze, parts

        measure = parts.measure_by(_measure_batch, len(self.metrics))
        return maze.maze_referee(self.tiles, _BLOCKING, measure)


class Maze(MazeRules):
    """The player walks from the entrance to the exit."""

    name = "maze"
    summary = "one connected maze with a long path"
    starts = Lattice()
    generation_starts = Lattice(has_rooms=True)
    metrics = (Metric("regions", Range(1, 1), weight=3, parted_by=("solid",)), _PATH_LENGTH)
    builder = MAZES
    tuning = Tuning(
        mends="never",
        tries_per_look=100,  # a flood is all that a try takes
        training={
            # A path that nearly fills the level is hard to learn.
            "wide": {
                "network.width": 32,
                "network.depth": 3,
                "ppo.gamma": 0.98,
                "vary_targets": 0.85,
            },
            "narrow": _CURSOR | {"edit_cost": 0.3, "network.view": 7},
            "turtle": _CURSOR,
            "imitation": {"symmetric": True},
        },
    )

    @property
    def better_starts(self) -> Starts | None:
        """The `generation_starts`, unless a user's own starts for a maze serve `generate` too."""
        is_ours = self.starts is Maze.starts and type(self).draw_starts is Maze.draw_starts
        is_given = self.generation_starts is not Maze.generation_starts
        return self.generation_starts if is_ours or is_given else None

    def draw_generation_starts(
        self, grids: Bytes, locks: Flags, streams: Streams, rows: Ints
    ) -> None:
        draw = super().draw_generation_starts if self.better_starts else self.draw_starts
        draw(grids, locks, streams, rows)

    def metrics_at(self, size: Size) -> tuple[Metric, ...]:
        regions, path_length = self.metrics
        shortest = max(1, min(7 * sum(size) // 4, size.cells // 3))
        spread = max(1, shortest // 2), max(1, min(size.cells // 2, 4 * shortest))
        return regions, replace(path_length, target=Range(shortest), spread=spread)


@kernel
def _measure(grids: Bytes, rows: Ints, values: Ints) -> None:
    board = new_board(grids.shape[1], grids.shape[2])
    for row in rows:
        values[row, 0], stray, values[row, 1] = maze_figures(board, grids[row], _BLOCKING)
        if values.shape[1] > _STRAY_CELLS:
            values[row, _STRAY_CELLS] = stray


@kernel
def _measure_and_analyse(grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> None:
    _measure(grids, rows, values)
    _analyse(grids, rows, planes)


@kernel
def _measure_batch(grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> None:
    _measure(grids, rows, values)


@kernel
def _analyse(grids: Bytes, rows: Ints, planes: Bytes) -> None:
    board = new_board(grids.shape[1], grids.shape[2])
    to_entrance = np.empty(len(board.visits), np.int32)
    to_exit = np.empty_like(to_entrance)
    for row in rows:
        _, _, length, entrance, way_out = longest_path(board, grids[row], _BLOCKING)
        draw_region_planes(board, planes[row])
        if length == 0:
            continue
        walk_from(board, entrance, to_entrance)
        walk_from(board, way_out, to_exit)
        _draw_path(to_entrance, to_exit, length, planes[row])
        draw_ways(to_entrance, to_exit, length, planes[row], _BOTTLENECK)


@lean_kernel
def _draw_path(to_entrance: Cells, to_exit: Cells, length: int, planes: Bytes) -> None:
    """Draws how each cell lies to the path, and on a wall how much longer the way through it is.

    It takes no branch that depends on the level, as a random one defeats prediction.
    """
    stride = planes.shape[1] + 2
    for y in range(planes.shape[0]):
        for x in range(planes.shape[1]):
            cell, before, after, joined = (y + 1) * stride + x + 1, FAR, FAR, 0
            for near in (cell - stride, cell - 1, cell + 1, cell + stride):
                before = min(before, to_entrance[np.uintp(near)])
                after = min(after, to_exit[np.uintp(near)])
                joined += to_entrance[np.uintp(near)] < FAR
            back, on = to_entrance[np.uintp(cell)], to_exit[np.uintp(cell)]
            is_open, detour = on < FAR, max(0, min(PLANE_ON, 8 * (before + after + 2 - length)))
            nearer, extra = min(back, on) * is_open, back + on - length
            planes[y, x, _ON_PATH] = PLANE_ON * (extra == 0)
            planes[y, x, _FROM_NEARER_END] = np.uint32(PLANE_ON * nearer) // np.uint32(length)
            planes[y, x, _PATH_END] = PLANE_ON * (min(back, on) == 0)
            planes[y, x, _OFF_PATH] = min(PLANE_ON, 2 * extra) * is_open
            planes[y, x, _DETOUR] = detour * ((joined > 1) & (not is_open))
