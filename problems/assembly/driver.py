"""Takes an attempt from layout to layout, and moves things about until a level is good.

`advance` decides what comes next, and asks its caller for whatever takes the game's rules. Where
a caller pauses it makes no difference to the level.
"""

import math
from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.kernels.compiler import kernel, large_lean_kernel, lean_kernel
from pcgrl.kernels.streams import below
from pcgrl.problems.assembly import shape
from pcgrl.problems.assembly import tables as t
from pcgrl.problems.assembly.furnishing import furnish, vary, write
from pcgrl.problems.assembly.growing import lay_out
from pcgrl.problems.assembly.tables import NONE, PLACED, Kit, Layout, Plan, Wishes
from pcgrl.problems.assembly.wishes import is_asked, wish
from pcgrl.problems.builders.placing import copy

# What it asks for. The first three need no answer: a NEW layout, which it goes on LAYING until it
# is LAID. The next four are about the trial. The cells of its win go in `route`; the game's own
# METRICS in `values`; the cells that its missed metrics blame in `faults`; and the game's designer
# may DESIGN it. The last three are the end, and it is STUCK if the first layout has failed.
NEW, LAYING, LAID, ROUTE, METRICS, FAULTS, DESIGN, GOOD, FAILED, STUCK = range(10)
# The entries of `Attempt.notes`. LACKED has the needs that the best level has missed.
ASKED, MOST_TRIES, LACKED, _LAYOUT, _TRIES, _COUNTS, _LOCKS = range(7)
_PHASE, _IS_ROUTED, _MOVES, _IDLE, _IS_AIMED, NOTES = range(7, 13)
_UNSCORED, _SCORED, _EDITING, _DESIGNED = range(4)
MISS, LEAST_MISS = range(2)  # of `Attempt.misses`: the grid's, and the best level's

TRIES, _LAYOUTS = 200, 18  # for one layout; for one attempt
_PATIENCE, _PATIENCE_BEFORE_DESIGNER = 8, 2  # edits without a gain, in the first layouts
_MOST_HARM = 8  # tiles for each point of health; with more on the route, a proof takes seconds
_LONGEST_PATH = 0.65  # of the rooms, in the first layouts: the others hide keys and loot


class Attempt(NamedTuple):
    """The driver's state."""

    kit: Kit
    plan: Plan
    ask: Wishes  # with spare rows
    lay: Layout
    goal: Floats
    notes: Ints
    misses: Floats
    level: Bytes  # the best so far
    places: Ints  # its rooms: (room, x, y, TURNED), up to the first room that is NONE
    bare: Bytes
    grid: Bytes
    trial: Bytes
    values: Floats
    route: Flags  # by cell
    faults: Ints  # a count, and then so many cells
    locks: Flags  # for the designer, as in a `SearchRequest`
    fixed: Flags


@kernel
def restart(at: Attempt) -> None:
    """Forgets all that has gone before."""
    _clear(at.notes)
    at.notes[MOST_TRIES], at.misses[LEAST_MISS], at.places[0, 0] = TRIES, math.inf, NONE
    at.ask.settings[t.USUAL_PATH], at.ask.settings[t.REMOTENESS] = 0, 1


@kernel
def advance(at: Attempt, tries: int) -> int:
    """Takes the answer to what it last asked, and asks anew. It makes so many `tries` at most."""
    notes, asked = at.notes, at.notes[ASKED]
    if asked == NEW:
        asked = _begin_layout(at)
    settings, counts, locks = at.ask.settings, at.ask.counts, at.ask.locks
    ask = Wishes(settings, at.ask.shape, counts[: notes[_COUNTS]], locks[: notes[_LOCKS]])
    if asked == LAYING:
        asked = _lay(at, ask, tries)
    elif asked == LAID:
        asked = _take_layout(at)
    elif asked == ROUTE:
        asked = _take_route(at, ask)
    elif asked == METRICS:
        asked = _take_metrics(at, ask)
    elif asked == FAULTS:
        asked = _edit(at, ask)
    elif asked == DESIGN:
        asked = METRICS
    notes[ASKED] = FAILED if asked == NEW and notes[_LAYOUT] == _LAYOUTS else asked
    return int(notes[ASKED])


@lean_kernel
def _clear(numbers: Ints) -> None:
    for index in range(len(numbers)):
        numbers[index] = 0


@kernel
def _begin_layout(at: Attempt) -> int:
    notes, lay = at.notes, at.lay
    for each in (lay.marks, lay.canvas.ravel(), lay.have, lay.used, lay.stuck, lay.search.ravel()):
        _clear(each)
    for cell in range(len(at.route)):
        at.route[cell] = False
    notes[_COUNTS], notes[_LOCKS] = wish(at.plan, at.goal, at.ask, lay.stream, notes[_LAYOUT])
    notes[_LAYOUT], notes[_TRIES], notes[_IS_ROUTED] = notes[_LAYOUT] + 1, 0, 0
    notes[_PHASE] = _UNSCORED
    return LAYING


