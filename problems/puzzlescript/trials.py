"""Searches and scores the levels that are tried in the search for one."""

import math
from typing import NamedTuple

import numpy as np

import pcgrl.problems.puzzlescript.layout as at
from pcgrl.core.arrays import Cells, Floats, Ints
from pcgrl.kernels.references import called_kernel
from pcgrl.problems.puzzlescript.matching import Words, bit_of, lowest_bit
from pcgrl.problems.puzzlescript.plan import (
    MOST_MOVES,
    MOST_OBJECTS,
    Marks,
    Plan,
    Trial,
    count_changes,
    count_objects,
    count_tiles,
)
from pcgrl.problems.puzzlescript.searching import EXHAUSTED, PAUSED, WON, search
from pcgrl.problems.puzzlescript.turns import START, lay_level, play_moves

LEAST_STATES, MOST_STATES = 1_500, 100_000  # in the search of one tried level
WORK_PER_TRY = 5_000  # what a search or an edit counts for, beside the solver's work
_MORE_STATES = 500  # for an edit of a level that is won, beside twice its own
_SURVEYED = 128  # a guide is told of each of the first positions, and about as many of the rest

# What each fault costs, where one move too few costs 1
_NO_WIN, _UNMET_CELL, _WRONG_COUNT, _UNNEEDED_RULE = 10_000.0, 3.0, 20.0, 30.0
_WRONG_USE, _STRAY = 5.0, 2.5
_PIECE, _TWICE_THE_STATES, _FREE_STATES = 0.2, 1.0, 256


class Solver(NamedTuple):
    """The arrays of `search`, for one game and one size."""

    codes: Ints  # [table]: the rules; without what is to be used; without each need
    uses: Floats  # [i] = (least, most) for the table i + 1
    planes: Ints  # of `lay_level`
    board: Words
    notes: Ints
    scratch: tuple[Words, ...]
    spare: Words


