"""The arrays of a batch of episodes, which the engine steps and hooks read."""

from typing import Any

import numpy as np

from pcgrl.core import Stats
from pcgrl.core.arrays import Flags, Floats, Ints
from pcgrl.engine import starts, stepping
from pcgrl.engine.task import Task


class EngineState:
    """The part of an `Engine` that holds its arrays, each with one entry for each row."""

    task: Task
    count: int
    stats: Stats
    term_names: tuple[str, ...]
    max_edits: int
    _step_limit: int
    _analysis: bool

    @property
    def edits_left(self) -> Ints:
        """What each row may still spend of its budget."""
        left: Ints = self.max_edits - self.edits - self.forfeited
        return left

    def ends_with_this_step(self, rows: Ints) -> tuple[Flags, Flags]:
        """Returns what `terminated` and `truncated` will be, once the step is counted."""
        terminated = self.goal_met[rows] | (self.edits_left[rows] <= 0)
        return terminated, ~terminated & (self.steps[rows] + 1 >= self._step_limit)

    def _allocate(self, task: Task) -> None:
        problem, count, analysis = task.problem, self.count, self._analysis
        shape, metric_count = (count, *task.size[::-1]), len(problem.metrics)
        self.grids = np.zeros(shape, np.uint8)  # [row, y, x]
        self.starts = np.zeros(shape, np.uint8)
        self.locks = np.zeros(shape, bool)
        self.heatmaps = np.zeros(shape, np.uint16)  # edits made to each cell
        self.planes = np.zeros((*shape, len(problem.planes) * analysis), np.uint8)
        agents = count * task.agents
        self.cursors = np.zeros((agents, 2), np.int64)  # [agent] = (x, y)
        self.last_actions = np.zeros((agents, len(task.action_sizes)), np.int64)  # -1 at first
        # [agent, k] = (x, y, tile) of the last step's edits, with NO_TILE where none was made
        most = task.representation.edits_per_step
        most = max(most, task.size.cells * task.has_a_part_for_each_cell)
        self.last_edits = np.zeros((agents, most, 3), np.int64)
        self.values = problem.new_values(count)
        self.targets = np.zeros((count, metric_count, 2))  # (low, high)
        self.in_goal = np.zeros((count, metric_count), bool)
        self._reward_terms = np.zeros((3, count, metric_count + 1))
        self.rewards = np.zeros(count)
        # By term, `[row, agent]`: how far each agent's reward lies above that of its row
        self.agent_terms: dict[str, Floats] = {}
        self.counters, self._flags = np.zeros((3, count), np.int64), np.zeros((3, count), bool)
        self._make_views()
        self._action_sizes = np.array(task.action_sizes * task.agents, np.int64)
        # The choices of a batch whose one action is one number
        self._lone_choices = task.action_sizes[0] * (self.last_actions.size == 1)
        self._drawn = starts.Drawn(shape)
        self._listed = np.zeros(count, np.int64)  # where kernels list rows
        self.no_planes = np.zeros((*shape, 0), np.uint8)
        self._was_reset = False

    def agent_rewards(self, rows: slice = slice(None)) -> Floats:
        """Returns the last reward of each agent, as `[row, agent]`. Their mean is `rewards`."""
        shared = self.rewards[rows, None].repeat(self.task.agents, axis=1)
        return sum((each[rows] for each in self.agent_terms.values()), shared)

    def _make_views(self) -> None:
        self.penalties = self._reward_terms[stepping.PENALTIES, :, :-1]  # minus the score
        self.terms = self._reward_terms[stepping.TERMS]  # the last reward, by `term_names`
        self.term_totals = self._reward_terms[stepping.TERM_TOTALS]  # over the episode
        self.edits, self.steps, self.forfeited = self.counters
        self.goal_met, self.terminated, self.truncated = self._flags
        self.cursors_by_row = self.cursors.reshape(self.count, -1)
        self._actions_by_row = self.last_actions.reshape(self.count, -1)
        self._edits_by_row = self.last_edits.reshape(self.count, -1, 3)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In a deep copy, each view would become an array of its own."""
        vars(self).update(state)
        self._make_views()
