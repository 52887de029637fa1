"""Calling hooks, and the reward terms that they add."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from pcgrl.core import Hooks, InputError, Stats, Step
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.core.stats import checked_name, finite_numbers
from pcgrl.engine.state import EngineState
from pcgrl.engine.stepping import add_to_tally


class HookRunner:
    """Calls the hooks of one engine, and keeps the reward terms that they add."""

    def __init__(self, engine: EngineState, hooks: Iterable[Hooks]) -> None:
        listed = list(hooks)
        for each in listed:
            if not isinstance(each, Hooks):
                raise InputError(f"hooks must be instances of pcgrl.Hooks; got {each!r}")
        # Only overridden methods are called, so that a step with no hooks pays nothing.
        self.before_edit, self.after_edit, self.after_episode = (
            [
                getattr(each, name)
                for each in listed
                if getattr(type(each), name) is not getattr(Hooks, name)
            ]
            for name in ("before_edit", "after_edit", "after_episode")
        )
        self._engine = engine
        metrics = [f"metrics/{name}" for name in engine.task.problem.metric_names]
        self.tally = engine.stats.tally([*metrics, *(f"reward/{n}" for n in engine.term_names)])
        self.pending: list[tuple[str, Floats]] = []
        # The terms that the problem does not have: name -> [row]
        self.own_terms: dict[str, Floats] = {}
        self.own_totals: dict[str, Floats] = {}
        self.payers: list[Hooks] = []  # the hooks that have added a reward

    def call(self, hooks: list[Callable[[Step], None]], rows: Ints) -> None:
        """Calls each of `hooks` for the levels in `rows`."""
        step = _Step(self._engine, self, rows, hooks)
        try:
            for hook in hooks:
                before = len(self.pending)
                hook(step)
                if len(self.pending) > before:
                    payer = hook.__self__  # type: ignore[attr-defined]
                    self.payers += [payer] * all(each is not payer for each in self.payers)
        except BaseException:
            self.pending.clear()  # or the next step would collect them
            raise
        if hooks is self.after_episode:
            self._pay(rows, is_counted=True)
        if step.reports_totals:
            add_to_tally(rows, self._engine.values, self._engine.term_totals, self.tally)
            for name, totals in self.own_totals.items():
                self._engine.stats.report(f"reward/{name}", totals[rows])

    def collect(self, rows: Ints) -> None:
        """Adds the pending terms to the rewards of `rows`, and clears them."""
        for terms in self.own_terms.values():
            terms[rows] = 0
        self._pay(rows, is_counted=False)

    def _pay(self, rows: Ints, *, is_counted: bool) -> None:
        """With `is_counted`, the step's terms are in the episode's totals already."""
        engine = self._engine
        for name, amounts in self.pending:
            engine.rewards[rows] += amounts
            if name in engine.term_names:
                engine.terms[rows, engine.term_names.index(name)] += amounts
                engine.term_totals[rows, engine.term_names.index(name)] += amounts * is_counted
                continue
            for book in (self.own_terms, self.own_totals):
                book.setdefault(name, np.zeros(engine.count))[rows] += amounts
        self.pending.clear()

    def reset(self, rows: Ints) -> None:
        """Clears the hooks' own terms in `rows`, for a new episode."""
        for amounts in (*self.own_terms.values(), *self.own_totals.values()):
            amounts[rows] = 0


class _Step:
    """Implements `pcgrl.core.Step`."""

    def __init__(self, engine: EngineState, runner: HookRunner, rows: Ints, hooks: object) -> None:
        self._engine, self._runner, self._rows, self._hooks = engine, runner, rows, hooks
        self.reports_totals = False  # which waits until every hook has paid

    @property
    def rows(self) -> Ints:
        return self._rows.copy()

    @property
    def grids(self) -> Bytes:
        return self._engine.grids[self._rows]

    @property
    def starts(self) -> Bytes:
        return self._engine.starts[self._rows]

    @property
    def metrics(self) -> dict[str, Ints]:
        names = self._engine.task.problem.metric_names
        return dict(zip(names, self._engine.values[self._rows].T, strict=True))

    @property
    def actions(self) -> Ints:
        engine = self._engine
        return engine.last_actions.reshape(engine.count, engine.task.agents, -1)[self._rows]

    @property
    def cursors(self) -> Ints:
        return self._engine.cursors_by_row[self._rows].reshape(len(self._rows), -1, 2)

    @property
    def changed(self) -> Ints:
        engine = self._engine
        tiles = engine.last_edits[..., 2].reshape(engine.count, engine.task.agents, -1)
        return np.asarray((tiles[self._rows] >= 0).sum(axis=2))

    @property
    def edits(self) -> Ints:
        return self._engine.edits[self._rows]

    @property
    def steps(self) -> Ints:
        return self._engine.steps[self._rows]

    @property
    def goal_met(self) -> Flags:
        return self._engine.goal_met[self._rows]

    @property
    def terminated(self) -> Flags:
        return self._ends()[0]

    @property
    def truncated(self) -> Flags:
        return self._ends()[1]

    @property
    def ended(self) -> Flags:
        return np.logical_or(*self._ends())

    def _ends(self) -> tuple[Flags, Flags]:
        engine, rows = self._engine, self._rows
        if self._hooks is self._runner.after_episode:
            return engine.terminated[rows], engine.truncated[rows]
        terminated, truncated = engine.ends_with_this_step(rows)
        is_edited = self._hooks is self._runner.after_edit
        return terminated & is_edited, truncated & is_edited

    @property
    def stats(self) -> Stats:
        return self._engine.stats

    def add_reward(self, name: str, amount: ArrayLike) -> None:
        amounts = self._per_level(f"reward term {name!r}", self._of_the_level(name, amount))
        self._runner.pending.append((checked_name("reward term", name), amounts))

    def report(self, name: str, value: ArrayLike, aggregation: str = "average") -> None:
        self.stats.report(name, self._per_level(f"stat {name!r}", value), aggregation, self._rows)

    def report_metrics_and_rewards(self) -> None:
        self.reports_totals = True

    def _of_the_level(self, name: str, amount: ArrayLike) -> ArrayLike:
        """Returns the mean of amounts for each agent, and notes how far each one's is from it."""
        engine, agents = self._engine, self._engine.task.agents
        if agents == 1 or np.shape(amount) != (len(self._rows), agents):
            return amount
        each = finite_numbers(f"reward term {name!r}", amount).reshape(-1, agents)
        name, mean = checked_name("reward term", name), each.mean(axis=1, keepdims=True)
        own = engine.agent_terms.setdefault(name, np.zeros((engine.count, agents)))
        own[self._rows] += each - mean
        return np.asarray(mean)

    def _per_level(self, what: str, value: ArrayLike) -> Floats:
        numbers = finite_numbers(what, value)
        if len(numbers) not in (1, len(self._rows)):
            raise InputError(f"{what} needs 1 or {len(self._rows)} numbers; got {len(numbers)}")
        return np.broadcast_to(numbers, self._rows.shape)
