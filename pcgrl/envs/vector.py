"""The compiled batch as a Gymnasium vector env."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from pcgrl.core import Hooks, InputError, Problem
from pcgrl.core.arrays import Flags, Floats
from pcgrl.core.errors import checked_seed
from pcgrl.envs import interface
from pcgrl.envs.adjustable import Adjustable
from pcgrl.envs.interface import Info, Observation
from pcgrl.envs.rendering import METADATA, Renderer
from pcgrl.kernels.streams import seeded_streams


class LevelVectorEnv(Adjustable, VectorEnv[Observation, Any, Any]):
    """A row whose episode has ended ignores its next action and resets: Gymnasium's default."""

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        problem: str | Problem,
        representation: str = "wide",
        *,
        num_envs: int = 1,
        threads: int = 1,
        hooks: Iterable[Hooks] = (),
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._make_engine(problem, representation, options, num_envs, hooks, threads)
        self.num_envs = num_envs
        self._renderer = Renderer(self.engine, render_mode)
        self.render_mode = self._renderer.mode
        self._fit_spaces()

    def _fit_spaces(self) -> None:
        self.single_action_space = interface.action_space(self.engine.task)
        self.single_observation_space = interface.observation_space(self.engine.task)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """One seed gives row k the stream of `rank=k`; a list seeds each row as a single env."""
        chosen = interface.reset_options(options)
        if isinstance(seed, Sequence):
            if len(seed) != self.num_envs:
                raise InputError(f"expected {self.num_envs} seeds; got {len(seed)}")
            streams = [seeded_streams(checked_seed(each), 0, 1) for each in seed]
            self.engine.streams = np.concatenate(streams)
        elif seed is not None:
            self.engine.seed(seed)
            super().reset(seed=int(seed))
        self.engine.reset(**chosen)
        self._renderer.after_step()
        return interface.observation(self.engine), self._info()

    def step(self, actions: Any) -> tuple[Observation, Floats, Flags, Flags, Info]:
        engine = self.engine
        ended = engine.terminated | engine.truncated
        if len(resetting := ended.nonzero()[0]):
            going = (~ended).nonzero()[0]
            engine.step(engine.checked_actions(actions, self.num_envs).take(going, 0), going)
            engine.reset(resetting)
        else:
            engine.step(actions)
        self._renderer.after_step()
        return (
            interface.observation(engine),
            engine.rewards.copy(),
            engine.terminated.copy(),
            engine.truncated.copy(),
            self._info(),
        )

    def render(self) -> Any:
        if self.render_mode in (None, "human"):
            return None
        return tuple(map(self._renderer.render, range(self.num_envs)))

    def close_extras(self, **_: Any) -> None:
        self._renderer.close()

    def _info(self) -> Info:
        engine = self.engine
        every_row = np.ones(self.num_envs, bool)

        def with_masks(parts: Info) -> Info:
            # Gymnasium's wrappers expect `_key` to say which envs have `key`.
            return parts | dict.fromkeys(_mask_keys(tuple(parts)), every_row)

        values = engine.values.T.copy()
        info = with_masks(
            {
                "metrics": with_masks(dict(zip(engine.term_names, values, strict=False))),
                "reward_terms": with_masks(engine.reward_terms()),
                "edits": engine.edits.copy(),
                "is_success": engine.goal_met.copy(),
            }
        )
        ended = engine.terminated | engine.truncated
        if np.count_nonzero(ended):
            info["level"], info["_level"] = engine.grids.copy(), ended
        return info


@functools.lru_cache(maxsize=16)
def _mask_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"_{key}" for key in keys)
