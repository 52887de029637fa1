"""Search's loop: it tries a few changes in each level, measures, and keeps them or takes them back.

It calls a game's measuring kernel by its address. For any other game it pauses, to be measured.
"""

import math
from typing import Any, NamedTuple

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.engine.stepping import GOAL_MET, compute_rewards
from pcgrl.generation.improve.proposals import NO_CELL, changed_cell, next_undo, propose
from pcgrl.generation.improve.relocation import relocate
from pcgrl.kernels.addresses import call
from pcgrl.kernels.compiler import kernel, large_lean_kernel, lean_kernel
from pcgrl.kernels.streams import below, uniform

PAUSED, MEASURE, ENDED = range(3)
# The entries of `Trials.notes`. These are given. One that TIDIES undoes what a good level can bear.
TIDIES, MOST_TURNS, MOST_EDITS, TILES, FLOOR = range(5)
# So many rows are GOING, and their tries are made if one IS_TRIED. GAVE_UP: measuring met its cap.
GOING, IS_TRIED, TURN, GAVE_UP, NOTES = range(5, 10)
PROPOSED = 2  # the most changes in one try. As many again may be undone to pay for them
_PASSES = 3  # of tidying. Undoing one edit can free another, and the second pass undoes swaps
_EDIT_COST = 0.4  # temperatures for each changed cell
_LEAST_TURN = 1 / 16  # of a batch's rows, in work. A turn of fewer is little quicker
_ROUNDING = 1e-9


class Trials(NamedTuple):
    """One try at a time in some rows of a batch. The first six are the engine's."""

    grids: Bytes
    cells: Bytes  # the same, as [row, cell]
    starts: Bytes  # [row, cell]
    locks: Flags
    edits: Ints  # it is kept at the count of changed cells
    streams: Streams
    traits: Ints  # of `placement`
    movable: Flags  # the kinds of `relocate`, or none
    kept_cells: Flags  # the user's own locks
    temperature: float
    rows: Ints
    undone: Ints  # the rows whose last tries were taken back
    changes: Ints  # [row, k] = (cell or NO_CELL, tile). Once it is made, it has the former tile
    growth: Ints  # by row: how many edits the try adds
    kept_values: Ints
    notes: Ints


@kernel
def run(
    trials: Trials, scoring: Any, address: int, given: tuple[Any, ...], most_work: float
) -> tuple[int, float]:
    """Takes turns until a level becomes good, or the work, in tries, passes `most_work`.

    Returns why it has stopped, and that work. `scoring` is `Engine.scoring`. `address` is that of
    a `Measuring`, which is `given` its own arguments; or 0, and then it stops for each MEASURE.
    """
    notes, work = trials.notes, 0.0
    while True:
        if notes[IS_TRIED]:
            going, notes[IS_TRIED] = notes[GOING], 0
            undone = _settle(trials, scoring[0], scoring[5], scoring[6][GOAL_MET])
            compute_rewards(trials.undone[:undone], *scoring)
            for row in trials.undone[:undone]:  # its metrics alone may not show whether it is won
                scoring[6][GOAL_MET, row] = notes[TIDIES]
            work += max(going, _LEAST_TURN * len(trials.grids))
            if work > most_work or notes[GOING] < going:
                return PAUSED, work
        if not (_propose_undos(trials) if notes[TIDIES] else _propose(trials)):
            return ENDED, work
        _make(trials)
        notes[IS_TRIED], rows = 1, trials.rows[: notes[GOING]]
        if not address:
            return MEASURE, work
        notes[GAVE_UP] |= call(address, trials.grids, rows, scoring[0], *given) < 0
        compute_rewards(rows, *scoring)


@lean_kernel
def _relocates(trials: Trials) -> bool:
    """Returns whether this turn moves a counted tile, as every second does where there are any."""
    return len(trials.movable) > 0 and trials.notes[TURN] % 2 == 0


@large_lean_kernel
def _propose(trials: Trials) -> bool:
    notes, streams = trials.notes, trials.streams
    if notes[TURN] == notes[MOST_TURNS]:
        return False
    notes[TURN] += 1
    for row in trials.rows[: notes[GOING]]:
        grid, changes = trials.grids[row], trials.changes[row]
        if _relocates(trials):
            relocate(grid, trials.kept_cells, trials.movable, notes[FLOOR], streams, row, changes)
        else:
            propose(
                grid, trials.cells[row], trials.starts[row], trials.locks[row], trials.edits[row],
                trials.traits, notes[TILES], streams, row, changes,
            )  # fmt: skip
    return bool(notes[GOING])


@large_lean_kernel
def _propose_undos(trials: Trials) -> bool:
    """Moves the rows that have an undo left in this pass to the front, and begins the next pass."""
    notes, rows = trials.notes, trials.rows
    while notes[TURN] < _PASSES:
        going, notes[GOING] = notes[GOING], 0
        for index in range(going):
            row, in_pairs = rows[index], notes[TURN] == 1
            if next_undo(trials.cells[row], trials.starts[row], in_pairs, trials.changes[row]):
                rows[index], rows[notes[GOING]] = rows[notes[GOING]], row
                notes[GOING] += 1
        if notes[GOING]:
            return True
        notes[TURN], notes[GOING] = notes[TURN] + 1, len(rows)
    return False


@large_lean_kernel
def _make(trials: Trials) -> None:
    """Makes the changes. Past the most edits, it undoes random earlier ones."""
    cells, starts, changes = trials.cells, trials.starts, trials.changes
    for row in trials.rows[: trials.notes[GOING]]:
        count = trials.edits[row]
        for k in range(changes.shape[1]):
            if k >= PROPOSED:
                changes[row, k, 0] = NO_CELL
                if count > trials.notes[MOST_EDITS]:
                    cell = changed_cell(cells[row], starts[row], below(trials.streams, row, count))
                    changes[row, k, 0], changes[row, k, 1] = cell, starts[row, cell]
            cell, tile = changes[row, k, 0], changes[row, k, 1]
            if cell != NO_CELL:
                count += int(tile != starts[row, cell]) - int(cells[row, cell] != starts[row, cell])
                cells[row, cell], changes[row, k, 1] = tile, cells[row, cell]
        trials.growth[row] = count - trials.edits[row]


@large_lean_kernel
def _settle(trials: Trials, values: Ints, gains: Floats, is_good: Flags) -> int:
    """Keeps each try or takes it back, and counts the rows of those. Annealing drops good rows."""
    notes, changes, undone = trials.notes, trials.changes, 0
    going, notes[GOING] = notes[GOING], 0
    for index in range(going):
        row = trials.rows[index]
        is_kept = is_good[row]
        if _relocates(trials):  # it can spoil a drafted layout, so it must gain something
            is_kept |= gains[row] > _ROUNDING
        elif not notes[TIDIES]:  # the Metropolis rule
            least = math.log(1 - uniform(trials.streams, row)) + _EDIT_COST * trials.growth[row]
            is_kept |= gains[row] > trials.temperature * least - _ROUNDING
        trials.rows[notes[GOING]] = row
        notes[GOING] += notes[TIDIES] or not is_good[row]
        if is_kept:
            trials.edits[row] += trials.growth[row]
            for metric in range(values.shape[1]):
                trials.kept_values[row, metric] = values[row, metric]
            continue
        for metric in range(values.shape[1]):
            values[row, metric] = trials.kept_values[row, metric]
        for k in range(changes.shape[1] - 1, -1, -1):
            if changes[row, k, 0] != NO_CELL:
                trials.cells[row, changes[row, k, 0]] = changes[row, k, 1]
        trials.undone[undone], undone = row, undone + 1
    return undone
