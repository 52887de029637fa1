"""One level being built, edit by edit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pcgrl.core import Level
from pcgrl.core.arrays import Ints
from pcgrl.generation.repair.search import RepairSearch
from pcgrl.generation.stream import LevelStream


@dataclass(frozen=True)
class Stage:
    """A level as it stands during an attempt, and how it came to be so."""

    level: Level
    editor: str  # "start", "tidying", or the name of an `Improver`
    edits: int
    heat: Ints  # edits so far to each cell
    last_edit: tuple[int, int] | None = None
    cursors: Sequence[tuple[int, int]] = ()


def stages(stream: LevelStream, attempt: int) -> Iterator[Stage | None]:
    """Runs the attempt of `stream` that has the number `attempt`.

    Yields its start, then a stage after each edit, and None after each step that changed nothing.
    Of a level to repair, it shows the changes of a small repair, or none.
    """
    engine = (batch := stream.runner.begin(attempt)).engine
    details = {"seed": stream.seed, "attempt": attempt, "source": stream.source}
    stage = Stage(engine.level(0, details), "start", 0, np.zeros(engine.grids[0].shape, np.int64))
    yield stage
    editors = stream.runner.edit(batch)
    if stream.repairs:
        search = RepairSearch(stream.runner, attempt + 1, stream.limit, stream.repairs.budget)
        editors = batch.run([search])
    for editor in editors:
        changed = engine.grids[0] != stage.level.grid
        if not changed.any():
            yield None
            continue
        y, x = np.argwhere(changed)[-1].tolist()
        cursors = engine.cursors_of(0) if editor == "policy" else []
        level = engine.level(0, details | batch.details.get(0, {}))
        stage = Stage(
            level, editor, stage.edits + int(changed.sum()), stage.heat + changed, (x, y), cursors
        )
        yield stage
