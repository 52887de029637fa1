"""Several turtles on one level, as a PettingZoo parallel env."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from pcgrl.core import InputError, Level, Problem
from pcgrl.core.arrays import Flags
from pcgrl.envs import interface
from pcgrl.envs.interface import Info, Observation, SampleMask
from pcgrl.envs.rendering import METADATA
from pcgrl.envs.single import LevelEnv
from pcgrl.representations import RepresentationLike


class LevelParallelEnv(ParallelEnv[str, Observation, Any]):
    """Agents named `turtle_0`, `turtle_1` and so on share a level, its budget and its goal.

    Each sees what a single env shows, but with only its own `pos` and `mask`, and with `others`:
    the (x, y) of each other agent.

    Args:
        problem: A game's name, its file, or the game itself.
        representation: One that steers its cursor, such as "turtle" or "turtlecast".
        agents: How many agents there are.
        **options: Any other argument of `LevelEnv`.

    Raises:
        InputError: An option is unknown or wrong.
    """

    metadata = {**METADATA, "name": "pcgrl_v0"}

    def __init__(
        self,
        problem: str | Problem,
        representation: RepresentationLike = "turtle",
        *,
        agents: int = 2,
        **options: Any,
    ) -> None:
        self._env = env = LevelEnv(problem, representation, agents=agents, **options)
        self.render_mode = env.render_mode
        self.state_space = spaces.flatten_space(env.observation_space)
        self.possible_agents = [f"turtle_{k}" for k in range(agents)]
        self.agents: list[str] = []
        self.observation_spaces = {name: self._own_space() for name in self.possible_agents}
        sizes = env._interface.action_sizes(env.engine.task)
        self.action_spaces = {
            name: interface.choice_space(sizes[: len(sizes) // agents])
            for name in self.possible_agents
        }

    def _own_space(self) -> spaces.Dict:
        whole: Any = self._env.observation_space
        lows, highs = (
            self._split({name: getattr(box, end) for name, box in whole.items()})["turtle_0"]
            for end in ("low", "high")
        )
        boxes = {k: spaces.Box(low, highs[k], dtype=low.dtype.type) for k, low in lows.items()}
        return spaces.Dict(dict[str, Any](boxes))

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Returns the space of what `agent` sees."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Returns the space of the actions of `agent`."""
        return self.action_spaces[agent]

    @property
    def level(self) -> Level:
        """The level as it stands."""
        return self._env.level

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, Info]]:
        """Begins an episode. `options` may hold `level`, `locks` and `targets` for it."""
        known = {k: v for k, v in (options or {}).items() if k in interface.RESET_OPTIONS}
        for name in (options or {}).keys() - known:  # PettingZoo forbids an error here
            warnings.warn(f"the reset option {name!r} is unknown, and is ignored", stacklevel=2)
        observation, info = self._env.reset(seed=seed, options=known)
        self.agents = list(self.possible_agents)
        return self._split(observation), {name: dict(info) for name in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        """Takes an action from every agent. Raises InputError if one is missing or wrong."""
        if not self.agents:
            raise InputError("no episode is under way: call reset first")
        if actions.keys() != set(self.agents):
            raise InputError(f"expected an action for each of {self.agents}; got {list(actions)}")
        joint = np.concatenate([np.ravel(actions[name]) for name in self.agents])
        observation, _, terminated, truncated, info = self._env.step(joint)
        names, self.agents = self.agents, [] if terminated or truncated else self.agents
        return (
            self._split(observation),
            dict(zip(names, self._env.engine.agent_rewards()[0].tolist(), strict=True)),
            dict.fromkeys(names, terminated),
            dict.fromkeys(names, truncated),
            {name: self._own_info(info, k) for k, name in enumerate(names)},
        )

    def _own_info(self, info: Info, agent: int) -> Info:
        own, terms = self._env.engine.agent_terms, info["reward_terms"]
        terms = {k: v + own[k].item(0, agent) if k in own else v for k, v in terms.items()}
        return info | {"reward_terms": terms}

    def action_masks(self) -> dict[str, Flags]:
        """Returns, for each agent, which choices of its action are worth making."""
        masks = self._env.action_masks().reshape(len(self.possible_agents), -1)
        return dict(zip(self.possible_agents, masks, strict=True))

    def sample_mask(self, agent: str) -> SampleMask:
        """Returns the `action_masks` of `agent` as its action space's `sample` takes it."""
        return interface.sample_mask(self.action_space(agent), self.action_masks()[agent])

    def state(self) -> Any:
        """Returns all that the agents see as one flat array, for a centralised critic."""
        env = self._env
        return spaces.flatten(env.observation_space, env._interface.observation(env.engine, 0))

    def render(self) -> Any:
        """Returns the level in the env's `render_mode`, or None."""
        return self._env.render() if self.render_mode else None

    def close(self) -> None:
        """Closes the window, if there is one."""
        self._env.close()

    def _split(self, whole: Observation) -> dict[str, Observation]:
        count, each = len(self.possible_agents), {}
        for k, name in enumerate(self.possible_agents):
            own = {key: whole[key].reshape(count, -1)[k] for key in whole.keys() & {"pos", "mask"}}
            if self._env._interface.window and count > 1:
                own |= {key: whole[key][k] for key in whole.keys() & interface.BY_CELL}
            each[name] = {key: part.copy() for key, part in (whole | own).items()}
            if count > 1:
                each[name]["others"] = np.delete(whole["pos"].reshape(count, 2), k, axis=0)
        return each
