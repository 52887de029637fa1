"""Makes a good level of any game whose move we know, from start after start."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.design import Designer, SearchRequest
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems.design import attempt as a
from pcgrl.problems.design import chain as c
from pcgrl.problems.design import holding, restarting
from pcgrl.problems.design.annealing import ENDED, PAUSED, climb
from pcgrl.problems.design.briefing import HOPEFUL, brief_guide
from pcgrl.problems.design.driver import ROOM_FOR_PATROLS, advance, overflows, run, spent
from pcgrl.problems.design.making import Editor, editor_for, maker_for
from pcgrl.problems.design.planning import answerer_at, planner_for
from pcgrl.problems.design.probing import guide_for, state_cost
from pcgrl.problems.design.python_entry import PythonEntry
from pcgrl.problems.guiding.guide import IS_ON
from pcgrl.problems.portable import Maker, MakerRequest, Referee
from pcgrl.problems.rules.own_rules import NotCompiledError
from pcgrl.problems.solving.explorer import EVERYTHING, Space
from pcgrl.problems.solving.findings import compiled_rules
from pcgrl.problems.starts.layouts import lays_out_feats

MOST_STARTS, _DRAFTS = 400, 6
_SLICE, _SLICE_IN_PYTHON = 1_000_000, 10_000  # in explored states


class GraphDesigner(Designer):
    """Anneals on what the explorer finds: how far each cell is, with and without each mechanic."""

    hopeless_after = 3

    def __init__(self, problem: Problem) -> None:
        self._problem, rules = problem, compiled_rules(problem)
        asks_for_mechanics = any(each.kind in ("needs", "uses") for each in problem.metrics)
        self.needs_search = asks_for_mechanics or rules is not None
        self.state_cost = state_cost(problem)

    def search(self, brief: SearchRequest) -> Iterator[str | None]:
        starts = MOST_STARTS if brief.fresh else 1
        for _ in range(self._drafts(brief.grid.shape) if brief.fresh else 0):
            if (search := _Search(self._problem, brief, 0)).outlook == HOPEFUL:
                yield from search.steps()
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

    def maker(self, request: MakerRequest) -> Maker:
        """Returns `search` as kernels."""
        shape = request.locks.shape
        planner = planner_for(self._problem, shape)
        return maker_for(planner, request, self._drafts(shape), MOST_STARTS)

    def editor(
        self, shape: tuple[int, ...], referee: Referee, shortfall: Bound | None = None
    ) -> Editor:
        """Returns `clear`, and `search` with no fresh starts, as kernels.

        `referee` is this game's, and `shortfall` is (GRID) -> a whole number.
        """
        return editor_for(planner_for(self._problem, shape), referee, None, shortfall)

    def _drafts(self, shape: tuple[int, ...]) -> int:
        """Most starts that lay out feats are good, so another is a better bet than edits."""
        return _DRAFTS * lays_out_feats(self._problem, shape)


class _Search:
    """Sets up the kernel of one attempt, and answers what it asks of Python."""

    def __init__(self, problem: Problem, brief: SearchRequest, starts: int) -> None:
        self._planner = planner = planner_for(problem, brief.grid.shape)
        self._brief, streams = brief, seeded_streams(brief.seed, 0, 1)
        self._plan, attempt, self.outlook = planner.planned(brief, streams, starts)
        self._guide, ties = guide_for(planner, brief.guidance, brief.seed)
        if (guide := self._guide).marks[IS_ON]:
            brief_guide(guide.traits, guide.ties, ties, self._plan.tiles, attempt.switches)
        self._entry: Any = (
            planner.entry if planner.rules else PythonEntry(problem, planner.switches)
        )
        for asked in np.flatnonzero(attempt.answerers).tolist():
            attempt.answerers[asked] = answerer_at(planner.answerers[asked][0])
        if isinstance(brief.fresh, restarting.LaidOut) and starts and planner.rules:
            attempt.answerers[a.START] = answerer_at(restarting.draw)
            attempt.is_open[a.START], table = False, brief.fresh.table(brief.grid.shape)
            attempt = attempt._replace(tables=(table, *attempt.tables[1:]))
        self.attempt = attempt
        self._space = self._new_space()
        self.chain = c.new_chain(self._plan, brief.grid.shape, self._space, 0)
        self.chain.trial[:], self.chain.streams[:] = brief.grid, streams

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
        if not (explorers := self._planner.explorers):
            in_python: Any = climb
            if (asked := advance(self.attempt, *given)) == a.CLIMB:
                work = min(_SLICE_IN_PYTHON, notes[a.MOST_WORK] - spent(self.attempt, self.chain))
                more = self._entry, self._guide, work, notes[a.PATIENCE]
                notes[a.ANSWER] = in_python.py_func(*given, *more)
            return asked
        try:
            return run(self.attempt, *given, self._entry, self._guide, _SLICE)
        except Exception:
            if explorers[0].explain is None:
                raise
        # This raises the user's error, unless it was a refusal.
        for switch in self.attempt.switches[: notes[a.TABLES]]:
            explorers[switch].run(self.chain.trial, self._space, EVERYTHING)
        notes[a.ANSWER] = ENDED if self.chain.marks[c.IS_FRESH] else PAUSED
        return a.CLIMB

    def _note_miss(self) -> None:
        """Adds what only Python can measure to the trial's miss."""
        brief, attempt, grid = self._brief, self.attempt, self.chain.trial
        attempt.misses[a.TRIAL_MISS] += brief.shortfall(grid) if brief.shortfall else 0.0
        is_left = np.isfinite(attempt.aims[:, : a.WEIGHT]).any(axis=1) & ~self._planner.is_held
        if metrics := np.flatnonzero(is_left).tolist():
            states = int(self.chain.marks[c.ALL_STATES])
            holding.measure_in_python(self._planner.problem, metrics, grid, attempt, states)

    def _new_space(self) -> Space:
        room = int(self.attempt.notes[a.STATES]) * ROOM_FOR_PATROLS
        return self._planner.new_space(self._brief.grid, room)
