"""Steps and resets a batch of episodes."""

import functools
import itertools
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pcgrl.core import Hooks, InputError, Level, Metric, Problem, Range, Size, Stats
from pcgrl.core.arrays import NO_TILE, Bytes, Floats, Ints
from pcgrl.core.errors import checked_seed, whole_number
from pcgrl.core.metric import ANY, Targets
from pcgrl.engine import starts, stepping
from pcgrl.engine.hooking import HookRunner
from pcgrl.engine.pins import pinning
from pcgrl.engine.state import EngineState
from pcgrl.engine.step_threads import LEAST_ROWS, MAX_THREADS, StepThreads
from pcgrl.engine.task import MAX_AGENTS, Task
from pcgrl.engine.variation import Variation
from pcgrl.engine.whole_edits import apply_whole_edits
from pcgrl.kernels.streams import seeded_streams
from pcgrl.representations.own import level_arguments

MAX_ROWS = 65_536
MAX_BATCH_CELLS = 2**26

_LEAST_ANALYSED_ROWS = 32  # for a thread. Drawing planes makes a row dearer
_SERIALS = itertools.count()
_NUMBERS = (np.int64, int)


class Engine(EngineState):
    """A batch of episodes of one task. It never resets a row by itself.

    Callers read the arrays of `EngineState`, and copy what they keep: each is overwritten in place.
    `rows` arguments are an int64 array of row numbers, or None for all. Agent k of row r has the
    number `r * task.agents + k`.
    """

    def __init__(
        self,
        task: Task,
        count: int = 1,
        *,
        analysis: bool = False,
        hooks: Iterable[Hooks] = (),
        variation: Variation | None = None,
        threads: int = 1,
    ) -> None:
        """Makes `count` rows. With `analysis`, each measurement also fills `planes`.

        `variation` gives training its random targets and locks. `threads` changes no result. Raises
        InputError for a batch that is too large.
        """
        self.threads = StepThreads(whole_number("threads", threads, 1, MAX_THREADS))
        self.task, self.count = task, checked_batch(task, count)
        self.all_rows = np.arange(count, dtype=np.int64)
        names = task.problem.metric_names  # none has a slash
        self.term_names = (*names, "goal/bonus" if "goal" in names else "goal")
        self.stats, self._serial = Stats(), next(_SERIALS)
        self.hooks = HookRunner(self, [task.problem, task.representation, *hooks])
        self._analysis, self._variation = analysis, variation
        names, win = task.problem.metric_names, task.problem.win_metric
        self._win = names.index(win) if win in names and task.problem.has_win else -1
        self._has_given_up = False  # whether measuring a level has ever reached its cap
        self._has_open_goals = False  # whether any episode has had no metric in its goal
        self.decides_last_levels = True  # False: the caller calls `decide` where it wants to
        self._allocate(task)
        self.adopt(task)
        self.seed(secrets.randbits(64))

    def adopt(self, task: Task) -> None:
        """Changes to another task of the same game and representation.

        Episodes go on with their own goals, unless the size or the number of agents changes.
        """
        checked_batch(task, self.count)
        if (task.size, task.agents) != (self.task.size, self.task.agents):
            self._allocate(task)
        self.task, problem = task, task.problem
        self.weights = np.array(
            [*(m.weight for m in problem.metrics), problem.tuning.goal_bonus], float
        )
        self.max_edits, self._step_limit = task.max_edits, task.step_limit
        self._act_sees = level_arguments(type(task.representation), "act")
        self._edits_are_whole = task.representation.whole_edits and self.last_edits.shape[1] > 1
        self._explores = self._analysis and problem.explorer_planes > 0
        self._goal_table, self._own_goal = _goal_table(task.metrics()), problem.goal(task.size)
        if self._was_reset:  # or the next reward would count the change of weights
            self.compute_rewards(self.all_rows)

    def seed(self, seed: int, first: int = 0) -> None:
        """Gives row k the random stream `first + k` of `seed`."""
        self.streams = seeded_streams(checked_seed(seed), first, self.count)

    def reset(
        self,
        rows: Ints | None = None,
        *,
        level: starts.LevelLike | None = None,
        locks: ArrayLike | None = None,
        targets: Targets | None = None,
        redraw: bool = False,
    ) -> None:
        """Begins new episodes. The keywords hold for these episodes only.

        `level` takes the place of a drawn start, `locks[y, x]` marks cells that no edit may
        change, and `targets` replaces the ranges of the metrics that it names. With
        `redraw`, only the locked cells come from `level`, and the rest is drawn as usual. Otherwise
        `level` and `locks` may be lists, with one for each of `rows`.
        """
        rows = self._checked_rows(rows)
        start = None if level is None else starts.checked_start(self.task, level, len(rows))
        locked = None if locks is None else starts.checked_locks(self.task, locks, len(rows))
        if start is None and locked is None and self.task.sketch:
            start, locked, redraw = self.task.sketch
        goals = _goal_table(self.task.metrics(targets)) if targets else self._goal_table

        self._clear(rows)
        if start is None or redraw:
            task = self.task
            if targets:
                task = replace(
                    task, targets={**task.targets, **task.problem.parse_targets(targets)}
                )
            self._drawn.draw(task, self.grids, self.locks, self.streams, rows)
        else:
            self.grids[rows] = start
        if redraw and start is not None and locked is not None:
            starts.lay_over(self.task, self.grids, self.locks, rows, start, locked)
        if locked is not None:
            self.locks[rows] |= locked
        elif self._variation:
            self._variation.vary_starts(self.grids, self.locks, self.streams, rows)
        starts.lay_border(self.task, self.grids, self.locks, rows)
        if self.task.further and self.task.pins and (start is None or redraw):
            pin, *given = pinning(self.task)
            pin(self.grids, self.locks, self.streams, rows, *given)
        if self.task.representation.first_cursor_is_random():
            stepping.scatter_cursors(self.cursors, self.streams, rows, *self.task.size)
        self.threads.split(self.measure, rows)
        stepping.note_starts(
            rows, self.grids, self.starts, self.values, goals, self.targets, self.in_goal
        )
        if self._variation and not targets:
            self._variation.vary_targets(self.targets, self.in_goal, self.streams, rows)
        self._has_open_goals |= not goals[:, 2].any()
        self._begin(rows)

    def _clear(self, rows: Ints) -> None:
        stepping.clear_rows(
            rows, self.locks, self.heatmaps, self.counters, self.cursors, self.last_actions,
            self.last_edits,
        )  # fmt: skip
        for amounts in self.agent_terms.values():
            amounts[rows] = 0

    def _begin(self, rows: Ints) -> None:
        self.compute_rewards(rows)
        stepping.begin_episode(rows, self._reward_terms, self.rewards, self._flags)
        self.hooks.reset(rows)
        self._was_reset = True

    def step(self, actions: Any, rows: Ints | None = None) -> None:
        """Takes one step in each of `rows`. Raises InputError for actions that are not valid."""
        rows = self.all_rows if rows is None else self._checked_rows(rows)
        if type(actions) in _NUMBERS and 0 <= actions < self._lone_choices and len(rows):
            checked = self.last_actions  # a single env, where each call counts
            checked[0, 0] = actions
        else:
            checked = self.checked_actions(actions, len(rows))
            stepping.remember(checked, rows, self._actions_by_row)
        self._step(checked, rows)

    def step_unended(self, actions: Any) -> Ints:
        """Takes an action for every row, and ignores those of rows whose episodes have ended.

        Returns those rows. Raises InputError for actions that are not valid.
        """
        checked, rows = self.checked_actions(actions, self.count), np.empty(self.count, np.int64)
        going = stepping.set_ended_aside(self._flags, checked, self._actions_by_row, rows)
        self._step(checked[:going], rows[:going])
        return rows[going:]

    def _step(self, actions: Ints, rows: Ints) -> None:
        hooks = self.hooks
        if not self._was_reset:
            raise InputError("reset must be called before the first step")
        if self.agent_terms:
            for amounts in self.agent_terms.values():
                amounts[rows] = 0
        if hooks.before_edit:
            hooks.call(hooks.before_edit, rows)
        if self.threads.count == 1:  # in a single env, each call counts
            self._edit(rows, actions, self._listed)
        else:
            least = _LEAST_ANALYSED_ROWS if self._analysis else LEAST_ROWS
            self.threads.split(self._edit, rows, actions, self._listed, least=least)
        if self._has_open_goals:
            self._hold_open_goals_back(rows)
        if hooks.after_edit:
            hooks.call(hooks.after_edit, rows)
        if hooks.pending or hooks.own_terms:
            hooks.collect(rows)
        ended = stepping.count_step(
            rows, self.counters, self.max_edits, self._step_limit, self._reward_terms, self._flags,
            self._listed,
        )  # fmt: skip
        if ended and hooks.after_episode:
            hooks.call(hooks.after_episode, self._listed[:ended])

    def leave_open_goals_to_a_policy(self) -> None:
        """Counts no start as good whose goal has no metric, so that its episode is played."""
        self.goal_met &= self.in_goal.any(axis=1)

    def _hold_open_goals_back(self, rows: Ints) -> None:
        """With no metric in the goal, any playable level meets it: so only the last one counts."""
        rows = rows[self.goal_met[rows] & ~self.in_goal[rows].any(axis=1)]
        self.goal_met[rows] = False
        is_last = np.logical_or(*self.ends_with_this_step(rows))
        self.goal_met[rows[is_last]], going = True, rows[~is_last]
        self.rewards[going] -= self.terms[going, -1]
        self.terms[going, -1] = 0

    def _edit(self, rows: Ints, actions: Ints, listed: Ints) -> None:
        """Edits and scores. It touches only `rows` and `listed`, so threads can share a step."""
        if changed := self.make_edits(rows, actions, listed):
            self.measure(listed[:changed])
        if self._has_given_up and self.decides_last_levels:
            ending = stepping.list_ending(
                rows, self.counters, self.max_edits, self._step_limit, listed
            )
            for row in self.undecided(listed[:ending]):
                self.decide(row)
        self.compute_rewards(rows)

    def make_edits(self, rows: Ints, actions: Ints, listed: Ints) -> int:
        """Makes the edits of checked `actions`. It lists the rows that changed, and counts them."""
        self.propose(self.task.size, actions, rows)
        if self._edits_are_whole:
            return apply_whole_edits(
                self.last_edits, rows, self.grids, self.locks, self.heatmaps, self.counters,
                self.max_edits, listed, self.task.representation.by_step,
            )  # fmt: skip
        return stepping.apply_edits(
            self._edits_by_row, rows, self.grids, self.locks, self.heatmaps, self.counters,
            self.max_edits, listed,
        )  # fmt: skip

    def propose(self, size: Size, actions: Ints, rows: Ints) -> None:
        """Has the representation turn `actions`, on levels of `size`, into `last_edits`."""
        task, agents, editing = self.task, rows, self.task.representation
        if task.agents > 1:
            agents = self.agents_of(rows)
            actions = actions.reshape(len(agents), self.last_actions.shape[1])
        if self._act_sees:
            level = self.shown(self._act_sees, agents // task.agents)
            editing.act(size, actions, agents, self.cursors, self.streams, self.last_edits, **level)
        else:
            editing.act(size, actions, agents, self.cursors, self.streams, self.last_edits)
        if editing.reference:  # one that sees the level may move any tile that is in it
            count = len(task.problem.tiles) if self._act_sees else task.problem.placeable_count
            _check_tiles(task, self.last_edits[agents, :, 2], count)

    def shown(self, names: Iterable[str], rows: Ints) -> dict[str, Any]:
        """Returns what a representation has asked to see of `rows`, by its `names`."""
        return {k: self.task.problem if k == "problem" else getattr(self, k)[rows] for k in names}

    def undecided(self, rows: Ints) -> Ints:
        """Returns those of `rows` that may be good, where the search for a win may have given up.

        Every metric that depends on the win is then 0, and all the others are in the goal.
        """
        if not self._has_given_up:
            return rows[:0]
        found = np.array(rows, np.int64)
        count = stepping.keep_undecided(found, self.values, self.targets, self.in_goal, self._win)
        return found[:count]

    def decide(self, row: int) -> None:
        """Brings the `values` of one row up to date, searching as far as `check` does."""
        self.values[row] = list(self.task.problem.measure_level(self.grid_of(row)).values())

    def measure(self, rows: Ints, *, analysis: bool = True) -> None:
        """Brings `values`, and with `analysis` any `planes`, up to date with `grids`."""
        planes = self.planes if analysis else self.no_planes
        if self.task.problem.measure(self.grids, rows, self.values, planes):
            self._has_given_up = True
        if analysis and self._explores:
            from pcgrl.problems.analysis import draw_explorer_planes  # slow to import

            draw_explorer_planes(self.task.problem, self.grids, rows, planes)

    def note_giving_up(self) -> None:
        """Notes that a kernel which has measured in place of `measure` has reached its cap."""
        self._has_given_up = True

    @property
    def scoring(self) -> tuple[Any, ...]:
        """The arguments of `stepping.compute_rewards` after the rows, for a kernel to call it."""
        goals = self.values, self.targets, self.in_goal, self.weights
        return *goals, self._reward_terms, self.rewards, self._flags, self._win

    def compute_rewards(self, rows: Ints) -> None:
        """Brings penalties, rewards and `goal_met` up to date with `values`."""
        stepping.compute_rewards(
            rows, self.values, self.targets, self.in_goal, self.weights, self._reward_terms,
            self.rewards, self._flags, self._win,
        )  # fmt: skip
        for row in rows[self.goal_met[rows]] if self._win < 0 else ():
            grid = self.grid_of(row)
            if not _has_a_win(self.task.problem, Size(*grid.shape[::-1]), grid.tobytes()):
                self.rewards[row] -= self.terms[row, -1]
                self.goal_met[row], self.terms[row, -1] = False, 0

    def grid_of(self, row: int) -> Bytes:
        """Returns the tiles of the level in `row`, which may be a view."""
        grid: Bytes = self.grids[row]
        return grid

    def sizes_of(self, rows: Ints) -> Ints:
        """Returns the (width, height) of the level in each of `rows`."""
        return np.tile(np.array(self.task.size, np.int64), (len(rows), 1))

    def level(self, row: int, details: Mapping[str, Any] | None = None) -> Level:
        """Returns a copy of the level in `row`, with the goal of its episode."""
        problem = self.task.problem
        wanted = zip(problem.metric_names, self.targets[row].tolist(), strict=True)
        targets = {
            name: Range(*ends) if counts else ANY
            for (name, ends), counts in zip(wanted, self.in_goal[row], strict=True)
            if counts or name in self._own_goal
        }
        return Level(problem, self.grid_of(row), targets, details or {})

    def missed(self, row: int) -> list[str]:
        """Returns the names of the metrics that lie outside the goal of the episode in `row`."""
        values, (low, high) = self.values[row], self.targets[row].T
        outside = self.in_goal[row] & ((values < low) | (values > high))
        return [self.term_names[each] for each in np.flatnonzero(outside)]

    def agents_of(self, rows: Ints) -> Ints:
        """Returns the numbers of the agents that edit `rows`."""
        each = self.task.agents
        return rows if each == 1 else (rows[:, None] * each + np.arange(each)).ravel()

    def cursors_of(self, row: int) -> list[tuple[int, int]]:
        """Returns the (x, y) of each cursor in `row`."""
        agents = self.task.agents * self.task.representation.has_cursor
        return [(x, y) for x, y in self.cursors[row * agents :][:agents].tolist()]

    def last_edit_of(self, row: int) -> tuple[int, int] | None:
        """Returns the (x, y) that the last step changed in `row`, or None."""
        made = [(x, y) for x, y, tile in self._edits_by_row[row].tolist() if tile != NO_TILE]
        return made[-1] if made else None

    def agent_ids(self, agents: Ints) -> list[int]:
        """Returns ids for `agents` that no agent of another engine has."""
        ids: list[int] = (agents + self._serial * MAX_ROWS * MAX_AGENTS).tolist()
        return ids

    def metrics_of(self, row: int) -> dict[str, int]:
        """Returns the metrics of the level in `row`, by name."""
        return self.task.problem.named_values(self.values[row])

    def _name_terms(self, values: Iterable[Any]) -> dict[str, Any]:
        return dict(zip(self.term_names, values))  # noqa: B905, as the keyword is slow

    def reward_terms(self, rows: int | slice = slice(None)) -> dict[str, Any]:
        """Returns the last reward by term: numbers for one row, or else arrays."""
        terms = self.terms[rows]
        named = self._name_terms(terms.tolist() if terms.ndim == 1 else terms.copy().T)
        for name, amounts in self.hooks.own_terms.items():
            named[name] = float(amounts[rows]) if terms.ndim == 1 else amounts[rows].copy()
        return named

    def checked_actions(self, actions: ArrayLike, count: int, sizes: Ints | None = None) -> Ints:
        """Returns `actions` as `[level, part]`. Raises InputError unless `count` are valid."""
        given, sizes = np.asarray(actions), self._action_sizes if sizes is None else sizes
        shape = count, len(sizes)
        if given.dtype.kind not in "iu":
            raise InputError(f"actions must be integers; got {given.dtype}")
        if given.shape != shape and (given.size != count * len(sizes) or given.ndim > min(shape)):
            raise InputError(
                f"expected {count} action(s) of {len(sizes)} number(s); got shape {given.shape}"
            )
        checked = np.array(given, np.int64, order="C").reshape(shape)
        wrong = stepping.first_out_of_range(checked, sizes)
        if wrong >= 0:
            allowed = ", ".join(f"0..{size - 1}" for size in sizes)
            raise InputError(
                f"action {given.reshape(shape)[wrong].tolist()} of env {wrong} "
                f"is out of range: allowed is [{allowed}]"
            )
        return checked

    def _checked_rows(self, rows: Ints | None) -> Ints:
        if rows is None:
            return self.all_rows
        given = np.asarray(rows)
        if given.ndim != 1 or given.dtype.kind not in "iu" or len(given) > self.count:
            raise InputError("rows must be a list of row numbers")
        checked = np.ascontiguousarray(given, np.int64)
        if not stepping.all_within(checked, self.count):
            raise InputError(f"rows must be from 0 to {self.count - 1}")
        return checked


def checked_batch(task: Task, count: int) -> int:
    """Returns `count`. Raises InputError if so many envs of `task` pass the limits."""
    whole_number("the number of envs", count, 1, MAX_ROWS)
    if count * task.size.cells > MAX_BATCH_CELLS:
        raise InputError(
            f"{count:,} envs of size {task.size} pass the limit of {MAX_BATCH_CELLS:,} cells"
        )
    return count


def _check_tiles(task: Task, tiles: Ints, count: int) -> None:
    if (highest := tiles.max(initial=0)) >= count:
        raise InputError(
            f"{task.representation.reference}: act placed the tile {highest}, and "
            f"{task.problem.name} has 0 to {count - 1}"
        )


@functools.lru_cache(maxsize=1024)  # most steps of a cursor leave the level as it was
def _has_a_win(problem: Problem, size: Size, tiles: bytes) -> bool:
    """Asks the solver, for a game with no metric that tells."""
    level = Level(problem, np.frombuffer(tiles, np.uint8).reshape(size[::-1]))
    return bool(level.solution) if problem.has_win else level.verdict.status == "playable"


def _goal_table(metrics: Sequence[Metric]) -> Floats:
    """Each metric's range, whether the goal needs it, and whether it counts from the start."""
    goals = [(*m.target, m.in_goal and m.target != ANY, m.from_start) for m in metrics]
    return np.array(goals, float)
