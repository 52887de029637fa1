"""A game with more metrics than its own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from pcgrl.core import Metric, PlayState, Problem, Size, Verdict
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.core.design import Designer, SearchRequest
from pcgrl.core.goals import scaled_metrics
from pcgrl.core.problem_base import ProblemBase
from pcgrl.problems.design.designer import GraphDesigner
from pcgrl.problems.game import checked_value
from pcgrl.problems.metrics import kinds
from pcgrl.problems.solving.compiled import CompiledRules
from pcgrl.problems.solving.findings import Inspection, compiled_rules, tile_bits

if TYPE_CHECKING:
    from pcgrl.problems.portable import Referee


class Extra(NamedTuple):
    """A metric that is added to a game, and the function that measures it."""

    metric: Metric
    measure: Callable[[Bytes, Ints], Any]  # (grids, rows) -> a number for each row
    of_grid: Callable[[Bytes], Any] | None = None  # the user's function, if it is not of a kind


class _DesignerWithExtras(Designer):
    """A game's designer, which is also told by how much a level misses the added metrics."""

    def __init__(self, designer: Designer, extras: Sequence[Extra]) -> None:
        self._designer, self._extras = designer, extras

    def search(self, brief: SearchRequest) -> Iterator[str | None]:
        return self._designer.search(self._widened(brief))

    def clear(self, brief: SearchRequest) -> Iterator[None]:
        return self._designer.clear(self._widened(brief))

    def __getattr__(self, name: str) -> Any:
        """An export's `maker` and `editor` are the designer's, which sees the whole goal."""
        if name not in ("maker", "editor"):
            raise AttributeError(name)
        return getattr(self._designer, name)

    def _widened(self, brief: SearchRequest) -> SearchRequest:
        aimed = [extra for extra in self._extras if extra.metric.name in brief.goal]

        def shortfall(grid: Bytes) -> float:
            total = brief.shortfall(grid) if brief.shortfall else 0
            for name, value in _measured(aimed, grid).items():
                total += max(0, brief.goal[name].low - value, value - brief.goal[name].high)
            return total

        return brief._replace(shortfall=shortfall) if aimed else brief


def _measured(extras: Sequence[Extra], grid: Bytes) -> dict[str, Any]:
    one = grid[None].copy(), np.zeros(1, np.int64)
    return {metric.name: measure(*one)[0] for metric, measure, _ in extras}


class Extended(Problem):
    """A game with the metrics of `extras` after those of `base`.

    Each member of `Problem` that is not written here is the base's.
    """

    metrics: tuple[Metric, ...] = ()
    file, is_built_in, hidden_metrics = None, False, 0
    # These follow from its own metrics.
    metric_names, goal, parse_targets = Problem.metric_names, Problem.goal, Problem.parse_targets
    new_values, named_values = Problem.new_values, Problem.named_values

    def __init__(self, base: Problem, extras: Sequence[Extra]) -> None:
        self.base, self._extras = base, extras
        self._options: dict[str, Any] = {}
        self.metrics = (*base.metrics, *(extra.metric for extra in extras))

    @cached_property
    def fractional_metrics(self) -> frozenset[str]:
        return super().fractional_metrics | self.base.fractional_metrics

    def on_base(self, base: Problem, options: Mapping[str, Any]) -> Self:
        """Returns a copy that extends `base`, which is its own base with some `options` set."""
        metrics = (*base.metrics, *self.metrics[len(self.base.metrics) :])
        return super().changed(base=base, metrics=metrics, _options={**self._options, **options})

    def record(self) -> dict[str, Any]:
        return super().record() | self._options

    @property
    def designer(self) -> Designer | None:  # type: ignore[override]
        if isinstance(self.base.designer, GraphDesigner):
            return GraphDesigner(self)
        return self.base.designer and _DesignerWithExtras(self.base.designer, self._extras)

    def changed(self, **attributes: Any) -> Self:
        """Returns a changed copy. Its base draws the starts and scales the goal, so it follows."""
        passed = dict(attributes)
        if "metrics" in attributes:
            passed["metrics"] = attributes["metrics"][: len(self.base.metrics)]
        return super().changed(**{"base": self.base.changed(**passed)} | attributes)

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> bool | None:
        of_base = self.base.new_values(len(values)) if self.fractional_metrics else values
        gave_up = self.base.measure(grids, rows, of_base, planes)
        if of_base is not values:  # the base's kernels are compiled for whole numbers
            values[rows, : len(self.base.metrics)] = of_base[rows]
        for column, (metric, measure, _) in enumerate(self._extras, len(self.base.metrics)):
            found = measure(grids, rows)
            if np.asarray(found).dtype.kind not in "iub":
                found = [checked_value(self, metric.name, each) for each in found]
            values[rows, column] = found
        return gave_up

    def measure_level(self, grid: Bytes) -> dict[str, int]:
        found = self.base.measure_level(grid)
        added = (checked_value(self, *each) for each in _measured(self._extras, grid).items())
        values = self.new_values(1)[0]
        values[:] = [*found.values(), *added]
        return self.named_values(values)

    def metrics_at(self, size: Size) -> tuple[Metric, ...]:
        extra = scaled_metrics(self.metrics[len(self.base.metrics) :], size, self.default_size)
        return *self.base.metrics_at(size), *extra

    def solve(self, grid: Bytes) -> Verdict:
        return self.base.solve(grid)

    def referee(self) -> "Referee":
        """Returns the base's rules with the added metrics, for an export."""
        from pcgrl.problems.refereeing.adding import with_metrics

        return with_metrics(self.base, [(each.metric, each.of_grid) for each in self._extras])

    @property
    def tile_rules(self) -> CompiledRules | None:
        """The base's move as a table, if it has one."""
        return compiled_rules(self.base)

    def explain(self, grid: Bytes, metric: str) -> list[str]:
        if metric in self.base.metric_names:
            return self.base.explain(grid, metric)
        found = self.metrics[self.metric_names.index(metric)]
        return kinds.explain(Inspection(self.base, grid, tile_bits(self, found.tiles)), found)

    def begin(self, grid: Bytes) -> PlayState:
        return self.base.begin(grid)

    def move(self, grid: Bytes, state: PlayState, move: str) -> PlayState:
        return self.base.move(grid, state, move)


class _FromBase:
    """A member that is read from the base, unless the game has been given its own."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, game: Extended | None, owner: type) -> Any:
        return self if game is None else getattr(game.base, self._name)


for _name in {*dir(Problem), *ProblemBase.__annotations__} - vars(Extended).keys():
    if not _name.startswith("_"):
        setattr(Extended, _name, _FromBase(_name))
