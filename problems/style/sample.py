"""Some levels of a game, parted into terrain, which is painted, and pieces, which are set down."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from pcgrl.core import Problem, Size
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, edge_cells
from pcgrl.problems.metrics.symmetry import FLIPS, axes_of
from pcgrl.problems.starts.furnishing import wall_tile

_FEW, _LEAST_EVIDENCE = 8, 8
_GROUND_ROLES = ("plank", "ladder", "spring")


class Sample:
    """What is seen in `grids`, which are levels of `problem`.

    Attributes:
        counts: Of each tile, as `[level, tile]`.
        mirrored: For each axis that all levels are symmetric about, the tiles that are.
        pieces: The tiles that are set down singly, with the player and the landmarks first.
        ties: For a piece, an earlier one of which every level has as many.
        terrain: The levels without their pieces.
    """

    def __init__(self, problem: Problem, grids: Sequence[Bytes]) -> None:
        self.problem, self.grids, self.wall = problem, grids, wall_tile(problem)
        tiles = problem.tiles[: problem.placeable_count]
        self.numbers = {tile.name: number for number, tile in enumerate(tiles)}
        self.others = [n for n in range(len(tiles)) if n not in (problem.floor, self.wall)]
        self.solid = [n for n, tile in enumerate(tiles) if tile.solid]
        self.ground = [n for n, t in enumerate(tiles) if t.solid or t.role in _GROUND_ROLES]
        self.counts: Ints = np.array(
            [[self.holding(grid, n).sum() for n in range(len(tiles))] for grid in grids]
        )
        self._counted = {
            found[0]
            for metric in problem.metrics
            if metric.in_goal and len(found := self.tiles_named(metric.counts)) == 1
        }
        single = [n for n in self.others if self._is_single(n)]
        self.mirrored = {axis: found for axis in FLIPS if (found := self._mirrored(axis, single))}
        asked = (m.tiles for m in problem.metrics if m.kind == "symmetry")
        painted = set[int]().union(*self.mirrored.values(), *map(self.tiles_named, asked))
        self.pieces = sorted(
            (n for n in single if tiles[n].unique or n not in painted),
            key=lambda n: (tiles[n].name != problem.player, not tiles[n].unique),
        )
        many = [n for n in self.pieces if self.counts[:, n].any() and not tiles[n].unique]
        self.ties = {
            n: earlier
            for index, n in enumerate(many)
            for earlier in reversed(many[:index])
            if (self.counts[:, n] == self.counts[:, earlier]).all()
            and self._may_be_tied(earlier, n)
        }
        self.terrain = [self._terrain(grid) for grid in grids]
        self.is_walled_in = all(problem.outer_wall(grid).any() for grid in self.terrain)

    def tiles_named(self, names: Iterable[str]) -> list[int]:
        """Returns the numbers of those of `names` that can be placed."""
        return [self.numbers[name] for name in names if name in self.numbers]

    def holders(self, tile: int) -> list[int]:
        """Returns `tile`, and each that is a stack of it and another."""
        stacks = enumerate(each.stacks for each in self.problem.tiles)
        return [tile, *(n for n, parts in stacks if parts.count(tile) == 1)]

    def holding(self, grid: Bytes, tile: int) -> Flags:
        """Marks the cells of `grid` that hold `tile`."""
        marks: Flags = functools.reduce(np.logical_or, (grid == n for n in self.holders(tile)))
        return marks

    def terrain_at(self, size: Size) -> list[Bytes]:
        """Returns the terrain for levels of `size`. An open sky is cut or grown to their height."""
        floor = self.problem.floor
        if not self.problem.side_view or any((grid[0] != floor).any() for grid in self.terrain):
            return self.terrain
        rows = max(3, size.height)
        return [
            np.pad(grid[-rows:], ((max(0, rows - len(grid)), 0), (0, 0)), constant_values=floor)
            for grid in self.terrain
        ]

    @functools.lru_cache(maxsize=16)  # noqa: B019 (a few samples may outlive their use)
    def amounts_at(self, size: Size) -> Floats:
        """Returns `counts` as they would be at `size`. One or two of a tile stay one or two."""
        growth = np.array([[size.cells / grid.size] for grid in self.terrain_at(size)])
        is_fixed = (self.counts == self.counts[0]).all(axis=0) & (self.counts[0] <= 2)
        return np.where(is_fixed, self.counts, self.counts * growth)

    def _may_be_tied(self, earlier: int, tile: int) -> bool:
        """Equal counts are a rule if they vary, or if the game leaves one of them open."""
        goal = self.problem.goal(self.problem.default_size)
        has_range = any(
            self.tiles_named(m.counts) == [tile] and m.name in goal and goal[m.name].high < np.inf
            for m in self.problem.metrics
        )
        return not has_range and (earlier in self._counted or bool(np.ptp(self.counts[:, tile])))

    def _is_single(self, tile: int) -> bool:
        kind, most = self.problem.tiles[tile], self.counts[:, tile].max()
        if kind.unique or kind.name == self.problem.player:
            return True
        if kind.solid or tile in self.ground:
            return tile in self._counted and kind.role != "ladder" and self._is_lonely(tile)
        return (tile in self._counted and most <= _FEW) or self._is_lonely(tile)

    def _is_lonely(self, tile: int) -> bool:
        """Returns whether at most half of such cells have another beside them."""
        joined = 0
        for grid in self.grids:
            has = np.pad(grid == tile, 1)
            beside = has[:-2, 1:-1] | has[2:, 1:-1] | has[1:-1, :-2] | has[1:-1, 2:]
            joined += int((beside & has[1:-1, 1:-1]).sum())
        return bool(2 * joined <= self.counts[:, tile].sum())

    def _mirrored(self, axis: str, single: list[int]) -> list[int]:
        """Returns the tiles that agree with their images far better than with cells near those."""
        across, evidence, whole = axes_of(FLIPS[axis]), 0.0, 0.0
        found: list[int] = []
        for tile in {self.wall, *self.others} - {self.problem.floor}:
            is_designers = tile in self._counted and self.problem.designer  # which moves it alone
            if self.problem.tiles[tile].unique or is_designers or not self.counts[:, tile].any():
                continue
            misses, chance = np.zeros((2, len(self.grids)))
            for k, grid in enumerate(self.grids):
                image = np.flip(has := grid == tile, across)
                misses[k] = (has != image).sum()
                shifted = (np.roll(image[1:-1, 1:-1], step, across[-1]) for step in (1, 2, 3))
                chance[k] = np.mean([(has[1:-1, 1:-1] != each).sum() for each in shifted])
            if tile in single:
                found += [tile] * bool(not misses.any() and self.counts[:, tile].max() > 1)
                continue
            whole += chance.sum()
            if (misses <= chance / 4 + 2).all() and misses.sum() <= chance.sum() / 4:
                found, evidence = [*found, tile], evidence + chance.sum()
        return sorted(found) if evidence >= max(_LEAST_EVIDENCE, whole / 4) else []

    def _terrain(self, grid: Bytes) -> Bytes:
        """A piece lies on floor, or in the outer wall if the rest of that is whole."""
        is_piece = np.isin(grid, self.pieces) | (grid >= self.problem.placeable_count)
        terrain, edge = np.where(is_piece, self.problem.floor, grid), edge_cells(*grid.shape)
        if np.isin(grid[edge & ~is_piece], self.solid).all():
            terrain[edge & is_piece] = self.wall
        return terrain.astype(np.uint8)
