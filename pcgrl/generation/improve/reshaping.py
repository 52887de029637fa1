"""Annealing by edits that keep a style: that of the examples, or a symmetry that the goal asks."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcgrl.core import Problem, Size
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.engine import Engine, Task
from pcgrl.engine.starts import users_locks
from pcgrl.generation.improver import Batch, Improver
from pcgrl.generation.propose.drawing import drawn_start
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.kernels.streams import seeded_streams, uniform
from pcgrl.problems.custom.styled import Styled
from pcgrl.problems.metrics.symmetry import mirrors_in
from pcgrl.problems.style.edits import edit
from pcgrl.problems.style.planning import conform, plan_of
from pcgrl.problems.style.sample import Sample

_TEMPERATURE = 0.1  # of the mean weight of the game's own metrics
_HEAT, _STEPS_TO_DOUBLE = 3.0, 100  # how little the edits mind the patterns; it grows steadily
_LEAST_STEPS, _STEPS_PER_CELL = 3000, 10
WORK_OF_CONFORMING = 100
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
        plan, locks = plan_of(sample_of(task), task.size, task.metrics()), users_locks(task)
        # A policy that has failed knew nothing of the style, so its edits go.
        engine.grids[rows], batch.untidy[rows] = engine.starts[rows], False
        conform(plan, engine.grids, locks, engine.streams, rows)
        engine.measure(rows, analysis=False)
        engine.compute_rewards(rows)
        yield WORK_OF_CONFORMING * engine.count
        befores, (steps, temperature) = engine.grids.copy(), pace(engine)
        for step in range(steps):
            if not len(rows := rows[~engine.goal_met[rows]]):
                return
            kept = befores, engine.values.copy()
            edit(plan, engine.grids, befores, locks, heat_at(step), engine.streams, rows)
            engine.measure(rows, analysis=False)
            engine.compute_rewards(rows)
            tried = engine.grids, engine.values, engine.rewards, engine.goal_met
            engine.compute_rewards(take_back(*tried, *kept, temperature, engine.streams, rows))
            yield len(rows) + 4
            if batch.work > self.margin * batch.least_cost * max(1, batch.good):
                return

    def compile(self, batch: Batch) -> None:
        for _, _ in zip(range(2), self.improve(batch), strict=False):
            batch.engine.goal_met[:] = False


def pace(engine: Engine) -> tuple[int, float]:
    """Returns the most steps, and the temperature."""
    weight = float(engine.weights[: -1 - engine.task.problem.hidden_metrics].mean())
    steps = max(_LEAST_STEPS, _STEPS_PER_CELL * engine.task.size.cells)
    return steps, max(_TEMPERATURE * weight, 1e-9)


@lean_kernel
def heat_at(step: int) -> float:
    """Returns the `heat` of a step's edits."""
    return _HEAT * (1 + step / _STEPS_TO_DOUBLE)


@kernel
def take_back(
    grids: Bytes, values: Ints, gains: Floats, is_good: Flags, befores: Bytes, kept_values: Ints,
    temperature: float, streams: Streams, rows: Ints,
) -> Ints:  # fmt: skip
    """Takes back the edits that the Metropolis rule refuses, and returns the rows of those."""
    undone, count = np.empty(len(rows), np.int64), 0
    for row in rows:
        chance = math.exp(min(0.0, gains[row]) / temperature)
        if uniform(streams, row) < 1 - chance and not is_good[row]:
            for cell in range(row * grids[row].size, (row + 1) * grids[row].size):
                grids.flat[cell] = befores.flat[cell]
            for metric in range(values.shape[1]):
                values[row, metric] = kept_values[row, metric]
            undone[count], count = row, count + 1
    return undone[:count]


def sample_of(task: Task) -> Sample:
    """Returns the levels whose style is kept."""
    game = task.problem
    return game.sample if isinstance(game, Styled) else _own_starts(game, task.size)


@functools.lru_cache(maxsize=8)
def _own_starts(game: Problem, size: Size) -> Sample:
    """With no examples, the game's own starts show what its levels look like."""
    size = Size(max(3, size.width), max(3, size.height))
    task, stream = Task.create(game, size=size, starts="generate"), seeded_streams(0, 0, 1)
    return Sample(game, [drawn_start(task, stream) for _ in range(4 + _SAMPLE_CELLS // size.cells)])
