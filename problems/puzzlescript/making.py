"""A PuzzleScript game's maker, which runs the designer's loop in slices."""

from typing import Any, NamedTuple

import numpy as np

import pcgrl.problems.portable as p
import pcgrl.problems.puzzlescript.layout as at
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below, seed_streams
from pcgrl.problems.design.briefing import HOPEFUL, IMPOSSIBLE
from pcgrl.problems.design.making import Editor
from pcgrl.problems.guiding.guide import IS_ON, Guidance
from pcgrl.problems.puzzlescript.annealing import DONE, advance
from pcgrl.problems.puzzlescript.matching import Words
from pcgrl.problems.puzzlescript.measuring import LENGTH, UNMET, UNNEEDED, Rulebook
from pcgrl.problems.puzzlescript.plan import MOST_OBJECTS, Plan, take_goal, take_level
from pcgrl.problems.puzzlescript.planning import guide_for, numbers_of, plan_of
from pcgrl.problems.puzzlescript.puzzle_rules import PuzzleRules
from pcgrl.problems.puzzlescript.searching import search_scratch, search_spare
from pcgrl.problems.puzzlescript.sizing import code_for, workspace_for
from pcgrl.problems.puzzlescript.trials import MOST_STATES, Solver

_SLICE = 80_000  # of the solver's work
_MOST_WORDS = 1 << 21  # of one search's states
_TABLES, _USES = range(2)


class _Bench(NamedTuple):
    """What an attempt works on. It begins by copying the `blank` plan and board."""

    plans: Plan  # one
    plan_words: Words  # the same memory
    blank_plan: Words
    solver: Solver  # with room for every table
    blank_board: Words
    asked: Ints  # how many _TABLES and _USES the goal takes
    marks: Ints  # the guide's
    guide_stream: Streams


def maker_for(problem: PuzzleRules, request: p.MakerRequest) -> p.Maker:
    """Returns the maker of `problem`."""
    shape = request.kept.shape
    editor = editor_for(problem, shape, request.guidance, request.referee.measure)
    given = request.start, np.zeros(shape, bool), np.array(request.locks), editor.begin
    return p.Maker(Bound(_draw, (p.GOAL, p.STREAM, 0, p.GRID), *given), editor.step)


def editor_for(
    problem: PuzzleRules, shape: tuple[int, ...], guidance: Guidance | None, measure: Bound | int
) -> Editor:
    """Returns the kernels of one attempt at a time. An attempt that fails leaves bare floor.

    `measure` is a referee's, by which it aims at a goal's added metrics too; or 0.
    """
    book = problem.rulebook(problem.uses.values(), problem.needs)
    game, blank, metrics = problem.puzzlescript, plan_of(problem, {}, shape), len(problem.metrics)
    blank["asks"] = isinstance(measure, Bound)
    guide = guide_for(problem, blank, guidance and guidance._replace(trace=None), 0)
    code = code_for(book.template, shape[0], shape[1], book.lines[0])
    board, notes = workspace_for(book.template, code)
    scratch = search_scratch(2 * MOST_STATES, _MOST_WORDS)
    for unwritten in (notes, *scratch, *guide.pool[:3]):
        unwritten.fill(0)
    solver = Solver(
        np.zeros((len(book.lines), len(code)), np.int64), np.zeros((book.uses, 2)), book.planes,
        np.zeros_like(board), notes, scratch, search_spare(code),
    )  # fmt: skip
    plans = np.zeros(1, blank.dtype)
    bench = _Bench(
        plans, plans.view(np.uint64), blank.base.view(np.uint64), solver, board,
        np.zeros(2, np.int64), guide.marks, guide.pool.streams,
    )  # fmt: skip
    layers = np.zeros(MOST_OBJECTS, np.int64)
    for name, number in numbers_of(problem.style).items():
        layers[number] = game.source.names.objects[name].layer
    own = np.array(problem.own_views(shape), np.uint8).reshape(-1, blank["cells"])
    go_on = Bound(advance, (blank, solver), guide, np.zeros((2, *shape), np.uint8), _SLICE)
    given = bench, book, layers, metrics, not game.why_never_won
    stepping = plans, solver, bench.asked, go_on, own, measure, metrics
    return Editor(
        Bound(_begin, (p.GOAL, p.STREAM, p.GRID, p.LOCKS, p.LOCKS, 0), *given),
        Bound(_step, (p.GOAL, p.STREAM, p.GRID), *stepping),
    )


@kernel
def _draw(
    goal: Floats,
    stream: Streams,
    attempt: int,
    grid: Bytes,
    start: Any,
    pins: Flags,
    locks: Flags,
    begin: Any,
) -> int:
    call(start, goal, stream, grid, pins)
    return p.FAILED if call(begin, goal, stream, grid, locks, locks, 1) == IMPOSSIBLE else p.WORKING


