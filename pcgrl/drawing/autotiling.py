"""Picks each cell's tile from a Wang set, by the cells around it.

A side of a cell has its colour if the neighbour there has it, and a corner if all four cells do.
"""

import functools
from collections.abc import Iterable

import numpy as np

from pcgrl.core import Level, Problem
from pcgrl.core.arrays import Bytes, Flags, Ints
from pcgrl.core.tile_mapping import Terrain
from pcgrl.drawing.edges import neighbours

Shape = tuple[int, ...]  # the colour of each side and corner, clockwise from the top

_SLOT_NAMES = (
    "top", "top right", "right", "bottom right", "bottom", "bottom left", "left", "top left",
)  # fmt: skip
_WRONG_COSTS = np.array([100, 30] * 4)  # a wrong side shows more than a wrong corner


def autotiled(problem: Problem, grid: Bytes, seed: int) -> tuple[Ints, Ints]:
    """Returns the ids of the ground under each cell and of its own tile; 0 if not autotiled."""
    ground, own = np.zeros((2, *grid.shape), np.int64)
    for number, tile in enumerate(problem.tiles):
        if terrain := problem.tile_mapping.terrains.get(tile.name):
            is_floor = number == problem.floor
            cells = (grid == number) | is_floor
            (ground if is_floor else own)[cells] = _picked(terrain, grid, cells, seed)
    return ground, np.where(grid == problem.floor, ground, own)


def missing_shapes(level: Level) -> set[tuple[Terrain, Shape]]:
    """Returns the shapes that `level` needs and its Wang sets have no tile for."""
    return {
        (terrain, shape)
        for number, tile in enumerate(level.problem.tiles)
        if (terrain := level.problem.tile_mapping.terrains.get(tile.name))
        for shape in _shapes(terrain, level.grid, level.grid == number)[0]
        if not _nearest(terrain, shape)[2]
    }


def describe_missing(missing: Iterable[tuple[Terrain, Shape]]) -> str:
    """Returns a message that names each shape, both in words and as Tiled's wangid."""
    lines = set()
    for terrain, shape in missing:
        slots = [_SLOT_NAMES[at] for at in terrain.slots if shape[at] == terrain.colour]
        thin = "a lone cell" if 0 in terrain.slots else "a part one cell thick"
        where = f"at its {', '.join(slots)}" if slots else f"as {thin}"
        lines.add(f"{terrain.name} {where} (wangid {','.join(map(str, shape))})")
    return f"the Wang set lacks these shapes, so the nearest is used: {'; '.join(sorted(lines))}"


def _shapes(terrain: Terrain, grid: Bytes, cells: Flags) -> tuple[list[Shape], Ints]:
    """Returns the different shapes among `cells`, and which of them each cell has."""
    own, seen = terrain.colour, np.array(terrain.seen)[grid]
    around = neighbours(seen)[cells]
    sides, corners = around[:, ::2], around[:, 1::2]
    for side in (sides, np.roll(sides, -1, 1)):
        np.copyto(corners, side, where=side != own)
    around[seen[cells] != own] = own  # the ground under a wall is plain
    around *= np.isin(np.arange(8), terrain.slots)
    codes = np.ascontiguousarray(around, np.uint8).view(np.uint64).ravel()
    _, first, which = np.unique(codes, return_index=True, return_inverse=True)
    return [tuple(each) for each in around[first].tolist()], which


@functools.lru_cache(maxsize=1024)
def _nearest(terrain: Terrain, shape: Shape) -> tuple[Ints, Ints, bool]:
    """Returns the best ids for `shape`, their cumulative shares, and whether they have it."""
    gids, colours, weights, is_spare = map(np.array, zip(*terrain.tiles, strict=True))
    is_wrong = (colours == terrain.colour) != (np.array(shape) == terrain.colour)
    costs = is_wrong @ _WRONG_COSTS + 2 * (colours != shape).sum(1) + is_spare
    is_exact = not is_wrong[costs.argmin()].any()
    if not is_exact and terrain.colour not in shape and 0 not in terrain.slots:
        costs = (colours != terrain.colour).sum(1)  # a thin wall must not all but vanish
    best = costs == costs.min()
    shares = np.cumsum(weights[best] if weights[best].any() else np.ones(best.sum()))
    return gids[best], shares / shares[-1], is_exact


def _picked(terrain: Terrain, grid: Bytes, cells: Flags, seed: int) -> Ints:
    shapes, which = _shapes(terrain, grid, cells)
    chances, picked = np.random.default_rng(seed).random(grid.shape)[cells], which.copy()
    for at, shape in enumerate(shapes):
        gids, shares, _ = _nearest(terrain, shape)
        picked[which == at] = gids[np.searchsorted(shares, chances[which == at], "right")]
    return picked