@kernel
def _lay(at: Attempt, ask: Wishes, tries: int) -> int:
    notes = at.notes
    for _ in range(tries):
        if lay_out(at.kit, ask, at.lay, notes[_TRIES] / notes[MOST_TRIES]):
            write(at.kit, ask, at.lay, at.bare.ravel())
            _furnish(at, ask)
            return LAID
        notes[_TRIES] += 1
        if notes[_TRIES] == notes[MOST_TRIES]:
            return STUCK if at.misses[LEAST_MISS] == math.inf else NEW
    return LAYING


@kernel
def _furnish(at: Attempt, ask: Wishes) -> None:
    copy(at.bare, at.grid)
    furnish(at.kit, ask, at.lay, at.grid.ravel(), at.route)
    copy(at.grid, at.trial)


@lean_kernel
def _miss(at: Attempt, metric: int) -> float:
    value = at.values[metric]
    return float(max(0.0, at.goal[metric, 0] - value, value - at.goal[metric, 1]))


@large_lean_kernel
def is_missed(at: Attempt, metric: int) -> bool:
    """Returns whether the last value of a metric lies outside the goal."""
    return is_asked(at.goal, metric) and _miss(at, metric) > 0


@kernel
def _take_layout(at: Attempt) -> int:
    kit, settings, ours, harms = at.kit, at.ask.settings, at.plan.facts[t.OURS], 0
    boxes = shape.boxes_of(kit.poses, at.lay.placed[: at.lay.marks[PLACED]])
    shape.measure(kit.tiles, settings[t.PLAYER], settings[t.EXIT], at.grid, boxes, at.values[ours:])
    for row in range(len(at.ask.shape)):
        if is_missed(at, ours + row):
            return NEW
    if at.plan.facts[t.HAS_DESIGNER] > 1:  # no puzzle is won as it is first furnished
        return _hand_over(at)
    for tile in at.grid.flat:
        harms += kit.tiles[tile, t.HARMS]
    is_harsh = 0 < _MOST_HARM * at.plan.facts[t.HEALTH] < harms
    return ROUTE if is_harsh and _cleared(at) else METRICS


@kernel
def _cleared(at: Attempt) -> bool:
    """Makes the trial the grid without the harm that was added, and returns whether it had any."""
    grid, bare, trial, had = at.grid.ravel(), at.bare.ravel(), at.trial.ravel(), False
    for cell in range(len(grid)):
        is_bad = at.kit.tiles[grid[cell], t.HARMS] | at.kit.tiles[grid[cell], t.BARS]
        trial[cell] = bare[cell] if is_bad else grid[cell]
        had |= trial[cell] != grid[cell]
    at.notes[_IS_ROUTED] = 1
    return had


@kernel
def _take_route(at: Attempt, ask: Wishes) -> int:
    for is_on_route in at.route:
        if is_on_route:
            copy(at.trial, at.bare)  # so that the route's stops stay
            _furnish(at, ask)
            return METRICS
    copy(at.grid, at.trial)
    return METRICS if at.notes[_PHASE] == _UNSCORED else _begin_edits(at, ask)


@kernel
def orders_miss(at: Attempt, grid: Bytes) -> float:
    """Returns by how much a level misses the depth and the order of the locks."""
    ours, settings, miss, is_measured = at.plan.facts[t.OURS], at.ask.settings, 0.0, False
    for metric in range(ours + shape.LOCK_DEPTH, len(at.goal) - 1):
        if is_asked(at.goal, metric):
            if not is_measured:
                values, is_measured = at.values[ours:], True
                shape.measure_locks(
                    at.kit.tiles, settings[t.PLAYER], settings[t.EXIT], grid, values
                )
            miss += _miss(at, metric)
    return miss


@kernel
def _take_metrics(at: Attempt, ask: Wishes) -> int:
    notes, facts, miss = at.notes, at.plan.facts, orders_miss(at, at.trial)
    moves = 1 if facts[t.WIN] == NONE else int(at.values[facts[t.WIN]])
    is_good = not miss and moves != 0
    for metric in range(facts[t.OURS]):
        is_good &= not is_missed(at, metric)
        miss += at.plan.weights[metric] * _miss(at, metric)
    miss, is_edit = 0.0 if is_good else 1 + miss, notes[_PHASE] == _EDITING
    notes[_IDLE] = notes[_IDLE] + 1 if is_edit and miss >= at.misses[MISS] else 0
    if is_edit and miss > at.misses[MISS]:
        return _edit(at, ask)
    copy(at.trial, at.grid)
    at.misses[MISS], notes[_MOVES] = miss, moves
    note(at)
    if not miss or notes[_PHASE] == _DESIGNED:
        return NEW if miss else GOOD
    if is_edit:
        return _blame(at, ask) if notes[_IS_AIMED] or not notes[_IDLE] else _edit(at, ask)
    notes[_PHASE] = _SCORED
    return ROUTE if not (moves or notes[_IS_ROUTED]) and _cleared(at) else _begin_edits(at, ask)


