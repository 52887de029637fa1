"""What an edit would earn, found by trying it on a copy of the level."""

from typing import NamedTuple, Self

import numpy as np

from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.engine.batch import Engine
from pcgrl.engine.task import Task
from pcgrl.representations.wide import Wide

_MOST_TRIES_AT_ONCE, _CELLS_AT_ONCE = 1024, 2**17


class Positions(NamedTuple):
    """Levels with their goals and penalties, named as in the engine."""

    grids: Bytes
    targets: Floats
    in_goal: Flags
    penalties: Floats
    locks: Flags

    @classmethod
    def of(cls, engine: Engine) -> Self:
        """Returns a copy of every row of `engine`."""
        return cls(*(getattr(engine, name).copy() for name in cls._fields))


class Lookahead:
    """Tries edits to levels of `task`, up to `at_once` in a call.

    An edit is numbered as wide's flat actions are; or with `own_actions`, as the task's are,
    and a gain is then shared among the cells that it took.
    """

    def __init__(self, task: Task, *, own_actions: bool = False) -> None:
        self._acts = own_actions and task.representation != Wide()
        self.at_once = max(1, min(_MOST_TRIES_AT_ONCE, _CELLS_AT_ONCE // task.size.cells))
        self._trial, self._tiles = Engine(task, self.at_once), task.problem.placeable_count

    def rewards(self, levels: Positions, rows: Ints, edits: Ints) -> tuple[Floats, Flags]:
        """Returns what `edits[i]` would earn in the level `rows[i]`, and if it meets the goal.

        Rewards from hooks are left out.
        """
        trial, count = self._trial, len(rows)
        for name, part in levels._asdict().items():
            getattr(trial, name)[:count] = part.take(rows, axis=0)
        copies = trial.all_rows[:count]
        if self._acts:
            trial.edits[:] = trial.forfeited[:] = 0
            trial.make_edits(copies, trial.task.unflatten(edits), copies.copy())
        else:
            cells, tiles = np.divmod(edits, self._tiles)
            trial.grids.reshape(trial.count, -1)[copies, cells] = tiles
        trial.measure(copies, analysis=False)
        trial.compute_rewards(copies)
        rewards = trial.rewards[:count].copy()
        if self._acts:  # or a large patch would look best, and spend the budget
            rewards /= np.where(rewards > 0, trial.edits[:count].clip(1), 1)
        return rewards, trial.goal_met[:count].copy()
