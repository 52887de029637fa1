"""Makes a good level of any game whose move we know, from start after start."""

import functools
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Ints
from pcgrl.core.design import Designer, SearchRequest
from pcgrl.kernels.addresses import address_of
from pcgrl.problems.design import attempt as a
from pcgrl.problems.design import chain as c
from pcgrl.problems.design import holding, proving, restarting
from pcgrl.problems.design.annealing import ENDED, PAUSED, climb
from pcgrl.problems.design.driver import ROOM_FOR_PATROLS, advance, overflows, run, spent
from pcgrl.problems.design.planning import plan_of, wishes_in
from pcgrl.problems.design.probing import guide_for, state_cost
from pcgrl.problems.design.python_entry import PythonEntry
from pcgrl.problems.metrics.kinds import KINDS
from pcgrl.problems.rules.own_rules import NotCompiledError
from pcgrl.problems.rules.tile_rules import TileRules
from pcgrl.problems.solving.compiled import CompiledRules
from pcgrl.problems.solving.explorer import (
    EVERYTHING,
    Space,
    most_contacts,
    new_space,
)
from pcgrl.problems.solving.findings import compiled_rules, without_all
from pcgrl.problems.starts.layouts import lays_out_feats

# Work is counted in explored states, so that a seed keeps its levels on any machine.
_WORK, _WORK_PER_CELL = 40_000_000, 100_000  # for one attempt: the larger of the two
_DRAFTS = 6
_SLICE, _SLICE_IN_PYTHON, _LESS_IN_PYTHON = 1_000_000, 10_000, 8
_ROOM, _MOST_STARTS = 4, 400  # the first is times the free states


class GraphDesigner(Designer):
    """Anneals on what the explorer finds: how far each cell is, with and without each mechanic."""

    hopeless_after = 3

    def __init__(self, problem: Problem) -> None:
        self._problem, rules = problem, compiled_rules(problem)
        asks_for_mechanics = any(each.kind in ("needs", "uses") for each in problem.metrics)
        self.needs_search = asks_for_mechanics or rules is not None
        self.state_cost = state_cost(problem)

    def search(self, brief: SearchRequest) -> Iterator[str | None]:
        starts = _MOST_STARTS if brief.fresh else 1
        # Most such starts are good, so another is a better bet than edits.
        is_laid_out = brief.fresh and lays_out_feats(self._problem, brief.grid.shape)
        for _ in range(_DRAFTS if is_laid_out else 0):
            yield from (search := _Search(self._problem, brief, 0)).steps()
            if search.attempt.notes[a.ASKED] == a.GOOD or not brief.fresh:
                return
            brief.grid[:] = brief.fresh()
        try:
            yield from (search := _Search(self._problem, brief, starts)).steps()
        except NotCompiledError:  # the rules are in Python from now on
            yield from (search := _Search(self._problem, brief, starts)).steps()
        asked, room = search.attempt.notes[[a.ASKED, a.STATES]].tolist()
        if asked == a.FAILED and overflows(search.chain):
            yield f"had over {room:,} states: try a smaller --size, or fewer moving things"

    def clear(self, brief: SearchRequest) -> Iterator[None]:
        return _Search(self._problem, brief, 0).steps()


