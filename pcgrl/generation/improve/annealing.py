"""Annealing: the search for a good level that needs no model, and knows only the game's score."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from pcgrl.core.arrays import Ints
from pcgrl.engine import Engine
from pcgrl.engine.placement import tile_traits
from pcgrl.engine.starts import users_locks
from pcgrl.generation.improve import trials as t
from pcgrl.generation.improve.proposals import NO_CELL
from pcgrl.generation.improve.relocation import movable_kinds
from pcgrl.kernels.addresses import address_of
from pcgrl.problems.measures.measuring import measuring_of

_TEMPERATURE = 0.2  # of the metrics' mean weight. Cooling gained nothing
_LEAST_TRIES, _LEAST_TRIES_WITH_SLOW_RULES, _TRIES_PER_CELL = 10_000, 3000, 15


def anneal(engine: Engine, *, within_budget: bool) -> Iterator[Ints]:
    """Tries random changes in the rows that miss their goal, and yields those rows often.

    A try places one or two tiles, swaps two, or undoes an edit. It stays by a chance that grows
    with its gain in score. Within the budget, no level ever has more changed cells than that
    allows: a try that would pass it also undoes earlier edits. With no budget, every second try
    moves a tile that a game file counts.
    """
    search = Search(engine, np.flatnonzero(~engine.goal_met), within_budget=within_budget)
    while search.go():
        yield search.rows


def tidy(engine: Engine, rows: Ints) -> Iterator[Ints]:
    """In `rows`, which meet their goal, puts back each start tile that the goal can bear."""
    search = Search(engine, rows, tidies=True)
    while search.go():
        yield search.rows


class Search:
    """Runs the kernel of `trials` in some `rows` of an engine, and measures where it cannot."""

    def __init__(
        self,
        engine: Engine,
        rows: Ints,
        *,
        within_budget: bool = False,
        most_turns: float = math.inf,
        tidies: bool = False,
    ) -> None:
        task, problem, count = engine.task, engine.task.problem, engine.count
        cells, starts = engine.grids.reshape(count, -1), engine.starts.reshape(count, -1)
        engine.edits[rows] = (cells[rows] != starts[rows]).sum(axis=1)
        least = _LEAST_TRIES_WITH_SLOW_RULES if problem.tuning.has_slow_rules else _LEAST_TRIES
        notes, movable = np.zeros(t.NOTES, np.int64), movable_kinds(problem)
        notes[t.MOST_TURNS] = min(most_turns, max(least, _TRIES_PER_CELL * task.size.cells))
        notes[t.MOST_EDITS] = engine.max_edits if within_budget else task.size.cells
        notes[t.TILES], notes[t.FLOOR] = problem.placeable_count, problem.floor
        notes[t.TIDIES], notes[t.GOING] = tidies, len(rows)
        self._engine, self.trials = engine, t.Trials(
            engine.grids, cells, starts, engine.locks, engine.edits, engine.streams,
            tile_traits(problem), movable[:0] if tidies or within_budget else movable,
            users_locks(task), _TEMPERATURE * float(engine.weights[:-1].mean()),
            np.array(rows, np.int64), np.zeros(count, np.int64),
            np.full((count, 2 * t.PROPOSED, 2), NO_CELL, np.int64), np.zeros(count, np.int64),
            engine.values.copy(), notes,
        )  # fmt: skip

    @cached_property
    def _measuring(self) -> tuple[int, tuple[object, ...]]:
        engine = self._engine
        shows_wins = engine.scoring[-1] >= 0  # or else only the solver, in Python, can tell
        if not (shows_wins and (found := measuring_of(engine.task.problem, engine.no_planes))):
            return 0, ()
        kernel, given = found
        return address_of(kernel, engine.grids, self.rows, engine.values, *given), given

    @property
    def rows(self) -> Ints:
        """The rows that it still works on."""
        return self.trials.rows[: self.trials.notes[t.GOING]]

    def go(self, most_work: float = math.inf) -> float:
        """Takes about a try for each row of the engine, and returns that work; at its end, 0.

        It stops at once when a level becomes good, or the work passes `most_work`.
        """
        engine, most_work = self._engine, float(min(most_work, self._engine.count - 1))
        given = self.trials, engine.scoring, *self._measuring
        status, work = t.run(*given, most_work)
        if status == t.MEASURE:
            engine.measure(self.rows, analysis=False)
            engine.compute_rewards(self.rows)
            _, work = t.run(*given, 0.0)
        if self.trials.notes[t.GAVE_UP]:
            engine.note_giving_up()
        return work
