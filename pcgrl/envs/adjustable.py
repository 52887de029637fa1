"""The methods that gym-pcgrl's envs have beyond Gym's own."""

from collections.abc import Iterable, Mapping
from typing import Any

from pcgrl.core import Hooks, Problem, Stats
from pcgrl.engine import Engine
from pcgrl.envs.legacy import make_task, merged_options


class Adjustable:
    """An env whose options can be changed after it is made."""

    def _make_engine(
        self,
        problem: str | Problem,
        representation: str,
        options: Mapping[str, Any],
        count: int,
        hooks: Iterable[Hooks],
        threads: int = 1,
    ) -> None:
        self._pairing, self._task_options = (problem, representation), dict(options)
        task = make_task(problem, representation, options)
        self.engine = Engine(task, count, hooks=hooks, threads=threads)

    def _fit_spaces(self) -> None:
        raise NotImplementedError

    @property
    def stats(self) -> Stats:
        return self.engine.stats

    def adjust_param(self, **options: Any) -> None:
        """Goals and starts change at the next reset, the rest at once. A new size needs a reset."""
        if options:
            merged = merged_options(self.engine.task, self._task_options, options)
            self.engine.adopt(make_task(*self._pairing, merged))
            self._task_options = merged
            self._fit_spaces()

    def get_num_tiles(self) -> int:
        return self.engine.task.problem.placeable_count

    def get_border_tile(self) -> int:
        """The tile that the outside of the level is like."""
        problem = self.engine.task.problem
        return next(n for n, tile in enumerate(problem.tiles) if tile.solid == problem.walled)
