"""The compiled batch as an SB3 VecEnv."""

from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from pcgrl.core import Hooks, Problem
from pcgrl.core.arrays import PLANE_ON, Ints
from pcgrl.core.errors import checked_seed
from pcgrl.engine import Engine, Task
from pcgrl.engine.features import MASKS, feature_shapes, observe
from pcgrl.engine.variation import Variation
from pcgrl.envs import interface
from pcgrl.envs.interface import Info, Observation
from pcgrl.envs.legacy import make_task
from pcgrl.envs.rendering import Renderer
from pcgrl.training.blueprint import NetworkConfig
from pcgrl.training.overrides import default_network

# Keeps training's starts apart from those that `evaluate` draws for the same seed.
_FIRST_TRAINING_STREAM = 2**61


class _EngineVecEnv(VecEnv):
    """SB3's protocol: a row that ends is reset in the same step."""

    _first_stream = 0

    def __init__(
        self,
        engine: Engine,
        observations: spaces.Space[Any],
        actions: spaces.Space[Any],
        render_mode: str | None = None,
        per_level: int = 1,
    ) -> None:
        """SB3 sees each level as `per_level` envs, which share its reward and its end."""
        self.engine, self.stats, self._per_level = engine, engine.stats, per_level
        self._renderer = Renderer(engine, render_mode)
        self.render_mode = self._renderer.mode  # the base constructor reads it
        self._next_seed: int | None = None
        self._actions: Any = None
        super().__init__(engine.count * per_level, observations, actions)

    def _observe(self, rows: Ints) -> Observation:
        raise NotImplementedError

    def _infos(self, ended: Ints) -> list[Info]:
        return [interface.row_info(self.engine, row) for row in range(self.num_envs)]

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Takes effect at the next reset. SB3's own `seed + rank` would share streams."""
        self._next_seed = None if seed is None else checked_seed(seed)
        return [seed] * self.num_envs

    def reset(self) -> Observation:
        engine = self.engine
        if self._next_seed is not None:
            engine.seed(self._next_seed, self._first_stream)
            self._next_seed = None
        for row, options in enumerate(self._options[:: self._per_level]):
            engine.reset(engine.all_rows[row : row + 1], **interface.reset_options(options))
            self.reset_infos[row * self._per_level] = interface.row_info(engine, row)
        self._reset_options()
        return self._observe(engine.all_rows)

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        engine = self.engine
        engine.step(self._actions)
        self._renderer.after_step()
        rewards, dones = engine.rewards.astype(np.float32), engine.terminated | engine.truncated
        ended = np.flatnonzero(dones)
        infos = self._infos(ended)
        rewards, dones = rewards.repeat(self._per_level), dones.repeat(self._per_level)
        if len(ended):
            last = self._observe(ended)
            for i, env in enumerate(np.flatnonzero(dones).tolist()):
                infos[env]["terminal_observation"] = {key: part[i] for key, part in last.items()}
                infos[env]["TimeLimit.truncated"] = bool(engine.truncated[env // self._per_level])
            engine.reset(ended)
        return self._observe(engine.all_rows), rewards, dones, infos

    def render(self, mode: str | None = None) -> Any:
        """Rank 0 only, where SB3 would tile every env."""
        return self._renderer.render()

    def close(self) -> None:
        self._renderer.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError("the rows of a batch are not separate envs; use `engine`")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "take_stats":  # one channel serves the whole batch
            return [self.stats.take()]
        raise NotImplementedError("the rows of a batch are not separate envs; use `engine`")

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


class LevelVecEnv(_EngineVecEnv):
    """The observations, actions, info and `options` of the Gymnasium env."""

    def __init__(
        self,
        problem: str | Problem,
        representation: str = "wide",
        *,
        num_envs: int = 1,
        hooks: Iterable[Hooks] = (),
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        task = make_task(problem, representation, options)
        super().__init__(
            Engine(task, num_envs, hooks=hooks),
            interface.observation_space(task),
            interface.action_space(task),
            render_mode,
        )

    def _observe(self, rows: Ints) -> Observation:
        return interface.observation(self.engine, rows)


class FeatureVecEnv(_EngineVecEnv):
    """What EditorPolicy trains on: features, flat actions, and info only at an episode's end.

    It has `num_envs` levels, and each of their agents is an env to SB3.
    """

    def __init__(
        self,
        task: Task,
        num_envs: int,
        network: NetworkConfig | None = None,
        *,
        hooks: Iterable[Hooks] = (),
        variation: Variation | None = None,
        first_rank: int = 0,
    ) -> None:
        self.network = network or default_network(task)
        self._sight = self.network.sight
        shapes = feature_shapes(task, self._sight)
        parts: dict[str, spaces.Space[Any]] = {
            name: spaces.Box(0, 1, shape, np.float32) for name, shape in shapes.items()
        }
        parts["map"] = spaces.Box(0, PLANE_ON, shapes["map"], np.uint8)
        parts |= {name: spaces.MultiBinary(shapes[name]) for name in MASKS if name in shapes}
        engine = Engine(
            task, num_envs, analysis=self._sight.has_planes, hooks=hooks, variation=variation
        )
        engine.stats.first_rank, self._first_stream = (
            first_rank,
            _FIRST_TRAINING_STREAM + first_rank,
        )
        draws = task.representation.draws
        actions = interface.choice_space([shapes["mask"][0] // draws] * draws)
        super().__init__(engine, spaces.Dict(parts), actions, per_level=task.agents)

    @property
    def policy_kwargs(self) -> dict[str, Any]:
        return {"task": self.engine.task, "network": self.network}

    def step_async(self, actions: Any) -> None:
        self._actions = self.engine.task.unflatten(np.asarray(actions))

    def _observe(self, rows: Ints) -> Observation:
        return observe(self.engine, self.engine.agents_of(rows), self._sight)

    def _infos(self, ended: Ints) -> list[Info]:
        infos: list[Info] = [{} for _ in range(self.num_envs)]
        for row in ended.tolist():
            infos[row * self._per_level] = interface.row_info(self.engine, row)
        return infos
