"""The compiled batch as an SB3 VecEnv, and its monitor."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from pcgrl.core import Problem
from pcgrl.core.arrays import PLANE_ON, Ints
from pcgrl.core.errors import checked_seed
from pcgrl.engine import Engine, Task
from pcgrl.engine.features import feature_shapes, observe
from pcgrl.envs import interface
from pcgrl.envs.interface import Info, Observation
from pcgrl.envs.rendering import Renderer
from pcgrl.storage import PathLike
from pcgrl.training.config import NetworkConfig
from pcgrl.wrappers.episode_log import EpisodeLog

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
    ) -> None:
        self.engine = engine
        self._renderer = Renderer(engine, render_mode)
        self.render_mode = self._renderer.mode  # the base constructor reads it
        self._next_seed: int | None = None
        self._actions: Any = None
        super().__init__(engine.count, observations, actions)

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
        for row, options in enumerate(self._options):
            engine.reset(engine.all_rows[row : row + 1], **interface.reset_options(options))
            self.reset_infos[row] = interface.row_info(engine, row)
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
        if len(ended):
            last = self._observe(ended)
            for i, row in enumerate(ended.tolist()):
                infos[row]["terminal_observation"] = {key: part[i] for key, part in last.items()}
                infos[row]["TimeLimit.truncated"] = bool(engine.truncated[row])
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
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        task = Task.create(problem, representation, **options)
        super().__init__(
            Engine(task, num_envs),
            interface.observation_space(task),
            interface.action_space(task),
            render_mode,
        )

    def _observe(self, rows: Ints) -> Observation:
        return interface.observation(self.engine, rows)


class FeatureVecEnv(_EngineVecEnv):
    """What EditorPolicy trains on: features, flat actions, and info only at an episode's end."""

    _first_stream = _FIRST_TRAINING_STREAM

    def __init__(self, task: Task, num_envs: int, network: NetworkConfig | None = None) -> None:
        self.network = network or NetworkConfig()
        shapes = feature_shapes(task, self.network.view)
        parts: dict[str, spaces.Space[Any]] = {
            name: spaces.Box(0, 1, shape, np.float32) for name, shape in shapes.items()
        }
        parts["map"] = spaces.Box(0, PLANE_ON, shapes["map"], np.uint8)
        parts["mask"] = spaces.MultiBinary(shapes["mask"][0])
        engine = Engine(task, num_envs, analysis=True)
        super().__init__(engine, spaces.Dict(parts), spaces.Discrete(shapes["mask"][0]))

    @property
    def policy_kwargs(self) -> dict[str, Any]:
        return {"task": self.engine.task, "network": self.network}

    def step_async(self, actions: Any) -> None:
        task = self.engine.task
        tile_count = len(task.problem.tiles)
        self._actions = task.representation.unflatten(task.size, tile_count, np.asarray(actions))

    def _observe(self, rows: Ints) -> Observation:
        return observe(self.engine, rows, self.network.view)

    def _infos(self, ended: Ints) -> list[Info]:
        infos: list[Info] = [{} for _ in range(self.num_envs)]
        for row in ended.tolist():
            infos[row] = interface.row_info(self.engine, row)
        return infos


class VecRankMonitor(VecEnvWrapper):
    """Writes `folder/<rank>.monitor.csv` for each row. Row k has the rank `first_rank + k`."""

    def __init__(self, venv: VecEnv, folder: PathLike, first_rank: int = 0) -> None:
        super().__init__(venv)
        self._ranks = range(first_rank, first_rank + self.num_envs)
        metric_names = venv.get_attr("engine", 0)[0].task.problem.metric_names
        self._log = EpisodeLog(folder, self._ranks, metric_names)
        self._rewards = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)

    def reset(self) -> Any:
        self._rewards[:] = self._lengths[:] = 0
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, dones, infos = self.venv.step_wait()
        self._rewards += rewards
        self._lengths += 1
        for row in np.flatnonzero(dones).tolist():
            reward, length = float(self._rewards[row]), int(self._lengths[row])
            infos[row]["episode"] = self._log.add(self._ranks[row], reward, length, infos[row])
            self._rewards[row] = self._lengths[row] = 0
        return observation, rewards, dones, infos

    def close(self) -> None:
        self._log.flush()
        super().close()


class LearnerRewards(VecEnvWrapper):
    """The rewards that PPO learns from. Monitors belong inside it, to record the true ones.

    The scale keeps returns near one. The cost of an edit stops a cursor from spending its budget
    on edits that gain nothing, which the entropy bonus would otherwise encourage.
    """

    def __init__(self, venv: VecEnv, scale: float, edit_cost: float) -> None:
        super().__init__(venv)
        self._scale, self._edit_cost = scale, edit_cost
        self._engine: Engine = venv.get_attr("engine", 0)[0]

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        edits = -self._engine.edits
        observation, rewards, dones, infos = self.venv.step_wait()
        edits += self._engine.edits
        for row in np.flatnonzero(dones).tolist():  # these rows have been reset
            edits[row] += infos[row]["edits"]
        rewards = (rewards - self._edit_cost * edits) * self._scale
        return observation, rewards.astype(np.float32), dones, infos
