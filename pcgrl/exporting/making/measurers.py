"""The kernels that do a game's `measure` in an engine's one row. They take no arguments."""

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes
from pcgrl.engine import Engine
from pcgrl.kernels.binding import Bound
from pcgrl.problems.custom.styled import Styled
from pcgrl.problems.measures.measuring import measuring_of
from pcgrl.problems.portable import not_exportable
from pcgrl.problems.style.portable import measure_style


def own_measurers(engine: Engine, problem: Problem, planes: Bytes) -> list[Bound]:
    """Returns those to call in turn, or none if only the game's referee can measure."""
    batch = engine.grids, engine.all_rows, engine.values
    if isinstance(problem, Styled):
        of_base = own_measurers(engine, problem.base, planes)
        return of_base and [*of_base, Bound(measure_style, (), *batch, *problem.style_tables)]
    found = measuring_of(problem, planes)
    return [Bound(found[0], (), *batch, *found[1])] if found else []


def analysers_of(engine: Engine, planes: Bytes) -> list[Bound]:
    """Returns those that also draw `planes`, if there are any to draw."""
    problem = engine.task.problem
    if not planes.size:
        return []
    found = own_measurers(engine, problem, planes)
    if not found or planes.shape[3] > len(problem.planes) - problem.explorer_planes:
        raise not_exportable(
            f"what this policy sees of {problem.name} is drawn in plain Python",
            "train with --set network.sees=tiles, or give --method search",
        )
    return found
