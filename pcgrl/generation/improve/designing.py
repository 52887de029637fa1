"""Runs a game's own search for good levels, where it has one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pcgrl.core import InputError, Level, Range
from pcgrl.core.arrays import Bytes, Ints
from pcgrl.core.design import Designer, SearchRequest
from pcgrl.engine import Task
from pcgrl.engine.starts import users_locks
from pcgrl.generation.improver import Batch, Improver
from pcgrl.generation.propose.drawing import fresh_starts
from pcgrl.generation.propose.sketches import is_repair
from pcgrl.kernels.streams import below
from pcgrl.problems.design.designer import GraphDesigner
from pcgrl.problems.guiding.guide import Guidance


@dataclass(frozen=True)
class Designing(Improver):
    """Gives `designer` one row at a time. With a `shortfall`, it edits and does not start anew."""

    designer: Designer
    shortfall: Callable[[Bytes], float] | None = None
    guidance: Guidance | None = None

    @property
    def name(self) -> str:  # type: ignore[override]
        """What a level's record calls this stage."""
        return "guided" if self.guidance and self.guidance.is_on else "designer"

    def improve(self, batch: Batch) -> Iterator[float]:
        for row in batch.missing.tolist():
            for reason in self.designer.search(self._request(batch, row)):
                batch.reasons[row] = [reason] if reason else []
                yield 1
            _measure(batch, row)
            batch.untidy[row] = not batch.engine.goal_met[row]  # it may yet pass, beside its aim
            yield 1

    def tidy(self, batch: Batch, rows: Ints) -> Iterator[object]:
        for row in rows.tolist():
            yield from self.designer.clear(self._request(batch, row))
            _measure(batch, row)

    def _request(self, batch: Batch, row: int) -> SearchRequest:
        engine, task = batch.engine, batch.engine.task
        wanted = zip(task.problem.metric_names, engine.targets[row].tolist(), strict=True)
        goal = {
            name: Range(*ends)
            for (name, ends), counts in zip(wanted, engine.in_goal[row], strict=True)
            if counts
        }
        aims = {name: goal.get(name, ends) for name, ends in task.targets.items()}
        fresh = fresh_starts(replace(task, targets=aims), engine.streams[row : row + 1])
        return SearchRequest(
            engine.grids[row], users_locks(task), goal, below(engine.streams, row, 2**53),
            self.shortfall, None if self.shortfall else fresh, batch.first_attempt + row,
            details=batch.details.setdefault(row, {}), guidance=self.guidance,
        )  # fmt: skip


def designer_for(task: Task, guidance: Guidance | None) -> Designer | None:
    """Returns the game's designer; or the general one, where a guide needs one to steer.

    Raises InputError if that cannot make the game's levels.
    """
    game = task.problem
    if not guidance or (game.designer and game.designer.takes_guidance and not is_repair(task)):
        return game.designer
    has_player = game.has_win and any(tile.unique for tile in game.tiles)
    if is_repair(task) or game.designer:
        raise InputError("a guide has no part in --from or --rooms: drop --method")
    if not (has_player and any(tile.solid for tile in game.tiles)):
        raise InputError(
            "the general guide needs a game with walls and a way to win; for "
            f"any other, give a run folder from `pcgrl train {game.name}`, or drop --method"
        )
    return GraphDesigner(game)


def _measure(batch: Batch, row: int) -> None:
    engine = batch.engine
    level = Level(engine.task.problem, engine.grids[row], details=batch.details[row])
    batch.measured[row] = level
    engine.values[row] = list(level.metrics.values())
    engine.compute_rewards(np.array([row]))
