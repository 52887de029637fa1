"""A style as the kernels of an export, which follow the goal of each attempt."""

from collections.abc import Sequence

import numpy as np

from pcgrl.core import Metric, Size
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams, edge_cells
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p
from pcgrl.problems.measures import patterns
from pcgrl.problems.starts.chaining import DRAWING
from pcgrl.problems.style import measuring, patches, pieces, planning
from pcgrl.problems.style.edits import edit
from pcgrl.problems.style.sample import Sample
from pcgrl.problems.style.tables import Plan

DRAW, CONFORM, EDIT = range(3)  # the jobs of a styler
_WORK_OF_A_START = 100


def styler(sample: Sample, size: Size, metrics: Sequence[Metric]) -> Bound:
    """Returns (job, GOAL, STREAM, grids, befores, LOCKS, heat), for a batch of one level."""
    later = 0, p.GOAL, p.STREAM, p.GRID[None], p.GRID[None], p.LOCKS, 0.0
    return Bound(_style, later, planning.open_plan(sample, size), planning.aims_of(sample, metrics))


@kernel
def _style(
    job: int,
    goal: Floats,
    stream: Streams,
    grids: Bytes,
    befores: Bytes,
    locks: Flags,
    heat: float,
    open_plan: Plan,
    aims: Ints,
) -> int:
    """Does as `planning.draw`, `planning.conform` or `edit`. As one kernel, they share code."""
    plan, rows = planning.aimed(open_plan, aims, goal), np.zeros(1, np.int64)
    if job == EDIT:
        edit(plan, grids, befores, locks, heat, stream, rows)
        return 0
    if job == DRAW:
        befores = grids[:0]
        patches.draw_terrain(plan, grids, locks, stream, rows)
    else:
        befores = grids.copy()
        pieces.mirror_terrain(plan, grids, locks, rows)
    planning.join(plan, grids, locks, rows)
    pieces.furnish(plan, grids, befores, locks, stream, rows)
    return 0


def drawer(sample: Sample, size: Size, metrics: Sequence[Metric], border: int | None) -> Bound:
    """Returns the drawer of starts like `sample`."""
    edge = edge_cells(*size[::-1])
    unique = np.array([tile.unique for tile in sample.problem.tiles])
    given = border or 0, edge & (border is not None), edge & sample.is_walled_in, unique
    return Bound(_draw, DRAWING, styler(sample, size, metrics), *given, sample.problem.side_view)


@kernel
def _draw(
    goal: Floats,
    stream: Streams,
    grid: Bytes,
    locks: Flags,
    style: int,
    border: int,
    bordered: Flags,
    walled: Flags,
    unique: Flags,
    side_view: bool,
) -> int:
    grids = grid.reshape(1, grid.shape[0], grid.shape[1])
    for cell in range(grid.size):
        grid.flat[cell] = border
    call(style, DRAW, goal, stream, grids, grids, bordered, 0.0)
    for cell in range(grid.size):
        bears = side_view and cell >= grid.shape[1] and unique[grid.flat[cell - grid.shape[1]]]
        locks.flat[cell] = unique[grid.flat[cell]] or walled.flat[cell] or bears
    return _WORK_OF_A_START


@kernel
def measure_style(
    grids: Bytes, rows: Ints, values: Ints, first: int, known: Ints, shares: Floats, table: Ints
) -> int:
    """Writes the metrics that a style adds, from the column `first` on, for the one row."""
    values[0, first] = patterns.distances(grids, rows, known, shares)[0]
    measuring.measure(table, grids, rows, values, first + 1)
    return 0


def referee(of_base: p.Referee, tables: tuple[object, ...]) -> p.Referee:
    """Returns a game's referee, with the metrics of the `style_tables` after its own."""
    added = Bound(measure_style, (p.GRID[None], p.STATE, p.VALUES[None]), *tables)
    measure = Bound(_measure, (p.GRID, p.VALUES, 0), of_base.measure, added, tables[0])
    return of_base._replace(measure=measure)


@kernel
def _measure(grid: Bytes, values: Floats, cap: int, of_base: int, added: int, first: int) -> int:
    grids = grid.reshape(1, grid.shape[0], grid.shape[1])
    call(added, grids, np.zeros(1, np.int64), values.reshape(1, len(values)))
    return call(of_base, grid, values[:first], cap)


def refusing_copies(
    examples: Sequence[Bytes], floor: int, percent: int, mend: Bound | None
) -> Bound:
    """Returns a `mend` that runs the one given, and then fails for a near copy of an example."""
    cells = np.concatenate([each.ravel() for each in examples])
    shapes = np.array([each.shape for each in examples], np.int64)
    return Bound(_is_new, (p.GRID, p.GOAL), mend or 0, cells, shapes, floor, percent)


@kernel
def _is_new(
    grid: Bytes, goal: Floats, mend: int, cells: Bytes, shapes: Ints, floor: int, percent: int
) -> int:
    if mend and not call(mend, grid, goal):
        return 0
    for index in range(len(shapes)):
        height, width = shapes[index, 0], shapes[index, 1]
        if patterns.is_copy(grid, cells[: height * width].reshape(height, width), floor, percent):
            return 0
        cells = cells[height * width :]
    return 1
