"""Makes a good level of any game whose move we know, from start after start."""

import functools
from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.design import Designer, SearchRequest
from pcgrl.kernels.addresses import address_of
from pcgrl.problems.design import attempt as a
from pcgrl.problems.design import chain as c
from pcgrl.problems.design.annealing import ENDED, PAUSED, climb
from pcgrl.problems.design.driver import ROOM_FOR_PATROLS, advance, overflows, run, spent
from pcgrl.problems.design.planning import plan_of, wishes_in
from pcgrl.problems.design.probing import guide_for
from pcgrl.problems.design.python_entry import PythonEntry
from pcgrl.problems.metrics.kinds import KINDS, read
from pcgrl.problems.rules.own_rules import NotCompiledError
from pcgrl.problems.solving.explorer import (
    EVERYTHING,
    CapReachedError,
    Entry,
    Space,
    most_contacts,
    new_space,
)
from pcgrl.problems.solving.findings import Inspection, compiled_rules, tile_bits, without_all

# Work is counted in explored states, so that a seed keeps its levels on any machine.
_WORK, _WORK_PER_CELL = 40_000_000, 100_000  # for one attempt: the larger of the two
_SLICE, _SLICE_IN_PYTHON, _LESS_IN_PYTHON = 1_000_000, 10_000, 8
_ROOM, _MOST_STARTS, _WORK_OF_A_PROOF = 4, 400, 100  # the first is times the free states


class GraphDesigner(Designer):
    """Anneals on what the explorer finds: how far each cell is, with and without each mechanic."""

    hopeless_after = 3

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def search(self, brief: SearchRequest) -> Iterator[str | None]:
        starts = _MOST_STARTS if brief.fresh else 1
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
            self._entry = _address(rules.explorer.entry)
        self.attempt = self._new_attempt(starts)
        self._space = self._new_space()
        self.chain = c.new_chain(self._plan, brief.grid.shape, self._space, chance.getrandbits(53))
        self.chain.trial[:] = brief.grid

    def steps(self) -> Iterator[None]:
        """Runs the attempt in slices, and keeps its best level in the request's grid."""
        brief, notes, asked = self._brief, self.attempt.notes, a.START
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
            elif asked == a.PROOF and notes[a.IS_OPEN]:
                notes[a.ANSWER] = self._needs_hold()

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

    def _needs_hold(self) -> bool:
        """Returns whether not even perfect timing wins without a need, as the loop has guessed."""
        assert self._rules is not None
        work = _WORK_OF_A_PROOF * self.chain.trial.size * len(self._wishes.needs)
        self.attempt.notes[a.SPENT] += work
        variants = map(self._rules.without, self._wishes.needs)
        try:
            return not any(each.may_be_won(self.chain.trial) for each in variants)
        except CapReachedError:
            return False

    def _note_miss(self) -> None:
        """Notes by how much the trial misses what the loop does not know, and where."""
        problem, brief, others = self._problem, self._brief, self._wishes.others
        attempt, grid, cells = self.attempt, self.chain.trial, list[int]()
        attempt.misses[a.TRIAL_MISS] += brief.shortfall(grid) if brief.shortfall else 0.0
        if not others:
            return
        look = Inspection(problem, grid, tile_bits(problem, [n for m in others for n in m.tiles]))
        measured = functools.cache(lambda: problem.measure_level(grid))
        attempt.notes[a.SPENT] += 4 * self.chain.marks[c.ALL_STATES] + 20 * grid.size
        for metric in others:
            value, faults = read(look, metric) if metric.kind in KINDS else (None, ())
            value = measured()[metric.name] if value is None else value
            low, high = brief.goal[metric.name]
            if not low <= value <= high:
                off = max(low - value, value - high)
                attempt.misses[a.TRIAL_MISS] += max(metric.weight, 0.01) * off
                cells += faults if metric.kind != "needs" else ()
        del cells[grid.size :]
        attempt.faults[: 1 + len(cells)] = len(cells), *cells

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
        attempt.is_open[a.MISS] = bool(wishes.others or brief.shortfall)
        attempt.is_open[a.PROOF] = bool(rules and wishes.needs and rules.generous is not rules)
        return attempt

    def _new_space(self) -> Space:
        grid, room = self._brief.grid, int(self.attempt.notes[a.STATES])
        width = len(self._rules.explorer.first_state(grid)[0]) if self._rules else 1
        return new_space(room * ROOM_FOR_PATROLS, 2 * max(width, 4), most_contacts(grid))


@functools.lru_cache(maxsize=8)
def _address(entry: Entry) -> int:
    return address_of(
        entry, np.zeros(1, np.int64), np.zeros((1, 1), np.uint8), new_space(1, 1, 1), 0
    )