@kernel
def _begin(
    goal: Floats,
    stream: Streams,
    grid: Bytes,
    locks: Flags,
    fixed: Flags,
    starts: int,
    bench: _Bench,
    book: Rulebook,
    layers: Ints,
    metrics: int,
    can_win: bool,
) -> int:
    plan, solver, ranges = bench.plans[0], bench.solver, np.empty((metrics, 2))
    _copy(bench.blank_plan, bench.plan_words)
    _copy(bench.blank_board, solver.board)
    for index in range(book.template.constants[at.MATCHES]):
        solver.notes[index] = 0
    for index in range(IS_ON + 1, len(bench.marks)):
        bench.marks[index] = 0
    solver.notes[at.SLICE] = _SLICE
    for row in range(metrics):
        ranges[row, 0] = goal[row, p.LOW] if goal[row, p.HOW] else -np.inf
        ranges[row, 1] = goal[row, p.HIGH] if goal[row, p.HOW] else np.inf
    take_goal(plan, ranges)
    take_level(plan, grid, locks, fixed)
    _choose_tables(grid, ranges, bench, book)
    seed_streams(bench.guide_stream, np.uint64(below(stream, 0, 2**53)), 1)
    seed_streams(plan.stream[:], np.uint64(below(stream, 0, 2**53)), 0)
    added = 0
    for row in range(metrics, len(goal)):
        added += goal[row, p.HOW] != p.SHAPES
    plan.only_clears, plan.asks = not starts, plan.asks * (added > 0)
    return IMPOSSIBLE if not can_win or _is_impossible(plan, ranges, book, layers) else HOPEFUL


@kernel
def _copy(words: Words, into: Words) -> None:
    for index in range(len(words)):
        into[index] = words[index]


@kernel
def _is_impossible(plan: Plan, ranges: Floats, book: Rulebook, layers: Ints) -> bool:
    found = ranges[LENGTH, 1] < 1 or ranges[UNMET, 0] > 0
    found |= ranges[UNNEEDED, 0] >= len(book.lines) - book.uses
    for row in range(len(ranges)):
        is_use = row >= len(ranges) - book.uses
        found |= ranges[row, 1] < 0 or (is_use and ranges[row, 0] > ranges[LENGTH, 1])
    room = 0
    for cell in range(plan.cells):
        room += plan.free[cell] or plan.style.contents[plan.start[cell]] & plan.style.counted != 0
    for layer in layers:
        needed = 0
        for number in range(MOST_OBJECTS):
            needed += plan.first[number] * (layers[number] == layer)
        found |= needed > room
    return bool(found)


@kernel
def _choose_tables(grid: Bytes, ranges: Floats, bench: _Bench, book: Rulebook) -> None:
    """Lays out the tables that the goal takes, as `solver_of` does."""
    tables, uses, solver = 0, 0, bench.solver
    for table in range(len(book.lines)):
        if 0 < table <= book.uses:
            least, most = ranges[table - book.uses - 1, 0], ranges[table - book.uses - 1, 1]
            if least == -np.inf and most == np.inf:
                continue
            solver.uses[uses, 0], solver.uses[uses, 1], uses = least, most, uses + 1
        elif table and ranges[UNNEEDED, 1] >= 1:
            break
        code = code_for(book.template, grid.shape[0], grid.shape[1], book.lines[table])
        for index in range(len(code)):
            solver.codes[tables, index] = code[index]
        tables += 1
    bench.asked[_TABLES], bench.asked[_USES] = tables, uses


@kernel
def _step(
    goal: Floats,
    stream: Streams,
    grid: Bytes,
    plans: Plan,
    solver: Solver,
    asked: Ints,
    go_on: Any,
    own: Bytes,
    measure: Any,
    metrics: int,
) -> int:
    """A level with no misses is surely won, so `why_unplayable` has nothing against it."""
    plan, codes, uses = plans[0], solver.codes[: asked[_TABLES]], solver.uses[: asked[_USES]]
    call(
        go_on,
        plan,
        Solver(
            codes, uses, solver.planes, solver.board, solver.notes, solver.scratch, solver.spare
        ),
    )
    if plan.is_asking:
        trial, values = plan.trial, np.zeros(len(goal))
        for cell in range(grid.size):
            grid.flat[cell] = trial.grid[cell]
        call(measure, grid, values, 0)
        for row in range(metrics, len(goal)):
            if goal[row, p.HOW]:
                miss = max(0.0, goal[row, p.LOW] - values[row], values[row] - goal[row, p.HIGH])
                trial.shortfall += miss
                trial.misses, trial.cost = trial.misses + miss, trial.cost + miss
    if plan.phase != DONE:
        return p.WORKING
    is_good = not (plan.best.misses or plan.best.idle_count)
    for level in range(len(own)):
        changes = 0
        for cell in range(grid.size):
            changes += own[level, cell] != plan.best.grid[cell]
        is_good &= changes > 0
    for cell in range(grid.size):
        is_kept = is_good or not plan.free[cell]
        grid.flat[cell] = plan.best.grid[cell] if is_kept else plan.style.floor
    return p.FOUND if is_good else p.FAILED