@kernel
def note(at: Attempt) -> None:
    """Keeps the grid, if it is the best so far."""
    if at.misses[MISS] >= at.misses[LEAST_MISS]:
        return
    placed, count = at.lay.placed, at.lay.marks[PLACED]
    at.misses[LEAST_MISS], at.places[count, 0], at.notes[LACKED] = at.misses[MISS], NONE, 0
    copy(at.grid, at.level)
    for room in range(count):
        pose, place = at.kit.poses[placed[room, t.POSE]], at.places[room]
        place[0], place[3] = pose[t.ROOM], pose[t.TURNED]
        place[1], place[2] = placed[room, t.X], placed[room, t.Y]
    for metric in range(len(at.plan.metrics)):
        if at.notes[_MOVES] and is_missed(at, metric) and at.values[metric] < at.goal[metric, 0]:
            met = placed[at.lay.marks[t.LENGTH] - 1, t.MET]
            at.notes[LACKED] |= at.plan.metrics[metric, t.LISTS] & ~met


@lean_kernel
def _effort(at: Attempt) -> int:
    return int(1 + (at.notes[_LAYOUT] - 1) // 6)


@kernel
def _begin_edits(at: Attempt, ask: Wishes) -> int:
    """Aims later layouts nearer to the win's range, and goes on if this one is near enough."""
    win, moves, settings = at.plan.facts[t.WIN], at.notes[_MOVES], ask.settings
    at.notes[_PHASE] = _EDITING
    for metric in range(len(at.plan.metrics) if moves else 0):
        if at.plan.metrics[metric, t.COUNTS_JUMPS] and at.values[metric] < at.goal[metric, 0]:
            settings[t.USUAL_PATH] = max(settings[t.USUAL_PATH], 3 * at.lay.marks[t.LENGTH] // 2)
    if moves and is_missed(at, win):
        is_short, is_early = moves < at.goal[win, 0], _effort(at) == 1
        ratio = (1.1 * at.goal[win, 0] if is_short else 0.9 * at.goal[win, 1]) / moves
        settings[t.REMOTENESS] = min(max(settings[t.REMOTENESS] + (2 if is_short else -1), -2), 5)
        most = at.lay.marks[PLACED] * (_LONGEST_PATH if is_early and len(ask.locks) else 1.0)
        settings[t.USUAL_PATH] = max(2.0, min(at.lay.marks[t.LENGTH] * ratio, most)) + 0.5
        if is_early and not 2 / 3 < ratio < 3 / 2:
            return NEW
    return _blame(at, ask)


@kernel
def _blame(at: Attempt, ask: Wishes) -> int:
    at.faults[0] = 0
    for metric in range(len(at.plan.metrics) if at.notes[_MOVES] else 0):
        if at.plan.metrics[metric, t.BLAMES] and is_missed(at, metric):
            return FAULTS
    return _edit(at, ask)


@kernel
def _edit(at: Attempt, ask: Wishes) -> int:
    """Makes the next trial, unless too many have gained nothing."""
    notes, facts, idle, moves = at.notes, at.plan.facts, at.notes[_IDLE], at.notes[_MOVES]
    patience = _PATIENCE_BEFORE_DESIGNER if facts[t.HAS_DESIGNER] else _PATIENCE * _effort(at)
    copy(at.grid, at.trial)
    if idle >= (patience if moves else 2 * _effort(at) ** 2):
        may_design = facts[t.HAS_DESIGNER] and (moves or not ask.settings[t.SIDE_VIEW])
        return _hand_over(at) if may_design else NEW
    aimed, win = at.faults[1 : 1 + at.faults[0] * (idle % 3 < 2)], facts[t.WIN]
    if idle % 2 == 0 and is_asked(at.goal, win) and not at.goal[win, 0] <= moves <= at.goal[win, 1]:
        aimed = _half_of_the_stops(at)
    notes[_IS_AIMED] = len(aimed) > 0
    vary(at.kit, ask, at.lay, at.trial.ravel(), at.route, aimed)
    return METRICS


@kernel
def _half_of_the_stops(at: Attempt) -> Ints:
    grid, stops, count = at.grid.ravel(), np.zeros(at.grid.size, np.int64), 0
    for cell in range(len(grid)):
        if at.kit.tiles[grid[cell], t.IS_UNIQUE] and at.lay.uses[cell] != t.LOCKED:
            other = below(at.lay.stream, 0, count + 1)
            stops[count], count = stops[other], count + 1
            stops[other] = cell
    return stops[: (count + 1) // 2]


@kernel
def _hand_over(at: Attempt) -> int:
    """Has the game's own designer move the tiles, but for those that hold the shape."""
    facts, settings, ours = at.plan.facts, at.ask.settings, at.plan.facts[t.OURS]
    has_shape = is_asked(at.goal, ours + t.MAIN_PATH) or is_asked(at.goal, ours + t.BRANCHES)
    player = settings[t.PLAYER] if has_shape or facts[t.PINS_PLAYER] else NONE
    last = settings[t.EXIT] if has_shape or facts[t.PINS_EXIT] else NONE
    for cell in range(at.grid.size):
        tile, use = np.int64(at.grid.flat[cell]), at.lay.uses[cell]
        at.locks.flat[cell] = use == t.LOCKED or tile in (player, last)
        at.fixed.flat[cell] = use == t.BARE
    at.notes[_PHASE] = _DESIGNED
    return DESIGN
