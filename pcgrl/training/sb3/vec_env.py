"""The compiled batch as an SB3 VecEnv."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from pcgrl.core import Hooks, Problem
from pcgrl.core.arrays import PLANE_ON, Ints
from pcgrl.core.errors import checked_seed
from pcgrl.engine import Engine, Task
from pcgrl.engine.features import MASKS, ObservationSpec, feature_shapes, observe
from pcgrl.engine.starts import for_each_row
from pcgrl.engine.variation import Variation
from pcgrl.envs import interface
from pcgrl.envs.adjustable import options_of
from pcgrl.envs.interface import Info, Interface, Observation
from pcgrl.envs.making import make_engine, task_and_options
from pcgrl.envs.rendering import METADATA
from pcgrl.envs.rows import Rows
from pcgrl.models.network_config import NetworkConfig
from pcgrl.representations import RepresentationLike
from pcgrl.training.config.overrides import default_network
from pcgrl.training.stopwatch import Stopwatch

# Keeps training's starts apart from those that `evaluate` draws for the same seed.
_FIRST_TRAINING_STREAM = 2**61


def feature_spaces(
    task: Task, sight: ObservationSpec
) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    """Returns the observation space and the action space of a policy that has `sight`."""
    shapes = feature_shapes(task, sight)
    parts: dict[str, spaces.Space[Any]] = {
        name: spaces.Box(0, 1, shape, np.float32) for name, shape in shapes.items()
    }
    parts["map"] = spaces.Box(0, PLANE_ON, shapes["map"], np.uint8)
    parts |= {name: spaces.MultiBinary(shapes[name]) for name in MASKS if name in shapes}
    return spaces.Dict(parts), interface.choice_space(interface.flat_sizes(task))


class _EngineVecEnv(Rows, VecEnv):
    """SB3's protocol: a row that ends is reset in the same step."""

    spec = None
    _first_stream = 0

    def __init__(
        self, engine: Engine, problem: str | Problem, options: Mapping[str, Any], mode: str | None
    ) -> None:
        """SB3 sees each level as `_per_level` envs, which share its end."""
        self._next_seed: int | None = None
        self._actions: Any = None
        self.num_envs = engine.count * self._per_level
        self._attach(engine, problem, options, mode)
        VecEnv.__init__(self, self.num_envs, self.observation_space, self.action_space)
        self.metadata = dict[str, Any](METADATA)

    def adjust_param(self, **options: Any) -> None:
        """Changes options, but not the size or the agents, for which SB3 has sized its buffers."""
        self._adjust(options, may_reshape=False)

    def _observe(self, rows: Ints) -> Observation:
        raise NotImplementedError

    def _infos(self, ended: Ints) -> list[Info]:
        going = {"TimeLimit.truncated": False}
        return [interface.row_info(self.engine, row) | going for row in range(self.num_envs)]

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Takes effect at the next reset. SB3's own `seed + rank` would share streams."""
        # With no seed SB3 draws from NumPy's global generator, which `set_random_seed` seeds.
        self._next_seed = checked_seed(np.random.randint(2**31) if seed is None else seed)
        return [self._next_seed] * self.num_envs

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """Takes effect at the next reset. In one dict for all, `level` may be a list for each."""
        is_for_all = isinstance(options, dict)
        super().set_options(for_each_row(options, self.num_envs) if is_for_all else options)  # type: ignore[arg-type]

    def reset(self) -> Observation:
        engine = self.engine
        if self._next_seed is not None:
            engine.seed(self._next_seed, self._first_stream)
            self._next_seed = None
        for row, options in enumerate(self._options[:: self._per_level]):
            engine.reset(engine.all_rows[row : row + 1], **interface.reset_options(options))
        self._reset_options()
        self._fill_infos(self.reset_infos, engine.all_rows)
        self._renderer.after_step()
        return self._observe(engine.all_rows)

    def _fill_infos(self, infos: list[Info], rows: Ints) -> None:
        for row in rows.tolist():
            for env in range(row * self._per_level, (row + 1) * self._per_level):
                infos[env] = interface.row_info(self.engine, row)

    def step_wait(self) -> VecEnvStepReturn:
        engine = self.engine
        engine.step(self._actions)
        self._renderer.after_step()
        rewards, dones = engine.rewards.astype(np.float32), engine.terminated | engine.truncated
        ended = np.flatnonzero(dones)
        infos = self._infos(ended)
        rewards, dones = rewards.repeat(self._per_level), dones.repeat(self._per_level)
        if engine.agent_terms and self._per_level > 1:
            rewards = engine.agent_rewards().astype(np.float32).ravel()
        if len(ended):
            last = self._observe(ended)
            for i, env in enumerate(np.flatnonzero(dones).tolist()):
                infos[env]["terminal_observation"] = {key: part[i] for key, part in last.items()}
                infos[env]["TimeLimit.truncated"] = bool(engine.truncated[env // self._per_level])
            engine.reset(ended)
            self._fill_infos(self.reset_infos, ended)
        return self._observe(engine.all_rows), rewards, dones, infos

    def render(self, mode: str | None = None) -> Any:
        """Draws rank 0 only, where SB3 would tile every env."""
        return self._renderer.render(0, mode)

    def get_images(self) -> list[Any]:
        """Returns a picture of each env."""
        return self._call("render", range(self.num_envs), "rgb_array")

    def close(self) -> None:
        self._renderer.close()

    def _envs(self, indices: VecEnvIndices) -> list[int]:
        return [range(self.num_envs)[index] for index in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._get(attr_name, self._envs(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """An option, such as `targets`, acts as through `adjust_param`, and is for every env."""
        if envs := self._envs(indices):
            self._set(attr_name, [value] * len(envs), envs)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "take_stats":  # one channel serves the whole batch
            return [self.stats.take()]
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0], indices)
        if method_name == "set_wrapper_attr":
            self.set_attr(args[0], args[1], indices)
            return [True for _ in self._envs(indices)]
        return self._call(method_name, self._envs(indices), *args, **kwargs)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


class LevelVecEnv(_EngineVecEnv):
    """A compiled batch of `num_envs` envs for SB3. It takes the arguments of `LevelEnv`."""

    def __init__(
        self,
        problem: str | Problem,
        representation: RepresentationLike = "wide",
        *,
        num_envs: int = 1,
        hooks: Iterable[Hooks] = (),
        render_mode: str | None = None,
        observe: Iterable[str] = (),
        flat_actions: bool = False,
        window: int | None = None,
        **options: Any,
    ) -> None:
        task, of_the_task = task_and_options(problem, representation, options)
        self._interface = shown = Interface(observe, flat_actions, window)
        engine = make_engine(task, num_envs, options, analysis=shown.needs_analysis, hooks=hooks)
        super().__init__(engine, problem, of_the_task, render_mode)

    def _fit_spaces(self) -> None:
        self.observation_space = self._interface.observation_space(self.engine.task)
        self.action_space = self._interface.action_space(self.engine.task)

    def step_async(self, actions: Any) -> None:
        if self._interface.is_flat:
            actions = self._interface.engine_actions(self.engine, actions, self.num_envs)
        self._actions = actions

    def _observe(self, rows: Ints) -> Observation:
        return self._interface.observation(self.engine, rows)


class FeatureVecEnv(_EngineVecEnv):
    """What EditorPolicy trains on: features, flat actions, and info only at an episode's end.

    It has `num_envs` levels, and each of their agents is an env to SB3.
    """

    _interface = Interface(flat_actions=True)

    def __init__(
        self,
        task: Task,
        num_envs: int,
        network: NetworkConfig | None = None,
        *,
        hooks: Iterable[Hooks] = (),
        variation: Variation | None = None,
        first_rank: int = 0,
        threads: int = 1,
    ) -> None:
        self.network, self.stopwatch = network or default_network(task), Stopwatch()
        self._sight = self.network.training_sight
        analysis = bool(self._sight.planes_of(task.problem))
        engine = Engine(
            task, num_envs, analysis=analysis, hooks=hooks, variation=variation, threads=threads
        )
        engine.stats.first_rank, self._per_level = first_rank, task.agents
        self._first_stream = _FIRST_TRAINING_STREAM + first_rank
        super().__init__(engine, task.problem, options_of(task), None)

    def _fit_spaces(self) -> None:
        self.observation_space, self.action_space = feature_spaces(self.engine.task, self._sight)

    @property
    def policy_kwargs(self) -> dict[str, Any]:
        """The arguments that SB3 must pass to an EditorPolicy for this env."""
        return {"task": self.engine.task, "network": self.network}

    def step_async(self, actions: Any) -> None:
        self._actions = self.engine.task.unflatten(np.asarray(actions))

    def step_wait(self) -> VecEnvStepReturn:
        with self.stopwatch.timing("env"):
            return super().step_wait()

    def _observe(self, rows: Ints) -> Observation:
        return observe(self.engine, self.engine.agents_of(rows), self._sight)

    def _infos(self, ended: Ints) -> list[Info]:
        infos: list[Info] = [{} for _ in range(self.num_envs)]
        self._fill_infos(infos, ended)
        return infos
