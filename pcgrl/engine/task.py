"""Everything that defines an episode."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple

from pcgrl.core import InputError, Metric, Problem, Range, Representation, Size
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.core.errors import checked_flag, one_of, unknown_name, whole_number
from pcgrl.core.goals import metrics_with_targets
from pcgrl.core.metric import Targets
from pcgrl.core.size import SizeLike
from pcgrl.problems import ProblemLike, get_problem
from pcgrl.representations import get_representation, option_defaults

STARTS = ("task", "generate", "mixed", "noise")
DEFAULT_BUDGET = 0.4  # of `train` and `generate`; an env's is gym-pcgrl's
MAX_AGENTS = 64
_OPTIONS = ("agents", "size", "budget", "targets", "starts", "random_start", "max_steps")


def option_names(representation: str) -> list[str]:
    return [*_OPTIONS, *option_defaults(representation)]


class Sketch(NamedTuple):
    """What a designer has drawn."""

    grid: Bytes
    locks: Flags
    redraw: bool  # True: only the locked cells count, and the rest is drawn as usual


@dataclass(frozen=True)
class Task:
    """Make one with `Task.create`, which checks what it is given."""

    problem: Problem
    representation: Representation
    size: Size
    budget: float  # the share of cells that an episode may change
    targets: Mapping[str, Range]  # in place of the problem's own
    starts: str  # one of STARTS; "mixed" draws either kind with equal chance
    random_start: bool  # False: each row keeps the first start that it draws
    max_steps: int | None  # cuts episodes before the rules' own limit
    agents: int  # on each level
    sketch: Sketch | None = None  # of this size

    @classmethod
    def create(
        cls,
        problem: ProblemLike,
        representation: str = "wide",
        *,
        size: SizeLike | None = None,
        budget: float = 0.2,
        targets: Targets | None = None,
        starts: str = "task",
        random_start: bool = True,
        max_steps: int | None = None,
        agents: int = 1,
        **options: Any,
    ) -> "Task":
        """`options` are the representation's, such as `warp`."""
        game = get_problem(problem)
        known = option_names(representation)
        for option in options:
            if option not in known:
                raise unknown_name("option", option, known)
        if isinstance(budget, bool) or not isinstance(budget, Real) or not 0 < budget <= 1:
            raise InputError(f"budget must be a share above 0 and at most 1; got {budget!r}")
        editing = get_representation(representation, **options)
        if whole_number("agents", agents, 1, MAX_AGENTS) > 1 and not editing.steers_cursor:
            raise InputError(f"agents={agents} needs turtle or turtlecast, not {editing.name}")
        starts = one_of("kind of starts", starts, STARTS)
        if starts == "noise" and not any(tile.start for tile in game.tiles):
            raise InputError(f"starts=noise needs a tile with a `start`, and {game.name} has none")
        return cls(
            game,
            editing,
            game.default_size if size is None else Size.parse(size),
            float(budget),
            game.parse_targets(targets),
            starts,
            checked_flag("random_start", random_start),
            None if max_steps is None else whole_number("max_steps", max_steps, 1, 2**62),
            int(agents),
        )

    @property
    def name(self) -> str:
        return f"{self.problem.name}-{self.representation.name}"

    @property
    def max_edits(self) -> int:
        # Through the decimal text, because 0.29 * 100 is 28.999... in floating point.
        return max(1, math.floor(Fraction(str(self.budget)) * self.size.cells))

    @property
    def step_limit(self) -> int:
        by_the_rules = self.max_edits * self.size.cells
        return min(by_the_rules, self.max_steps or by_the_rules)

    @property
    def action_sizes(self) -> tuple[int, ...]:
        """Of one agent."""
        return self.representation.action_sizes(self.size, self.problem.placeable_count)

    @property
    def first_logits(self) -> Floats:
        return self.representation.first_logits(self.size, self.problem.placeable_count)

    def unflatten(self, flat: Ints) -> Ints:
        """`[level, part]` actions, from the choices of each agent of each level in turn."""
        parts = self.representation.unflatten(self.size, self.problem.placeable_count, flat.ravel())
        return parts.reshape(-1, self.agents * parts.shape[1])

    def metrics(self, targets: Targets | None = None) -> tuple[Metric, ...]:
        """The problem's metrics at this size, under the task's targets and then `targets`."""
        chosen = {**self.targets, **self.problem.parse_targets(targets)}
        return metrics_with_targets(self.problem, self.size, chosen)

    def with_sketch(self, sketch: Sketch) -> "Task":
        if (size := Size(*sketch.grid.shape[::-1])) != self.size:
            raise InputError(f"the level that was given is {size}, but the size is {self.size}")
        return replace(self, sketch=sketch)

    def cut_at(self, steps_per_cell: float) -> "Task":
        """The same task, with episodes cut short where a policy dawdles."""
        return replace(self, max_steps=max(self.max_edits, round(steps_per_cell * self.size.cells)))
