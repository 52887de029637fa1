"""Draws one start outside an engine, which would also measure it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pcgrl.core.arrays import Bytes, Streams
from pcgrl.engine import Task, starts
from pcgrl.problems.custom.defined import DefinedGame
from pcgrl.problems.custom.toml_game import TomlGame
from pcgrl.problems.design.restarting import LaidOut
from pcgrl.problems.starts.catalogue import NAMED_STARTS
from pcgrl.problems.starts.layouts import Platforms, Rooms


def fresh_starts(task: Task, stream: Streams) -> Callable[[], Bytes]:
    """Returns a function for `drawn_start`, which names the layout if that alone draws them."""
    draw, problem = partial(drawn_start, task, stream), task.problem
    layout = NAMED_STARTS.get(task.starts) if isinstance(task.starts, str) else task.starts
    drawer = getattr(problem.draw_generation_starts, "__self__", None)
    if task.starts == "generate" and isinstance(drawer, TomlGame | DefinedGame):
        layout = drawer.generation_starts or drawer.starts
    if task.sketch or type(layout) not in (Rooms, Platforms):
        return draw
    assert isinstance(layout, Rooms | Platforms)
    return LaidOut(draw, layout, starts.briefed(problem, tuple(task.targets.items()), ()), stream)


def drawn_start(task: Task, stream: Streams) -> Bytes:
    """Returns a start for `task`, with its kept cells and its border. `stream` has one row."""
    shape, row = (1, *task.size[::-1]), np.zeros(1, np.int64)
    grids, locks = np.zeros(shape, np.uint8), np.zeros(shape, bool)
    starts.Drawn(shape).draw(task, grids, locks, stream, row)
    if task.sketch:
        starts.lay_over(task, grids, locks, row, task.sketch.grid, task.sketch.locks)
    starts.lay_border(task, grids, locks, row)
    grid: Bytes = grids[0]
    return grid
