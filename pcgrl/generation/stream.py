"""Exactly N good levels, no two alike, or the reason why there are fewer."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from pcgrl.core import InputError, Level
from pcgrl.core.duration import parse_duration
from pcgrl.core.errors import checked_seed, counted, one_of, refuse_unused, whole_number
from pcgrl.core.metric import Targets
from pcgrl.engine import Task
from pcgrl.engine.feasibility import check_feasible
from pcgrl.engine.policy import AnyPolicy
from pcgrl.generation.accept.fairness import must_be_fair
from pcgrl.generation.accept.pack import Pack
from pcgrl.generation.accept.pool import Pool
from pcgrl.generation.accept.ramp import Ramp
from pcgrl.generation.accept.spacing import Apart, Spacing
from pcgrl.generation.attempts import Attempts, Result
from pcgrl.generation.guide_trial import GuideTrial
from pcgrl.generation.propose.sketches import is_repair
from pcgrl.generation.repair.search import RepairSearch
from pcgrl.models.guide import general_guide
from pcgrl.problems.guiding.guide import NO_GUIDE, Guidance, Trace
from pcgrl.system.ahead import expect
from pcgrl.system.time_limit import TimeLimit

Step = TypeVar("Step")
Block = list[Result]  # of attempts that ran together

METHODS = ("auto", "policy", "guided", "search")
TRIAL_ATTEMPTS = 32  # on which `auto` compares the policy with search
_ATTEMPTS_PER_STEP = 3  # of a ramp, in one block


class LevelStream:
    """Iterate over it once, for the levels. Afterwards `shortfall` says why any are missing.

    Args:
        task: The game, size and goal. One that starts from the user's level gives its repairs,
            the fewest edits first.
        policy: The trained generator, or None where there is only search.
        wanted: How many levels to make.
        source: The generator's name, which each level records.
        method: One of `METHODS`.
        seed: The same seed gives the same levels.
        seconds: The time limit, as a number or as text such as "5m".
        guidance: The source's own guide. Without one, `guided` takes the general one, and `auto`
            tries it.
        trace: Is given the count of the designer's work, with a guide or without.
        is_shipped: Whether the policy came with pcgrl.
        ramp: One metric and its range. The levels come in order, with it rising evenly.
        apart: The least share of cells in which any two levels differ; or a function of two
            levels that says whether they are far enough apart.
        apart_by: What that share is of: "cells", or the turns of a "solution".
        together: Whether levels that are apart by solution are chosen as a set, and come last.
        apart_from: Earlier levels, which the new ones must not repeat, and must be `apart` from.
        fair: Whether the levels have no dead end, and nothing out of reach. None: as is usual.
        budget: The share of the cells that a repair may change. By default it is a few.

    Raises:
        InputError: An argument is wrong, or no levels can meet the request.
    """

    def __init__(
        self,
        task: Task,
        policy: AnyPolicy | None,
        wanted: int,
        *,
        source: str,
        method: str = "auto",
        seed: int = 0,
        seconds: str | float = 300,
        guidance: Guidance | None = None,
        trace: Trace | None = None,
        is_shipped: bool = False,
        ramp: Targets | None = None,
        apart: Apart | None = None,
        apart_by: str | None = None,
        together: bool = False,
        apart_from: Iterable[Level] = (),
        fair: bool | None = None,
        budget: float | None = None,
    ) -> None:
        self.wanted = whole_number("the number of levels", wanted, 1)
        self.seed, self.limit = checked_seed(seed), TimeLimit(parse_duration(seconds))
        self.method = one_of("method", method, METHODS)
        steps = Ramp(task, ramp, self.wanted) if ramp else None
        task = steps.task if steps else task
        check_feasible(task)
        if policy is None and self.method == "policy":
            lack = "is a guide to search" if guidance else "has no trained generator"
            raise InputError(
                f"{source} {lack}: give a run folder from `pcgrl train -r wide`, or drop --method"
            )
        designer = task.problem.designer
        has_designer = bool(designer and designer.takes_guidance) and not is_repair(task)
        self._may_try_guide, self._trace = False, trace
        if policy is None and self.method == "auto":
            self._may_try_guide = has_designer and not guidance
            self.method = "guided" if guidance and has_designer else "search"
        if self.method == "guided" and (has_designer or policy is None):
            guidance = guidance or general_guide().guidance
        else:
            guidance = NO_GUIDE if trace and has_designer else None
        self.runner = Attempts(
            task, None if self.method == "search" else policy, searches=self.method != "policy",
            seed=self.seed, source=source, retries=self.method == "guided",
            guidance=guidance and guidance._replace(trace=trace),
        )  # fmt: skip
        expect(() if self.runner.are_repairs else self.runner.signs)
        if self.runner.are_repairs and (ramp or apart):
            raise InputError("a repair changes as little as it can: drop --ramp and --apart")
        if ramp:  # only here may the attempts depend on how many levels are wanted
            self.runner.block_size = min(self.runner.block_size, _ATTEMPTS_PER_STEP * self.wanted)
        earlier = list(apart_from)
        refuse_unused({"--apart-by": apart is None and apart_by}, "needs --apart")
        spacing = None
        if apart is not None:
            spacing = Spacing(task, apart, self.wanted, earlier, apart_by or "cells")
        self._among = spacing.solutions if spacing and together else None
        refuse_unused({"--together": together and not self._among}, "needs --apart-by solution")
        refuse_unused({"--together": together and bool(ramp)}, "cannot go with --ramp")
        self.fair = must_be_fair(task.problem, fair, is_repair=self.runner.are_repairs)
        self._pack = Pack(self.runner, steps, spacing, earlier, self.fair)
        self.repairs: RepairSearch | None = None
        if self.runner.are_repairs:
            self.repairs = RepairSearch(self.runner, self.wanted + len(earlier), self.limit, budget)
        self.task, self.source, self.is_shipped = self.runner.task, source, is_shipped
        # The attempt at which auto gave the policy up
        self.search_from = 0 if self.method == "auto" and self.runner.policy is None else None
        # A cluster sets these. The first makes the blocks after the first whole one, given their
        # first attempt and their size, in the way that `runner` has by then.
        self.later_blocks: Callable[[int, int], Iterator[Block | None]] | None = None
        self.lacks_workers = False
        self._gave_up = ""  # why it stopped before the time limit

    def interrupt(self) -> None:
        """Ends the stream after the levels that are good by now. It is safe in a signal handler."""
        self.limit.interrupt()

    def compile(self) -> None:
        """Compiles what the stream needs now, and not when the first level is asked for."""
        if not self.repairs:  # which seldom needs an attempt
            self.runner.compile()
        self._pack.compile()

    @property
    def seconds(self) -> float:
        """The time limit, which may be changed until the first level is asked for."""
        return self.limit.seconds

    @seconds.setter
    def seconds(self, seconds: float) -> None:
        self.limit.seconds = seconds

    @property
    def interrupted(self) -> bool:
        """Whether `interrupt` has been called."""
        return self.limit.interrupted

    def within_time(self, steps: Iterator[Step]) -> Iterator[Step]:
        """Yields `steps` until the time limit, counted from now, or until an interrupt."""
        self.limit.start()
        for step in steps:
            yield step
            if self.limit.has_passed():
                return

    @property
    def made(self) -> int:
        """How many levels have been made. Those of a ramp may be waiting for an earlier one."""
        return self._pack.made

    @property
    def methods(self) -> Mapping[str, int]:
        """How many of those levels each `method` of their records has made, the commonest first."""
        return dict(self._pack.methods.most_common())

    @property
    def attempts(self) -> int:
        """How many attempts have ended."""
        return self._pack.attempts

    @property
    def repeats(self) -> int:
        """How many attempts gave a level that had been made already."""
        return self._pack.repeats

    @property
    def obstacle(self) -> str | None:
        """What was wrong with the attempts that gave no level, or None."""
        if self.repairs and not self.attempts:
            return "; ".join(filter(None, [self.repairs.what_is_known(), *self.repairs.faults]))
        return self._pack.obstacle

    @property
    def shortfall(self) -> str | None:
        """Why there are fewer levels than were wanted, or None."""
        if self.made == self.wanted:
            return None
        cause = f"the time limit of {self.limit.seconds:g} s ran out"
        if self._gave_up or self.limit.interrupted:
            cause = self._gave_up or "interrupted"
        text = f"made {self.made:,} of {counted(self.wanted, 'level')}: {cause}"
        if self.lacks_workers:
            text += ", and the scheduler has no workers"
        if not (
            self.made or self._gave_up or self.repairs
        ) and self.attempts <= self.runner.block_size * (not self.runner.are_designed):
            text += " before the first attempts had ended, so try a longer --time or wider targets"
        gaps = self._pack.ramp.gaps if self._pack.ramp else None
        return "; ".join(filter(None, [text, gaps, self.obstacle]))

    def __iter__(self) -> Iterator[Level]:
        self.limit.start()
        yield from self._repaired(self.repairs) if self.repairs else self._fill()
        if self._pack.ramp:
            yield from self._pack.ramp.rest()

    def _repaired(self, repairs: RepairSearch) -> Iterator[Level]:
        for _ in repairs.steps():
            pass
        if repairs.has_ended:
            self._gave_up = "no other repair was found" if repairs.levels() else "the search ended"
        for level in repairs.levels():
            if self.made < self.wanted:
                yield from self._pack.offer(level, self.limit)

    def _fill(self) -> Iterator[Level]:
        pack, sketch = self._pack, self.task.sketch
        has_few = bool(sketch and sketch.locks.all())
        pack.aim()
        blocks = self._blocks()
        if self._among:
            blocks = Pool(self.runner, self._among, self.wanted, self.limit).chosen(blocks)
        for results in filter(None, blocks):
            made, repeats = self.made, self.repeats
            for result in pack.best_first(results):
                yield from pack.offer(result, self.limit)
                if self.made == self.wanted:
                    return
                if pack.is_crowded and not self.limit.has_passed():
                    self._gave_up = "no other was found that is far enough from them all"
                    return
            pack.aim()
            if self._is_hopeless():
                self._gave_up = "it gave up after a tenth of --time, as it had found none"
                return
            if has_few and self.made == made and self.repeats > repeats:
                if not self.limit.has_passed():
                    self._gave_up = "every cell is kept"
                return

    def _is_hopeless(self) -> bool:
        designer = self.runner.designer if self.runner.are_designed else None
        enough = designer and designer.hopeless_after
        is_late = self.limit.has_passed(by=-0.9 * self.seconds) and not self.limit.has_passed()
        return bool(enough and not self.made and self.attempts >= enough and is_late)

    def _blocks(self) -> Iterator[Block | None]:
        runner, size, first, limit = self.runner, self.runner.block_size, 0, self.limit
        if self.method == "auto" and runner.policy is not None and not runner.are_designed:
            yield from runner.block(0, first := min(size, TRIAL_ATTEMPTS), limit)
            if limit.has_passed():
                return
            if runner.search_is_quicker(first, limit):
                runner.policy, self.search_from = None, first
        levels: list[Level] = []
        trial = GuideTrial(runner, self._trace) if self._may_try_guide else None
        for results in (trial or runner).block(first, size, limit):
            levels += [each for each in results if isinstance(each, Level)]
            yield results
        runner.aims.cut_to_reach(levels)
        first += size
        if trial and not limit.has_passed():
            yield from trial.block(first, trial.end - first, limit)
            first = trial.end
        if self.later_blocks and not limit.has_passed():
            yield from self.later_blocks(first, size)
        while not limit.has_passed():
            yield from runner.block(first, size, limit)
            first += size
