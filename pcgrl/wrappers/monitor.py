"""Record every finished episode, in one CSV for each rank."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from pcgrl.core.errors import whole_number
from pcgrl.envs.interface import Info, engine_of, row_info
from pcgrl.system.storage import PathLike
from pcgrl.wrappers.base import LevelWrapper
from pcgrl.wrappers.episode_log import EpisodeLog


class RankMonitor(LevelWrapper):
    """Writes the episodes of one env to `folder/<rank>.monitor.csv`."""

    def __init__(self, env: gymnasium.Env[Any, Any], folder: PathLike, rank: int = 0) -> None:
        super().__init__(env)
        self.rank = whole_number("rank", rank, 0)
        self._log = EpisodeLog(folder, [self.rank], engine_of(env).task.problem.metric_names)
        self._reward, self._length = 0.0, 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        self._reward, self._length = 0.0, 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._reward += float(reward)
        self._length += 1
        if terminated or truncated:
            info["episode"] = self._log.add(self.rank, self._reward, self._length, info)
            # SubprocVecEnv may end a worker without closing it, so nothing waits in memory.
            self._log.flush()
        return observation, reward, terminated, truncated, info


class VectorRankMonitor(VectorWrapper[Any, Any, Any]):
    """Writes the episodes of a `make_vec` batch to `folder`. Row k has rank `first_rank + k`."""

    def __init__(
        self, env: VectorEnv[Any, Any, Any], folder: PathLike, first_rank: int = 0
    ) -> None:
        super().__init__(env)
        self._engine = engine_of(env)
        self._ranks = range(whole_number("first_rank", first_rank, 0), first_rank + env.num_envs)
        self._log = EpisodeLog(folder, self._ranks, self._engine.task.problem.metric_names)
        self._rewards = np.zeros(env.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        rows = (options or {}).get("reset_mask", slice(None))  # a wrapper inside may take it out
        result = self.env.reset(seed=seed, options=options)
        self._rewards[rows] = 0
        return result

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        lengths = self._engine.steps + 1
        observation, rewards, terminated, truncated, info = self.env.step(actions)
        self._rewards += rewards
        for row in np.flatnonzero(terminated | truncated).tolist():
            if "final_info" in info:  # the row has been reset already
                final = info["final_info"]
                last = {name: final[name][row] for name in ("is_success", "edits")}
                last["metrics"] = {name: each[row] for name, each in final["metrics"].items()}
            else:
                last = row_info(self._engine, row)
            self._log.add(self._ranks[row], float(self._rewards[row]), int(lengths[row]), last)
            self._rewards[row] = 0
        return observation, rewards, terminated, truncated, info

    def close(self, **kwargs: Any) -> None:
        self._log.flush()
        super().close(**kwargs)
