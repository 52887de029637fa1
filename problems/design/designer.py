"""Makes a good level of any game whose move we know, from start after start."""

import functools
from collections.abc import Generator, Iterator
from random import Random
from typing import Any

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes
from pcgrl.core.design import Designer, SearchRequest
from pcgrl.kernels.addresses import address_of
from pcgrl.problems.design import chain as c
from pcgrl.problems.design.annealing import ENDED, FOUND, PAUSED, climb
from pcgrl.problems.design.edits import fit_counts
from pcgrl.problems.design.looks import patterns_in
from pcgrl.problems.design.planning import plan_of, wishes_in
from pcgrl.problems.design.probing import guide_for
from pcgrl.problems.design.python_entry import PythonEntry
from pcgrl.problems.metrics.kinds import KINDS, read
from pcgrl.problems.rules.own_rules import NotCompiledError
from pcgrl.problems.solving.explorer import (
    EVERYTHING,
    ROOM,
    CapReachedError,
    most_contacts,
    new_space,
)
from pcgrl.problems.solving.findings import Inspection, compiled_rules, tile_bits, without_all

# Work is counted in explored states, so that a seed keeps its levels on any machine.
_WORK, _WORK_PER_CELL = 40_000_000, 100_000  # for one attempt: the larger of the two
_SLICE, _SLICE_IN_PYTHON, _LESS_IN_PYTHON = 1_000_000, 10_000, 8
_PATIENCE = 80  # tries without a gain, in a level of _USUAL_CELLS
_USUAL_CELLS = 280
_ROOM, _MOST_ROOM = 4, 250_000  # times the free states; and in all
_ROOM_FOR_PATROLS = 4  # times as much again
_MOST_STARTS, _MOST_MEASURED, _WORK_OF_A_PROOF = 400, 150, 100


class GraphDesigner(Designer):
    """Anneals on what the explorer finds: how far each cell is, with and without each mechanic."""

    hopeless_after = 3

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def search(self, brief: SearchRequest) -> Iterator[str | None]:
        try:
            yield from self._search(brief)
        except NotCompiledError:  # the rules are in Python from now on
            yield from self._search(brief)

    def _search(self, brief: SearchRequest) -> Iterator[str | None]:
        search, best = _Search(self._problem, brief), -np.inf
        for restart in range(_MOST_STARTS if brief.fresh else 1):
            start = brief.fresh() if restart and brief.fresh else brief.grid.copy()
            longer = restart + 1 & -(restart + 1)  # 2 for every second start, 4 for every fourth
            if (yield from search.seek(start, longer)) and (yield from search.finish()):
                brief.grid[:] = search.chain.grid
                return
            if search.chain.scores[c.SCORE] > best:
                brief.grid[:], best = search.chain.grid, search.chain.scores[c.SCORE]
            if search.is_spent:
                break
        if search.overflows:
            yield f"had over {search.room:,} states: try a smaller --size, or fewer moving things"

    def clear(self, brief: SearchRequest) -> Iterator[None]:
        search = _Search(self._problem, brief)
        if (yield from search.seek(brief.grid.copy(), 0)) and (yield from search.finish()):
            brief.grid[:] = search.chain.grid


