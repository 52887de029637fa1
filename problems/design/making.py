"""The designer as an export runs it: these kernels stand where `designer.py` has Python."""

from typing import NamedTuple

import numpy as np

import pcgrl.problems.design.attempt as a
import pcgrl.problems.design.chain as c
import pcgrl.problems.portable as p
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.kernels.addresses import address_of, call, call_or
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below, seed_streams
from pcgrl.problems.builders.placing import copy
from pcgrl.problems.design.annealing import ENDED, PAUSED
from pcgrl.problems.design.attempt import Attempt
from pcgrl.problems.design.briefing import (
    HOPEFUL,
    IMPOSSIBLE,
    IS_PATROL,
    MOST_STATES,
    brief_guide,
    plan_attempt,
)
from pcgrl.problems.design.chain import Chain, Plan
from pcgrl.problems.design.driver import ROOM_FOR_PATROLS, run
from pcgrl.problems.design.holding import add_values
from pcgrl.problems.design.planning import Planner, answerer_at
from pcgrl.problems.design.probing import guide_for, state_cost
from pcgrl.problems.guiding.guide import IS_ON, Guidance, Guide
from pcgrl.problems.solving.explorer import Space

_STEP = 6000  # explored states, in a game of walking
_ROOMY_STATES = 30_000  # an attempt's room may grow to this
_RAISED, _FAR = -1, 1e18


class Editor(NamedTuple):
    """The designer's work on a level that it is given."""

    # (GOAL, STREAM, GRID, LOCKS, fixed, starts) -> an outlook of `briefing`. `fixed` is like LOCKS,
    # and as in `SearchRequest`. With 0 `starts` it clears a good level, and with 1 it seeks one.
    # The goal's first rows must be the game's own metrics.
    begin: Bound
    step: Bound  # as in `Maker`. Once it has FAILED, the grid has its best level.


def editor_for(
    planner: Planner,
    referee: p.Referee,
    guidance: Guidance | None = None,
    shortfall: Bound | None = None,
    start: Bound | None = None,
) -> Editor:
    """Returns the kernels of one attempt at a time. See `GraphDesigner.editor`."""
    problem, shape = planner.problem, planner.shape
    if planner.rules is None:
        why = f"the designer plays {problem.name} by moves in plain Python"
        raise p.not_exportable(why, "drop --method, or write the game as compiled rules")
    reader = planner.reader._replace(numbers=planner.reader.numbers.copy())
    reader.numbers[MOST_STATES] = _ROOMY_STATES
    unlocked = np.zeros(shape, bool)
    plan, attempt = planner.blank(unlocked, unlocked, np.zeros(shape, np.uint8))
    space = _space_for(planner)
    chain = c.new_chain(plan, shape, space, 0)
    guide, ties = guide_for(planner, guidance and guidance._replace(trace=None), 0)
    for scratch in (*space[:-1], *chain, attempt.kept, *guide.pool):
        scratch.fill(0)
    attempt.is_open[a.PROOF] = True  # so that each ends a step
    answerers, entry = np.zeros_like(attempt.answerers), planner.entry
    for asked, (answerer, _) in planner.answerers.items():
        answerers[asked] = answerer_at(answerer)

    later = p.GOAL, p.STREAM, 0
    plans = Bound(plan_attempt, later, shortfall is not None, reader, plan, attempt)
    pool, of_plan = guide.pool, (plan.tiles, attempt.switches)
    briefs = Bound(
        _renew_guide, (p.STREAM,), guide.traits, guide.ties, ties, *of_plan, guide.marks,
        pool.tried, pool.merits, pool.streams, guide.eye.summaries,
    )  # fmt: skip
    begin = Bound(
        _begin, (p.GOAL, p.STREAM, p.GRID, p.LOCKS, p.LOCKS, 0), plans,
        briefs if guide.marks[IS_ON] else 0, answerers, plan.locks, plan.fixed, chain, attempt,
    )  # fmt: skip
    address = address_of(run, attempt, plan, chain, space, entry, guide, 0)
    work = int(_STEP / state_cost(problem))
    runs = Bound(_run, (), address, attempt, plan, chain, space, entry, guide, work)
    step = Bound(
        _step, (p.GOAL, p.STREAM, p.GRID), runs, start or 0, referee.measure, shortfall or 0,
        planner.is_held, np.zeros(len(problem.metrics)), np.zeros(shape, bool), chain.trial,
        chain.marks, attempt,
    )  # fmt: skip
    return Editor(begin, step)


def _space_for(planner: Planner) -> Space:
    """It cannot grow, so it is as large as any goal needs. Only what is used needs edges."""
    has_patrols = planner.reader.roles[:, IS_PATROL].any()
    room = max(_ROOMY_STATES, planner.first_room)
    space = planner.new_space(planner.usual_start, room * (ROOM_FOR_PATROLS if has_patrols else 1))
    edges = planner.new_space(planner.usual_start, room * ROOM_FOR_PATROLS * planner.has_uses)
    return space._replace(edges=edges.edges, contacts=edges.contacts, changed=edges.changed)


