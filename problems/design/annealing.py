"""The designer's loop: propose an edit, explore, score, and keep or undo."""

import math
from typing import Any

from pcgrl.kernels.addresses import call
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import uniform
from pcgrl.problems.builders.placing import copy
from pcgrl.problems.design import chain as c
from pcgrl.problems.design.chain import BEST, IS_FRESH, PHASE, SCORE, SEEKING, Chain, Plan
from pcgrl.problems.design.edits import edit, move
from pcgrl.problems.design.guided import choose
from pcgrl.problems.design.looks import ugliness
from pcgrl.problems.design.polishing import MAY_COST, furnish, polish
from pcgrl.problems.design.scoring import good_exit, is_unprovable, may_float, score_with, take_aim
from pcgrl.problems.design.sight import draw_sight
from pcgrl.problems.guiding import guide as g
from pcgrl.problems.guiding.choosing import note_level, note_try, patience_of
from pcgrl.problems.guiding.guide import Guide
from pcgrl.problems.solving.explorer import COMPARE, EVERYTHING, ONLY_STATES, UNTIL_WIN, Space

PAUSED, FOUND, ENDED = range(3)
_TEMPERATURE = 0.005
_LEAST_GAIN, _MOST_DRAWS, _ANY = 0.01, 200, -1e12


@kernel
def climb(
    plan: Plan, chain: Chain, space: Space, entry: Any, guide: Guide, work: int, patience: int
) -> int:
    """Edits until the trial meets the goal, or about so many more states have been explored.

    `entry` is the address of the rules' kernel. For rules in Python it is a function, and this
    loop alone then runs in Python. It gives up after `patience` tries without a gain.
    """
    marks, last = chain.marks, chain.marks[c.WORK] + work
    if marks[c.IS_KEPT]:
        _adopt(plan, chain)
    is_guided = bool(guide.marks[g.IS_ON]) and marks[PHASE] == SEEKING
    while marks[c.WORK] < last:
        share = patience_of(guide) if is_guided and marks[c.TRIED] > 1 else 1.0
        if marks[c.TRIED] > share * patience + (1 + share / 2) * marks[c.GAINED_AT]:
            return ENDED
        before, is_fresh = marks[c.WORK], marks[IS_FRESH]
        least = _propose(plan, chain, guide, is_guided)
        if least == math.inf:
            return ENDED
        score = least
        for table in range(len(plan.tables)):
            compares = 0 < table <= len(plan.uses)
            job = COMPARE if compares else EVERYTHING if len(plan.uses) > table else ONLY_STATES
            is_final = marks[PHASE] != SEEKING and table > len(plan.uses)
            job = UNTIL_WIN if is_final or marks[c.ENDS_AT_WIN] else job
            states = chain.states[0 if compares else table]
            own = Space(
                space.words, space.slots, states, space.edges, space.contacts, space.changed,
                space.tally,
            )  # fmt: skip
            call(entry, plan.tables[table], chain.trial, own, job)
            score = score_with(plan, chain, own, table)
            if score < least or is_unprovable(plan, chain):
                break
        is_kept, gain = score >= least, 0.0 if is_fresh else score - chain.scores[SCORE]
        cost = marks[c.WORK] - before
        guide.trace.counts[g.CALLS] += 1
        guide.trace.counts[g.SOLVER_WORK] += cost
        if is_guided and not is_fresh:
            outcome = g.WORSE if not is_kept else g.KEPT if chain.lacks[marks[BEST]] else g.GOOD
            note_try(guide.trace, guide.marks, chain.grid, chain.trial, outcome, gain, cost)
            is_idle = outcome == g.KEPT and gain < _LEAST_GAIN
            is_kept &= not is_idle or uniform(chain.streams, 0) < guide.habits[g.DRIFT]
        if is_kept and _settle(plan, chain):
            return ENDED if guide.habits[g.IS_PRACTICE] else FOUND
        if is_kept and is_guided and not marks[IS_FRESH]:
            draw_sight(plan, chain, guide.ties, guide.planes, guide.traits, guide.numbers)
            note_level(guide, math.inf if is_fresh else gain, marks[c.TRIED] == 1)
    return PAUSED


@kernel
def _propose(plan: Plan, chain: Chain, guide: Guide, is_guided: bool) -> float:
    """Makes the next trial, and returns the least score that it needs; or infinity for none."""
    marks, scores = chain.marks, chain.scores
    marks[c.TRIED], marks[c.WORK] = marks[c.TRIED] + 1, marks[c.WORK] + chain.grid.size // 4 + 1
    if marks[IS_FRESH]:
        scores[c.TRIAL_LOOKS] = ugliness(plan, chain.trial)
        return _ANY
    draws = 0
    while draws < _MOST_DRAWS:
        copy(chain.grid, chain.trial)
        if marks[PHASE] == c.POLISHING:
            if not polish(plan, chain):
                break
            allowed = MAY_COST * max(1, marks[c.IN_GROUP])
        else:
            draws += 1
            if is_guided:
                is_edited = choose(plan, chain, guide)
            elif marks[PHASE] == c.FURNISHING:
                is_edited = furnish(plan, chain)
            else:
                is_edited = edit(plan, chain)
            if not is_edited:
                continue
            allowed = -math.log(1 - uniform(chain.streams, 0)) / plan.mix.fussiness
        scores[c.TRIAL_LOOKS] = ugliness(plan, chain.trial)
        if scores[c.TRIAL_LOOKS] <= scores[c.LOOKS] + allowed:
            luck = _TEMPERATURE * math.log(1 - uniform(chain.streams, 0))
            return float(scores[SCORE] + luck) if marks[PHASE] == SEEKING else -1.0
    return math.inf


@kernel
def _settle(plan: Plan, chain: Chain) -> bool:
    """Returns whether a trial that has scored enough meets the goal. If not, it is adopted."""
    marks, win = chain.marks, chain.grid.size
    if not chain.lacks[win]:
        marks[BEST], marks[IS_FRESH] = win, 0
        return True
    marks[c.WRONG_EXITS] += marks[IS_FRESH] == c.EXIT_MOVED
    if marks[c.WRONG_EXITS] == c.MOST_WRONG_EXITS and marks[IS_FRESH] == c.EXIT_MOVED:
        marks[IS_FRESH], chain.scores[c.TOP_SCORE] = 1, _ANY  # scores mean something else now
        return False
    _adopt(plan, chain)
    cell = good_exit(chain) if may_float(chain) else -1
    for origin in range(win if cell >= 0 else 0):
        if chain.grid.flat[origin] == marks[c.EXIT]:
            move(plan, chain.trial, origin, marks[c.EXIT], cell)
            marks[IS_FRESH] = c.EXIT_MOVED
    return False


@kernel
def _adopt(plan: Plan, chain: Chain) -> None:
    marks, scores = chain.marks, chain.scores
    copy(chain.trial, chain.grid)
    take_aim(plan, chain)
    scores[SCORE], scores[c.LOOKS] = scores[c.TRIAL_SCORE], scores[c.TRIAL_LOOKS]
    marks[IS_FRESH] = marks[c.IS_KEPT] = 0
    marks[c.WAS_FULL] = marks[c.IS_FULL]
    if marks[PHASE] == SEEKING and scores[SCORE] > scores[c.TOP_SCORE] + _LEAST_GAIN:
        scores[c.TOP_SCORE], marks[c.GAINED_AT] = scores[SCORE], marks[c.TRIED]
