"""One Gymnasium env: a batch of one."""

from collections.abc import Iterable
from typing import Any

import gymnasium

from pcgrl.core import Hooks, Level, Problem, Stats
from pcgrl.core.arrays import Flags
from pcgrl.core.errors import whole_number
from pcgrl.envs import interface
from pcgrl.envs.adjustable import Adjustable
from pcgrl.envs.interface import Info, Interface, Observation, SampleMask
from pcgrl.envs.making import make_engine, task_and_options
from pcgrl.envs.rendering import METADATA
from pcgrl.envs.seeding import Seeded
from pcgrl.representations import RepresentationLike


class LevelEnv(Adjustable, Seeded, gymnasium.Env[Observation, Any]):
    """One Gymnasium env, as `gymnasium.make` gives it.

    Args:
        problem: A game's name, its file, or the game itself.
        representation: A built-in name, `FILE.py:Class`, or a class or an instance.
        rank: The row of a batch with the same seed that it plays as.
        hooks: Your own reward terms and stats.
        render_mode: "ansi", "rgb_array" or "human".
        observe: Parts to add to the observation: mask, metrics, targets, locks, analysis, size.
        flat_actions: Whether an action is an index into `mask`, as it is for our own networks.
        window: The side of a square round the cursor, which is shown in place of the level.
        **options: Those of `Task.create`; `keep`, `vary_targets`, `vary_locks` and `vary_sizes`;
            `preset`; and gym-pcgrl's.

    Raises:
        InputError: An option is unknown or wrong.
    """

    metadata = METADATA

    def __init__(
        self,
        problem: str | Problem,
        representation: RepresentationLike = "wide",
        *,
        rank: int = 0,
        hooks: Iterable[Hooks] = (),
        render_mode: str | None = None,
        observe: Iterable[str] = (),
        flat_actions: bool = False,
        window: int | None = None,
        **options: Any,
    ) -> None:
        self._interface = shown = Interface(observe, flat_actions, window)
        task, of_the_task = task_and_options(problem, representation, options)
        engine = make_engine(task, 1, options, analysis=shown.needs_analysis, hooks=hooks)
        self._attach(engine, problem, of_the_task, render_mode)
        self.rank = rank
        self._seed(None, self.rank)

    @property
    def rank(self) -> int:
        """The row of a batch that it plays as, from the next seed on."""
        return self.stats.first_rank

    @rank.setter
    def rank(self, rank: int) -> None:
        self.stats.first_rank = whole_number("rank", rank, 0, 2**62 - 1)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Sets an attribute. An option is this env's, even if it was never given."""
        force = force or (not hasattr(self, name) and self._is_option(name))
        return super().set_wrapper_attr(name, value, force=force)

    def _fit_spaces(self) -> None:
        self.action_space = self._interface.action_space(self.engine.task)
        self.observation_space = self._interface.observation_space(self.engine.task)

    @property
    def level(self) -> Level:
        """The level as it stands."""
        return self.engine.level(0)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Seeds the env as Gym did, and returns `[seed]`. `reset(seed=...)` does the same."""
        if seed is not None:
            self._seed(seed, self.rank)
        return [seed]

    def action_masks(self) -> Flags:
        """Returns which choices of the action are worth making, as sb3-contrib expects."""
        return self._interface.action_masks(self.engine, self.engine.all_rows).ravel()

    def sample_mask(self) -> SampleMask:
        """Returns `action_masks` as `action_space.sample` takes it: int8, and split by part."""
        return interface.sample_mask(self.action_space, self.action_masks())

    def take_stats(self) -> Stats:
        """Returns the stats and starts afresh, for a trainer in another process."""
        return self.stats.take()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Begins an episode. `options` may hold `level`, `locks` and `targets` for it."""
        chosen = interface.reset_options(options)
        self.seed(seed)
        self._follow_np_random(self.rank)
        self.engine.reset(**chosen)
        self._renderer.after_step()
        return self._interface.observation(self.engine, 0), interface.row_info(self.engine, 0)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        engine, shown = self.engine, self._interface
        engine.step(shown.engine_actions(engine, action, 1) if shown.is_flat else action)
        self._renderer.after_step()
        return (
            (shown if shown.extras or shown.window else interface).observation(engine, 0),
            engine.rewards.item(),
            engine.terminated.item(),
            engine.truncated.item(),
            interface.row_info(engine, 0),
        )

    def render(self, mode: str | None = None) -> Any:
        """Returns the level in `mode` or the env's own. With neither, it shows a window."""
        return self._renderer.render(0, mode or (None if self.render_mode else "human"))

    def close(self) -> None:
        self._renderer.close()
