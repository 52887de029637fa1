"""A task: a problem, a representation and a request, which together define an episode."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

from pcgrl.core import InputError, Metric, Problem, Range, Representation, Size, Starts
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints
from pcgrl.core.errors import checked_flag, one_of, unknown_name, whole_number
from pcgrl.core.goals import metrics_with_targets
from pcgrl.core.metric import Targets
from pcgrl.core.options import declared
from pcgrl.core.request import STORED, Request
from pcgrl.core.size import SizeLike
from pcgrl.problems import ProblemLike, get_problem
from pcgrl.problems.starts.catalogue import NAMED_STARTS
from pcgrl.representations import RepresentationLike, get_representation, option_defaults

STARTS = ("task", "generate", "mixed", *NAMED_STARTS)
MAX_AGENTS = 64

Array = TypeVar("Array", bound=Any)  # NumPy's or torch's


def option_names(representation: RepresentationLike) -> list[str]:
    """Returns the names of the options that `Task.create` takes with this representation."""
    return ["agents", *STORED, "random_start", "max_steps", *option_defaults(representation)]


def checked_starts(starts: str | Starts) -> str | Starts:
    """Returns a way of drawing starts, as its name if it has one. Raises InputError if unknown."""
    if isinstance(starts, Starts):
        return next((name for name, each in NAMED_STARTS.items() if each == starts), starts)
    return one_of("kind of starts", starts, STARTS)


def _checked_pins(game: Problem, size: Size, pins: Mapping[str, int]) -> dict[str, int]:
    tiles = {tile.name: tile for tile in game.tiles[: game.placeable_count]}
    counts = {one_of("tile to pin", name, tiles): count for name, count in pins.items()}
    for name, count in counts.items():
        if count > 1 and tiles[name].unique:
            raise InputError(f"a level has one {name}, so {count} cannot be pinned")
    rim = 2 * (game.border is not None)
    if (total := sum(counts.values())) > max(0, size.width - rim) * max(0, size.height - rim):
        raise InputError(f"{size} has no room for {total:,} pins")
    return counts


class Sketch(NamedTuple):
    """A level that a designer has drawn, and which of its cells are locked."""

    grid: Bytes
    locks: Flags
    redraw: bool  # True: only the locked cells count, and the rest is drawn as usual


@dataclass(frozen=True)
class Task:
    """Everything that defines an episode. Make one with `Task.create`, which checks it."""

    problem: Problem
    representation: Representation
    size: Size
    budget: float  # the share of cells that an episode may change
    targets: Mapping[str, Range]  # in place of the problem's own
    starts: str | Starts  # see `Request`
    random_start: bool  # False: each row keeps the first start that it draws
    max_steps: int | None  # cuts episodes before the rules' own limit
    agents: int  # on each level
    sketch: Sketch | None = None  # of this size
    further: Request = field(default_factory=Request)  # stored options with no field above

    @classmethod
    def create(
        cls,
        problem: ProblemLike,
        representation: RepresentationLike = "wide",
        *,
        size: SizeLike | None = None,
        budget: float = 0.2,
        targets: Targets | None = None,
        starts: str | Starts = "task",
        random_start: bool = True,
        max_steps: int | None = None,
        agents: int = 1,
        **options: Any,
    ) -> "Task":
        """Returns the task of editing levels of `problem` through `representation`.

        Args:
            problem: A game's name, its file, or the game itself.
            representation: The name of a way of editing, such as "wide"; or one of your own.
            size: The levels' size. The default is the game's own.
            budget: The share of the cells that an episode may change.
            targets: Ranges for metrics, by name, in place of the game's own.
            starts: How the level that an episode begins with is drawn; see `Request`.
            random_start: With False, each env begins every episode with its first start.
            max_steps: Cuts an episode short after this many steps.
            agents: How many turtles edit each level.
            **options: The representation's options, such as `warp`.

        Raises:
            InputError: An option is unknown, is out of range, or does not suit the others.
        """
        game = get_problem(problem)
        known = option_names(representation)
        for option in options:
            if option not in known:
                raise unknown_name("option", option, known)
        size = game.default_size if size is None else size
        options = {k: v for k, v in options.items() if k not in STORED or v is not None}
        options |= {"size": size, "budget": budget}
        asked = {
            name: option.check(options.pop(name))
            for name, option in declared(Request).items()
            if name in options
        }
        editing = get_representation(representation, **options)
        if whole_number("agents", agents, 1, MAX_AGENTS) > 1 and not editing.steers_cursor:
            raise InputError(f"agents={agents} needs turtle or turtlecast, not {editing.name}")
        starts = checked_starts(starts)
        if starts == "noise" and not any(tile.start for tile in game.tiles):
            raise InputError(f"starts=noise needs a tile with a `start`, and {game.name} has none")
        if "pins" in asked:
            asked["pins"] = _checked_pins(game, asked["size"], asked["pins"])
        return cls(
            game,
            editing,
            asked.pop("size"),
            asked.pop("budget"),
            game.parse_targets(targets),
            starts,
            checked_flag("random_start", random_start),
            None if max_steps is None else whole_number("max_steps", max_steps, 1, 2**62),
            int(agents),
            further=cast(Request, asked),
        )

    @property
    def request(self) -> Request:
        """The options of `Request` that this task was made with, as `create` takes them."""
        own = Request(size=self.size, budget=self.budget, targets=self.targets, starts=self.starts)
        return self.further | own

    @property
    def pins(self) -> Mapping[str, int]:
        """How many of each tile a start has on random locked cells, by the tile's name."""
        return self.further.get("pins") or {}

    @property
    def name(self) -> str:
        """The problem and the representation, as in "maze-wide"."""
        return f"{self.problem.name}-{self.representation.name}"

    @property
    def max_edits(self) -> int:
        """How many changes of a tile the budget allows in one episode."""
        # Through the decimal text, because 0.29 * 100 is 28.999... in floating point.
        return max(1, math.floor(Fraction(str(self.budget)) * self.size.cells))

    @property
    def step_limit(self) -> int:
        """The number of steps after which an episode is cut short."""
        by_the_rules = self.max_edits * (self.representation.steps_per_edit or self.size.cells)
        return min(by_the_rules, self.max_steps or by_the_rules)

    @property
    def action_sizes(self) -> tuple[int, ...]:
        """The number of choices in each part of one agent's action."""
        return self.representation.action_sizes(self.size, self.problem.placeable_count)

    @cached_property
    def draws(self) -> int:
        """The flat actions form this many groups, and a policy picks one in each."""
        return self.representation.draw_count(self.size, self.problem.placeable_count)

    @cached_property
    def has_a_part_for_each_cell(self) -> bool:
        """Whether one action decides every cell, each by a draw of its own."""
        parts = len(self.action_sizes)
        return not self.representation.has_cursor and parts == self.draws == self.size.cells

    @property
    def first_logits(self) -> Floats:
        """The logits that an untrained policy starts from."""
        return self.representation.first_logits(self.size, self.problem.placeable_count)

    def by_draw(self, flat: Array) -> Array:
        """Returns `[i, flat action]` with a row for each draw. The level may have another size."""
        by_cell = self.has_a_part_for_each_cell
        shape = (-1, max(self.action_sizes)) if by_cell else (len(flat) * self.draws, -1)
        return cast(Array, flat.reshape(shape))

    def unflatten(self, flat: Ints) -> Ints:
        """Returns `[level, part]` actions, given one number for each agent of each level."""
        parts = self.representation.unflatten(self.size, self.problem.placeable_count, flat.ravel())
        return parts.reshape(-1, self.agents * parts.shape[1])

    def metrics(self, targets: Targets | None = None) -> tuple[Metric, ...]:
        """Returns the metrics at this size, under the task's targets and then `targets`."""
        chosen = {**self.targets, **self.problem.parse_targets(targets)}
        return metrics_with_targets(self.problem, self.size, chosen)

    def with_sketch(self, sketch: Sketch) -> "Task":
        """Returns the task with episodes that start from `sketch`, which must be of its size."""
        if (size := Size(*sketch.grid.shape[::-1])) != self.size:
            raise InputError(f"the level that was given is {size}, but the size is {self.size}")
        return replace(self, sketch=sketch)

    def cut_at(self, steps_per_cell: float) -> "Task":
        """Returns the task with episodes that end after this many steps for each cell."""
        return replace(self, max_steps=max(self.max_edits, round(steps_per_cell * self.size.cells)))
