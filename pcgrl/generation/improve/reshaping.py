"""Annealing by edits that keep a style: that of the examples, or a symmetry that the goal asks."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcgrl.core import Problem, Size
from pcgrl.engine import Task
from pcgrl.engine.starts import users_locks
from pcgrl.generation.improver import Batch, Improver
from pcgrl.generation.propose.drawing import drawn_start
from pcgrl.kernels.streams import choose, seeded_streams
from pcgrl.problems.custom.styled import Styled
from pcgrl.problems.metrics.symmetry import mirrors_in
from pcgrl.problems.style.edits import edit
from pcgrl.problems.style.planning import conform, plan_of
from pcgrl.problems.style.sample import Sample

_TEMPERATURE = 0.1  # of the mean weight of the game's own metrics
_HEAT, _STEPS_TO_DOUBLE = 3.0, 100  # how little the edits mind the patterns; it grows steadily
_LEAST_STEPS, _STEPS_PER_CELL = 3000, 10
_WORK_OF_A_START = 100
_SAMPLE_CELLS = 4000


@dataclass(frozen=True)
class Reshaping(Improver):
    """Anneals until the batch's levels cost `margin` times as much as fresh attempts would."""

    margin: float
    name = "search"

    @staticmethod
    def suits(task: Task) -> bool:
        """Returns whether single edits would spoil what the task asks for."""
        return isinstance(task.problem, Styled) or bool(mirrors_in(task.metrics()))

    def improve(self, batch: Batch) -> Iterator[float]:
        engine, rows, task = batch.engine, batch.missing, batch.engine.task
        if not len(rows):
            return
        game, locks = task.problem, users_locks(task)
        sample = game.sample if isinstance(game, Styled) else _own_starts(game, task.size)
        plan = plan_of(sample, task.size, task.metrics())
        # A policy that has failed knew nothing of the style, so its edits go.
        engine.grids[rows], batch.untidy[rows] = engine.starts[rows], False
        conform(plan, engine.grids, locks, engine.streams, rows)
        engine.measure(rows, analysis=False)
        engine.compute_rewards(rows)
        yield _WORK_OF_A_START * engine.count
        befores, steps = engine.grids.copy(), max(_LEAST_STEPS, _STEPS_PER_CELL * task.size.cells)
        temperature = _TEMPERATURE * engine.weights[: -1 - game.hidden_metrics].mean()
        for step in range(steps):
            if not len(rows := rows[~engine.goal_met[rows]]):
                return
            values, heat = engine.values[rows], _HEAT * (1 + step / _STEPS_TO_DOUBLE)
            edit(plan, engine.grids, befores, locks, heat, engine.streams, rows)
            engine.measure(rows, analysis=False)
            engine.compute_rewards(rows)
            chance = np.exp(np.minimum(0, engine.rewards[rows]) / max(temperature, 1e-9))
            stays = choose(engine.streams, rows, np.stack([1 - chance, chance], axis=1)) == 1
            is_undone = ~(stays | engine.goal_met[rows])
            undone = rows[is_undone]
            engine.grids[undone], engine.values[undone] = befores[undone], values[is_undone]
            engine.compute_rewards(undone)
            yield len(rows) + 4
            if batch.work > self.margin * batch.least_cost * max(1, batch.good):
                return

    def compile(self, batch: Batch) -> None:
        for _, _ in zip(range(2), self.improve(batch), strict=False):
            batch.engine.goal_met[:] = False


@functools.lru_cache(maxsize=8)
def _own_starts(game: Problem, size: Size) -> Sample:
    """With no examples, the game's own starts show what its levels look like."""
    size = Size(max(3, size.width), max(3, size.height))
    task, stream = Task.create(game, size=size, starts="generate"), seeded_streams(0, 0, 1)
    return Sample(game, [drawn_start(task, stream) for _ in range(4 + _SAMPLE_CELLS // size.cells)])