class _Search:
    """One attempt."""

    def __init__(self, problem: Problem, brief: SearchRequest) -> None:
        self._problem, self._brief, self._chance = problem, brief, Random(brief.seed)
        self._rules = rules = compiled_rules(problem)
        self._wishes = wishes = wishes_in(problem, brief.goal, self._chance)
        self._explorers = []
        self._has_physics = getattr(rules, "generous", rules) is not rules
        for table, effects in enumerate(wishes.switches if rules else ()):
            assert rules is not None
            variant = without_all(rules, effects)
            if table > len(wishes.uses):  # a need must hold against perfect timing
                variant = getattr(variant, "generous", variant)
            self._explorers.append(variant.explorer)
        numbers = list(np.arange(len(wishes.switches))[:, None])  # the tables of a `PythonEntry`
        tables = [each.table for each in self._explorers] or numbers
        self._plan = plan_of(problem, brief.goal, wishes, tables, brief.locks, brief.fixed)
        self._usual_patterns, self._tiles = self._plan.patterns.copy(), self._plan.tiles.copy()
        self._work, self._guide = 0, guide_for(problem, brief, wishes, self._plan, self._explorers)
        self._make_room(_ROOM * int(self._plan.settings[c.FREE_STATES]))

    @property
    def is_spent(self) -> bool:
        """Whether the attempt has had all its work."""
        most = max(_WORK, _WORK_PER_CELL * self._brief.grid.size)
        return self._work > (most if self._explorers else most // _LESS_IN_PYTHON)

    @property
    def overflows(self) -> bool:
        """Whether most levels since the last start have had more states than there is room for."""
        return bool(self.chain.marks[c.OVERFLOWS] > self.chain.marks[c.TRIED] / 2)

    def seek(self, start: Bytes, longer: int) -> Generator[None, None, bool]:
        """Anneals from `start`, and returns whether it met what the loop knows of the goal."""
        if self.overflows and self.room < _MOST_ROOM:
            self._plan.settings[c.FREE_STATES] *= 2
            self._make_room(min(_MOST_ROOM, 2 * self.room))
        plan, chain = self._plan, self.chain
        self._space.tally[ROOM] = self.room
        chain.trial[:], chain.marks[:], chain.aims[:, 0], chain.scores[:] = start, 0, 0, -np.inf
        # A patrol multiplies the states, so those that the goal does not turn on come last.
        is_new = longer and not (self._brief.shortfall or getattr(self._rules, "health", None))
        plan.tiles[:], self._late = self._tiles, [
            number
            for number, tile in enumerate(self._problem.tiles if is_new else ())
            if tile.role == "patrol" and plan.tiles[number, c.KIND] >= c.PIECE
            if not any(number in effects for effects in self._wishes.switches)
            if not self._brief.locks[start == number].any()
        ]  # fmt: skip
        plan.tiles[np.ix_(self._late, [c.LEAST, c.MOST])] = 0
        fits = not longer or fit_counts(plan, chain, True)
        chain.start[:] = chain.grid[:] = chain.trial
        plan.patterns[:] = self._usual_patterns
        plan.patterns[patterns_in(plan.tiles, chain.start)] = 0  # it may be in the user's style
        exits = [
            number
            for number, tile in enumerate(self._problem.tiles)
            if tile.role == "exit" and tile.unique and not self._brief.locks[start == number].any()
        ]
        chain.marks[[c.IS_FRESH, c.EXIT]] = 1, [*exits, -1][0]
        self._patience = int(_PATIENCE * longer * max(1, start.size / _USUAL_CELLS) ** 0.5)
        yield None
        return fits and (yield from self._next_good())

    def finish(self) -> Generator[None, None, bool]:
        """Edits the level that `seek` found until it meets all of the goal, and polishes it."""
        chain, marks = self.chain, self.chain.marks
        if not (yield from self._furnish()):
            return False
        miss = self._keep(self._miss(chain.trial))
        marks[[c.PHASE, c.TRIED, c.GAINED_AT]], idle = (c.HOLDING, 0, 0), 0
        while miss:
            self._patience = int(marks[c.TRIED]) + 10 * _MOST_MEASURED
            if idle > _MOST_MEASURED or not (yield from self._next_good()):
                return False
            found, idle = self._miss(chain.trial), idle + 1
            is_no_uglier = chain.scores[c.TRIAL_LOOKS] <= chain.scores[c.LOOKS]
            if found < miss or (found == miss and is_no_uglier):
                miss, idle = self._keep(found), idle * (found == miss)
        if not self._needs_hold(chain.grid):
            return False
        marks[c.PHASE], self._patience, kept = c.POLISHING, 2**40, [chain.grid.copy()]
        while (yield from self._next_good()):
            if not self._miss(chain.trial):
                self._keep(0)
                kept.append(chain.grid.copy())
        good, bad, tried = 0, len(kept), len(kept) - 1
        while good + 1 < bad:  # the proof is slow, so it is sought by halves
            good, bad = (tried, bad) if self._needs_hold(kept[tried]) else (good, tried)
            tried = (good + bad) // 2
        chain.grid[:] = kept[good]
        return True

    def _furnish(self) -> Generator[None, None, bool]:
        """Adds the tiles that `seek` left out, one by one, and returns whether it could."""
        chain, tiles = self.chain, self._plan.tiles
        for tile in self._late:
            least, most = self._tiles[tile, [c.LEAST, c.MOST]].tolist()
            tiles[tile, [c.LEAST, c.MOST]] = self._chance.randint(least, min(most, 2 * least + 1))
            for _ in range(tiles[tile, c.LEAST]):
                chain.marks[[c.PHASE, c.TRIED, c.GAINED_AT, c.IS_KEPT]] = c.FURNISHING, 0, 0, 1
                self._space.tally[ROOM] = self.room * _ROOM_FOR_PATROLS
                if not (yield from self._next_good()):
                    return False
        tiles[:] = self._tiles
        return True

    def _needs_hold(self, grid: Bytes) -> bool:
        """Returns whether not even perfect timing wins without a need, as the loop has guessed."""
        if not (self._rules and self._has_physics):
            return True
        self._work += _WORK_OF_A_PROOF * grid.size * len(self._wishes.needs)
        try:
            return not any(
                self._rules.without(need).may_be_won(grid) for need in self._wishes.needs
            )
        except CapReachedError:
            return False

    def _keep(self, miss: float) -> float:
        chain, faults = self.chain, self._faults[: self.chain.aims.shape[1] - 1]
        chain.grid[:], chain.marks[c.IS_KEPT] = chain.trial, 1
        chain.aims[c.FAULTS, : 1 + len(faults)] = len(faults), *faults
        return miss

    def _miss(self, grid: Bytes) -> float:
        """Returns by how much a level misses what the loop does not know, and notes where."""
        problem, brief, others = self._problem, self._brief, self._wishes.others
        self._faults: list[int] = []
        miss = brief.shortfall(grid) if brief.shortfall else 0.0
        if not others:
            return miss
        look = Inspection(problem, grid, tile_bits(problem, [n for m in others for n in m.tiles]))
        measured = functools.cache(lambda: problem.measure_level(grid))
        self._work += 4 * int(self.chain.marks[c.ALL_STATES]) + 20 * grid.size
        for metric in others:
            value, faults = read(look, metric) if metric.kind in KINDS else (None, ())
            value = measured()[metric.name] if value is None else value
            low, high = brief.goal[metric.name]
            if not low <= value <= high:
                miss += max(metric.weight, 0.01) * max(low - value, value - high)
                self._faults += faults if metric.kind != "needs" else ()
        return miss

    def _next_good(self) -> Generator[None, None, bool]:
        """Climbs until the trial meets what the loop knows of the goal, or gives up."""
        while not self.is_spent:
            before = int(self.chain.marks[c.WORK])
            status = self._climb()
            self._work += int(self.chain.marks[c.WORK]) - before
            if status != PAUSED:
                return status == FOUND
            yield None
        return False

    def _climb(self) -> int:
        given = self._plan, self.chain, self._space, self._entry, self._guide
        if not self._explorers:
            in_python: Any = climb
            return int(in_python.py_func(*given, _SLICE_IN_PYTHON, self._patience))
        try:
            return climb(*given, _SLICE, self._patience)
        except Exception:
            if self._explorers[0].explain is None:
                raise
        for explorer in self._explorers:  # this raises the user's error, unless it was a refusal
            explorer.run(self.chain.trial, self._space, EVERYTHING)
        return ENDED if self.chain.marks[c.IS_FRESH] else PAUSED

    def _make_room(self, room: int) -> None:
        grid, self.room = self._brief.grid, room
        width = max((len(each.first_state(grid)[0]) for each in self._explorers[:1]), default=1)
        self._space = new_space(room * _ROOM_FOR_PATROLS, 2 * max(width, 4), most_contacts(grid))
        self.chain = c.new_chain(self._plan, grid.shape, self._space, self._chance.getrandbits(53))
        if self._explorers:
            entry, table = self._explorers[0][:2]
            self._entry: Any = address_of(entry, table, self.chain.trial, self._space, 0)
        else:
            self._entry = PythonEntry(self._problem, self._wishes.switches)