class _Search:
    """Sets up the kernel of one attempt, and answers what it asks of Python."""

    def __init__(self, problem: Problem, brief: SearchRequest, starts: int) -> None:
        self._problem, self._brief, chance = problem, brief, Random(brief.seed)
        self._rules = rules = compiled_rules(problem)
        self._wishes = wishes = wishes_in(problem, brief.goal, chance)
        self._explorers = []
        for table, effects in enumerate(wishes.switches if rules else ()):
            assert rules is not None
            variant = without_all(rules, effects)
            is_need = table > len(wishes.uses)  # which must hold against perfect timing
            self._explorers.append((variant.generous if is_need else variant).explorer)
        numbers = list(np.arange(len(wishes.switches))[:, None])  # the tables of a `PythonEntry`
        tables = [each.table for each in self._explorers] or numbers
        self._plan = plan_of(problem, brief.goal, wishes, tables, brief.locks, brief.fixed)
        self._guide = guide_for(problem, brief, wishes, self._plan, self._explorers)
        self._entry: Any = PythonEntry(problem, wishes.switches)
        if rules:
            self._entry = _address(rules.explorer.entry, is_entry=True)
        self.attempt = self._new_attempt(starts)
        self._space = self._new_space()
        self.chain = c.new_chain(self._plan, brief.grid.shape, self._space, chance.getrandbits(53))
        self.chain.trial[:] = brief.grid

    def steps(self) -> Iterator[None]:
        """Runs the attempt in slices, and keeps its best level in the request's grid."""
        brief, asked = self._brief, a.START
        while asked < a.GOOD:
            yield None
            asked = self._run()
            brief.grid[:] = self.attempt.level
            if asked == a.START and brief.fresh:
                self.chain.trial[:] = brief.fresh()
            elif asked == a.MORE_ROOM:
                self._space = self._new_space()
                states = np.empty((len(self._plan.tables), *self._space.states.shape), np.int32)
                self.chain = self.chain._replace(states=states)
            elif asked == a.MISS:
                self._note_miss()

    def _run(self) -> int:
        given, notes = (self._plan, self.chain, self._space), self.attempt.notes
        if not self._rules:
            in_python: Any = climb
            if (asked := advance(self.attempt, *given)) == a.CLIMB:
                work = min(_SLICE_IN_PYTHON, notes[a.MOST_WORK] - spent(self.attempt, self.chain))
                more = self._entry, self._guide, work, notes[a.PATIENCE]
                notes[a.ANSWER] = in_python.py_func(*given, *more)
            return asked
        try:
            return run(self.attempt, *given, self._entry, self._guide, _SLICE)
        except Exception:
            if self._rules.explorer.explain is None:
                raise
        for explorer in self._explorers:  # this raises the user's error, unless it was a refusal
            explorer.run(self.chain.trial, self._space, EVERYTHING)
        notes[a.ANSWER] = ENDED if self.chain.marks[c.IS_FRESH] else PAUSED
        return a.CLIMB

    def _note_miss(self) -> None:
        """Adds what only Python can measure to the trial's miss."""
        brief, attempt, grid = self._brief, self.attempt, self.chain.trial
        attempt.misses[a.TRIAL_MISS] += brief.shortfall(grid) if brief.shortfall else 0.0
        if metrics := self._in_python if attempt.notes[a.ANSWER] else self._wishes.others:
            states = int(self.chain.marks[c.ALL_STATES])
            holding.measure_in_python(self._problem, metrics, brief.goal, grid, attempt, states)

    def _with_answerers(self, attempt: a.Attempt, rules: CompiledRules) -> a.Attempt:
        """Returns `attempt` with the kernels that can answer its questions, and their tables."""
        problem, brief, wishes = self._problem, self._brief, self._wishes
        found: dict[int, tuple[Callable[..., None], Ints]] = {}
        if isinstance(brief.fresh, restarting.LaidOut) and attempt.notes[a.MOST_STARTS]:
            found[a.START] = restarting.draw, brief.fresh.table(brief.grid.shape)
        if known := [m for m in wishes.others if holding.numbers_of(problem, rules, m)]:
            table = holding.table_for(problem, rules, self._entry, known, brief.goal)
            found[a.MISS] = holding.measure, table
        if wishes.needs and isinstance(rules, TileRules) and rules.generous is not rules:
            found[a.PROOF] = proving.prove, proving.table_for(rules, wishes.needs)
        self._in_python = [metric for metric in wishes.others if metric not in known]
        attempt.is_open[a.START] = a.START not in found
        attempt.is_open[a.MISS] = bool(self._in_python or brief.shortfall)
        tables = list(attempt.tables)
        for asked, (answerer, tables[asked]) in found.items():
            attempt.answerers[asked] = _address(answerer, is_entry=False)
        return attempt._replace(tables=tuple(tables))

    def _new_attempt(self, starts: int) -> a.Attempt:
        brief, rules, wishes, table = self._brief, self._rules, self._wishes, self._plan.tiles
        kept = set(brief.grid[brief.locks].tolist())
        free = {n: tile for n, tile in enumerate(self._problem.tiles) if n not in kept}
        attempt = a.new_attempt(brief.grid, table, self._plan.patterns)
        # A patrol multiplies the states, so those that the goal does not turn on come last.
        if starts and not (brief.shortfall or (rules and rules.health)):
            attempt.is_late[[n for n, tile in free.items() if tile.role == "patrol"]] = True
            attempt.is_late[(table[:, c.KIND] < c.PIECE) | (table[:, c.IS_ASKED] > 0)] = False
        exits = (n for n, tile in free.items() if tile.role == "exit" and tile.unique)
        has_loot = (table[:, c.IS_LOOT] * (table[:, c.KIND] == c.PIECE)).any()
        is_searched = any(m.kind not in KINDS or KINDS[m.kind].is_searched for m in wishes.others)
        notes, work = attempt.notes, max(_WORK, _WORK_PER_CELL * brief.grid.size)
        notes[a.MOST_STARTS], notes[a.EXIT] = starts, next(exits, -1)
        notes[a.MOST_WORK] = work if rules else work // _LESS_IN_PYTHON
        notes[a.STATES] = _ROOM * self._plan.settings[c.FREE_STATES]
        notes[a.MAY_END_AT_WIN] = not (has_loot or is_searched or wishes.uses or brief.shortfall)
        attempt.is_open[a.PROOF] = False  # but for exact timing, `climb` has shown the needs
        return self._with_answerers(attempt, rules) if rules else attempt

    def _new_space(self) -> Space:
        grid, room = self._brief.grid, int(self.attempt.notes[a.STATES])
        width = len(self._rules.explorer.first_state(grid)[0]) if self._rules else 1
        return new_space(room * ROOM_FOR_PATROLS, 2 * max(width, 4), most_contacts(grid))


@functools.lru_cache(maxsize=16)
def _address(callee: Callable[..., None], *, is_entry: bool) -> int:
    """Returns the address of the rules' kernel, or else of one that answers the driver."""
    table, grid = np.zeros((1, 1), np.int64), np.zeros((1, 1), np.uint8)
    last = 0 if is_entry else a.new_attempt(grid, table, np.zeros(1))
    return address_of(callee, table[0], grid, new_space(1, 1, 1), last)
