"""Changing an env's options after it is made: by gym-pcgrl's methods, or as attributes."""

from collections.abc import Mapping
from copy import copy
from dataclasses import asdict
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from pcgrl.core import InputError, Problem, Stats
from pcgrl.core.errors import unknown_name
from pcgrl.engine import Engine, Task
from pcgrl.envs.interface import Interface, border_tile
from pcgrl.envs.legacy import _old_names, make_task, merged_options
from pcgrl.envs.making import OF_TRAINING
from pcgrl.envs.rendering import Renderer

_OF_THE_TASK = (
    "size", "budget", "targets", "starts", "random_start", "max_steps", "agents", "pins",
)  # fmt: skip
# They sound like options, but are given only when an env is made, or to `reset`, or not at all.
_NOT_OPTIONS = (
    "problem", "representation", "task", "hooks", "threads", "num_envs", "locks", "goal",
    "weights", "max_edits", "max_episode_steps", "warp", "random_tile", "solver_power", "seed",
    "np_random", "window", *OF_TRAINING,
)  # fmt: skip


def options_of(task: Task) -> dict[str, Any]:
    """Returns the options that make `task` from its problem and its representation."""
    representation: Any = task.representation
    return {name: getattr(task, name) for name in _OF_THE_TASK} | asdict(representation)


class Adjustable:
    """An env whose options are its attributes. To set one is to call `adjust_param`.

    A name that only looks like an option is refused, and any other is the user's own.
    """

    _interface = Interface()

    def _attach(
        self, engine: Engine, problem: str | Problem, options: Mapping[str, Any], mode: str | None
    ) -> None:
        self._renderer, self._game = Renderer(engine, mode), problem
        self.engine, self._task_options = engine, dict(options)
        self._fit_spaces()

    def _fit_spaces(self) -> None:
        raise NotImplementedError

    @property
    def stats(self) -> Stats:
        """The stats that the game and the hooks have reported."""
        return self.engine.stats

    @property
    def render_mode(self) -> str | None:
        """It is "ansi", "rgb_array", "human" or None, and may be changed."""
        return self._renderer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._renderer.use(mode)

    def adjust_param(self, **options: Any) -> None:
        """Changes `options`, which are named as when the env is made.

        Goals and starts change at the next reset, and the rest at once. A new size needs a reset.
        Raises InputError for an unknown option or a wrong value.
        """
        if options:
            self._adjust(options, may_reshape=True)

    def _adjust(self, options: Mapping[str, Any], *, may_reshape: bool) -> None:
        task = self.engine.task
        if "preset" in options:
            raise InputError("a preset is given when the env is made")
        for name in options.keys() & {"window", *OF_TRAINING}:
            raise InputError(f"{name} is given when the env is made")
        merged = merged_options(task, self._task_options, options)
        changed = make_task(self._game, task.representation, merged)
        if not may_reshape and (changed.size, changed.agents) != (task.size, task.agents):
            raise InputError(f"{', '.join(options)} would change the env's shape; make a new env")
        self.engine.adopt(changed.with_sketch(task.sketch) if task.sketch else changed)
        self._task_options = merged
        self._fit_spaces()

    def get_num_tiles(self) -> int:
        """Returns how many tiles an action can place."""
        return self.engine.task.problem.placeable_count

    def get_border_tile(self) -> int:
        """Returns the number of the tile that stands for the outside of the level."""
        return border_tile(self.engine.task.problem)

    def _is_option(self, name: str) -> bool:
        """Raises InputError for a name that could be mistaken for one."""
        if name.startswith("_") or "engine" not in vars(self):
            return False
        task = self.engine.task
        options = [*options_of(task), *_old_names(task.problem)]
        if name in options:
            return True
        if not type(self).__module__.startswith("pcgrl."):  # a subclass has names of its own
            return False
        lookalikes = [*options, *_NOT_OPTIONS, *task.problem.metric_names]
        is_fixed = name.startswith("target_") or name in ("observe", "flat_actions", "preset")
        if is_fixed or get_close_matches(name.lower(), lookalikes, 1, 0.85):
            raise unknown_name("option to set", name, options)
        return False

    def __setattr__(self, name: str, value: Any) -> None:
        is_known = name != "seed" and (name in vars(self) or hasattr(type(self), name))
        if name == "num_envs":
            is_known = value == vars(self).get(name)
        if is_known or not self._is_option(name):
            super().__setattr__(name, value)
        else:  # the vector env or trainer above has sized its buffers
            self._adjust({name: value}, may_reshape=False)

    if not TYPE_CHECKING:  # or a misspelt attribute would pass the type checker

        def __getattr__(self, name: str) -> Any:
            if "engine" in vars(self):
                task = self.engine.task
                options = self._task_options | task.size._asdict() | options_of(task)
                if name in options:
                    return copy(options[name])  # a change in place would do nothing
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
