"""The referee of a game with more metrics than its own."""

from collections.abc import Callable, Sequence
from typing import Any

from numba.extending import is_jitted

from pcgrl.core.arrays import Bytes, Floats
from pcgrl.core.metric import Metric
from pcgrl.core.problem import Problem
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.user_functions import UserFunctions, renamed
from pcgrl.problems import portable as p
from pcgrl.problems.metrics.table import Reader, is_compiled
from pcgrl.problems.refereeing.judging import measure_of

user_metric: Any = None


def with_metrics(
    base: Problem, added: Sequence[tuple[Metric, Callable[[Bytes], Any] | None]]
) -> p.Referee:
    """Returns that of `base`, which also measures each metric: by its function, or by its kind."""
    referee = p.referee_of(base)
    of_kinds, functions, of_base = {}, {}, {}
    for column, (metric, function) in enumerate(added, len(base.metrics)):
        if not function and metric.kind and is_compiled(base, metric):
            of_kinds[column] = metric
        elif hasattr(base, "measurer_of") and (measurer := base.measurer_of(metric)):
            of_base[column] = measurer
        elif function and is_jitted(function):
            functions[column] = UserFunctions(function)
        elif function or not metric.kind:
            why = f"the metric {metric.name} is in plain Python"
            raise p.not_exportable(why, "give it a kind, as in a game file, or use `numba.njit`")
        else:
            why = f"the metric {metric.name} plays {base.name} in plain Python"
            raise p.not_exportable(why, "leave it out, or write the game as a file with a route")
    measure = measure_of(Reader(base, of_kinds), referee.measure) if of_kinds else referee.measure
    for column, measurer in of_base.items():
        measure = Bound(_add, (p.GRID, p.VALUES, 0), measure, measurer, column)
    for column, each in functions.items():
        own = kernel(renamed(_measure, each.digest, {"user_metric": each.compiled[0]}))
        measure = Bound(own, (p.GRID, p.VALUES, 0), measure, column)
    return referee._replace(measure=measure)


@kernel
def _add(grid: Bytes, values: Floats, cap: int, first: int, measurer: int, column: int) -> None:
    call(first, grid, values, cap)
    values[column] = call(measurer, grid, cap)


def _measure(grid: Bytes, values: Floats, cap: int, first: int, column: int) -> None:
    call(first, grid, values, cap)
    values[column] = user_metric(grid)
