"""Takes an attempt from its first start to a polished level, in one resumable kernel.

`advance` decides what comes next, and asks for it. `run` answers what kernels can, and leaves the
rest to its caller. Where a caller pauses it makes no difference to the level.
"""

import math

from pcgrl.kernels.addresses import call
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.kernels.streams import below
from pcgrl.problems.builders.placing import copy
from pcgrl.problems.design import attempt as a
from pcgrl.problems.design import chain as c
from pcgrl.problems.design.annealing import FOUND, PAUSED, climb
from pcgrl.problems.design.attempt import ANSWER, CLIMB, FAILED, MISS, PROOF, START, Attempt
from pcgrl.problems.design.chain import PHASE, Chain, Plan
from pcgrl.problems.design.edits import count_of, fit_counts
from pcgrl.problems.design.looks import patterns_in
from pcgrl.problems.guiding.guide import Guide
from pcgrl.problems.solving.explorer import ROOM, Space

ROOM_FOR_PATROLS = 4  # times as many states
_PATIENCE, _USUAL_CELLS = 80, 280  # tries without a gain, in a level of so many cells
_MOST_MEASURED = 150


@kernel
def run(
    attempt: Attempt, plan: Plan, chain: Chain, space: Space, entry: int, guide: Guide, work: int
) -> int:
    """Goes on until a question is open, and returns it. After about so much `work`, it is CLIMB."""
    notes, last = attempt.notes, spent(attempt, chain) + work
    while True:
        asked = advance(attempt, plan, chain, space)
        left = min(last, notes[a.MOST_WORK]) - spent(attempt, chain)
        if asked == CLIMB and left > 0:
            notes[ANSWER] = climb(plan, chain, space, entry, guide, left, notes[a.PATIENCE])
            continue
        if attempt.answerers[asked]:
            call(attempt.answerers[asked], attempt.tables[asked], chain.trial, space, attempt)
        if notes[a.IS_OPEN]:
            return asked


@kernel
def advance(attempt: Attempt, plan: Plan, chain: Chain, space: Space) -> int:
    """Takes the answer to what was last asked, and returns what it asks for next."""
    notes, asked, phase = attempt.notes, attempt.notes[a.ASKED], chain.marks[PHASE]
    if asked == a.MORE_ROOM:
        asked = START
    elif asked == START:
        asked = CLIMB if _begin(attempt, plan, chain, space) else FAILED
    elif asked == CLIMB and notes[ANSWER] == FOUND:
        asked = CLIMB if phase < c.HOLDING and _furnishes(attempt, plan, chain, space) else MISS
    elif asked == CLIMB and (
        notes[ANSWER] != PAUSED or spent(attempt, chain) >= notes[a.MOST_WORK]
    ):
        asked = _halve(attempt, chain) if phase == c.POLISHING else FAILED
    elif asked == MISS:
        asked = _take_polish(attempt, chain) if phase == c.POLISHING else _hold(attempt, chain)
    elif asked == PROOF:
        asked = _take_proof(attempt, chain)
    if asked == FAILED:
        asked = _start_again(attempt, plan, chain)
    if asked == MISS:
        attempt.misses[a.TRIAL_MISS], attempt.faults[0] = 0, 0
    notes[a.ASKED], notes[ANSWER] = asked, 1 if asked == PROOF else PAUSED
    notes[a.IS_OPEN] = attempt.is_open[asked]
    return int(asked)


@lean_kernel
def spent(attempt: Attempt, chain: Chain) -> int:
    """Returns the work so far, which is counted in explored states."""
    return int(attempt.notes[a.SPENT] + chain.marks[c.WORK])


@lean_kernel
def overflows(chain: Chain) -> bool:
    """Returns whether most levels since the last start had more states than there is room for."""
    return bool(2 * chain.marks[c.OVERFLOWS] > chain.marks[c.TRIED])


@kernel
def _begin(attempt: Attempt, plan: Plan, chain: Chain, space: Space) -> bool:
    """Begins to seek from the trial, and returns whether that has room for all its tiles."""
    notes, marks, tiles = attempt.notes, chain.marks, plan.tiles
    notes[a.STARTS] += notes[a.MOST_STARTS] > 0
    longer = notes[a.STARTS] & -notes[a.STARTS]  # 2 for every second start, 4 for every fourth
    notes[a.PATIENCE] = _PATIENCE * longer * math.sqrt(max(1, chain.grid.size / _USUAL_CELLS))
    notes[a.SPENT], space.tally[ROOM] = spent(attempt, chain), notes[a.STATES]
    for mark in range(len(marks)):
        marks[mark] = 0
    for aim in range(len(chain.aims)):
        chain.aims[aim, 0] = 0
    for score in range(len(chain.scores)):
        chain.scores[score] = -math.inf
    for tile in range(len(tiles)):
        if attempt.is_late[tile]:
            tiles[tile, c.LEAST] = tiles[tile, c.MOST] = 0
    fits = not longer or fit_counts(plan, chain, True)
    copy(chain.trial, chain.start)
    copy(chain.trial, chain.grid)
    for pattern in range(len(plan.patterns)):
        plan.patterns[pattern] = attempt.patterns[pattern]
    for pattern in patterns_in(tiles, chain.start):  # it may be in the user's style
        plan.patterns[pattern] = 0
    marks[c.IS_FRESH], marks[c.EXIT] = 1, notes[a.EXIT]
    return fits