@called_kernel
def states_for(plan: Plan, trial: Trial) -> int:
    """Returns how far to search a level that is an edit of `trial`."""
    if trial.length:
        return int(min(MOST_STATES, _MORE_STATES + 2 * trial.states))
    return int(min(MOST_STATES, LEAST_STATES + plan.work // 20_000))


@called_kernel
def count_misses(plan: Plan, grid: Cells) -> float:
    """Returns by how many objects the level misses the counts of its goal."""
    count_objects(plan, grid)
    misses, unpaired = 0.0, 0
    for number in range(MOST_OBJECTS):
        count = plan.counts[number]
        misses += _outside(count, plan.least[number], plan.most[number])
        if plan.style.leads[number]:
            unpaired += abs(count - plan.counts[plan.style.partner[number]])
    return misses + _outside(unpaired, plan.least_unpaired, plan.most_unpaired)


@called_kernel
def lacking_changes(plan: Plan, grid: Cells) -> int:
    """Returns in how many more cells the level must differ from `plan.original`."""
    return int(max(0, plan.least_changes - count_changes(plan, grid, plan.original)))


@called_kernel
def measure(plan: Plan, solver: Solver) -> bool:
    """Solves and scores `plan.trial`, in up to `plan.states` positions and any `most_moves`.

    Returns False if a search has paused, and is then to be called again.
    """
    trial, grid, notes = plan.trial, plan.trial.grid, solver.notes
    if not notes[at.IS_PAUSED]:
        trial.misses, plan.work_before = _WRONG_COUNT * count_misses(plan, grid), plan.work
        trial.has_shortcut = trial.idle_count = trial.states = trial.signature = 0
        trial.shortfall = plan.table = plan.most_found = 0
    most = plan.most_found
    for table in range(plan.table, len(solver.codes)):
        ending = _search(plan, solver, table)
        if ending == PAUSED:
            plan.table, plan.most_found = table, most
            return False
        length, uses, states = notes[at.LENGTH], notes[at.USES], notes[at.STATES]
        most, wrong = max(most, states), 0.0
        if table == 0:
            trial.length, trial.is_won = length, ending == WON and length > 0
            plan.state_work = solver.notes[at.WORK] / max(1, states)
            for index in range(length):
                trial.signature = trial.signature * 7 + solver.scratch[0][index] + 1
            read_plane(plan, solver.spare[0], 0, trial.reached)
            read_plane(plan, solver.spare[0], solver.codes[0, at.WORDS], trial.route)
            if plan.is_guided:
                _survey(plan, solver, states - (length > 0))  # a win is not stored
        elif table <= len(solver.uses):
            wrong = _outside(uses, solver.uses[table - 1, 0], solver.uses[table - 1, 1])
            wrong = _WRONG_USE * max(wrong, 0.0 if ending == WON else 1.0)
        elif ending != EXHAUSTED:
            wrong = _UNNEEDED_RULE * (1 + 1 / (1 + max(0, length - trial.length)))
        if wrong or table == 0:
            trial.misses, trial.has_shortcut = trial.misses + wrong, table > 0
            _note_easy_way(plan, solver, table if table > len(solver.uses) else 0, length)
        if not trial.is_won:
            # Nearer to a win is better, and so is more freedom, until searches grow slow.
            trial.misses += _NO_WIN + _UNMET_CELL * min(solver.notes[at.UNMET], plan.cells)
            trial.cost = trial.misses + abs(_doublings(most)) / 2 + _strays(plan, trial.reached)
            return True
    trial.states, trial.shortfall = most, lacking_changes(plan, grid)
    trial.misses += trial.shortfall + _outside(trial.length, plan.shortest, plan.longest)
    trial.misses += trial.signature == plan.original_signature
    clutter = 0.0 if trial.has_shortcut else _PIECE * count_tiles(plan, grid, plan.style.is_piece)
    clutter += _strays(plan, trial.route) + _TWICE_THE_STATES * max(0.0, _doublings(most))
    trial.cost = trial.misses + clutter
    return True


@called_kernel
def play(plan: Plan, solver: Solver, grid: Cells, table: int, moves: Ints) -> bool:
    """Plays `moves`, of which the first is START, on `solver.board`. Returns whether they win."""
    lay_level(solver.codes[0], solver.board, solver.notes, solver.planes, grid[: plan.cells])
    return play_moves(solver.codes[table], solver.board, solver.notes, moves)[1]


@called_kernel
def read_plane(plan: Plan, words: Words, begin: int, cells: Marks) -> None:
    """Sets the cells that have a bit in the plane at `words[begin]`."""
    for y in range(plan.height):
        for x in range(plan.width):
            bit = x * plan.height + y
            cells[y * plan.width + x] = words[begin + (bit >> 6)] & bit_of(bit) != 0


@called_kernel
def cell_of(plan: Plan, bit: int) -> int:
    """Returns the cell of a plane's bit. Bits are counted down the columns."""
    return int(bit % plan.height * plan.width + bit // plan.height)


@called_kernel
def is_player_plane(code: Ints, plane: int) -> bool:
    """Returns whether the object of a plane is a player."""
    first, found = code[at.PLAYER_OBJECTS] + 1, False
    for index in range(first, first + code[first - 1], 2):
        found |= code[index] == plane
    return found


@called_kernel
def _survey(plan: Plan, solver: Solver, states: int) -> None:
    """Notes for a guide what happens on each cell, in some hundreds of the positions found."""
    _, ends, steps, _, _, _, places, changes = solver.scratch
    code, depth, deeper = solver.codes[0], 0, 0
    plan.found, plan.unmet, stride = states, solver.notes[at.UNMET], 1 + states // _SURVEYED
    for cell in range(plan.cells):
        plan.depth[cell] = plan.visits[cell] = plan.stirs[cell] = 0
    for state in range(1, states):
        if steps[state] >> 3 >= deeper:
            depth, deeper = depth + 1, state
        is_surveyed = state < _SURVEYED or state % stride == 0
        for index in range(ends[state], ends[state + 1] if is_surveyed else 0):
            word, bits = places[index], changes[index]
            is_player = is_player_plane(code, word // code[at.WORDS])
            bits &= ~solver.spare[1, word] if is_player else bits
            counts = plan.visits if is_player else plan.stirs
            while bits:
                cell = cell_of(plan, word % code[at.WORDS] * 64 + lowest_bit(bits))
                bits &= bits - np.uint64(1)
                counts[cell] += 1 if state < _SURVEYED else stride
                plan.depth[cell] = plan.depth[cell] or depth


@called_kernel
def _outside(value: int, least: float, most: float) -> float:
    return max(0.0, least - value, value - most)


@called_kernel
def _doublings(states: int) -> float:
    return math.log((states + 1) / _FREE_STATES) / math.log(2.0)


@called_kernel
def _strays(plan: Plan, touched: Marks) -> float:
    """Returns the cost of the pieces that were only moved aside, to differ from the original."""
    strays, grid = 0, plan.trial.grid
    for cell in range(plan.cells if plan.is_varying else 0):
        if plan.style.is_piece[grid[cell]] and grid[cell] != plan.original[cell]:
            strays += not touched[cell]
    return _STRAY * strays


@called_kernel
def _note_easy_way(plan: Plan, solver: Solver, table: int, length: int) -> None:
    trial = plan.trial
    trial.table, trial.move_count, trial.moves[0] = table, min(length, MOST_MOVES), START
    for index in range(trial.move_count):
        trial.moves[index + 1] = solver.scratch[0][index]
    read_plane(plan, solver.spare[0], solver.codes[0, at.WORDS], trial.easy_way)
    for cell in range(plan.cells):
        trial.idle[cell] = False


@called_kernel
def _search(plan: Plan, solver: Solver, table: int) -> int:
    is_use = 0 < table <= len(solver.uses)
    code = solver.codes[0 if is_use else table]
    if not solver.notes[at.IS_PAUSED]:
        lay_level(code, solver.board, solver.notes, solver.planes, plan.trial.grid[: plan.cells])
    ending = search(
        code, solver.codes[table][: len(code) if is_use else 0], solver.board, solver.notes,
        plan.states, 0 if table else plan.most_moves, START,
        table > 0 and plan.style.restart_key_matters > 0, solver.scratch, solver.spare,
    )  # fmt: skip
    plan.work += 0 if ending == PAUSED else solver.notes[at.WORK] + WORK_PER_TRY
    return ending
