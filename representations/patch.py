"""The agent names any cell, and places a tile there, moves one there, or paints a patch."""

from dataclasses import dataclass

import numpy as np

from pcgrl.core import Problem, Representation, Size
from pcgrl.core.arrays import NO_TILE, Bytes, Flags, Floats, Ints, Streams

PLACE, MOVE, ROW, COLUMN, BLOCK, BRUSHES = range(6)
_DOWN, _ACROSS = np.mgrid[-1:2, -1:2].reshape(2, 9)
_IS_MIDDLE = (_DOWN == 0) & (_ACROSS == 0)
_COVERS = np.array([_IS_MIDDLE, _IS_MIDDLE, _DOWN == 0, _ACROSS == 0, np.ones(9, bool)])
_LOG_ODDS = (0, 0, -1, -1, -3)  # of a new policy's brushes. A patch spends much of a budget


@dataclass(frozen=True)
class Patch(Representation):
    """An action is (x, y, kind), where the kind is `brush * tiles + tile`.

    The brushes place the tile; move the nearest such tile here, and leave floor; and paint a row
    of three, a column of three or a 3x3 block. Paint leaves locked cells and landmarks as they are.
    """

    name = "patch"
    summary = "on any cell, place a tile, move one there, or paint a patch"
    flat_order = "(y * width + x) * 5 * tiles + kind"
    has_cursor = False
    scores_cells = True
    edits_per_step = 9

    def action_sizes(self, size: Size, tile_count: int) -> tuple[int, ...]:
        return *size, BRUSHES * tile_count

    def act(  # type: ignore[override]
        self, size: Size, actions: Ints, rows: Ints, cursors: Ints, streams: Streams, edits: Ints,
        grids: Bytes, locks: Flags, problem: Problem,
    ) -> None:  # fmt: skip
        brushes, tiles = np.divmod(actions[:, 2:], problem.placeable_count)
        across, down = actions[:, :1] + _ACROSS, actions[:, 1:2] + _DOWN
        xs, ys = across.clip(0, size.width - 1), down.clip(0, size.height - 1)
        at = np.arange(len(rows))[:, None], ys, xs
        is_spared = (locks[at] | _having(problem, "unique")[grids[at]]) & (brushes >= ROW)
        paints = _COVERS[brushes[:, 0]] & (xs == across) & (ys == down) & ~is_spared
        made = np.stack([xs, ys, np.where(paints, tiles, NO_TILE)], axis=2)
        if len(moves := np.flatnonzero(brushes == MOVE)):
            y, x = np.divmod(np.arange(size.cells), size.width)
            away = abs(x - actions[moves, :1]) + abs(y - actions[moves, 1:2])
            holds = (grids[moves] == tiles[moves, None]) & ~locks[moves]
            away[~holds.reshape(away.shape)] = size.cells
            nearest, gap = away.argmin(axis=1), away.min(axis=1)
            made[moves, 0, 0], made[moves, 0, 1] = x[nearest], y[nearest]
            made[moves, 0, 2] = problem.floor
            made[moves[(gap == 0) | (gap == size.cells)], :, 2] = NO_TILE
        edits[rows] = made

    def useful_actions(  # type: ignore[override]
        self, size: Size, placeable: Flags, cursors: Ints, grids: Bytes, locks: Flags,
        problem: Problem, edits_left: Ints,
    ) -> Flags:  # fmt: skip
        count = placeable.shape[2]
        unique, grounded = _having(problem, "unique"), _having(problem, "grounded")[:count]
        solid = np.pad(_having(problem, "solid")[grids], ((0, 0), (1, 1), (0, 0)))
        solid[:, -1] = problem.walled
        fits = ~grounded | (solid[:, 2:] & ~solid[:, :-2])[..., None]
        holds = grids[..., None] == np.arange(count, dtype=np.uint8)
        changes = ~holds & ~(locks | unique[grids])[..., None]
        movable = (holds & ~locks[..., None]).any(axis=(1, 2)) & (edits_left[:, None] > 1)
        movable[:, problem.floor] = False
        useful = np.empty((*grids.shape, BRUSHES, count), bool)
        useful[..., PLACE, :] = placeable.reshape(holds.shape)
        useful[..., MOVE, :] = changes & fits & movable[:, None, None]
        in_row, paints = _with_neighbours(changes.view(np.uint8), 2), fits & ~unique[:count]
        most = np.minimum(edits_left, 9).astype(np.uint8)[:, None, None, None]
        costs = in_row, _with_neighbours(changes.view(np.uint8), 1), _with_neighbours(in_row, 1)
        for brush, cost in zip((ROW, COLUMN, BLOCK), costs, strict=True):
            useful[..., brush, :] = paints & (cost > 1) & (cost <= most)
        useful[..., COLUMN:, grounded] = False
        return useful.reshape(len(grids), -1)

    def first_logits(self, size: Size, tile_count: int) -> Floats:
        return np.tile(np.repeat(np.array(_LOG_ODDS, float), tile_count), size.cells)

    def unflatten(self, size: Size, tile_count: int, flat: Ints) -> Ints:
        cell, kind = np.divmod(flat, BRUSHES * tile_count)
        return np.stack([cell % size.width, cell // size.width, kind], axis=1)


def _having(problem: Problem, trait: str) -> Flags:
    return np.array([getattr(tile, trait) for tile in problem.tiles])


def _with_neighbours(counts: Bytes, axis: int) -> Bytes:
    """Adds to each cell the two beside it along `axis`."""
    sums = counts.copy()
    own, others = sums.swapaxes(0, axis), counts.swapaxes(0, axis)
    own[1:] += others[:-1]
    own[:-1] += others[1:]
    return sums