def maker_for(planner: Planner, request: p.MakerRequest, drafts: int, starts: int) -> p.Maker:
    """Returns a maker that tries so many `drafts` as they are, and then edits so many `starts`."""
    editor = editor_for(planner, request.referee, request.guidance, start=request.start)
    locks, left = np.array(request.locks), np.zeros(1, np.int64)
    given = request.start, editor.begin, locks, np.zeros_like(locks), left, starts
    draws = Bound(_draw, (p.GOAL, p.STREAM, p.GRID), *given)
    return p.Maker(
        Bound(_first_draft, (p.GOAL, p.STREAM, 0, p.GRID), draws, left, drafts),
        Bound(_next_step, (p.GOAL, p.STREAM, p.GRID), draws, editor.step, left),
    )


@kernel
def _first_draft(
    goal: Floats, stream: Streams, attempt: int, grid: Bytes, draws: int, left: Ints, drafts: int
) -> int:
    left[0] = drafts
    return p.FAILED if call(draws, goal, stream, grid) == IMPOSSIBLE else p.WORKING


@kernel
def _next_step(
    goal: Floats, stream: Streams, grid: Bytes, draws: int, step: int, left: Ints
) -> int:
    found = call(step, goal, stream, grid)
    if found != p.FAILED or not left[0]:
        return found
    left[0] -= 1
    call(draws, goal, stream, grid)
    return p.WORKING


@kernel
def _draw(
    goal: Floats,
    stream: Streams,
    grid: Bytes,
    start: int,
    begin: int,
    locks: Flags,
    pins: Flags,
    left: Ints,
    starts: int,
) -> int:
    """Begins on the next start: as a draft, while any are `left`. The start's `pins` may move."""
    while True:
        call(start, goal, stream, grid, pins)
        outlook = call(begin, goal, stream, grid, locks, locks, 0 if left[0] else starts)
        if outlook in (HOPEFUL, IMPOSSIBLE) or not left[0]:
            return outlook
        left[0] -= 1


@kernel
def _begin(
    goal: Floats,
    stream: Streams,
    grid: Bytes,
    locks: Flags,
    fixed: Flags,
    starts: int,
    plans: int,
    briefs: int,
    answerers: Ints,
    plans_locks: Flags,
    plans_fixed: Flags,
    chain: Chain,
    attempt: Attempt,
) -> int:
    for cell in range(grid.size):
        plans_locks[cell], plans_fixed[cell] = locks.flat[cell], locks.flat[cell] | fixed.flat[cell]
    copy(grid, attempt.level)
    copy(grid, chain.trial)
    for mark in range(len(chain.marks)):
        chain.marks[mark] = 0
    seed_streams(chain.streams, np.uint64(below(stream, 0, 2**53)), 0)
    outlook = call(plans, goal, chain.streams, starts)
    for asked in range(len(answerers)):
        attempt.answerers[asked] = answerers[asked] if attempt.answerers[asked] else 0
    if briefs:
        call(briefs, stream)
    return outlook


@kernel
def _renew_guide(
    stream: Streams,
    traits: Bytes,
    ties: Bytes,
    by_switch: Bytes,
    tiles: Ints,
    switches: Ints,
    marks: Ints,
    tried: Ints,
    merits: Floats,
    streams: Streams,
    summaries: Floats,
) -> None:
    """Leaves a guide as `guide_for` gives it."""
    brief_guide(traits, ties, by_switch, tiles, switches)
    marks[IS_ON + 1 :], tried[:], merits[:], summaries[:] = 0, 0, 0, 0
    seed_streams(streams, np.uint64(below(stream, 0, 2**53)), 1)


@kernel
def _run(
    address: int,
    attempt: Attempt,
    whole: Plan,
    chain: Chain,
    space: Space,
    entry: int,
    guide: Guide,
    work: int,
) -> int:
    tables, uses = whole.tables[: attempt.notes[a.TABLES]], whole.uses[: attempt.notes[a.USES]]
    plan = Plan(
        whole.settings, whole.tiles, tables, uses, whole.patterns, whole.locks, whole.mix,
        whole.fixed,
    )  # fmt: skip
    return call_or(_RAISED, address, attempt, plan, chain, space, entry, guide, work)


@kernel
def _step(
    goal: Floats,
    stream: Streams,
    grid: Bytes,
    runs: int,
    start: int,
    measure: int,
    shortfall: int,
    is_held: Flags,
    values: Floats,
    pins: Flags,
    trial: Bytes,
    marks: Ints,
    attempt: Attempt,
) -> int:
    """Runs the driver, and answers what it asks. A level at which the rules fail is refused."""
    asked, notes, misses = call(runs), attempt.notes, attempt.misses
    if asked == _RAISED and notes[a.ASKED] == a.CLIMB:
        notes[a.ANSWER] = ENDED if marks[c.IS_FRESH] else PAUSED
    elif asked == _RAISED:
        misses[a.TRIAL_MISS], notes[a.ANSWER] = _FAR, 0
    elif asked == a.START and start:
        call(start, goal, stream, trial, pins)
    elif asked == a.MISS:
        misses[a.TRIAL_MISS] += call(shortfall, trial) if shortfall else 0
        is_left = False
        for metric in range(len(values)):
            is_left |= a.is_aimed_at(attempt, metric) and not is_held[metric]
        if is_left and call_or(_RAISED, measure, trial, values, 0) == _RAISED:
            misses[a.TRIAL_MISS] = _FAR
        elif is_left:
            add_values(attempt, values, is_held, marks[c.ALL_STATES])
    elif asked >= a.GOOD:
        copy(attempt.level, grid)
        return p.FOUND if asked == a.GOOD else p.FAILED
    return p.WORKING
