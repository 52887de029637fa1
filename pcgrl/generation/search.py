"""Hill climbing over single edits: the generator that needs no model."""

from collections.abc import Iterator

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Ints, Streams
from pcgrl.engine import Engine
from pcgrl.engine.placement import placeable_tiles, spent_tiles, tile_traits
from pcgrl.generation.moving import Mover
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below

_LEAST_TRIES = 3000
_TRIES_PER_CELL = 15
_ROUNDING = 1e-9


def climb(engine: Engine, *, within_budget: bool) -> Iterator[Ints]:
    """Tries random edits in the rows that miss their goal, pausing after each try.

    An edit stays if the score does not fall. Within the budget it stays only if the score
    rises, and counts against the budget. Yields the rows that were tried.
    """
    traits, trial = tile_traits(engine.task.problem), _Trial(engine)
    least_gain = _ROUNDING if within_budget else -_ROUNDING
    most_edits = engine.max_edits if within_budget else np.inf
    rows, mover = engine.all_rows, None if within_budget else Mover.of(engine)
    for turn in range(max(_LEAST_TRIES, _TRIES_PER_CELL * engine.task.size.cells)):
        rows = rows[~engine.goal_met[rows] & (engine.edits[rows] < most_edits)]
        if not len(rows):
            return
        if mover and turn % 2:  # `tidy` cannot take a move back, so it must gain something
            mover.propose(rows, trial.swaps, trial.second_swaps)
            trial.make(rows, is_move=True)
            trial.keep(rows, engine.goal_met | (engine.rewards > _ROUNDING), is_move=True)
        else:
            _propose(engine.grids, engine.locks, traits, engine.streams, rows, trial.swaps)
            trial.make(rows)
            trial.keep(rows, engine.goal_met | (engine.rewards > least_gain))
        yield rows


def tidy(engine: Engine, rows: Ints) -> Iterator[Ints]:
    """In `rows`, which meet their goal, puts back each start tile that the goal can bear.

    Climbing keeps edits that gain nothing, and they would leave a level looking like noise.
    """
    trial = _Trial(engine)
    for _ in range(2):  # undoing one edit can free another
        trial.swaps[:, 0] = -1
        going = rows
        while len(going := _next_changed(engine.grids, engine.starts, going, trial.swaps)):
            trial.make(going)
            trial.keep(going, engine.goal_met.copy())
            yield going
    engine.edits[rows] = (engine.grids[rows] != engine.starts[rows]).sum(axis=(1, 2))


class _Trial:
    """One edit in each row, which is then kept or taken back."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.swaps = np.zeros((engine.count, 2), np.int64)  # [row] = (y * width + x, tile)
        self.second_swaps = self.swaps.copy()  # the other half of a move
        self._cells = engine.grids.reshape(engine.count, -1)
        self._values = engine.values.copy()

    def make(self, rows: Ints, *, is_move: bool = False) -> None:
        _swap(self._cells, rows, self.swaps)
        if is_move:
            _swap(self._cells, rows, self.second_swaps)
        self._engine.measure(rows, analysis=False)
        self._engine.compute_rewards(rows)

    def keep(self, rows: Ints, wanted: Flags, *, is_move: bool = False) -> None:
        engine = self._engine
        undone = _sort_out(rows, wanted, engine.values, self._values, engine.edits)
        if is_move:
            _swap(self._cells, undone, self.second_swaps)
        _swap(self._cells, undone, self.swaps)
        engine.compute_rewards(undone)


@kernel
def _propose(
    grids: Bytes, locks: Flags, traits: Ints, streams: Streams, rows: Ints, swaps: Ints
) -> None:
    """Picks a random cell, and a random tile that is worth placing there, or else its own."""
    height, width = grids.shape[1:]
    for row in rows:
        grid = grids[row]
        x, y = below(streams, row, width), below(streams, row, height)
        tiles = placeable_tiles(grid, locks[row], traits, spent_tiles(grid, traits), x, y)
        chosen, seen, tile = int(grid[y, x]), 0, 0
        while tiles >> tile:
            if (tiles >> tile) & 1:
                seen += 1
                if below(streams, row, seen) == 0:
                    chosen = tile
            tile += 1
        swaps[row, 0], swaps[row, 1] = y * width + x, chosen


@kernel
def _next_changed(grids: Bytes, starts: Bytes, rows: Ints, swaps: Ints) -> Ints:
    """Moves each row's swap on to the next cell that differs from its start, if there is one."""
    going, count = np.empty_like(rows), 0
    height, width = grids.shape[1:]
    for row in rows:
        for cell in range(swaps[row, 0] + 1, height * width):
            y, x = divmod(cell, width)
            if grids[row, y, x] != starts[row, y, x]:
                swaps[row, 0], swaps[row, 1] = cell, starts[row, y, x]
                going[count] = row
                count += 1
                break
    return going[:count]


@kernel
def _swap(cells: Bytes, rows: Ints, swaps: Ints) -> None:
    """Exchanges tiles between the levels and `swaps`, so that doing it again undoes it."""
    for row in rows:
        cell = swaps[row, 0]
        cells[row, cell], swaps[row, 1] = swaps[row, 1], cells[row, cell]


@kernel
def _sort_out(rows: Ints, wanted: Flags, values: Ints, kept_values: Ints, edits: Ints) -> Ints:
    """Remembers the metrics of wanted rows, and restores those of the rest, which it returns."""
    undone, count = np.empty_like(rows), 0
    for row in rows:
        source, target = (values, kept_values) if wanted[row] else (kept_values, values)
        for metric in range(values.shape[1]):
            target[row, metric] = source[row, metric]
        edits[row] += wanted[row]
        undone[count] = row
        count += not wanted[row]
    return undone[:count]
