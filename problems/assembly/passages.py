"""Finds a room's doorways, and which of them a player can get between.

From the side, the game's own rules play the room, with a porch outside the doorways in question.
That only guides the assembler: the whole level is proven afterwards.
"""

from contextlib import suppress
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from pcgrl.core import InputError, Problem
from pcgrl.core.arrays import Bytes, Flags, Ints, edge_cells
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.regions import regions_in
from pcgrl.problems.solving.compiled import CompiledRules
from pcgrl.problems.solving.explorer import CapReachedError
from pcgrl.problems.solving.findings import Inspection
from pcgrl.problems.solving.graph import CELL, KIND, SOURCE, STANDING, TARGET

MOST_DOORWAYS, MOST_PLAYED = 60, 8  # of a room, and of one that is played
_MOST_FREE, _MARGIN = 0.25, 5  # the share of ~ in a room that is played


class Doorway(NamedTuple):
    """A run of open cells on one side of a room."""

    side: int
    first: int
    end: int

    def cells(self, shape: tuple[int, ...], out: int = 0) -> tuple[Ints, Ints]:
        """Returns the ys and xs of its cells, or of those that lie so many steps `out` of it."""
        lanes = np.arange(self.first, self.end)
        line = (-out, shape[1] - 1 + out, shape[0] - 1 + out, -out)[self.side] + 0 * lanes
        return (lanes, line) if self.side % 2 else (line, lanes)

    def described(self, shape: tuple[int, ...]) -> str:
        """Returns such words as "the east doorway at 8,3"."""
        (y, *_), (x, *_) = self.cells(shape)
        return f"the {('north', 'east', 'south', 'west')[self.side]} doorway at {x},{y}"


class Passages(NamedTuple):
    """Where a player gets: columns of `Kit.cells`, by `[y, x]`, and of `Kit.doorways`."""

    reached: Ints
    leaving: Ints
    leads: list[int]
    safe: list[int]


def doorways_of(is_open: Flags) -> list[Doorway]:
    """Returns the runs of open cells on the edge that have an open cell behind them."""
    found, inside = [], np.pad(is_open & ~edge_cells(*is_open.shape), 1)
    for side, line in enumerate((is_open[0], is_open[:, -1], is_open[-1], is_open[:, 0])):
        for is_way, lanes in groupby(range(len(line)), line.__getitem__):
            run = list(lanes)
            ys, xs = (way := Doorway(side, run[0], run[-1] + 1)).cells(is_open.shape, -1)
            found += [way] * bool(is_way and inside[ys + 1, xs + 1].any())
    return found


def walked(is_open: Flags, ways: list[Doorway]) -> Passages:
    """Returns the passages of a player who can cross any open cell."""
    labels = regions_in(is_open & ~edge_cells(*is_open.shape))
    behind = [{*labels[way.cells(is_open.shape, -1)].tolist()} - {0} for way in ways]
    reached = sum(np.isin(labels, [*own]).astype(np.int64) << at for at, own in enumerate(behind))
    leads = [sum(bool(own & other) << at for at, other in enumerate(behind)) for own in behind]
    return Passages(np.asarray(reached), np.asarray(reached), leads, leads)


def played(
    problem: Problem,
    tiles: Ints,
    player: int,
    wall: int,
    grid: Bytes,
    ways: list[Doorway],
    rules: CompiledRules | None,
) -> Passages | None:
    """Returns the passages under `rules` or else the game's, or None if they cannot be told."""
    if player == t.NONE or len(ways) > MOST_PLAYED or (grid == t.FREE).mean() > _MOST_FREE:
        return None
    grid = np.where(grid == t.FREE, problem.floor, grid)
    is_thing = tiles[:, t.IS_UNIQUE] | tiles[:, t.OPENERS] | tiles[:, t.IS_LOOT] != 0
    is_thing |= [tile.role == "patrol" for tile in problem.tiles]
    grid = np.where(is_thing[grid], problem.floor, grid)
    none = np.zeros(grid.shape, np.int64)
    found = Passages(none, none.copy(), [0] * len(ways), [0] * len(ways))
    with suppress(CapReachedError, InputError):
        for (one, entry), (other, way) in product(enumerate(ways), repeat=2):
            level, porch = _with_porches(problem, tiles, player, wall, grid, entry, way)
            plays = rules.plays(level) if rules else Inspection(problem, level).plays
            cells, (height, width) = plays.states[:, CELL], grid.shape
            rests = tiles[np.roll(level, -1, 0), t.IS_GROUND].ravel()[cells] > 0
            if (stands := plays.states[:, KIND] == STANDING).any():
                rests &= stands
            leaves = porch.ravel()[cells] & rests
            sources, targets = plays.graph.edges[:-1, SOURCE], plays.graph.edges[:-1, TARGET]
            while len(more := sources[leaves[targets] & ~leaves[sources]]):
                leaves[more] = True
            marks = np.zeros((2, level.size), np.int64)
            marks[0, cells], marks[1, cells[leaves & rests]] = (one == other) << one, 1 << other
            inside = marks.reshape(2, *level.shape)[:, _MARGIN:, _MARGIN:][:, :height, :width]
            found.reached[:] |= inside[0]
            found.leaving[:] |= inside[1]
            found.leads[one] |= bool(leaves.any()) << other
            found.safe[one] |= bool(leaves.any() and leaves[rests].all()) << other
        return found if found.reached.any() else None
    return None


def _with_porches(
    problem: Problem, tiles: Ints, player: int, wall: int, grid: Bytes, entry: Doorway, way: Doorway
) -> tuple[Bytes, Flags]:
    """Returns a level that begins outside `entry`, and the cells outside `way`."""
    is_spare = edge_cells(*grid.shape) & (tiles[grid, t.BARS] == 0)
    is_spare[0] &= tiles[grid[0], t.IS_SOLID].any()
    others = [number for number in np.flatnonzero(tiles[:, t.IS_UNIQUE]) if number != player]
    margins = (_MARGIN, _MARGIN), (_MARGIN, max(_MARGIN, len(others)))
    level = np.pad(np.where(is_spare, wall, grid), margins, constant_values=wall).astype(np.uint8)
    level[-2, 1 : 1 + len(others)] = others  # out of reach, and there for rules that look for them
    porches = []
    for each in (entry, way):
        own, (ys, xs) = grid[each.cells(grid.shape)], np.add(each.cells(grid.shape, 1), _MARGIN)
        level[tuple(np.add(each.cells(grid.shape), _MARGIN))] = own
        level[ys, xs] = problem.floor if each.side % 2 else own
        porch = np.zeros(level.shape, bool)
        porch[ys, xs] = each.side != t.NORTH
        if each.side == t.NORTH:  # the floor of the room above
            porch[1 : _MARGIN - 1, xs[0] - 1 : xs[-1] + 2] = True
            level[porch] = problem.floor
        porches.append(porch)
    level.flat[np.flatnonzero(porches[0])[-1]] = player
    return level, porches[1]
