"""The fewest edits that make a given level good: a beam search over single edits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pcgrl.core import Level, Problem
from pcgrl.core.arrays import Bytes
from pcgrl.engine import Engine, Task
from pcgrl.engine.placement import useful_actions
from pcgrl.system.time_limit import TimeLimit

_CELLS_FOR_EACH_DEPTH = 6_000_000  # levels times their cells, that are measured
_CELLS_FOR_TWO_EDITS = 50_000_000  # most repairs are short, so the first beam is the widest
_WIDEST_BEAM, _DEEPEST_BEAM = 48, 16
_BATCH_CELLS = 2**18


def ranked_repairs(
    engine: Engine,
    results: Sequence[Level | list[str]],
    beam_details: Mapping[str, Any] | None,
    limit: TimeLimit,
) -> list[Level | list[str]]:
    """Returns a block's results with the good levels first, in order of their edits.

    With `beam_details`, a beam search adds any shorter repairs that it finds within `limit`.
    """
    start, levels = engine.starts[0], [each for each in results if isinstance(each, Level)]

    def edits(level: Level) -> int:
        return int((level.grid != start).sum())

    if beam_details is not None:
        model, shorter = engine.level(0, beam_details), []
        depth = min([_DEEPEST_BEAM, *(edits(level) - 1 for level in levels)])
        for grid in shortest_repairs(engine.task, depth):
            if grid is not None:
                shorter.append(replace(model, grid=grid))
            elif limit.has_passed():
                break
        levels += shorter[: engine.count]
    levels.sort(key=edits)
    ranked = [replace(each, details={**each.details, **_changes(start, each)}) for each in levels]
    return [*ranked, *(each for each in results if not isinstance(each, Level))]


def _changes(start: Bytes, level: Level) -> dict[str, Any]:
    """Returns the details of a repair: how many cells it changes, and which."""
    tiles = level.problem.tiles
    changes = [
        {"x": x, "y": y, "was": tiles[start[y, x]].name, "now": tiles[level.grid[y, x]].name}
        for y, x in np.argwhere(level.grid != start).tolist()
    ]
    return {"edits": len(changes), "changes": changes}


def shortest_repairs(task: Task, most_edits: int) -> Iterator[Bytes | None]:
    """Yields good levels that differ from `task.sketch` in at most `most_edits` cells.

    All have the same number of edits, the least that the search finds. It tries every single
    edit, so one is found if one will do. It also yields None whenever there is a chance to stop.
    """
    wide = Task.create(task.problem, size=task.size, targets=task.targets)
    cells, tiles = task.size.cells, task.problem.placeable_count
    cells_for_a_parent = max(1, cells * cells * (tiles - 1))
    if task.sketch is None or cells_for_a_parent > 4 * _CELLS_FOR_EACH_DEPTH:
        return
    start, locks, _ = task.sketch
    engine = Engine(wide, max(1, min(_BATCH_CELLS // cells, cells * tiles)))
    engine.reset(level=start, locks=locks)
    beam, seen = [start], {start.tobytes()}
    for depth in range(most_edits):
        width = min(_WIDEST_BEAM, _CELLS_FOR_EACH_DEPTH // cells_for_a_parent)
        if depth == 0 and task.problem.attempts_at_once == Problem.attempts_at_once:
            width = _CELLS_FOR_TWO_EDITS // cells_for_a_parent
        scored: list[tuple[float, Bytes, int, int]] = []
        is_repaired = False
        for parent in beam:
            engine.grids[0] = parent
            edits = np.flatnonzero(useful_actions(engine, engine.all_rows[:1]))
            edits = edits[(parent == start).ravel()[edits // tiles]]
            for first in range(0, len(edits), engine.count):
                places, placed = np.divmod(edits[first : first + engine.count], tiles)
                rows = engine.all_rows[: len(places)]
                engine.grids[rows] = parent
                engine.grids.reshape(engine.count, -1)[rows, places] = placed
                engine.measure(rows)
                engine.compute_rewards(rows)
                for grid in engine.grids[rows[engine.goal_met[rows]]]:
                    if grid.tobytes() not in seen:
                        seen.add(grid.tobytes())
                        is_repaired = True
                        yield grid
                costs = engine.penalties[rows].sum(axis=1)
                best = np.argsort(costs, kind="stable")[: 2 * width + 1]
                scored += [(costs[i], parent, places[i], placed[i]) for i in best]
                yield None
        if is_repaired:
            return
        beam = []
        for _, parent, place, tile in sorted(scored, key=lambda each: each[0]):
            child = parent.copy()
            child.flat[place] = tile
            if child.tobytes() not in seen and len(beam) < max(1, width):
                seen.add(child.tobytes())
                beam.append(child)
