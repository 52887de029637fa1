"""Requests that no level can meet, where that can be seen at once."""

import math
from collections.abc import Iterator

import numpy as np

from pcgrl.core import InputError, Level, Metric
from pcgrl.core.arrays import Flags
from pcgrl.core.errors import counted
from pcgrl.core.goals import goal_of
from pcgrl.engine.starts import border_cells, users_locks
from pcgrl.engine.task import Task
from pcgrl.problems.measures.floods import flood, load, new_board


def check_feasible(task: Task) -> None:
    """Raises InputError, with the reason, if it is clear that no level can meet `task`."""
    for reason in _obstacles(task):
        raise InputError(f"no {task.problem.name} level can meet this request: {reason}")


def reach_of(task: Task) -> list[tuple[float, float]]:
    """Returns a least and a most for each metric, which no good level of any goal lies beyond."""
    problem, free = task.problem, task.size.cells - int((locks := users_locks(task)).sum())
    border = np.full(locks.shape, problem.border or 0)
    kept = np.where(border_cells(task), border, task.sketch.grid if task.sketch else 0)[locks]
    names, found = [problem.tiles[tile].name for tile in kept], []
    for metric in problem.metrics:
        least = 1 if metric.name == problem.win_metric and problem.has_win else -math.inf
        most = _most(task, metric, task.size.cells)
        if metric.counts:
            most = (least := sum(name in metric.counts for name in names)) + free
        found.append((least, most))
    return found


def _obstacles(task: Task) -> Iterator[str]:
    problem, size = task.problem, task.size
    grid, locks, _ = task.sketch or (np.zeros(size[::-1], np.uint8), np.zeros(size[::-1], bool), 0)
    if problem.border is not None:
        edge = border_cells(task)
        for y, x in np.argwhere(edge & locks & (grid != problem.border))[:1]:
            yield f"{x},{y} is kept, but the border there is {problem.tiles[problem.border].name}"
        grid, locks = np.where(edge, problem.border, grid), locks | edge
    kept = np.bincount(grid[locks], minlength=len(problem.tiles)).tolist()
    kept_of = {tile.name: count for tile, count in zip(problem.tiles, kept, strict=True)}
    free = size.cells - sum(kept)
    landmarks = {  # the tiles that hold each
        tile.name: {tile.name, *(each.name for each in problem.tiles if number in each.stacks)}
        for number, tile in enumerate(problem.tiles)
        if tile.unique
    }
    kept_landmarks = {name: sum(kept_of[n] for n in held) for name, held in landmarks.items()}
    for name, count in kept_landmarks.items():
        if count > 1:
            yield f"{count} cells are kept as {name}, and a level has only one"
    walls = locks & np.array([tile.solid for tile in problem.tiles])[grid]
    lacks_landmark = not all(kept_landmarks.values())
    goal = [each for each in task.metrics() if each.in_goal]
    yield from problem.obstacles(size, goal_of(goal))
    least_of = {each.counts: each.target.low for each in goal if len(each.counts) == 1}
    for metric in goal:
        wanted, asked = metric.target, f"{metric.name} must be {metric.target}"
        least = sum(kept_of[name] for name in metric.counts)
        if metric.name == problem.win_metric and wanted.high < 1 and not metric.from_start:
            yield f"{metric.name} is 0 only where there is no way to win"
        elif set(metric.counts) in landmarks.values() and not wanted.holds(1):
            yield f"{asked}, but a playable level has one {metric.counts[0]}"
        elif metric.counts and least > wanted.high:
            yield f"{asked}, but {least} are kept"
        elif metric.counts and least + free < wanted.low:
            yield f"{asked}, but there is room for only {least + free}"
        elif wanted.low > (most := _most(task, metric, size.cells - int(walls.sum()))):
            room = f"{size} with these walls" if walls.any() else size
            yield f"{asked}, but in {room} it is at most {most}"
        elif metric.parted_by:
            parting = locks & np.array([t.name in metric.parted_by for t in problem.tiles])[grid]
            if wanted.high < 1 or wanted.low > (size.cells + 1) // 2:
                yield f"{asked}, which no playable level of {size} has"
            elif (parts := _least_parts(parting, locks, lacks_landmark)) > wanted.high:
                yield f"{asked}, but the kept walls part the level into {parts}"
    needed = sum(max(0, low - kept_of[name]) for (name, *_), low in least_of.items())
    if needed > free:
        cells = counted(free, "free cell" if sum(kept) else "cell")
        yield f"the counts of tiles come to {needed:.0f}, and {size} has {cells}"
    if task.sketch and not free:
        level = Level(problem, grid, task.targets)
        if not level.goal_met:
            reason = (
                "; ".join(level.faults) or level.verdict.reason or "it is won before the first move"
            )
            yield f"every cell is kept, and {reason}"


def _most(task: Task, metric: Metric, open_cells: int) -> float:
    if not metric.legs:
        return 100 if metric.is_percent else math.inf
    # A shortest walk never uses all four cells of a 2x2 block.
    width, height = task.size
    return metric.legs * max(0, min(open_cells, width * height - (width // 2) * (height // 2)) - 1)


def _least_parts(walls: Flags, locks: Flags, lacks_landmark: bool) -> int:
    """Counts the parts with a kept open cell, and one more if a landmark has no room in them."""
    board, parts = new_board(*walls.shape), 0
    load(board, walls.astype(np.uint8), 1 << 1)
    for y, x in np.argwhere(locks & ~walls).tolist():
        cell = (y + 1) * board.stride + x + 1
        if board.visits[cell] == 0:
            flood(board, cell)
            parts += 1
    reached = board.visits.reshape(-1, board.stride)[1:-1, 1:-1] > 0
    return parts + (lacks_landmark and not (reached & ~locks).any())
