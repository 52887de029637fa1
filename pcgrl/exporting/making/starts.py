"""The start of an attempt as one kernel: what `Engine.reset` draws, with all that it lays on."""

import numpy as np

from pcgrl.core import Problem, Starts
from pcgrl.core.arrays import Bytes, Flags, Floats, Ints, Streams
from pcgrl.engine import Task, starts
from pcgrl.engine.pins import pinning
from pcgrl.kernels.addresses import call
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.kernels.streams import below
from pcgrl.problems import portable as p
from pcgrl.problems.starts.catalogue import NAMED_STARTS
from pcgrl.problems.starts.chaining import DRAWING, chained


def kept_tiles(task: Task) -> Bytes:
    """Returns the tiles of the cells that `users_locks` marks."""
    kept = task.sketch.grid.copy() if task.sketch else np.zeros(task.size[::-1], np.uint8)
    kept[starts.border_cells(task)] = task.problem.border or 0
    return kept


def start_of(task: Task) -> Bound:
    """Returns `MakerRequest.start`. Raises InputError if the starts are drawn in Python."""
    problem, sketch, shape = starts.drawn_for(task), task.sketch, task.size[::-1]
    given = NAMED_STARTS.get(task.starts) if isinstance(task.starts, str) else task.starts
    own = {"task": [False], "generate": [True], "mixed": [True, False]}
    kinds = [(given, problem)] if given else [_own(problem, each) for each in own[str(task.starts)]]
    drawers = [p.drawer_of(kind, game, shape) for kind, game in kinds]
    locked, is_drawn = starts.users_locks(task).copy(), not sketch or sketch.redraw
    replaced = np.zeros(len(problem.tiles), bool)
    if sketch:
        replaced[starts.landmarks_in(problem, sketch.grid[sketch.locks])] = True
    pins = chained([pinning(task)]) if task.pins and is_drawn else 0
    return Bound(
        _draw, DRAWING, np.array([*map(int, drawers)], np.int64), kept_tiles(task),
        locked | (not is_drawn), locked, replaced, problem.floor, pins, keeps=drawers,
    )  # fmt: skip


def _own(problem: Problem, generates: bool) -> tuple[Starts, Problem]:
    """Returns the starts behind one of a game's two methods, and the game that they are given."""
    draw = problem.draw_generation_starts if generates else problem.draw_starts
    game = getattr(draw, "__self__", None)
    if game is not None and draw.__module__.startswith("pcgrl."):
        if generates:
            better = getattr(game, "better_starts", game.generation_starts)
            return (better, game) if better else _own(game, False)
        if usual := getattr(game, "usual_starts", game.starts):
            return usual, game
    raise p.not_exportable(
        f"the starts of {problem.name} are drawn in plain Python",
        "give it one of `pcgrl.starts`, or choose one with --starts",
    )


@kernel
def _draw(
    goal: Floats,
    stream: Streams,
    grid: Bytes,
    locks: Flags,
    drawers: Ints,
    kept: Bytes,
    taken: Flags,
    locked: Flags,
    replaced: Flags,
    floor: int,
    pins: int,
) -> int:
    """Lays the `taken` cells of `kept` over a drawn start. Its landmarks replace drawn ones."""
    for cell in range(grid.size):
        grid.flat[cell], locks.flat[cell] = 0, False
    drawer = drawers[below(stream, 0, len(drawers)) if len(drawers) > 1 else 0]
    work = call(drawer, goal, stream, grid, locks)
    for cell in range(grid.size):
        if replaced[grid.flat[cell]]:
            grid.flat[cell], locks.flat[cell] = floor, False
        if taken.flat[cell]:
            grid.flat[cell], locks.flat[cell] = kept.flat[cell], locked.flat[cell]
    if pins:
        call(pins, goal, stream, grid, locks)
    return work
