"""The kernels that do a game's `measure` in an engine's one row. They take no arguments."""

import numpy as np

from pcgrl.core import Problem
from pcgrl.core.arrays import Bytes, Cells, Ints
from pcgrl.engine import Engine
from pcgrl.exporting.making.row import clear
from pcgrl.kernels.addresses import call_or
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel, large_lean_kernel
from pcgrl.problems import analysis
from pcgrl.problems.custom.extended import Extended
from pcgrl.problems.custom.styled import Styled
from pcgrl.problems.measures.measuring import measuring_of
from pcgrl.problems.portable import not_exportable
from pcgrl.problems.solving import explorer
from pcgrl.problems.solving.findings import compiled_rules
from pcgrl.problems.solving.searching import explored
from pcgrl.problems.style.portable import measure_style


def own_measurers(engine: Engine, problem: Problem, planes: Bytes) -> list[Bound]:
    """Returns those to call in turn, or none if only the game's referee can measure."""
    batch = engine.grids, engine.all_rows, engine.values
    if isinstance(problem, Styled):
        of_base = own_measurers(engine, problem.base, planes)
        return of_base and [*of_base, Bound(measure_style, (), *batch, *problem.style_tables)]
    found = measuring_of(problem, planes)
    return [Bound(found[0], (), *batch, *found[1])] if found else []


def analysers_of(engine: Engine, planes: Bytes) -> tuple[list[Bound], list[Bound]]:
    """Returns any that measure and draw `planes` at once, and those that draw the rest after them.

    Raises InputError if only Python can draw some.
    """
    problem = root = engine.task.problem
    own_planes = len(problem.planes) - problem.explorer_planes
    while isinstance(root, Extended):
        root = root.base
    measurers, drawers, is_drawn = [], [], True
    if planes.size and own_planes and not (measurers := own_measurers(engine, problem, planes)):
        if found := measuring_of(root, planes):
            batch = engine.grids, engine.all_rows, root.new_values(1)
            drawers.append(Bound(found[0], (), *batch, *found[1]))
        is_drawn = bool(found)
    rules = compiled_rules(problem)
    if planes.shape[3] > own_planes:
        is_drawn &= rules is not None
        for index, effects in enumerate([(), *problem.switches.values()] if rules else ()):
            assert rules
            marks = np.zeros((2, engine.grids.size), np.int32)
            table = analysis.rules_without(rules, effects).table()
            explore = Bound(_explore, (), table, engine.grids[0], marks)
            drawers.append(Bound(_draw, (), explore, marks, planes[0], own_planes + 3 * index))
    if not is_drawn:
        raise not_exportable(
            f"what this policy sees of {problem.name} is drawn in plain Python",
            "train with --set network.sees=tiles, or give --method search",
        )
    return measurers, drawers


@kernel
def _explore(rules: Ints, grid: Bytes, marks: Cells) -> int:
    states = analysis.COMPILED_STATES
    space = explored(rules, grid, rules[:0], explorer.ONLY_STATES, states, explorer.NO_MOVE)
    analysis.mark(space.states, space.tally[explorer.STATES], space.tally[explorer.WIN], marks)
    return 0


@large_lean_kernel
def _draw(explore: int, marks: Cells, planes: Bytes, first: int) -> int:
    clear(marks)
    call_or(0, explore)  # rules may count on what a level in the making lacks
    analysis.shade(marks, planes, first)
    return 0
