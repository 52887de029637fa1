"""MAP-Elites, with the improvers as its mutation: each attempt edits a level toward one bin."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pcgrl.core import InputError, Level, Range
from pcgrl.core.goals import goal_of
from pcgrl.engine import Engine
from pcgrl.engine.feasibility import check_feasible
from pcgrl.engine.starts import users_locks
from pcgrl.generation.accept.fairness import must_be_fair
from pcgrl.generation.accept.pack import Pack
from pcgrl.generation.attempts import Attempts
from pcgrl.generation.improver import Batch
from pcgrl.levels.archives import Archive, Bin
from pcgrl.system.time_limit import TimeLimit

Aim = dict[str, Range]

_MOST_ROWS = 64  # so that the next attempts soon start from what these have found
_FRESH_SHARE = 1 / 3  # of the further attempts at an empty bin. Its first is always fresh
_MOST_GAIN = 0.25  # of its quality, that an attempt at a filled bin asks for


class MapElites:
    """Fills `archive` with attempts of `runner`, whose task has the map's ranges as targets."""

    def __init__(self, archive: Archive, runner: Attempts, fair: bool | None) -> None:
        self._archive, self._runner, self._task = archive, runner, runner.task
        self._random, self._tries = np.random.default_rng(runner.seed), Counter[Bin]()
        fair = must_be_fair(self._task.problem, fair, is_repair=False)
        self.pack = Pack(runner, None, None, (), fair)  # which proves each level
        self._goal = goal_of(self._task.metrics())
        self._rows = 1 if runner.are_designed else min(_MOST_ROWS, runner.block_size)
        self.attempts = 0
        self._may_hold = [
            [self._is_feasible(name, part) for part in parts] for name, parts in archive.axes
        ]

    def _is_feasible(self, name: str, part: Range) -> bool:
        try:
            check_feasible(replace(self._task, targets={**self._task.targets, name: part}))
        except InputError:
            return False
        return True

    def run(self, limit: TimeLimit) -> Iterator[None]:
        """Yields after each batch, until no bin can be filled or improved, or `limit` passes."""
        limit.start()
        engine = None
        while not limit.has_passed() and (chosen := self._choose()):
            batch = self._begin(chosen, engine)
            for _ in self._runner.edit(batch):
                if limit.has_passed():
                    if self._runner.are_designed:  # its level is in the middle of an edit
                        return
                    break
            self._collect(batch, limit)
            engine, self.attempts = batch.engine, self.attempts + len(chosen)
            yield

    def _choose(self) -> list[tuple[Aim, Level | None]]:
        """Returns an aim for each row, with the level to start from or None for a fresh start."""
        archive, random, (columns, rows) = self._archive, self._random, self._may_hold
        filled = list(archive.bins)
        empty = [
            at for at in archive.places if at not in archive.bins and columns[at[0]] and rows[at[1]]
        ]
        aims = {at: self._aim(at) for at in (filled if archive.best else ())}
        wanted, chosen = [*empty, *filter(aims.get, aims)], list[tuple[Aim, Level | None]]()
        if not wanted:
            return []
        # The bins that have had the fewest tries come first, and an empty one has four for one.
        turns = np.array([self._tries[at] for at in wanted]) + random.random(len(wanted))
        steps, places = np.where(np.arange(len(wanted)) < len(empty), 1, 4), np.array(filled)
        for _ in range(self._rows):
            at = wanted[index := int(turns.argmin())]
            parent = archive.bins.get(at)
            if not parent and filled and self._tries[at] and random.random() > _FRESH_SHARE:
                distances = abs(places - at).sum(axis=1) + 2 * random.random(len(filled))
                parent = archive.bins[filled[distances.argmin()]]
            turns[index] += steps[index]
            self._tries[at] += steps[index]
            chosen.append((aims.get(at) or self._aim(at), parent))
        return chosen

    def _aim(self, at: Bin) -> Aim:
        """Returns the ranges of a level that would fill or improve a bin; or none, if none can."""
        archive, problem = self._archive, self._task.problem
        aim = {name: parts[place] for (name, parts), place in zip(archive.axes, at, strict=True)}
        if (name := archive.quality_metric) and (held := archive.bins.get(at)):
            low, high = aim.get(name) or self._goal.get(name, Range())
            value, is_whole = held.metrics[name], name not in problem.fractional_metrics
            gain = max(abs(value), 0.1) * _MOST_GAIN * self._random.uniform(0.05, 1)
            gain = math.ceil(gain) if is_whole else gain
            if value == (high if archive.sign > 0 else low) or (archive.sign < 0 and not value):
                return {}
            floor = low if value < 0 else max(low, 0)
            more, less = Range(min(high, value + gain), high), Range(low, max(floor, value - gain))
            aim[name] = more if archive.sign > 0 else less
        return aim

    def _begin(self, chosen: list[tuple[Aim, Level | None]], engine: Engine | None) -> Batch:
        runner, column_of = self._runner, self._task.problem.metric_names.index
        runner.aims.listed = {
            column_of(name): [aim[name] for aim, _ in chosen] for name, _ in self._archive.axes
        }
        batch = runner.begin(self.attempts, len(chosen), engine)
        for row, (aim, parent) in enumerate(chosen):
            if parent:
                locks = users_locks(self._task)
                batch.engine.reset(np.array([row]), level=parent.grid, locks=locks, targets=aim)
        return batch

    def _collect(self, batch: Batch, limit: TimeLimit) -> None:
        engine, archive, runner = batch.engine, self._archive, self._runner
        rows = np.flatnonzero(engine.goal_met)
        for row, method in zip(rows.tolist(), batch.methods(rows), strict=True):
            if archive.place_for(engine.metrics_of(row)):
                details = {
                    "seed": runner.seed, "attempt": batch.first_attempt + row,
                    "source": runner.source, "method": method, **batch.details.get(row, {}),
                }  # fmt: skip
                made = Level(self._task.problem, engine.grids[row], self._task.targets, details)
                for level in self.pack.offer(made, limit):
                    archive.add(level)
        for row in batch.missing.tolist():  # so that the pack can say what stood in the way
            list(self.pack.offer(engine.missed(row) + batch.reasons.get(row, []), limit))