@kernel
def _start_again(attempt: Attempt, plan: Plan, chain: Chain) -> int:
    notes = attempt.notes
    if notes[a.MOST_STARTS] and chain.scores[c.SCORE] > attempt.misses[a.BEST_SCORE]:
        attempt.misses[a.BEST_SCORE] = chain.scores[c.SCORE]
        copy(chain.grid, attempt.level)
    if notes[a.STARTS] >= notes[a.MOST_STARTS] or spent(attempt, chain) >= notes[a.MOST_WORK]:
        return FAILED
    if not overflows(chain) or notes[a.STATES] >= notes[a.MOST_STATES]:
        return START
    plan.settings[c.FREE_STATES] *= 2
    notes[a.STATES] = min(notes[a.MOST_STATES], 2 * notes[a.STATES])
    return a.MORE_ROOM


@kernel
def _furnishes(attempt: Attempt, plan: Plan, chain: Chain, space: Space) -> bool:
    """Returns whether a late tile is still missing from the good trial, and is now to be added."""
    tiles, marks, lacks = plan.tiles, chain.marks, False
    marks[c.ENDS_AT_WIN] = attempt.notes[a.MAY_END_AT_WIN]
    for tile in range(len(tiles)):
        least, most = attempt.tiles[tile, c.LEAST], attempt.tiles[tile, c.MOST]
        if attempt.is_late[tile] and marks[PHASE] == c.SEEKING:
            count = least + below(chain.streams, 0, min(most, 2 * least + 1) - least + 1)
            tiles[tile, c.LEAST] = tiles[tile, c.MOST] = count
        lacks |= attempt.is_late[tile] and count_of(chain.trial, tile) < tiles[tile, c.LEAST]
    if lacks:
        marks[PHASE], marks[c.IS_KEPT] = c.FURNISHING, 1
        marks[c.TRIED] = marks[c.GAINED_AT] = 0
        space.tally[ROOM] = attempt.notes[a.STATES] * ROOM_FOR_PATROLS
    for tile in range(0 if lacks else len(tiles)):
        tiles[tile, c.LEAST] = attempt.tiles[tile, c.LEAST]
        tiles[tile, c.MOST] = attempt.tiles[tile, c.MOST]
    return lacks


@kernel
def _hold(attempt: Attempt, chain: Chain) -> int:
    """Keeps the trial if it is nearer to the rest of the goal, or as near and no uglier."""
    notes, marks, misses = attempt.notes, chain.marks, attempt.misses
    if marks[PHASE] != c.HOLDING:
        marks[PHASE], misses[a.LEVEL_MISS] = c.HOLDING, math.inf
        marks[c.TRIED] = marks[c.GAINED_AT] = 0
    gains = misses[a.TRIAL_MISS] < misses[a.LEVEL_MISS]
    notes[a.IDLE] = 0 if gains else notes[a.IDLE] + 1
    is_no_uglier = chain.scores[c.TRIAL_LOOKS] <= chain.scores[c.LOOKS]
    if gains or (misses[a.TRIAL_MISS] == misses[a.LEVEL_MISS] and is_no_uglier):
        _keep(attempt, chain)
    notes[a.PATIENCE] = marks[c.TRIED] + 10 * _MOST_MEASURED
    return (
        PROOF if not misses[a.LEVEL_MISS] else FAILED if notes[a.IDLE] > _MOST_MEASURED else CLIMB
    )


@kernel
def _keep(attempt: Attempt, chain: Chain) -> None:
    copy(chain.trial, chain.grid)
    chain.marks[c.IS_KEPT], attempt.misses[a.LEVEL_MISS] = 1, attempt.misses[a.TRIAL_MISS]
    for index in range(attempt.faults[0] + 1):
        chain.aims[c.FAULTS, index] = attempt.faults[index]


@kernel
def _take_polish(attempt: Attempt, chain: Chain) -> int:
    notes = attempt.notes
    if not attempt.misses[a.TRIAL_MISS]:
        _keep(attempt, chain)
        notes[a.HIGH] = min(notes[a.HIGH] + 1, len(attempt.kept))
        notes[a.PROVING], chain.marks[c.IN_GROUP] = notes[a.HIGH] - 1, 0
        copy(chain.grid, attempt.kept[notes[a.PROVING]])
    return CLIMB


@kernel
def _take_proof(attempt: Attempt, chain: Chain) -> int:
    notes = attempt.notes
    if chain.marks[PHASE] == c.POLISHING:
        notes[a.LOW if notes[ANSWER] else a.HIGH] = notes[a.PROVING]
        notes[a.PROVING] = (notes[a.LOW] + notes[a.HIGH]) // 2
        return _halve(attempt, chain)
    if not notes[ANSWER]:
        return FAILED
    chain.marks[PHASE], notes[a.PATIENCE] = c.POLISHING, 2**40
    notes[a.LOW], notes[a.HIGH], notes[a.PROVING] = 0, 1, 0
    copy(chain.grid, attempt.kept[0])
    return CLIMB


@kernel
def _halve(attempt: Attempt, chain: Chain) -> int:
    """Seeks the last kept level whose needs hold, by halves, since the proof is slow."""
    notes = attempt.notes
    if notes[a.LOW] + 1 < notes[a.HIGH]:
        copy(attempt.kept[notes[a.PROVING]], chain.trial)
        return PROOF
    copy(attempt.kept[notes[a.LOW]], attempt.level)
    return a.GOOD
